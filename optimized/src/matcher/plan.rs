//! How to complete a tuple of which some facts are given. Plans are made when first needed.

use super::seek::MatchContext;
use crate::compile::Guards;
use crate::node::Link;
use crate::store::{Lookup, Store};
use hashbrown::HashMap;
use smallvec::SmallVec;
use std::collections::{BTreeSet, VecDeque};
use whip_core::profile::Read;

/// For each pattern, whether its fact is given.
pub(super) type Pins = SmallVec<[bool; 16]>;
pub(super) type PlanId = u32;

pub(super) struct Plan {
    pins: Pins,
    pub pinned: Vec<usize>,
    /// The tests that read only pinned patterns.
    pub tests: Vec<usize>,
    /// The other patterns in their order, so that tuples are met oldest first.
    pub steps: Vec<Step>,
    /// Set if the steps stop short, because the next pattern is joined to the facts so far only by
    /// way of a later one. Each candidate for that later pattern then gets a seek of its own.
    pub fork: Option<Step>,
    /// Whether no test of the rule can change its verdict on the same facts.
    pub is_stable: bool,
    /// Caches the results of [`Plans::after`], by depth.
    next_plans: Vec<Option<PlanId>>,
}

pub(super) struct Step {
    pub pattern: usize,
    pub lookup: Lookup,
    /// The tests that have all their facts once this one is chosen.
    pub tests: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Plans {
    plans: Vec<Plan>,
    by_pins: HashMap<Pins, PlanId>,
    /// Caches the results of [`Self::for_arrival`], by pattern.
    arrivals: Vec<Option<PlanId>>,
}

impl std::ops::Index<PlanId> for Plans {
    type Output = Plan;

    fn index(&self, id: PlanId) -> &Plan {
        &self.plans[id as usize]
    }
}

impl Plans {
    pub(super) fn pinning(&mut self, pins: Pins, guards: &Guards, store: &Store) -> PlanId {
        *self.by_pins.entry(pins).or_insert_with_key(|pins| {
            self.plans.push(Plan::new(pins.clone(), guards, store));
            (self.plans.len() - 1) as PlanId
        })
    }

    /// The plan that pins this pattern alone.
    #[inline]
    pub(super) fn for_arrival(&mut self, pattern: usize, context: MatchContext) -> PlanId {
        if let Some(&Some(plan)) = self.arrivals.get(pattern) {
            return plan;
        }
        let count = context.guards.patterns.len();
        let pins = (0..count).map(|each| each == pattern).collect();
        let plan = self.pinning(pins, context.guards, context.store);
        self.arrivals.resize(count, None);
        *self.arrivals[pattern].insert(plan)
    }

    pub(super) fn reads(&self, MatchContext { guards, store }: MatchContext) -> Vec<Read> {
        let steps = self.plans.iter().flat_map(|plan| plan.steps.iter().chain(&plan.fork));
        let is_join = |test: &usize| guards.tests[*test].patterns.len() > 1;
        steps.map(|step| step.lookup.describe(store, step.tests.iter().any(is_join))).collect()
    }

    /// The plan that pins what this one does, and also the facts of its first `depth` steps. The
    /// fork counts as the last step.
    pub(super) fn after(&mut self, id: PlanId, depth: usize, context: MatchContext) -> PlanId {
        let plan = &self[id];
        if let Some(next_plan) = plan.next_plans[depth] {
            return next_plan;
        }
        let mut pins = plan.pins.clone();
        plan.steps.iter().chain(&plan.fork).take(depth).for_each(|step| pins[step.pattern] = true);
        let next_plan = self.pinning(pins, context.guards, context.store);
        *self.plans[id as usize].next_plans[depth].insert(next_plan)
    }
}

impl Plan {
    fn new(pins: Pins, guards: &Guards, store: &Store) -> Self {
        let planner = Planner { guards, store, known: pins.clone() };
        let pinned = (0..pins.len()).filter(|pattern| pins[*pattern]).collect();
        let tests = (0..guards.tests.len()).filter(|test| planner.can_test(*test)).collect();
        let (steps, fork) = planner.steps();
        let next_plans = vec![None; steps.len() + 2];
        let is_stable = guards.tests.iter().all(|test| test.inputs.is_none());
        Self { pins, pinned, tests, steps, fork, is_stable, next_plans }
    }
}

struct Planner<'a> {
    guards: &'a Guards,
    store: &'a Store,
    known: Pins,
}

impl Planner<'_> {
    fn steps(mut self) -> (Vec<Step>, Option<Step>) {
        let mut steps = vec![];
        for pattern in 0..self.known.len() {
            if self.known[pattern] {
                continue;
            }
            match self.nearest_joined(pattern) {
                Some(later) if later != pattern => return (steps, Some(self.step(later))),
                _ => steps.push(self.step(pattern)),
            }
        }
        (steps, None)
    }

    fn step(&mut self, pattern: usize) -> Step {
        let own = &self.guards.patterns[pattern];
        let lookup = Lookup::new(self.store, own.memory, self.usable_links(pattern));
        self.known[pattern] = true;
        let tests = own.tests.iter().copied().filter(|test| self.can_test(*test)).collect();
        Step { pattern, lookup, tests }
    }

    fn can_test(&self, test: usize) -> bool {
        self.guards.tests[test].patterns.iter().all(|pattern| self.known[*pattern])
    }

    fn links(&self, pattern: usize) -> impl Iterator<Item = &Link> {
        let links = self.guards.patterns[pattern].links.iter();
        links.filter(|link| Lookup::can_use(link, self.store.switches))
    }

    fn usable_links(&self, pattern: usize) -> impl Iterator<Item = &Link> {
        self.links(pattern).filter(|link| link.needs.iter().all(|other| self.known[*other]))
    }

    /// The pattern nearest to `start`, along links, that an index can reach from the known facts.
    fn nearest_joined(&self, start: usize) -> Option<usize> {
        let (mut queue, mut seen) = (VecDeque::from([start]), BTreeSet::from([start]));
        while let Some(pattern) = queue.pop_front() {
            if self.usable_links(pattern).any(|link| !link.needs.is_empty()) {
                return Some(pattern);
            }
            let neighbours = self.links(pattern).flat_map(|link| &link.needs).copied();
            queue.extend(neighbours.filter(|other| !self.known[*other] && seen.insert(*other)));
        }
        None
    }
}
