//! Asks providers about the effects that are new, or that have reason to be asked again.
//!
//! A built-in provider can be asked again with no harm. So a run of its starts and ends in one
//! transaction, after the answer, and a killed worker leaves no such effect running.

use super::Pass;
use super::setup::lacking;
use crate::Error;
use crate::docket::Place;
use crate::driver::Driver;
use crate::instance::{Instance, news_prefix, real_key};
use crate::providers::{Answer, Provider};
use crate::runs::{self, Decision};
use crate::topic::Room;
use std::cell::LazyCell;
use whip_core::catalogue::Kind;
use whip_core::state::{BlockCategory, EffectId, EffectStatus, Obstacle};
use whip_core::time::Millis;
use whip_providers::job::Job;
use whip_store::StoreError;
use whip_store::metadata::change;

/// Enough to spread the cost of a disk sync, and few enough to hold in memory.
const RUNS_PER_TRANSACTION: usize = 1024;

/// How many providers that write to a disk a follower asks in one turn, and how many claims it makes.
pub(super) const WRITES_PER_TURN: usize = 32;

/// The least time between two checks of one instance's obstacles by a follower.
const CHECK_OBSTACLES_EVERY: Millis = 500;

/// Only a follower is told that a lease's slot is free, so `dev --wait` looks this often.
const CHECK_LINE_EVERY: Millis = 250;

impl Driver<'_> {
    /// Settles what has an answer, and finds each other effect its place in the docket.
    pub(super) fn ask_providers(
        &mut self,
        instance: &mut Instance,
        now: Millis,
        pass: &mut Pass,
    ) -> Result<(), Error> {
        let (id, is_follower) = (instance.lifecycle().id.clone(), self.worker.is_follower);
        let versions = &instance.lifecycle().timeline.versions;
        let has_children = versions.iter().any(|it| !it.index.program.children.is_empty());
        let prefix = news_prefix(&id);
        let news = if has_children { self.store().keys_under(&prefix)? } else { vec![] };
        let coordination = match instance.uses(Kind::AcquireLease) {
            true => self.workspace.existing_coordination().or_else(|error| match error {
                StoreError::Unplaced(_) => Ok(None),
                error => Err(error),
            })?,
            false => None,
        };
        let offers = coordination.map(|it| it.offers_to(&id)).transpose()?.unwrap_or_default();

        let docket = instance.docket();
        docket.ring(now);
        let children = news.iter().filter_map(|key| key[prefix.len()..].split('/').next());
        children.for_each(|child| docket.stir(&Place::Child(child.into())));
        offers.iter().for_each(|line| docket.stir(&Place::Lease(line.clone())));
        let is_recent = |at: Millis| (0..CHECK_OBSTACLES_EVERY).contains(&(now - at));
        if !is_follower {
            docket.stir_all();
        } else if !docket.obstacles_checked_at.is_some_and(is_recent) {
            docket.obstacles_checked_at = Some(now);
            docket.stir(&Place::Obstacle);
        }
        let unasked =
            docket.take_unasked(if is_follower { RUNS_PER_TRANSACTION } else { usize::MAX });
        let jobs = self.due_jobs(instance, &unasked, now);
        self.ask_each(instance, jobs, pass)?;

        if !instance.docket().has_unasked() {
            instance.own.riders.extend(news.into_iter().map(|key| (key, None)));
            for (coordination, line) in
                coordination.iter().flat_map(|it| offers.iter().map(move |line| (it, line)))
            {
                // Its `acquire` was cancelled, or has timed out.
                if instance.docket().first_in(&Place::Lease(line.clone())).is_none()
                    && coordination.offers_to(&id)?.contains(line)
                {
                    coordination.leave(line, &id, now)?;
                }
            }
        }
        Ok(())
    }

    /// Those that wait for a worker and are due. A scope is its own rule's to settle.
    fn due_jobs(&self, instance: &mut Instance, unasked: &[EffectId], now: Millis) -> Vec<Job> {
        if unasked.is_empty() {
            return vec![];
        }
        let provenance = instance.provenance.clone();
        let paths = LazyCell::new(|| self.providers.lazy_paths(&provenance));
        let mut jobs = Vec::with_capacity(unasked.len());
        for effect in instance.kernel().pending_among(unasked) {
            let request = &effect.request;
            instance.docket().set_deadline(request.id, request.deadline);
            if request.due.is_some_and(|due| due > now) {
                instance.docket().put(request.id, None, request.due);
            } else if effect.status != EffectStatus::Running && !request.is(Kind::Scope) {
                jobs.push(instance.job(effect, &paths));
            }
        }
        jobs
    }

    /// The provider that runs the job for this instance, or what is in its way.
    pub(super) fn provider_for(
        &self,
        job: &Job,
        is_real: Option<bool>,
    ) -> Result<Provider, Obstacle> {
        let provider = Provider::of(job, &self.providers, is_real == Some(true))?;
        self.vet(job, provider, is_real == Some(false))
    }

    fn ask_each(
        &mut self,
        instance: &mut Instance,
        jobs: Vec<Job>,
        pass: &mut Pass,
    ) -> Result<(), Error> {
        let mut decided = Vec::with_capacity(jobs.len().min(RUNS_PER_TRANSACTION));
        let real_key = real_key(&instance.lifecycle().id, &instance.provenance);
        let mut is_real =
            if jobs.is_empty() { None } else { self.store().load(real_key.clone())? };
        let mut writes = 0;
        for job in jobs {
            if self.worker.is_follower && writes >= WRITES_PER_TURN {
                instance.docket().ask_again(job.id());
                continue;
            }
            let provider = match self.provider_for(&job, is_real) {
                Ok(provider) => provider,
                Err(obstacle) => {
                    decided.extend(self.block(instance, job, obstacle));
                    continue;
                }
            };
            if provider == Provider::Fixture && job.wants_real_answer() && is_real.is_none() {
                let unanswered = (real_key.clone(), None);
                self.store().update(&[change(real_key.clone(), &false)], Some(&unanswered))?;
                is_real = Some(false);
            }
            if let Some(room) =
                provider.claims_first().then(|| Room::of(&job, provider, &self.providers))
            {
                pass.cleared_obstacle |= had_obstacle(&job);
                instance.docket().put(job.id(), Some(Place::Room(room)), None);
                continue;
            }
            // A child may take long, and what is decided should not time out meanwhile.
            let drives = provider == Provider::Child && !self.worker.follows();
            if drives || decided.len() >= RUNS_PER_TRANSACTION {
                pass.ran_effects +=
                    runs::record(instance, &mut decided, &self.worker.name, self.now())?;
            }
            if !provider.is_pure() {
                writes += 1;
                instance.catch_up()?;
                if !instance.lifecycle().wants(&job) {
                    continue;
                }
            }
            match provider.ask(&job, instance, self) {
                Ok(Answer::Ready(outcome)) => {
                    pass.cleared_obstacle |= had_obstacle(&job);
                    decided.push((job, Decision::Run(provider, outcome)));
                }
                Ok(Answer::Waiting { place, wake }) => {
                    let polls = matches!(place, Some(Place::Lease(_))) && !self.worker.is_follower;
                    pass.wake_at(polls.then(|| self.now() + CHECK_LINE_EVERY));
                    instance.docket().put(job.id(), place, wake);
                }
                Err(Error::Store(StoreError::Unplaced(cause))) => {
                    decided.extend(self.block(instance, job, lacking(&cause)));
                    self.warn(cause);
                }
                Err(error) => return Err(error),
            }
        }
        pass.ran_effects += runs::record(instance, &mut decided, &self.worker.name, self.now())?;
        Ok(())
    }

    fn block(
        &mut self,
        instance: &mut Instance,
        job: Job,
        obstacle: Obstacle,
    ) -> Option<(Job, Decision)> {
        instance.docket().put(job.id(), Some(Place::Obstacle), None);
        if self.worker.follows() {
            // Two followers with different obstacles would wake each other for ever.
            if job.effect.status != EffectStatus::Queued {
                return None;
            }
            self.warn(format!("{} is blocked: {}", job.instance, obstacle.detail));
        }
        Some((job, Decision::Block(obstacle)))
    }
}

fn had_obstacle(job: &Job) -> bool {
    matches!(&job.effect.status, EffectStatus::Blocked(it) if it.category != BlockCategory::Capacity)
}
