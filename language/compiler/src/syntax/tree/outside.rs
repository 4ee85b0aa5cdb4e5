//! Sources and tests.

use super::{Expr, Name, Payload};
use whip_core::Text;
use whip_core::ir::resources::{Missed, Schedule};

pub(crate) struct Source {
    pub name: Name,
    pub watches: Watches,
    pub observation: Name,
    pub signal: Name,
    pub payload: Payload,
}

/// `dedup` is a field of the observation.
pub(crate) enum Watches {
    Lines { path: Text, dedup: Option<Name> },
    Files { glob: Text, dedup: Option<Name> },
    Clock { schedule: Schedule, timezone: Option<Name>, missed: Missed },
}

pub(crate) struct Test {
    pub name: Name,
    pub workflow: Option<Name>,
    pub givens: Vec<Given>,
    pub stubs: Vec<Stub>,
    /// How many steps to run. With `None`, the test runs until the workflow is idle.
    pub steps: Option<u64>,
    /// Each expectation comes with its text, for the report.
    pub expectations: Vec<(Text, Expectation)>,
}

pub(crate) enum Given {
    Input(Payload),
    Fact(Name, Payload),
    Signal(Name, Payload),
    Clock(Name),
    Issue(Name, Payload),
    File { store: Name, path: Name, content: Name },
}

pub(crate) struct Stub {
    pub surface: Name,
    pub name: Name,
    /// Every word after the name, as one.
    pub outcome: Text,
    /// What follows `returns`.
    pub value: Option<Expr>,
}

pub(crate) enum Expectation {
    Completed,
    Failed(Option<Name>),
    /// If no number of times is given, the rule must fire at least once.
    Fired(Name, Option<u64>),
    Effect {
        kind: Name,
        status: Name,
    },
    NoEffect(Name),
    Diagnostic(Name),
    /// If no count is given, at least one fact must match.
    Facts {
        name: Name,
        filter: Option<Expr>,
        count: Option<u64>,
    },
}
