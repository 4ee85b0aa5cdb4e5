//! The store in one SQLite file.

use super::schema::FORMAT;
use super::{
    Append, Batches, BlobStore, Entry, Question, Snapshots, Store, StoreError, StoredProgram,
    Visitor,
};
use crate::SqlStore;
use crate::database::{Cause, Database};
use crate::workspace::Tables;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, OptionalExtension, params};
use std::path::Path;
use std::sync::LazyLock;
use whip_core::command::Refusal;
use whip_core::event::{EVENT_VERSION, Event};

pub struct SqliteStore(pub(super) Database);

impl SqliteStore {
    /// Opens the store, making it and its folder if the file is missing or empty. Any other file
    /// that is not a store of this or an earlier version is refused and left as it is.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        Database::open(path, &FORMAT).map(Self)
    }
}

impl SqlStore for SqliteStore {
    fn tables(&self) -> &dyn Tables {
        &self.0
    }
}

/// A statement for many rows opens its cursor, and binds what they share, only once.
const EVENTS_PER_STATEMENT: usize = 32;

/// Whether the events were written, which they are not if the log has moved on.
fn insert(
    write: &Connection,
    append: &Append,
    more: impl Iterator<Item = Result<Vec<Event>, Cause>>,
) -> Result<bool, Cause> {
    if append.expected == 0 {
        write.execute("INSERT OR IGNORE INTO instances (id) VALUES (?1)", [append.instance])?;
    }
    let head: Option<(i64, i64)> = write
        .prepare_cached(
            "SELECT number, (SELECT coalesce(max(sequence), 0) FROM events WHERE instance = number)
             FROM instances WHERE id = ?1",
        )?
        .query_row([append.instance], |row| row.try_into())
        .optional()?;
    let Some((number, _)) = head.filter(|(_, last)| *last as u64 == append.expected) else {
        return Ok(false);
    };
    for StoredProgram { version, source, ir } in append.programs {
        let row = params![number, version, source, ir];
        write.execute("INSERT OR IGNORE INTO programs VALUES (?1, ?2, ?3, ?4)", row)?;
    }
    for (key, value) in append.metadata {
        write.prepare_cached(super::metadata::PUT)?.execute([key, value])?;
    }
    let (mut last, mut json) = (append.expected as i64, vec![]);
    let mut add = |events: &[Event]| -> Result<(), Cause> {
        static MANY: LazyLock<String> = LazyLock::new(|| insertion(EVENTS_PER_STATEMENT));
        static ONE: LazyLock<String> = LazyLock::new(|| insertion(1));
        let groups = events.chunks_exact(EVENTS_PER_STATEMENT);
        for group in groups.clone().chain(groups.remainder().chunks(1)) {
            let mut add = write.prepare_cached(if group.len() == 1 { &ONE } else { &MANY })?;
            for (at, shared) in (1..).zip([number, last, append.occurred_at]) {
                add.raw_bind_parameter(at, shared)?;
            }
            for (at, event) in (4..).zip(group) {
                json.clear();
                serde_json::to_writer(&mut json, event).expect("events have only string keys");
                add.raw_bind_parameter(at, ValueRef::Text(&json))?;
            }
            last += add.raw_execute()? as i64;
        }
        Ok(())
    };
    add(append.events)?;
    for batch in more {
        add(&batch?)?;
    }
    Ok(true)
}

/// An error rolls the whole transaction back, so `OR FAIL` spares SQLite a journal for the statement.
fn insertion(events: usize) -> String {
    let row = |nth| format!("(?1, ?2 + {nth}, ?3, {EVENT_VERSION}, ?{})", nth + 3);
    let rows: Vec<_> = (1..=events).map(row).collect();
    format!("INSERT OR FAIL INTO events VALUES {}", rows.join(", "))
}

impl Store for SqliteStore {
    fn blobs(&self) -> Option<&dyn BlobStore> {
        Some(self)
    }

    fn snapshots(&self) -> Option<&dyn Snapshots> {
        Some(self)
    }

    fn append(&self, append: &Append) -> Result<(), StoreError> {
        let written = self.0.write(|write| insert(write, append, std::iter::empty()))?;
        if written { Ok(()) } else { Err(StoreError::Conflict) }
    }

    fn append_with(
        &self,
        append: &Append,
        more: &mut Batches,
    ) -> Result<Result<(), Refusal>, StoreError> {
        let mut refused = None;
        let mut roll_back = |refusal: Refusal| Cause::Other(refused.insert(refusal).to_string());
        let more = more.map(|batch| batch.map_err(&mut roll_back));
        let written = self.0.write(|write| insert(write, append, more));
        match refused {
            Some(refusal) => Ok(Err(refusal)),
            None if written? => Ok(Ok(())),
            None => Err(StoreError::Conflict),
        }
    }

    fn read_after(&self, instance: &str, seen: u64, visit: &mut Visitor) -> Result<(), StoreError> {
        self.0.read(|connection| {
            let mut query = connection.prepare_cached(
                "SELECT sequence, occurred_at, event_version, CAST(event AS BLOB) FROM events
                 WHERE instance = (SELECT number FROM instances WHERE id = ?1) AND sequence > ?2
                 ORDER BY sequence",
            )?;
            let mut rows = query.query(params![instance, seen as i64])?;
            while let Some(row) = rows.next()? {
                let json = String::from_utf8(row.get(3)?).unwrap_or_default();
                match Entry::read(row.get::<_, i64>(0)? as u64, row.get(1)?, row.get(2)?, &json) {
                    Ok(entry) if visit(&entry).is_continue() => {}
                    stopped => return Ok(stopped.map(drop)),
                }
            }
            Ok(Ok(()))
        })?
    }

    fn program(&self, instance: &str, version: &str) -> Result<Option<StoredProgram>, StoreError> {
        self.stored_program(instance, version)
    }

    fn post(&self, question: &Question) -> Result<u64, StoreError> {
        self.0.read(|connection| {
            let mut find = connection.prepare_cached("SELECT number FROM inbox WHERE key = ?1")?;
            // Every worker pass posts each open question again, which should not cost a write.
            if !find.exists([&*question.key])? {
                connection.execute(
                    "INSERT OR IGNORE INTO inbox (key, question) VALUES (?1, ?2)",
                    [&*question.key, &serde_json::to_string(question)?],
                )?;
            }
            Ok(find.query_row([&*question.key], |row| row.get::<_, i64>(0))? as u64)
        })
    }

    fn questions(&self) -> Result<Vec<Question>, StoreError> {
        self.posted_questions()
    }
}
