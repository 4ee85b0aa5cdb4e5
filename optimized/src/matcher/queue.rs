//! The seeks of one rule that are behind its frontier.

use super::agenda::Agenda;
use super::fired::Fired;
use super::gates::{GateId, Gates};
use super::plan::Plans;
use super::seek::{Seek, Stop, Terrain, Tuple, skip};
use super::waiting::Waiting;
use crate::compile::RuleId;
use crate::evaluate::Scope;
use crate::store::Place;
use crate::sweep::Sweep;

#[derive(Default)]
pub(super) struct Queue {
    pub seeks: Agenda,
    pub plans: Plans,
    sweep: Sweep,
    /// How often a seek has found a ready tuple, lost it while waiting, and had to wait again.
    pub setbacks: usize,
}

impl Queue {
    /// Runs the oldest seek until it stops, but not as far as the frontier.
    #[inline(never)]
    pub(super) fn run_oldest(
        &mut self,
        frontier: &[Place],
        fired: &Fired,
        (rule, gates, waiting): (RuleId, &mut Gates, &mut Waiting),
        terrain: Terrain,
        tuple: &mut Vec<Place>,
    ) {
        self.sweep(gates, terrain);
        let Some(mut seek) = self.seeks.pop() else { return };
        let gate = seek.scout_of.take();
        let stop = seek.run(&self.plans[seek.plan], terrain, fired, Some(frontier));
        // What the gate holds next may be older than the tuple that its scout has walked on to.
        let is_ready = matches!(stop, Stop::Ready);
        if is_ready {
            self.let_out(gate, gates);
        }
        let is_outrun = is_ready && self.seeks.peek().is_some_and(|older| *older > seek);
        self.setbacks += usize::from(is_outrun && seek.was_outrun);
        seek.was_outrun = is_outrun;
        if is_outrun || self.pass(&mut seek, stop, (rule, gates, waiting), terrain, tuple) {
            self.seeks.push(seek);
        }
        if !is_ready {
            self.let_out(gate, gates);
        }
    }

    pub(super) fn let_out(&mut self, gate: Option<GateId>, gates: &mut Gates) {
        if let Some(scout) = gate.and_then(|gate| gates.release(gate)) {
            self.seeks.push(scout);
        }
    }

    /// Lets a scout out of each gate whose test passes, on the ladders that have been opened.
    #[inline(never)]
    pub(super) fn climb(
        &mut self,
        (rule, gates, waiting): (RuleId, &mut Gates, &mut Waiting),
        terrain: Terrain,
    ) {
        let is_live = |seek: &Seek| seek.has_live_pins(&self.plans[seek.plan], terrain);
        for gate in gates.climb((rule, waiting), terrain, is_live) {
            self.let_out(Some(gate), gates);
        }
    }

    /// Hands on what a seek has stopped at, and moves the seek past it. False if it has no more.
    #[inline(never)]
    pub(super) fn pass(
        &mut self,
        seek: &mut Seek,
        stop: Stop,
        (rule, gates, waiting): (RuleId, &mut Gates, &mut Waiting),
        terrain: Terrain,
        tuple: &mut Vec<Place>,
    ) -> bool {
        let mut done = self.plans[seek.plan].steps.len();
        match stop {
            Stop::Exhausted => return false,
            Stop::Ready => return seek.hand_over(&self.plans[seek.plan], tuple),
            Stop::Fork => self.fork(seek, terrain),
            Stop::Blocked { depth, test } => {
                let Terrain { guards, world } = terrain;
                let rest = Seek::new(
                    Tuple::from_slice(&seek.cursor),
                    self.plans.after(seek.plan, depth, terrain),
                );
                let scope = Scope::new(world, &seek.cursor);
                gates.park(rest, (rule, test, &guards.tests[test]), &scope, waiting);
                gates.sweep(|seek| seek.has_live_pins(&self.plans[seek.plan], terrain));
                done = depth;
            }
        }
        skip(&mut seek.cursor, &self.plans[seek.plan], done)
    }

    fn fork(&mut self, seek: &Seek, terrain: Terrain) {
        let plan = self.plans.after(seek.plan, self.plans[seek.plan].steps.len() + 1, terrain);
        let Some(fork) = &self.plans[seek.plan].fork else { return };
        for place in fork.lookup.all(&Scope::new(terrain.world, &seek.cursor)) {
            let mut cursor = Tuple::from_slice(&seek.cursor);
            cursor[fork.pattern] = place;
            self.seeks.push(Seek::new(cursor, plan));
        }
    }

    /// Now and then drops the seeks that have lost a pinned fact, and replaces the scouts among them.
    #[inline]
    fn sweep(&mut self, gates: &mut Gates, terrain: Terrain) {
        if self.sweep.is_due(self.seeks.len()) {
            let mut deserted = vec![];
            self.seeks.retain(|seek| {
                let is_live = seek.has_live_pins(&self.plans[seek.plan], terrain);
                deserted.extend(seek.scout_of.filter(|_| !is_live));
                is_live
            });
            deserted.into_iter().for_each(|gate| self.let_out(Some(gate), gates));
            self.sweep.done(self.seeks.len());
        }
    }
}
