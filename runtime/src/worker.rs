//! The worker: one pass over the effects that can run now.

use crate::Error;
use crate::instance::Instance;
use crate::providers::{Fixture, Job, provider_for};
use whip_core::command::{Command, Refusal, Reply};
use whip_core::kernel::{Kernel, Sink};
use whip_core::state::{BlockCategory, Effect, EffectStatus, InstanceStatus, Obstacle};
use whip_core::time::Millis;

/// Enough to spread the cost of a disk sync, and few enough to hold in memory.
const RUNS_PER_TRANSACTION: usize = 1024;

/// What one pass did.
#[derive(Debug, Default)]
pub struct Pass {
    pub ran_effects: u64,
    /// The sequence of each event that settled an effect.
    pub settled: Vec<u64>,
}

impl Instance<'_> {
    /// Times out what is overdue, then runs each waiting effect that is due, oldest first.
    ///
    /// The built-in providers answer at once and touch nothing outside. So a run's start and end
    /// share a transaction, and a killed worker leaves no effect running.
    pub fn work(&mut self, fixture: &Fixture) -> Result<Pass, Error> {
        let now = self.clock().now();
        self.settlements.clear();
        self.transact(|kernel, sink| kernel.execute(&Command::Tick { now }, sink))?;
        let mut due = self.waiting();
        due.retain(|effect| effect.request.due.is_none_or(|due| due <= now));
        let timeline = &self.lifecycle().timeline;
        let with_catalog = |effect: Effect| {
            let view = timeline.effect(effect.request.id).expect("the log holds every effect");
            (timeline.versions[view.revision_epoch as usize].catalog.clone(), effect)
        };
        let due: Vec<_> = due.into_iter().map(with_catalog).collect();
        let mut ran_effects = 0;
        for batch in due.chunks(RUNS_PER_TRANSACTION) {
            ran_effects += self.transact(|kernel, sink| {
                batch.iter().try_fold(0, |ran, (catalog, effect)| {
                    match run(&Job::new(catalog, effect), fixture, now, kernel, sink) {
                        // Another process got there first.
                        Err(Refusal::NotWaiting | Refusal::Finished | Refusal::Paused) => Ok(ran),
                        result => Ok(ran + u64::from(result?)),
                    }
                })
            })?;
        }
        Ok(Pass { ran_effects, settled: std::mem::take(&mut self.settlements) })
    }

    /// The effects that a worker may yet run: none, while the instance is paused or once it has finished.
    fn waiting(&self) -> Vec<Effect> {
        let running = self.kernel().status() == Some(InstanceStatus::Running);
        let mut pending = if running { self.kernel().pending() } else { vec![] };
        pending.retain(|effect| effect.status != EffectStatus::Running);
        pending
    }

    /// The first moment after `since` at which a waiting effect is due or overdue.
    pub fn next_wake(&self, since: Millis) -> Option<Millis> {
        let moments = self.waiting().into_iter().flat_map(|e| [e.request.due, e.request.deadline]);
        moments.flatten().filter(|moment| *moment > since).min()
    }
}

/// Runs one effect or blocks it, and says whether it ran.
fn run(
    job: &Job,
    fixture: &Fixture,
    now: Millis,
    kernel: &mut dyn Kernel,
    sink: &mut dyn Sink,
) -> Result<bool, Refusal> {
    let effect = job.effect.request.id;
    let block = |kernel: &mut dyn Kernel, sink: &mut dyn Sink, obstacle| {
        kernel.execute(&Command::Block { effect, obstacle }, sink).map(|_| false)
    };
    let provider = match provider_for(job, fixture) {
        Ok(provider) => provider,
        Err(obstacle) => return block(kernel, sink, obstacle),
    };
    let worker = format!("process {}", std::process::id()).into();
    let claim = Command::Claim { effect, now, provider: provider.name().into(), worker };
    match kernel.execute(&claim, sink) {
        Ok(Reply::Claimed { attempt, generation, .. }) => {
            let outcome = provider.run(job);
            let settle = Command::Settle { effect, attempt, generation, outcome };
            kernel.execute(&settle, sink).map(|_| true)
        }
        Ok(_) => unreachable!("a claim replies with its attempt"),
        Err(full @ Refusal::AtCapacity) => {
            let detail = full.to_string().into();
            block(kernel, sink, Obstacle { category: BlockCategory::Capacity, detail })
        }
        Err(refusal) => Err(refusal),
    }
}
