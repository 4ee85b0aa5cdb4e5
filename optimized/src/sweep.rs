//! Decides when to clear the dead entries out of a collection that is not told when facts are
//! removed.

/// A sweep is due each time a collection has doubled, so it costs a constant for each entry, and
/// the collection stays within twice what was alive at the last one.
#[derive(Default)]
pub(crate) struct Sweep {
    survivors: usize,
}

impl Sweep {
    /// Keeps a collection that hovers near empty from being swept at every turn.
    const SLACK: usize = 4;

    pub(crate) fn is_due(&self, size: usize) -> bool {
        size > 2 * self.survivors + Self::SLACK
    }

    pub(crate) fn done(&mut self, survivors: usize) {
        self.survivors = survivors;
    }
}

/// The capacity that is worth keeping for a collection of this size after a sweep.
pub(crate) fn capacity_for(size: usize) -> usize {
    4 * size + 32
}
