//! The search of one rule for its oldest ready tuple.
//!
//! The invariant is that every tuple which is or may become ready is *covered*: it lies at or past
//! the frontier, or ahead of a seek that is queued or parked, or it has a fact that the search has
//! not noticed yet. Covering a tuple twice does no harm, because each is checked against the set of
//! fired tuples before it is handed out.

use super::fired::Fired;
use super::gates::Gates;
use super::plan::Pins;
use super::queue::Queue;
use super::seek::{MatchContext, Seek, Stop, Tuple, join_next, pass, walk};
use super::waiting::{Barrier, Waiter, Waiting};
use crate::arena::Place;
use crate::compile::{Guards, RuleId};
use crate::node::Link;
use crate::store::{Lookup, Scope, Store};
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
    /// Whether the rule has one pattern and no test, so that every fact in its memory is ready
    /// unless it has fired.
    is_plain: bool,
    /// Whether the frontier can be moved by [`join_next`].
    is_short_join: bool,
    /// The seek with nothing pinned. It also covers the facts that are yet to come.
    frontier: Option<Seek>,
    /// The seeks behind the frontier.
    queue: Queue,
    /// For each pattern, the first place in its memory for whose fact the search has not yet made a
    /// seek.
    unnoticed: Vec<Place>,
}

impl Search {
    pub(super) fn new(guards: &Guards, store: &Store) -> Self {
        let is_unguarded = guards.tests.is_empty() && guards.preconditions.is_empty();
        Self {
            is_plain: store.switches.resume && guards.patterns.len() == 1 && is_unguarded,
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

    pub(super) fn reads(&self, guards: &Guards, store: &Store) -> Vec<Read> {
        self.queue.plans.reads(MatchContext { guards, store })
    }

    /// Opens the waiter's gate, unless the waiter is out of date.
    pub(super) fn open(&mut self, waiter: &Waiter) -> bool {
        let opened = self.gates.open(waiter);
        if opened && let Barrier::Gate(gate) = waiter.barrier {
            self.queue.release_next(Some(gate), &mut self.gates);
        }
        opened
    }

    pub(super) fn put_back(&mut self, guards: &Guards, store: &Store, tuple: &[Place]) {
        if !tuple.is_empty() {
            let plan = self.queue.plans.pinning(Pins::from_elem(true, tuple.len()), guards, store);
            self.queue.seeks.push(Seek::new(tuple.into(), plan));
        }
    }

    #[inline]
    pub(super) fn take(
        &mut self,
        rule: RuleId,
        guards: &Guards,
        store: &Store,
        waiting: &mut Waiting,
        tuple: &mut Vec<Place>,
    ) -> Found {
        tuple.clear();
        if self.queue.seeks.is_empty()
            && let Some(frontier) = &mut self.frontier
        {
            if self.is_plain {
                let cursor = &mut frontier.cursor[0];
                if walk(cursor, MatchContext { guards, store }, &self.fired) {
                    tuple.push(*cursor);
                    *cursor = cursor.past();
                    return Found::Tuple;
                }
            } else if self.is_short_join {
                return self.join(rule, MatchContext { guards, store }, waiting, tuple);
            }
        }
        self.search(rule, MatchContext { guards, store }, waiting, tuple)
    }

    /// Whether every pattern after the first has facts, and none has arrived for them since the
    /// last search.
    #[inline(always)]
    fn has_no_arrivals(&self, count: usize, MatchContext { guards, store }: MatchContext) -> bool {
        for at in 1..count {
            let memory = &store.memories[guards.patterns[at].memory];
            if memory.newest().id >= self.unnoticed[at].id || memory.first(&store.arena).is_none() {
                return false;
            }
        }
        true
    }

    /// The frontier's cursor, if the frontier is a short join and the rule has no other seek.
    #[inline(always)]
    pub(super) fn burst_cursor(&mut self) -> Option<&mut [Place]> {
        let is_lone = self.is_short_join && self.queue.seeks.is_empty();
        self.frontier.as_mut().filter(|_| is_lone).map(|frontier| &mut *frontier.cursor)
    }

    /// Moves a copy of [`Self::burst_cursor`] to the next ready tuple. False does not mean that
    /// there is none, only that [`Self::take`] must look.
    #[inline(always)]
    pub(super) fn advance(&self, cursor: &mut [Place], context: MatchContext) -> bool {
        if let [only] = cursor
            && self.is_plain
        {
            return walk(only, context, &self.fired);
        }
        let Some(frontier) = &self.frontier else { return false };
        self.has_no_arrivals(cursor.len(), context)
            && join_next(cursor, &self.queue.plans[frontier.plan].steps, context, &self.fired)
    }

    /// Does what [`Self::search`] does, as a short join if no facts have arrived for the later
    /// patterns.
    #[inline(never)]
    fn join(
        &mut self,
        rule: RuleId,
        context: MatchContext,
        waiting: &mut Waiting,
        tuple: &mut Vec<Place>,
    ) -> Found {
        let MatchContext { guards, store } = context;
        if !self.has_no_arrivals(guards.patterns.len(), context) {
            return self.search(rule, context, waiting, tuple);
        }
        let frontier = self.frontier.as_mut().expect("the caller has seen it");
        let (cursor, plan) = (&mut *frontier.cursor, &self.queue.plans[frontier.plan]);
        let is_found = join_next(cursor, &plan.steps, context, &self.fired);
        if is_found {
            cursor.iter().for_each(|place| tuple.push(*place));
            pass(cursor);
        }
        if !is_found && store.memories[guards.patterns[0].memory].first(&store.arena).is_none() {
            self.partners.reset_misses();
            return Found::Nothing { until_fact_for: 0..1 };
        }
        self.conclude(is_found, context)
    }

    #[inline(never)]
    fn search(
        &mut self,
        rule: RuleId,
        context: MatchContext,
        waiting: &mut Waiting,
        tuple: &mut Vec<Place>,
    ) -> Found {
        let MatchContext { guards, store } = context;
        if !store.switches.resume || (self.queue.lost_tuples > 0 && self.is_thrashing(context)) {
            self.start_over();
        }
        if let Some(until_fact_for) = self.prepare(rule, context, waiting) {
            self.partners.reset_misses();
            return Found::Nothing { until_fact_for };
        }
        if self.gates.has_open_ladders() {
            self.queue.climb((rule, &mut self.gates, waiting), context);
        }
        let is_found = if guards.patterns.is_empty() {
            !self.fired.contains(tuple)
        } else {
            self.seek(rule, context, waiting, tuple)
        };
        self.conclude(is_found, context)
    }

    #[inline(always)]
    fn conclude(&mut self, is_found: bool, MatchContext { guards, store }: MatchContext) -> Found {
        if is_found {
            self.partners.reset_misses();
            return Found::Tuple;
        }
        if store.switches.partners && guards.patterns.len() > 1 {
            self.partners.count_miss(guards, store);
        }
        Found::Nothing { until_fact_for: 0..guards.patterns.len() }
    }

    /// Checks that every pattern has facts and that the preconditions hold, and makes seeks for new
    /// facts. If no tuple can be ready, gives the patterns for which the rule should wait.
    #[inline]
    fn prepare(
        &mut self,
        rule: RuleId,
        context: MatchContext,
        waiting: &mut Waiting,
    ) -> Option<Range<usize>> {
        let MatchContext { guards, store } = context;
        let (mut oldest, mut has_arrivals) = (Place::START, false);
        for (at, pattern) in guards.patterns.iter().enumerate().rev() {
            let memory = &store.memories[pattern.memory];
            let Some(first) = memory.first(&store.arena) else { return Some(at..at + 1) };
            oldest = first;
            has_arrivals |= at > 0 && memory.newest().id >= self.unnoticed[at].id;
        }
        if !guards.preconditions.is_empty() && !self.preconditions_hold(rule, context, waiting) {
            return Some(0..0);
        }
        if has_arrivals {
            self.notice_arrivals(oldest, context);
        }
        None
    }

    /// When many seeks stand on the same fact and a firing consumes it, all of them must move on,
    /// and this can repeat at every firing. One walk from the start would serve them all. It is
    /// worth making once the seeks have wasted as much work as that walk costs.
    fn is_thrashing(&self, MatchContext { guards, store }: MatchContext) -> bool {
        let facts = guards.patterns.iter().map(|pattern| store.memories[pattern.memory].size());
        self.queue.lost_tuples > facts.sum::<usize>() + self.fired.len() + self.gates.parked()
    }

    fn start_over(&mut self) {
        self.frontier = None;
        self.gates = Gates::default();
        self.queue.seeks.retain(|_| false);
        self.queue.lost_tuples = 0;
    }

    #[inline(never)]
    fn preconditions_hold(
        &mut self,
        rule: RuleId,
        context: MatchContext,
        waiting: &mut Waiting,
    ) -> bool {
        if self.gates.are_preconditions_closed() {
            return false;
        }
        let scope = Scope::new(context.store, &[]);
        let failing = context.guards.preconditions.iter().find(|guard| !scope.holds(guard));
        if let Some(guard) = failing {
            self.gates.close_preconditions(rule, scope.verdict(guard).1, waiting);
        }
        failing.is_none()
    }

    /// A new fact for a later pattern makes tuples behind the frontier, so it gets a seek.
    /// `oldest` is the first pattern's oldest fact.
    #[inline(never)]
    fn notice_arrivals(&mut self, oldest: Place, context: MatchContext) {
        let MatchContext { guards, store } = context;
        let count = guards.patterns.len();
        let is_any_behind =
            self.frontier.as_ref().is_some_and(|seek| oldest.id <= seek.cursor[0].id);
        for (at, pattern) in guards.patterns.iter().enumerate().skip(1) {
            let memory = &store.memories[pattern.memory];
            let end = memory.newest().past();
            if end.id <= self.unnoticed[at].id {
                continue;
            }
            let mut from = std::mem::replace(&mut self.unnoticed[at], end);
            if !is_any_behind {
                continue;
            }
            let plan = self.queue.plans.for_arrival(at, context);
            while let Some(place) = memory.next(from, &store.arena) {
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
        context: MatchContext,
        waiting: &mut Waiting,
        tuple: &mut Vec<Place>,
    ) -> bool {
        let Self { fired, gates, frontier, queue, is_short_join, .. } = self;
        let frontier = frontier.get_or_insert_with(|| {
            let count = context.guards.patterns.len();
            let plan =
                queue.plans.pinning(Pins::from_elem(false, count), context.guards, context.store);
            let (switches, own) = (context.store.switches, &queue.plans[plan]);
            *is_short_join = switches.short_joins
                && switches.resume
                && own.is_stable
                && own.fork.is_none()
                && context.guards.preconditions.is_empty();
            Seek::new(Tuple::from_elem(Place::START, count), plan)
        });
        while tuple.is_empty() {
            if !queue.seeks.is_empty() {
                queue.run_oldest(&frontier.cursor, fired, (rule, gates, waiting), context, tuple);
                continue;
            }
            let plan = &queue.plans[frontier.plan];
            match frontier.run(plan, context, fired, None) {
                Stop::Exhausted => return false,
                Stop::Ready => frontier.hand_over(plan, tuple),
                stop => queue.pass(frontier, stop, (rule, gates, waiting), context, tuple),
            };
        }
        true
    }
}

/// Lets a rule sleep through a new fact that has nothing to join with. No tuple is missed, because
/// the last of its facts to arrive finds all the others, and wakes the rule.
#[derive(Default)]
pub(super) struct Partners {
    /// How many searches in a row have found no tuple although every pattern had facts.
    misses: u32,
    /// For each pattern, the lookups that lead from its fact alone to the facts of another pattern.
    lookups: Vec<Vec<Lookup>>,
}

impl Partners {
    /// Partners are looked up only after more misses than this. For a rule that usually fires when
    /// it is woken, the lookup would only repeat the work of the search.
    const MISSES_BEFORE_LOOKUP: u32 = 2;

    /// After this, any new fact wakes the rule again.
    #[inline]
    pub(super) fn reset_misses(&mut self) {
        self.misses = 0;
    }

    /// Counts a search that found no tuple, after which the rule listens on all of its patterns.
    #[inline]
    pub(super) fn count_miss(&mut self, guards: &Guards, store: &Store) {
        self.misses = self.misses.saturating_add(1);
        if self.misses > Self::MISSES_BEFORE_LOOKUP && self.lookups.is_empty() {
            self.lookups =
                (0..guards.patterns.len()).map(|at| partner_lookups(at, guards, store)).collect();
        }
    }

    /// Gives true only if an index shows that no tuple can have this fact at this pattern.
    #[inline]
    pub(super) fn lacks_partner(&self, pattern: usize, fact: Place, store: &Store) -> bool {
        self.misses > Self::MISSES_BEFORE_LOOKUP && {
            // The lookups read only this pattern's variable, so the other rows can be anything.
            let (few, many);
            let rows: &[Place] = if pattern < 2 {
                few = [fact; 2];
                &few
            } else {
                many = Tuple::from_elem(fact, pattern + 1);
                &many
            };
            let is_empty = |to: &Lookup| to.next(&Scope::new(store, rows), Place::START).is_none();
            self.lookups[pattern].iter().any(is_empty)
        }
    }
}

#[cold]
fn partner_lookups(pattern: usize, guards: &Guards, store: &Store) -> Vec<Lookup> {
    let is_direct = |link: &&Link| link.needs == [pattern] && Lookup::can_use(link, store.switches);
    let others = guards.patterns.iter().filter(|to| to.links.iter().any(|link| is_direct(&link)));
    others.map(|to| Lookup::new(store, to.memory, to.links.iter().filter(is_direct))).collect()
}
