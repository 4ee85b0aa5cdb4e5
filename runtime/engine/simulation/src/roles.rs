//! What a simulated process does in its life: the real runtime, called as the commands call it.

use super::monitor::ensure;
use super::operator::unless_refused;
use super::process::{LEASE, Process, SIMULATED};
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
use whip_store::workspace::{NewIssue, Stamp};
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
    /// The world outside, which no fault stops.
    Feeder,
    /// This role and those after it begin once the faults have stopped. This one resumes whatever
    /// is paused.
    Resumer,
    Recoverer,
    /// Steps and works every instance once.
    Sweeper,
}

impl Process<'_> {
    pub fn live(&self, role: Role) {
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
            directory: self.world.folder.borrow().path.clone(),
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
            Role::Feeder => self.feed()?,
            Role::Recoverer => {
                let mut root = driver.open(ROOT)?;
                self.recover(&mut driver, &mut root)?
            }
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
                let id = self.world.pick(&self.world.monitor.borrow().roots);
                let mut instance = driver.open(&id)?;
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

    /// Gives the workflow `sources` its three lines and its issue.
    fn feed(&self) -> Result<(), Error> {
        for name in ["one", "two", "issue", "three"] {
            self.sleep(self.world.pick(&[0, 10, 300, 1500, 3000]));
            self.world.narrate(&self.name, || format!("gives `{name}`"));
            if name == "issue" {
                let new =
                    NewIssue { queue: "jobs".into(), title: name.into(), ..Default::default() };
                let filed = self
                    .world
                    .workspace
                    .tracker()?
                    .file(&new, Stamp { now: self.now(), key: None })?;
                filed.expect("any issue can be filed");
            } else {
                self.world.folder.borrow().feed(name);
            }
        }
        Ok(())
    }

    /// The only error that may reach a user is one that the store was made to give.
    fn report(&self, error: &Error) {
        let is_made = matches!(
            error,
            Error::Store(StoreError::Unusable { cause, .. } | StoreError::Unavailable { cause, .. }) if cause == SIMULATED
        );
        self.world.judge(ensure(is_made, "NoError", || format!("{}: {error}", self.name)));
    }
}
