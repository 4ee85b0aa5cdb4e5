//! An ordered index on a memory, which finds the *oldest* member within a range.
//!
//! The positions are cut into aligned blocks of 8, 64, 512 and so on. A block is sorted when it is
//! first asked about, and one binary search then tells whether a search can skip it whole.

use crate::value::compare::total_order;
use crate::value::hash::Digest;
use std::cmp::Ordering;
use whip_core::value::Value;

/// Each level's blocks hold 2 to this power of the blocks below.
const LEVEL_BITS: u32 = 3;

/// A member meets a probe when its `low` is below the probe's, and its `high` above the probe's.
pub(super) struct Extent {
    pub low: Value,
    pub high: Value,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Limit {
    None,
    Inclusive,
    Exclusive,
}

impl Limit {
    #[inline]
    fn allows(self, lesser: &Value, greater: &Value) -> bool {
        match self {
            Self::None => true,
            Self::Inclusive => total_order(lesser, greater).is_le(),
            Self::Exclusive => total_order(lesser, greater).is_lt(),
        }
    }
}

/// The digest of the equalities, the probe's extent, and the limits on `low` and on `high`.
pub(super) type Wanted<'a> = (Digest, &'a Extent, [Limit; 2]);

#[derive(Default)]
pub(super) struct Ranges {
    /// One for each position; `None` where no search can find it.
    keys: Vec<Option<(Digest, Extent)>>,
    levels: Vec<Vec<Option<Block>>>,
}

struct Block {
    /// By digest and then by `low`.
    sorted: Vec<Ranked>,
    /// How often the block could not be skipped only because of a member that has died.
    false_hits: usize,
}

struct Ranked {
    position: u32,
    /// The position with the greatest `high` among this one and those of its digest before it.
    highest: u32,
}

impl Ranges {
    pub(super) fn push(&mut self, key: Option<(Digest, Extent)>) {
        self.keys.push(key);
    }

    pub(super) fn meets(&self, position: usize, (digest, probe, limits): Wanted) -> bool {
        self.keys[position].as_ref().is_some_and(|(each, extent)| {
            *each == digest
                && limits[0].allows(&extent.low, &probe.low)
                && limits[1].allows(&probe.high, &extent.high)
        })
    }

    /// The first live position at or after `from` that meets the probe.
    pub(super) fn next(
        &mut self,
        wanted: Wanted,
        from: usize,
        is_live: &impl Fn(usize) -> bool,
    ) -> Option<usize> {
        let mut position = from;
        while position < self.keys.len() {
            let aligned = position.trailing_zeros().min((self.keys.len() - position).ilog2());
            let mut levels = (1..=aligned / LEVEL_BITS).rev();
            match levels.find(|level| !self.may_meet(*level, position, wanted, is_live)) {
                Some(level) => position += 1 << (level * LEVEL_BITS),
                None if self.meets(position, wanted) && is_live(position) => return Some(position),
                None => position += 1,
            }
        }
        None
    }

    /// False only if no live member of the block that begins at `start` meets the probe.
    fn may_meet(
        &mut self,
        level: u32,
        start: usize,
        wanted: Wanted,
        is_live: &impl Fn(usize) -> bool,
    ) -> bool {
        let bits = level * LEVEL_BITS;
        let kept = grown(grown(&mut self.levels, level as usize - 1), start >> bits);
        let block = kept.get_or_insert_with(|| {
            Block::new(&self.keys, (start..start + (1 << bits)).filter(|at| is_live(*at)))
        });
        let Some(witness) = block.witness(&self.keys, wanted) else { return false };
        if !is_live(witness) {
            block.false_hits += 1;
            // These false hits have now cost as much as sorting the block again without its dead
            // members.
            if block.false_hits << LEVEL_BITS >= 1 << bits {
                *kept = None;
            }
        }
        true
    }
}

fn grown<T: Default>(items: &mut Vec<T>, at: usize) -> &mut T {
    if items.len() <= at {
        items.resize_with(at + 1, T::default);
    }
    &mut items[at]
}

impl Block {
    fn new(keys: &[Option<(Digest, Extent)>], positions: impl Iterator<Item = usize>) -> Self {
        let mut members: Vec<_> =
            positions.filter_map(|at| Some((at as u32, keys[at].as_ref()?))).collect();
        members
            .sort_by(|(_, a), (_, b)| a.0.cmp(&b.0).then_with(|| total_order(&a.1.low, &b.1.low)));
        let mut sorted = Vec::with_capacity(members.len());
        for group in members.chunk_by(|(_, a), (_, b)| a.0 == b.0) {
            let mut highest = &group[0];
            for member in group {
                // Among equals the youngest is chosen, since it is likely to live the longest.
                if total_order(&member.1.1.high, &highest.1.1.high).is_ge() {
                    highest = member;
                }
                sorted.push(Ranked { position: member.0, highest: highest.0 });
            }
        }
        Self { sorted, false_hits: 0 }
    }

    /// A member that meets the probe, though it may have died since the block was sorted.
    fn witness(&self, keys: &[Option<(Digest, Extent)>], wanted: Wanted) -> Option<usize> {
        let (digest, probe, limits) = wanted;
        let low_enough = self.sorted.partition_point(|ranked| {
            keys[ranked.position as usize].as_ref().is_some_and(|key| match key.0.cmp(&digest) {
                Ordering::Equal => limits[0].allows(&key.1.low, &probe.low),
                other => other.is_lt(),
            })
        });
        let highest = self.sorted[..low_enough].last()?.highest as usize;
        let (each, extent) = keys[highest].as_ref()?;
        (*each == digest && limits[1].allows(&probe.high, &extent.high)).then_some(highest)
    }
}
