//! The rows of all relations, end to end in one array: each is its ordinal, and then its cells.
//!
//! A row is only ever appended, so of two live rows of a relation the lower is the older.

use crate::value::Word;
use whip_core::state::FactId;

/// Where a row begins. As a bound it may also be any other position. Row 0 is never live.
pub(crate) type Row = u32;

const BITS: usize = u64::BITS as usize;

/// The array is lengthened by this many words at a time, so that a new row is simply written.
const SLACK: usize = 1 << 9;

pub(crate) struct Arena {
    words: Vec<Word>,
    /// Where the next row begins.
    pub end: Row,
    /// A bit for each word, which is set where a live row begins.
    live: Vec<u64>,
}

impl Default for Arena {
    fn default() -> Self {
        Self { words: vec![Word(0)], end: 1, live: vec![0] }
    }
}

#[inline(always)]
fn is_set(bits: &[u64], at: Row) -> bool {
    bits.get(at as usize / BITS).is_some_and(|word| word >> (at as usize % BITS) & 1 == 1)
}

impl Arena {
    #[inline(always)]
    pub(crate) fn cell(&self, row: Row, column: usize) -> Word {
        self.words[row as usize + 1 + column]
    }

    #[inline(always)]
    pub(crate) fn cells(&self, row: Row, width: usize) -> &[Word] {
        &self.words[row as usize + 1..row as usize + 1 + width]
    }

    #[inline(always)]
    pub(crate) fn cells_mut(&mut self, row: Row, width: usize) -> &mut [Word] {
        &mut self.words[row as usize + 1..row as usize + 1 + width]
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, row: Row, column: usize, value: Word) {
        self.words[row as usize + 1 + column] = value;
    }

    /// Reads rows that will soon be needed. A processor waits for them all at once if it has
    /// nothing to do in between.
    #[inline(always)]
    pub(super) fn fetch(&self, rows: &[Row]) {
        let words = rows.iter().filter_map(|row| self.words.get(*row as usize + 1));
        std::hint::black_box(words.fold(0, |all, word| all ^ word.0));
    }

    /// A dead row can be read too, until the next collection.
    #[inline(always)]
    pub(crate) fn id(&self, row: Row) -> FactId {
        self.words[row as usize].0
    }

    #[inline(always)]
    pub(crate) fn is_live(&self, row: Row) -> bool {
        is_set(&self.live, row)
    }

    /// Makes room for a row, which is not live yet. The caller must set all its cells.
    #[inline(always)]
    pub(crate) fn allot(&mut self, width: usize) -> Row {
        let end = self.end as usize + 1 + width;
        if end > self.words.len() {
            self.lengthen(end + SLACK);
        }
        std::mem::replace(&mut self.end, end as Row)
    }

    #[cold]
    fn lengthen(&mut self, length: usize) {
        assert!(length < Row::MAX as usize, "the facts take less than 32 GiB");
        self.words.resize(length, Word::NULL);
        self.live.resize(length / BITS + 1, 0);
    }

    /// Adds a row that is not live.
    pub(crate) fn append(&mut self, id: FactId, cells: &[Word]) -> Row {
        let row = self.allot(cells.len());
        self.words[row as usize] = Word(id);
        self.cells_mut(row, cells.len()).copy_from_slice(cells);
        row
    }

    #[inline(always)]
    pub(super) fn enliven(&mut self, row: Row, id: FactId) {
        self.words[row as usize] = Word(id);
        self.live[row as usize / BITS] |= 1 << (row as usize % BITS);
    }

    #[inline(always)]
    pub(super) fn kill(&mut self, row: Row) {
        debug_assert!(self.is_live(row), "a row is removed only once");
        self.live[row as usize / BITS] &= !(1 << (row as usize % BITS));
    }

    /// Keeps only these rows, each of which has its width beside it.
    pub(super) fn compact(&mut self, rows: impl Iterator<Item = (Row, usize)>) -> Forwarding {
        let mut kept = vec![0u64; self.words.len() / BITS + 1];
        kept[0] = 1;
        for (row, width) in rows {
            let (mut at, end) = (row as usize, row as usize + width + 1);
            while at < end {
                let count = (end - at).min(BITS - at % BITS);
                kept[at / BITS] |= u64::MAX >> (BITS - count) << (at % BITS);
                at += count;
            }
        }
        let (mut before, mut length) = (Vec::with_capacity(kept.len()), 0);
        let was_live = std::mem::replace(&mut self.live, vec![0; kept.len() + 1]);
        for (chunk, mut bits) in kept.iter().copied().enumerate() {
            before.push(length as Row);
            let live = was_live.get(chunk).copied().unwrap_or(0);
            while bits != 0 {
                let (at, start) = (bits.trailing_zeros() as usize, chunk * BITS);
                let count = (bits >> at).trailing_ones() as usize;
                let mask = u64::MAX >> (BITS - count);
                self.words.copy_within(start + at..start + at + count, length);
                let moved = u128::from(live >> at & mask) << (length % BITS);
                self.live[length / BITS] |= moved as u64;
                self.live[length / BITS + 1] |= (moved >> BITS) as u64;
                (bits, length) = (bits & !(mask << at), length + count);
            }
        }
        self.words.truncate(length);
        self.words.shrink_to(4 * length + (1 << 16));
        self.live.truncate(length / BITS + 1);
        self.end = length as Row;
        Forwarding { kept, before, was_live, end: self.end }
    }
}

/// Where a collection has moved the rows.
pub(crate) struct Forwarding {
    /// A bit for each word that was kept, and for each 64 words the count of those before them.
    kept: Vec<u64>,
    before: Vec<Row>,
    was_live: Vec<u64>,
    end: Row,
}

impl Forwarding {
    /// The new position of the first word that was kept from this one on. So a bound still divides
    /// the rows as it did.
    #[inline]
    pub(crate) fn bound(&self, old: Row) -> Row {
        let (chunk, at) = (old as usize / BITS, old as usize % BITS);
        let within = |kept: &u64| self.before[chunk] + (kept & ((1 << at) - 1)).count_ones();
        self.kept.get(chunk).map_or(self.end, within)
    }

    #[inline]
    pub(crate) fn live(&self, old: Row) -> Option<Row> {
        is_set(&self.was_live, old).then(|| self.bound(old))
    }
}
