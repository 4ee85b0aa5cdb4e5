//! What a worker may do for one instance: that depends on its folder, and on who has answered for it.

use crate::Error;
use crate::driver::Driver;
use crate::instance::{Instance, provenance_of};
use crate::providers::{NO_FOLDER, Provider};
use crate::runs::Setup;
use std::collections::btree_map::Entry;
use std::sync::Arc;
use whip_core::state::{BlockCategory, Obstacle};
use whip_providers::job::Job;

const MADE_UP: &str = "the fixture has made up answers for this instance, so it does no real work; \
    start a new instance, or go on with `--provider fixture`";

pub(super) fn lacking(detail: &str) -> Obstacle {
    Obstacle { category: BlockCategory::Provider, detail: detail.into() }
}

impl Driver<'_> {
    /// Before a pass. Each run keeps the providers that it started with.
    pub(super) fn set_up_for(&mut self, instance: &mut Instance) -> Result<(), Error> {
        if instance.provenance.is_unplaced {
            instance.provenance = Arc::new(provenance_of(self.store(), &instance.lifecycle().id)?);
        }
        self.raise_fence(instance)?;
        let Some(configure) = &self.worker.configure else { return Ok(()) };
        let setup = match self.worker.setups.entry(self.providers.paths(&instance.provenance)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let setup = configure(new.key()).map_err(Error::Invalid)?;
                new.insert(setup)
            }
        };
        Setup { real: self.providers.real, exec: self.providers.exec } = setup.clone();
        Ok(())
    }

    /// What keeps a provider that could run the job from running it for this instance.
    pub(super) fn vet(
        &self,
        job: &Job,
        provider: Provider,
        is_made_up: bool,
    ) -> Result<Provider, Obstacle> {
        let needs_folder = match provider {
            Provider::Fixture
            | Provider::Timer
            | Provider::Inbox
            | Provider::Child
            | Provider::Misfit(_) => {
                return Ok(provider);
            }
            Provider::Exec | Provider::Files => true,
            // An endpoint reaches the folder only through a turn's tools.
            Provider::Real => {
                let real = self.providers.real.as_ref();
                real.and_then(|real| real.concurrency(job)).is_none()
                    || job.agent().is_some() && !job.program().resources.file_stores.is_empty()
            }
            // A store on a server has nowhere else for the files of local channels.
            Provider::Channel => self.providers.store_folder.is_none(),
            Provider::Tracker(_) | Provider::Coordination(_) | Provider::Signal => false,
        };
        if is_made_up && !self.providers.fixture_stands_in {
            Err(lacking(MADE_UP))
        } else if needs_folder && job.provenance.is_unplaced {
            Err(lacking(NO_FOLDER))
        } else {
            Ok(provider)
        }
    }
}
