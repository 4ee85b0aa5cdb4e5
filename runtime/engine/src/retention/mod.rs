//! Pruning old instances, and moving instances between stores.

mod census;
mod moving;
mod pruning;

pub(crate) use census::pruned_key;
pub use moving::{Exported, ImportFile, Imported};
pub use pruning::Pruned;
