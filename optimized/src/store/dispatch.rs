//! Finds the filters that a row passes, without trying those that want other constants.

use super::arena::VACANT;
use super::bands::{Band, Bands};
use super::filter::{Filter, constant_test};
use super::{Place, Slot, World};
use crate::Switches;
use crate::evaluate::Scope;
use crate::node::{Node, signature};
use crate::value::hash::hash_key;
use crate::value::word::{Pool, Word};
use std::collections::BTreeMap;
use whip_core::ir::CompareOp;

pub(crate) struct Dispatch {
    groups: Vec<Group>,
}

/// The filters that compare the same parts of a row with constants.
struct Group {
    key: Key,
    /// Filters that want other constants may share one, as each is still tested.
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

/// The targets of the rows that one statement records or consumes, if its constants decide them.
#[derive(Default)]
pub(crate) struct Route(Option<Vec<usize>>);

impl Route {
    #[inline(always)]
    pub(super) fn targets(&self) -> Option<&[usize]> {
        self.0.as_deref()
    }

    /// Drops the targets that both routes have, if `may_drop` them.
    pub(crate) fn cancel(&mut self, other: &mut Self, may_drop: impl Fn(usize) -> bool) {
        let (Some(own), Some(other)) = (&mut self.0, &mut other.0) else { return };
        own.retain(|target| {
            let shared = other.iter().position(|it| it == target).filter(|_| may_drop(*target));
            shared.map(|at| other.remove(at)).is_none()
        });
    }
}

impl Dispatch {
    /// Trying more for each statement would be quadratic in a large program.
    const MOST_FORESEEN: usize = 32;

    /// Sends the rows that pass some tests, which read the row as variable 0, to their target.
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
                // A test costs less than a look-up.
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
    pub(crate) fn foresee(&self, known: &[(usize, Word)], world: &World) -> Route {
        Route(world.switches.routes.then(|| self.decide(known, &world.arena.pool)).flatten())
    }

    fn decide(&self, known: &[(usize, Word)], pool: &Pool) -> Option<Vec<usize>> {
        let cell = |column| known.iter().find(|(each, _)| *each == column).map(|(_, word)| *word);
        let (mut targets, mut allowed) = (vec![], Self::MOST_FORESEEN);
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
    pub(super) fn each(&self, world: &World, row: Slot, mut visit: impl FnMut(usize)) {
        for group in &self.groups {
            let filters = group.wanting(world, row);
            for filter in &filters.plain {
                if filter.passes(world, row) {
                    visit(filter.target);
                }
            }
            if !filters.banded.is_empty() {
                filters.each_banded(world, row, &mut visit);
            }
        }
    }
}

/// The parts that must equal constants, if any must, and what [`Group::wanting`] makes of those.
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
            // Most hold one filter, and a program may have thousands.
            bucket.reserve_exact(usize::from(bucket.is_empty()));
            bucket.push(filter);
        }
        Self { key, buckets }
    }

    #[inline(always)]
    fn wanting(&self, world: &World, row: Slot) -> &Filters {
        let hash = match &self.key {
            Key::None => return &self.buckets[0],
            Key::Column(column) => world.arena.pool.fingerprint(world.arena.cell(row, *column)),
            Key::Parts(parts) => hash_of(parts, world, row),
        };
        &self.buckets[bucket_of(hash, self.buckets.len())]
    }
}

/// After a fault any bucket will do, since all the group's filters fail.
#[inline(never)]
fn hash_of(parts: &[Node], world: &World, row: Slot) -> u64 {
    Scope::new(world, &[Place::at(VACANT, row)]).hash(parts).unwrap_or(0)
}

/// Multiplying by the golden ratio spreads ints evenly, whatever their stride.
#[inline(always)]
fn bucket_of(hash: u64, buckets: usize) -> usize {
    ((u128::from(hash.wrapping_mul(0x9e37_79b9_7f4a_7c15)) * buckets as u128) >> 64) as usize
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
