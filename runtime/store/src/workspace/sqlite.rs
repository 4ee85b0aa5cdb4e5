//! The workspace in SQLite: one file for issues, and one for leases, counters and ledgers.

use super::{Source, Tables, Transaction};
use crate::StoreError;
use crate::database::{Cause, Database, Format};
use rusqlite::types::ValueRef;
use rusqlite::{Row, TransactionBehavior, params_from_iter};
use serde_json::Value as Json;
use std::path::PathBuf;

pub(super) const ITEMS: Format = Format {
    noun: "items store",
    application_id: *b"whpi",
    steps: &["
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
    CREATE TABLE receipts (key TEXT PRIMARY KEY, result TEXT NOT NULL) STRICT;"],
};

pub(super) const COORDINATION: Format = Format {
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

impl Tables for Database {
    fn query(&self, statement: &str, given: &[Json]) -> Result<Vec<Json>, StoreError> {
        let given = given.iter().map(|cell| {
            let text = cell.as_str().map(ValueRef::from);
            let number = cell.as_i64().map(ValueRef::Integer);
            text.or(number).unwrap_or(ValueRef::Null)
        });
        self.read(|connection| {
            let mut statement = connection.prepare_cached(statement)?;
            statement.query_and_then(params_from_iter(given), cells)?.collect()
        })
    }

    fn exclusively(&self, work: &mut Transaction) -> Result<(), StoreError> {
        self.read(|connection| {
            let behavior = TransactionBehavior::Immediate;
            let write = rusqlite::Transaction::new_unchecked(connection, behavior)?;
            let worked = work();
            if worked.is_ok() {
                write.commit()?;
            }
            Ok(worked)
        })?
    }

    fn unusable(&self, cause: String) -> StoreError {
        self.explained(Cause::Other(cause))
    }
}

fn cells(row: &Row) -> Result<Json, Cause> {
    let cell = |column| match row.get_ref(column)? {
        ValueRef::Integer(number) => Ok(Json::from(number)),
        _ => Ok(row.get::<_, Option<String>>(column)?.into()),
    };
    (0..row.as_ref().column_count()).map(cell).collect()
}
