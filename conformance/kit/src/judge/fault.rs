//! What an implementation did wrong.

use serde::Serialize;
use whip_core::semantic_rule::SemanticRule;

#[derive(Clone, Debug, PartialEq, Serialize, thiserror::Error)]
#[error("{cause}: {report}")]
pub struct Fault {
    pub kind: FaultKind,
    /// Holds no id, name or value, so that one mistake has one cause in every program.
    pub cause: String,
    pub report: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// A well-formed answer that the language does not allow.
    Difference,
    Crash,
    Hang,
    /// A line that is no answer, or an `error`.
    Protocol,
    /// No mistake: the case needs what the implementation has not declared, and is to be skipped.
    Unsupported,
}

impl Fault {
    pub fn new(kind: FaultKind, cause: impl Into<String>, report: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), report: report.into() }
    }

    pub(crate) fn difference(cause: impl Into<String>, report: impl Into<String>) -> Self {
        Self::new(FaultKind::Difference, cause, report)
    }

    /// Puts what was expected, in words, before the rest of the report.
    pub(super) fn in_words(self, words: &str) -> Self {
        Self { report: format!("{words}\n{}", self.report), ..self }
    }

    /// Adds links to the rules of the semantics that it breaks, or may break.
    pub(super) fn by(self, rules: impl IntoIterator<Item = SemanticRule>) -> Self {
        Self { report: self.report + &super::links(rules), ..self }
    }

    /// Puts the command that went wrong at the head of the report.
    pub(crate) fn during(self, command: &str) -> Self {
        Self {
            report: format!(
                "in the answer to {}\n{}",
                whip_engine::lockstep::abridged(command),
                self.report
            ),
            ..self
        }
    }
}
