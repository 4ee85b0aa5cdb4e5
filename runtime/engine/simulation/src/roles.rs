//! What a simulated process does in its life: the real runtime, called as the commands call it.

use super::monitor::ensure;
use super::process::{LEASE, Process};
use super::trial::ROOT;
use std::num::NonZero;
use whip_core::state::InstanceStatus;
use whip_engine::Error;
use whip_engine::clock::Clock;
use whip_engine::driver::Driver;
use whip_engine::instance::{Environment, Instance, Stepped};
use whip_engine::providers::Providers;
use whip_engine::worker::{Follower, News, Worker};
use whip_providers::exec::Policy;
use whip_store::{Store, StoreError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Stepper,
    Worker,
    /// Steps and works in turn.
    Dev,
    /// A follower that is stopped, as by a signal.
    Follower,
    Operator,
    /// A follower that never stops or crashes, so nothing makes up for a change that it misses.
    Steady,
    /// This role and those after it begin once the faults have stopped. This one resumes whatever
    /// is paused.
    Resumer,
    Recoverer,
    /// Steps and works every instance once.
    Sweeper,
}

impl Process<'_> {
    pub fn live(&self, role: Role) {
        if matches!(role, Role::Operator | Role::Recoverer) {
            self.world.monitor.borrow_mut().operators.insert(self.name.clone());
        }
        if let Err(error) = self.act(role) {
            self.report(&error);
        }
        self.world.judge(self.world.monitor.borrow().exited(&self.name));
    }

    fn driver(&self) -> Driver<'_> {
        let kernel = &self.world.plan.kernel;
        let providers = Providers {
            exec: Policy::allowing_all(),
            concurrency: NonZero::new(self.world.pick(&[1, 2])).expect("it is not 0"),
            lease: LEASE,
            ..Providers::default()
        };
        let environment = Environment { store: Some(self), clock: self, kernel };
        let mut driver = Driver::new(environment, &self.world.workspace, providers);
        driver.worker = Worker::new(self.name.clone(), self);
        driver
    }

    fn act(&self, role: Role) -> Result<(), Error> {
        let mut driver = self.driver();
        match role {
            Role::Follower => self.follow(driver, self.now() + self.world.pick(&[300, 1000, 3000])),
            Role::Steady => self.follow(driver, i64::MAX),
            Role::Operator => self.operate(&mut driver)?,
            Role::Recoverer => drop(driver.recover(&mut driver.open(ROOT)?)?),
            Role::Resumer => {
                let paused = self.world.monitor.borrow().with_status(InstanceStatus::Paused);
                for id in paused {
                    let mut instance = driver.open(&id)?;
                    unless_refused(driver.resume(&mut instance))?;
                }
            }
            Role::Sweeper => {
                for id in self.instances()? {
                    let mut instance = driver.open(&id)?;
                    self.advance(Role::Dev, &mut driver, &mut instance)?;
                }
            }
            Role::Stepper | Role::Worker | Role::Dev => {
                let mut instance = driver.open(ROOT)?;
                for _ in 0..self.world.pick(&[1, 4, 16]) {
                    self.advance(role, &mut driver, &mut instance)?;
                    self.sleep_until(self.world.next_beat(&[1, 1, 2, 4]));
                }
            }
        }
        Ok(())
    }

    fn advance(
        &self,
        role: Role,
        driver: &mut Driver,
        instance: &mut Instance,
    ) -> Result<(), Error> {
        if role != Role::Worker {
            driver.step(instance, &mut Stepped::default())?;
        }
        if role != Role::Stepper {
            driver.work(instance)?;
        }
        self.world.judge(self.world.monitor.borrow().holds_live_state(instance));
        Ok(())
    }

    fn follow(&self, driver: Driver, until: i64) {
        let (mut follower, mut is_stopped) = (Follower::new(driver), false);
        while follower.turn() {
            for news in follower.news.drain(..) {
                if let News::Failed(_, error) = news {
                    self.report(&error);
                }
            }
            if self.now() > until && !std::mem::replace(&mut is_stopped, true) {
                follower.stop();
            }
        }
    }

    fn operate(&self, driver: &mut Driver) -> Result<(), Error> {
        let id = self.world.pick(&self.instances()?);
        let instance = &mut driver.open(&id)?;
        let operation = self.world.pick(&self.world.plan.operations());
        let (before, cut) = (instance.sequence(), self.world.pick(&["a", "a", "b"]));
        let done = match operation {
            "pause" => driver.pause(instance),
            "resume" => driver.resume(instance),
            "cancel" => driver.cancel(instance),
            "recover" => driver.recover(instance).map(drop),
            "checkpoint" => driver.checkpoint(instance, Some(cut)).map(drop),
            "restore" => driver.restore(instance, cut).map(drop),
            _ => {
                let effect = self.world.pick(&self.world.monitor.borrow().retryable(&id));
                driver.retry(instance, &effect).map(drop)
            }
        };
        if done.is_ok() && instance.sequence() > before {
            self.world.count(operation);
        }
        unless_refused(done)
    }

    /// The only error that may reach a user is one that the store was made to give.
    fn report(&self, error: &Error) {
        let is_made = matches!(error, Error::Store(StoreError::Unusable { cause, .. }) if cause == "simulated");
        self.world.judge(ensure(is_made, "NoError", || format!("{}: {error}", self.name)));
    }
}

fn unless_refused(result: Result<(), Error>) -> Result<(), Error> {
    match result {
        Err(Error::Refused(_) | Error::Declined(_)) => Ok(()),
        other => other,
    }
}
