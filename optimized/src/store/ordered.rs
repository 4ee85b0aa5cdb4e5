//! An ordered index on a group, which finds the *oldest* row that meets two bounds.
//!
//! The rows are cut into aligned blocks of 64, 512, 4,096 and so on. A block that is often searched
//! gets sorted, and one binary search then tells whether a search can skip it whole.

use super::Row;
use super::list::position;
use crate::value::compare::accepts;
use crate::value::{Pool, Word};
use std::cmp::Ordering;
use whip_core::ir::CompareOp;

/// The smallest blocks have 2 to this power of rows.
const LEAF_BITS: u32 = 6;
/// Each level's blocks hold 2 to this power of the blocks below.
const LEVEL_BITS: u32 = 3;

/// How each of a row's two keys must stand to a value. A range with one bound has it twice.
pub(super) type Bounds = [(CompareOp, Word); 2];

#[derive(Default)]
pub(super) struct Ordered {
    /// It has every row before this one that was visible in the group when it took them in.
    pub covered: Row,
    rows: Vec<Row>,
    keys: Vec<[Word; 2]>,
    /// The keys again, as [`difficulty`] has them. They rule out most rows quickly.
    rough: Vec<[f64; 2]>,
    levels: Vec<Vec<Block>>,
}

#[derive(Default)]
struct Block {
    /// The first keys, from the one that meets its bound most easily. Beside each is the position of
    /// the row whose second key meets its bound most easily, among the rows so far.
    sorted: Option<Box<[(Word, u32)]>>,
    /// How often it was searched while it was not sorted, or for the sake of a row that is gone.
    visits: u32,
}

/// What a search wants.
pub(super) struct Wanted<'a, F> {
    pub bounds: Bounds,
    pub pool: &'a Pool,
    pub is_visible: F,
    /// Whether blocks are small and sorted at once.
    pub is_eager: bool,
}

impl<F> Wanted<'_, F> {
    #[inline(always)]
    fn meets(&self, which: usize, key: Word) -> bool {
        let (op, bound) = self.bounds[which];
        accepts(op, self.pool.total_order(key, bound))
    }

    /// The key that meets its bound more easily is the less.
    #[inline(always)]
    fn ease(&self, which: usize, left: Word, right: Word) -> Ordering {
        let ordering = self.pool.total_order(left, right);
        if accepts(self.bounds[which].0, Ordering::Less) { ordering } else { ordering.reverse() }
    }
}

/// A key meets no bound that is less difficult. For a string it is NaN.
#[inline(always)]
fn difficulty((op, value): (CompareOp, Word), pool: &Pool) -> f64 {
    if accepts(op, Ordering::Less) { pool.magnitude(value) } else { -pool.magnitude(value) }
}

impl Ordered {
    pub(super) fn push(&mut self, row: Row, keys: Bounds, pool: &Pool) {
        self.rows.push(row);
        self.keys.push(keys.map(|(_, key)| key));
        self.rough.push([difficulty(keys[0], pool), difficulty(keys[1], pool)]);
    }

    /// Makes a row that was hidden count again. Gives false if the index never had it.
    pub(super) fn restore(&mut self, row: Row, is_eager: bool) -> bool {
        let Ok(at) = self.rows.binary_search(&row) else { return row >= self.covered };
        for (blocks, level) in self.levels.iter_mut().zip(0..) {
            blocks.get_mut(at >> bits(level, is_eager)).map(std::mem::take);
        }
        true
    }

    /// The first row in `from..to` that is wanted. It also counts the rows that it looks at.
    #[inline]
    pub(super) fn next(
        &mut self,
        (from, to): (Row, Row),
        hint: &mut u32,
        wanted: &Wanted<impl Fn(Row) -> bool>,
        tried: &mut u64,
    ) -> Option<Row> {
        let leaf = bits(0, wanted.is_eager);
        let (mut at, end) =
            (position(&self.rows, from, *hint as usize), position(&self.rows, to, self.rows.len()));
        let limits =
            [difficulty(wanted.bounds[0], wanted.pool), difficulty(wanted.bounds[1], wanted.pool)];
        while at < end {
            let aligned = at.trailing_zeros().min((self.rows.len() - at).ilog2());
            let mut levels = (0..(aligned + LEVEL_BITS).saturating_sub(leaf) / LEVEL_BITS).rev();
            *tried += 1;
            if let Some(level) = levels.find(|level| !self.may_meet(*level, at, wanted)) {
                at += 1 << bits(level, wanted.is_eager);
                continue;
            }
            let stop = end.min((at | ((1 << leaf) - 1)) + 1);
            for (rough, at) in self.rough[at..stop].iter().zip(at..) {
                if !((rough[0] > limits[0]) | (rough[1] > limits[1]))
                    && wanted.meets(0, self.keys[at][0])
                    && wanted.meets(1, self.keys[at][1])
                    && (wanted.is_visible)(self.rows[at])
                {
                    *hint = at as u32;
                    return Some(self.rows[at]);
                }
            }
            at = stop;
        }
        None
    }

    /// False only if no row of the block that begins at `start` is wanted.
    fn may_meet(
        &mut self,
        level: u32,
        start: usize,
        wanted: &Wanted<impl Fn(Row) -> bool>,
    ) -> bool {
        let size = 1 << bits(level, wanted.is_eager);
        let block = grown(grown(&mut self.levels, level as usize), start / size);
        if let Some(sorted) = &block.sorted {
            let met = match sorted.last() {
                Some((last, _)) if wanted.meets(0, *last) => sorted.len(),
                Some(_) if wanted.meets(0, sorted[0].0) => {
                    sorted.partition_point(|(key, _)| wanted.meets(0, *key))
                }
                _ => return false,
            };
            let easiest = sorted[met - 1].1 as usize;
            let is_met = wanted.meets(1, self.keys[easiest][1]);
            if !is_met || (wanted.is_visible)(self.rows[easiest]) {
                return is_met;
            }
        }
        block.visits += 1;
        // The visits have now cost about as much as a sort.
        if wanted.is_eager || block.visits as usize > size / 32 + 8 {
            let visible = (start..start + size).filter(|at| (wanted.is_visible)(self.rows[*at]));
            let mut sorted: Box<[_]> = visible.map(|at| (self.keys[at][0], at as u32)).collect();
            sorted.sort_by(|left, right| wanted.ease(0, left.0, right.0));
            for at in 1..sorted.len() {
                let [earlier, own] = [at - 1, at].map(|at| sorted[at].1);
                let ease =
                    wanted.ease(1, self.keys[earlier as usize][1], self.keys[own as usize][1]);
                // Of equals the younger is chosen, since it is likely to live the longer.
                sorted[at].1 = if ease.then(own.cmp(&earlier)).is_lt() { earlier } else { own };
            }
            *block = Block { sorted: Some(sorted), visits: 0 };
        }
        true
    }
}

fn bits(level: u32, is_eager: bool) -> u32 {
    level * LEVEL_BITS + if is_eager { 1 } else { LEAF_BITS }
}

fn grown<T: Default>(items: &mut Vec<T>, at: usize) -> &mut T {
    if items.len() <= at {
        items.resize_with(at + 1, T::default);
    }
    &mut items[at]
}
