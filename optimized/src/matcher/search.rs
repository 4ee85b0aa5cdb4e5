//! The search of one rule for its oldest ready tuple.
//!
//! Every tuple that is or may become ready is *covered*: it lies at or past the frontier, or ahead
//! of a seek that is queued or parked, or it has a fact that has not been noticed yet. Covering a
//! tuple twice does no harm, since `fired` has the last word.

use super::fired::Fired;
use super::gates::Gates;
use super::join;
use super::partners::Partners;
use super::plan::Pins;
use super::queue::Queue;
use super::seek::{Seek, Stop, Terrain, Tuple};
use super::waiting::{Barrier, Waiter, Waiting};
use crate::compile::{Guards, RuleId};
use crate::evaluate::Scope;
use crate::store::{Place, World};
use std::ops::Range;
use whip_core::profile::Read;

pub(super) enum Found {
    Tuple,
    /// None is ready before a gate opens, or a fact arrives for one of these patterns.
    Nothing {
        until_fact_for: Range<usize>,
    },
}

pub(super) struct Search {
    pub fired: Fired,
    pub gates: Gates,
    pub partners: Partners,
    pub is_listening: Vec<bool>,
    /// Whether each fact of the rule's one memory is ready, unless it has fired.
    is_plain: bool,
    /// Whether its frontier, once it has one, can go by [`join::next`].
    is_short_join: bool,
    /// The seek with nothing pinned. It also covers the facts that are yet to come.
    frontier: Option<Seek>,
    /// The seeks behind the frontier.
    queue: Queue,
    /// For each pattern, where the facts begin that have not been noticed.
    unnoticed: Vec<Place>,
}

impl Search {
    pub(super) fn new(guards: &Guards, world: &World) -> Self {
        let is_unguarded = guards.tests.is_empty() && guards.preconditions.is_empty();
        Self {
            is_plain: world.switches.resume && guards.patterns.len() == 1 && is_unguarded,
            is_short_join: false,
            fired: Fired::default(),
            gates: Gates::default(),
            partners: Partners::default(),
            is_listening: vec![false; guards.patterns.len()],
            frontier: None,
            queue: Queue::default(),
            unnoticed: vec![Place::START; guards.patterns.len()],
        }
    }

    pub(super) fn reads(&self, guards: &Guards, world: &World) -> Vec<Read> {
        self.queue.plans.reads(Terrain { guards, world })
    }

    /// Opens the waiter's gate, unless the waiter is out of date.
    pub(super) fn open(&mut self, waiter: &Waiter) -> bool {
        let opened = self.gates.open(waiter);
        if opened && let Barrier::Gate(gate) = waiter.barrier {
            self.queue.let_out(Some(gate), &mut self.gates);
        }
        opened
    }

    pub(super) fn put_back(&mut self, guards: &Guards, world: &World, tuple: &[Place]) {
        if !tuple.is_empty() {
            let plan = self.queue.plans.pinning(Pins::from_elem(true, tuple.len()), guards, world);
            self.queue.seeks.push(Seek::new(tuple.into(), plan));
        }
    }

    #[inline]
    pub(super) fn take(
        &mut self,
        rule: RuleId,
        guards: &Guards,
        world: &World,
        waiting: &mut Waiting,
        tuple: &mut Vec<Place>,
    ) -> Found {
        tuple.clear();
        if self.queue.seeks.is_empty()
            && let Some(frontier) = &mut self.frontier
        {
            if self.is_plain {
                let cursor = &mut frontier.cursor[0];
                if join::walk(cursor, Terrain { guards, world }, &self.fired) {
                    tuple.push(*cursor);
                    *cursor = cursor.past();
                    return Found::Tuple;
                }
            } else if self.is_short_join {
                return self.join(rule, Terrain { guards, world }, waiting, tuple);
            }
        }
        self.search(rule, Terrain { guards, world }, waiting, tuple)
    }

    /// Whether the later ones of its `count` patterns have facts, and no new ones.
    #[inline(always)]
    fn is_undisturbed(&self, count: usize, Terrain { guards, world }: Terrain) -> bool {
        for at in 1..count {
            let memory = &world.memories[guards.patterns[at].memory];
            if memory.newest().id >= self.unnoticed[at].id || memory.first(&world.arena).is_none() {
                return false;
            }
        }
        true
    }

    /// The frontier's cursor, if it alone finds the rule's tuples and goes by the short way.
    #[inline(always)]
    pub(super) fn lone_cursor(&mut self) -> Option<&mut [Place]> {
        let is_lone = self.is_short_join && self.queue.seeks.is_empty();
        self.frontier.as_mut().filter(|_| is_lone).map(|frontier| &mut *frontier.cursor)
    }

    /// Moves a copy of [`Self::lone_cursor`] to the next ready tuple. After false, only `take` can tell.
    #[inline(always)]
    pub(super) fn advance(&self, cursor: &mut [Place], terrain: Terrain) -> bool {
        if let [only] = cursor
            && self.is_plain
        {
            return join::walk(only, terrain, &self.fired);
        }
        let Some(frontier) = &self.frontier else { return false };
        self.is_undisturbed(cursor.len(), terrain)
            && join::next(cursor, &self.queue.plans[frontier.plan].steps, terrain, &self.fired)
    }

    /// [`Self::search`], by the short way if the rule is undisturbed.
    #[inline(never)]
    fn join(
        &mut self,
        rule: RuleId,
        terrain: Terrain,
        waiting: &mut Waiting,
        tuple: &mut Vec<Place>,
    ) -> Found {
        let Terrain { guards, world } = terrain;
        if !self.is_undisturbed(guards.patterns.len(), terrain) {
            return self.search(rule, terrain, waiting, tuple);
        }
        let frontier = self.frontier.as_mut().expect("the caller has seen it");
        let (cursor, plan) = (&mut *frontier.cursor, &self.queue.plans[frontier.plan]);
        let is_found = join::next(cursor, &plan.steps, terrain, &self.fired);
        if is_found {
            cursor.iter().for_each(|place| tuple.push(*place));
            join::pass(cursor);
        }
        if !is_found && world.memories[guards.patterns[0].memory].first(&world.arena).is_none() {
            self.partners.trust();
            return Found::Nothing { until_fact_for: 0..1 };
        }
        self.conclude(is_found, terrain)
    }

    #[inline(never)]
    fn search(
        &mut self,
        rule: RuleId,
        terrain: Terrain,
        waiting: &mut Waiting,
        tuple: &mut Vec<Place>,
    ) -> Found {
        let Terrain { guards, world } = terrain;
        if !world.switches.resume || (self.queue.setbacks > 0 && self.is_thrashing(terrain)) {
            self.start_over();
        }
        if let Some(until_fact_for) = self.survey(rule, terrain, waiting) {
            self.partners.trust();
            return Found::Nothing { until_fact_for };
        }
        if self.gates.has_open_ladders() {
            self.queue.climb((rule, &mut self.gates, waiting), terrain);
        }
        let is_found = if guards.patterns.is_empty() {
            !self.fired.contains(tuple)
        } else {
            self.seek(rule, terrain, waiting, tuple)
        };
        self.conclude(is_found, terrain)
    }

    #[inline(always)]
    fn conclude(&mut self, is_found: bool, Terrain { guards, world }: Terrain) -> Found {
        if is_found {
            self.partners.trust();
            return Found::Tuple;
        }
        if world.switches.partners && guards.patterns.len() > 1 {
            self.partners.doubt(guards, world);
        }
        Found::Nothing { until_fact_for: 0..guards.patterns.len() }
    }

    /// Readies the rule for a seek. If none can succeed, gives the patterns to wait for.
    #[inline]
    fn survey(
        &mut self,
        rule: RuleId,
        terrain: Terrain,
        waiting: &mut Waiting,
    ) -> Option<Range<usize>> {
        let Terrain { guards, world } = terrain;
        let (mut oldest, mut has_arrivals) = (Place::START, false);
        for (at, pattern) in guards.patterns.iter().enumerate().rev() {
            let memory = &world.memories[pattern.memory];
            let Some(first) = memory.first(&world.arena) else { return Some(at..at + 1) };
            oldest = first;
            has_arrivals |= at > 0 && memory.newest().id >= self.unnoticed[at].id;
        }
        if !guards.preconditions.is_empty() && !self.preconditions_hold(rule, terrain, waiting) {
            return Some(0..0);
        }
        if has_arrivals {
            self.notice_arrivals(oldest, terrain);
        }
        None
    }

    /// When many seeks want the same fact and each firing consumes it, all must move at each firing.
    /// One walk from the start serves them all, and is worth it once they have lost as much as it costs.
    fn is_thrashing(&self, Terrain { guards, world }: Terrain) -> bool {
        let facts = guards.patterns.iter().map(|pattern| world.memories[pattern.memory].size());
        self.queue.setbacks > facts.sum::<usize>() + self.fired.len() + self.gates.parked()
    }

    fn start_over(&mut self) {
        self.frontier = None;
        self.gates = Gates::default();
        self.queue.seeks.retain(|_| false);
        self.queue.setbacks = 0;
    }

    #[inline(never)]
    fn preconditions_hold(
        &mut self,
        rule: RuleId,
        terrain: Terrain,
        waiting: &mut Waiting,
    ) -> bool {
        if self.gates.is_entrance_closed() {
            return false;
        }
        let scope = Scope::new(terrain.world, &[]);
        let failing = terrain.guards.preconditions.iter().find(|guard| !scope.holds(guard));
        if let Some(guard) = failing {
            self.gates.close_entrance(rule, scope.verdict(guard).1, waiting);
        }
        failing.is_none()
    }

    /// A new fact for a later pattern makes tuples behind the frontier, so it gets a seek.
    /// `oldest` is the first pattern's oldest fact.
    #[inline(never)]
    fn notice_arrivals(&mut self, oldest: Place, terrain: Terrain) {
        let Terrain { guards, world } = terrain;
        let count = guards.patterns.len();
        let is_any_behind =
            self.frontier.as_ref().is_some_and(|seek| oldest.id <= seek.cursor[0].id);
        for (at, pattern) in guards.patterns.iter().enumerate().skip(1) {
            let memory = &world.memories[pattern.memory];
            let end = memory.newest().past();
            if end.id <= self.unnoticed[at].id {
                continue;
            }
            let mut from = std::mem::replace(&mut self.unnoticed[at], end);
            if !is_any_behind {
                continue;
            }
            let plan = self.queue.plans.for_arrival(at, terrain);
            while let Some(place) = memory.next(from, &world.arena) {
                let mut cursor = Tuple::from_elem(Place::START, count);
                cursor[at] = place;
                self.queue.seeks.push(Seek::new(cursor, plan));
                from = place.past();
            }
        }
    }

    /// Runs the seek with the oldest cursor, until one stands on a ready tuple and is still oldest.
    #[inline]
    fn seek(
        &mut self,
        rule: RuleId,
        terrain: Terrain,
        waiting: &mut Waiting,
        tuple: &mut Vec<Place>,
    ) -> bool {
        let Self { fired, gates, frontier, queue, is_short_join, .. } = self;
        let frontier = frontier.get_or_insert_with(|| {
            let count = terrain.guards.patterns.len();
            let plan =
                queue.plans.pinning(Pins::from_elem(false, count), terrain.guards, terrain.world);
            let (switches, own) = (terrain.world.switches, &queue.plans[plan]);
            *is_short_join = switches.short_joins
                && switches.resume
                && own.is_stable
                && own.fork.is_none()
                && terrain.guards.preconditions.is_empty();
            Seek::new(Tuple::from_elem(Place::START, count), plan)
        });
        while tuple.is_empty() {
            if !queue.seeks.is_empty() {
                queue.run_oldest(&frontier.cursor, fired, (rule, gates, waiting), terrain, tuple);
                continue;
            }
            let plan = &queue.plans[frontier.plan];
            match frontier.run(plan, terrain, fired, None) {
                Stop::Exhausted => return false,
                Stop::Ready => frontier.hand_over(plan, tuple),
                stop => queue.pass(frontier, stop, (rule, gates, waiting), terrain, tuple),
            };
        }
        true
    }
}
