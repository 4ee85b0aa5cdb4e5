//! Finds the filters that a row passes, without trying those that want other constants.

use super::arena::VACANT;
use super::bands::{Band, Bands};
use super::{Place, Slot, World};
use crate::evaluate::Scope;
use crate::node::{Node, signature};
use crate::value::hash::{ByHash, hash_key};
use crate::value::word::{Pool, Word};
use hashbrown::HashMap;
use std::collections::BTreeMap;
use whip_core::ir::CompareOp;

#[derive(Default)]
pub(crate) struct Dispatch {
    /// The filters with no constant to go by.
    always: Filters,
    groups: Vec<Group>,
    group_by_key: HashMap<String, usize>,
}

/// The filters that compare the same parts of a row with constants.
struct Group {
    key: Vec<Node>,
    /// The filters that want the same constants are side by side.
    alike: Vec<Filters>,
    by_constants: ByHash<usize>,
}

#[derive(Default)]
struct Filters {
    /// Each of these is tried.
    plain: Vec<Filter>,
    /// One filter for each band.
    banded: Vec<(Bands, Vec<Filter>)>,
}

struct Filter {
    /// The columns that must equal constants.
    cells: Vec<(usize, Word)>,
    /// All else that must hold.
    tests: Vec<Node>,
    target: usize,
}

impl Dispatch {
    /// Sends the rows that pass `tests`, which read the row as variable 0, to `target`.
    pub(crate) fn add(&mut self, tests: Vec<Node>, target: usize, by_constants: bool, pool: &Pool) {
        let mut wanted: Vec<_> = tests.iter().filter_map(constant_test).collect();
        if wanted.is_empty() || !by_constants {
            return self.always.plain.push(Filter::new(tests, target));
        }
        wanted.sort_by_cached_key(|(part, _)| signature(part));
        let key: Vec<Node> = wanted.iter().map(|(part, _)| (*part).clone()).collect();
        let constants = hash_key(wanted.iter().map(|(_, constant)| pool.fingerprint(*constant)));
        let group = *self.group_by_key.entry(signature(&key)).or_insert_with(|| {
            self.groups.push(Group { key, alike: vec![], by_constants: ByHash::default() });
            self.groups.len() - 1
        });
        let Group { alike, by_constants, .. } = &mut self.groups[group];
        let at = *by_constants.entry(constants).or_insert_with(|| {
            alike.push(Filters::default());
            alike.len() - 1
        });
        alike[at].plain.push(Filter::new(tests, target));
    }

    /// Indexes the filters that differ in their constant bounds, once all have been added.
    pub(crate) fn index_bands(&mut self, pool: &Pool) {
        let grouped = self.groups.iter_mut().flat_map(|group| &mut group.alike);
        grouped.chain([&mut self.always]).for_each(|filters| filters.index_bands(pool));
    }

    #[inline(always)]
    pub(super) fn each(&self, world: &World, row: Slot, mut visit: impl FnMut(usize)) {
        let (mut filters, mut groups) = (&self.always, self.groups.iter());
        loop {
            for filter in &filters.plain {
                if filter.passes(world, row) {
                    visit(filter.target);
                }
            }
            if !filters.banded.is_empty() {
                filters.each_banded(world, row, &mut visit);
            }
            let Some(next) = groups.find_map(|group| group.wanting(world, row)) else { return };
            filters = next;
        }
    }
}

impl Filters {
    /// Fewer are quicker to try one by one.
    const FEWEST_BANDS: usize = 4;

    fn index_bands(&mut self, pool: &Pool) {
        if self.plain.len() < Self::FEWEST_BANDS {
            return;
        }
        let mut by_shape = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for filter in std::mem::take(&mut self.plain) {
            match Band::of(&filter.tests) {
                Some(band) => by_shape.entry(band.shape()).or_default().extend([(band, filter)]),
                None => self.plain.push(filter),
            }
        }
        for (bands, filters) in by_shape.into_values() {
            if bands.len() < Self::FEWEST_BANDS {
                self.plain.extend(filters);
            } else {
                self.banded.push((Bands::new(&bands, pool), filters));
            }
        }
    }

    #[inline(never)]
    fn each_banded(&self, world: &World, row: Slot, visit: &mut dyn FnMut(usize)) {
        for (bands, filters) in &self.banded {
            bands.each(&Scope::new(world, &[Place::at(VACANT, row)]), |at| {
                if filters[at].passes(world, row) {
                    visit(filters[at].target);
                }
            });
        }
    }
}

impl Group {
    #[inline(always)]
    fn wanting(&self, world: &World, row: Slot) -> Option<&Filters> {
        // A test costs less than a look-up.
        if let [only] = self.alike.as_slice()
            && only.plain.len() == 1
        {
            return Some(only);
        }
        let key = match *self.key {
            [Node::Cell { column, .. }] => {
                Some(hash_key([world.arena.pool.fingerprint(world.arena.cell(row, column))]))
            }
            _ => Scope::new(world, &[Place::at(VACANT, row)]).hash(&self.key),
        };
        Some(&self.alike[*self.by_constants.get(&key?)?])
    }
}

impl Filter {
    fn new(mut tests: Vec<Node>, target: usize) -> Self {
        let mut cells = vec![];
        tests.retain(|test| match constant_test(test) {
            Some((Node::Cell { column, .. }, constant)) => {
                cells.push((*column, constant));
                false
            }
            _ => true,
        });
        Self { cells, tests, target }
    }

    #[inline(always)]
    fn passes(&self, world: &World, row: Slot) -> bool {
        for &(column, constant) in &self.cells {
            if !world.arena.pool.equal(world.arena.cell(row, column), constant) {
                return false;
            }
        }
        self.tests.is_empty() || self.passes_tests(world, row)
    }

    #[inline(never)]
    fn passes_tests(&self, world: &World, row: Slot) -> bool {
        self.tests.iter().all(|test| Scope::new(world, &[Place::at(VACANT, row)]).holds(test))
    }
}

fn constant_test(test: &Node) -> Option<(&Node, Word)> {
    let Node::Compare(CompareOp::Equal, operands) = test else { return None };
    match &**operands {
        [part, Node::Scalar(constant)] | [Node::Scalar(constant), part] => Some((part, *constant)),
        _ => None,
    }
}
