//! The seeks of one rule that are behind its frontier.

use super::fired::Fired;
use super::gates::{GateId, Gates};
use super::plan::Plans;
use super::seek::{MatchContext, Seek, Stop, Tuple, skip};
use super::waiting::Waiting;
use crate::arena::Place;
use crate::compile::RuleId;
use crate::store::Scope;
use crate::sweep::Sweep;
use std::collections::BinaryHeap;

#[derive(Default)]
pub(super) struct Queue {
    pub seeks: Agenda,
    pub plans: Plans,
    sweep: Sweep,
    /// How often a seek has found a ready tuple, lost it while an older seek went first, and then
    /// had to wait again. [`super::search::Search`] starts over when this grows too large.
    pub lost_tuples: usize,
}

impl Queue {
    /// Runs the oldest seek until it stops, but not as far as the frontier.
    #[inline(never)]
    pub(super) fn run_oldest(
        &mut self,
        frontier: &[Place],
        fired: &Fired,
        (rule, gates, waiting): (RuleId, &mut Gates, &mut Waiting),
        context: MatchContext,
        tuple: &mut Vec<Place>,
    ) {
        self.sweep(gates, context);
        let Some(mut seek) = self.seeks.pop() else { return };
        let gate = seek.released_from.take();
        let stop = seek.run(&self.plans[seek.plan], context, fired, Some(frontier));
        // The next seek at the gate may be older than the tuple that the released one has reached,
        // so it must be in the queue before the two are compared.
        let is_ready = matches!(stop, Stop::Ready);
        if is_ready {
            self.release_next(gate, gates);
        }
        let is_overtaken = is_ready && self.seeks.peek().is_some_and(|older| *older > seek);
        self.lost_tuples += usize::from(is_overtaken && seek.was_overtaken);
        seek.was_overtaken = is_overtaken;
        if is_overtaken || self.pass(&mut seek, stop, (rule, gates, waiting), context, tuple) {
            self.seeks.push(seek);
        }
        if !is_ready {
            self.release_next(gate, gates);
        }
    }

    pub(super) fn release_next(&mut self, gate: Option<GateId>, gates: &mut Gates) {
        if let Some(released) = gate.and_then(|gate| gates.release(gate)) {
            self.seeks.push(released);
        }
    }

    /// On the ladders that have been opened, releases a seek from each gate whose test now passes.
    #[inline(never)]
    pub(super) fn climb(
        &mut self,
        (rule, gates, waiting): (RuleId, &mut Gates, &mut Waiting),
        context: MatchContext,
    ) {
        let is_live = |seek: &Seek| seek.has_live_pins(&self.plans[seek.plan], context);
        for gate in gates.climb((rule, waiting), context, is_live) {
            self.release_next(Some(gate), gates);
        }
    }

    /// Acts on the reason why a seek stopped, and moves the seek past that point. Gives false if it
    /// has nothing more to visit.
    #[inline(never)]
    pub(super) fn pass(
        &mut self,
        seek: &mut Seek,
        stop: Stop,
        (rule, gates, waiting): (RuleId, &mut Gates, &mut Waiting),
        context: MatchContext,
        tuple: &mut Vec<Place>,
    ) -> bool {
        let mut done = self.plans[seek.plan].steps.len();
        match stop {
            Stop::Exhausted => return false,
            Stop::Ready => return seek.hand_over(&self.plans[seek.plan], tuple),
            Stop::Fork => self.fork(seek, context),
            Stop::Blocked { depth, test } => {
                let MatchContext { guards, store } = context;
                let rest = Seek::new(
                    Tuple::from_slice(&seek.cursor),
                    self.plans.after(seek.plan, depth, context),
                );
                let scope = Scope::new(store, &seek.cursor);
                gates.park(rest, (rule, test, &guards.tests[test]), &scope, waiting);
                gates.sweep(|seek| seek.has_live_pins(&self.plans[seek.plan], context));
                done = depth;
            }
        }
        skip(&mut seek.cursor, &self.plans[seek.plan], done)
    }

    fn fork(&mut self, seek: &Seek, context: MatchContext) {
        let plan = self.plans.after(seek.plan, self.plans[seek.plan].steps.len() + 1, context);
        let Some(fork) = &self.plans[seek.plan].fork else { return };
        for place in fork.lookup.all(&Scope::new(context.store, &seek.cursor)) {
            let mut cursor = Tuple::from_slice(&seek.cursor);
            cursor[fork.pattern] = place;
            self.seeks.push(Seek::new(cursor, plan));
        }
    }

    /// When a sweep is due, drops the seeks that have lost a pinned fact. If a gate had released
    /// one of them, it releases another.
    #[inline]
    fn sweep(&mut self, gates: &mut Gates, context: MatchContext) {
        if self.sweep.is_due(self.seeks.len()) {
            let mut unattended = vec![];
            self.seeks.retain(|seek| {
                let is_live = seek.has_live_pins(&self.plans[seek.plan], context);
                unattended.extend(seek.released_from.filter(|_| !is_live));
                is_live
            });
            unattended.into_iter().for_each(|gate| self.release_next(Some(gate), gates));
            self.sweep.done(self.seeks.len());
        }
    }
}

/// A priority queue of seeks, which gives the oldest first. A recursive rule mostly adds seeks that
/// are older than all the others. Those go on a stack, which is cheaper than the heap.
#[derive(Default)]
pub(super) struct Agenda {
    /// Each seek here is at least as old as the one below it.
    stack: Vec<Seek>,
    others: BinaryHeap<Seek>,
}

impl Agenda {
    pub(super) fn len(&self) -> usize {
        self.stack.len() + self.others.len()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub(super) fn push(&mut self, seek: Seek) {
        if self.stack.last().is_none_or(|top| seek >= *top) {
            self.stack.push(seek);
        } else {
            self.others.push(seek);
        }
    }

    #[inline]
    pub(super) fn peek(&self) -> Option<&Seek> {
        self.stack.last().max(self.others.peek())
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Option<Seek> {
        if self.stack.last() >= self.others.peek() { self.stack.pop() } else { self.others.pop() }
    }

    pub(super) fn retain(&mut self, mut keeps: impl FnMut(&Seek) -> bool) {
        self.stack.retain(&mut keeps);
        self.others.retain(keeps);
    }
}
