//! What a search has found.

use super::reads::Reads;
use super::story::{End, Story};
use serde::Serialize;
use serde_json::{Value as Json, json};
use std::collections::BTreeSet;
use whip_core::Text;
use whip_core::command::Command;
use whip_core::ir::Program;

#[derive(Debug, Serialize)]
pub struct Report {
    pub workflow: Text,
    /// The distinct states in which the instance has not finished.
    pub states: u64,
    /// What kept the search from seeing everything.
    pub bounds: BTreeSet<Bound>,
    pub terminals: Vec<Reached>,
    pub findings: Vec<Finding>,
    pub unfired: Vec<Unfired>,
    pub not_varied: [&'static str; 5],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    States,
    Depth,
    Firings,
    Seconds,
    Memory,
    /// Some result has too many values.
    Values,
}

#[derive(Debug, Serialize)]
pub struct Reached {
    #[serde(flatten)]
    pub end: End,
    /// The first few distinct ones.
    pub payloads: Vec<Json>,
    #[serde(flatten)]
    pub witness: Witness,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub problem: Problem,
    #[serde(flatten)]
    pub witness: Witness,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Problem {
    /// Stalls are one finding if they come after the same discarded commit, or else last outcome.
    Stall {
        after: String,
    },
    Assertion {
        assertion: Text,
    },
}

/// A shortest schedule.
#[derive(Debug, Serialize)]
pub struct Witness {
    #[serde(flatten)]
    pub told: Story,
    pub schedule: Vec<Command>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Unfired {
    pub rule: Text,
    pub why: Why,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Why {
    Never,
    OutsideInput,
    Bound,
}

impl Finding {
    /// The `NAME.json` of a suite case that ends as the schedule does.
    pub fn case(&self, workflow: &str) -> Json {
        let Witness { told, schedule } = &self.witness;
        let about = match &self.problem {
            Problem::Stall { after } => format!("{workflow} stalls after {after}."),
            Problem::Assertion { assertion } => format!("In {workflow}, `{assertion}` is false."),
        };
        let expect = json!({"status": told.status, "terminal": told.terminal});
        json!({"about": about, "root": workflow, "schedule": schedule, "expect": expect})
    }
}

#[derive(Default)]
pub(super) struct Progress {
    pub states: u64,
    pub bounds: BTreeSet<Bound>,
    pub terminals: Vec<Reached>,
    pub findings: Vec<Finding>,
    pub fired: BTreeSet<Text>,
}

impl Progress {
    pub fn report(self, program: &Program) -> Report {
        let Self { states, bounds, terminals, findings, fired } = self;
        let reads = Reads::of(program);
        let swayed = reads.swayed_from_outside(program);
        let unfired =
            program.rules.iter().filter(|rule| !rule.table && !fired.contains(&rule.name));
        let why = |rule| match (swayed.contains(rule), bounds.is_empty()) {
            (true, _) => Why::OutsideInput,
            (false, true) => Why::Never,
            (false, false) => Why::Bound,
        };
        let unfired =
            unfired.map(|it| Unfired { rule: it.name.clone(), why: why(&it.name) }).collect();
        let not_varied = [
            "the start input",
            "strings, numbers, times, and lists past one item",
            "signals, messages and issues, but for the moments of those given",
            "the order among one rule's ready tuples and blocks",
            "what operators do, and effects that are blocked or lost",
        ];
        let workflow = program.workflow.clone();
        Report { workflow, states, bounds, terminals, findings, unfired, not_varied }
    }
}
