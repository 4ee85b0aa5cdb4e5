//! The workspace: what instances share outside their logs. Issues are in one SQLite file, and
//! leases, counters and ledgers in another.
//!
//! An operation takes the time and its effect's key as a [`Stamp`], and knows nothing of instances.

mod coordination;
mod counters;
mod issue;
mod leases;
mod ledgers;
mod tracker;

pub use coordination::{Coordination, Resource};
pub use counters::{Consumption, CounterRow};
pub use issue::{Claim, Issue, IssueStatus, NewIssue};
pub use leases::Hold;
pub use ledgers::LedgerRow;
pub use tracker::{Declined, Tracker, Verdict};

use crate::database::{Cause, Database};
use crate::store::StoreError;
use rusqlite::{Connection, OptionalExtension};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use whip_core::time::Millis;

/// When an operation happens, and which effect asks for it.
#[derive(Clone, Copy, Debug)]
pub struct Stamp<'a> {
    pub now: Millis,
    /// A key that was seen before gets its first result again, and changes nothing.
    pub key: Option<&'a str>,
}

/// The default is a workspace in memory.
#[derive(Default)]
pub struct Workspace {
    tracker: Lazy<Tracker>,
    coordination: Lazy<Coordination>,
}

impl Workspace {
    /// Neither file is made until something is written to it.
    pub fn on_disk(items: PathBuf, coordination: PathBuf) -> Self {
        Self { tracker: Lazy::at(items), coordination: Lazy::at(coordination) }
    }

    pub fn tracker(&self) -> Result<&Tracker, StoreError> {
        self.tracker.get(Tracker::open, Tracker::in_memory)
    }

    pub fn coordination(&self) -> Result<&Coordination, StoreError> {
        self.coordination.get(Coordination::open, Coordination::in_memory)
    }

    /// `None` if nothing has been filed yet, so that looking makes no file.
    pub fn existing_tracker(&self) -> Result<Option<&Tracker>, StoreError> {
        self.tracker.exists().then(|| self.tracker()).transpose()
    }

    pub fn existing_coordination(&self) -> Result<Option<&Coordination>, StoreError> {
        self.coordination.exists().then(|| self.coordination()).transpose()
    }
}

struct Lazy<T> {
    path: Option<PathBuf>,
    opened: OnceCell<T>,
}

impl<T> Default for Lazy<T> {
    fn default() -> Self {
        Self { path: None, opened: OnceCell::new() }
    }
}

impl<T> Lazy<T> {
    fn at(path: PathBuf) -> Self {
        Self { path: Some(path), opened: OnceCell::new() }
    }

    fn exists(&self) -> bool {
        // Where the answer is unknown, opening the file says why.
        let on_disk = |path: &PathBuf| path.try_exists().unwrap_or(true);
        self.opened.get().is_some() || self.path.as_ref().is_some_and(on_disk)
    }

    fn get(
        &self,
        open: fn(&Path) -> Result<T, StoreError>,
        in_memory: fn() -> Result<T, StoreError>,
    ) -> Result<&T, StoreError> {
        if let Some(opened) = self.opened.get() {
            return Ok(opened);
        }
        let opened = self.path.as_deref().map_or_else(in_memory, open)?;
        Ok(self.opened.get_or_init(|| opened))
    }
}

/// Runs `work` and keeps its result under the stamp's key, in one transaction, unless that key
/// has a result already. A result that is not `decided` is not kept.
fn until_decided<T: Serialize + DeserializeOwned>(
    database: &Database,
    stamp: Stamp,
    decided: impl FnOnce(&T) -> bool,
    work: impl FnOnce(&Connection) -> Result<T, Cause>,
) -> Result<T, StoreError> {
    database.write(|write| {
        let Some(key) = stamp.key else { return work(write) };
        let mut find = write.prepare_cached("SELECT result FROM receipts WHERE key = ?1")?;
        if let Some(receipt) = find.query_row([key], |row| row.get::<_, String>(0)).optional()? {
            return Ok(whip_core::json::read(&receipt)?);
        }
        let result = work(write)?;
        if decided(&result) {
            let mut keep = write.prepare_cached("INSERT INTO receipts VALUES (?1, ?2)")?;
            keep.execute([key, &serde_json::to_string(&result)?])?;
        }
        Ok(result)
    })
}

/// Runs `work` at most once for the stamp's key.
fn once<T: Serialize + DeserializeOwned>(
    database: &Database,
    stamp: Stamp,
    work: impl FnOnce(&Connection) -> Result<T, Cause>,
) -> Result<T, StoreError> {
    until_decided(database, stamp, |_| true, work)
}
