//! Profiles: the bound on what an agent may be trusted with.

use serde::Serialize;
use whip_core::Text;
use whip_core::ir::{Agent, Program};
use whip_package::catalog;

/// How an agent stands against the profile that a package gives it.
#[derive(Serialize)]
pub struct Audit<'a> {
    name: &'a Text,
    package: &'a Text,
    enforced: bool,
    capabilities: &'a [Text],
    not_allowed: Vec<&'a str>,
}

/// `None` unless the agent's profile is a package's.
pub fn audit<'a>(program: &'a Program, agent: &'a Agent) -> Option<Audit<'a>> {
    let profile = program.resources.profiles.get(&agent.profile)?;
    let beyond = agent.capabilities.iter().filter(|it| !profile.allowed_capabilities.contains(*it));
    Some(Audit {
        name: &agent.profile,
        package: &profile.package,
        enforced: profile.enforced,
        capabilities: &agent.capabilities,
        not_allowed: beyond.map(|capability| &**capability).collect(),
    })
}

/// Why the agent's profile lets none of its turns run.
pub fn objection(program: &Program, agent: &Agent) -> Option<String> {
    let profile = &agent.profile;
    match audit(program, agent) {
        Some(Audit { enforced: true, package, not_allowed, .. }) if !not_allowed.is_empty() => {
            let beyond = not_allowed.join("`, `");
            Some(format!("the profile `{profile}` of `{package}` does not allow `{beyond}`"))
        }
        None if !catalog::PROFILES.contains(&&**profile) => {
            let known = catalog::PROFILES.join(", ");
            Some(format!("no profile is named `{profile}` (known: {known})"))
        }
        _ => None,
    }
}
