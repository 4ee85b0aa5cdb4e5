//! What the driver's errors mean.

use postgres::error::{Severity, SqlState};
use std::error::Error;
use std::io::ErrorKind;

/// PgBouncer gives all its errors one code, so only the words tell those that last.
const LASTING: [&str; 3] = ["authentication failed", "no such database", "statement pooling"];

pub(crate) struct Trouble {
    pub cause: String,
    /// Whether a new connection may fare better.
    pub may_pass: bool,
}

impl Trouble {
    pub fn passing(cause: String) -> Self {
        Self { cause, may_pass: true }
    }

    pub fn lasting(cause: String) -> Self {
        Self { cause, may_pass: false }
    }
}

impl From<postgres::Error> for Trouble {
    fn from(error: postgres::Error) -> Self {
        if let Some(said) = error.as_db_error() {
            let is_fatal = said.parsed_severity().map_or(said.severity() == "FATAL", |it| {
                matches!(it, Severity::Fatal | Severity::Panic)
            });
            // A bad login, a missing database and the like are fatal too, and do not pass.
            let lasts =
                ["22", "28", "3D", "42"].iter().any(|it| said.code().code().starts_with(it))
                    || LASTING.iter().any(|words| said.message().contains(words));
            let may_pass = is_fatal && !lasts || *said.code() == SqlState::T_R_DEADLOCK_DETECTED;
            return Self { cause: format!("the server says: {}", said.message()), may_pass };
        }
        let io = error.source().and_then(|source| source.downcast_ref::<std::io::Error>());
        if let Some(tls) = io.and_then(|io| io.get_ref()?.downcast_ref()) {
            return Self::lasting(crate::certificate::explain(tls));
        }
        let is_cut = io.is_some_and(|io| {
            ![ErrorKind::InvalidData, ErrorKind::InvalidInput].contains(&io.kind())
        });
        let cause = error.source().map_or(error.to_string(), |source| format!("{error}: {source}"));
        Self { cause, may_pass: is_cut || error.is_closed() }
    }
}
