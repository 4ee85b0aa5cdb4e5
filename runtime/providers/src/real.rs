//! The seam through which real providers answer turns, coercions and package calls.

use crate::job::Job;
use crate::link::Link;
use std::fmt::Debug;
use std::num::NonZero;
use whip_core::catalogue::{Kind, input};
use whip_core::ir::Agent;
use whip_core::state::{Obstacle, Outcome};

/// The handle of a coercion that names no provider.
const DEFAULT_MODEL: &str = "model";

/// What a package's capability has in place of a handle.
const PACKAGE: &str = "package";

/// All of a worker's real providers. Their runs are claimed durably, and never repeated unasked.
pub trait Real: Debug + Send + Sync {
    /// What this worker lacks to run the job. Every pass asks again, so it must be quick and change nothing.
    fn obstacle(&self, job: &Job) -> Option<Obstacle>;

    /// How many runs a provider takes at once, if they only wait on the network. The runs of any
    /// other count as commands do.
    fn concurrency(&self, _handle: &str) -> Option<NonZero<u32>> {
        None
    }

    /// Runs on a thread of its own. It must return soon after [`Link::stop`] gives a signal.
    fn run(&self, job: &Job, link: &Link) -> Outcome;
}

impl Job {
    /// The provider that the source names, which is also the one that a policy judges.
    pub fn handle(&self) -> &str {
        match self.agent() {
            Some(agent) => &agent.provider,
            None if self.is(Kind::Call) => PACKAGE,
            None => {
                self.input_if().and_then(|it: input::Coerce| it.provider).unwrap_or(DEFAULT_MODEL)
            }
        }
    }

    /// Whether the source itself asks for the fixture, which no setting then replaces.
    pub fn names_fixture(&self) -> bool {
        matches!(self.handle(), "fixture" | "native-fixture")
    }

    /// Whether it is a turn that follows on from its agent's earlier ones.
    pub fn continues_thread(&self) -> bool {
        self.agent().is_some_and(Agent::continues_thread)
    }
}
