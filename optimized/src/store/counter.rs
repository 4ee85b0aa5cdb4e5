//! A multiset of keys, under the language's equality.

use crate::value::compare::equal_rows;
use crate::value::hash::{Digest, hash_key, hash_values};
use crate::value::key::{Counted, FewInts, Key};
use hashbrown::HashTable;

/// The keys of one counter all have the same length.
#[derive(Default)]
pub(super) struct Counter {
    all: u64,
    ints: Counts<i64>,
    few_ints: Counts<FewInts>,
    others: Counts<Key>,
}

impl Counter {
    #[inline]
    pub(super) fn has_keys(&self) -> bool {
        !self.others.0.is_empty()
    }

    #[inline]
    pub(super) fn count(&self, key: &Counted) -> u64 {
        match key {
            Counted::All => self.all,
            Counted::Int(int) => self.ints.count(int),
            Counted::Ints(ints) => self.few_ints.count(ints),
            Counted::Values(key) => self.others.count(key),
        }
    }

    /// Gives the key's count from before.
    #[inline(always)]
    pub(super) fn add(&mut self, key: &Counted) -> u64 {
        let count = match key {
            Counted::All => &mut self.all,
            Counted::Int(int) => self.ints.entry(int),
            Counted::Ints(ints) => self.few_ints.entry(ints),
            Counted::Values(key) => self.others.entry(key),
        };
        *count += 1;
        *count - 1
    }

    /// Gives the count that is left.
    #[inline(always)]
    pub(super) fn subtract(&mut self, key: &Counted) -> u64 {
        match key {
            Counted::All => {
                self.all -= 1;
                self.all
            }
            Counted::Int(int) => self.ints.subtract(int),
            Counted::Ints(ints) => self.few_ints.subtract(ints),
            Counted::Values(key) => self.others.subtract(key),
        }
    }
}

trait Countable: Clone {
    fn digest(&self) -> Digest;
    fn equals(&self, other: &Self) -> bool;
}

impl Countable for i64 {
    fn digest(&self) -> Digest {
        Digest::new(hash_key([*self as u64]))
    }

    fn equals(&self, other: &Self) -> bool {
        self == other
    }
}

impl Countable for FewInts {
    fn digest(&self) -> Digest {
        Digest::new(hash_key(self.map(|int| int as u64)))
    }

    fn equals(&self, other: &Self) -> bool {
        self == other
    }
}

impl Countable for Key {
    fn digest(&self) -> Digest {
        Digest::new(hash_values(self))
    }

    fn equals(&self, other: &Self) -> bool {
        equal_rows(self, other)
    }
}

#[derive(Default)]
struct Counts<K>(HashTable<(K, u64)>);

impl<K: Countable> Counts<K> {
    fn count(&self, key: &K) -> u64 {
        let found = self.0.find(key.digest().spread(), |(each, _)| each.equals(key));
        found.map_or(0, |(_, count)| *count)
    }

    fn entry(&mut self, key: &K) -> &mut u64 {
        let is_key = |(each, _): &(K, u64)| each.equals(key);
        let entry = self.0.entry(key.digest().spread(), is_key, |(each, _)| each.digest().spread());
        &mut entry.or_insert_with(|| (key.clone(), 0)).into_mut().1
    }

    fn subtract(&mut self, key: &K) -> u64 {
        let entry = self.0.find_entry(key.digest().spread(), |(each, _)| each.equals(key));
        let Ok(mut entry) = entry else { return 0 };
        entry.get_mut().1 -= 1;
        let left = entry.get().1;
        if left == 0 {
            entry.remove();
        }
        left
    }
}
