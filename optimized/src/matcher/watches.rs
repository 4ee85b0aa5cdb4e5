//! Where open `broken` blocks wait for their conditions to change.
//!
//! The firings that give one part of a condition the same inputs pass or fail it together, so they
//! share a watch. While that part is not known to hold, the oldest of them has a move listed.

use super::waiting::{Barrier, Closing};
use super::{Inputs, Matcher, Move};
use crate::compile::{Rank, RuleId};
use crate::hash::{Map, hash_of};
use crate::store::Need;
use crate::value::Marks;
use smallvec::SmallVec;
use std::collections::BTreeSet;
use whip_core::ir::BlockId;
use whip_core::state::FiringId;

/// A hash of the watch's part and inputs, or a number soon after it if that is taken.
pub(super) type WatchId = u64;

/// An armed `broken` block whose effect is pending.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub rule: RuleId,
    pub heir: RuleId,
    pub firing: FiringId,
    pub block: BlockId,
}

#[derive(Default)]
pub(super) struct Watches {
    by_id: Map<WatchId, Watch>,
    /// A watch for each part of the block's condition.
    by_region: Map<(FiringId, BlockId), SmallVec<[WatchId; 2]>>,
}

struct Watch {
    /// The rule, the block and the part of its condition.
    part: (RuleId, BlockId, usize),
    heir: RuleId,
    inputs: Inputs,
    /// A watch is removed when its last firing leaves, so this is never empty.
    firings: BTreeSet<FiringId>,
    /// Set while the part is known to hold.
    closing: Option<Closing>,
}

impl Watch {
    /// While the part is not known to hold, the move of its oldest firing must be on the list.
    fn pending_move(&self) -> Option<Move> {
        let oldest = self.firings.first().filter(|_| self.closing.is_none())?;
        Some(Move::Continue(*oldest, Rank::Early, self.part.1))
    }
}

impl Watches {
    pub(super) fn is_closed_by(&self, id: WatchId, closing: Closing) -> bool {
        self.by_id.get(&id).is_some_and(|watch| watch.closing == Some(closing))
    }

    pub(super) fn ids(&self) -> Vec<WatchId> {
        self.by_id.keys().copied().collect()
    }

    pub(super) fn weight(&self) -> usize {
        16 * self.by_id.len()
    }

    pub(super) fn mark(&self, marks: &mut Marks) {
        self.by_id.values().for_each(|watch| marks.mark(&watch.inputs));
    }

    fn find_or_add(
        &mut self,
        region: Region,
        part: usize,
        inputs: Inputs,
    ) -> (WatchId, &mut Watch) {
        let (part, heir) = ((region.rule, region.block, part), region.heir);
        let mut id = hash_of((part, &inputs));
        while self.by_id.get(&id).is_some_and(|watch| watch.part != part || watch.inputs != inputs)
        {
            id = id.wrapping_add(1);
        }
        let empty = || Watch { part, heir, inputs, firings: BTreeSet::new(), closing: None };
        (id, self.by_id.entry(id).or_insert_with(empty))
    }
}

impl Matcher {
    pub(super) fn open_watch(&mut self, id: WatchId) {
        let watch = self.watches.by_id.get_mut(&id).expect("it has a firing");
        watch.closing = None;
        if let (heir, Some(pending_move)) = (watch.heir, watch.pending_move()) {
            self.list(heir, pending_move, true);
        }
    }

    /// Starts watching a region. `inputs` has the values that each part of its condition reads from
    /// the firing.
    pub(crate) fn watch(&mut self, region: Region, inputs: Vec<Inputs>) {
        let mut ids = SmallVec::new();
        for (part, inputs) in inputs.into_iter().enumerate() {
            let (id, watch) = self.watches.find_or_add(region, part, inputs);
            watch.firings.insert(region.firing);
            ids.push(id);
            if let Some(pending_move) = watch.pending_move() {
                self.list(region.heir, pending_move, true);
            }
        }
        self.watches.by_region.insert((region.firing, region.block), ids);
    }

    pub(crate) fn unwatch(&mut self, Region { heir, firing, block, .. }: Region) {
        let Some(ids) = self.watches.by_region.remove(&(firing, block)) else { return };
        self.list(heir, Move::Continue(firing, Rank::Early, block), false);
        for id in ids {
            let watch = self.watches.by_id.get_mut(&id).expect("a watch outlasts its firings");
            watch.firings.remove(&firing);
            if watch.firings.is_empty() {
                self.watches.by_id.remove(&id);
            } else if let Some(pending_move) = watch.pending_move() {
                self.list(heir, pending_move, true);
            }
        }
    }

    /// The parts of the region's condition that are not known to hold. There are none if the region
    /// is not watched.
    pub(crate) fn untested_parts(&self, region: Region) -> impl Iterator<Item = usize> {
        let ids = self.watches.by_region.get(&(region.firing, region.block)).into_iter().flatten();
        let watches = ids.map(|id| &self.watches.by_id[id]);
        watches.filter(|watch| watch.closing.is_none()).map(|watch| watch.part.2)
    }

    /// Takes a region's move off the list, because its untested parts have been found to hold. Each
    /// now waits for its signals.
    pub(crate) fn mark_holding(&mut self, region: Region, parts: Vec<(usize, Vec<Need>)>) {
        for (part, needs) in parts {
            let id = self.watches.by_region[&(region.firing, region.block)][part];
            let watch = self.watches.by_id.get_mut(&id).expect("a watch outlasts its firings");
            watch.closing = Some(self.waiting.add(region.heir, Barrier::Watch(id), &needs));
        }
        self.list(region.heir, Move::Continue(region.firing, Rank::Early, region.block), false);
    }
}
