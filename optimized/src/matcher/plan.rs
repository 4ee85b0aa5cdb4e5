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
    pub context: Option<usize>,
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

    /// Makes each plan again, after a pattern has begun to hide rows.
    pub(super) fn revise(&mut self, planner: Planner, store: &mut Store) {
        self.all.iter_mut().for_each(|plan| *plan = planner.plan(plan.pins, store));
    }

    pub(super) fn reads(&mut self, planner: Planner, store: &mut Store) -> Vec<Read> {
        // A rule that has only met single rows has walked nothing, and still has a way to.
        self.pinning(0, planner, store);
        let levels = self.all.iter().flat_map(|plan| &plan.levels);
        levels.flat_map(|level| level.lookup.reads(store)).collect()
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
        let levels = free.iter().map(|&pattern| {
            let is_known = |other: &usize| *other <= pattern || is_pinned(other);
            let is_due = |test: &&usize| tests[**test].patterns.iter().all(is_known);
            let own = &patterns[pattern];
            let read = own.joins.iter().map(|(test, _)| test).filter(is_due);
            let read =
                read.flat_map(|test| &tests[*test].patterns).filter(|other| **other != pattern);
            Level {
                pattern,
                lookup: self.lookup(pattern, is_known, false, store),
                volatile: own.volatile.iter().filter(is_due).copied().collect(),
                culprit: read.filter_map(|other| free.binary_search(other).ok()).max(),
                context: None,
                credit: 0,
                forks: None,
            }
        });
        let (mut levels, mut read) = (Vec::from_iter(levels), BTreeSet::new());
        for level in levels.iter_mut().rev() {
            let joins =
                patterns[level.pattern].joins.iter().flat_map(|(test, _)| &tests[*test].patterns);
            read.extend(joins.filter_map(|other| free.binary_search(other).ok()));
            let depth = free.partition_point(|other| *other < level.pattern);
            level.context = read.range(..depth).next_back().copied();
        }
        Plan { pins, pinned, stable, volatile, levels }
    }

    /// Finds a pattern's rows by its joins with the known patterns.
    pub(super) fn lookup(
        self,
        pattern: usize,
        is_known: impl Fn(&usize) -> bool,
        needs_index: bool,
        store: &mut Store,
    ) -> Lookup {
        let own = &self.guards.patterns[pattern];
        let is_due = |test: usize| {
            self.guards.tests[test].patterns.iter().all(|it| *it == pattern || is_known(it))
        };
        let joins: Vec<_> =
            own.joins.iter().filter(|(test, _)| is_due(*test)).map(|it| &it.1).collect();
        Lookup::new(
            store,
            (FIRST_PATTERN + pattern, own.memory, self.hidden[pattern]),
            &joins,
            needs_index,
        )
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
