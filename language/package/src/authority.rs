//! A package has only the authority that it declares: it cannot take a name that already means
//! something, since the grants and bounds of that name would come with it.

use crate::manifest::Manifest;
use crate::{Package, catalog, is_standard};
use std::collections::HashMap;
use std::path::{Component, Path};

/// The built-in capability, and the handles that a flow policy has for things other than packages.
const RESERVED_CAPABILITIES: &str = "messaging.send human model stream owned fixture \
    native-fixture command codex claude pi";

/// Describes each built-in name, and each file outside the package, that a third party claims.
pub(crate) fn reserved_claims(manifest: &Manifest) -> Vec<String> {
    let profiles = manifest.profiles.iter().map(|profile| &profile.name);
    let profiles = profiles.filter(|name| catalog::PROFILES.contains(&name.as_str()));
    let is_reserved = |id: &&String| {
        is_standard(id) || id.contains(':') || RESERVED_CAPABILITIES.split(' ').any(|it| it == *id)
    };
    let capabilities = manifest.capabilities.iter().map(|it| &it.id).filter(is_reserved);
    let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    let tools = manifest.workflow_tools.iter();
    let tools = tools.filter(|tool| !Path::new(&tool.source).components().all(is_inside));
    (profiles.map(|name| format!("the profile `{name}` is built in, and cannot be redefined")))
        .chain(capabilities.map(|id| format!("the capability id `{id}` is reserved")))
        .chain(tools.map(|it| format!("the source of the tool `{}` leaves the package", it.name)))
        .collect()
}

/// Refuses packages that cannot be used together, because one claims what is another's.
pub fn check_apart<'a>(packages: impl IntoIterator<Item = &'a Package>) -> Result<(), String> {
    let manifests: Vec<_> = packages.into_iter().map(|package| &package.manifest).collect();
    let mut owners = HashMap::new();
    for Manifest { name: package, profiles, capabilities, workflow_tools, .. } in &manifests {
        let claims = (profiles.iter().map(|profile| ("profile", &profile.name)))
            .chain(capabilities.iter().map(|capability| ("capability", &capability.id)))
            .chain(workflow_tools.iter().map(|tool| ("tool", &tool.name)));
        for claim @ (what, name) in claims {
            if let Some(other) = owners.insert(claim, package).filter(|other| *other != package) {
                return Err(format!("`{other}` and `{package}` both declare the {what} `{name}`"));
            }
        }
        for id in capabilities.iter().map(|capability| &capability.id) {
            let is_under = |name: &&String| id.starts_with(&format!("{name}."));
            let names = manifests.iter().map(|manifest| &manifest.name);
            let owner = names.filter(is_under).max_by_key(|name| name.len());
            if let Some(other) = owner.filter(|owner| *owner != package) {
                return Err(format!("`{package}` declares `{id}`, which is named for `{other}`"));
            }
        }
    }
    Ok(())
}
