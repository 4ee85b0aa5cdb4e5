//! The result of a run that touched the outside.

use crate::facts::Facts;
use whip_core::Text;
use whip_core::catalogue::input::Misfit;
use whip_core::state::{Outcome, Settled};
use whip_core::value::Value;

#[derive(Debug)]
pub struct Ran {
    pub outcome: Outcome,
    /// To admit, in the transaction that settles the run.
    pub facts: Facts,
    pub warnings: Vec<String>,
}

impl Ran {
    pub fn completed(summary: String, value: Value) -> Self {
        Self::ended(Settled::Completed, summary, value)
    }

    pub fn ended(status: Settled, summary: String, value: Value) -> Self {
        Outcome { status, summary: summary.into(), value }.into()
    }
}

/// `class` becomes the code of the run's diagnostic.
pub fn failure(summary: impl Into<Text>, class: &str) -> Outcome {
    let value = Value::object([("error_class", Value::string(class))]);
    Outcome { status: Settled::Failed, summary: summary.into(), value }
}

impl From<Outcome> for Ran {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, facts: Facts::default(), warnings: vec![] }
    }
}

impl From<Misfit> for Ran {
    fn from(misfit: Misfit) -> Self {
        failure(misfit.to_string(), "invalid_input").into()
    }
}
