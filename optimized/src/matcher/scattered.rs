//! A set of tuples of one width, which come in no order.

use super::Ids;
use crate::store::Chains;
use crate::value::hash::{Digest, hash_key};
use hashbrown::HashSet;
use whip_core::state::FactId;

/// Tuples are found by their youngest fact. That is mostly a recent one, so their entries lie close together.
#[derive(Default)]
pub(super) struct Scattered {
    /// End to end, one for each position in `chains`.
    chained: Vec<FactId>,
    chains: Chains,
    /// Those whose chain was full.
    crowded: HashSet<Ids>,
}

impl Scattered {
    const LONGEST_CHAIN: usize = 4;

    pub(super) fn len(&self) -> usize {
        self.chains.len() + self.crowded.len()
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.chains.len() == 0
    }

    #[inline]
    pub(super) fn contains(&self, tuple: &[FactId]) -> bool {
        let mut length = 0;
        for position in self.chains.positions(digest(tuple)) {
            if self.at(position, tuple.len()).iter().eq(tuple) {
                return true;
            }
            length += 1;
        }
        length == Self::LONGEST_CHAIN && self.crowded.contains(tuple)
    }

    /// The tuple is not in the set yet.
    #[inline]
    pub(super) fn insert(&mut self, tuple: &[FactId]) {
        let digest = digest(tuple);
        if self.chains.positions(digest).count() == Self::LONGEST_CHAIN {
            self.crowded.insert(tuple.into());
        } else {
            self.chains.push(Some(digest));
            tuple.iter().for_each(|id| self.chained.push(*id));
        }
    }

    pub(super) fn tuples(&self, width: usize) -> impl Iterator<Item = &[FactId]> {
        let chained = (0..self.chains.len()).map(move |position| self.at(position, width));
        chained.chain(self.crowded.iter().map(Ids::as_slice))
    }

    pub(super) fn retain(&mut self, width: usize, keeps: impl Fn(&[FactId]) -> bool) {
        let all = std::mem::take(self);
        all.tuples(width).filter(|tuple| keeps(tuple)).for_each(|tuple| self.insert(tuple));
    }

    #[inline]
    fn at(&self, position: usize, width: usize) -> &[FactId] {
        &self.chained[position * width..][..width]
    }
}

#[inline]
fn digest(tuple: &[FactId]) -> Digest {
    Digest::new(hash_key(tuple.iter().copied().max()))
}
