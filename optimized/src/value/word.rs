//! Values in eight bytes, which are copied and compared without a look at anything else.

use super::arithmetic::exactly;
use super::compare::equal;
use super::hash::fingerprint;
use std::borrow::Cow;
use whip_core::ir::ArithmeticOp;
use whip_core::value::Value;

/// An int of up to 63 bits, doubled; or, if odd, an entry of the [`Pool`].
///
/// `==` compares the bits. Different words can stand for equal values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Word(pub i64);

impl Word {
    pub(crate) const NULL: Self = Self::pooled(0);

    const fn pooled(entry: usize) -> Self {
        Self(entry as i64 * 2 + 1)
    }

    /// `None` if it is too large.
    #[inline]
    pub(crate) fn int(int: i64) -> Option<Self> {
        int.checked_mul(2).map(Self)
    }

    #[inline]
    pub(crate) fn as_int(self) -> Option<i64> {
        (self.0 & 1 == 0).then_some(self.0 >> 1)
    }

    /// `None` unless both are ints, and so is the result. A sum of doubled ints is the doubled sum.
    #[inline(always)]
    pub(crate) fn calculate(self, op: ArithmeticOp, other: Self) -> Option<Self> {
        let (left, right) = self.as_int().zip(other.as_int())?;
        match op {
            ArithmeticOp::Add => self.0.checked_add(other.0).map(Self),
            ArithmeticOp::Subtract => self.0.checked_sub(other.0).map(Self),
            ArithmeticOp::Multiply => self.0.checked_mul(right).map(Self),
            ArithmeticOp::Divide | ArithmeticOp::Remainder => Self::int(exactly(op, left, right)?),
        }
    }

    #[inline]
    fn entry(self) -> Option<usize> {
        (self.0 & 1 == 1).then_some((self.0 >> 1) as usize)
    }
}

/// The values that do not fit in a word. Each stays for as long as someone holds it.
pub(crate) struct Pool {
    entries: Vec<Entry>,
    vacant: Vec<usize>,
}

struct Entry {
    value: Value,
    fingerprint: u64,
    holders: usize,
}

impl Entry {
    fn new(value: Value) -> Self {
        Self { fingerprint: fingerprint(&value), value, holders: 1 }
    }
}

impl Default for Pool {
    /// The pool itself holds these three, so that all rows can share them.
    fn default() -> Self {
        let shared = [Value::Null, Value::Bool(false), Value::Bool(true)];
        Self { entries: shared.map(Entry::new).into(), vacant: vec![] }
    }
}

impl Pool {
    /// A word for the value, which the caller then holds.
    pub(crate) fn add(&mut self, value: Value) -> Word {
        if let Value::Int(int) = value
            && let Some(word) = Word::int(int)
        {
            return word;
        }
        match value {
            Value::Null => self.hold(Word::NULL),
            Value::Bool(truth) => self.hold(Word::pooled(1 + usize::from(truth))),
            _ => {
                let at = self.vacant.pop().unwrap_or(self.entries.len());
                match self.entries.get_mut(at) {
                    Some(entry) => *entry = Entry::new(value),
                    None => self.entries.push(Entry::new(value)),
                }
                Word::pooled(at)
            }
        }
    }

    #[inline]
    pub(crate) fn hold(&mut self, word: Word) -> Word {
        if let Some(at) = word.entry() {
            debug_assert!(
                self.entries[at].holders > 0,
                "a word is not used after its last release"
            );
            self.entries[at].holders += 1;
        }
        word
    }

    #[inline]
    pub(crate) fn release(&mut self, word: Word) {
        if let Some(at) = word.entry() {
            self.entries[at].holders -= 1;
            if self.entries[at].holders == 0 {
                self.vacate(at);
            }
        }
    }

    #[inline(never)]
    fn vacate(&mut self, at: usize) {
        self.entries[at].value = Value::Null;
        self.vacant.push(at);
    }

    #[inline]
    pub(crate) fn value(&self, word: Word) -> Cow<'_, Value> {
        self.pooled(word).map_or_else(|| Cow::Owned(Value::Int(word.0 >> 1)), Cow::Borrowed)
    }

    /// `None` if the word is an int.
    #[inline]
    pub(crate) fn pooled(&self, word: Word) -> Option<&Value> {
        word.entry().map(|at| &self.entries[at].value)
    }

    #[inline]
    pub(crate) fn fingerprint(&self, word: Word) -> u64 {
        word.entry().map_or((word.0 >> 1) as u64, |at| self.entries[at].fingerprint)
    }

    #[inline(always)]
    pub(crate) fn equal(&self, left: Word, right: Word) -> bool {
        left == right
            || ((left.0 | right.0) & 1 == 1
                && self.fingerprint(left) == self.fingerprint(right)
                && self.equal_pooled(left, right))
    }

    #[inline(never)]
    fn equal_pooled(&self, left: Word, right: Word) -> bool {
        equal(&self.value(left), &self.value(right))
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

    pub(crate) fn values(&self, row: &[Word]) -> impl Iterator<Item = Value> {
        row.iter().map(|word| self.value(*word).into_owned())
    }
}
