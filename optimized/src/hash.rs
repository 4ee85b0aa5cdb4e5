//! The hash function of every table in the kernel.

use foldhash::fast::FixedState;
use std::hash::{BuildHasher, Hash, Hasher};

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

/// Like [`mix`], but neighbouring ints or strings get neighbouring buckets. They are often used one
/// after another, and then share a line of the cache.
#[inline(always)]
pub(crate) fn mix_near(hash: u64, word: u64) -> u64 {
    let shift = if word & 1 == 1 { 1 } else { 3 };
    let near = word >> shift & 7;
    // The high bits, which tell neighbours apart, must differ in either half.
    mix(hash, word ^ near << shift).wrapping_add(near * (1 | 1 << 29 | 1 << 61))
}

/// Half of a hash. A table that keeps one beside each entry can grow without reading its keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Digest(u32);

impl Digest {
    #[inline(always)]
    pub(crate) fn new(hash: u64) -> Self {
        Self(hash as u32)
    }

    /// A table finds a bucket by a hash's low bits, and tells neighbours apart by its high ones.
    #[inline(always)]
    pub(crate) fn spread(self) -> u64 {
        u64::from(self.0) << 32 | u64::from(self.0)
    }
}

/// For keys that are hashes already.
#[derive(Default)]
pub(crate) struct Unhashed(u64);

impl Hasher for Unhashed {
    fn write(&mut self, _: &[u8]) {
        unreachable!("a hash is a u64")
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
