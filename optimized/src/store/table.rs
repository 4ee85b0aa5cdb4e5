//! A relation's live rows, hashed by some columns in which they all differ.

use super::Slot;
use super::arena::{Arena, VACANT};
use crate::value::hash::{Digest, hash_row};
use crate::value::word::Word;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

/// The key of every column, those past the mask's width too.
pub(super) const WHOLE: u64 = u64::MAX;

pub(super) struct Table {
    /// A bit for each column. A row's other cells may change while it is here.
    pub key: u64,
    rows: HashTable<(Digest, Slot)>,
}

impl Default for Table {
    fn default() -> Self {
        Self { key: WHOLE, rows: HashTable::new() }
    }
}

impl Table {
    /// `None` if two of the live rows agree in the key.
    pub(super) fn of(key: u64, width: usize, slots: &[Slot], arena: &Arena) -> Option<Self> {
        let mut live = slots.iter().filter(|slot| arena.id(**slot) != VACANT);
        let mut table = Self { key, rows: HashTable::with_capacity(live.clone().count() + 1) };
        live.all(|&slot| table.add(arena.row(slot, width), slot, arena).is_none()).then_some(table)
    }

    /// Adds a row that is or will be in `slot`, or gives the one that has its key.
    #[inline(always)]
    pub(super) fn add(&mut self, row: &[Word], slot: Slot, arena: &Arena) -> Option<Slot> {
        let (key, digest) = (self.key, self.digest(row, arena));
        let is_like =
            |(each, slot): &(Digest, Slot)| *each == digest && agrees(key, *slot, row, arena);
        match self.rows.entry(digest.spread(), is_like, |(each, _)| each.spread()) {
            Entry::Occupied(like) => Some(like.get().1),
            Entry::Vacant(entry) => {
                entry.insert((digest, slot));
                None
            }
        }
    }

    /// False if the row in that slot is not here.
    #[inline]
    pub(super) fn remove(&mut self, row: &[Word], slot: Slot, arena: &Arena) -> bool {
        let hash = self.digest(row, arena).spread();
        self.rows.find_entry(hash, |(_, each)| *each == slot).map(|entry| entry.remove()).is_ok()
    }

    #[inline(always)]
    fn digest(&self, row: &[Word], arena: &Arena) -> Digest {
        let fingerprint = |word: &Word| arena.pool.fingerprint(*word);
        Digest::new(match self.key {
            WHOLE => hash_row(row.iter().map(fingerprint)),
            key => hash_row(columns(key, row.len()).map(|at| fingerprint(&row[at]))),
        })
    }
}

/// Out of line, so that the table's loop over its digests is small enough to be inlined.
#[inline(never)]
fn agrees(key: u64, slot: Slot, row: &[Word], arena: &Arena) -> bool {
    let own = arena.row(slot, row.len());
    match key {
        WHOLE => arena.pool.equal_rows(own, row),
        _ => columns(key, row.len()).all(|at| arena.pool.equal(own[at], row[at])),
    }
}

fn columns(key: u64, width: usize) -> impl Iterator<Item = usize> {
    (0..width.min(u64::BITS as usize)).filter(move |at| key >> at & 1 != 0)
}
