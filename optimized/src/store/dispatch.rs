//! Finds the filters that a new row passes, without trying them all.
//!
//! Filters that compare a field with a constant, such as `status == "open"`, are hashed by that
//! constant. Filters that bound a field by constants are found through an ordered index.

use super::ranges::{Extent, Limit, Ranges};
use super::{RelationId, Scope, Store};
use crate::arena::{Place, Slot, VACANT};
use crate::node::{Node, signature};
use crate::switches::Switches;
use crate::value::hash::{Digest, hash_key};
use crate::value::word::{Pool, Word};
use std::cell::RefCell;
use std::collections::BTreeMap;
use whip_core::ir::CompareOp::{self, Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
use whip_core::value::Value;

pub(crate) struct Dispatch {
    groups: Vec<Group>,
}

/// The filters that compare the same parts of a row with constants.
struct Group {
    key: Key,
    /// The filters by the hash of their constants. Collisions do no harm, since each filter is
    /// still tested.
    buckets: Vec<Filters>,
}

enum Key {
    /// For the filters with no constant to go by.
    None,
    Column(usize),
    Parts(Vec<Node>),
}

#[derive(Default)]
struct Filters {
    /// Each of these is tried.
    plain: Vec<Filter>,
    /// One filter for each band.
    banded: Vec<(Bands, Vec<Filter>)>,
}

/// The memories or tallies that every row of one statement enters or leaves, if the statement's
/// constants decide that. Otherwise it is `None`, and each row is tried against the filters.
#[derive(Default)]
pub(crate) struct Route(Option<Vec<usize>>);

/// Where a new row goes.
#[derive(Default)]
pub(crate) struct Routes {
    pub memories: Route,
    pub tallies: Route,
}

impl Routes {
    pub(crate) fn of(relation: RelationId, known: &[(usize, Word)], store: &Store) -> Self {
        let [memories, tallies] = [&store.to_memories, &store.to_tallies]
            .map(|all| all[relation].route_for(known, store));
        Self { memories, tallies }
    }
}

impl Route {
    #[inline(always)]
    pub(super) fn targets(&self) -> Option<&[usize]> {
        self.0.as_deref()
    }

    /// Removes from both routes each target that they share and that `may_drop` allows. An update
    /// need not take a row out of a tally only to put it back.
    pub(crate) fn cancel(&mut self, other: &mut Self, may_drop: impl Fn(usize) -> bool) {
        let (Some(own), Some(other)) = (&mut self.0, &mut other.0) else { return };
        own.retain(|target| {
            let shared = other.iter().position(|it| it == target).filter(|_| may_drop(*target));
            shared.map(|at| other.remove(at)).is_none()
        });
    }
}

impl Dispatch {
    /// A route is given up after this many filters, since trying all of them for each statement
    /// would be quadratic in a large program.
    const MAX_FILTERS_PER_ROUTE: usize = 32;

    /// Takes each filter's tests, which read the row as variable 0, with the memory or tally that
    /// it guards.
    pub(crate) fn new(targets: Vec<(Vec<Node>, usize)>, switches: Switches, pool: &Pool) -> Self {
        let mut always = vec![];
        let mut by_key = BTreeMap::<String, (Vec<Node>, Vec<_>)>::new();
        for (tests, target) in targets {
            let wanted = wanted_constants(&tests, pool).filter(|_| switches.dispatch);
            let filter = Filter::new(tests, target, pool);
            match wanted {
                None => always.push((0, filter)),
                Some((key, hash)) => {
                    by_key.entry(signature(&key)).or_insert((key, vec![])).1.push((hash, filter));
                }
            }
        }
        let mut groups = vec![];
        for (parts, filters) in by_key.into_values() {
            match *parts {
                // A lone filter is quicker to test than to look up.
                _ if filters.len() == 1 => always.extend(filters),
                [Node::Cell { column, .. }] => {
                    groups.push(Group::new(Key::Column(column), filters))
                }
                _ => groups.push(Group::new(Key::Parts(parts), filters)),
            }
        }
        if !always.is_empty() {
            groups.push(Group::new(Key::None, always));
        }
        if switches.bands {
            let buckets = groups.iter_mut().flat_map(|group| &mut group.buckets);
            buckets.for_each(|filters| filters.index_bands(pool));
        }
        Self { groups }
    }

    /// The route of a row whose `known` columns equal these words.
    pub(crate) fn route_for(&self, known: &[(usize, Word)], store: &Store) -> Route {
        Route(store.switches.routes.then(|| self.decide(known, &store.arena.pool)).flatten())
    }

    fn decide(&self, known: &[(usize, Word)], pool: &Pool) -> Option<Vec<usize>> {
        let cell = |column| known.iter().find(|(each, _)| *each == column).map(|(_, word)| *word);
        let (mut targets, mut allowed) = (vec![], Self::MAX_FILTERS_PER_ROUTE);
        for group in &self.groups {
            let hash = match &group.key {
                Key::None => 0,
                Key::Column(column) => pool.fingerprint(cell(*column)?),
                Key::Parts(parts) => {
                    let fingerprint = |part: &Node| match *part {
                        Node::Cell { column, .. } => Some(pool.fingerprint(cell(column)?)),
                        _ => None,
                    };
                    hash_key(parts.iter().map(fingerprint).collect::<Option<Vec<_>>>()?)
                }
            };
            let filters = &group.buckets[bucket_of(hash, group.buckets.len())];
            allowed =
                allowed.checked_sub(filters.plain.len()).filter(|_| filters.banded.is_empty())?;
            for filter in &filters.plain {
                targets.extend(filter.decide(cell, pool)?.then_some(filter.target));
            }
        }
        Some(targets)
    }

    #[inline(never)]
    pub(super) fn each(&self, store: &Store, row: Slot, mut visit: impl FnMut(usize)) {
        for group in &self.groups {
            let filters = group.bucket_for(store, row);
            for filter in &filters.plain {
                if filter.passes(store, row) {
                    visit(filter.target);
                }
            }
            if !filters.banded.is_empty() {
                filters.each_banded(store, row, &mut visit);
            }
        }
    }
}

/// The values of the row that the tests equate with constants, and the hash that
/// [`Group::bucket_for`] computes for a row which has those constants.
fn wanted_constants(tests: &[Node], pool: &Pool) -> Option<(Vec<Node>, u64)> {
    let equalities = tests.iter().filter_map(constant_test).filter(|it| it.1 == CompareOp::Equal);
    let mut wanted: Vec<_> = equalities.collect();
    wanted.sort_by_cached_key(|(part, ..)| signature(part));
    let hash = match *wanted {
        [] => return None,
        [(Node::Cell { .. }, _, constant)] => pool.fingerprint(constant),
        _ => hash_key(wanted.iter().map(|(.., constant)| pool.fingerprint(*constant))),
    };
    Some((wanted.into_iter().map(|(part, ..)| part.clone()).collect(), hash))
}

impl Group {
    fn new(key: Key, filters: Vec<(u64, Filter)>) -> Self {
        let size = if let Key::None = key { 1 } else { 2 * filters.len() };
        let mut buckets: Vec<Filters> =
            std::iter::repeat_with(Filters::default).take(size).collect();
        for (hash, filter) in filters {
            let bucket = &mut buckets[bucket_of(hash, size)].plain;
            // Most buckets hold one filter and a program may have thousands, so the first push
            // reserves no spare room.
            bucket.reserve_exact(usize::from(bucket.is_empty()));
            bucket.push(filter);
        }
        Self { key, buckets }
    }

    #[inline(always)]
    fn bucket_for(&self, store: &Store, row: Slot) -> &Filters {
        let hash = match &self.key {
            Key::None => return &self.buckets[0],
            Key::Column(column) => store.arena.pool.fingerprint(store.arena.cell(row, *column)),
            Key::Parts(parts) => hash_of(parts, store, row),
        };
        &self.buckets[bucket_of(hash, self.buckets.len())]
    }
}

/// After a fault any bucket will do, since all the group's filters fail.
#[inline(never)]
fn hash_of(parts: &[Node], store: &Store, row: Slot) -> u64 {
    Scope::new(store, &[Place::at(VACANT, row)]).hash(parts).unwrap_or(0)
}

/// Multiplying by the golden ratio spreads ints evenly, whatever their stride.
#[inline(always)]
fn bucket_of(hash: u64, buckets: usize) -> usize {
    ((u128::from(hash.wrapping_mul(0x9e37_79b9_7f4a_7c15)) * buckets as u128) >> 64) as usize
}

impl Filters {
    /// Fewer bands than this are quicker to test one by one than to index.
    const MIN_BANDS: usize = 4;

    fn index_bands(&mut self, pool: &Pool) {
        if self.plain.len() < Self::MIN_BANDS {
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
            if bands.len() < Self::MIN_BANDS {
                self.plain.extend(filters);
            } else {
                self.banded.push((Bands::new(&bands, pool), filters));
            }
        }
    }

    #[inline(never)]
    fn each_banded(&self, store: &Store, row: Slot, visit: &mut dyn FnMut(usize)) {
        for (bands, filters) in &self.banded {
            bands.each(&Scope::new(store, &[Place::at(VACANT, row)]), |at| {
                if filters[at].passes(store, row) {
                    visit(filters[at].target);
                }
            });
        }
    }
}

/// What one memory or tally requires of a row.
struct Filter {
    cells: Box<[CellTest]>,
    /// The tests that are not a comparison of one cell with a constant.
    tests: Vec<Node>,
    target: usize,
}

/// A column that must equal a constant, or must not.
struct CellTest {
    column: usize,
    constant: Word,
    fingerprint: u64,
    is_equal: bool,
}

impl Filter {
    fn new(mut tests: Vec<Node>, target: usize, pool: &Pool) -> Self {
        let mut cells = vec![];
        tests.retain(|test| match constant_test(test) {
            Some((&Node::Cell { column, .. }, op, constant)) => {
                let fingerprint = pool.fingerprint(constant);
                cells.push(CellTest { column, constant, fingerprint, is_equal: op == Equal });
                false
            }
            _ => true,
        });
        tests.shrink_to_fit();
        Self { cells: cells.into(), tests, target }
    }

    #[inline(always)]
    fn passes(&self, store: &Store, row: Slot) -> bool {
        let pool = &store.arena.pool;
        for test in &self.cells {
            let cell = store.arena.cell(row, test.column);
            let is_equal = cell == test.constant
                || (pool.fingerprint(cell) == test.fingerprint && pool.equal(cell, test.constant));
            if is_equal != test.is_equal {
                return false;
            }
        }
        self.tests.is_empty() || self.passes_tests(store, row)
    }

    /// Whether a row passes the filter, or `None` if the known cells are not enough to tell.
    fn decide(&self, cell: impl Fn(usize) -> Option<Word>, pool: &Pool) -> Option<bool> {
        let mut is_decided = self.tests.is_empty();
        for test in &self.cells {
            match cell(test.column) {
                Some(word) if pool.equal(word, test.constant) != test.is_equal => {
                    return Some(false);
                }
                Some(_) => {}
                None => is_decided = false,
            }
        }
        is_decided.then_some(true)
    }

    #[inline(never)]
    fn passes_tests(&self, store: &Store, row: Slot) -> bool {
        self.tests.iter().all(|test| Scope::new(store, &[Place::at(VACANT, row)]).holds(test))
    }
}

/// The part of a row that a test compares with a constant by `==` or `!=`.
pub(super) fn constant_test(test: &Node) -> Option<(&Node, CompareOp, Word)> {
    let Node::Compare(op @ (Equal | NotEqual), operands) = test else { return None };
    match &**operands {
        [part, Node::Scalar(constant)] | [Node::Scalar(constant), part] => {
            Some((part, *op, *constant))
        }
        _ => None,
    }
}

/// The columns that must equal constants for the tests to hold.
pub(crate) fn equated_cells(tests: &[Node]) -> Vec<(usize, Word)> {
    let equated = |test| match constant_test(test)? {
        (&Node::Cell { column, .. }, Equal, constant) => Some((column, constant)),
        _ => None,
    };
    tests.iter().filter_map(equated).collect()
}

/// The constants between which a filter requires one value of the row to lie, as in `10 <= j.n and
/// j.n < 20`.
struct Band {
    part: Node,
    low: Option<Word>,
    high: Option<Word>,
}

impl Band {
    /// The band of the first value that the tests compare with a constant by order.
    fn of(tests: &[Node]) -> Option<Self> {
        let bounds = || tests.iter().filter_map(bound);
        let part = bounds().next()?.0;
        let name = signature(part);
        let end = |wants_low| {
            let is_end = |(each, is_low, _): &_| *is_low == wants_low && signature(each) == name;
            bounds().find(is_end).map(|(.., constant)| constant)
        };
        Some(Self { part: part.clone(), low: end(true), high: end(false) })
    }

    /// Bands can share one [`Bands`] index if they have the same shape.
    fn shape(&self) -> String {
        signature((&self.part, self.low.is_some(), self.high.is_some()))
    }
}

/// If the test orders a value against a constant, gives the value, whether the constant is a lower
/// bound, and the constant.
fn bound(test: &Node) -> Option<(&Node, bool, Word)> {
    let Node::Compare(op @ (Less | LessOrEqual | Greater | GreaterOrEqual), operands) = test else {
        return None;
    };
    let is_descending = matches!(op, Greater | GreaterOrEqual);
    match &**operands {
        [part, Node::Scalar(constant)] => Some((part, is_descending, *constant)),
        [Node::Scalar(constant), part] => Some((part, !is_descending, *constant)),
        _ => None,
    }
}

/// An ordered index that finds the bands in which a row lies.
struct Bands {
    part: Node,
    limits: [Limit; 2],
    ranges: RefCell<Ranges>,
}

impl Bands {
    /// Indexes some bands. There must be at least one, and all must have the same shape.
    fn new(bands: &[Band], pool: &Pool) -> Self {
        let mut ranges = Ranges::default();
        for band in bands {
            let [low, high] = [band.low, band.high]
                .map(|end| end.map_or(Value::Null, |word| pool.value(word).into_owned()));
            ranges.push(Some((Digest::default(), Extent { low, high })));
        }
        let Band { part, low, high } = &bands[0];
        let limits = [low, high].map(|end| end.map_or(Limit::None, |_| Limit::Inclusive));
        Self { part: part.clone(), limits, ranges: ranges.into() }
    }

    /// Visits the position of each band that the row lies in, or on the edge of.
    fn each(&self, row: &Scope, mut visit: impl FnMut(usize)) {
        let Ok(value) = row.owned(&self.part) else { return };
        let point = Extent { low: value.clone(), high: value };
        let (wanted, mut from) = ((Digest::default(), &point, self.limits), 0);
        while let Some(at) = self.ranges.borrow_mut().next(wanted, from, &|_| true) {
            visit(at);
            from = at + 1;
        }
    }
}
