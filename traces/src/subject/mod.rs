//! What a trace is replayed on: a bare kernel, or an instance in a store.

mod bare;
mod stored;

pub use bare::Bare;
pub use stored::{Database, Stored};

use crate::programs::Version;
use anyhow::Result;
use std::sync::Arc;
use tempfile::TempDir;
use whip_core::command::{CancelPolicy, Refusal, Reply};
use whip_core::state::{Carry, Snapshot};
use whip_core::{Command, Kernel, Program};

pub type MakeKernel = fn(Arc<Program>) -> Box<dyn Kernel>;
pub const REFERENCE: MakeKernel = |program| Box::new(whip_reference::Reference::new(program));
pub const OPTIMIZED: MakeKernel = |program| Box::new(whip_optimized::Optimized::new(program));

/// SQLite syncs every write, which is free where the system has a folder in memory.
pub fn scratch_folder() -> std::io::Result<TempDir> {
    TempDir::new_in("/dev/shm").or_else(|_| TempDir::new())
}

pub type Answer = Result<Reply, Refusal>;

/// A started instance. A refusal is an answer; an error means that the subject is broken.
pub trait Subject {
    fn execute(&mut self, command: &Command) -> Result<Answer>;

    /// If it is accepted, the subject becomes the new instance.
    fn fork(&mut self, cut: Option<&str>) -> Result<Answer>;

    fn revise(&mut self, to: &Version, carry: Carry, cancel: CancelPolicy) -> Result<Answer>;

    /// Executes a command whose write is cut short, and recovers.
    fn tear(&mut self, command: &Command) -> Result<()>;

    /// Forgets all but the log, and rebuilds from it.
    fn recover(&mut self) -> Result<()>;

    fn export(&mut self) -> Result<Snapshot>;
}
