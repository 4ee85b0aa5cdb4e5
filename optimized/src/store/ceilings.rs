//! Tells whether a row is new with no table of contents, while rows come in some order.

use super::Slot;
use super::arena::{Arena, VACANT};
use super::contents::Arrival;
use crate::value::word::Word;

/// How many rows may share a column's greatest int, and still be compared one by one.
const RECENT: usize = 16;

pub(super) struct Ceilings {
    /// Of the first 64 columns.
    columns: Box<[Ceiling]>,
    /// A bit for each column in which the live rows all differ. A row that takes over another's
    /// value there can be like no other.
    distinct: u64,
    /// The slots of the latest rows, each at its number modulo the length.
    recent: [Slot; RECENT],
    /// The number of the next row. They begin at [`RECENT`], so that 0 is never recent.
    next: usize,
}

#[derive(Clone, Copy)]
struct Ceiling {
    /// The greatest int that the column has had. A row that tops it must be new.
    int: i64,
    /// No row with a lower number has that int.
    since: usize,
}

impl Ceiling {
    /// A float can equal an int, so nothing tops a column that has had anything else.
    const UNORDERED: Self = Self { int: i64::MAX, since: 0 };
}

impl Ceilings {
    pub(super) fn new(width: usize) -> Self {
        let columns = vec![Ceiling { int: i64::MIN, since: 0 }; width.min(u64::BITS as usize)];
        Self { columns: columns.into(), distinct: u64::MAX, recent: [0; RECENT], next: RECENT }
    }

    /// Notes a row that will be put in `slot` if it is new. `None` if only a table can tell.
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

    /// Gives a bit for each column in which the row tops the ceiling, and for each in which it has
    /// what `old` has.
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

    /// `None` unless the row is at a ceiling that only recent rows can share.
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

    /// Notes that a row keeps only these columns, if one of them tells it from all other rows.
    #[inline(always)]
    pub(super) fn narrow_to(&mut self, kept: u64) -> bool {
        let is_apart = self.distinct & kept != 0;
        if is_apart {
            self.distinct &= kept;
        }
        is_apart
    }

    /// Notes one of the other cells of such a row, which need not be a recent one.
    #[inline(always)]
    pub(super) fn note_cell(&mut self, column: usize, word: Word) {
        if let Some(ceiling) = self.columns.get_mut(column) {
            *ceiling =
                Ceiling { int: word.as_int().unwrap_or(i64::MAX).max(ceiling.int), since: 0 };
        }
    }
}
