//! How one case went on one implementation.

use serde::Serialize;

/// How much of an implementation's text a report keeps, in characters.
const SHOWN_CHARACTERS: usize = 8000;

/// This ends the reason for a skip if the implementation has accepted the case's program.
const ONLY_CHECKED: &str = ", so the program was only checked";

#[derive(Clone, Debug, PartialEq)]
pub enum Verdict {
    Passed,
    /// It passed with a diagnostic code other than ours; this says which.
    OtherCode(String),
    Failed(Problem),
    /// Why it cannot be run there.
    Skipped(String),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    pub problem: String,
    /// Lines that begin with `-` for what was expected, `+` for what was seen, or a space for both.
    pub diff: Option<String>,
}

/// Whether a diagnostic must have our code. Most codes are our own invention.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Codes {
    Exact,
    Any,
}

impl Verdict {
    pub fn failed(problem: String) -> Self {
        Self::differs(problem, None)
    }

    /// The verdict of a case whose programs the implementation has accepted.
    pub fn after_check(self) -> Self {
        match self {
            Self::Skipped(reason) => Self::Skipped(reason + ONLY_CHECKED),
            other => other,
        }
    }

    /// Whether the implementation saw nothing of the case.
    pub fn is_untried(&self) -> bool {
        matches!(self, Self::Skipped(reason) if !reason.ends_with(ONLY_CHECKED))
    }

    /// The error is a failure's problem, or why the case did not run.
    pub fn into_result(self) -> Result<(), String> {
        match self {
            Self::Passed | Self::OtherCode(_) => Ok(()),
            Self::Failed(Problem { problem, .. }) | Self::Skipped(problem) => Err(problem),
        }
    }

    pub(super) fn differs(problem: String, diff: Option<String>) -> Self {
        let bounded = |text: String| match text.chars().nth(SHOWN_CHARACTERS) {
            Some(_) => format!("{text:.SHOWN_CHARACTERS$}…"),
            None => text,
        };
        Self::Failed(Problem { problem: bounded(problem), diff: diff.map(bounded) })
    }
}
