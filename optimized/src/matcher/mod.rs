//! Finds the next move. `docs/matcher.md` explains how.

mod agenda;
mod awake;
mod fired;
mod gates;
mod join;
mod ladders;
mod moves;
mod partners;
mod plan;
mod queue;
mod scattered;
mod search;
mod seek;
mod waiting;
mod watches;

pub(crate) use fired::Ids;
pub(crate) use join::pass;
pub(crate) use moves::{Move, Rank};
pub(crate) use seek::Tuple;
pub(crate) use watches::Region;

use crate::compile::{Compiled, Guards, RuleId};
use crate::store::{MemoryId, Observer, Place, Signal, World};
use awake::Awake;
use search::{Found, Search};
use seek::Terrain;
use std::collections::BTreeSet;
use waiting::{Barrier, Waiting};
use watches::Watches;
use whip_core::profile::Read;
use whip_core::state::FactId;

pub(crate) struct Matcher {
    searches: Vec<Search>,
    awake: Awake,
    /// For each memory, the patterns whose rules wake at its next fact.
    listeners: Vec<Vec<(RuleId, usize)>>,
    waiting: Waiting,
    /// By the heir of the firing's rule.
    moves: Vec<BTreeSet<Move>>,
    watches: Watches,
}

impl Matcher {
    pub(crate) fn new(compiled: &Compiled, world: &World) -> Self {
        let rules = compiled.active_rules().len();
        Self {
            searches: compiled
                .active_rules()
                .iter()
                .map(|rule| Search::new(&rule.guards, world))
                .collect(),
            awake: Awake::all(rules),
            listeners: vec![vec![]; world.memories.len()],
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
        world: &World,
        tuple: &mut Vec<Place>,
    ) -> bool {
        self.waiting.sweep(|waiter| match waiter.barrier {
            Barrier::Watch(id) => self.watches.is_closed_by(id, waiter.closing),
            _ => self.searches[waiter.rule].gates.is_closed_for(waiter),
        });
        let search = &mut self.searches[rule];
        let patterns = match search.take(rule, guards, world, &mut self.waiting, tuple) {
            Found::Tuple => return true,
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

    /// A burst takes this cursor, moves it with [`Self::advance`] and [`pass`], and puts it back.
    #[inline(always)]
    pub(crate) fn lone_cursor(&mut self, rule: RuleId) -> Option<&mut [Place]> {
        self.searches[rule].lone_cursor()
    }

    /// Whether the next move is surely a firing of this rule, on the tuple that the cursor then has.
    #[inline(always)]
    pub(crate) fn advance(
        &self,
        rule: RuleId,
        guards: &Guards,
        world: &World,
        cursor: &mut [Place],
    ) -> bool {
        self.first_awake() == Some(rule)
            && self.moves[rule].is_empty()
            && self.searches[rule].advance(cursor, Terrain { guards, world })
    }

    pub(crate) fn put_back(
        &mut self,
        rule: RuleId,
        guards: &Guards,
        world: &World,
        tuple: &[Place],
    ) {
        self.searches[rule].put_back(guards, world, tuple);
    }

    /// `refract`. A tuple that has lost a fact needs no record.
    #[inline(always)]
    pub(crate) fn mark_fired(
        &mut self,
        rule: RuleId,
        guards: &Guards,
        world: &World,
        tuple: &[Place],
    ) {
        if tuple.iter().all(|place| world.arena.is_live(*place)) {
            self.mark_live_fired(rule, guards, world, tuple);
        }
    }

    #[inline(always)]
    pub(crate) fn mark_live_fired(
        &mut self,
        rule: RuleId,
        guards: &Guards,
        world: &World,
        tuple: &[Place],
    ) {
        self.searches[rule].fired.insert(tuple, guards, world);
    }

    /// How the rule's searches so far have found the facts of its patterns.
    pub(crate) fn reads(&self, rule: RuleId, guards: &Guards, world: &World) -> Vec<Read> {
        self.searches[rule].reads(guards, world)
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
        world: &World,
    ) -> Vec<Tuple> {
        self.searches[rule].fired.with(fact, guards, world)
    }

    /// The rule's fired tuples whose facts are all live, in no order.
    pub(crate) fn fired(&self, rule: RuleId, guards: &Guards, world: &World) -> Vec<Vec<FactId>> {
        self.searches[rule].fired.live(guards, world)
    }
}

impl Observer for Matcher {
    #[inline]
    fn arrived(&mut self, memory: MemoryId, fact: Place, world: &World) {
        if !self.listeners[memory].is_empty() {
            self.wake_listeners(memory, fact, world);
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
    fn wake_listeners(&mut self, memory: MemoryId, fact: Place, world: &World) {
        self.listeners[memory].retain(|&(rule, pattern)| {
            let search = &mut self.searches[rule];
            let sleeps_on =
                !self.awake.has(rule) && search.partners.lacks_one(pattern, fact, world);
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
                if let Some(suspect) = self.watches.open(id, waiter.closing) {
                    self.list(waiter.rule, suspect, true);
                }
            } else if self.searches[waiter.rule].open(&waiter) {
                self.awake.add(waiter.rule);
            }
        }
    }
}
