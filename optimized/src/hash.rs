//! The hash function of every table in the kernel.

use foldhash::fast::FixedState;
use std::hash::{BuildHasher, Hash};

pub(crate) type Map<K, V> = hashbrown::HashMap<K, V, FixedState>;

#[inline(always)]
pub(crate) fn hash_of(item: impl Hash) -> u64 {
    FixedState::default().hash_one(item)
}

/// Folds a number into a hash.
#[inline(always)]
pub(crate) fn mix(hash: u64, number: u64) -> u64 {
    hash_of((hash, number))
}

/// Half of a hash. A table that keeps one beside each entry can grow without reading its keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Digest(u32);

impl Digest {
    #[inline(always)]
    pub(crate) fn new(hash: u64) -> Self {
        Self((hash ^ hash >> 32) as u32)
    }

    #[inline(always)]
    pub(crate) fn of(number: u64) -> Self {
        Self::new(hash_of(number))
    }

    /// A table finds a bucket by a hash's low bits, and tells neighbours apart by its high ones.
    #[inline(always)]
    pub(crate) fn spread(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
    }
}
