//! How the candidates for one pattern or query are found, given the rows chosen so far.
//!
//! An index only narrows. Whoever reads it still tests each candidate against the whole guard.

use super::chains::Chains;
use super::memory::Member;
use super::ranges::{Extent, Limit, Ranges};
use super::{MemoryId, Scope, Store};
use crate::arena::Place;
use crate::node::{Link, Node};
use crate::switches::Switches;
use crate::value::hash::Digest;
use whip_core::ir::CompareOp;
use whip_core::profile::{Method, Read};

/// The expressions on one side of a lookup's comparisons.
#[derive(Clone, Debug, Default)]
pub(super) struct Keys {
    equal: Vec<Node>,
    /// The row's value of this must be below the probe's.
    low: Option<Node>,
    /// The row's value of this must be above the probe's. When one field is bounded on both sides,
    /// it is the same as `low`. When the row is an interval, it is the other end.
    high: Option<Node>,
}

impl Keys {
    fn has_range(&self) -> bool {
        self.low.is_some() || self.high.is_some()
    }

    /// `None` on a fault, since the comparison then holds for nothing.
    fn extent(&self, scope: &Scope) -> Option<Extent> {
        let value = |key: &Option<Node>| match key {
            Some(key) => scope.owned(key).ok(),
            None => Some(Default::default()),
        };
        Some(Extent { low: value(&self.low)?, high: value(&self.high)? })
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Lookup {
    pub memory: MemoryId,
    index: Option<usize>,
    probe: Keys,
    limits: [Limit; 2],
}

/// A lookup's side of the comparisons, evaluated.
#[derive(Clone, Copy)]
pub(super) struct Probe<'a> {
    pub digest: Digest,
    pub range: Option<(&'a Extent, [Limit; 2])>,
}

impl Lookup {
    pub(crate) fn can_use(link: &Link, switches: Switches) -> bool {
        if link.op == CompareOp::Equal { switches.hash_joins } else { switches.range_joins }
    }

    /// Uses every equality, and one comparison in each direction.
    pub(crate) fn new<'a>(
        store: &Store,
        memory: MemoryId,
        links: impl IntoIterator<Item = &'a Link>,
    ) -> Self {
        let (mut keys, mut probe, mut limits) =
            (Keys::default(), Keys::default(), [Limit::None; 2]);
        for link in links.into_iter().filter(|link| Self::can_use(link, store.switches)) {
            let (key, value) = (link.key.clone(), link.probe.clone());
            let is_strict = matches!(link.op, CompareOp::Less | CompareOp::Greater);
            let limit = if is_strict { Limit::Exclusive } else { Limit::Inclusive };
            match link.op {
                CompareOp::Equal => {
                    keys.equal.push(key);
                    probe.equal.push(value);
                }
                CompareOp::Less | CompareOp::LessOrEqual if keys.low.is_none() => {
                    (keys.low, probe.low, limits[0]) = (Some(key), Some(value), limit);
                }
                CompareOp::Greater | CompareOp::GreaterOrEqual if keys.high.is_none() => {
                    (keys.high, probe.high, limits[1]) = (Some(key), Some(value), limit);
                }
                _ => {}
            }
        }
        let is_useful = !keys.equal.is_empty() || keys.has_range();
        let index = is_useful.then(|| store.memories[memory].index_on(keys));
        Self { memory, index, probe, limits }
    }

    /// `is_joined` says that the candidates are tested against other facts.
    pub(crate) fn describe(&self, store: &Store, is_joined: bool) -> Read {
        let memory = &store.memories[self.memory];
        let keys = self.index.map(|index| memory.keys_of(index)).unwrap_or_default();
        let method = match self.index {
            None if is_joined => Method::Scan,
            None => Method::Walk,
            Some(_) if keys.has_range() => Method::Ordered,
            Some(_) => Method::Hash,
        };
        store.relations[memory.relation]
            .read(method, keys.equal.iter().chain(&keys.low).chain(&keys.high))
    }

    /// Every live candidate, oldest first.
    pub(crate) fn all(&self, scope: &Scope) -> impl Iterator<Item = Place> {
        self.onward(scope, Place::START)
    }

    pub(super) fn onward(&self, scope: &Scope, mut from: Place) -> impl Iterator<Item = Place> {
        std::iter::from_fn(move || self.next(scope, from).inspect(|place| from = place.past()))
    }

    /// The oldest live candidate at or after `from`.
    #[inline(always)]
    pub(crate) fn next(&self, scope: &Scope, from: Place) -> Option<Place> {
        self.find(scope, from).inspect(|_| scope.store.tried.update(|tried| tried + 1))
    }

    #[inline(always)]
    fn find(&self, scope: &Scope, from: Place) -> Option<Place> {
        let memory = &scope.store.memories[self.memory];
        let Some(index) = self.index else { return memory.next(from, &scope.store.arena) };
        let digest = Digest::new(scope.hash(&self.probe.equal)?);
        if self.probe.has_range() {
            return self.next_in_range(index, digest, scope, from);
        }
        memory.search(index, Probe { digest, range: None }, from, scope.store)
    }

    #[inline(never)]
    fn next_in_range(
        &self,
        index: usize,
        digest: Digest,
        scope: &Scope,
        from: Place,
    ) -> Option<Place> {
        let probe = Probe { digest, range: Some((&self.probe.extent(scope)?, self.limits)) };
        scope.store.memories[self.memory].search(index, probe, from, scope.store)
    }
}

/// An index on a memory. It covers the members up to some position and catches up only when it is
/// read, so an index that is never read costs nothing.
pub(super) struct Index {
    pub keys: Keys,
    chains: Chains,
    ranges: Ranges,
}

impl Index {
    /// How far to follow a chain before turning to the ranges, which cost more for each search.
    /// A chain with no equality has every member, and so is seldom worth following.
    fn short_chain(&self) -> usize {
        if self.keys.equal.is_empty() { 3 } else { 16 }
    }

    pub(super) fn new(keys: Keys) -> Self {
        Self { keys, chains: Chains::default(), ranges: Ranges::default() }
    }

    pub(super) fn clear(&mut self, capacity: usize) {
        self.chains.clear(capacity);
        self.ranges = Ranges::default();
    }

    #[inline]
    pub(super) fn catch_up(&mut self, members: &[Member], store: &Store) {
        debug_assert!(self.chains.len() <= members.len(), "compacting a memory clears its indexes");
        if self.chains.len() < members.len() {
            self.extend(&members[self.chains.len()..], store);
        }
    }

    #[inline(never)]
    fn extend(&mut self, members: &[Member], store: &Store) {
        for member in members {
            let rows = [Place::at(member.id, member.slot)];
            let scope = member.is_live(&store.arena).then(|| Scope::new(store, &rows));
            let scope = scope.as_ref();
            let digest = scope.and_then(|scope| scope.hash(&self.keys.equal)).map(Digest::new);
            self.chains.push(digest);
            if self.keys.has_range() {
                self.ranges.push(digest.zip(scope.and_then(|scope| self.keys.extent(scope))));
            }
        }
    }

    #[inline(always)]
    pub(super) fn next(
        &mut self,
        probe: Probe,
        from: usize,
        is_live: &impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let mut position = self.chains.next(probe.digest, from, is_live)?;
        let Some((extent, limits)) = probe.range else { return Some(position) };
        let wanted = (probe.digest, extent, limits);
        for _ in 0..self.short_chain() {
            if self.ranges.meets(position, wanted) {
                return Some(position);
            }
            position = self.chains.next(probe.digest, position + 1, is_live)?;
        }
        self.ranges.next(wanted, position, is_live)
    }
}
