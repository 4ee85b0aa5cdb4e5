//! The moves of a rule other than its firings.

use whip_core::ir::BlockId;
use whip_core::state::{EffectId, FiringId};

/// They sort in the order in which a rule makes them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Move {
    /// A `broken` block is listed as soon as it may be ready, and tested when its turn comes.
    Continue(FiringId, Rank, BlockId),
    Report(EffectId),
}

/// `priority`, among the continuations of one firing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    /// A `quiet`, `broken` or notice block.
    Early,
    Late,
}
