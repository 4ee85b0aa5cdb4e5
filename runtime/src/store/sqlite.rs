//! The store in one SQLite file, which any number of processes may share.

use super::{Append, Entry, Store, StoreError, StoredProgram, Visitor};
use rusqlite::{
    Connection, ErrorCode, OptionalExtension, Transaction, TransactionBehavior, params,
};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use whip_core::event::EVENT_VERSION;

/// "whip" in ASCII, in the file's header.
const APPLICATION_ID: i64 = 0x7768_6970;

/// The version of the tables below.
const STORE_VERSION: i64 = 1;

const TABLES: &str = "
    CREATE TABLE instances (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE
    ) STRICT;
    CREATE TABLE programs (
        instance INTEGER NOT NULL,
        version TEXT NOT NULL,
        source TEXT NOT NULL,
        ir TEXT NOT NULL,
        PRIMARY KEY (instance, version)
    ) STRICT;
    CREATE TABLE events (
        instance INTEGER NOT NULL,
        sequence INTEGER NOT NULL,
        occurred_at INTEGER NOT NULL,
        event_version INTEGER NOT NULL,
        event TEXT NOT NULL,
        PRIMARY KEY (instance, sequence)
    ) STRICT, WITHOUT ROWID;";

/// How long to wait for another process's transaction.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct SqliteStore {
    connection: Connection,
    path: PathBuf,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("{}", explain(.0))]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("it is a folder, and a store is one file")]
    Folder,
    #[error("it is another program's SQLite database, not a whip store")]
    Foreign,
    #[error("it is truncated, or not a whip store")]
    Truncated,
    #[error("it has store version {0}, and this release reads version {STORE_VERSION}")]
    UnknownVersion(i64),
    #[error("an event has version {0}, and this release reads version {EVENT_VERSION}")]
    UnknownEventVersion(u32),
    #[error("event {0} is damaged: {1}")]
    Damaged(u64, serde_json::Error),
}

fn explain(error: &rusqlite::Error) -> String {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => "it is not a SQLite database, so not a whip store".into(),
        Some(ErrorCode::DatabaseCorrupt) => "it is truncated or damaged".into(),
        _ => error.to_string(),
    }
}

fn unusable(path: &Path, cause: Cause) -> StoreError {
    StoreError::Unusable { location: format!("`{}`", path.display()), cause: cause.to_string() }
}

impl SqliteStore {
    /// Opens the store, making it and its folder if the file is missing or empty. Any other file
    /// that is not a store of this version is refused and left as it is.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let connection = connect(path).map_err(|cause| unusable(path, cause))?;
        Ok(Self { connection, path: path.into() })
    }

    fn attempt<T>(&self, work: impl FnOnce() -> Result<T, Cause>) -> Result<T, StoreError> {
        work().map_err(|cause| unusable(&self.path, cause))
    }
}

fn connect(path: &Path) -> Result<Connection, Cause> {
    // An absolute path is never one of SQLite's special names, such as `:memory:`.
    let path = std::path::absolute(path)?;
    if path.is_dir() {
        return Err(Cause::Folder);
    }
    path.parent().map(std::fs::create_dir_all).transpose()?;
    let connection = Connection::open(&path)?;
    connection.busy_timeout(PATIENCE)?;
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    let pages = pragma("page_count")?;
    if path.metadata()?.len() % pragma("page_size")?.unsigned_abs() != 0 {
        return Err(Cause::Truncated);
    }
    if pages == 0 {
        let creation = Transaction::new_unchecked(&connection, TransactionBehavior::Immediate)?;
        // Another process may have got here first.
        if pragma("schema_version")? == 0 {
            creation.execute_batch(TABLES)?;
            creation.pragma_update(None, "application_id", APPLICATION_ID)?;
            creation.pragma_update(None, "user_version", STORE_VERSION)?;
        }
        creation.commit()?;
    }
    match (pragma("application_id")?, pragma("user_version")?) {
        (APPLICATION_ID, STORE_VERSION) => {}
        (APPLICATION_ID, other) => return Err(Cause::UnknownVersion(other)),
        _ => return Err(Cause::Foreign),
    }
    use_write_ahead_log(&connection)?;
    connection.pragma_update(None, "synchronous", "FULL")?;
    Ok(connection)
}

/// When two processes switch a new file at once, SQLite fails one of them without waiting.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let since = Instant::now();
    loop {
        match connection.pragma_update(None, "journal_mode", "WAL") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && since.elapsed() < PATIENCE =>
            {
                std::thread::sleep(Duration::from_millis(5))
            }
            result => return result,
        }
    }
}

/// Whether the events were written, which they are not if the log has moved on.
fn insert(connection: &Connection, append: &Append) -> Result<bool, Cause> {
    let write = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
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
    for (sequence, event) in append.entries() {
        let json = serde_json::to_string(event).expect("events have only string keys");
        let row = params![number, sequence as i64, append.occurred_at, EVENT_VERSION, json];
        write.prepare_cached("INSERT INTO events VALUES (?1, ?2, ?3, ?4, ?5)")?.execute(row)?;
    }
    write.commit()?;
    Ok(true)
}

impl Store for SqliteStore {
    fn append(&self, append: &Append) -> Result<(), StoreError> {
        let written = self.attempt(|| insert(&self.connection, append))?;
        if written { Ok(()) } else { Err(StoreError::Conflict) }
    }

    fn read(&self, instance: &str, visit: &mut Visitor) -> Result<(), StoreError> {
        self.attempt(|| {
            let mut query = self.connection.prepare_cached(
                "SELECT sequence, occurred_at, event_version, event FROM events
                 WHERE instance = (SELECT number FROM instances WHERE id = ?1) ORDER BY sequence",
            )?;
            let mut rows = query.query([instance])?;
            while let Some(row) = rows.next()? {
                let (sequence, occurred_at, version, json): (i64, _, u32, String) =
                    row.try_into()?;
                let sequence = sequence as u64;
                if version != EVENT_VERSION {
                    return Err(Cause::UnknownEventVersion(version));
                }
                let event =
                    whip_core::json::read(&json).map_err(|e| Cause::Damaged(sequence, e))?;
                if visit(&Entry { sequence, occurred_at, event }).is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    fn program(&self, instance: &str, version: &str) -> Result<Option<StoredProgram>, StoreError> {
        self.attempt(|| {
            let found = self.connection.query_row(
                "SELECT source, ir FROM programs
                 WHERE instance = (SELECT number FROM instances WHERE id = ?1) AND version = ?2",
                [instance, version],
                |row| row.try_into(),
            );
            let program = |(source, ir)| StoredProgram { version: version.into(), source, ir };
            Ok(found.optional()?.map(program))
        })
    }

    fn instances(&self) -> Result<Vec<String>, StoreError> {
        self.attempt(|| {
            let mut query = self.connection.prepare("SELECT id FROM instances ORDER BY number")?;
            Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }
}
