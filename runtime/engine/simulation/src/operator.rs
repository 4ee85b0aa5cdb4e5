//! What a simulated operator does: one command, on any instance.

use super::history::Seen;
use super::process::Process;
use whip_core::command::CancelPolicy;
use whip_engine::Error;
use whip_engine::driver::Driver;
use whip_engine::instance::{ForkPoint, Instance};
use whip_engine::revision::Candidate;
use whip_store::Store;

/// Each fork does its source's work again, so more would only make a seed slow.
const MOST_FORKS: u64 = 2;

impl Process<'_> {
    pub fn operate(&self, driver: &mut Driver) -> Result<(), Error> {
        let id = self.world.pick(&self.instances()?);
        let instance = &mut driver.open(&id)?;
        let operation = self.world.pick(&self.world.plan.operations());
        let (before, cut) = (instance.sequence(), self.world.pick(&["a", "a", "b"]));
        let done = match operation {
            "pause" => driver.pause(instance),
            "resume" => driver.resume(instance),
            "cancel" => driver.cancel(instance),
            "recover" => self.recover(driver, instance),
            "checkpoint" => driver.checkpoint(instance, Some(cut)).map(drop),
            "restore" => driver.restore(instance, cut).map(drop),
            "revise" => self.revise(driver, instance),
            "fork" => self.fork(driver, instance, cut),
            _ => {
                let effect = self.world.pick(&self.world.monitor.borrow().retryable(&id));
                driver.retry(instance, &effect).map(drop)
            }
        };
        if done.is_ok() && instance.sequence() > before && operation != "fork" {
            self.world.count(operation);
        }
        unless_refused(done)
    }

    pub fn recover(&self, driver: &mut Driver, instance: &mut Instance) -> Result<(), Error> {
        self.world.monitor.borrow_mut().recoverers.insert(self.name.clone());
        self.observe(|| Seen::Recover);
        driver.recover(instance).map(drop)
    }

    /// A child has another workflow than the candidate's, and is left as it is.
    fn revise(&self, driver: &mut Driver, instance: &mut Instance) -> Result<(), Error> {
        use CancelPolicy::*;
        let cancel = self.world.pick(&[Keep, Keep, Queued, Running]);
        self.world.monitor.borrow_mut().policies.insert(self.name.clone(), cancel);
        let (source, program) = &self.world.versions[self.world.pick(&[0, 1, 1])];
        let (renames, workflows, terms, principal) = Default::default();
        let candidate = Candidate { program, source, cancel, renames, workflows, terms, principal };
        driver.revise(instance, candidate, false).map(drop)
    }

    fn fork(&self, driver: &Driver, source: &mut Instance, cut: &str) -> Result<(), Error> {
        let number = self.world.count("forks_tried");
        let event = 1 + self.world.dice.borrow_mut().below(source.sequence() as usize) as u64;
        let points = [ForkPoint::Present, ForkPoint::Cut(cut), ForkPoint::Event(event)];
        if self.world.counts.borrow().get("fork").is_none_or(|made| *made < MOST_FORKS) {
            let id = format!("ins_fork{number}").into();
            driver.fork(source, Some(id), self.world.pick(&points), None)?;
            self.world.count("fork");
        }
        Ok(())
    }
}

pub(super) fn unless_refused(result: Result<(), Error>) -> Result<(), Error> {
    match result {
        Err(Error::Refused(_) | Error::Declined(_)) => Ok(()),
        other => other,
    }
}
