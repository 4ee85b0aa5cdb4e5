//! The variables of `formal/tla/Workspace.tla`. Times are in the model's unit, an hour.

use crate::itf::Json;
use crate::trace::{self, Label};
use serde::Deserialize;
use std::collections::BTreeSet;

pub type Step = trace::Step<Last, World>;

/// The `ttl` and the expiry of a claim that has none.
pub const NEVER: i64 = 0;

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Last {
    pub command: Command,
    #[serde(flatten)]
    pub answer: Answer,
}

impl Label for Last {
    fn has_command_of(&self, other: &Self) -> bool {
        self.command == other.command
    }
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
pub struct Answer {
    /// Empty if the command was accepted.
    pub refusal: String,
    /// An expiry, what remains of a cap, or 1 if a hold was released.
    #[serde(default)]
    pub value: i64,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Command {
    #[serde(flatten)]
    pub action: Action,
    /// The instance, or 0 for the clock.
    #[serde(default)]
    pub by: u32,
    /// Only a write has one.
    pub key: Option<Key>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    /// One that no other write has.
    Fresh,
    /// That of the run which was lost, and of each repeat of it.
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Action {
    Start,
    Wait,
    End,
    Claim { issue: i64, ttl: i64 },
    RenewClaim { issue: i64, ttl: i64 },
    ReleaseClaim { issue: i64 },
    Finish { issue: i64 },
    Acquire { slots: u64, ttl: i64 },
    RenewHold { ttl: i64 },
    ReleaseHold,
    Consume { amount: i64, cap: i64, lag: i64 },
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct World {
    pub shown: Shown,
    pub now: i64,
    /// The model's own rows, which only tell where a counterexample leaves it.
    workspace: Json,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Shown {
    pub issues: Vec<Issue>,
    pub claims: BTreeSet<Claim>,
    pub holds: BTreeSet<Hold>,
    /// Of the counter, in the present period.
    pub used: i64,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Issue {
    pub status: String,
    pub releases: i64,
    /// The open issues that it depends on.
    pub blockers: BTreeSet<i64>,
    pub ready: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub issue: i64,
    pub holder: u32,
    pub expires: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hold {
    pub holder: u32,
    pub expires: i64,
}
