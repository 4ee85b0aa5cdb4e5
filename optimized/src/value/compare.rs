//! `equal` and `order`, and the total order that indexes need to agree with them.

use super::{Pool, View, Word};
use std::cmp::Ordering;
use whip_core::ir::CompareOp;

/// 2^63: the ints are the whole numbers from its negative up to, but not including, it.
const INT_BOUND: f64 = -(i64::MIN as f64);

/// The int with exactly this value, if there is one.
#[inline]
pub(crate) fn exact_int(float: f64) -> Option<i64> {
    let int = float as i64;
    (int as f64 == float && float < INT_BOUND).then_some(int)
}

#[inline(always)]
pub(crate) fn accepts(op: CompareOp, ordering: Ordering) -> bool {
    // Each operator has one bit for each of less, equal and greater, since a table is quicker than
    // a branch.
    let accepted: u8 = match op {
        CompareOp::Less => 0b001,
        CompareOp::Equal => 0b010,
        CompareOp::LessOrEqual => 0b011,
        CompareOp::Greater => 0b100,
        CompareOp::NotEqual => 0b101,
        CompareOp::GreaterOrEqual => 0b110,
    };
    accepted >> (ordering as i8 + 1) & 1 == 1
}

impl Pool {
    #[inline(always)]
    pub(crate) fn equal(&self, left: Word, right: Word) -> bool {
        // An int has no other spelling than as a float, and a string has none at all.
        let is_decided = left.0 & right.0 & 1 == 1 || left.is_text() || right.is_text();
        left == right
            || (!is_decided
                && match (left.as_float(), right.as_float()) {
                    (Some(left), Some(right)) => left == right,
                    _ => self.equal_respelled(left, right),
                })
    }

    #[inline(never)]
    fn equal_respelled(&self, left: Word, right: Word) -> bool {
        let alike = |left: &[Word], right: &[Word]| {
            left.len() == right.len() && self.equal_rows(left, right)
        };
        self.fingerprint(left) == self.fingerprint(right)
            && match (self.view(left), self.view(right)) {
                (View::Array(left), View::Array(right)) => alike(left, right),
                (View::Object(left), View::Object(right)) => {
                    alike(left.as_flattened(), right.as_flattened())
                }
                _ => self.order(left, right) == Some(Ordering::Equal),
            }
    }

    #[inline(always)]
    pub(crate) fn equal_rows(&self, left: &[Word], right: &[Word]) -> bool {
        for (left, right) in left.iter().zip(right) {
            if !self.equal(*left, *right) {
                return false;
            }
        }
        true
    }

    /// `None` unless both are numbers, strings, times or durations.
    #[inline(always)]
    pub(crate) fn order(&self, left: Word, right: Word) -> Option<Ordering> {
        if left.0 & right.0 & 1 == 1 {
            return Some((left.0 as i64).cmp(&(right.0 as i64)));
        }
        match (left.as_float(), right.as_float()) {
            (Some(left), Some(right)) => Some(order_floats(left, right)),
            _ => self.order_any(left, right),
        }
    }

    #[inline(never)]
    fn order_any(&self, left: Word, right: Word) -> Option<Ordering> {
        if left.is_text() && right.is_text() {
            // UTF-8 sorts by code point.
            return Some(self.bytes(left).cmp(self.bytes(right)));
        }
        Some(match (self.view(left), self.view(right)) {
            (View::Int(left), View::Int(right)) => left.cmp(&right),
            (View::Float(left), View::Float(right)) => order_floats(left, right),
            (View::Int(int), View::Float(float)) => order_mixed(int, float),
            (View::Float(float), View::Int(int)) => order_mixed(int, float).reverse(),
            (View::Time(left), View::Time(right)) => left.nanos().cmp(&right.nanos()),
            (View::Duration(left), View::Duration(right)) => left.nanos().cmp(&right.nanos()),
            _ => return None,
        })
    }

    /// `None` if the operands have no order, and neither is null.
    #[inline(always)]
    pub(crate) fn compare(&self, op: CompareOp, left: Word, right: Word) -> Option<bool> {
        match op {
            CompareOp::Equal => Some(self.equal(left, right)),
            CompareOp::NotEqual => Some(!self.equal(left, right)),
            _ => match self.order(left, right) {
                Some(ordering) => Some(accepts(op, ordering)),
                None => (left == Word::NULL || right == Word::NULL).then_some(false),
            },
        }
    }

    /// Extends [`Self::order`] to all values: by kind first, with all that has no order lowest and tied.
    #[inline(always)]
    pub(crate) fn total_order(&self, left: Word, right: Word) -> Ordering {
        self.order(left, right).unwrap_or_else(|| self.rank(left).cmp(&self.rank(right)))
    }

    /// Values have an order if they have one rank, and that is not 0.
    pub(crate) fn rank(&self, word: Word) -> u8 {
        match self.view(word) {
            View::Null | View::Bool | View::Array(_) | View::Object(_) => 0,
            View::Int(_) | View::Float(_) => 1,
            View::Text(_) => 2,
            View::Time(_) => 3,
            View::Duration(_) => 4,
        }
    }

    /// A float that never falls as a number, time or duration rises. For any other value it is NaN.
    #[inline(always)]
    pub(crate) fn magnitude(&self, word: Word) -> f64 {
        word.as_float()
            .or(word.as_int().map(|int| int as f64))
            .unwrap_or_else(|| self.pooled_magnitude(word))
    }

    #[inline(never)]
    fn pooled_magnitude(&self, word: Word) -> f64 {
        match self.view(word) {
            View::Int(int) => int as f64,
            View::Float(float) => float,
            View::Time(time) => time.nanos() as f64,
            View::Duration(duration) => duration.nanos() as f64,
            _ => f64::NAN,
        }
    }
}

#[inline(always)]
fn order_floats(left: f64, right: f64) -> Ordering {
    (i8::from(left > right) - i8::from(left < right)).cmp(&0)
}

/// Rounding keeps the order of an int and a float, unless it makes them equal. The float is then whole.
fn order_mixed(int: i64, float: f64) -> Ordering {
    order_floats(int as f64, float)
        .then_with(|| exact_int(float).map_or(Ordering::Less, |whole| int.cmp(&whole)))
}
