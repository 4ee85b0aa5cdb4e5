//! The commands of an operator whose effect the instance's state decides.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use whip_core::Text;
use whip_core::ir::Site;

/// It counts from the moment that it is tried, since a secret may decide whether it succeeds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Act {
    /// Goes back to a cut.
    Restore,
    /// Runs the effect of this rule and site again, so that it may come late and end twice.
    Retry(Text, Site),
    /// Names an event or a firing by its number, or stops after a number of firings.
    Count,
}

/// Each with the workflow of the instance that it was tried on.
pub type Acts = BTreeSet<(Text, Act)>;

/// What a secret decides of the first workflow's instance, apart from what it writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hidden {
    /// Whether it is still running, and so whether it takes a revision.
    pub ending: bool,
    /// What a restore or a command with a number has done to it.
    pub acts: bool,
}
