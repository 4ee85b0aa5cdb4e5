//! A hash index, which divides the rows of a memory into groups by the values of some keys.
//!
//! It takes in new rows only when it is read, so one that is never needed is never built. Once a
//! query has read it, it is *counted*: it hears at once of each row that enters or leaves.

use super::groups::{GroupId, Groups};
use super::ordered::Ordered;
use super::signals::{Awaited, Change};
use super::summaries::Summaries;
use super::{Cell, Code, HiddenId, Key, MemoryId, Row, Store};
use crate::hash::Map;
use crate::value::Word;
use smallvec::SmallVec;
use whip_core::ir::CompareOp;

pub(crate) type IndexId = usize;

/// The values of an index's keys.
pub(super) type Probe = SmallVec<[Word; 4]>;

#[derive(Default)]
pub(super) struct Index {
    pub memory: MemoryId,
    keys: Vec<Code>,
    /// A column in which each row is filed once for each member, after the other keys.
    members_of: Option<Code>,
    /// Every live row before this one is in its group.
    covered: Row,
    /// Where that row is in the memory.
    position: u32,
    pub groups: Groups,
    entries: usize,
    /// The keys and operators of each range that is looked up within the groups.
    pub ranges: Vec<Vec<(usize, CompareOp)>>,
    /// By group, and by position in `ranges`.
    pub ordered: Map<(GroupId, usize), Ordered>,
    pub is_counted: bool,
    pub awaited: Vec<Awaited>,
    pub summaries: Vec<Summaries>,
}

impl Index {
    pub(super) fn weight(&self) -> usize {
        8 + 4 * self.entries
    }
}

impl Store {
    pub(super) fn index(
        &mut self,
        (memory, hidden): (MemoryId, Option<HiddenId>),
        keys: &[&Key],
        members_of: Option<&Key>,
    ) -> IndexId {
        let ids = keys.iter().map(|key| key.id).chain(members_of.map(|key| !key.id)).collect();
        *self.index_ids.entry((memory, hidden, ids)).or_insert_with(|| {
            let keys = keys.iter().map(|key| key.code.clone()).collect();
            let members_of = members_of.map(|key| key.code.clone());
            if let Some(hidden) = hidden {
                self.hidden[hidden].indexes.push(self.indexes.len());
            }
            self.indexes.push(Index { memory, keys, members_of, ..Index::default() });
            self.indexes.len() - 1
        })
    }

    /// Calls `visit` with the values of each group that the row belongs in. A row on which a key
    /// faults is in none, since a comparison that faults does not hold.
    #[inline(always)]
    fn each_probe(&mut self, id: IndexId, row: Row, mut visit: impl FnMut(&mut Self, &[Word])) {
        let (index, cell) =
            (&self.indexes[id], |key: &Cell| self.arena.cell(row, key.column as usize));
        match (&index.keys[..], &index.members_of) {
            ([], None) => visit(self, &[]),
            ([Code::Cell(only)], None) => visit(self, &[cell(only)]),
            ([Code::Cell(first), Code::Cell(last)], None) => {
                visit(self, &[cell(first), cell(last)])
            }
            _ => self.each_computed_probe(id, row, &mut visit),
        }
    }

    #[inline(never)]
    fn each_computed_probe(
        &mut self,
        id: IndexId,
        row: Row,
        visit: &mut impl FnMut(&mut Self, &[Word]),
    ) {
        let mut probe = Probe::new();
        for at in 0..self.indexes[id].keys.len() {
            probe.push(match &self.indexes[id].keys[at] {
                Code::Cell(key) => self.arena.cell(row, key.column as usize),
                computed => match computed.clone().run_on(row, self) {
                    Word::FAULT => return,
                    value => value,
                },
            });
        }
        let Some(collection) = self.indexes[id].members_of.clone() else {
            return visit(self, &probe);
        };
        let collection = collection.run_on(row, self);
        for member in self.distinct_members(collection) {
            probe.push(member);
            visit(self, &probe);
            probe.pop();
        }
    }

    pub(super) fn distinct_members(&self, collection: Word) -> Vec<Word> {
        let (mut members, pool) = (Vec::from_iter(self.pool.members(collection)), &self.pool);
        members.sort_unstable_by_key(|member| pool.fingerprint(*member));
        let alike = members.chunk_by(|a, b| pool.fingerprint(*a) == pool.fingerprint(*b));
        let mut distinct = vec![];
        for run in alike {
            let start = distinct.len();
            for member in run {
                if !distinct[start..].iter().any(|earlier| pool.equal(*earlier, *member)) {
                    distinct.push(*member);
                }
            }
        }
        distinct
    }

    #[inline(always)]
    pub(super) fn catch_up(&mut self, id: IndexId) {
        let index = &self.indexes[id];
        if index.covered < self.memories[index.memory].end {
            self.take_in(id);
        }
    }

    #[inline(never)]
    fn take_in(&mut self, id: IndexId) {
        loop {
            let index = &mut self.indexes[id];
            let memory = &mut self.memories[index.memory];
            let is_live = |row| self.arena.is_live(row);
            let Some(row) = memory.rows.next(index.covered, &mut index.position, is_live) else {
                index.covered = memory.end;
                return;
            };
            index.covered = row + 1;
            self.each_probe(
                id,
                row,
                #[inline(always)]
                |store, probe| _ = store.file(id, row, probe),
            );
        }
    }

    #[inline(always)]
    fn file(&mut self, id: IndexId, row: Row, probe: &[Word]) -> GroupId {
        let index = &mut self.indexes[id];
        let at = index.groups.find_or_add(probe, &self.pool);
        let group = &mut index.groups.all[at as usize];
        group.rows.push(row);
        group.count += 1;
        index.entries += 1;
        at
    }

    /// From now on, keeps the index's counts.
    #[inline(always)]
    pub(super) fn keep_counts(&mut self, id: IndexId) {
        if !self.indexes[id].is_counted {
            self.begin_counting(id);
        }
    }

    #[cold]
    fn begin_counting(&mut self, id: IndexId) {
        self.catch_up(id);
        let index = &mut self.indexes[id];
        index.is_counted = true;
        for group in &mut index.groups.all {
            group.count = group.rows.iter().filter(|row| self.arena.is_live(*row)).count() as u32;
        }
        let memory = &mut self.memories[index.memory];
        memory.counted.push(id);
        self.relations[memory.relation].is_counted = true;
    }

    #[inline(never)]
    pub(super) fn count_arrival(&mut self, id: IndexId, row: Row) {
        self.indexes[id].covered = row + 1;
        self.each_probe(
            id,
            row,
            #[inline(always)]
            |store, probe| {
                let group = store.file(id, row, probe);
                store.summarize(id, group, row, true);
                store.raise(id, Change::Arrival, probe, row);
            },
        );
    }

    #[inline(never)]
    pub(super) fn count_departure(&mut self, id: IndexId, row: Row) {
        self.each_probe(
            id,
            row,
            #[inline(always)]
            |store, probe| {
                let index = &mut store.indexes[id];
                let group =
                    index.groups.find(probe, &store.pool).expect("a live row is in its group");
                // The count of an index that erases hidden rows can be too low, and nothing reads it.
                let count = &mut index.groups.all[group as usize].count;
                *count = count.saturating_sub(1);
                if *count == 0 {
                    store.raise(id, Change::Emptied, probe, row);
                }
                store.summarize(id, group, row, false);
                store.raise(id, Change::Departure, probe, row);
            },
        );
    }

    /// Ends the hiding of a live row. To the indexes that may have erased it, it arrives anew.
    pub(crate) fn reveal(&mut self, hidden: HiddenId, row: Row) {
        self.hidden[hidden].rows.remove(&row);
        for at in 0..self.hidden[hidden].indexes.len() {
            let id = self.hidden[hidden].indexes[at];
            self.catch_up(id);
            self.each_probe(id, row, |store, probe| {
                let index = &mut store.indexes[id];
                let group = index.groups.find_or_add(probe, &store.pool);
                index.groups.all[group as usize].rows.restore(row);
                for range in 0..index.ranges.len() {
                    let ordered = index.ordered.get_mut(&(group, range));
                    if ordered
                        .is_some_and(|ordered| !ordered.restore(row, !store.switches.thresholds))
                    {
                        index.ordered.remove(&(group, range));
                    }
                }
                store.raise(id, Change::Arrival, probe, row);
            });
        }
    }

    pub(crate) fn reveal_all(&mut self, hidden: HiddenId) {
        if !std::mem::take(&mut self.hidden[hidden].rows).is_empty() {
            self.hidden[hidden].indexes.clone().into_iter().for_each(|id| self.restart_index(id));
        }
    }

    /// Empties the index after the rows have moved.
    pub(super) fn restart_index(&mut self, id: IndexId) {
        let index = &mut self.indexes[id];
        (index.covered, index.position, index.entries) = (0, 0, 0);
        index.groups = Groups::default();
        index.ordered.clear();
        index.summaries.iter_mut().for_each(Summaries::clear);
        if index.is_counted {
            self.catch_up(id);
        }
    }
}
