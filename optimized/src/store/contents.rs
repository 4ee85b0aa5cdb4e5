//! Tells whether a relation already has a row's content, as `record-live` requires.
//!
//! Before it records a fact, the kernel must know whether an equal one is live. That usually takes
//! a lookup in a hash table. If the new fact has `id 8` and no fact of its class ever had an id
//! above 7, it cannot be a duplicate. The greatest int that each column has had is its *ceiling*,
//! and the table is not built for as long as the ceilings can decide.

use super::counter::Counter;
use crate::arena::{Arena, Slot, VACANT};
use crate::value::hash::{Digest, hash_row};
use crate::value::key::Counted;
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
    /// These are dropped at the first row that they cannot decide, and the table is built then.
    pub ceilings: Option<Ceilings>,
    /// Has one row for each distinct content.
    table: Table,
    /// Whether to try hashing by fewer columns. It is false once two rows have agreed in such a
    /// key.
    may_narrow: bool,
    /// Counts the live rows that equal one which was in `table` when they arrived, as admitted
    /// facts may. While there are any, the table is keyed by the whole row.
    duplicates: Counter,
}

impl Contents {
    pub(super) fn new(width: usize, has_ceilings: bool) -> Self {
        let ceilings = has_ceilings.then(|| Ceilings::new(width));
        Self { ceilings, table: Table::default(), may_narrow: true, duplicates: Counter::default() }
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
        if self.duplicates.has_keys() && self.duplicates.count(&counted(row, arena)) > 0 {
            return false;
        }
        let Some(like) = self.table.add(row, slot, arena) else { return true };
        if self.table.key == WHOLE || arena.pool.equal_rows(arena.row(like, row.len()), row) {
            return false;
        }
        self.build_table(row.len(), slots, arena);
        self.table.add(row, slot, arena).is_none()
    }

    /// Notes a row that is added although [`Self::add`] found its content to be live.
    pub(super) fn add_duplicate(&mut self, row: &[Word], slots: &[Slot], arena: &Arena) {
        if self.ceilings.is_some() || self.table.key != WHOLE {
            self.build_table(row.len(), slots, arena);
        }
        self.duplicates.add(&counted(row, arena));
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
            self.duplicates.subtract(&counted(row, arena));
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
            narrow.filter(|_| !self.duplicates.has_keys()).map(|it| self.table = it).is_some();
        self.may_narrow
    }

    #[cold]
    fn build_table(&mut self, width: usize, slots: &[Slot], arena: &Arena) {
        self.ceilings = None;
        self.may_narrow &= self.table.key == WHOLE;
        self.table = Table::of(WHOLE, width, slots, arena).expect("no row has a duplicate");
    }
}

#[cold]
fn counted(row: &[Word], arena: &Arena) -> Counted {
    Counted::Values(arena.pool.values(row).collect())
}

/// How many rows may share a column's greatest int, and still be compared one by one.
const RECENT: usize = 16;

pub(super) struct Ceilings {
    /// The ceilings of the first 64 columns.
    columns: Box<[Ceiling]>,
    /// Has a bit set for each column in which all live rows differ. If a new row replaces an old
    /// one and keeps its value in such a column, it cannot equal any third row.
    distinct: u64,
    /// The slots of the latest rows, each at its number modulo the length.
    recent: [Slot; RECENT],
    /// The number that the next row gets. Numbering begins at [`RECENT`], so that 0 never counts as
    /// recent.
    next: usize,
}

#[derive(Clone, Copy)]
struct Ceiling {
    /// The greatest int that the column has had. A row that tops it must be new.
    int: i64,
    /// No row with a lower number than this has that int, so only the later ones need be compared.
    since: usize,
}

impl Ceiling {
    /// The ceiling of a column that has held something other than a small int. A float can equal an
    /// int, so no later row can be shown to be new by this column.
    const UNORDERED: Self = Self { int: i64::MAX, since: 0 };
}

impl Ceilings {
    pub(super) fn new(width: usize) -> Self {
        let columns = vec![Ceiling { int: i64::MIN, since: 0 }; width.min(u64::BITS as usize)];
        Self { columns: columns.into(), distinct: u64::MAX, recent: [0; RECENT], next: RECENT }
    }

    /// Gives whether a row is new, and if so notes that it will be put in `slot`. Gives `None` if
    /// the ceilings cannot decide.
    #[inline(always)]
    pub(super) fn add(&mut self, arrival: Arrival, slot: Slot, arena: &Arena) -> Option<bool> {
        let Arrival { row, replaces } = arrival;
        let old = replaces.map_or(&[][..], |old| arena.row(old, row.len()));
        let (tops, same) = self.raise(row, old);
        let is_new = match tops {
            0 if same & self.distinct != 0 => !arena.pool.equal_rows(old, row),
            0 => self.is_unlike_recent(row, arena)?,
            _ => true,
        };
        if is_new {
            self.distinct &= tops | same;
            self.recent[self.next % RECENT] = slot;
            self.next += 1;
        }
        Some(is_new)
    }

    /// Raises the ceilings that the row exceeds. Gives one mask of those columns, and one of the
    /// columns in which the row has the same word as `old`.
    #[inline(always)]
    fn raise(&mut self, row: &[Word], old: &[Word]) -> (u64, u64) {
        let (mut tops, mut same) = (0, 0);
        for (at, (ceiling, word)) in self.columns.iter_mut().zip(row).enumerate() {
            match word.as_int() {
                _ if old.get(at) == Some(word) => same |= 1 << at,
                Some(int) if int <= ceiling.int => {}
                Some(int) => {
                    tops |= 1 << at;
                    *ceiling = Ceiling { int, since: self.next };
                }
                None => *ceiling = Ceiling::UNORDERED,
            }
        }
        (tops, same)
    }

    /// If the row equals a ceiling that was raised only a few rows ago, it can be a duplicate only
    /// of those few, and is compared with them. Otherwise this gives `None`.
    #[inline(never)]
    fn is_unlike_recent(&self, row: &[Word], arena: &Arena) -> Option<bool> {
        let is_shared = |(ceiling, word): &(&Ceiling, &Word)| {
            word.as_int() == Some(ceiling.int) && self.next - ceiling.since < RECENT
        };
        let (ceiling, _) = self.columns.iter().zip(row).find(is_shared)?;
        let is_like = |slot| {
            arena.id(slot) != VACANT && arena.pool.equal_rows(arena.row(slot, row.len()), row)
        };
        Some(!(ceiling.since..self.next).any(|number| is_like(self.recent[number % RECENT])))
    }

    /// Gives whether all live rows differ in one of the `kept` columns. If so, a row is about to
    /// change in the other columns, which therefore stop counting as distinct.
    #[inline(always)]
    pub(super) fn narrow_to(&mut self, kept: u64) -> bool {
        let is_apart = self.distinct & kept != 0;
        if is_apart {
            self.distinct &= kept;
        }
        is_apart
    }

    /// Notes a cell that an update has changed. Its row may be an old one, so the recent rows can
    /// no longer decide for this column.
    #[inline(always)]
    pub(super) fn note_cell(&mut self, column: usize, word: Word) {
        if let Some(ceiling) = self.columns.get_mut(column) {
            *ceiling =
                Ceiling { int: word.as_int().unwrap_or(i64::MAX).max(ceiling.int), since: 0 };
        }
    }
}

/// The mask that stands for the whole row, including any columns past the 64th.
pub(super) const WHOLE: u64 = u64::MAX;

/// A relation's live rows, hashed by some columns in which they all differ.
struct Table {
    /// The mask of the columns by which rows are hashed. A row's other cells may change while it is
    /// in the table.
    key: u64,
    rows: HashTable<(Digest, Slot)>,
}

impl Default for Table {
    fn default() -> Self {
        Self { key: WHOLE, rows: HashTable::new() }
    }
}

impl Table {
    /// `None` if two of the live rows agree in the key.
    fn of(key: u64, width: usize, slots: &[Slot], arena: &Arena) -> Option<Self> {
        let mut live = slots.iter().filter(|slot| arena.id(**slot) != VACANT);
        let mut table = Self { key, rows: HashTable::with_capacity(live.clone().count() + 1) };
        live.all(|&slot| table.add(arena.row(slot, width), slot, arena).is_none()).then_some(table)
    }

    /// Adds a row that is or will be in `slot`, or gives the one that has its key.
    #[inline(always)]
    fn add(&mut self, row: &[Word], slot: Slot, arena: &Arena) -> Option<Slot> {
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
    fn remove(&mut self, row: &[Word], slot: Slot, arena: &Arena) -> bool {
        let hash = self.digest(row, arena).spread();
        self.rows.find_entry(hash, |(_, each)| *each == slot).map(|entry| entry.remove()).is_ok()
    }

    #[inline(always)]
    fn digest(&self, row: &[Word], arena: &Arena) -> Digest {
        let fingerprint = |word: &Word| arena.pool.fingerprint(*word);
        Digest::new(match self.key {
            WHOLE => hash_row(row.iter().map(fingerprint)),
            key => hash_row(key_columns(key, row.len()).map(|at| fingerprint(&row[at]))),
        })
    }
}

/// Out of line, so that the table's loop over its digests is small enough to be inlined.
#[inline(never)]
fn agrees(key: u64, slot: Slot, row: &[Word], arena: &Arena) -> bool {
    let own = arena.row(slot, row.len());
    match key {
        WHOLE => arena.pool.equal_rows(own, row),
        _ => key_columns(key, row.len()).all(|at| arena.pool.equal(own[at], row[at])),
    }
}

fn key_columns(key: u64, width: usize) -> impl Iterator<Item = usize> {
    (0..width.min(u64::BITS as usize)).filter(move |at| key >> at & 1 != 0)
}
