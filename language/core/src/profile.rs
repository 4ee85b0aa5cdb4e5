//! What a kernel reports of its own work, for `whip dev --profile`.

use crate::Text;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// By workflow and rule. All the kernels of one run add to it.
pub type Profile = Arc<Mutex<BTreeMap<(Text, Text), RuleCost>>>;

#[derive(Clone, Debug, Default)]
pub struct RuleCost {
    pub firings: u64,
    /// The candidates that its searches and queries have looked at.
    pub tried: u64,
    /// Spent on finding and committing its moves.
    pub time: Duration,
    pub reads: BTreeSet<Read>,
}

/// One way in which a rule finds facts.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Read {
    /// Whether a query reads them, and not a pattern.
    pub query: bool,
    pub facts: Text,
    pub method: Method,
    /// The fields that an index or tally is keyed by.
    pub keys: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Oldest first, with no condition on other facts.
    Walk,
    /// Every fact is tested against the others, since no index serves the condition.
    Scan,
    Hash,
    Ordered,
    Tally,
}
