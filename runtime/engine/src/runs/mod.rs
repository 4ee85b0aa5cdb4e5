//! Runs: starting and ending them on a kernel, and what a worker keeps of those that go on.

mod cache;
mod notes;
mod room;
mod runner;
mod running;

pub(crate) use cache::Cache;
pub(crate) use room::Lines;
pub(crate) use runner::Unstarted;
pub use runner::{Runner, Task, Work};
pub(crate) use running::{Children, Running};
pub use running::{Configure, Setup, Worker};

use crate::Error;
use crate::docket::Place;
use crate::instance::Instance;
use crate::loaded;
use crate::providers::Provider;
use whip_core::Text;
use whip_core::command::{Command, Refusal, Reply};
use whip_core::kernel::{Kernel, Sink};
use whip_core::limits::ATTEMPTS;
use whip_core::state::{BlockCategory, EffectId, Obstacle, Outcome};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_providers::job::Job;
use whip_providers::ran::failure;

pub(crate) enum Decision {
    Run(Provider, Outcome),
    Block(Obstacle),
}

/// One attempt at an effect, as its claim named it.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub effect: EffectId,
    pub attempt: u32,
    generation: u32,
}

impl Run {
    /// Also gives the rows that the request selects.
    pub fn claim(
        kernel: &mut dyn Kernel,
        sink: &mut dyn Sink,
        effect: EffectId,
        provider: Text,
        worker: &Text,
        now: Millis,
    ) -> Result<(Self, Vec<Value>), Refusal> {
        let worker = worker.clone();
        let claim = Command::Claim { effect, now, provider, worker };
        match kernel.execute(&claim, sink)? {
            Reply::Claimed { attempt, generation, rows } => {
                Ok((Self { effect, attempt, generation }, rows))
            }
            _ => unreachable!("a claim replies with its attempt"),
        }
    }

    /// Queues its effect again, unless the run is stale. The limit on lost runs is for work that
    /// kills its workers, so past it the effect is retried, if it `is_wanted`.
    pub fn hand_back(
        self,
        kernel: &mut dyn Kernel,
        sink: &mut dyn Sink,
        is_wanted: bool,
        now: Millis,
    ) -> Result<(), Refusal> {
        let Self { effect, attempt, generation } = self;
        match kernel.execute(&Command::Lose { effect, attempt, generation, repeatable: true }, sink)
        {
            Err(Refusal::StaleRun | Refusal::UnknownEffect) => Ok(()),
            Ok(_) if is_wanted && attempt >= ATTEMPTS => {
                match kernel.execute(&Command::Retry { effect, now }, sink) {
                    Err(Refusal::Finished | Refusal::FiringCancelled) => Ok(()),
                    retried => retried.map(drop),
                }
            }
            lost => lost.map(drop),
        }
    }

    /// Says whether the outcome was taken. One whose value does not fit fails the effect instead.
    pub fn settle(
        self,
        kernel: &mut dyn Kernel,
        sink: &mut dyn Sink,
        outcome: &Outcome,
    ) -> Result<bool, Refusal> {
        let Self { effect, attempt, generation } = self;
        let mut settle = |outcome| {
            kernel.execute(&Command::Settle { effect, attempt, generation, outcome }, sink)
        };
        match settle(outcome.clone()) {
            Err(Refusal::InvalidValue) => {
                let summary = "the provider's output does not fit the type that is declared for it";
                settle(failure(summary, "provider_output_validation")).map(|_| false)
            }
            settled => settled.map(|_| true),
        }
    }
}

pub(crate) fn at_capacity() -> Obstacle {
    Obstacle { category: BlockCategory::Capacity, detail: Refusal::AtCapacity.to_string().into() }
}

/// Writes the decisions in one transaction, empties the list, and counts the listed effects run.
pub(crate) fn record(
    instance: &mut Instance,
    decided: &mut Vec<(Job, Decision)>,
    worker: &Text,
    now: Millis,
) -> Result<u64, Error> {
    if decided.is_empty() {
        return Ok(0);
    }
    let ran = instance.settle_and_step(|kernel, sink, lifecycle| {
        let (mut ran, mut name) = (0, Text::default());
        for (job, decision) in decided.iter().filter(|(job, _)| lifecycle.wants(job)) {
            let effect = job.id();
            let obstacle = match decision {
                Decision::Block(obstacle) => obstacle.clone(),
                Decision::Run(provider, outcome) => {
                    if *name != *provider.name() {
                        name = provider.name().into();
                    }
                    match Run::claim(kernel, sink, effect, name.clone(), worker, now) {
                        Ok((run, _)) => {
                            if run.settle(kernel, sink, outcome)? {
                                loaded::admit_listed(kernel, sink, job, outcome)?;
                            }
                            ran += u64::from(!job.request().internal);
                            continue;
                        }
                        Err(Refusal::AtCapacity) => at_capacity(),
                        // The system's clock was set back during the pass.
                        Err(Refusal::NotDue) => continue,
                        Err(refusal) => return Err(refusal.into()),
                    }
                }
            };
            kernel.execute(&Command::Block { effect, obstacle }, sink)?;
        }
        Ok(ran)
    });
    // An agent at its capacity, or a clock that was set back, has left these waiting.
    for (job, decision) in decided.drain(..) {
        if matches!(decision, Decision::Run(..)) && instance.lifecycle().wants(&job) {
            instance.docket().put(job.id(), Some(Place::Obstacle), None);
        }
    }
    ran
}
