//! Finds the next ready tuple. `docs/matcher.md` explains how.

mod fired;
mod gates;
mod plan;
mod search;
mod seek;

pub(crate) use seek::Tuple;

use crate::compile::{Compiled, Guards, RuleId};
use crate::store::{MemoryId, Observer, Signal, World};
use gates::Waiting;
use search::{Found, Search};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use whip_core::state::FactId;

pub(crate) struct Matcher {
    searches: Vec<Search>,
    awake: Awake,
    /// For each memory, the patterns whose rules wake at its next fact.
    listeners: Vec<Vec<(RuleId, usize)>>,
    waiting: Waiting,
}

/// The rules that may have a move. The others cost nothing until something wakes them.
struct Awake {
    by_priority: BinaryHeap<Reverse<RuleId>>,
    is_awake: Vec<bool>,
}

impl Awake {
    #[inline]
    fn add(&mut self, rule: RuleId) {
        if !std::mem::replace(&mut self.is_awake[rule], true) {
            self.by_priority.push(Reverse(rule));
        }
    }
}

impl Matcher {
    pub(crate) fn new(compiled: &Compiled, world: &World) -> Self {
        let rules = compiled.active_rules().len();
        Self {
            searches: compiled
                .active_rules()
                .iter()
                .map(|rule| Search::new(&rule.guards))
                .collect(),
            awake: Awake {
                by_priority: (0..rules).map(Reverse).collect(),
                is_awake: vec![true; rules],
            },
            listeners: vec![vec![]; world.memories.len()],
            waiting: Waiting::default(),
        }
    }

    pub(crate) fn first_awake(&self) -> Option<RuleId> {
        self.awake.by_priority.peek().map(|Reverse(rule)| *rule)
    }

    pub(crate) fn wake(&mut self, rule: RuleId) {
        self.awake.add(rule);
    }

    /// Takes the oldest ready tuple of the first awake rule into `tuple`, to be fired or put back.
    /// If there is none, the rule goes to sleep.
    pub(crate) fn take(
        &mut self,
        rule: RuleId,
        guards: &Guards,
        world: &World,
        tuple: &mut Tuple,
    ) -> bool {
        self.waiting.sweep(|waiter| self.searches[waiter.rule].gates.is_closed_for(waiter));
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
        self.awake.by_priority.pop();
        self.awake.is_awake[rule] = false;
        false
    }

    pub(crate) fn put_back(&mut self, rule: RuleId, guards: &Guards, world: &World, tuple: &Tuple) {
        self.searches[rule].put_back(guards, world, tuple);
    }

    /// `refract`. A tuple that has lost a fact needs no record.
    #[inline]
    pub(crate) fn mark_fired(
        &mut self,
        rule: RuleId,
        guards: &Guards,
        world: &World,
        tuple: &Tuple,
    ) {
        let mut facts = guards.patterns.iter().zip(tuple);
        if facts.all(|(pattern, place)| world.relations[pattern.relation].is_live(*place)) {
            self.searches[rule].fired.insert(tuple, guards, world);
        }
    }

    pub(crate) fn has_fired(&self, rule: RuleId, tuple: &Tuple) -> bool {
        self.searches[rule].fired.contains(tuple)
    }

    /// The rule's fired tuples whose facts are all live, in no order.
    pub(crate) fn fired(&self, rule: RuleId, guards: &Guards, world: &World) -> Vec<Vec<FactId>> {
        self.searches[rule].fired.live(guards, world)
    }
}

impl Observer for Matcher {
    #[inline]
    fn arrived(&mut self, memory: MemoryId) {
        while let Some((rule, pattern)) = self.listeners[memory].pop() {
            self.searches[rule].is_listening[pattern] = false;
            self.awake.add(rule);
        }
    }

    #[inline]
    fn raised(&mut self, signal: Signal) {
        for waiter in self.waiting.take(signal).into_iter().flatten() {
            if self.searches[waiter.rule].open(&waiter) {
                self.awake.add(waiter.rule);
            }
        }
    }
}
