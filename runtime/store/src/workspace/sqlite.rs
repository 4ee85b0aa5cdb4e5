//! The workspace in SQLite: one file for issues, and one for leases, counters and ledgers.

use super::Source;
use crate::database::{Database, Format};
use std::path::PathBuf;

pub(super) const ITEMS: Format = Format {
    noun: "items store",
    application_id: *b"whpi",
    steps: &[
        "
    CREATE TABLE issues (
        number INTEGER PRIMARY KEY,
        queue TEXT NOT NULL,
        title TEXT NOT NULL,
        body TEXT NOT NULL,
        labels TEXT NOT NULL,
        metadata TEXT NOT NULL,
        assigned_to TEXT,
        status TEXT NOT NULL DEFAULT 'open',
        holder TEXT,
        ttl INTEGER,
        expires_at INTEGER,
        releases INTEGER NOT NULL DEFAULT 0,
        summary TEXT,
        closed_at INTEGER
    ) STRICT;
    CREATE INDEX issues_by_queue ON issues (queue);
    CREATE INDEX issues_by_holder ON issues (holder) WHERE holder IS NOT NULL;
    CREATE TABLE dependencies (
        dependent INTEGER NOT NULL,
        depends_on INTEGER NOT NULL,
        PRIMARY KEY (dependent, depends_on)
    ) STRICT, WITHOUT ROWID;
    CREATE TABLE receipts (key TEXT PRIMARY KEY, result TEXT NOT NULL) STRICT;",
        "
    CREATE INDEX dependencies_by_blocker ON dependencies (depends_on);
    CREATE TABLE issue_changes (
        issue INTEGER PRIMARY KEY,
        tracker INTEGER NOT NULL,
        revision INTEGER NOT NULL
    ) STRICT;
    CREATE TABLE issue_ranges (number INTEGER PRIMARY KEY, queue TEXT NOT NULL) STRICT;
    CREATE INDEX issue_changes_in_order ON issue_changes (tracker, revision);",
    ],
};

pub(super) const COORDINATION: Format = Format {
    noun: "coordination store",
    application_id: *b"whpc",
    steps: &[
        "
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
    CREATE TABLE receipts (key TEXT PRIMARY KEY, result TEXT NOT NULL) STRICT;",
        "
    CREATE INDEX holds_by_holder ON holds (holder);
    CREATE TABLE waiters (
        line TEXT NOT NULL,
        holder TEXT NOT NULL,
        place INTEGER,
        owner TEXT NOT NULL,
        resource TEXT NOT NULL,
        key TEXT NOT NULL,
        slots INTEGER NOT NULL,
        gives_up_at INTEGER NOT NULL,
        offered_at INTEGER,
        look_at INTEGER,
        PRIMARY KEY (holder, line)
    ) STRICT;
    CREATE INDEX waiters_in_line ON waiters (line, place);
    CREATE INDEX waiters_with_offers ON waiters (holder) WHERE offered_at IS NOT NULL;
    CREATE INDEX waiters_by_offer ON waiters (offered_at) WHERE offered_at IS NOT NULL;
    CREATE INDEX waiters_by_look ON waiters (look_at) WHERE look_at IS NOT NULL;",
    ],
};

pub(super) fn file(path: PathBuf, format: &'static Format) -> Source {
    // Where the answer is unknown, opening the file says why.
    Box::new(move |create| match create || path.try_exists().unwrap_or(true) {
        true => Ok(Some(Box::new(Database::open(&path, format)?))),
        false => Ok(None),
    })
}

pub(super) fn memory(format: &'static Format) -> Source {
    Box::new(move |create| match create {
        true => Ok(Some(Box::new(Database::in_memory(format)?))),
        false => Ok(None),
    })
}
