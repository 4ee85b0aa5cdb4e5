//! How many runs a worker has at once.

use crate::driver::Driver;
use crate::providers::{Job, Provider};

/// The runs of all instances together, unless one instance alone may have more.
const MOST_RUNS: usize = 32;

impl Driver<'_> {
    pub(super) fn may_start(&self, job: &Job, provider: Provider) -> bool {
        let siblings = || self.worker.runs_of(&job.instance);
        // File effects keep their order, since two may name one file.
        let files = |provider| provider == Provider::Files;
        self.has_room()
            && self.providers.signals.noted().is_none()
            && siblings().count() < self.providers.concurrency.get()
            && !(files(provider) && siblings().any(|sibling| files(sibling.provider)))
    }

    pub(super) fn has_room(&self) -> bool {
        // Otherwise the turns could take all the room that their tools need.
        let busy = self.worker.running.iter().filter(|it| it.children.awaited.is_none());
        busy.count() < MOST_RUNS.max(self.providers.concurrency.get())
    }
}
