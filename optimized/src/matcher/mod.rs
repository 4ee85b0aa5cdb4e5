//! Finds the next move. `docs/benchmarker/matcher.md` explains how.

mod awake;
mod fired;
mod gates;
mod plan;
mod queue;
mod search;
mod seek;
mod waiting;
mod watches;

pub(crate) use fired::Ids;
pub(crate) use seek::{Tuple, pass};
pub(crate) use watches::Region;

use crate::arena::Place;
use crate::compile::{Compiled, Guards, Rank, RuleId};
use crate::evaluate::Signal;
use crate::store::{MemoryId, Observer, Store};
use awake::Awake;
use search::{Found, Search};
use seek::MatchContext;
use std::collections::BTreeSet;
use waiting::{Barrier, Waiting};
use watches::Watches;
use whip_core::ir::BlockId;
use whip_core::profile::Read;
use whip_core::state::{EffectId, FactId, FiringId};

pub(crate) struct Matcher {
    searches: Vec<Search>,
    awake: Awake,
    /// For each memory, the patterns whose rules wake at its next fact.
    listeners: Vec<Vec<(RuleId, usize)>>,
    waiting: Waiting,
    /// For each active rule, the continuations and failure reports that have its priority.
    moves: Vec<BTreeSet<Move>>,
    watches: Watches,
}

impl Matcher {
    pub(crate) fn new(compiled: &Compiled, store: &Store) -> Self {
        let rules = compiled.active_rules().len();
        Self {
            searches: compiled
                .active_rules()
                .iter()
                .map(|rule| Search::new(&rule.guards, store))
                .collect(),
            awake: Awake::all(rules),
            listeners: vec![vec![]; store.memories.len()],
            waiting: Waiting::default(),
            moves: vec![BTreeSet::new(); rules],
            watches: Watches::default(),
        }
    }

    pub(crate) fn first_awake(&self) -> Option<RuleId> {
        self.awake.first()
    }

    #[inline]
    pub(crate) fn first_move(&self, rule: RuleId) -> Option<Move> {
        self.moves[rule].first().copied()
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

    /// Takes the oldest ready tuple of the first awake rule into `tuple`, to be fired or put back.
    /// If there is none, the rule goes to sleep.
    #[inline]
    pub(crate) fn take(
        &mut self,
        rule: RuleId,
        guards: &Guards,
        store: &Store,
        tuple: &mut Vec<Place>,
    ) -> bool {
        debug_assert!(self.first_awake() == Some(rule), "only the first awake rule is searched");
        debug_assert!(self.moves[rule].is_empty(), "a rule's listed moves come before its tuples");
        self.waiting.sweep(|waiter| match waiter.barrier {
            Barrier::Watch(id) => self.watches.is_closed_by(id, waiter.closing),
            _ => self.searches[waiter.rule].gates.is_closed_for(waiter),
        });
        let search = &mut self.searches[rule];
        let patterns = match search.take(rule, guards, store, &mut self.waiting, tuple) {
            Found::Tuple => {
                debug_assert!(
                    tuple.len() == guards.patterns.len(),
                    "a tuple has a fact for each pattern"
                );
                debug_assert!(
                    tuple.iter().all(|fact| store.arena.is_live(*fact)),
                    "a ready tuple is live"
                );
                debug_assert!(!search.fired.contains(tuple), "a ready tuple has not fired");
                return true;
            }
            Found::Nothing { until_fact_for } => until_fact_for,
        };
        for pattern in patterns {
            if !std::mem::replace(&mut search.is_listening[pattern], true) {
                self.listeners[guards.patterns[pattern].memory].push((rule, pattern));
            }
        }
        self.awake.remove_first();
        false
    }

    /// The cursor with which the rule can fire in a burst, if it can. The caller copies it, moves
    /// the copy with [`Self::advance`] and [`pass`], and writes it back.
    #[inline(always)]
    pub(crate) fn burst_cursor(&mut self, rule: RuleId) -> Option<&mut [Place]> {
        self.searches[rule].burst_cursor()
    }

    /// Moves a burst's cursor to the next ready tuple. Gives true only if firing that tuple is
    /// certainly the next move.
    #[inline(always)]
    pub(crate) fn advance(
        &self,
        rule: RuleId,
        guards: &Guards,
        store: &Store,
        cursor: &mut [Place],
    ) -> bool {
        self.first_awake() == Some(rule)
            && self.moves[rule].is_empty()
            && self.searches[rule].advance(cursor, MatchContext { guards, store })
    }

    pub(crate) fn put_back(
        &mut self,
        rule: RuleId,
        guards: &Guards,
        store: &Store,
        tuple: &[Place],
    ) {
        self.searches[rule].put_back(guards, store, tuple);
    }

    /// Records a firing for `refract`. A tuple that has lost a fact can never match again, so it is
    /// not recorded.
    #[inline(always)]
    pub(crate) fn mark_fired(
        &mut self,
        rule: RuleId,
        guards: &Guards,
        store: &Store,
        tuple: &[Place],
    ) {
        if tuple.iter().all(|place| store.arena.is_live(*place)) {
            self.mark_live_fired(rule, guards, store, tuple);
        }
    }

    #[inline(always)]
    pub(crate) fn mark_live_fired(
        &mut self,
        rule: RuleId,
        guards: &Guards,
        store: &Store,
        tuple: &[Place],
    ) {
        self.searches[rule].fired.insert(tuple, guards, store);
    }

    /// How the rule's searches so far have found the facts of its patterns.
    pub(crate) fn reads(&self, rule: RuleId, guards: &Guards, store: &Store) -> Vec<Read> {
        self.searches[rule].reads(guards, store)
    }

    pub(crate) fn has_fired(&self, rule: RuleId, tuple: &[Place]) -> bool {
        self.searches[rule].fired.contains(tuple)
    }

    /// The rule's fired tuples that have this fact, which is about to be withdrawn.
    pub(crate) fn fired_with(
        &mut self,
        rule: RuleId,
        fact: FactId,
        guards: &Guards,
        store: &Store,
    ) -> Vec<Tuple> {
        self.searches[rule].fired.with(fact, guards, store)
    }

    /// The rule's fired tuples whose facts are all live, in no order.
    pub(crate) fn fired(&self, rule: RuleId, guards: &Guards, store: &Store) -> Vec<Vec<FactId>> {
        self.searches[rule].fired.live(guards, store)
    }
}

impl Observer for Matcher {
    #[inline]
    fn arrived(&mut self, memory: MemoryId, fact: Place, store: &Store) {
        if !self.listeners[memory].is_empty() {
            self.wake_listeners(memory, fact, store);
        }
    }

    #[inline]
    fn raised(&mut self, signal: Signal) {
        if !self.waiting.is_empty() {
            self.wake_waiters(signal);
        }
    }
}

impl Matcher {
    #[inline(never)]
    fn wake_listeners(&mut self, memory: MemoryId, fact: Place, store: &Store) {
        self.listeners[memory].retain(|&(rule, pattern)| {
            let search = &mut self.searches[rule];
            let sleeps_on =
                !self.awake.has(rule) && search.partners.lacks_partner(pattern, fact, store);
            if !sleeps_on {
                search.is_listening[pattern] = false;
                self.awake.add(rule);
            }
            sleeps_on
        });
    }

    #[inline(never)]
    fn wake_waiters(&mut self, signal: Signal) {
        let mut rest = self.waiting.take(signal);
        while let Some(waiter) = self.waiting.next(&mut rest) {
            if let Barrier::Watch(id) = waiter.barrier {
                if let Some(pending_move) = self.watches.open(id, waiter.closing) {
                    self.list(waiter.rule, pending_move, true);
                }
            } else if self.searches[waiter.rule].open(&waiter) {
                self.awake.add(waiter.rule);
            }
        }
    }
}

/// A move other than a firing. Moves sort in the order in which a rule makes them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Move {
    /// A `broken` block is listed as soon as it may be ready, and tested when its turn comes.
    Continue(FiringId, Rank, BlockId),
    Report(EffectId),
}
