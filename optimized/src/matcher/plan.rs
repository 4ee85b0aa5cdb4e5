//! How to complete a tuple of which some facts are given. Plans are made when first needed.

use super::seek::Terrain;
use crate::compile::Guards;
use crate::node::Link;
use crate::store::{Lookup, World};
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
    /// What [`Plans::after`] has given, by depth.
    sequels: Vec<Option<PlanId>>,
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
    /// What [`Self::for_arrival`] has given, by pattern.
    arrivals: Vec<Option<PlanId>>,
}

impl std::ops::Index<PlanId> for Plans {
    type Output = Plan;

    fn index(&self, id: PlanId) -> &Plan {
        &self.plans[id as usize]
    }
}

impl Plans {
    pub(super) fn pinning(&mut self, pins: Pins, guards: &Guards, world: &World) -> PlanId {
        *self.by_pins.entry(pins).or_insert_with_key(|pins| {
            self.plans.push(Plan::new(pins.clone(), guards, world));
            (self.plans.len() - 1) as PlanId
        })
    }

    /// The plan that pins this pattern alone.
    #[inline]
    pub(super) fn for_arrival(&mut self, pattern: usize, terrain: Terrain) -> PlanId {
        if let Some(&Some(plan)) = self.arrivals.get(pattern) {
            return plan;
        }
        let count = terrain.guards.patterns.len();
        let pins = (0..count).map(|each| each == pattern).collect();
        let plan = self.pinning(pins, terrain.guards, terrain.world);
        self.arrivals.resize(count, None);
        *self.arrivals[pattern].insert(plan)
    }

    pub(super) fn reads(&self, Terrain { guards, world }: Terrain) -> Vec<Read> {
        let steps = self.plans.iter().flat_map(|plan| plan.steps.iter().chain(&plan.fork));
        let is_join = |test: &usize| guards.tests[*test].patterns.len() > 1;
        steps.map(|step| step.lookup.describe(world, step.tests.iter().any(is_join))).collect()
    }

    /// The plan that also pins the facts of this one's first steps. The fork counts as the last.
    pub(super) fn after(&mut self, id: PlanId, depth: usize, terrain: Terrain) -> PlanId {
        let plan = &self[id];
        if let Some(sequel) = plan.sequels[depth] {
            return sequel;
        }
        let mut pins = plan.pins.clone();
        plan.steps.iter().chain(&plan.fork).take(depth).for_each(|step| pins[step.pattern] = true);
        let sequel = self.pinning(pins, terrain.guards, terrain.world);
        *self.plans[id as usize].sequels[depth].insert(sequel)
    }
}

impl Plan {
    fn new(pins: Pins, guards: &Guards, world: &World) -> Self {
        let planner = Planner { guards, world, known: pins.clone() };
        let pinned = (0..pins.len()).filter(|pattern| pins[*pattern]).collect();
        let tests = (0..guards.tests.len()).filter(|test| planner.can_test(*test)).collect();
        let (steps, fork) = planner.steps();
        let sequels = vec![None; steps.len() + 2];
        let is_stable = guards.tests.iter().all(|test| test.inputs.is_none());
        Self { pins, pinned, tests, steps, fork, is_stable, sequels }
    }
}

struct Planner<'a> {
    guards: &'a Guards,
    world: &'a World,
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
        let lookup = Lookup::new(self.world, own.memory, self.usable_links(pattern));
        self.known[pattern] = true;
        let tests = own.tests.iter().copied().filter(|test| self.can_test(*test)).collect();
        Step { pattern, lookup, tests }
    }

    fn can_test(&self, test: usize) -> bool {
        self.guards.tests[test].patterns.iter().all(|pattern| self.known[*pattern])
    }

    fn links(&self, pattern: usize) -> impl Iterator<Item = &Link> {
        let links = self.guards.patterns[pattern].links.iter();
        links.filter(|link| Lookup::can_use(link, self.world.switches))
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
