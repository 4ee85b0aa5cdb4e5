//! What faces the outside: the constructs of the built-in packages, sources and tests.

use super::{Expr, Name, Payload};
use crate::diagnostic::Span;
use crate::syntax::constructs::Row;
use whip_core::Text;
use whip_core::ir::resources::{Missed, Schedule};

/// A declaration or an effect, as its row of the construct table has read it.
pub(crate) struct Construct {
    pub row: &'static Row,
    /// The span of the keyword.
    pub span: Span,
    /// Under the names that the manifest gives. The required ones are all here.
    pub parts: Vec<(&'static str, Part)>,
}

pub(crate) enum Part {
    Flag,
    /// An identifier, a number, or the inside of a string.
    Word(Name),
    Globs(Vec<Name>),
    Seconds(u64),
    Expr(Expr),
}

impl Construct {
    pub(crate) fn part(&self, name: &str) -> Option<&Part> {
        self.parts.iter().find(|(given, _)| *given == name).map(|(_, part)| part)
    }

    pub(crate) fn word(&self, name: &str) -> Option<&Name> {
        if let Some(Part::Word(word)) = self.part(name) { Some(word) } else { None }
    }

    pub(crate) fn expr(&self, name: &str) -> Option<&Expr> {
        if let Some(Part::Expr(expr)) = self.part(name) { Some(expr) } else { None }
    }

    pub(crate) fn seconds(&self, name: &str) -> Option<u64> {
        if let Some(Part::Seconds(seconds)) = self.part(name) { Some(*seconds) } else { None }
    }

    pub(crate) fn globs(&self, name: &str) -> Option<Vec<Text>> {
        let Some(Part::Globs(globs)) = self.part(name) else { return None };
        Some(globs.iter().map(|glob| glob.text.clone()).collect())
    }
}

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
