//! What the driver's errors mean.

use postgres::error::{Severity, SqlState};
use std::error::Error;
use std::io::ErrorKind;

/// PgBouncer gives all its errors one code, so only the words tell those that last.
const PERMANENT_ERRORS: [&str; 3] =
    ["authentication failed", "no such database", "statement pooling"];

pub(crate) struct DriverError {
    pub cause: String,
    /// Whether a new connection may fare better.
    pub is_transient: bool,
    /// Whether the server lacks room or a lock just now.
    pub is_unavailable: bool,
}

impl DriverError {
    pub fn transient(cause: String) -> Self {
        Self { cause, is_transient: true, is_unavailable: false }
    }

    pub fn permanent(cause: String) -> Self {
        Self { cause, is_transient: false, is_unavailable: false }
    }
}

impl From<postgres::Error> for DriverError {
    fn from(error: postgres::Error) -> Self {
        if let Some(said) = error.as_db_error() {
            let is_fatal = said.parsed_severity().map_or(said.severity() == "FATAL", |it| {
                matches!(it, Severity::Fatal | Severity::Panic)
            });
            // A bad login, a missing database and the like are fatal too, and do not pass.
            let is_permanent =
                ["22", "28", "3D", "42"].iter().any(|it| said.code().code().starts_with(it))
                    || PERMANENT_ERRORS.iter().any(|words| said.message().contains(words));
            let is_transient =
                is_fatal && !is_permanent || *said.code() == SqlState::T_R_DEADLOCK_DETECTED;
            let is_unavailable =
                ["53", "55P03", "58030"].iter().any(|it| said.code().code().starts_with(it));
            let cause = format!("the server says: {}", said.message());
            return Self { cause, is_transient, is_unavailable };
        }
        let io = error.source().and_then(|source| source.downcast_ref::<std::io::Error>());
        if let Some(tls) = io.and_then(|io| io.get_ref()?.downcast_ref()) {
            return Self::permanent(crate::certificate::explain(tls));
        }
        let is_cut = io.is_some_and(|io| {
            ![ErrorKind::InvalidData, ErrorKind::InvalidInput].contains(&io.kind())
        });
        let cause = error.source().map_or(error.to_string(), |source| format!("{error}: {source}"));
        Self { cause, is_transient: is_cut || error.is_closed(), is_unavailable: false }
    }
}
