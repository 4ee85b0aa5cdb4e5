//! Pruning old instances, and moving instances between stores.

mod census;
mod moving;
mod pruning;

pub use moving::{Exported, ImportFile, Imported};
pub use pruning::Pruned;
