//! The event store: an append-only log for each instance, the program that it runs, and the inbox.

#![doc(hidden)]

mod agenda;
pub mod batch;
mod blobs;
pub mod database;
mod memory;
pub mod metadata;
mod schema;
mod snapshots;
mod sqlite;
mod workers;
pub mod workspace;

pub use agenda::{Agenda, Standing};
pub use blobs::{BlobStore, KeptFile, Manifests};
pub use memory::MemoryStore;
pub use metadata::{Change, Metadata};
pub use snapshots::{Cached, Snapshots};
pub use sqlite::SqliteStore;
pub use workers::Workers;

use serde::{Deserialize, Serialize};
use std::ops::ControlFlow;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::{EVENT_VERSION, Event};
use whip_core::ir::Program;
use whip_core::state::EffectId;
use whip_core::time::Millis;

pub trait Store: Workers + Metadata {
    /// The one write to a log. It is all or nothing, and gives [`StoreError::Conflict`] unless the log has
    /// exactly `expected` events. The first append creates the instance.
    fn append(&self, append: &Append) -> Result<(), StoreError>;

    /// As [`Self::append`], with more events after those. A store may write each batch before it
    /// asks for the next, and after a refusal it has written nothing.
    fn append_with(
        &self,
        append: &Append,
        more: &mut Batches,
    ) -> Result<Result<(), Refusal>, StoreError> {
        let mut events = append.events.to_vec();
        for batch in more {
            match batch {
                Ok(batch) => events.extend(batch),
                Err(refusal) => return Ok(Err(refusal)),
            }
        }
        self.append(&Append { events: &events, ..*append }).map(Ok)
    }

    /// Visits an instance's events in order, until `visit` breaks. An unknown instance has none.
    fn read(&self, instance: &str, visit: &mut Visitor) -> Result<(), StoreError> {
        self.read_after(instance, 0, visit)
    }

    /// Likewise, but leaves out the first `seen` events.
    fn read_after(&self, instance: &str, seen: u64, visit: &mut Visitor) -> Result<(), StoreError>;

    fn program(&self, instance: &str, version: &str) -> Result<Option<StoredProgram>, StoreError>;

    /// A stored program's IR. A store may keep what it has read.
    fn parse(&self, stored: &StoredProgram) -> Result<Arc<Program>, String> {
        Program::from_json(&stored.ir).map(Arc::new).map_err(|error| error.to_string())
    }

    /// The ids of all instances, oldest first.
    fn instances(&self) -> Result<Vec<String>, StoreError> {
        self.instances_after(0)
    }

    /// Puts a question in the inbox, unless its key is there, and gives its number, from 1.
    fn post(&self, question: &Question) -> Result<u64, StoreError>;

    /// Every question ever posted, by number.
    fn questions(&self) -> Result<Vec<Question>, StoreError>;

    /// With none, every instance is rebuilt from its first event.
    fn snapshots(&self) -> Option<&dyn Snapshots> {
        None
    }

    /// With none, each follower watches every instance.
    fn agenda(&self) -> Option<&dyn Agenda> {
        None
    }

    /// With none, cuts have no files.
    fn blobs(&self) -> Option<&dyn BlobStore> {
        None
    }
}

/// A store in SQL tables. What is the same in SQLite and PostgreSQL is written once, on this trait.
pub trait SqlStore {
    fn tables(&self) -> &dyn workspace::Tables;

    fn stored_program(
        &self,
        instance: &str,
        version: &str,
    ) -> Result<Option<StoredProgram>, StoreError> {
        let mut found = self.tables().rows(
            "SELECT source, ir FROM programs
             WHERE instance = (SELECT number FROM instances WHERE id = ?1) AND version = ?2",
            [instance, version],
        )?;
        Ok(found.pop().map(|(source, ir)| StoredProgram { version: version.into(), source, ir }))
    }

    fn posted_questions(&self) -> Result<Vec<Question>, StoreError> {
        let rows =
            self.tables().rows::<(String,)>("SELECT question FROM inbox ORDER BY number", ())?;
        rows.iter().map(|(json,)| self.tables().parse(json)).collect()
    }
}

pub type Visitor<'a> = dyn FnMut(&Entry) -> ControlFlow<()> + 'a;

/// Events that are made as they are asked for, because there may be too many to hold.
pub type Batches<'a> = dyn Iterator<Item = Result<Vec<Event>, Refusal>> + 'a;

pub struct Append<'a> {
    pub instance: &'a str,
    pub expected: u64,
    pub occurred_at: Millis,
    /// The program versions that these events introduce. One that is already there is skipped.
    pub programs: &'a [StoredProgram],
    pub events: &'a [Event],
    /// Distinct keys and their values, which are written if and only if the events are.
    pub metadata: &'a [(String, String)],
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

impl Entry {
    /// From the columns of a stored event.
    pub fn read(
        sequence: u64,
        occurred_at: Millis,
        version: u32,
        json: &str,
    ) -> Result<Self, StoreError> {
        if version != EVENT_VERSION {
            let cause =
                format!("has version {version}, and this release reads version {EVENT_VERSION}");
            return Err(StoreError::Damaged { sequence, cause });
        }
        let damaged = |why| StoreError::Damaged { sequence, cause: format!("is damaged: {why}") };
        Ok(Self { sequence, occurred_at, event: whip_core::json::read(json).map_err(damaged)? })
    }
}

impl StoredProgram {
    pub fn new(version: &str, source: &str, program: &Program) -> Self {
        Self { version: version.into(), source: source.into(), ir: program.to_json() }
    }
}

impl Append<'_> {
    fn entries(&self) -> impl Iterator<Item = (u64, &Event)> {
        (self.expected + 1..).zip(self.events)
    }
}

/// An id that no one else will make.
pub fn fresh_id(prefix: &str) -> String {
    format!("{prefix}_{}", uuid::Uuid::new_v4().simple())
}
