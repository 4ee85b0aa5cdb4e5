//! Asks an effect's provider for its outcome, before the effect is claimed.

use super::{channel, child, signal};
use crate::driver::Driver;
use crate::instance::Instance;
use crate::providers::{Answer, Provider, coordination, tracker};
use crate::{Error, inbox};
use std::sync::LazyLock;
use whip_providers::job::Job;
use whip_providers::provider::Claim;
use whip_providers::ran::Ran;

impl Provider {
    /// Asking twice with one key does the work once, and gives the same outcome.
    pub(super) fn ask(
        self,
        job: &Job,
        instance: &mut Instance,
        driver: &mut Driver,
    ) -> Result<Answer, Error> {
        driver.fixture_answers += u64::from(self == Self::Fixture);
        let now = driver.now();
        Ok(Answer::Ready(match self {
            Self::Fixture | Self::Timer => {
                static UNCLAIMED: LazyLock<Claim> = LazyLock::new(Claim::default);
                driver.providers.perform(self, job, &UNCLAIMED).outcome
            }
            Self::Misfit(misfit) => Ran::from(misfit).outcome,
            Self::Tracker(operation) => {
                tracker::run(operation, job, driver.workspace.tracker()?, now)?
            }
            Self::Signal => signal::emit(job, instance, driver)?,
            Self::Channel => channel::send(job, driver),
            Self::Inbox => return inbox::ask(job, instance.lifecycle(), driver.store()),
            Self::Coordination(operation) => {
                return coordination::ask(operation, job, driver.workspace.coordination()?, now);
            }
            Self::Child => return child::drive(job, instance, driver),
            Self::Exec | Self::Files | Self::Real => unreachable!("its effect is claimed first"),
        }))
    }
}
