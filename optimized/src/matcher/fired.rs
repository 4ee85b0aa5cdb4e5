//! The tuples of one rule that have fired.

use super::Tuple;
use crate::arena::Place;
use crate::compile::Guards;
use crate::store::{Chains, Store};
use crate::sweep::Sweep;
use crate::value::hash::{Digest, hash_key};
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;
use std::cmp::Ordering;
use whip_core::state::FactId;

pub(crate) type Ids = SmallVec<[FactId; 3]>;

/// Tuples mostly fire in ascending order, so most are just appended to a sorted list. One
/// comparison with the last entry then shows that a new tuple has not fired.
#[derive(Default)]
pub(super) struct Fired {
    /// The sorted list, with its tuples end to end. It holds only ordinals that fit in 32 bits.
    ascending: Vec<u32>,
    others: UnorderedTuples,
    /// No fact in `ascending` is younger.
    youngest: FactId,
    count: usize,
    sweep: Sweep,
    /// How many facts the rule's relations had lost at the last sweep. If that has not changed, no
    /// tuple can have died.
    removals: u64,
    /// Only withdrawals need this index. It is built at the first one, and again after a sweep has
    /// moved tuples.
    index: Option<Box<Index>>,
}

/// The tuples that each fact is in. It catches up with `ascending` only when it is read.
#[derive(Default)]
struct Index {
    by_fact: HashMap<FactId, Vec<Ids>>,
    /// The length of the part of `ascending` that is indexed.
    covered: usize,
}

impl Index {
    fn add(&mut self, tuple: &[FactId]) {
        for (at, id) in tuple.iter().enumerate() {
            if !tuple[..at].contains(id) {
                self.by_fact.entry(*id).or_default().push(tuple.into());
            }
        }
    }
}

impl Fired {
    pub(super) fn len(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub(super) fn contains(&self, tuple: &[Place]) -> bool {
        (!self.others.is_empty() && self.others_contain(tuple))
            || (!self.is_past_ascending(tuple) && self.ascending_contains(tuple))
    }

    #[inline(never)]
    fn others_contain(&self, tuple: &[Place]) -> bool {
        with_ids(tuple, |ids| self.others.contains(ids))
    }

    /// Records that a tuple has fired.
    #[inline(always)]
    pub(super) fn insert(&mut self, tuple: &[Place], guards: &Guards, store: &Store) {
        debug_assert!(!self.contains(tuple), "a tuple fires at most once");
        let youngest = youngest(tuple);
        if !tuple.is_empty() && u32::try_from(youngest).is_ok() && self.is_past_ascending(tuple) {
            self.youngest = self.youngest.max(youngest);
            for place in tuple {
                self.ascending.push(place.id as u32);
            }
        } else {
            self.insert_other(tuple);
        }
        self.count += 1;
        if self.sweep.is_due(self.count) {
            self.prune(guards, store);
        }
    }

    #[inline(never)]
    fn insert_other(&mut self, tuple: &[Place]) {
        with_ids(tuple, |ids| {
            if let Some(index) = &mut self.index {
                index.add(ids);
            }
            self.others.insert(ids);
        });
    }

    /// The live fired tuples that contain a fact which is about to be withdrawn. They stay in the
    /// set until a sweep.
    pub(super) fn with(&mut self, fact: FactId, guards: &Guards, store: &Store) -> Vec<Tuple> {
        let index = self.index.get_or_insert_with(|| {
            let mut index = Box::<Index>::default();
            self.others.tuples(guards.patterns.len()).for_each(|tuple| index.add(tuple));
            index
        });
        let from = std::mem::replace(&mut index.covered, self.ascending.len());
        self.ascending[from..]
            .chunks(guards.patterns.len())
            .for_each(|tuple| index.add(&widened(tuple)));
        let places = |tuple: Ids| {
            let facts = guards.patterns.iter().zip(tuple);
            facts.map(|(pattern, id)| store.find(pattern.memory, id)).collect()
        };
        index.by_fact.remove(&fact).into_iter().flatten().filter_map(places).collect()
    }

    pub(super) fn live(&self, guards: &Guards, store: &Store) -> Vec<Vec<FactId>> {
        let ascending = self.ascending.chunks(guards.patterns.len().max(1));
        let all =
            ascending.map(widened).chain(self.others.tuples(guards.patterns.len()).map(Ids::from));
        all.filter(|tuple| is_live(tuple, guards, store)).map(Ids::into_vec).collect()
    }

    #[inline(always)]
    fn is_past_ascending(&self, tuple: &[Place]) -> bool {
        self.ascending.is_empty() || self.compare(self.ascending.len() - tuple.len(), tuple).is_lt()
    }

    #[inline(never)]
    fn ascending_contains(&self, tuple: &[Place]) -> bool {
        if youngest(tuple) > self.youngest {
            return false;
        }
        let (mut low, mut high) = (0, self.ascending.len() / tuple.len());
        while low < high {
            let middle = low.midpoint(high);
            match self.compare(middle * tuple.len(), tuple) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return true,
                Ordering::Greater => high = middle,
            }
        }
        false
    }

    #[inline(always)]
    fn compare(&self, start: usize, tuple: &[Place]) -> Ordering {
        for (own, place) in self.ascending[start..].iter().zip(tuple) {
            if FactId::from(*own) != place.id {
                return FactId::from(*own).cmp(&place.id);
            }
        }
        Ordering::Equal
    }

    #[cold]
    fn prune(&mut self, guards: &Guards, store: &Store) {
        let relations = guards.patterns.iter().map(|pattern| &store.relations[pattern.relation]);
        let removals = relations.map(|relation| relation.removals).sum();
        if std::mem::replace(&mut self.removals, removals) != removals {
            let width = guards.patterns.len();
            let mut kept = 0;
            for start in (0..self.ascending.len()).step_by(width) {
                if is_live(&widened(&self.ascending[start..][..width]), guards, store) {
                    self.ascending.copy_within(start..start + width, kept * width);
                    kept += 1;
                }
            }
            self.ascending.truncate(kept * width);
            self.others.retain(width, |tuple| is_live(tuple, guards, store));
            self.count = kept + self.others.len();
            self.index = None;
        }
        self.sweep.done(self.count);
    }
}

#[inline(always)]
fn youngest(tuple: &[Place]) -> FactId {
    tuple.iter().fold(0, |youngest, place| youngest.max(place.id))
}

/// A pair, which is the commonest, gets code of its own with no loops.
#[inline(always)]
fn with_ids<T>(tuple: &[Place], work: impl FnOnce(&[FactId]) -> T) -> T {
    match tuple {
        [first, second] => work(&[first.id, second.id]),
        _ => work(&tuple.iter().map(|place| place.id).collect::<Ids>()),
    }
}

fn widened(tuple: &[u32]) -> Ids {
    tuple.iter().copied().map(FactId::from).collect()
}

fn is_live(tuple: &[FactId], guards: &Guards, store: &Store) -> bool {
    guards.patterns.iter().zip(tuple).all(|(pattern, id)| store.find(pattern.memory, *id).is_some())
}

/// The fired tuples that came out of order. They are hashed by their youngest fact, which is
/// usually a recent one, so the entries that are in use lie close together in memory.
#[derive(Default)]
struct UnorderedTuples {
    /// The tuples end to end, one for each position in `chains`.
    chained: Vec<FactId>,
    chains: Chains,
    /// The tuples that arrived when their chain was full.
    overflow: HashSet<Ids>,
}

impl UnorderedTuples {
    const MAX_CHAIN_LENGTH: usize = 4;

    fn len(&self) -> usize {
        self.chains.len() + self.overflow.len()
    }

    #[inline]
    fn is_empty(&self) -> bool {
        self.chains.len() == 0
    }

    #[inline]
    fn contains(&self, tuple: &[FactId]) -> bool {
        let mut length = 0;
        for position in self.chains.positions(youngest_digest(tuple)) {
            if self.at(position, tuple.len()).iter().eq(tuple) {
                return true;
            }
            length += 1;
        }
        length == Self::MAX_CHAIN_LENGTH && self.overflow.contains(tuple)
    }

    /// The tuple is not in the set yet.
    #[inline]
    fn insert(&mut self, tuple: &[FactId]) {
        let digest = youngest_digest(tuple);
        if self.chains.positions(digest).count() == Self::MAX_CHAIN_LENGTH {
            self.overflow.insert(tuple.into());
        } else {
            self.chains.push(Some(digest));
            tuple.iter().for_each(|id| self.chained.push(*id));
        }
    }

    fn tuples(&self, width: usize) -> impl Iterator<Item = &[FactId]> {
        let chained = (0..self.chains.len()).map(move |position| self.at(position, width));
        chained.chain(self.overflow.iter().map(Ids::as_slice))
    }

    fn retain(&mut self, width: usize, keeps: impl Fn(&[FactId]) -> bool) {
        let all = std::mem::take(self);
        all.tuples(width).filter(|tuple| keeps(tuple)).for_each(|tuple| self.insert(tuple));
    }

    #[inline]
    fn at(&self, position: usize, width: usize) -> &[FactId] {
        &self.chained[position * width..][..width]
    }
}

#[inline]
fn youngest_digest(tuple: &[FactId]) -> Digest {
    Digest::new(hash_key(tuple.iter().copied().max()))
}
