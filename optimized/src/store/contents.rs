//! `record-live`: tells whether a relation has a row's content already.

use super::Slot;
use super::arena::{Arena, VACANT};
use super::counter::{Counted, Counter};
use crate::value::hash::{Digest, hash_key};
use crate::value::word::Word;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

pub(super) struct Contents {
    /// The greatest int that each column has had. A row that tops one of them must be new, so the
    /// table is not built until a row comes that does not. From then on this is `None`.
    ceilings: Option<Box<[i64]>>,
    /// One row for each content.
    table: HashTable<(Digest, Slot)>,
    /// The rows that arrived while `table` had their like.
    twins: Counter,
}

impl Contents {
    pub(super) fn new(width: usize, has_ceilings: bool) -> Self {
        let ceilings = has_ceilings.then(|| vec![i64::MIN; width].into());
        Self { ceilings, table: HashTable::new(), twins: Counter::default() }
    }

    /// Notes a row that will be put in `slot`, unless its content is live. The relation's rows so
    /// far are in `slots`.
    #[inline]
    pub(super) fn add(&mut self, row: &[Word], slot: Slot, slots: &[Slot], arena: &Arena) -> bool {
        if let Some(ceilings) = &mut self.ceilings {
            if raise(ceilings, row) {
                return true;
            }
            self.build_table(row.len(), slots, arena);
        }
        if self.twins.has_keys() && self.twins.count(&key(row, arena)) > 0 {
            return false;
        }
        let digest = digest(row, arena);
        let is_like = |(each, slot): &(Digest, Slot)| {
            *each == digest && arena.pool.equal_rows(arena.row(*slot, row.len()), row)
        };
        let entry = self.table.entry(digest.spread(), is_like, |(each, _)| each.spread());
        let Entry::Vacant(entry) = entry else { return false };
        entry.insert((digest, slot));
        true
    }

    /// Notes a row that [`Self::add`] has turned down.
    pub(super) fn add_twin(&mut self, row: &[Word], arena: &Arena) {
        self.twins.add(&key(row, arena));
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: Slot, width: usize, arena: &Arena) {
        if self.ceilings.is_none() {
            let row = arena.row(slot, width);
            match self.table.find_entry(digest(row, arena).spread(), |(_, each)| *each == slot) {
                Ok(entry) => drop(entry.remove()),
                Err(_) => drop(self.twins.subtract(&key(row, arena))),
            }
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

/// Whether the row tops a ceiling.
#[inline]
fn raise(ceilings: &mut [i64], row: &[Word]) -> bool {
    let mut tops = false;
    for (ceiling, word) in ceilings.iter_mut().zip(row) {
        // A float can equal an int, so nothing tops a column that has had anything else.
        tops |= word.as_int().is_some_and(|int| int > *ceiling);
        *ceiling = word.as_int().unwrap_or(i64::MAX).max(*ceiling);
    }
    tops
}

#[inline]
fn digest(row: &[Word], arena: &Arena) -> Digest {
    Digest::new(hash_key(row.iter().map(|word| arena.pool.fingerprint(*word))))
}

#[cold]
fn key(row: &[Word], arena: &Arena) -> Counted {
    Counted::Values(arena.pool.values(row).collect())
}
