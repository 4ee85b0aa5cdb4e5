//! How a command ends: its exit code, and the error that it reports.

use crate::governance::Denied;
use serde::Serialize;
use whip_compiler::Diagnostic;
use whip_core::command::Refusal;
use whip_store::StoreError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The command did its job, even if the workflow failed.
    Success = 0,
    /// The program is rejected, the operation is refused, or a check came out false.
    Refused = 1,
    Usage = 2,
    /// A bound stopped `whip explore` before it had a finding.
    Bounded = 3,
    /// `whip test` found no test to run.
    NothingSelected = 4,
}

/// The `error` object of the JSON output.
#[derive(Debug, Serialize)]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diagnostics: Vec<Diagnostic>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<Denied>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Diagnostics,
    Io,
    Input,
    PackageLock,
    Store,
    UnknownInstance,
    Refused,
    Divergence,
    /// Whoever read the output, such as `head`, has stopped.
    ClosedPipe,
}

impl Failure {
    pub fn new(kind: Kind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string(), diagnostics: vec![], denials: vec![] }
    }

    pub fn exit(&self) -> Exit {
        if self.kind == Kind::Input { Exit::Usage } else { Exit::Refused }
    }
}

impl From<whip_engine::Error> for Failure {
    fn from(error: whip_engine::Error) -> Self {
        use whip_engine::Error;
        let kind = match error {
            Error::Store(_) | Error::Unreadable { .. } => Kind::Store,
            Error::UnknownInstance(_) => Kind::UnknownInstance,
            Error::Refused(Refusal::Diverged { .. }) => Kind::Divergence,
            Error::Refused(_) | Error::Declined(_) | Error::Unrevisable { .. } => Kind::Refused,
            Error::Invalid(_) => Kind::Input,
        };
        Self::new(kind, error)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::new(Kind::Store, error)
    }
}

/// A failure to print.
impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        let closed = error.kind() == std::io::ErrorKind::BrokenPipe;
        let kind = if closed { Kind::ClosedPipe } else { Kind::Io };
        Self::new(kind, format!("cannot write the output: {error}"))
    }
}
