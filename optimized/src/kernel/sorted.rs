//! A set that takes no allocation while it has the few items that most firings need.

use smallvec::SmallVec;

pub(super) struct Sorted<T>(SmallVec<[T; 2]>);

impl<T> Default for Sorted<T> {
    fn default() -> Self {
        Self(SmallVec::new())
    }
}

impl<T> std::ops::Deref for Sorted<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Ord> Sorted<T> {
    /// The least item that is not less than this one.
    pub(super) fn ceiling(&self, item: &T) -> Option<&T> {
        self.0.get(self.0.partition_point(|own| own < item))
    }

    pub(super) fn has(&self, item: &T) -> bool {
        self.ceiling(item) == Some(item)
    }

    /// Adds or removes an item. Gives true if the set has changed.
    pub(super) fn set(&mut self, item: T, is_present: bool) -> bool {
        match self.0.binary_search(&item) {
            Ok(at) if !is_present => drop(self.0.remove(at)),
            Err(at) if is_present => self.0.insert(at, item),
            _ => return false,
        }
        true
    }
}
