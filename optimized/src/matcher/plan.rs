//! How to complete a tuple of which some rows are pinned. Plans are made when first needed.

use super::seeks::{Pins, pin};
use crate::compile::Guards;
use crate::hash::Map;
use crate::store::{Code, FIRST_PATTERN, HiddenId, Join, Lookup, Store};
use std::collections::BTreeSet;
use whip_core::profile::Read;

/// A level considers forking on no more than this many patterns, the nearest along the joins.
const FORKS: usize = 6;

pub(super) type PlanId = u32;

pub(super) struct Plan {
    pins: Pins,
    pub pinned: Vec<usize>,
    /// The tests that read only pinned patterns.
    pub stable: Vec<Code>,
    pub volatile: Vec<usize>,
    /// The other patterns in their order, so that tuples are met oldest first.
    pub levels: Vec<Level>,
}

pub(super) struct Level {
    pub pattern: usize,
    pub lookup: Lookup,
    /// The volatile tests that have all their rows once this one is chosen.
    pub volatile: Vec<usize>,
    /// The deepest level that the lookup reads. If it finds nothing, only another row there can help.
    pub culprit: Option<usize>,
    /// Likewise for the lookups of this level and all deeper ones together.
    pub joint_culprit: Option<usize>,
    /// What its fruitless rows have saved up for forks.
    pub credit: usize,
    pub forks: Option<Vec<Fork>>,
}

/// A later pattern whose row could be chosen before a level's own.
pub(super) struct Fork {
    pub pattern: usize,
    pub candidates: Lookup,
    /// The level's lookup once that row is known, if an index serves it.
    pub narrowed: Option<Lookup>,
}

/// What planning needs to know of a rule.
#[derive(Clone, Copy)]
pub(super) struct Planner<'a> {
    pub guards: &'a Guards,
    /// For each pattern, the rows that it skips.
    pub hidden: &'a [Option<HiddenId>],
}

#[derive(Default)]
pub(super) struct Plans {
    pub all: Vec<Plan>,
    by_pins: Map<Pins, PlanId>,
    last: Option<(Pins, PlanId)>,
    /// For each pattern, the order in which a batch joins its rows with the others.
    steps: Vec<Option<Vec<(usize, Lookup)>>>,
}

impl Plans {
    #[inline(always)]
    pub(super) fn pinning(&mut self, pins: Pins, planner: Planner, store: &mut Store) -> PlanId {
        match self.last {
            Some((last, id)) if last == pins => id,
            _ => self.find_or_add(pins, planner, store),
        }
    }

    #[inline(never)]
    fn find_or_add(&mut self, pins: Pins, planner: Planner, store: &mut Store) -> PlanId {
        let id = *self.by_pins.entry(pins).or_insert_with(|| {
            self.all.push(planner.plan(pins, store));
            (self.all.len() - 1) as PlanId
        });
        self.last = Some((pins, id));
        id
    }

    #[inline(always)]
    pub(super) fn steps(
        &mut self,
        own: usize,
        guards: &Guards,
        store: &mut Store,
    ) -> &[(usize, Lookup)] {
        if self.steps.len() <= own {
            self.steps.resize_with(own + 1, || None);
        }
        self.steps[own].get_or_insert_with(|| Planner { guards, hidden: &[] }.steps(own, store))
    }

    /// Makes each plan again, after a pattern has begun to hide rows.
    pub(super) fn revise(&mut self, planner: Planner, store: &mut Store) {
        self.all.iter_mut().for_each(|plan| *plan = planner.plan(plan.pins, store));
    }

    pub(super) fn reads(&mut self, planner: Planner, store: &mut Store) -> Vec<Read> {
        // A rule that has only met single rows has walked nothing, and still has a way to.
        self.pinning(0, planner, store);
        let levels = self.all.iter().flat_map(|plan| &plan.levels);
        let steps = self.steps.iter().flatten().flatten().map(|step| &step.1);
        levels.map(|level| &level.lookup).chain(steps).flat_map(|it| it.reads(store)).collect()
    }
}

impl Planner<'_> {
    fn plan(self, pins: Pins, store: &mut Store) -> Plan {
        let (tests, patterns) = (&self.guards.tests, &self.guards.patterns);
        let is_pinned = |pattern: &usize| pins & pin(*pattern) != 0;
        let (pinned, free): (Vec<_>, Vec<_>) = (0..patterns.len()).partition(is_pinned);
        let given = (0..tests.len()).filter(|test| tests[*test].patterns.iter().all(is_pinned));
        let (volatile, stable): (Vec<_>, Vec<_>) =
            given.partition(|test| tests[*test].inputs.is_some());
        let stable = stable.into_iter().map(|test| tests[test].condition.clone()).collect();
        // The levels that the lookups read, from the one in hand to the deepest.
        let mut read = BTreeSet::new();
        let levels = free.iter().enumerate().rev().map(|(depth, &pattern)| {
            let is_known = |other: &usize| *other <= pattern || is_pinned(other);
            let is_due = |test: &&usize| tests[**test].patterns.iter().all(is_known);
            let joins = patterns[pattern].joins.iter().map(|(test, _)| test).filter(is_due);
            let others = joins.flat_map(|test| &tests[*test].patterns);
            let own = Vec::from_iter(others.filter_map(|it| free[..depth].binary_search(it).ok()));
            read.extend(own.iter().copied());
            Level {
                pattern,
                lookup: self.lookup(pattern, is_known, false, store),
                volatile: patterns[pattern].volatile.iter().filter(is_due).copied().collect(),
                culprit: own.into_iter().max(),
                joint_culprit: read.range(..depth).next_back().copied(),
                credit: 0,
                forks: None,
            }
        });
        let mut levels = Vec::from_iter(levels);
        levels.reverse();
        Plan { pins, pinned, stable, volatile, levels }
    }

    /// Takes next the pattern that the most equalities, or else other tests, join to the known ones.
    /// Of equals it takes the nearest, and so closes a cycle from both sides.
    #[cold]
    fn steps(self, own: usize, store: &mut Store) -> Vec<(usize, Lookup)> {
        let (patterns, mut known, mut steps) = (&self.guards.patterns, vec![own], vec![]);
        let narrowness = |pattern: usize, known: &[usize]| {
            let joins = self.joins(pattern, |it| known.contains(it));
            let is_joined =
                |count: &usize| !self.joins(pattern, |it| known[..*count].contains(it)).is_empty();
            let nearness = (1..known.len()).filter(is_joined).count();
            (joins.iter().filter(|it| it.is_hashed()).count(), joins.len(), nearness)
        };
        while let Some(next) = (0..patterns.len())
            .rev()
            .filter(|it| !known.contains(it))
            .max_by_key(|it| narrowness(*it, &known))
        {
            steps.push((next, self.lookup(next, |it| known.contains(it), false, store)));
            known.push(next);
        }
        steps
    }

    /// A pattern's joins with the known patterns.
    fn joins(&self, pattern: usize, is_known: impl Fn(&usize) -> bool) -> Vec<&Join> {
        let is_due = |test: usize| {
            self.guards.tests[test].patterns.iter().all(|it| *it == pattern || is_known(it))
        };
        let joins = self.guards.patterns[pattern].joins.iter();
        joins.filter(|(test, _)| is_due(*test)).map(|it| &it.1).collect()
    }

    /// Finds a pattern's rows by its joins with the known patterns.
    pub(super) fn lookup(
        self,
        pattern: usize,
        is_known: impl Fn(&usize) -> bool,
        needs_index: bool,
        store: &mut Store,
    ) -> Lookup {
        let hidden = self.hidden.get(pattern).copied().flatten();
        let rows = (FIRST_PATTERN + pattern, self.guards.patterns[pattern].memory, hidden);
        Lookup::new(store, rows, &self.joins(pattern, is_known), needs_index)
    }

    /// The later patterns that an index leads from to this one, at once or by way of each other.
    pub(super) fn forks(self, pins: Pins, start: usize, store: &mut Store) -> Vec<Fork> {
        let is_known = |other: &usize| *other < start || pins & pin(*other) != 0;
        let is_indexed = |join: &Join| join.alternatives.iter().all(|links| !links.is_empty());
        let (mut reached, mut done) = (vec![start], 0);
        while let Some(&pattern) = reached.get(done) {
            let joins =
                self.guards.patterns[pattern].joins.iter().filter(|(_, join)| is_indexed(join));
            for other in joins.flat_map(|(test, _)| &self.guards.tests[*test].patterns) {
                if reached.len() <= FORKS
                    && pin(*other) != 0
                    && !is_known(other)
                    && !reached.contains(other)
                {
                    reached.push(*other);
                }
            }
            done += 1;
        }
        let fork = |&pattern: &usize| {
            let narrowed =
                self.lookup(start, |other| is_known(other) || *other == pattern, false, store);
            let narrowed = Some(narrowed).filter(Lookup::is_keyed);
            Fork { pattern, candidates: self.lookup(pattern, is_known, false, store), narrowed }
        };
        reached[1..].iter().map(fork).collect()
    }
}
