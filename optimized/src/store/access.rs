//! One way into a memory: a group of an index, and a range within that group.

use super::groups::GroupId;
use super::index::Probe;
use super::ordered::Bounds;
use super::signals::Change;
use super::{Code, HiddenId, IndexId, Key, MemoryId, Store};
use crate::value::Word;
use crate::value::compare::accepts;
use std::cmp::Ordering;
use whip_core::ir::CompareOp;

/// A condition that an index can serve: one side reads only the candidate row, and the other is
/// known before that row is chosen.
#[derive(Clone)]
pub(crate) struct Link {
    pub key: Key,
    pub op: LinkOp,
    pub probe: Code,
}

/// How a link's key stands to its probe.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum LinkOp {
    /// Never `NotEqual`.
    Compare(CompareOp),
    In,
    Contains,
}

pub(super) struct Access {
    /// With no index, it walks the memory.
    pub index: Option<IndexId>,
    probes: Vec<Code>,
    /// If set, the last probe is each member of this collection in turn.
    pub members_of: Option<Code>,
    /// At most two, and their position in the index's ranges.
    pub bounds: Vec<(Key, CompareOp, Code)>,
    pub range: usize,
    pub keys: Vec<Key>,
}

impl Access {
    pub(super) fn new(
        store: &mut Store,
        rows: (MemoryId, Option<HiddenId>),
        links: &[&Link],
        needs_index: bool,
    ) -> Self {
        let with = |op| links.iter().copied().filter(move |link| link.op == op);
        let mut equal: Vec<_> = with(LinkOp::Compare(CompareOp::Equal)).collect();
        equal.sort_by_key(|link| link.key.id);
        let (listed, listing) = (with(LinkOp::In).next(), with(LinkOp::Contains).next());
        let listed = listed.filter(|_| listing.is_none());
        let mut bounds: Vec<_> = (links.iter())
            .filter_map(|link| match link.op {
                LinkOp::Compare(op) if op != CompareOp::Equal => Some((link, op)),
                _ => None,
            })
            .map(|(link, op)| (link.key.clone(), op, link.probe.clone()))
            .collect();
        // Two bounds on one key usually leave fewer rows than two on different keys.
        let ids: Vec<_> = bounds.iter().map(|(key, ..)| key.id).collect();
        bounds
            .sort_by_key(|(key, ..)| (ids.iter().filter(|id| **id == key.id).count() < 2, key.id));
        bounds.truncate(2);

        let keys: Vec<_> = equal.iter().chain(&listed).map(|link| &link.key).collect();
        let index = (needs_index || rows.1.is_some() || !links.is_empty())
            .then(|| store.index(rows, &keys, listing.map(|link| &link.key)));
        let range = index.filter(|_| !bounds.is_empty()).map_or(0, |index| {
            let own: Vec<_> = bounds.iter().map(|(key, op, _)| (key.id, *op)).collect();
            let ranges = &mut store.indexes[index].ranges;
            ranges.iter().position(|each| *each == own).unwrap_or_else(|| {
                ranges.push(own);
                ranges.len() - 1
            })
        });
        Self {
            index,
            probes: equal.iter().chain(&listing).map(|link| link.probe.clone()).collect(),
            members_of: listed.map(|link| link.probe.clone()),
            keys: keys.into_iter().chain(listing.map(|link| &link.key)).cloned().collect(),
            bounds,
            range,
        }
    }

    /// Calls `visit` with the values of each group that it reads. A probe that faults matches no row.
    #[inline(always)]
    fn each_probe(&self, store: &mut Store, mut visit: impl FnMut(&mut Store, &[Word])) {
        let mut probe = Probe::new();
        for code in &self.probes {
            match code.run(store) {
                Word::FAULT => return,
                value => probe.push(value),
            }
        }
        let Some(collection) = &self.members_of else { return visit(store, &probe) };
        let collection = collection.run(store);
        for member in store.distinct_members(collection) {
            probe.push(member);
            visit(store, &probe);
            probe.pop();
        }
    }

    /// Its group, if it reads no more than one. No group has a fault among its values.
    #[inline(always)]
    pub(super) fn group(&self, store: &mut Store) -> Option<GroupId> {
        let Some(index) = self.index else { return Some(0) };
        store.catch_up(index);
        match &self.probes[..] {
            [only] => {
                let probe = [only.run(store)];
                store.indexes[index].groups.find(&probe, &store.pool)
            }
            _ => self.group_of_many(index, store),
        }
    }

    #[inline(never)]
    fn group_of_many(&self, index: IndexId, store: &mut Store) -> Option<GroupId> {
        if let [first, second] = &self.probes[..] {
            let probe = [first.run(store), second.run(store)];
            return store.indexes[index].groups.find(&probe, &store.pool);
        }
        let probe: Probe = self.probes.iter().map(|code| code.run(store)).collect();
        store.indexes[index].groups.find(&probe, &store.pool)
    }

    #[inline(always)]
    pub(super) fn each_group(&self, store: &mut Store, mut visit: impl FnMut(&mut Store, GroupId)) {
        let Some(index) = self.index.filter(|_| self.members_of.is_some()) else {
            return self.group(store).into_iter().for_each(|group| visit(store, group));
        };
        store.catch_up(index);
        self.each_probe(store, |store, probe| {
            store.indexes[index]
                .groups
                .find(probe, &store.pool)
                .into_iter()
                .for_each(|it| visit(store, it));
        });
    }

    /// `None` if a bound has no order, and so matches no row.
    pub(super) fn bounds(&self, store: &mut Store) -> Option<Bounds> {
        let mut bounds = [(CompareOp::Equal, Word::NULL); 2];
        for (at, (_, op, code)) in self.bounds.iter().enumerate() {
            let value = code.run(store);
            store.pool.order(value, value)?;
            bounds[at..].fill((*op, value));
        }
        Some(bounds)
    }

    /// Notes that a verdict depends on such a change to the rows that it finds.
    pub(super) fn need(&self, store: &mut Store, change: Change) {
        let Some(bounds) = self.bounds(store) else { return };
        let range = self.bounds.first().filter(|_| change != Change::Emptied).map(|(key, ..)| {
            let (mut low, mut high) = (f64::NEG_INFINITY, f64::INFINITY);
            for (_, (op, value)) in self.bounds.iter().zip(bounds).filter(|it| it.0.0.id == key.id)
            {
                // Neither `min` nor `max` takes a NaN.
                match accepts(op, Ordering::Less) {
                    true => high = high.min(store.pool.magnitude(value)),
                    false => low = low.max(store.pool.magnitude(value)),
                }
            }
            (key, low, high)
        });
        let index = self.index.expect("what is waited for has an index");
        self.each_probe(store, |store, probe| store.need((index, probe), change, range));
    }
}
