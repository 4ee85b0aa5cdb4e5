//! Which parts of the workspace effects and programs use.

use whip_core::catalogue::{Kind, Service};
use whip_core::ir::Program;
use whip_store::workspace::Part;

/// The note in a workspace that a governed program can use. A secret may decide what is in such a
/// workspace, so that decides nothing of an export or an import.
pub(crate) const GOVERNED_WORKSPACE: &str = "governed/workspace";

pub(crate) fn part_of(kind: Kind) -> Option<Part> {
    match kind.entry().service {
        Service::Trackers => Some(Part::Items),
        Service::Coordination => Some(Part::Coordination),
        _ => None,
    }
}

pub(crate) fn parts_used_by(program: &Program) -> Vec<Part> {
    let requests =
        |kind: &&Kind| program.rules.iter().flat_map(|it| it.requests()).any(|it| it.is(**kind));
    let watched = (!program.resources.watched_trackers.is_empty()).then_some(Part::Items);
    Kind::ALL.iter().filter(requests).filter_map(|kind| part_of(*kind)).chain(watched).collect()
}
