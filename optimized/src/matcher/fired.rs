//! The tuples of one rule that have fired.
//!
//! Seeks seldom share a tuple, so this is mostly a log that only an export reads. Its two indexes
//! take in new tuples only when they are read.

use crate::hash::{Map, mix};
use crate::store::{Forwarding, Row, unrolled};
use hashbrown::HashTable;

#[derive(Default)]
pub(super) struct Fired {
    width: usize,
    /// The tuples end to end. One that has lost a row stays until the next collection.
    rows: Vec<Row>,
    count: usize,
    /// Whether a row of the rule's relations can be removed.
    pub may_die: bool,
    /// The positions of the first tuples.
    table: HashTable<u32>,
    /// For withdrawals: how many tuples it has, and the positions of those that each row is in.
    by_row: (usize, Map<Row, Vec<u32>>),
}

fn hash(tuple: &[Row]) -> u64 {
    tuple.iter().fold(0, |hash, row| mix(hash, u64::from(*row)))
}

impl Fired {
    pub(super) fn new(width: usize, may_die: bool) -> Self {
        Self { width, may_die, ..Self::default() }
    }

    pub(super) fn len(&self) -> usize {
        self.count
    }

    pub(super) fn weight(&self) -> usize {
        self.rows.len() / 2
    }

    /// Gives the words that may become garbage.
    #[inline(always)]
    pub(super) fn push(&mut self, tuple: &[Row]) -> usize {
        unrolled!(tuple, |tuple| self.rows.extend_from_slice(tuple));
        self.count += 1;
        usize::from(self.may_die) * tuple.len() / 2
    }

    fn at(&self, position: usize) -> &[Row] {
        &self.rows[position * self.width..][..self.width]
    }

    #[inline(never)]
    pub(super) fn contains(&mut self, tuple: &[Row]) -> bool {
        let mut table = std::mem::take(&mut self.table);
        for position in table.len()..self.count {
            table.insert_unique(hash(self.at(position)), position as u32, |it| {
                hash(self.at(*it as usize))
            });
        }
        self.table = table;
        self.table.find(hash(tuple), |it| self.at(*it as usize) == tuple).is_some()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[Row]> {
        (0..self.count).map(|position| self.at(position))
    }

    /// The tuples that have a row which is about to be withdrawn.
    pub(super) fn with(&mut self, row: Row) -> impl Iterator<Item = &[Row]> {
        let (covered, by_row) = &mut self.by_row;
        for position in std::mem::replace(covered, self.count)..self.count {
            let rows = self.rows[position * self.width..][..self.width].iter();
            rows.for_each(|row| by_row.entry(*row).or_default().push(position as u32));
        }
        by_row.remove(&row).into_iter().flatten().map(|position| self.at(position as usize))
    }

    pub(super) fn forward(&mut self, forwarding: &Forwarding) {
        let old = std::mem::replace(self, Self::new(self.width, self.may_die));
        for tuple in
            old.iter().filter(|tuple| tuple.iter().all(|row| forwarding.live(*row).is_some()))
        {
            self.rows.extend(tuple.iter().map(|row| forwarding.bound(*row)));
            self.count += 1;
        }
    }
}
