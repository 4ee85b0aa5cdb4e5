//! An instance's state, in a form that belongs to no kernel.

use crate::Text;
use crate::ir::{BlockId, Ending, Program, Site};
use crate::json::is_default;
use crate::time::Millis;
use crate::value::Value;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::sync::Arc;

/// A fact's assertion ordinal, from 1. Content that is recorded again gets a new one.
pub type FactId = u64;
/// A firing's ordinal, from 1. Discarded firings and tables have one too.
pub type FiringId = u64;
/// An effect's request ordinal, from 1.
pub type EffectId = u64;

/// The version of [`Snapshot`] that this release writes.
pub const SNAPSHOT_VERSION: u32 = 1;

/// All that a started instance holds. Two kernels in the same state export equal snapshots.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub snapshot_version: u32,
    pub timeline: Timeline,
    pub status: InstanceStatus,
    pub terminal: Option<Terminal>,
    /// The inputs that are no facts, without those that are null.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub input: BTreeMap<Text, Value>,
    /// The last ordinals given out, or 0.
    pub last_fact: FactId,
    pub last_firing: FiringId,
    /// The live facts, by ordinal.
    pub facts: Vec<Fact>,
    /// Every admission key seen, and the last fact that it admitted.
    pub admitted: BTreeMap<Text, FactId>,
    /// The facts that were withdrawn and have not been admitted again, by key.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub withdrawn: BTreeMap<Text, Fact>,
    /// The tuples that have fired and whose facts are all live or withdrawn, sorted.
    pub fired: Vec<Tuple>,
    /// The firings whose body requested an effect, by ordinal. No other ever continues.
    pub firings: Vec<Firing>,
    /// Every effect, by ordinal.
    pub effects: Vec<Effect>,
    /// How many settled effects a cache has left out, with their firings. Their ordinals stay taken.
    #[serde(default, skip_serializing_if = "is_default")]
    pub effects_left_out: u64,
    /// The nth begins epoch n. Epoch 0 has the program that the kernel was made with.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revisions: Vec<Revision>,
    /// The state at each checkpoint. Those states have no cuts of their own.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub cuts: BTreeMap<Text, Snapshot>,
}

/// One change of program.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    /// The version that was active before.
    pub replaces: Text,
    pub version: Text,
    pub program: Arc<Program>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub carry: Carry,
}

/// Renamed rules: from each old name to the new one.
pub type Carry = BTreeMap<Text, Text>;

/// What sets one history's effect keys apart from every other's.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timeline {
    pub instance: Text,
    pub generation: u32,
    pub version: Text,
    pub epoch: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InstanceStatus {
    Running,
    Paused,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Terminal {
    pub ending: Ending,
    pub name: Text,
    pub payload: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub id: FactId,
    pub name: Text,
    pub value: Value,
}

/// A firing's identity: its rule, and a fact for each pattern.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tuple {
    pub rule: Text,
    pub facts: Vec<FactId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Firing {
    pub id: FiringId,
    /// As it was named in the firing's epoch.
    pub rule: Text,
    /// The epoch in which it began, whose program it keeps.
    #[serde(default, skip_serializing_if = "is_default")]
    pub epoch: u32,
    /// The facts that it matched, live or not.
    pub facts: Vec<Fact>,
    /// The awaits that were reached and have not run, sorted.
    pub armed: Vec<BlockId>,
    /// The outcome that each committed `after` or notice block saw, sorted by block.
    pub observed: Vec<(BlockId, Outcome)>,
    /// Whether an operator has closed it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cancelled: bool,
}

/// An effect as a commit requests it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Requested {
    pub id: EffectId,
    pub site: Site,
    /// [`crate::keys::effect_key`]: the id that users see, and the provider's idempotency key.
    pub key: Text,
    pub kind: Text,
    pub target: Option<Text>,
    pub input: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Millis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Millis>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub request: Requested,
    pub firing: FiringId,
    pub rule: Text,
    pub status: EffectStatus,
    /// The runs started so far. While the effect is running, the current run's number.
    pub attempts: u32,
    /// Whether `auto-fail` or `service-failure` has acted on this effect.
    pub reported: bool,
    /// Whether a revision has asked a run of it to stop.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cancel_requested: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub notices: BTreeMap<Text, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EffectStatus {
    Queued,
    Blocked(Obstacle),
    Running,
    Settled(Outcome),
}

/// Why a worker cannot run an effect now.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Obstacle {
    pub category: BlockCategory,
    pub detail: Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockCategory {
    Capacity,
    Profile,
    Capability,
    Provider,
}

/// How a notice's name begins if it tells of tokens that a run has cost.
pub const USAGE_NOTICE: &str = "usage ";

/// How an effect ended. In a `settle` command `value` is what the provider gave; in events and
/// state it is what an `after` block's alias holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Settled,
    pub summary: Text,
    #[serde(default)]
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Settled {
    Completed,
    Failed,
    TimedOut,
    Cancelled,
}

impl InstanceStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }
}

impl EffectStatus {
    /// The status as programs and users read it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Blocked(obstacle) => obstacle.category.status(),
            Self::Running => "running",
            Self::Settled(outcome) => outcome.status.name(),
        }
    }
}

impl BlockCategory {
    pub fn status(self) -> &'static str {
        match self {
            Self::Capacity => "blocked_by_capacity",
            Self::Profile => "blocked_by_profile",
            Self::Capability => "blocked_by_capability",
            Self::Provider => "blocked",
        }
    }
}

impl Settled {
    pub fn name(self) -> &'static str {
        match self {
            Self::Completed => "completed",
            Self::Failed => "failed",
            Self::TimedOut => "timed_out",
            Self::Cancelled => "cancelled",
        }
    }

    /// The pattern that matches it in a `case` on an effect.
    pub fn tag(self) -> &'static str {
        match self {
            Self::Completed => "Completed",
            Self::Failed => "Failed",
            Self::TimedOut => "TimedOut",
            Self::Cancelled => "Cancelled",
        }
    }
}
