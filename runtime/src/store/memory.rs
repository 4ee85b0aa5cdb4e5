//! A store that lasts as long as the process.

use super::{Append, Entry, Store, StoreError, StoredProgram, Visitor};
use std::cell::RefCell;

#[derive(Default)]
pub struct MemoryStore(RefCell<Vec<Log>>);

struct Log {
    instance: String,
    programs: Vec<StoredProgram>,
    entries: Vec<Entry>,
}

impl Store for MemoryStore {
    fn append(&self, append: &Append) -> Result<(), StoreError> {
        let mut logs = self.0.borrow_mut();
        let found = logs.iter().position(|log| log.instance == append.instance);
        if found.map_or(0, |at| logs[at].entries.len() as u64) != append.expected {
            return Err(StoreError::Conflict);
        }
        let at = found.unwrap_or_else(|| {
            logs.push(Log { instance: append.instance.into(), programs: vec![], entries: vec![] });
            logs.len() - 1
        });
        logs[at].programs.extend_from_slice(append.programs);
        logs[at].entries.extend(append.entries().map(|(sequence, event)| Entry {
            sequence,
            occurred_at: append.occurred_at,
            event: event.clone(),
        }));
        Ok(())
    }

    fn read(&self, instance: &str, visit: &mut Visitor) -> Result<(), StoreError> {
        let logs = self.0.borrow();
        let own = logs.iter().filter(|log| log.instance == instance);
        let _stopped_early = own.flat_map(|log| &log.entries).try_for_each(visit);
        Ok(())
    }

    fn program(&self, instance: &str, version: &str) -> Result<Option<StoredProgram>, StoreError> {
        let logs = self.0.borrow();
        let own = logs.iter().filter(|log| log.instance == instance);
        Ok(own.flat_map(|log| &log.programs).find(|program| program.version == version).cloned())
    }

    fn instances(&self) -> Result<Vec<String>, StoreError> {
        Ok(self.0.borrow().iter().map(|log| log.instance.clone()).collect())
    }
}
