//! The fixture: a provider that answers every turn, coercion and call at once, with a made-up
//! result.

use crate::job::Job;
use crate::provider::{Claim, Provider};
use crate::ran::{Ran, failure};
use crate::sample::sample;
use whip_core::catalogue::Kind;
use whip_core::catalogue::input::{self, Input};
use whip_core::ir::{Agent, Program, Request, Target, Type};
use whip_core::scenario::{Answer, Stub, Surface};
use whip_core::state::{Outcome, Requested, Settled};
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

impl Provider for Fixture {
    fn perform(&self, job: &Job, _: &Claim) -> Ran {
        Ran::from(match job.is(Kind::Call) {
            true => self.call(job),
            false => self.outcome(job.program(), job.request(), &job.effect.request),
        })
    }
}

impl Fixture {
    /// How a turn or a coercion ends, given its statement and what that requested.
    pub fn outcome(&self, program: &Program, request: &Request, asked: &Requested) -> Outcome {
        let target = asked.target.as_deref().unwrap_or_default();
        let agent =
            program.agents.get(target).filter(|_| matches!(request.target, Target::Agent(_)));
        let surface = if agent.is_some() { Surface::Agent } else { Surface::Coerce };
        let stub = self.stubs.iter().rfind(|it| it.surface == surface && *it.name == *target);
        let (status, returns) = match stub.map(|stub| &stub.answer) {
            None => (self.status, None),
            Some(Answer::Succeeds) => (Settled::Completed, None),
            Some(Answer::Fails) => (Settled::Failed, None),
            Some(Answer::Returns(value)) => (Settled::Completed, Some(value)),
        };
        let answer = || match input::Coerce::read(&asked.input) {
            Ok(input::Coerce { form: "prompt", .. }) => {
                Some(Value::string("Fixture prompt response"))
            }
            _ => sample(program, &request.output, self.variant.as_deref()),
        };
        match agent {
            Some(agent) => turn(agent, status, returns),
            None => coercion(&request.output, status, || returns.cloned().or_else(answer)),
        }
    }

    /// Runs a `call` of a package's capability.
    fn call(&self, job: &Job) -> Outcome {
        self.interruption("capability").unwrap_or_else(|| {
            let summary = "Fixture capability context";
            let fields = [("summary", summary), ("target", job.target())];
            let value = Value::object(fields.map(|(name, text)| (name, Value::string(text))));
            outcome(Settled::Completed, summary, value)
        })
    }

    /// How a capability's run ends, if the flags say that it does not complete.
    pub fn interruption(&self, what: &str) -> Option<Outcome> {
        match self.status {
            Settled::Completed => None,
            Settled::Failed => Some(failure(format!("fixture {what} failure"), "fixture_failure")),
            status => {
                Some(outcome(status, &format!("fixture {what} {}", status.name()), Value::Null))
            }
        }
    }
}

fn coercion(output: &Type, status: Settled, answer: impl FnOnce() -> Option<Value>) -> Outcome {
    match status {
        Settled::Completed => match answer() {
            Some(value) => outcome(status, "coerce succeeded", value),
            None => {
                let summary = format!("the fixture's `{output}` would be endless or too large");
                failure(summary, "provider_error")
            }
        },
        Settled::Failed => failure("coerce failed", "provider_error"),
        Settled::TimedOut => outcome(status, "coerce timed out", Value::Null),
        Settled::Cancelled => outcome(status, "fixture coerce cancelled", Value::Null),
    }
}

fn turn(Agent { provider, .. }: &Agent, status: Settled, returns: Option<&Value>) -> Outcome {
    let summary = match (status, returns.and_then(|value| value.field("summary").as_str())) {
        (Settled::Completed, Some(summary)) => summary.into(),
        (Settled::Completed, None) => [provider, " completed"].concat(),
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
