//! The workspace: what instances share outside their logs. Issues are in one set of
//! [`Tables`], and leases, counters and ledgers in another.
//!
//! An operation takes the time and its effect's key as a [`Stamp`], and knows nothing of instances.

mod coordination;
mod counters;
mod issue;
mod leases;
mod ledgers;
mod notes;
mod numbers;
mod sqlite;
mod tables;
mod tracker;
mod upkeep;
mod waiters;

pub use crate::driver::Tables;
pub use coordination::{Coordination, Resource};
pub use counters::{Consumption, CounterRow};
pub use issue::{
    Claim, Issue, IssueStatus, NewIssue, id_of as issue_id, number_of as issue_number,
};
pub use leases::Hold;
pub use ledgers::LedgerRow;
pub use tracker::{Declined, Tracker, Verdict};
pub use waiters::{Line, OFFER_LASTS};

use crate::StoreError;
use sha2::{Digest, Sha256};
use std::cell::OnceCell;
use std::path::PathBuf;
use whip_core::time::Millis;

/// When an operation happens, and which effect asks for it.
#[derive(Clone, Copy, Debug)]
pub struct Stamp<'a> {
    pub now: Millis,
    /// A key that was seen before gets its first result again, and changes nothing.
    pub key: Option<&'a str>,
}

/// Stands for these texts in an index, since PostgreSQL cannot order long ones.
fn index_key(texts: &[&str]) -> i64 {
    let hash = Sha256::digest(serde_json::json!(texts).to_string());
    i64::from_be_bytes(*hash.first_chunk().expect("a hash has 32 bytes"))
}

/// Opens a part's tables. If there are none, it makes them when given true, and else gives `None`.
pub type Source = Box<dyn Fn(bool) -> Result<Option<Box<dyn Tables>>, StoreError>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Items,
    Coordination,
}

impl Part {
    /// The part in a SQLite file.
    pub fn file(self, path: PathBuf) -> Source {
        match self {
            Self::Items => sqlite::file(path, &sqlite::ITEMS),
            Self::Coordination => sqlite::file(path, &sqlite::COORDINATION),
        }
    }
}

pub struct Workspace {
    tracker: Lazy<Tracker>,
    coordination: Lazy<Coordination>,
}

/// A workspace in memory.
impl Default for Workspace {
    fn default() -> Self {
        Self::new(sqlite::memory(&sqlite::ITEMS), sqlite::memory(&sqlite::COORDINATION))
    }
}

impl Workspace {
    /// Neither part is made until something is written to it.
    pub fn new(items: Source, coordination: Source) -> Self {
        Self {
            tracker: Lazy { source: items, wrap: Tracker, opened: OnceCell::new() },
            coordination: Lazy {
                source: coordination,
                wrap: Coordination,
                opened: OnceCell::new(),
            },
        }
    }

    pub fn on_disk(items: PathBuf, coordination: PathBuf) -> Self {
        Self::new(Part::Items.file(items), Part::Coordination.file(coordination))
    }

    pub fn tracker(&self) -> Result<&Tracker, StoreError> {
        self.tracker.made()
    }

    pub fn coordination(&self) -> Result<&Coordination, StoreError> {
        self.coordination.made()
    }

    /// `None` if nothing has been filed yet, so that looking makes no file.
    pub fn existing_tracker(&self) -> Result<Option<&Tracker>, StoreError> {
        self.tracker.get(false)
    }

    pub fn existing_coordination(&self) -> Result<Option<&Coordination>, StoreError> {
        self.coordination.get(false)
    }
}

struct Lazy<T> {
    source: Source,
    wrap: fn(Box<dyn Tables>) -> T,
    opened: OnceCell<T>,
}

impl<T> Lazy<T> {
    fn get(&self, create: bool) -> Result<Option<&T>, StoreError> {
        if let Some(opened) = self.opened.get() {
            return Ok(Some(opened));
        }
        Ok((self.source)(create)?.map(|tables| self.opened.get_or_init(|| (self.wrap)(tables))))
    }

    fn made(&self) -> Result<&T, StoreError> {
        Ok(self.get(true)?.expect("a source makes what is missing"))
    }
}
