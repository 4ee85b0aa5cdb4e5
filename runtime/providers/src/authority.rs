//! What each built-in profile lets an agent do.

use crate::job::Job;
use crate::programs::Programs;
use serde::Serialize;
use whip_core::ir::Agent;
use whip_policy::{Access, Turns, Withheld};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Authority {
    /// Read files.
    pub read: bool,
    /// Change the files of the working directory.
    pub write: bool,
    /// Run commands that reach the network. They write elsewhere only if it is `unbounded`.
    pub commands: bool,
    /// Search the web.
    pub web: bool,
    pub unbounded: bool,
}

impl Authority {
    const NONE: Self =
        Self { read: false, write: false, commands: false, web: false, unbounded: false };

    /// `None` for a profile that is not built in.
    pub fn of(profile: &str) -> Option<Self> {
        Some(match profile {
            "no-repo" => Self::NONE,
            "internet-research" | "researcher" => Self { web: true, ..Self::NONE },
            "repo-reader" | "issue-triager" => Self { read: true, ..Self::NONE },
            "repo-writer" => Self { read: true, write: true, ..Self::NONE },
            "release-operator" => Self { read: true, write: true, commands: true, ..Self::NONE },
            "permissive" => {
                Self { read: true, write: true, commands: true, web: true, unbounded: true }
            }
            _ => return None,
        })
    }
}

/// What an agent that is a program can do to files with tools of its own. A package's profile is
/// taken to allow the most.
pub fn file_tools(agent: &Agent) -> Option<Access> {
    Programs::HANDLES.contains(&&*agent.provider).then_some(())?;
    match Authority::of(&agent.profile) {
        Some(Authority { read: false, .. }) => None,
        Some(Authority { write: false, .. }) => Some(Access::Read),
        _ => Some(Access::Write),
    }
}

/// The folders that a turn's own tools must be kept out of, or why its policy lets it not run.
pub(crate) fn confinement(job: &Job) -> Result<Withheld, String> {
    let (Some(fence), Some(agent)) = (&job.provenance.fence, job.agent()) else {
        return Ok(Withheld::default());
    };
    let Some(access) = file_tools(agent) else { return Ok(Withheld::default()) };
    let (turns, mut withheld) = (fence.counted.turns, fence.withheld());
    if access == Access::Read {
        withheld.trusted.clear();
    }
    let is_bounded = job.handle() != "command"
        && Authority::of(&agent.profile).is_some_and(|authority| !authority.unbounded);
    let reach = if turns < Some(Turns::Reading) {
        "read its working folder".into()
    } else if access == Access::Write && turns < Some(Turns::Writing) {
        "write its working folder".into()
    } else {
        match withheld.secret.iter().chain(&withheld.trusted).find(|it| !is_bounded && it.exists())
        {
            Some(folder) => format!("reach `{}`", folder.display()),
            None => return Ok(withheld),
        }
    };
    Err(format!(
        "the profile `{}` lets the agent {reach}, and that would make a flow which the policy denies",
        agent.profile
    ))
}
