//! One measured run. The system counts time and memory for all of a process's children together,
//! so each job needs a process of its own to perform it.

use crate::drive::drive;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::time::{Duration, Instant};
use whip_conformance::adapter::{Source, Unjudged};
use whip_core::ir::Program;
use whip_core::value::Value;
use whip_process::{Error, Limits};

/// How a peer says that it has no twin of the workload.
const NO_TWIN: i32 = 3;

/// A run prints its result, which may grow with its size. This only stops one that never ends.
pub const OUTPUT_BYTES: usize = 1 << 30;

/// The unit of `ru_maxrss`.
const RSS_BYTES: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };

#[derive(Serialize, Deserialize)]
pub struct Job {
    pub timeout: Duration,
    pub work: Work,
}

#[derive(Serialize, Deserialize)]
pub enum Work {
    /// A program and its arguments. It prints what [`Printed`] has, as `whip --json dev` does.
    Command(Vec<String>),
    Adapter {
        command: String,
        program: Box<Program>,
        source: String,
        input: Value,
    },
}

#[derive(Deserialize)]
struct Printed {
    terminal: Json,
    /// An engine that works on whole relations has none.
    #[serde(default)]
    firings: u64,
    /// For a peer that times only a part of its run.
    cpu_seconds: Option<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Measured {
    pub terminal: Json,
    pub firings: u64,
    pub cpu_seconds: f64,
    pub peak_bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub enum Unmeasured {
    /// The subject lacks the workload, or a feature that it needs.
    Skipped(String),
    Failed(String),
}

impl From<String> for Unmeasured {
    fn from(problem: String) -> Self {
        Self::Failed(problem)
    }
}

impl Job {
    /// Call it in a process that has had no other child, or that one would be counted too.
    pub fn perform(self) -> Result<Measured, Unmeasured> {
        let Printed { terminal, firings, cpu_seconds } = match self.work {
            Work::Command(words) => run_command(&words, self.timeout)?,
            Work::Adapter { command, program, source, input } => {
                run_adapter(&command, &program, &source, input, self.timeout)?
            }
        };
        let used = getrusage(UsageWho::RUSAGE_CHILDREN).map_err(|error| error.to_string())?;
        let whole = (used.user_time() + used.system_time()).num_microseconds() as f64 / 1e6;
        Ok(Measured {
            terminal,
            firings,
            // It must not be 0, since the growth rate and the plot take its logarithm.
            cpu_seconds: cpu_seconds.unwrap_or(whole).max(1e-6),
            peak_bytes: used.max_rss() as u64 * RSS_BYTES,
        })
    }
}

fn too_slow(timeout: Duration) -> String {
    format!("it took more than {timeout:?}; raise --timeout, or lower --sizes")
}

fn run_command(words: &[String], timeout: Duration) -> Result<Printed, Unmeasured> {
    let command = duct::cmd(&words[0], &words[1..]).stdin_null();
    let limits = Limits { timeout, output_bytes: OUTPUT_BYTES };
    let output =
        whip_process::run(&command, b"", limits, &|| None).map_err(|error| match error {
            Error::TimedOut => too_slow(timeout),
            Error::NotStarted(error) => format!("it cannot run: {error}"),
            error => error.to_string(),
        })?;
    match output.status.code() {
        Some(0) => whip_core::json::read(&String::from_utf8_lossy(&output.stdout))
            .map_err(|error| format!("what it printed is no result: {error}").into()),
        Some(NO_TWIN) => Err(Unmeasured::Skipped("it has no twin of this workload".into())),
        _ => {
            let last = output.stderr_tail.trim_end().lines().next_back().unwrap_or_default();
            Err(format!("it ended with {}: {last}", output.status).into())
        }
    }
}

fn run_adapter(
    command: &str,
    program: &Program,
    source: &str,
    input: Value,
    timeout: Duration,
) -> Result<Printed, Unmeasured> {
    let began = Instant::now();
    let mut adapter = Unjudged::start(command, timeout, program, Source::from(source))
        .map_err(|fault| fault.report)?
        .map_err(|lacking| Unmeasured::Skipped(format!("it does not declare `{lacking}`")))?;
    let (terminal, firings) = drive(program, input, |command| match began.elapsed() > timeout {
        true => Err(too_slow(timeout)),
        false => adapter.execute(command),
    })?;
    Ok(Printed { terminal: terminal.to_plain(), firings, cpu_seconds: None })
}
