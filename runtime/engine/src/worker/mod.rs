//! The worker: one pass over the effects that can run now.

mod ask;
mod channel;
mod child;
mod follow;
mod leases;
mod outside;
mod setup;
mod signal;
mod tidy;
mod tools;

pub use crate::runs::{Configure, Runner, Setup, Task, Work, Worker};
pub use follow::{Follower, News};
use whip_core::catalogue::Kind;

use crate::driver::Driver;
use crate::instance::Instance;
use crate::providers::{Answer, Provider, Providers};
use crate::runs::{self, Decision, Room};
use crate::{Error, ingress};
use outside::Queue;
use std::cell::LazyCell;
use whip_core::command::Command;
use whip_core::state::{EffectStatus, InstanceStatus};
use whip_core::time::Millis;
use whip_providers::job::Job;
use whip_store::StoreError;
use whip_store::metadata::change;

/// Enough to spread the cost of a disk sync, and few enough to hold in memory.
const RUNS_PER_TRANSACTION: usize = 1024;

/// How often a worker that waits asks whether another one is still alive.
const CHECK_LEASES_EVERY: Millis = 1000;

/// How often a follower asks whether a real provider's obstacle, such as a missing skill, is gone.
const CHECK_OBSTACLES_EVERY: Millis = 2000;

/// How often a follower asks whether the pause that holds a child is over.
const CHECK_HOLD_EVERY: Millis = 1000;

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
        self.note_answerer(instance)?;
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
            self.set_up_for(instance)?;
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
        let mut decided = Vec::with_capacity(jobs.len().min(RUNS_PER_TRANSACTION));
        let mut outside = Queue::default();
        let real_key = crate::instance::real_key(&instance.lifecycle().id, &instance.provenance);
        let mut is_real =
            if jobs.is_empty() { None } else { self.store().load(real_key.clone())? };
        for job in jobs {
            let provider = Provider::of(&job, &self.providers, is_real == Some(true))
                .and_then(|provider| self.vet(&job, provider, is_real == Some(false)));
            if provider == Ok(Provider::Fixture) && job.wants_real_answer() && is_real.is_none() {
                let unanswered = (real_key.clone(), None);
                self.store().update(&[change(real_key.clone(), &false)], Some(&unanswered))?;
                is_real = Some(false);
            }
            let may_clear = self.providers.real.is_some() || job.provenance.is_unplaced;
            if provider.is_err() && may_clear && self.worker.follows() {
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
            let answer = match provider.ask(&job, instance, self) {
                Err(Error::Store(StoreError::Unplaced(cause))) => {
                    if job.effect.status == EffectStatus::Queued || !self.worker.follows() {
                        decided.push((job, Decision::Block(setup::lacking(&cause))));
                    }
                    self.warn(cause);
                    continue;
                }
                answer => answer?,
            };
            match answer {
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
    let pending = instance.kernel().pending();
    let paths = LazyCell::new(|| providers.lazy_paths(&instance.provenance));
    let mut jobs = Vec::with_capacity(pending.len());
    for effect in pending {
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
