//! The result of a run that touched the outside.

use whip_core::Text;
use whip_core::state::{Outcome, Settled};
use whip_core::value::Value;

/// The most that a file or a command's output may hold when it becomes one value.
pub const TEXT_BYTES: usize = 8 << 20;

#[derive(Debug)]
pub struct Ran {
    pub outcome: Outcome,
    /// Each class and value to admit, in the transaction that settles the run.
    pub facts: Vec<(Text, Value)>,
    pub warnings: Vec<String>,
}

impl Ran {
    pub(crate) fn completed(summary: String, value: Value) -> Self {
        Self::ended(Settled::Completed, summary, value)
    }

    pub(crate) fn ended(status: Settled, summary: String, value: Value) -> Self {
        let outcome = Outcome { status, summary: summary.into(), value };
        Self { outcome, facts: vec![], warnings: vec![] }
    }
}
