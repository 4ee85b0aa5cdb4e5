//! A store that lasts as long as the process.

use super::{
    Append, BlobStore, Cached, Entry, Question, Snapshots, Store, StoreError, StoredProgram,
    Visitor,
};
use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

#[derive(Default)]
pub struct MemoryStore {
    pub(super) logs: RefCell<Vec<Log>>,
    inbox: RefCell<Vec<Question>>,
    pub(super) metadata: RefCell<BTreeMap<String, String>>,
    pub(super) blobs: RefCell<super::blobs::MemoryBlobs>,
    pub(super) snapshots: RefCell<HashMap<(String, String), Cached>>,
    /// 0 for none.
    pub(super) snapshot_interval: u64,
    /// When each worker's lease expires.
    pub(super) leases: RefCell<HashMap<String, whip_core::time::Millis>>,
}

pub(super) struct Log {
    pub instance: String,
    programs: Vec<StoredProgram>,
    entries: Vec<Entry>,
}

impl MemoryStore {
    pub(super) fn length(&self, instance: &str) -> u64 {
        let logs = self.logs.borrow();
        logs.iter().find(|log| log.instance == instance).map_or(0, |log| log.entries.len() as u64)
    }

    /// By default it keeps no snapshots.
    pub fn with_snapshots_every(events: u64) -> Self {
        Self { snapshot_interval: events, ..Self::default() }
    }
}

impl Store for MemoryStore {
    fn blobs(&self) -> Option<&dyn BlobStore> {
        Some(self)
    }

    fn snapshots(&self) -> Option<&dyn Snapshots> {
        (self.snapshot_interval > 0).then_some(self)
    }

    fn append(&self, append: &Append) -> Result<(), StoreError> {
        let mut logs = self.logs.borrow_mut();
        let found = logs.iter().position(|log| log.instance == append.instance);
        if found.map_or(0, |at| logs[at].entries.len() as u64) != append.expected {
            return Err(StoreError::Conflict);
        }
        let at = found.unwrap_or_else(|| {
            logs.push(Log { instance: append.instance.into(), programs: vec![], entries: vec![] });
            logs.len() - 1
        });
        self.metadata.borrow_mut().extend(append.metadata.iter().cloned());
        logs[at].programs.extend_from_slice(append.programs);
        logs[at].entries.extend(append.entries().map(|(sequence, event)| Entry {
            sequence,
            occurred_at: append.occurred_at,
            event: event.clone(),
        }));
        Ok(())
    }

    fn read_after(&self, instance: &str, seen: u64, visit: &mut Visitor) -> Result<(), StoreError> {
        let logs = self.logs.borrow();
        let own = logs.iter().filter(|log| log.instance == instance);
        let _stopped_early =
            own.flat_map(|log| log.entries.iter().skip(seen as usize)).try_for_each(visit);
        Ok(())
    }

    fn program(&self, instance: &str, version: &str) -> Result<Option<StoredProgram>, StoreError> {
        let logs = self.logs.borrow();
        let own = logs.iter().filter(|log| log.instance == instance);
        Ok(own.flat_map(|log| &log.programs).find(|program| program.version == version).cloned())
    }

    fn post(&self, question: &Question) -> Result<u64, StoreError> {
        let mut inbox = self.inbox.borrow_mut();
        let at = inbox.iter().position(|posted| posted.key == question.key).unwrap_or_else(|| {
            inbox.push(question.clone());
            inbox.len() - 1
        });
        Ok(at as u64 + 1)
    }

    fn questions(&self) -> Result<Vec<Question>, StoreError> {
        Ok(self.inbox.borrow().clone())
    }
}
