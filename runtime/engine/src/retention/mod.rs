//! Pruning old instances, and moving instances between stores.

mod census;
mod moving;
mod pruning;

pub(crate) use census::pruned_key;
pub use moving::{Exported, ImportFile, Imported};
pub(crate) use moving::{GOVERNED_WORKSPACE, parts_used_by};
pub use pruning::Pruned;
