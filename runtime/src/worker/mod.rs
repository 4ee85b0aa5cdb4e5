//! The worker: one pass over the effects that can run now.

mod outside;
mod runs;

use crate::driver::Driver;
use crate::instance::Instance;
use crate::providers::{Answer, Job, Provider};
use crate::{Error, ingress};
use runs::Decision;
pub(crate) use runs::Run;
use whip_core::command::Command;
use whip_core::state::{EffectStatus, InstanceStatus};
use whip_core::time::Millis;

/// Enough to spread the cost of a disk sync, and few enough to hold in memory.
const RUNS_PER_TRANSACTION: usize = 1024;

/// What one pass did.
#[derive(Debug, Default)]
pub struct Pass {
    pub ran_effects: u64,
    /// The sequence of each event that settled an effect.
    pub settled: Vec<u64>,
    /// Whether the rules have anything new to see, from this process or another. A descendant's
    /// work counts too, since it may have changed the workspace.
    pub moved: bool,
    /// The next moment at which the clock alone gives a pass something to do.
    pub wake: Option<Millis>,
}

impl Pass {
    fn wake_at(&mut self, moment: Option<Millis>) {
        self.wake = self.wake.into_iter().chain(moment).min();
    }
}

impl Driver<'_> {
    /// Times out what is overdue, polls the sources, and runs each effect that is due: first those
    /// of the built-in providers, oldest first, and then commands and file effects.
    pub fn work(&mut self, instance: &mut Instance) -> Result<Pass, Error> {
        let before = instance.lifecycle().movements + self.descendant_movements;
        let (mut pass, now) = (Pass::default(), self.now());
        instance.catch_up()?;
        instance.own.settlements.clear();
        instance.execute(&Command::Tick { now })?;
        self.tidy(instance)?;
        if instance.lifecycle().status == InstanceStatus::Running {
            pass.wake = ingress::poll(instance, self)?;
            let jobs = due_jobs(instance, now, &mut pass);
            let outside = self.ask_providers(instance, jobs, &mut pass)?;
            pass.ran_effects += self.run_outside(instance, outside)?;
            self.tidy(instance)?;
        }
        pass.settled = std::mem::take(&mut instance.own.settlements);
        pass.moved = instance.lifecycle().movements + self.descendant_movements > before;
        Ok(pass)
    }

    /// Settles what has an answer, and gives back the jobs that must be claimed first.
    ///
    /// A built-in provider can be asked again with no harm. So a run of its starts and ends in one
    /// transaction, after the answer, and a killed worker leaves no such effect running.
    fn ask_providers(
        &mut self,
        instance: &mut Instance,
        jobs: Vec<Job>,
        pass: &mut Pass,
    ) -> Result<Vec<(Job, Provider)>, Error> {
        let (mut decided, mut outside) = (vec![], vec![]);
        for job in jobs {
            let provider = match Provider::of(&job, &self.providers) {
                Ok(provider) => provider,
                Err(obstacle) => {
                    decided.push((job, Decision::Block(obstacle)));
                    continue;
                }
            };
            // A child may take long, and what is decided should not time out meanwhile.
            if provider == Provider::Child || decided.len() >= RUNS_PER_TRANSACTION {
                pass.ran_effects += runs::record(instance, &mut decided, self.now())?;
            }
            if !provider.is_pure() {
                instance.catch_up()?;
                if !job.is_wanted(instance.lifecycle()) {
                    continue;
                }
            }
            match provider.ask(&job, instance, self)? {
                Answer::Ready(outcome) => decided.push((job, Decision::Run(provider, outcome))),
                Answer::Waiting { wake } => pass.wake_at(wake),
                Answer::ClaimFirst => outside.push((job, provider)),
            }
        }
        pass.ran_effects += runs::record(instance, &mut decided, self.now())?;
        Ok(outside)
    }
}

/// The waiting effects that are due. A scope is its own rule's to settle.
fn due_jobs(instance: &Instance, now: Millis, pass: &mut Pass) -> Vec<Job> {
    let mut jobs = vec![];
    for effect in instance.kernel().pending() {
        let (due, deadline) = (effect.request.due, effect.request.deadline);
        for moment in [due, deadline] {
            pass.wake_at(moment.filter(|moment| *moment > now));
        }
        let waits = effect.status != EffectStatus::Running && &*effect.request.kind != "scope";
        if waits && due.is_none_or(|due| due <= now) {
            jobs.push(Job::new(instance.lifecycle(), effect));
        }
    }
    jobs
}
