//! The groups of an index, by the values of its keys.
//!
//! A string is a number in the pool, and an int that is a key is often a small one. So a lone key of
//! either kind is looked up in a plain array, as far as that is dense enough. The rest are hashed.

use super::list::List;
use crate::hash::Digest;
use crate::value::{Pool, Word};
use hashbrown::HashTable;

pub(super) type GroupId = u32;

const NONE: GroupId = GroupId::MAX;

/// The array may have this many places for each group.
const SPARSENESS: usize = 16;

#[derive(Default)]
pub(super) struct Groups {
    pub all: Vec<Group>,
    /// Whether the array is for strings. The first key decides.
    is_for_text: bool,
    /// It has every group whose key has a place in it.
    array: Vec<GroupId>,
    table: HashTable<(Digest, GroupId)>,
    /// The values of each group's keys, end to end.
    values: Vec<Word>,
}

#[derive(Default)]
pub(super) struct Group {
    pub rows: List,
    /// How many of its rows are live, if the index is counted.
    pub count: u32,
}

impl Groups {
    /// The probe's place, if the array were long enough.
    #[inline(always)]
    fn place(&self, probe: &[Word], pool: &Pool) -> Option<usize> {
        match probe {
            [] => Some(0),
            [key] if self.is_for_text => key.is_text().then(|| key.number()),
            [key] => Word(pool.fingerprint(*key)).as_int().map(|int| int as usize),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn find(&self, probe: &[Word], pool: &Pool) -> Option<GroupId> {
        match self.place(probe, pool).and_then(|at| self.array.get(at)) {
            Some(&group) => (group != NONE).then_some(group),
            None => self.find_hashed(probe, pool),
        }
    }

    #[inline(always)]
    fn find_hashed(&self, probe: &[Word], pool: &Pool) -> Option<GroupId> {
        let digest = pool.digest(probe);
        let found = self.table.find(
            digest.spread(),
            #[inline(always)]
            |&(own, group)| {
                own == digest
                    && pool.equal_rows(&self.values[group as usize * probe.len()..], probe)
            },
        );
        found.map(|(_, group)| *group)
    }

    #[inline(always)]
    pub(super) fn find_or_add(&mut self, probe: &[Word], pool: &Pool) -> GroupId {
        self.find(probe, pool).unwrap_or_else(|| self.add(probe, pool))
    }

    #[inline(never)]
    fn add(&mut self, probe: &[Word], pool: &Pool) -> GroupId {
        let group = self.all.len() as GroupId;
        self.is_for_text |= group == 0 && matches!(probe, [key] if key.is_text());
        probe.iter().for_each(|value| self.values.push(*value));
        self.all.push(Group::default());
        let place = self.place(probe, pool);
        let length = place.and_then(|at| at.checked_add(1)?.checked_next_power_of_two());
        if let Some(length) =
            length.filter(|it| (self.array.len() + 1..=SPARSENESS * self.all.len()).contains(it))
        {
            self.lengthen(length, pool);
        }
        match place.and_then(|at| self.array.get_mut(at)) {
            Some(place) => *place = group,
            None => {
                let entry = (pool.digest(probe), group);
                self.table.insert_unique(entry.0.spread(), entry, |(own, _)| own.spread());
            }
        }
        group
    }

    /// Moves the hashed groups that now have a place.
    #[cold]
    fn lengthen(&mut self, length: usize, pool: &Pool) {
        self.array.resize(length, NONE);
        let mut table = std::mem::take(&mut self.table);
        table.retain(|&mut (_, group)| {
            let place = self.place(&self.values[group as usize..][..1], pool);
            place.and_then(|at| self.array.get_mut(at)).map(|place| *place = group).is_none()
        });
        table.shrink_to_fit(|(own, _)| own.spread());
        self.table = table;
    }
}
