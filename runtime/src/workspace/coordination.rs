//! The coordination store: the file that holds leases, counters and ledgers.

use crate::database::{Database, Format};
use crate::store::StoreError;
use std::path::Path;

const FORMAT: Format = Format {
    noun: "coordination store",
    application_id: *b"whpc",
    steps: &["
    CREATE TABLE holds (
        owner TEXT NOT NULL,
        resource TEXT NOT NULL,
        key TEXT NOT NULL,
        holder TEXT NOT NULL,
        acquired_at INTEGER NOT NULL,
        expires_at INTEGER NOT NULL,
        PRIMARY KEY (owner, resource, key, holder)
    ) STRICT;
    CREATE TABLE counters (
        owner TEXT NOT NULL,
        resource TEXT NOT NULL,
        key TEXT NOT NULL,
        period TEXT NOT NULL,
        used INTEGER NOT NULL,
        cap INTEGER NOT NULL,
        PRIMARY KEY (owner, resource, key, period)
    ) STRICT;
    CREATE TABLE ledger_entries (
        owner TEXT NOT NULL,
        resource TEXT NOT NULL,
        seq INTEGER NOT NULL,
        partition_key TEXT NOT NULL,
        entry TEXT NOT NULL,
        appended_by TEXT NOT NULL,
        appended_at INTEGER NOT NULL,
        expires_at INTEGER NOT NULL,
        PRIMARY KEY (owner, resource, seq)
    ) STRICT;
    CREATE INDEX ledger_entries_by_expiry ON ledger_entries (owner, resource, expires_at);
    CREATE TABLE receipts (key TEXT PRIMARY KEY, result TEXT NOT NULL) STRICT;"],
};

pub struct Coordination(pub(super) Database);

/// One key of a lease or counter, or one partition of a ledger.
#[derive(Clone, Copy, Debug)]
pub struct Resource<'a> {
    /// A workflow's name, or [`Resource::SHARED`].
    pub owner: &'a str,
    pub name: &'a str,
    pub key: &'a str,
}

impl Resource<'_> {
    /// The owner of what all workflows share. No workflow can have this name.
    pub const SHARED: &'static str = "(shared)";
}

impl Coordination {
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        Database::open(path, &FORMAT).map(Self)
    }

    pub fn in_memory() -> Result<Self, StoreError> {
        Database::in_memory(&FORMAT).map(Self)
    }
}
