//! The worker: one pass over the effects that can run now.

mod ask;
mod channel;
mod child;
mod follow;
mod leases;
mod notes;
mod outside;
mod room;
mod runner;
mod runs;
mod signal;
mod tools;

pub use follow::{Follower, News};
pub use runner::{Runner, Task, Work};
use whip_core::catalogue::Kind;
use whip_process::Signal;

use crate::driver::Driver;
use crate::instance::Instance;
use crate::providers::{Answer, Provider, Providers};
use crate::{Error, ingress};
use outside::{Queue, Running};
use room::Room;
use runs::Decision;
pub(crate) use runs::Run;
use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::Command;
use whip_core::state::{EffectStatus, InstanceStatus};
use whip_core::time::Millis;
use whip_providers::job::Job;
use whip_store::fresh_id;

/// Enough to spread the cost of a disk sync, and few enough to hold in memory.
const RUNS_PER_TRANSACTION: usize = 1024;

/// How often a worker that waits asks whether another one is still alive.
const CHECK_LEASES_EVERY: Millis = 1000;

/// How often a follower asks whether a real provider's obstacle, such as a missing skill, is gone.
const CHECK_OBSTACLES_EVERY: Millis = 2000;

/// How often a follower asks whether the pause that holds a child is over.
const CHECK_HOLD_EVERY: Millis = 1000;

/// What a driver has as one worker among others.
pub struct Worker<'a> {
    /// On its claims and its lease. No other worker ever has it.
    name: Text,
    runner: &'a dyn Runner,
    running: Vec<Running>,
    renewed_at: Option<Millis>,
    /// A follower's open instances, or the children of the runs that a pass waits for.
    kept: Option<BTreeMap<Text, Instance<'a>>>,
}

impl Default for Worker<'_> {
    fn default() -> Self {
        Self::new(fresh_id("wrk").into(), &runner::Threads)
    }
}

impl<'a> Worker<'a> {
    pub fn new(name: Text, runner: &'a dyn Runner) -> Self {
        Self { name, runner, running: vec![], renewed_at: None, kept: None }
    }

    /// Whether its passes wait for no run and drive no child: it is a [`Follower`]'s, or it is in a
    /// pass that waits already.
    pub(crate) fn follows(&self) -> bool {
        self.kept.is_some()
    }

    fn runs_of(&self, instance: &str) -> impl Iterator<Item = &Running> {
        self.running.iter().filter(move |running| *running.job.instance == *instance)
    }

    fn is_running(&self, job: &Job) -> bool {
        self.runs_of(&job.instance).any(|running| running.job.key == job.key)
    }

    fn interrupt(&self, signal: Signal) {
        self.running.iter().for_each(|running| running.signal(signal));
    }
}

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
    /// The full rooms for which a follower left jobs.
    crowded: Vec<Room>,
}

impl Pass {
    fn wake_at(&mut self, moment: Option<Millis>) {
        self.wake = self.wake.into_iter().chain(moment).min();
    }
}

impl<'a> Driver<'a> {
    /// Opens an instance, unless a follower has it open.
    pub(crate) fn take_open(&mut self, id: &str) -> Result<Instance<'a>, Error> {
        match self.worker.kept.as_mut().and_then(|kept| kept.remove(id)) {
            Some(mut instance) => instance.catch_up().map(|()| instance),
            None => self.open(id),
        }
    }

    pub(crate) fn keep_open(&mut self, instance: Instance<'a>) {
        if let Some(kept) = &mut self.worker.kept {
            kept.insert(instance.lifecycle().id.clone(), instance);
        }
    }

    /// Ends the runs of dead workers, times out what is overdue, polls the sources, and runs each
    /// effect that is due: first those of the built-in providers, oldest first, and then commands,
    /// file effects and real providers' runs.
    pub fn work(&mut self, instance: &mut Instance) -> Result<Pass, Error> {
        let before = instance.lifecycle().movements + self.descendant_movements;
        let (mut pass, now) = (Pass::default(), self.now());
        instance.catch_up()?;
        instance.own.settlements.clear();
        if self.lose_expired(instance)? {
            pass.wake_at(Some(now + CHECK_LEASES_EVERY));
        }
        let is_held = self.paused_ancestor(instance)?.is_some();
        if is_held {
            pass.wake_at(Some(now + CHECK_HOLD_EVERY));
        } else {
            instance.execute(&Command::Tick { now })?;
        }
        self.tidy(instance)?;
        if instance.lifecycle().status == InstanceStatus::Running && !is_held {
            self.settle_folder(instance)?;
            pass.wake_at(ingress::poll(instance, self)?);
            let jobs = due_jobs(instance, &self.providers, now, &mut pass);
            let mut outside = self.ask_providers(instance, jobs, &mut pass)?;
            if self.worker.follows() {
                pass.ran_effects += self.start_runs(instance, &mut outside)?;
                pass.crowded = outside.rooms().filter(|it| !self.has_room(it)).cloned().collect();
            } else {
                pass.ran_effects += self.run_outside(instance, outside)?;
            }
            self.tidy(instance)?;
        } else if !self.worker.follows() {
            self.lose_expired_below(instance)?;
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
    ) -> Result<Queue, Error> {
        let (mut decided, mut outside) = (vec![], Queue::default());
        let may_stand_in = self.providers.real.is_none() && jobs.iter().any(Job::wants_real_answer);
        let real_key = || crate::instance::real_key(&instance.lifecycle().id, &instance.provenance);
        let is_real = may_stand_in && self.store().get(&real_key())?.is_some();
        for job in jobs {
            let provider = Provider::of(&job, &self.providers, is_real);
            if provider.is_err() && self.providers.real.is_some() && self.worker.follows() {
                pass.wake_at(Some(self.now() + CHECK_OBSTACLES_EVERY));
            }
            let provider = match provider {
                Ok(provider) => provider,
                // Two followers with different obstacles would wake each other for ever.
                Err(_) if self.worker.follows() && job.effect.status != EffectStatus::Queued => {
                    continue;
                }
                Err(obstacle) => {
                    if self.worker.follows() {
                        self.warn(format!("{} is blocked: {}", job.instance, obstacle.detail));
                    }
                    decided.push((job, Decision::Block(obstacle)));
                    continue;
                }
            };
            // A child may take long, and what is decided should not time out meanwhile.
            if provider == Provider::Child || decided.len() >= RUNS_PER_TRANSACTION {
                pass.ran_effects +=
                    runs::record(instance, &mut decided, &self.worker.name, self.now())?;
            }
            if !provider.is_pure() {
                instance.catch_up()?;
                if !instance.lifecycle().wants(&job) {
                    continue;
                }
            }
            match provider.ask(&job, instance, self)? {
                Answer::Ready(outcome) => decided.push((job, Decision::Run(provider, outcome))),
                Answer::Waiting { wake } => pass.wake_at(wake),
                Answer::ClaimFirst => {
                    outside.push(Room::of(&job, provider, &self.providers), (job, provider))
                }
            }
        }
        pass.ran_effects += runs::record(instance, &mut decided, &self.worker.name, self.now())?;
        Ok(outside)
    }
}

/// The waiting effects that are due. A scope is its own rule's to settle.
fn due_jobs(instance: &Instance, providers: &Providers, now: Millis, pass: &mut Pass) -> Vec<Job> {
    let (mut jobs, paths) =
        (vec![], LazyCell::new(|| Arc::new(providers.paths(&instance.provenance))));
    for effect in instance.kernel().pending() {
        let (due, deadline) = (effect.request.due, effect.request.deadline);
        for moment in [due, deadline] {
            pass.wake_at(moment.filter(|moment| *moment > now));
        }
        let waits = effect.status != EffectStatus::Running && !effect.request.is(Kind::Scope);
        if waits && due.is_none_or(|due| due <= now) {
            jobs.push(instance.job(effect, &paths));
        }
    }
    jobs
}
