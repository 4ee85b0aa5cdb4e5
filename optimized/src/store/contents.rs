//! `record-live`: tells whether a relation has a row's content already.

use super::Slot;
use super::arena::{Arena, VACANT};
use super::ceilings::Ceilings;
use super::counter::{Counted, Counter};
use crate::value::hash::{Digest, hash_row};
use crate::value::word::Word;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// A row that is to be added.
#[derive(Clone, Copy)]
pub(crate) struct Arrival<'a> {
    pub row: &'a [Word],
    /// A row of the same relation, which is removed next if this one is added.
    pub replaces: Option<Slot>,
}

impl<'a> From<&'a [Word]> for Arrival<'a> {
    fn from(row: &'a [Word]) -> Self {
        Self { row, replaces: None }
    }
}

pub(super) struct Contents {
    /// `None` from the first row that they cannot judge. Only then is the table built.
    pub ceilings: Option<Ceilings>,
    /// One row for each content.
    table: HashTable<(Digest, Slot)>,
    /// The rows that arrived while `table` had their like.
    twins: Counter,
}

impl Contents {
    pub(super) fn new(width: usize, has_ceilings: bool) -> Self {
        let ceilings = has_ceilings.then(|| Ceilings::new(width));
        Self { ceilings, table: HashTable::new(), twins: Counter::default() }
    }

    /// Notes a row that will be put in `slot`, unless its content is live. The relation's rows so
    /// far are in `slots`.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        arrival: Arrival,
        slot: Slot,
        slots: &[Slot],
        arena: &Arena,
    ) -> bool {
        if let Some(ceilings) = &mut self.ceilings {
            if let Some(is_new) = ceilings.add(arrival, slot, arena) {
                return is_new;
            }
            self.build_table(arrival.row.len(), slots, arena);
        }
        self.add_to_table(arrival.row, slot, arena)
    }

    #[inline(never)]
    fn add_to_table(&mut self, row: &[Word], slot: Slot, arena: &Arena) -> bool {
        if self.twins.has_keys() && self.twins.count(&key(row, arena)) > 0 {
            return false;
        }
        let digest = digest(row, arena);
        let is_like =
            |(each, slot): &(Digest, Slot)| *each == digest && has_cells(*slot, row, arena);
        let entry = self.table.entry(digest.spread(), is_like, |(each, _)| each.spread());
        let Entry::Vacant(entry) = entry else { return false };
        entry.insert((digest, slot));
        true
    }

    /// Notes a row that [`Self::add`] has turned down.
    pub(super) fn add_twin(&mut self, row: &[Word], slots: &[Slot], arena: &Arena) {
        if self.ceilings.is_some() {
            self.build_table(row.len(), slots, arena);
        }
        self.twins.add(&key(row, arena));
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, slot: Slot, width: usize, arena: &Arena) {
        if self.ceilings.is_none() {
            self.remove_from_table(arena.row(slot, width), slot, arena);
        }
    }

    #[inline(never)]
    fn remove_from_table(&mut self, row: &[Word], slot: Slot, arena: &Arena) {
        match self.table.find_entry(digest(row, arena).spread(), |(_, each)| *each == slot) {
            Ok(entry) => drop(entry.remove()),
            Err(_) => drop(self.twins.subtract(&key(row, arena))),
        }
    }

    #[cold]
    fn build_table(&mut self, width: usize, slots: &[Slot], arena: &Arena) {
        self.ceilings = None;
        let live = slots.iter().filter(|slot| arena.id(**slot) != VACANT);
        self.table = HashTable::with_capacity(live.clone().count() + 1);
        for &slot in live {
            let digest = digest(arena.row(slot, width), arena);
            self.table.insert_unique(digest.spread(), (digest, slot), |(each, _)| each.spread());
        }
    }
}

/// Out of line, so that the table's loop over its digests is small enough to be inlined.
#[inline(never)]
fn has_cells(slot: Slot, row: &[Word], arena: &Arena) -> bool {
    arena.pool.equal_rows(arena.row(slot, row.len()), row)
}

#[inline]
fn digest(row: &[Word], arena: &Arena) -> Digest {
    Digest::new(hash_row(row.iter().map(|word| arena.pool.fingerprint(*word))))
}

#[cold]
fn key(row: &[Word], arena: &Arena) -> Counted {
    Counted::Values(arena.pool.values(row).collect())
}
