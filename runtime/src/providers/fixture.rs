//! The fixture: a provider that answers every turn and coercion at once, with a made-up result.

use super::sample::sample;
use super::{Job, Provider};
use whip_core::ir::Agent;
use whip_core::state::{Outcome, Settled};
use whip_core::value::Value;

#[derive(Clone, Debug)]
pub struct Fixture {
    /// How every run ends.
    pub status: Settled,
    /// The variant to give when the output is an enum that has it; otherwise the first.
    pub variant: Option<String>,
}

impl Default for Fixture {
    fn default() -> Self {
        Self { status: Settled::Completed, variant: None }
    }
}

impl Provider for Fixture {
    fn name(&self) -> &'static str {
        "fixture"
    }

    fn run(&self, job: &Job) -> Outcome {
        match job.agent {
            Some(agent) => self.turn(agent),
            None => self.coercion(job),
        }
    }
}

impl Fixture {
    fn turn(&self, Agent { provider, .. }: &Agent) -> Outcome {
        match self.status {
            Settled::Completed => self.outcome(&format!("{provider} completed"), Value::Null),
            Settled::Failed => {
                failure(&format!("{provider} failed with exit code Some(42)"), "nonzero_exit")
            }
            Settled::TimedOut | Settled::Cancelled => {
                let status = self.status.name();
                let summary = format!("{status} native provider event from fixture.turn.{status}");
                self.outcome(&summary, Value::Null)
            }
        }
    }

    fn coercion(&self, job: &Job) -> Outcome {
        match self.status {
            Settled::Completed => match self.answer(job) {
                Some(value) => self.outcome("coerce succeeded", value),
                None => {
                    let output = &job.request.output;
                    let summary = format!("the fixture's `{output}` would be endless or too large");
                    failure(&summary, "provider_error")
                }
            },
            Settled::Failed => failure("coerce failed", "provider_error"),
            Settled::TimedOut => self.outcome("coerce timed out", Value::Null),
            Settled::Cancelled => self.outcome("fixture coerce cancelled", Value::Null),
        }
    }

    fn answer(&self, job: &Job) -> Option<Value> {
        match job.effect.request.input.field("form").as_str() {
            Some("prompt") => Some(Value::string("Fixture prompt response")),
            _ => sample(job.program, &job.request.output, self.variant.as_deref()),
        }
    }

    fn outcome(&self, summary: &str, value: Value) -> Outcome {
        Outcome { status: self.status, summary: summary.into(), value }
    }
}

fn failure(summary: &str, class: &str) -> Outcome {
    let value = Value::object([("error_class", Value::string(class))]);
    Outcome { status: Settled::Failed, summary: summary.into(), value }
}
