//! Finds the next move. `docs/benchmarker/matcher.md` explains how.

mod agenda;
mod audit;
mod awake;
mod batch;
mod fired;
mod gates;
mod hiding;
mod plan;
mod search;
mod seeks;
mod waiting;
mod walk;
mod watches;

pub(crate) use watches::Region;

use crate::compile::{Compiled, Guards, Rank, RuleId};
use crate::store::{FIRST_PATTERN, Forwarding, Row, Store};
use crate::value::{Marks, Word};
use agenda::Agenda;
use awake::Awake;
use plan::Planner;
use search::{Found, Search};
use smallvec::SmallVec;
use std::collections::BTreeSet;
use waiting::{Barrier, Closing, Waiter, Waiting};
use watches::Watches;
use whip_core::ir::BlockId;
use whip_core::profile::Read;
use whip_core::state::{EffectId, FactId, FiringId};

/// The values that a test reads from its tuple or its firing.
pub(crate) type Inputs = SmallVec<[Word; 2]>;

pub(crate) struct Matcher {
    searches: Vec<Search>,
    awake: Awake,
    /// For each memory, the patterns whose rules wake at its next row.
    listeners: Vec<Vec<(RuleId, usize)>>,
    waiting: Waiting,
    woken: Vec<Waiter>,
    /// For each active rule, the continuations and failure reports that have its priority.
    moves: Vec<BTreeSet<Move>>,
    watches: Watches,
}

/// A move other than a firing. Moves sort in the order in which a rule makes them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Move {
    /// A `broken` block is listed as soon as it may be ready, and tested when its turn comes.
    Continue(FiringId, Rank, BlockId),
    Report(EffectId),
}

/// What the search of one rule works with.
struct Context<'a> {
    rule: RuleId,
    guards: &'a Guards,
    store: &'a mut Store,
    waiting: &'a mut Waiting,
}

impl Context<'_> {
    /// The first of these volatile tests that the rows in the registers fail. It has been traced.
    #[inline(always)]
    fn failing(&mut self, tests: &[usize]) -> Option<u32> {
        let fails = |test: &&usize| {
            !self.store.trace(|store| self.guards.tests[**test].condition.holds(store))
        };
        tests.iter().find(fails).map(|test| *test as u32)
    }

    /// Closes a barrier until a change that the last traced test needs.
    fn wait(&mut self, barrier: Barrier) -> Closing {
        self.waiting.add(self.rule, barrier, &self.store.needs)
    }
}

impl Matcher {
    pub(crate) fn new(compiled: &Compiled, store: &Store) -> Self {
        let rules = compiled.active_rules();
        Self {
            searches: rules.iter().map(|rule| Search::new(&rule.guards, store)).collect(),
            awake: Awake::all(rules.len()),
            listeners: vec![vec![]; store.memories.len()],
            waiting: Waiting::default(),
            woken: vec![],
            moves: vec![BTreeSet::new(); rules.len()],
            watches: Watches::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn first_awake(&self) -> Option<RuleId> {
        self.awake.first()
    }

    #[inline(always)]
    pub(crate) fn first_move(&self, rule: RuleId) -> Option<Move> {
        let moves = &self.moves[rule];
        if moves.is_empty() { None } else { moves.first().copied() }
    }

    pub(crate) fn is_listed(&self, rule: RuleId, wanted: Move) -> bool {
        self.moves[rule].contains(&wanted)
    }

    /// Puts a move on a rule's list, or takes it off.
    pub(crate) fn list(&mut self, rule: RuleId, listed: Move, is_on: bool) {
        if is_on {
            self.moves[rule].insert(listed);
            self.awake.add(rule);
        } else {
            self.moves[rule].remove(&listed);
        }
    }

    /// Wakes what the store's changes concern.
    #[inline(always)]
    pub(crate) fn hear(&mut self, store: &mut Store) {
        while let Some(memory) = store.filled.pop() {
            while let Some((rule, pattern)) = self.listeners[memory].pop() {
                self.searches[rule].agenda.horizons[pattern].is_listening = false;
                self.awake.add(rule);
            }
        }
        while !store.raised.is_empty() {
            self.open_barriers(store);
        }
    }

    #[inline(never)]
    fn open_barriers(&mut self, store: &mut Store) {
        store.raised.drain(..).for_each(|raised| self.waiting.take(raised, &mut self.woken));
        while let Some(waiter) = self.woken.pop() {
            if is_current(&waiter, &self.searches, &self.watches, store) {
                let search = &mut self.searches[waiter.rule];
                match waiter.barrier {
                    Barrier::Preconditions => search.preconditions = None,
                    Barrier::Gate(id) => search.agenda.open(id, store),
                    Barrier::Watch(id) => self.open_watch(id),
                    Barrier::Partner => search.agenda.hiding.slept = None,
                    Barrier::Loner(pattern, fact) => {
                        search.agenda.reveal_loner(pattern as usize, fact, store)
                    }
                }
                self.awake.add(waiter.rule);
            }
        }
        if self.waiting.is_sweep_due(store.switches.threshold(256)) {
            self.waiting.sweep(|waiter| is_current(waiter, &self.searches, &self.watches, store));
        }
    }

    /// Gives true if the oldest ready tuple of the first awake rule is now in the store's registers.
    /// If the rule has none, it goes to sleep.
    #[inline(always)]
    pub(crate) fn find(
        &mut self,
        rule: RuleId,
        guards: &Guards,
        will_fire: bool,
        store: &mut Store,
    ) -> bool {
        let search = &mut self.searches[rule];
        let context = &mut Context { rule, guards, store, waiting: &mut self.waiting };
        match search.find(will_fire, context) {
            Found::Tuple => {
                search.agenda.hiding.idleness = 0;
                return true;
            }
            Found::NotYet => {
                self.hear(store);
                return false;
            }
            Found::Barred => {}
            Found::Nothing => {
                // While one memory is empty, rows for the others make no tuple.
                let Agenda { horizons, hiding, .. } = &mut search.agenda;
                let only = match &horizons[..] {
                    [_] => Some(0),
                    all => all.iter().position(|it| context.store.first(it.memory).is_none()),
                };
                let only = only.or_else(|| hiding.lonely_pattern(context));
                for pattern in only.map_or(0..horizons.len(), |only| only..only + 1) {
                    let horizon = &mut horizons[pattern];
                    if !std::mem::replace(&mut horizon.is_listening, true) {
                        store.memories[horizon.memory].is_awaited = true;
                        self.listeners[horizon.memory].push((rule, pattern));
                    }
                }
            }
        }
        self.awake.remove_first();
        false
    }

    /// Applies `refract` to the tuple that was found, and is still in the registers.
    #[inline(always)]
    pub(crate) fn remember(&mut self, rule: RuleId, store: &mut Store) {
        let search = &mut self.searches[rule];
        store.garbage +=
            search.fired.push(&store.rows[FIRST_PATTERN..][..search.agenda.horizons.len()]);
    }

    /// Applies `refract` to a live tuple that no search has found.
    pub(crate) fn mark_fired(&mut self, rule: RuleId, tuple: &[Row], store: &mut Store) {
        let search = &mut self.searches[rule];
        search.expect_repeats(store);
        store.garbage += search.fired.push(tuple);
    }

    pub(crate) fn has_fired(&mut self, rule: RuleId, tuple: &[Row]) -> bool {
        self.searches[rule].fired.contains(tuple)
    }

    /// The ordinals of the rule's live fired tuples.
    pub(crate) fn fired(&self, rule: RuleId, store: &Store) -> Vec<Vec<FactId>> {
        ordinals(self.searches[rule].fired.iter(), store)
    }

    /// Likewise for the tuples with a row that is about to be withdrawn.
    pub(crate) fn fired_with(&mut self, rule: RuleId, row: Row, store: &Store) -> Vec<Vec<FactId>> {
        ordinals(self.searches[rule].fired.with(row), store)
    }

    /// How the rule's searches so far have found the facts of its patterns.
    pub(crate) fn reads(&mut self, rule: RuleId, guards: &Guards, store: &mut Store) -> Vec<Read> {
        let Search { plans, agenda, .. } = &mut self.searches[rule];
        plans.reads(Planner { guards, hidden: &agenda.hiding.sets }, store)
    }

    /// Tests everything again, after a kind of change that was thought impossible.
    #[cold]
    pub(crate) fn start_over(&mut self, store: &mut Store) {
        for (rule, search) in self.searches.iter_mut().enumerate() {
            search.start_over(store);
            search.fired.may_die = true;
            self.awake.add(rule);
        }
        self.watches.ids().into_iter().for_each(|id| self.open_watch(id));
    }

    /// About how many words it holds, which a collection has to go through.
    pub(crate) fn weight(&self) -> usize {
        let weight = |it: &Search| {
            let Agenda { seeks, gates, batch, .. } = &it.agenda;
            16 + seeks.weights().1 + gates.weight() + 4 * batch.len() + it.fired.weight()
        };
        self.searches.iter().map(weight).sum::<usize>() + self.watches.weight()
    }

    /// Follows the rows that a collection has moved.
    pub(crate) fn forward(&mut self, forwarding: &Forwarding, store: &mut Store) {
        self.searches.iter_mut().for_each(|search| search.forward(forwarding, store));
        self.waiting.sweep(|waiter| is_current(waiter, &self.searches, &self.watches, store));
    }

    pub(crate) fn mark(&self, marks: &mut Marks) {
        self.searches.iter().for_each(|search| search.agenda.gates.mark(marks));
        self.watches.mark(marks);
    }
}

fn is_current(waiter: &Waiter, searches: &[Search], watches: &Watches, store: &Store) -> bool {
    let search = &searches[waiter.rule];
    match waiter.barrier {
        Barrier::Preconditions => search.preconditions == Some(waiter.closing),
        Barrier::Gate(id) => search.agenda.gates.is_closed_by(id, waiter.closing),
        Barrier::Watch(id) => watches.is_closed_by(id, waiter.closing),
        Barrier::Partner => search.agenda.hiding.slept.is_some_and(|it| it < waiter.closing),
        Barrier::Loner(pattern, fact) => {
            search.agenda.hidden_row(pattern as usize, fact, store).is_some()
        }
    }
}

fn ordinals<'a>(tuples: impl Iterator<Item = &'a [Row]>, store: &Store) -> Vec<Vec<FactId>> {
    let live = tuples.filter(|tuple| tuple.iter().all(|row| store.arena.is_live(*row)));
    live.map(|tuple| tuple.iter().map(|row| store.arena.id(*row)).collect()).collect()
}
