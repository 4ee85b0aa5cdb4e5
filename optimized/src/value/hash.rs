//! Hashes that agree with [`equal`](super::compare::equal).

use super::compare::exact_int;
use foldhash::fast::FixedState;
use std::hash::{BuildHasher, BuildHasherDefault, Hasher};
use whip_core::value::Value;

/// These bits of a key's first value go into its hash unmixed. Sixteen consecutive ids then land
/// next to each other in a table, and share cache lines.
const UNMIXED: u64 = 0b1111;

/// Stands for a value in a hash. An int stands for itself.
#[inline]
pub(crate) fn fingerprint(value: &Value) -> u64 {
    match value {
        Value::Int(int) => *int as u64,
        _ => fingerprint_any(value),
    }
}

fn fingerprint_any(value: &Value) -> u64 {
    let state = FixedState::default();
    match value {
        Value::Null => state.hash_one("null"),
        Value::Bool(truth) => state.hash_one(truth),
        Value::Int(int) => *int as u64,
        Value::Float(float) => match exact_int(*float) {
            Some(int) => int as u64,
            None => state.hash_one(float.to_bits()),
        },
        Value::String(text) => state.hash_one(text),
        Value::Time(time) => state.hash_one(time.nanos()),
        Value::Duration(duration) => state.hash_one(duration.nanos()),
        Value::Array(items) => items.iter().fold(state.hash_one(items.len()), hash),
        Value::Object(object) => object
            .fields()
            .iter()
            .fold(0, |seed, (name, field)| hash(FixedState::with_seed(seed).hash_one(name), field)),
    }
}

#[inline]
pub(crate) fn mix(seed: u64, number: u64) -> u64 {
    FixedState::with_seed(seed).hash_one(number)
}

/// Folds a value into a hash.
#[inline]
pub(crate) fn hash(seed: u64, value: &Value) -> u64 {
    mix(seed, fingerprint(value))
}

/// The hash of a key, from the fingerprints of its values.
#[inline]
pub(crate) fn hash_key(fingerprints: impl IntoIterator<Item = u64>) -> u64 {
    let mut fingerprints = fingerprints.into_iter();
    let first = fingerprints.next().unwrap_or(0);
    fingerprints.fold(mix(0, first >> UNMIXED.count_ones()), mix) & !UNMIXED | first & UNMIXED
}

/// Like [`hash_key`], but keys are neighbours if their first two values are both near.
#[inline(always)]
pub(crate) fn hash_row(fingerprints: impl IntoIterator<Item = u64>) -> u64 {
    let mut fingerprints = fingerprints.into_iter();
    let [first, second] = [(); 2].map(|()| fingerprints.next().unwrap_or(0));
    let tile = fingerprints.fold(mix(mix(0, first >> 2), second >> 2), mix);
    tile << 4 | (first & 3) << 2 | second & 3
}

pub(crate) fn hash_values(key: &[Value]) -> u64 {
    hash_key(key.iter().map(fingerprint))
}

/// The low half of a hash. Tables that keep a hash beside every fact use it to save memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Digest(u32);

impl Digest {
    #[inline]
    pub(crate) fn new(hash: u64) -> Self {
        Self(hash as u32)
    }

    /// A hash table finds a bucket by a hash's low bits, and tells its neighbours apart by the high ones.
    #[inline]
    pub(crate) fn spread(self) -> u64 {
        u64::from(self.0.wrapping_mul(0x9e37_79b9)) << 32 | u64::from(self.0)
    }
}

/// A map whose keys are hashes already.
pub(crate) type ByHash<V> = hashbrown::HashMap<u64, V, BuildHasherDefault<Spreader>>;

#[derive(Default)]
pub(crate) struct Spreader(u64);

impl Hasher for Spreader {
    fn write(&mut self, _: &[u8]) {
        unreachable!("each key is one u64")
    }

    #[inline]
    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }

    #[inline]
    fn finish(&self) -> u64 {
        Digest::new(self.0).spread()
    }
}
