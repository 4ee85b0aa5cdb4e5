//! The status of an effect or of a run, as users read it.

use serde::{Deserialize, Serialize};
use std::fmt;
use whip_core::state::{BlockCategory, EffectStatus, Settled};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Blocked,
    BlockedByCapacity,
    BlockedByProfile,
    BlockedByCapability,
    Running,
    Completed,
    Failed,
    TimedOut,
    Cancelled,
    /// The run's worker died, and its effect was queued again.
    Lost,
    /// The run's worker died, and no one knows what it did.
    Uncertain,
}

impl From<Settled> for Status {
    fn from(settled: Settled) -> Self {
        match settled {
            Settled::Completed => Self::Completed,
            Settled::Failed => Self::Failed,
            Settled::TimedOut => Self::TimedOut,
            Settled::Cancelled => Self::Cancelled,
        }
    }
}

impl From<&EffectStatus> for Status {
    fn from(status: &EffectStatus) -> Self {
        match status {
            EffectStatus::Queued => Self::Queued,
            EffectStatus::Blocked(obstacle) => match obstacle.category {
                BlockCategory::Capacity => Self::BlockedByCapacity,
                BlockCategory::Profile => Self::BlockedByProfile,
                BlockCategory::Capability => Self::BlockedByCapability,
                BlockCategory::Provider => Self::Blocked,
            },
            EffectStatus::Running => Self::Running,
            EffectStatus::Settled(outcome) => outcome.status.into(),
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(out)
    }
}
