//! A worker's lease, and what becomes of the runs of a worker that has none.

use crate::Error;
use crate::driver::Driver;
use crate::instance::Instance;
use std::collections::BTreeSet;
use whip_core::Text;
use whip_core::command::Command;
use whip_core::state::Effect;
use whip_core::time::Millis;
use whip_providers::job::Job;
use whip_store::Lease;

/// How many times a lease is renewed in its length, so that one late renewal loses nothing.
const RENEWALS: Millis = 4;

impl Driver<'_> {
    /// Must precede each claim that outlasts its transaction, and recur while that run lasts.
    pub(super) fn keep_lease(&mut self) -> Result<(), Error> {
        let (now, length) = (self.environment().clock.now(), self.providers.lease);
        let is_recent = |renewed_at| (0..length / RENEWALS).contains(&(now - renewed_at));
        if !self.worker.renewed_at.is_some_and(is_recent) {
            self.store().renew_lease(&self.worker.name, now, length)?;
            self.worker.renewed_at = Some(now);
        }
        Ok(())
    }

    /// Loses each run that no live worker has, and says whether another worker still has one.
    pub(crate) fn lose_expired(&mut self, instance: &mut Instance) -> Result<bool, Error> {
        let (mut abandoned, mut waits) = (vec![], false);
        for job in self.running(instance) {
            let effect = instance.lifecycle().timeline.effect(job.id());
            let worker = effect.ok().and_then(|effect| effect.worker.clone()).unwrap_or_default();
            let is_own = worker == self.worker.name;
            let is_alive = match is_own {
                // A write that gave an error may still have claimed it.
                true => self.worker.is_running(&job),
                // The claim was read first, so its worker's lease was there to be seen.
                false => self.is_alive(&worker)?,
            };
            waits |= is_alive && !is_own;
            abandoned.extend((!is_alive).then_some(job));
        }
        self.lose(instance, &abandoned).map(|_| waits)
    }

    /// A follower will ask again. Any other worker may have only this pass, so it waits out a doubt.
    fn is_alive(&self, worker: &str) -> Result<bool, Error> {
        let clock = self.environment().clock;
        loop {
            match self.store().lease(worker, clock.now())? {
                Lease::InDoubt(wait) if !self.worker.follows() => {
                    clock.sleep_until(clock.now() + wait)
                }
                lease => return Ok(lease != Lease::Lapsed),
            }
        }
    }

    /// The same for the children that the instance waits for, which no pass of it drives just now.
    pub(super) fn lose_expired_below(&mut self, parent: &Instance) -> Result<(), Error> {
        for id in parent.awaited_children() {
            if let Some(mut child) = self.open_if_started(&id)? {
                self.lose_expired(&mut child)?;
                self.lose_expired_below(&child)?;
            }
        }
        Ok(())
    }

    /// Loses every run of the instance and its descendants, whatever the leases say, and counts them.
    pub fn recover(&mut self, instance: &mut Instance) -> Result<u64, Error> {
        // A child whose `invoke` has settled may have left a run too.
        instance.recall()?;
        let mut lost = self.lose(instance, &self.running(instance))?;
        let lifecycle = instance.lifecycle();
        let invoked = lifecycle.timeline.effects().filter_map(|effect| effect.child());
        let children: BTreeSet<Text> =
            invoked.chain(lifecycle.dropped_children.iter().cloned()).collect();
        for id in children {
            if let Some(mut child) = self.open_if_started(&id)? {
                lost += self.recover(&mut child)?;
            }
        }
        Ok(lost)
    }

    /// Leaves alone a run that has ended meanwhile, and any that followed it.
    fn lose(&mut self, instance: &mut Instance, jobs: &[Job]) -> Result<u64, Error> {
        if jobs.is_empty() {
            return Ok(0);
        }
        for job in jobs {
            self.abandon_tools(job)?;
            let keeper = self.keeper(&job.instance, &job.provenance);
            keeper
                .map(|keeper| keeper.sweep(job.program(), crate::cuts::write_of(job)))
                .transpose()?;
        }
        instance.transact(|kernel, sink| {
            let generation = kernel.export().expect("an instance has started").timeline.generation;
            let pending = kernel.pending_among(&Vec::from_iter(jobs.iter().map(Job::id)));
            let is_current = |Job { effect: seen, .. }: &&Job| {
                let is_same = |now: &Effect| {
                    (&now.request.key, now.attempts, &now.status)
                        == (&seen.request.key, seen.attempts, &seen.status)
                };
                pending.iter().any(is_same)
            };
            jobs.iter().filter(is_current).try_fold(0, |lost, job| {
                let (effect, attempt, repeatable) =
                    (job.id(), job.effect.attempts, job.is_repeatable());
                kernel.execute(&Command::Lose { effect, attempt, generation, repeatable }, sink)?;
                Ok(lost + 1)
            })
        })
    }

    fn running(&self, instance: &Instance) -> Vec<Job> {
        let timeline = &instance.lifecycle().timeline;
        if !timeline.has_running() {
            return vec![];
        }
        let running = Vec::from_iter(timeline.running.iter().copied());
        let running = instance.kernel().pending_among(&running).into_iter();
        let paths = self.providers.lazy_paths(&instance.provenance);
        running.map(|effect| instance.job(effect, &paths)).collect()
    }
}
