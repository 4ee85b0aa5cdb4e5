//! `record-live`: tells whether a relation has a row's content already.

use super::Slot;
use super::arena::{Arena, VACANT};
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
    /// The greatest int that each column has had. A row that tops one of them must be new, so the
    /// table is not built until a row comes that does not. From then on this is `None`.
    ceilings: Option<Box<[i64]>>,
    /// A bit for each column in which the live rows all differ. A row that takes over another's
    /// value there can be like no other, so it needs no table either.
    distinct: u64,
    /// One row for each content.
    table: HashTable<(Digest, Slot)>,
    /// The rows that arrived while `table` had their like.
    twins: Counter,
}

impl Contents {
    pub(super) fn new(width: usize, has_ceilings: bool) -> Self {
        let ceilings = has_ceilings.then(|| vec![i64::MIN; width.min(u64::BITS as usize)].into());
        Self { ceilings, distinct: u64::MAX, table: HashTable::new(), twins: Counter::default() }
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
        let Arrival { row, replaces } = arrival;
        if let Some(ceilings) = &mut self.ceilings {
            let old = replaces.map_or(&[][..], |old| arena.row(old, row.len()));
            let (tops, same) = raise(ceilings, row, old);
            if tops != 0 || same & self.distinct != 0 {
                self.distinct &= tops | same;
                return tops != 0 || !arena.pool.equal_rows(old, row);
            }
            self.build_table(row.len(), slots, arena);
        }
        self.add_to_table(row, slot, arena)
    }

    /// Notes that a row keeps only these columns, if one of them tells it from all other rows.
    #[inline(always)]
    pub(super) fn narrow_to(&mut self, kept: u64) -> bool {
        let is_apart = self.ceilings.is_some() && self.distinct & kept != 0;
        if is_apart {
            self.distinct &= kept;
        }
        is_apart
    }

    /// Notes one of the other cells of such a row.
    #[inline(always)]
    pub(super) fn note_cell(&mut self, column: usize, word: Word) {
        if let Some(ceiling) = self.ceilings.as_mut().and_then(|all| all.get_mut(column)) {
            *ceiling = word.as_int().map_or(i64::MAX, |int| int.max(*ceiling));
        }
    }

    #[inline(never)]
    fn add_to_table(&mut self, row: &[Word], slot: Slot, arena: &Arena) -> bool {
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

/// Gives a bit for each column in which the row tops the ceiling, and for each in which it has
/// what `old` has.
#[inline(always)]
fn raise(ceilings: &mut [i64], row: &[Word], old: &[Word]) -> (u64, u64) {
    let (mut tops, mut same) = (0, 0);
    for (at, (ceiling, word)) in ceilings.iter_mut().zip(row).enumerate() {
        if old.get(at) == Some(word) {
            same |= 1 << at;
        } else if let Some(int) = word.as_int() {
            tops |= u64::from(int > *ceiling) << at;
            *ceiling = int.max(*ceiling);
        } else {
            // A float can equal an int, so nothing tops a column that has had anything else.
            *ceiling = i64::MAX;
        }
    }
    (tops, same)
}

#[inline]
fn digest(row: &[Word], arena: &Arena) -> Digest {
    Digest::new(hash_row(row.iter().map(|word| arena.pool.fingerprint(*word))))
}

#[cold]
fn key(row: &[Word], arena: &Arena) -> Counted {
    Counted::Values(arena.pool.values(row).collect())
}
