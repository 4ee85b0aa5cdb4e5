//! `record-live`: tells whether a relation has a row's content already.

use super::Slot;
use super::arena::Arena;
use super::ceilings::Ceilings;
use super::counter::{Counted, Counter};
use super::table::{Table, WHOLE};
use crate::value::word::Word;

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
    table: Table,
    /// False once two rows have been found to agree in a narrow key.
    may_narrow: bool,
    /// The rows that arrived while `table` had their like. With any, its key is the whole row.
    twins: Counter,
}

impl Contents {
    pub(super) fn new(width: usize, has_ceilings: bool) -> Self {
        let ceilings = has_ceilings.then(|| Ceilings::new(width));
        Self { ceilings, table: Table::default(), may_narrow: true, twins: Counter::default() }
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
        self.add_to_table(arrival.row, slot, slots, arena)
    }

    #[inline(never)]
    fn add_to_table(&mut self, row: &[Word], slot: Slot, slots: &[Slot], arena: &Arena) -> bool {
        if self.twins.has_keys() && self.twins.count(&counted(row, arena)) > 0 {
            return false;
        }
        let Some(like) = self.table.add(row, slot, arena) else { return true };
        if self.table.key == WHOLE || arena.pool.equal_rows(arena.row(like, row.len()), row) {
            return false;
        }
        self.build_table(row.len(), slots, arena);
        self.table.add(row, slot, arena).is_none()
    }

    /// Notes a row that [`Self::add`] has turned down.
    pub(super) fn add_twin(&mut self, row: &[Word], slots: &[Slot], arena: &Arena) {
        if self.ceilings.is_some() || self.table.key != WHOLE {
            self.build_table(row.len(), slots, arena);
        }
        self.twins.add(&counted(row, arena));
    }

    #[inline(always)]
    pub(super) fn remove(&mut self, slot: Slot, width: usize, arena: &Arena) {
        if self.ceilings.is_none() {
            self.remove_from_table(arena.row(slot, width), slot, arena);
        }
    }

    #[inline(never)]
    fn remove_from_table(&mut self, row: &[Word], slot: Slot, arena: &Arena) {
        if !self.table.remove(row, slot, arena) {
            self.twins.subtract(&counted(row, arena));
        }
    }

    /// Whether the live rows all differ in the `kept` columns. If so, the others may now change.
    #[inline(always)]
    pub(super) fn narrow_to(
        &mut self,
        kept: u64,
        width: usize,
        slots: &[Slot],
        arena: &Arena,
    ) -> bool {
        match &mut self.ceilings {
            Some(ceilings) => ceilings.narrow_to(kept),
            None => {
                self.table.key & !kept == 0
                    || (self.may_narrow && self.narrow_table(kept, width, slots, arena))
            }
        }
    }

    #[cold]
    fn narrow_table(&mut self, kept: u64, width: usize, slots: &[Slot], arena: &Arena) -> bool {
        let narrow = Table::of(self.table.key & kept, width, slots, arena);
        self.may_narrow =
            narrow.filter(|_| !self.twins.has_keys()).map(|it| self.table = it).is_some();
        self.may_narrow
    }

    #[cold]
    fn build_table(&mut self, width: usize, slots: &[Slot], arena: &Arena) {
        self.ceilings = None;
        self.may_narrow &= self.table.key == WHOLE;
        self.table = Table::of(WHOLE, width, slots, arena).expect("no row has a twin");
    }
}

#[cold]
fn counted(row: &[Word], arena: &Arena) -> Counted {
    Counted::Values(arena.pool.values(row).collect())
}
