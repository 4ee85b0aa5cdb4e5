//! The event store: an append-only log for each instance, the program that it runs, and the inbox.

#![doc(hidden)]

mod agenda;
pub mod archive;
pub mod batch;
mod blobs;
pub mod database;
pub mod driver;
mod logs;
pub mod metadata;
mod retention;
mod schema;
mod snapshots;
mod sql;
mod workers;
pub mod workspace;

pub use agenda::{Agenda, Picked, Resting, Watch};
pub use blobs::{BlobStore, KeptFile};
pub use metadata::{Change, Metadata};
pub use retention::{Listed, Removal};
pub use snapshots::{Cached, Snapshots};
pub use sql::SqlStore;
pub use workers::{Lease, Workers};

use serde::{Deserialize, Serialize};
use std::ops::ControlFlow;
use std::sync::Arc;
use whip_core::Text;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::state::EffectId;
use whip_core::time::Millis;

/// [`SqlStore`] is the one store. This is a trait so that the simulation can come between.
pub trait Store: Agenda + Workers + Metadata {
    /// The one write to a log. It is all or nothing, and gives [`StoreError::Conflict`] unless the log has
    /// exactly `expected` events. The first append creates the instance.
    fn append(&self, append: &Append) -> Result<(), StoreError>;

    /// Visits an instance's events in order, until `visit` breaks. An unknown instance has none.
    fn read(&self, instance: &str, visit: &mut Visitor) -> Result<(), StoreError> {
        self.read_after(instance, 0, visit)
    }

    /// Likewise, but leaves out the first `seen` events.
    fn read_after(&self, instance: &str, seen: u64, visit: &mut Visitor) -> Result<(), StoreError>;

    /// `None` for an unknown instance.
    fn head(&self, instance: &str) -> Result<Option<Head>, StoreError>;

    fn program(&self, instance: &str, version: &str) -> Result<Option<StoredProgram>, StoreError>;

    /// That program's IR, which is parsed once however many instances have it, or what is wrong.
    fn parsed_program(
        &self,
        instance: &str,
        version: &str,
    ) -> Result<Result<Arc<Program>, String>, StoreError>;

    /// The ids of all instances, oldest first.
    fn instances(&self) -> Result<Vec<String>, StoreError>;

    /// Puts a question in the inbox, unless its key is there, and gives its number, from 1.
    fn post(&self, question: &Question) -> Result<u64, StoreError>;

    fn question(&self, number: u64) -> Result<Option<Question>, StoreError>;

    /// The questions of one instance, or of all, in the order of their numbers.
    fn questions(&self, instance: Option<&str>) -> Result<Vec<(u64, Question)>, StoreError>;

    /// Fails if the file or the database has been deleted or replaced since it was opened.
    fn check_identity(&self) -> Result<(), StoreError>;

    fn snapshots(&self) -> &dyn Snapshots;

    fn blobs(&self) -> &dyn BlobStore;
}

/// Where an instance's log has got to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Head {
    pub sequence: u64,
    /// The time of the event that ended it.
    pub finished_at: Option<Millis>,
}

pub type Visitor<'a> = dyn FnMut(&Entry) -> ControlFlow<()> + 'a;

#[derive(Clone, Copy, Default)]
pub struct Append<'a> {
    pub instance: &'a str,
    pub expected: u64,
    pub occurred_at: Millis,
    /// The program versions that these events introduce. One that is already there is skipped.
    pub programs: &'a [StoredProgram],
    pub events: &'a [Event],
    /// If there are any, they are what is written, and `events` need have only those that end
    /// the instance.
    pub batches: &'a [batch::Batch],
    /// Changes of distinct keys, which are made if and only if the events are written.
    pub metadata: &'a [Change],
    /// The append makes its instance due, unless this is the worker that holds it.
    pub holder: Option<&'a str>,
    /// Other instances to make due.
    pub wakes: &'a [Text],
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredProgram {
    pub version: String,
    pub source: String,
    /// The IR, as JSON.
    pub ir: String,
}

/// What was asked of a person. Whether it is still open is in the instance's log alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub instance: Text,
    /// The `human.answer` effect that stands for it, and that effect's key.
    pub effect: EffectId,
    pub key: Text,
    /// The key of the `human.ask` effect, which is the one that users see.
    pub asked_by: Text,
    pub prompt: String,
    pub choices: Vec<String>,
}

/// An event in its place in the log. Sequences count from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub sequence: u64,
    pub occurred_at: Millis,
    pub event: Event,
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("another process appended to the instance first")]
    Conflict,
    #[error("cannot use the {location}: {cause}")]
    Unusable { location: String, cause: String },
    /// It is there, and takes no writes just now: it is full, or another process has it locked.
    #[error("cannot use the {location}: {cause}")]
    Unavailable { location: String, cause: String },
    /// Its server does not answer, and may come back.
    #[error("cannot reach the {location}: {cause}")]
    Unreachable { location: String, cause: String },
    /// A part of the workspace was not found where an older release may have left it.
    #[error("{0}")]
    Unplaced(String),
    /// One event cannot be read, and the rest of the store may be sound.
    #[error("event {sequence} {cause}")]
    Damaged { sequence: u64, cause: String },
}

impl StoreError {
    /// Whether the store as a whole has failed, in a way that may pass.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Unavailable { .. } | Self::Unreachable { .. })
    }
}

impl StoredProgram {
    pub fn new(version: &str, source: &str, program: &Program) -> Self {
        Self { version: version.into(), source: source.into(), ir: program.to_json() }
    }

    fn digest(&self) -> String {
        digest(&[&self.source, &self.ir])
    }
}

fn digest(parts: &[&str]) -> String {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part.as_bytes());
    }
    hasher.finalize().to_hex().to_string()
}

/// Short enough to add to the time.
fn bounded(length: Millis) -> Millis {
    length.min(Millis::MAX / 8)
}

/// An id that no one else will make.
pub fn fresh_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}
