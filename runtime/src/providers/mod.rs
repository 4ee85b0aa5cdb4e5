//! Providers: what runs an effect, chosen by the effect's kind.

mod fixture;
mod sample;
mod timer;

pub use fixture::Fixture;

use crate::view::Catalog;
use whip_core::ir::{Agent, Program, Request, Target};
use whip_core::state::{BlockCategory, Effect, Obstacle, Outcome};

const PROFILES: [&str; 8] = [
    "no-repo",
    "repo-reader",
    "repo-writer",
    "internet-research",
    "researcher",
    "issue-triager",
    "release-operator",
    "permissive",
];

pub(crate) trait Provider {
    fn name(&self) -> &'static str;

    fn run(&self, job: &Job) -> Outcome;
}

/// An effect, with the parts of its program that a provider needs.
pub(crate) struct Job<'a> {
    pub program: &'a Program,
    pub effect: &'a Effect,
    pub request: &'a Request,
    /// The agent, if the effect is a turn.
    pub agent: Option<&'a Agent>,
}

impl<'a> Job<'a> {
    pub fn new(catalog: &'a Catalog, effect: &'a Effect) -> Self {
        let program = &*catalog.program;
        let request = catalog.request(&effect.rule, effect.request.site);
        let request = request.expect("a kernel holds only its program's effects");
        let agent = match (&request.target, &effect.request.target) {
            (Target::Agent(_), Some(name)) => program.agents.get(name),
            _ => None,
        };
        Self { program, effect, request, agent }
    }
}

/// The provider that runs this job, or what is in its way.
pub(crate) fn provider_for<'a>(
    job: &Job,
    fixture: &'a Fixture,
) -> Result<&'a dyn Provider, Obstacle> {
    let obstacle = |category, detail: String| Err(Obstacle { category, detail: detail.into() });
    if let Some(Agent { profile, .. }) = job.agent
        && !PROFILES.contains(&&**profile)
    {
        let detail = format!("no profile is named `{profile}` (known: {})", PROFILES.join(", "));
        return obstacle(BlockCategory::Profile, detail);
    }
    match &*job.request.kind {
        "agent.tell" | "schema.coerce" => Ok(fixture),
        "timer.wait" => Ok(&timer::Timer),
        other => obstacle(BlockCategory::Provider, format!("no provider runs `{other}` effects")),
    }
}
