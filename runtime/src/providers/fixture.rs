//! The fixture: a provider that answers every turn, coercion and call at once, with a made-up
//! result.

use super::sample::sample;
use super::{Job, failure};
use whip_core::ir::Agent;
use whip_core::scenario::{Answer, Stub, Surface};
use whip_core::state::{Outcome, Settled};
use whip_core::value::Value;

#[derive(Clone, Debug)]
pub struct Fixture {
    /// How every run ends.
    pub status: Settled,
    /// The variant to give when the output is an enum that has it; otherwise the first.
    pub variant: Option<String>,
    /// A test's answers for the agents and coercions that it names. Of two for one, the later holds.
    pub stubs: Vec<Stub>,
}

impl Default for Fixture {
    fn default() -> Self {
        Self { status: Settled::Completed, variant: None, stubs: vec![] }
    }
}

impl Fixture {
    /// Runs a turn or a coercion.
    pub(super) fn run(&self, job: &Job) -> Outcome {
        let surface = if job.agent().is_some() { Surface::Agent } else { Surface::Coerce };
        let stub = self.stubs.iter().rfind(|it| it.surface == surface && *it.name == *job.target());
        let (status, returns) = match stub.map(|stub| &stub.answer) {
            None => (self.status, None),
            Some(Answer::Succeeds) => (Settled::Completed, None),
            Some(Answer::Fails) => (Settled::Failed, None),
            Some(Answer::Returns(value)) => (Settled::Completed, Some(value)),
        };
        match job.agent() {
            Some(agent) => turn(agent, status, returns),
            None => self.coercion(job, status, returns),
        }
    }

    /// Runs a `call` of a package's capability.
    pub(super) fn call(&self, job: &Job) -> Outcome {
        self.interruption("capability").unwrap_or_else(|| {
            let summary = "Fixture capability context";
            let fields = [("summary", summary), ("target", job.target())];
            let value = Value::object(fields.map(|(name, text)| (name, Value::string(text))));
            outcome(Settled::Completed, summary, value)
        })
    }

    /// How a capability's run ends, if the flags say that it does not complete.
    pub(super) fn interruption(&self, what: &str) -> Option<Outcome> {
        match self.status {
            Settled::Completed => None,
            Settled::Failed => Some(failure(format!("fixture {what} failure"), "fixture_failure")),
            status => {
                Some(outcome(status, &format!("fixture {what} {}", status.name()), Value::Null))
            }
        }
    }

    fn coercion(&self, job: &Job, status: Settled, returns: Option<&Value>) -> Outcome {
        match status {
            Settled::Completed => match returns.cloned().or_else(|| self.answer(job)) {
                Some(value) => outcome(status, "coerce succeeded", value),
                None => {
                    let output = &job.request().output;
                    let summary = format!("the fixture's `{output}` would be endless or too large");
                    failure(summary, "provider_error")
                }
            },
            Settled::Failed => failure("coerce failed", "provider_error"),
            Settled::TimedOut => outcome(status, "coerce timed out", Value::Null),
            Settled::Cancelled => outcome(status, "fixture coerce cancelled", Value::Null),
        }
    }

    fn answer(&self, job: &Job) -> Option<Value> {
        match job.input("form").as_str() {
            Some("prompt") => Some(Value::string("Fixture prompt response")),
            _ => sample(job.program(), &job.request().output, self.variant.as_deref()),
        }
    }
}

fn turn(Agent { provider, .. }: &Agent, status: Settled, returns: Option<&Value>) -> Outcome {
    let summary = match (status, returns.and_then(|value| value.field("summary").as_str())) {
        (Settled::Completed, Some(summary)) => summary.into(),
        (Settled::Completed, None) => format!("{provider} completed"),
        (Settled::Failed, _) => {
            return failure(format!("{provider} failed with exit code Some(42)"), "nonzero_exit");
        }
        _ => format!("{0} native provider event from fixture.turn.{0}", status.name()),
    };
    outcome(status, &summary, Value::Null)
}

fn outcome(status: Settled, summary: &str, value: Value) -> Outcome {
    Outcome { status, summary: summary.into(), value }
}
