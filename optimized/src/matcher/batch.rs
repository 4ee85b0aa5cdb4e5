//! Joins a few new rows at once, and keeps their tuples in a *batch*.
//!
//! A seek meets tuples in their order, and can stop at each. That costs several times what plain nested
//! loops do, which can also start from the new row. But they may find tuples that never fire, so a
//! rule pays for them from a *budget*, and uses seeks while it is in debt.

use super::agenda::Agenda;
use crate::store::{FIRST_PATTERN, Forwarding, Lookup, Row, Store};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// A rule with more patterns has no batch.
pub(super) const WIDTH: usize = crate::store::LEAST_REGISTERS - FIRST_PATTERN;

/// The candidates that a new row or a firing pays for. Wasted work is fined at this rate too.
const INCOME: usize = 16;
/// A row may try this many candidates beyond the budget.
const OVERDRAFT: usize = 256;
/// A batch with this many tuples takes no more rows, and no row may try more candidates.
const MOST: usize = 1 << 15;
/// The first pattern's rows are joined until the batch has this many tuples.
const ENOUGH: usize = 32;

/// Past the rule's patterns it may have any rows.
pub(super) type Tuple = [Row; WIDTH];

#[derive(Default)]
pub(super) struct Batch {
    /// The tuples that came in order, from `next` on, and the others.
    sorted: Vec<Tuple>,
    next: usize,
    heap: BinaryHeap<Reverse<Tuple>>,
    /// The rows that the loops in progress have yet to try.
    candidates: Vec<Row>,
    budget: i64,
    income: i64,
}

#[inline(always)]
pub(super) fn registers(store: &mut Store) -> &mut Tuple {
    store.rows[FIRST_PATTERN..].first_chunk_mut().expect("there are that many")
}

impl Batch {
    pub(super) fn new(store: &Store) -> Self {
        Self { income: store.switches.threshold(INCOME).max(1) as i64, ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn earn(&mut self, times: i64) {
        self.budget += times * self.income;
    }

    #[inline(always)]
    pub(super) fn oldest(&self) -> Option<&Tuple> {
        match (self.sorted.get(self.next), self.heap.peek()) {
            (own, Some(Reverse(other))) if own.is_none_or(|own| other < own) => Some(other),
            (own, _) => own,
        }
    }

    /// Drops the oldest tuple.
    #[inline(always)]
    pub(super) fn pass(&mut self) {
        match self.heap.peek() {
            Some(other) if self.sorted.get(self.next).is_none_or(|own| other.0 < *own) => {
                self.heap.pop();
            }
            _ => self.next += 1,
        }
    }

    pub(super) fn len(&self) -> usize {
        self.sorted.len() + self.heap.len()
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &Tuple> {
        self.sorted[self.next..].iter().chain(self.heap.iter().map(|it| &it.0))
    }

    pub(super) fn clear(&mut self) {
        (self.sorted, self.next, self.heap) = Default::default();
    }

    pub(super) fn forward(&mut self, width: usize, forwarding: &Forwarding) {
        let mut kept = Vec::from_iter(self.iter().copied());
        kept.retain_mut(|tuple| {
            tuple[..width].iter_mut().all(|row| forwarding.live(*row).map(|it| *row = it).is_some())
        });
        kept.sort();
        self.clear();
        self.sorted = kept;
    }
}

impl Agenda {
    /// Joins a pattern's rows from `low` on, with the other patterns in the order of `steps`. It moves
    /// the horizon past those that it has dealt with.
    #[inline(always)]
    pub(super) fn join(
        &mut self,
        own: usize,
        mut low: Row,
        steps: &[(usize, Lookup)],
        store: &mut Store,
    ) {
        let (memory, batch) = (self.horizons[own].memory, &mut self.batch);
        if batch.next == batch.sorted.len() {
            batch.sorted.clear();
            batch.next = 0;
        } else if 2 * batch.next > batch.sorted.len() + ENOUGH {
            batch.sorted.drain(..std::mem::take(&mut batch.next));
        }
        let (start, high) = (batch.sorted.len(), store.memories[memory].end);
        while low < high {
            let Some(row) = store.first_from(memory, low, &mut self.horizons[own].position) else {
                low = high;
                break;
            };
            store.rows[FIRST_PATTERN + own] = row;
            store.tried += 1;
            if !self.join_row(steps, store) {
                self.seek_with(own, (row, high), store);
                low = high;
                break;
            }
            low = row + 1;
            if own == 0 && self.batch.sorted.len() > ENOUGH * usize::from(!self.is_fickle) {
                break;
            }
        }
        self.horizons[own].noticed = low;
        let Batch { sorted, heap, next, .. } = &mut self.batch;
        if sorted.len() > start + 1 {
            sorted[start..].sort_unstable();
        }
        if (*next + 1..sorted.len()).contains(&start) && sorted[start] < sorted[start - 1] {
            heap.extend(sorted.drain(start..).map(Reverse));
        }
    }

    /// Gives false, and adds no tuple, if the budget does not suffice.
    #[inline(always)]
    fn join_row(&mut self, steps: &[(usize, Lookup)], store: &mut Store) -> bool {
        self.batch.earn(1);
        let (budget, before, count) = (self.batch.budget, store.tried, self.batch.sorted.len());
        let allowed = budget.min(MOST as i64) + store.switches.threshold(OVERDRAFT) as i64;
        let is_done = budget >= 0
            && self.batch.len() < MOST
            && self.extend(steps, before + allowed as u64, store);
        let tried = (store.tried - before) as i64;
        if is_done {
            self.batch.budget -= tried;
        } else {
            self.batch.earn(-tried);
            self.batch.sorted.truncate(count);
        }
        is_done
    }

    /// Nested loops, which give false once the count of tried candidates is past the limit.
    fn extend(&mut self, steps: &[(usize, Lookup)], limit: u64, store: &mut Store) -> bool {
        let [(pattern, lookup), rest @ ..] = steps else { unreachable!("there are two patterns") };
        let start = self.batch.candidates.len();
        lookup.gather(store, self.horizons[*pattern].noticed, &mut self.batch.candidates);
        let mut is_done = store.tried <= limit;
        if !rest.is_empty() {
            is_done = is_done
                && (start..self.batch.candidates.len()).all(|at| {
                    store.rows[FIRST_PATTERN + pattern] = self.batch.candidates[at];
                    self.extend(rest, limit, store)
                });
        } else if is_done {
            let Batch { sorted, candidates, .. } = &mut self.batch;
            for row in &candidates[start..] {
                sorted.push(*registers(store));
                sorted.last_mut().expect("it was pushed")[*pattern] = *row;
            }
        }
        self.batch.candidates.truncate(start);
        is_done
    }
}
