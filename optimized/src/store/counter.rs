//! A multiset of keys, under the language's equality.

use crate::evaluate::Key;
use crate::value::compare::{equal_rows, hash_row};
use hashbrown::HashTable;
use whip_core::value::Value;

/// The keys of one counter all have the same length.
#[derive(Default)]
pub(super) struct Counter(HashTable<(Key, u64)>);

impl Counter {
    #[inline]
    pub(super) fn count(&self, key: &[Value]) -> u64 {
        if self.0.is_empty() {
            return 0;
        }
        let found = self.0.find(hash_row(key), |(each, _)| equal_rows(each, key));
        found.map_or(0, |(_, count)| *count)
    }

    /// Gives the key's count from before.
    pub(super) fn add(&mut self, key: &[Value]) -> u64 {
        let is_key = |(each, _): &(Key, u64)| equal_rows(each, key);
        let entry = self.0.entry(hash_row(key), is_key, |(each, _)| hash_row(each));
        let (_, count) = entry.or_insert_with(|| (key.into(), 0)).into_mut();
        *count += 1;
        *count - 1
    }

    /// Gives the count that is left.
    pub(super) fn subtract(&mut self, key: &[Value]) -> u64 {
        let entry = self.0.find_entry(hash_row(key), |(each, _)| equal_rows(each, key));
        let Ok(mut entry) = entry else { return 0 };
        entry.get_mut().1 -= 1;
        let left = entry.get().1;
        if left == 0 {
            entry.remove();
        }
        left
    }
}
