//! Runs an agent's program for one turn, and hands on each line as it is printed.

use super::not_started;
use crate::call::Run;
use crate::provider::Failure;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;
use whip_process::{Error, Limits, Stream};

/// How much of the end of stderr a failure's summary has.
const STDERR_TAIL_CHARS: usize = 2048;

pub(super) struct Launch {
    pub name: &'static str,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// Its whole environment.
    pub variables: BTreeMap<String, String>,
    pub directory: PathBuf,
    pub stdin: String,
    pub timeout: Duration,
}

pub(super) struct Exited {
    name: &'static str,
    status: ExitStatus,
    stderr_tail: String,
}

impl Launch {
    pub fn set(&mut self, variable: &str, value: impl ToString) {
        self.variables.insert(variable.into(), value.to_string());
    }

    /// `listener` gets each line of stdout, and stderr goes to the transcript. Nothing of the
    /// program's process group outlives this call.
    pub fn supervise(
        &self,
        run: &Run,
        mut listener: impl FnMut(&[u8]) -> Result<(), Error>,
    ) -> Result<Exited, Failure> {
        let command = duct::cmd(&self.program, &self.arguments);
        let command = command.full_env(&self.variables).dir(&self.directory);
        let (stdin, limits) = (self.stdin.as_bytes(), Limits::within(self.timeout));
        let mut stderr_tail = String::new();
        let on_line = |stream, line: &[u8]| {
            if stream == Stream::Stdout {
                return listener(line);
            }
            let text = run.scrub(&String::from_utf8_lossy(line));
            run.record(&json!({"type": "stderr", "text": text.trim_end()}));
            stderr_tail += &text;
            let kept = stderr_tail.char_indices().nth_back(STDERR_TAIL_CHARS);
            stderr_tail.drain(..kept.map_or(0, |(at, _)| at));
            Ok(())
        };
        match whip_process::follow(&command, stdin, limits, &|| run.is_stopped(), on_line) {
            Ok(status) => Ok(Exited { name: self.name, status, stderr_tail }),
            Err(error) => Err(self.failure(error)),
        }
    }

    fn failure(&self, error: Error) -> Failure {
        let (name, seconds) = (self.name, self.timeout.as_secs());
        match error {
            Error::NotStarted(error) => not_started(error),
            Error::Io(_) => error.into(),
            Error::OutputTooLarge { limit_bytes } => {
                let summary = format!("{name} printed more than {} MiB at once", limit_bytes >> 20);
                Failure { summary, ..error.into() }
            }
            Error::TimedOut => Failure::timed_out(format!("{name} took more than {seconds} s")),
            Error::Stopped => Failure::stopped(),
        }
    }
}

impl Exited {
    pub fn check(&self) -> Result<(), Failure> {
        let Self { name, status, stderr_tail } = self;
        if status.success() {
            return Ok(());
        }
        let summary = format!("{name} ended with {status}\n{stderr_tail}");
        let mut failure = Failure::new("nonzero_exit", summary.trim_end());
        failure.fields.extend(status.code().map(|code| ("exit_code", code.into())));
        Err(failure)
    }
}
