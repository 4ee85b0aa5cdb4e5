//! The trait behind which every effect is performed, and what the configured providers give back.

use crate::call::{Call, Run};
use crate::config::SecretName;
use crate::environment::Environment;
use crate::files::Folder;
use crate::job::Job;
use crate::link::Link;
use crate::ran::Ran;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::fmt::Debug;
use std::num::NonZero;
use std::sync::Arc;
use whip_core::state::{BlockCategory, Obstacle, Settled};
use whip_core::value::Value;

/// Performs effects. A worker knows the fixture, timers, commands, files and its real providers by
/// this alone.
pub trait Provider: Debug + Send + Sync {
    /// What this worker lacks to run the job. Every pass asks again, so it must be quick and change nothing.
    fn obstacle(&self, _job: &Job) -> Option<Obstacle> {
        None
    }

    /// How many runs like this one it takes at once, if they only wait on the network. Any other
    /// counts as a command does.
    fn concurrency(&self, _job: &Job) -> Option<NonZero<u32>> {
        None
    }

    /// It must return soon after [`Link::stop`] gives a signal.
    fn perform(&self, job: &Job, claim: &Claim) -> Ran;
}

/// What a run has besides its job. The fixture and timers answer before any claim, and need none of it.
#[derive(Default)]
pub struct Claim {
    pub link: Arc<Link>,
    pub folder: Folder,
    /// The facts that the request selects.
    pub rows: Vec<Value>,
}

/// One table of the configuration. Only the [`crate::Registry`] calls it, so that no answer reaches
/// a worker unscrubbed or unchecked.
pub(crate) trait Backend: Send + Sync {
    /// Every variable whose value is to be scrubbed.
    fn secrets(&self) -> Vec<&SecretName>;

    /// What it would use, or what it lacks whatever the call. It is quick, and contacts no host.
    fn ready(&self, environment: &Environment) -> Result<String, String>;

    /// For `doctor`: each thing that it runs, if those can be unusable one by one.
    fn parts(&self, _: &Environment) -> Vec<(String, Result<String, String>)> {
        vec![]
    }

    /// How many runs it takes at once, if they wait on the network and use none of this machine's cores.
    fn concurrency(&self) -> Option<NonZero<u32>> {
        None
    }

    /// What keeps it from this call, once it is ready. Every pass asks, so it changes nothing.
    fn admits(&self, call: &Call) -> Result<(), Obstacle>;

    fn run(&self, call: &Call, run: &Run) -> Result<Answer, Failure>;
}

pub fn blocked(category: BlockCategory, detail: impl Into<String>) -> Obstacle {
    Obstacle { category, detail: detail.into().into() }
}

/// Not yet scrubbed, or checked against [`Call::output`].
pub enum Answer {
    /// What a model said. If the call has an output type, it must be JSON of that type.
    Text(String),
    /// The effect's value, and its summary.
    Json { value: Json, summary: String },
}

#[derive(Debug)]
pub struct Failure {
    /// `Failed` or `TimedOut`.
    pub status: Settled,
    /// The `error_class`.
    pub class: &'static str,
    pub summary: String,
    /// More fields of the failure, such as `http_status`.
    pub fields: Vec<(&'static str, i64)>,
}

impl Failure {
    pub fn new(class: &'static str, summary: impl Into<String>) -> Self {
        Self { status: Settled::Failed, class, summary: summary.into(), fields: vec![] }
    }

    pub fn timed_out(summary: impl Into<String>) -> Self {
        Self { status: Settled::TimedOut, ..Self::new("timeout", summary) }
    }

    /// The worker turns this into `cancelled` or `timed_out`, if that is why it stopped the run.
    pub fn stopped() -> Self {
        Self::new("stopped", "the run was stopped")
    }

    pub fn with(mut self, field: &'static str, value: impl Into<i64>) -> Self {
        self.fields.push((field, value.into()));
        self
    }
}

impl From<whip_process::Error> for Failure {
    fn from(error: whip_process::Error) -> Self {
        use whip_process::Error;
        let class = match error {
            Error::NotStarted(_) => "not_started",
            Error::Io(_) => "io_error",
            Error::OutputTooLarge { .. } => "output_too_large",
            Error::TimedOut => return Self::timed_out(error.to_string()),
            Error::Stopped => "stopped",
        };
        Self::new(class, error.to_string())
    }
}

/// One message of a thread, in a form that belongs to no API. Logs hold these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
pub enum Message {
    User {
        text: String,
    },
    Assistant {
        text: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        calls: Vec<ToolCall>,
    },
    Tool {
        call_id: String,
        text: String,
        is_error: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    pub arguments: Json,
}
