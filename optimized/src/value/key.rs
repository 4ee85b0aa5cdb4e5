//! The forms in which a few values serve as the key of a hash table.

use super::compare::{exact_int, identical};
use super::hash::{hash_key, hash_values, mix};
use smallvec::SmallVec;
use whip_core::value::Value;

pub(crate) type Key = SmallVec<[Value; 1]>;

/// A key of up to three ints, padded with zeros.
pub(crate) type FewInts = [i64; 3];

/// What a count is kept under. The usual keys have forms that need no `Value`.
pub(crate) enum Counted {
    /// The empty key.
    All,
    Int(i64),
    Ints(FewInts),
    Values(Key),
}

impl Counted {
    pub(crate) fn new(key: Key) -> Self {
        let mut ints = FewInts::default();
        for (at, value) in key.iter().enumerate() {
            let int = match *value {
                Value::Int(int) => Some(int),
                Value::Float(float) => exact_int(float),
                _ => None,
            };
            let Some((cell, int)) = ints.get_mut(at).zip(int) else { return Self::Values(key) };
            *cell = int;
        }
        match key.len() {
            0 => Self::All,
            1 => Self::Int(ints[0]),
            _ => Self::Ints(ints),
        }
    }

    #[inline]
    pub(crate) fn hash(&self) -> u64 {
        match self {
            Self::All => 0,
            Self::Int(int) => hash_key([*int as u64]),
            Self::Ints(ints) => hash_key(ints.map(|int| int as u64)),
            Self::Values(key) => hash_values(key),
        }
    }
}

/// The values that a test reads from a tuple. Two are equal only if no expression can tell them
/// apart, so the test must give both the same verdict.
pub(crate) enum Inputs {
    Ints(FewInts),
    Values(Key),
}

impl Inputs {
    /// The test's number is mixed in, so that the gates of different tests can share a table.
    #[inline]
    pub(crate) fn hash(&self, test: usize) -> u64 {
        mix(0, test as u64)
            ^ match self {
                Self::Ints(ints) => hash_key(ints.map(|int| int as u64)),
                Self::Values(values) => hash_values(values),
            }
    }
}

impl PartialEq for Inputs {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Ints(own), Self::Ints(other)) => own == other,
            (Self::Values(own), Self::Values(other)) => {
                own.iter().zip(other).all(|(own, other)| identical(own, other))
            }
            _ => false,
        }
    }
}
