//! `record-live`: tells whether a relation has a live row with some content.
//!
//! That usually takes a hash lookup. But if a new fact has `id 8`, and no fact of its class has had
//! an id above 7, it cannot be a duplicate. The greatest value that a column has had is its
//! *ceiling*. The table takes in rows only when a lookup is needed, so it may never be built.
//!
//! A fact that moves from state to state keeps its id, and has it among the facts of its new state
//! for the first time. So if the program sets a column to several constants, each has its own ceilings.

use super::Row;
use super::arena::Arena;
use super::list::List;
use crate::hash::{Digest, Map};
use crate::value::{Pool, Word};
use hashbrown::HashTable;

pub(crate) struct Contents {
    /// One set for each state, after a set for all other rows.
    ceilings: Vec<i64>,
    /// The column of the states, and where each state's ceilings begin, by its fingerprint.
    states: Option<(usize, Map<u64, usize>)>,
    /// The last state that was looked up, which is often the next.
    last: (u64, usize),
    /// It keeps dead rows until it would have to grow.
    table: HashTable<(Digest, Row)>,
    /// The table has every live row before this one.
    covered: Row,
}

/// Equal values have one height. A string is higher than those that were made before it.
#[inline(always)]
fn height(word: Word) -> i64 {
    match word.as_float() {
        Some(float) => Word::int(float as i64).map_or(i64::MIN, |int| int.0 as i64),
        None if word.is_other() => i64::MIN,
        None => word.0 as i64,
    }
}

impl Contents {
    pub(super) fn new(ceilings: usize) -> Self {
        Self {
            ceilings: vec![i64::MIN; ceilings],
            states: None,
            last: (0, 0),
            table: HashTable::new(),
            covered: 0,
        }
    }

    /// The relation has had no row yet.
    pub(crate) fn divide(&mut self, column: usize, states: impl Iterator<Item = u64>) {
        let width = self.ceilings.len();
        let starts: Map<_, _> = states.zip(1..).map(|(state, at)| (state, at * width)).collect();
        self.ceilings.resize(width * (starts.len() + 1), i64::MIN);
        self.last.1 = starts.get(&0).copied().unwrap_or(0);
        self.states = (width > 0).then_some((column, starts));
    }

    /// Gives true if a cell is above its ceiling.
    #[inline(always)]
    pub(super) fn raise_ceilings(&mut self, cells: &[Word], pool: &Pool) -> bool {
        if let Some((column, starts)) = &self.states
            && let state = pool.fingerprint(cells[*column])
            && state != self.last.0
        {
            self.last = (state, starts.get(&state).copied().unwrap_or(0));
        }
        let Some(ceilings) = self.ceilings.get_mut(self.last.1..self.last.1 + cells.len()) else {
            return false;
        };
        let mut is_above = false;
        for (ceiling, cell) in ceilings.iter_mut().zip(cells) {
            let height = height(*cell);
            if height > *ceiling {
                (*ceiling, is_above) = (height, true);
            }
        }
        is_above
    }

    /// Gives false if the content is live. Otherwise the caller must make this row live.
    #[inline(always)]
    pub(super) fn add(
        &mut self,
        (new, cells): (Row, &[Word]),
        rows: &List,
        arena: &Arena,
        pool: &Pool,
    ) -> bool {
        if rows.last() >= Some(self.covered) {
            self.catch_up(cells.len(), rows, arena, pool);
        }
        let digest = pool.digest(cells);
        let same = self.table.find(
            digest.spread(),
            #[inline(always)]
            |&(own, row)| {
                own == digest
                    && arena.is_live(row)
                    && pool.equal_rows(arena.cells(row, cells.len()), cells)
            },
        );
        let is_new = same.is_none();
        if is_new {
            self.file(digest, new, arena);
        }
        is_new
    }

    #[inline(never)]
    fn catch_up(&mut self, width: usize, rows: &List, arena: &Arena, pool: &Pool) {
        for &row in rows.tail(self.covered) {
            if row >= self.covered && arena.is_live(row) {
                self.file(pool.digest(arena.cells(row, width)), row, arena);
            }
        }
        self.covered = rows.last().map_or(0, |last| last + 1);
    }

    #[inline(never)]
    fn file(&mut self, digest: Digest, row: Row, arena: &Arena) {
        if self.table.len() == self.table.capacity() {
            self.rebuild(arena);
        }
        self.table.insert_unique(digest.spread(), (digest, row), |(own, _)| own.spread());
        self.covered = row + 1;
    }

    #[cold]
    fn rebuild(&mut self, arena: &Arena) {
        let live = self.table.iter().filter(|(_, row)| arena.is_live(*row));
        let mut table = HashTable::with_capacity(2 * live.clone().count() + 14);
        live.for_each(|it| _ = table.insert_unique(it.0.spread(), *it, |(own, _)| own.spread()));
        self.table = table;
    }

    pub(super) fn clear(&mut self) {
        (self.table, self.covered) = (HashTable::new(), 0);
    }
}
