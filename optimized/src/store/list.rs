//! Rows in ascending order, from which a reader erases those that it must skip.
//!
//! An erased row is overwritten with its left neighbour. The list so stays sorted, and a search
//! steps over a run of erased rows in logarithmic time.

use super::{Forwarding, Row};
use smallvec::SmallVec;

#[derive(Default)]
pub(crate) struct List {
    rows: SmallVec<[Row; 4]>,
    /// The writes that erasing has cost since the runs were last closed up.
    waste: u32,
    /// How many rows were last seen to be erased at its head.
    head: u32,
}

impl List {
    /// It counts erased rows too.
    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    #[inline(always)]
    pub(super) fn last(&self) -> Option<Row> {
        self.rows.last().copied()
    }

    #[inline(always)]
    pub(super) fn push(&mut self, row: Row) {
        debug_assert!(self.last() < Some(row), "a list is sorted");
        self.rows.push(row);
    }

    /// The rows that have not been erased.
    pub(crate) fn iter(&self) -> impl Iterator<Item = Row> {
        let mut previous = 0;
        self.rows.iter().copied().filter(move |row| std::mem::replace(&mut previous, *row) != *row)
    }

    /// The rows from `from` on, with repeats where some were erased.
    #[inline]
    pub(super) fn tail(&self, from: Row) -> &[Row] {
        &self.rows[position(&self.rows, from, self.rows.len().saturating_sub(1))..]
    }

    #[inline(always)]
    pub(super) fn ahead(&self, position: usize, count: usize) -> &[Row] {
        self.rows.get(position..position + count).unwrap_or_default()
    }

    /// How many rows, erased or not, are in this range.
    #[inline(always)]
    pub(crate) fn count(&self, from: Row, to: Row) -> usize {
        let rows = &self.rows[..];
        position(rows, to, rows.len()).saturating_sub(position(rows, from, self.head as usize))
    }

    /// The first visible row from `from` on. `hint` is where that probably is, and is left after it.
    #[inline(always)]
    pub(super) fn next(
        &mut self,
        from: Row,
        hint: &mut u32,
        is_visible: impl Fn(Row) -> bool,
    ) -> Option<Row> {
        let rows = &self.rows[..];
        let mut at = position(rows, from, (*hint).max(self.head) as usize);
        let mut row = *rows.get(at)?;
        if !is_visible(row) {
            (at, row) = self.erase(at, &is_visible)?;
        }
        *hint = at as u32 + 1;
        Some(row)
    }

    /// Appends the live rows before `to`, and erases the dead ones. No row of the list is hidden.
    #[inline(always)]
    pub(super) fn gather(&mut self, to: Row, live: &mut Vec<Row>, is_live: impl Fn(Row) -> bool) {
        let (rows, start) = (&mut self.rows[self.head as usize..], live.len());
        let (mut seen, mut previous) = (0, 0);
        for &row in rows.iter().take_while(|row| **row < to) {
            if row != previous && is_live(row) {
                live.push(row);
            }
            (seen, previous) = (seen + 1, row);
        }
        let erased = seen - (live.len() - start);
        if erased > 0 {
            rows[..erased].fill(0);
            rows[erased..seen].copy_from_slice(&live[start..]);
            self.head += erased as u32;
            if self.head as usize > self.rows.len() / 2 + 1 {
                self.retain(|_| true);
            }
        }
    }

    /// Erases the rows from this position up to the first visible one, and gives that.
    #[inline(never)]
    fn erase(&mut self, start: usize, is_visible: &impl Fn(Row) -> bool) -> Option<(usize, Row)> {
        let (mut at, rows) = (start, &mut self.rows[..]);
        let neighbour = start.checked_sub(1).map_or(0, |left| rows[left]);
        while rows.get(at).is_some_and(|row| !is_visible(*row)) {
            rows[at] = neighbour;
            at += 1;
        }
        let Some(row) = rows.get(at).copied() else {
            let length = if neighbour == 0 { 0 } else { position(rows, neighbour, start) + 1 };
            self.rows.truncate(length);
            self.head = self.head.min(length as u32);
            return None;
        };
        self.head = if neighbour == 0 { at as u32 } else { self.head };
        self.waste += (at - start) as u32;
        if self.waste as usize > self.rows.len() / 2 + 8 {
            self.retain(|_| true);
            at = position(&self.rows, row, 0);
        }
        Some((at, row))
    }

    /// Puts back a row that may have been erased.
    pub(super) fn restore(&mut self, row: Row) {
        let at = position(&self.rows, row, 0);
        if self.rows.get(at) == Some(&row) {
            return;
        }
        let is_erased =
            |at: usize| self.rows[at] == at.checked_sub(1).map_or(0, |it| self.rows[it]);
        match at.checked_sub(1).filter(|left| is_erased(*left)) {
            Some(left) => self.rows[left] = row,
            None => self.rows.insert(at, row),
        }
    }

    pub(super) fn retain(&mut self, is_kept: impl Fn(Row) -> bool) {
        let mut previous = 0;
        self.rows.retain(|row| std::mem::replace(&mut previous, *row) != *row && is_kept(*row));
        (self.waste, self.head) = (0, 0);
    }

    /// All its rows are live.
    pub(super) fn forward(&mut self, forwarding: &Forwarding) {
        self.rows.iter_mut().for_each(|row| *row = forwarding.bound(*row));
        if self.rows.capacity() > 4 * self.rows.len() + (1 << 12) {
            self.rows.shrink_to_fit();
        }
    }

    /// The first row for which `is_before` is false.
    pub(super) fn search(&self, is_before: impl Fn(Row) -> bool) -> Option<Row> {
        self.rows.get(self.rows.partition_point(|row| *row == 0 || is_before(*row))).copied()
    }
}

/// The position of the first row from `from` on. It is quick if that is the hint.
#[inline(always)]
pub(super) fn position(rows: &[Row], from: Row, hint: usize) -> usize {
    let before = if hint == 0 { Some(&0) } else { rows.get(hint - 1) };
    let is_right =
        before.is_some_and(|row| *row < from) && rows.get(hint).is_none_or(|row| *row >= from);
    // Rows that were erased at the head are 0.
    if is_right { hint } else { gallop(rows, from.max(1), hint) }
}

#[inline(never)]
fn gallop(rows: &[Row], from: Row, hint: usize) -> usize {
    match rows {
        [.., last] if *last < from => return rows.len(),
        [.., before, _] if *before < from => return rows.len() - 1,
        [first, ..] if *first < from => {}
        _ => return 0,
    }
    let (mut low, mut high, mut stride) = (hint.min(rows.len()), hint.min(rows.len()), 1);
    while low > 0 && rows[low - 1] >= from {
        (high, low, stride) = (low - 1, low.saturating_sub(stride), 2 * stride);
    }
    while high < rows.len() && rows[high] < from {
        (low, high, stride) = (high + 1, (high + stride).min(rows.len()), 2 * stride);
    }
    low + rows[low..high].partition_point(|row| *row < from)
}

#[test]
fn a_list_reads_as_the_set_of_its_visible_rows() {
    let mut dice = whip_core::dice::Dice::new(1);
    let (mut list, mut visible) = (List::default(), std::collections::BTreeSet::new());
    let (mut end, mut hint, mut found) = (1, 0, 0);
    for _ in 0..20_000 {
        let row = dice.below(end as usize) as Row;
        match dice.below(8) {
            0 => {
                list.push(end);
                visible.insert(end);
                end += 1;
            }
            1 if row > 0 => {
                list.restore(row);
                visible.insert(row);
            }
            2 | 3 => drop(visible.remove(&row)),
            _ => {
                let next = list.next(row, &mut hint, |row| visible.contains(&row));
                assert_eq!(next, visible.range(row..).next().copied());
                found += usize::from(next.is_some());
            }
        }
    }
    assert!(found > 5_000 && list.len() < end as usize);
}
