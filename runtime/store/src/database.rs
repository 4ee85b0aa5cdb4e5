//! A versioned SQLite file, which any number of processes may share.

use crate::StoreError;
use rusqlite::backup::Backup;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};
use std::cell::Cell;
use std::collections::btree_map::{BTreeMap, Entry};
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};
use whip_core::retry::Backoff;

/// How long to wait for another process's transaction.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// More than there are statements.
const PREPARED_STATEMENTS: usize = 256;

/// One kind of file.
pub struct Format {
    /// What messages call it, such as `items store`.
    pub noun: &'static str,
    /// Four letters in the file's header.
    pub application_id: [u8; 4],
    /// The SQL that makes each version from the one before, version 1 first.
    pub steps: &'static [&'static str],
}

pub struct Database {
    connection: Connection,
    format: &'static Format,
    location: String,
    /// The database and its write-ahead log, each with its device and inode. None if it is private.
    files: Vec<(PathBuf, (u64, u64))>,
    lock_wait: Cell<Duration>,
}

#[derive(Debug)]
pub enum Cause {
    Sqlite(rusqlite::Error),
    Folder,
    Foreign,
    Truncated,
    UnknownVersion(i64),
    Upgrade(i64, Box<Cause>),
    Other(String),
}

impl From<rusqlite::Error> for Cause {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self::Other(error.to_string())
    }
}

impl From<serde_json::Error> for Cause {
    fn from(error: serde_json::Error) -> Self {
        Self::Other(format!("a row is damaged: {error}"))
    }
}

impl Cause {
    fn is_outage(&self) -> bool {
        use ErrorCode::{DatabaseBusy, DiskFull, SystemIoFailure};
        match self {
            Self::Sqlite(error) => {
                matches!(error.sqlite_error_code(), Some(DatabaseBusy | DiskFull | SystemIoFailure))
            }
            Self::Upgrade(_, cause) => cause.is_outage(),
            _ => false,
        }
    }
}

impl Format {
    fn version(&self) -> i64 {
        self.steps.len() as i64
    }

    /// Gives an empty database the tables. Running the steps takes many times as long as a copy.
    fn copy_template(&self, empty: &mut Connection) -> rusqlite::Result<()> {
        static TEMPLATES: Mutex<BTreeMap<[u8; 4], Connection>> = Mutex::new(BTreeMap::new());
        let mut templates = TEMPLATES.lock().unwrap_or_else(PoisonError::into_inner);
        let template = match templates.entry(self.application_id) {
            Entry::Occupied(made) => made.into_mut(),
            Entry::Vacant(place) => {
                let template = Connection::open_in_memory()?;
                template.execute_batch(&self.steps.concat())?;
                place.insert(template)
            }
        };
        Backup::new(template, empty)?.step(-1).map(drop)
    }

    fn unusable(&self, location: &str, cause: Cause) -> StoreError {
        let location = format!("{} {location}", self.noun);
        match cause.is_outage() {
            true => StoreError::Unavailable { location, cause: self.explain(cause) },
            false => StoreError::Unusable { location, cause: self.explain(cause) },
        }
    }

    fn explain(&self, cause: Cause) -> String {
        let (noun, version) = (self.noun, self.version());
        match cause {
            Cause::Sqlite(error) => match error.sqlite_error_code() {
                Some(ErrorCode::NotADatabase) => {
                    format!("it is not a SQLite database, so not a whip {noun}")
                }
                Some(ErrorCode::DatabaseCorrupt) => "it is truncated or damaged".into(),
                Some(ErrorCode::DatabaseBusy) => format!(
                    "another process has kept it to itself for {} s; that one may be suspended",
                    BUSY_TIMEOUT.as_secs()
                ),
                Some(ErrorCode::DiskFull) => {
                    "the disk is full; all that was stored is intact".into()
                }
                Some(ErrorCode::SystemIoFailure) => {
                    format!("{error}: the disk may be full, or the file at its size limit")
                }
                _ => error.to_string(),
            },
            Cause::Folder => format!("it is a folder, and the {noun} is one file"),
            Cause::Foreign => {
                format!("it is another program's SQLite database, or at least not a whip {noun}")
            }
            Cause::Truncated => format!("it is truncated, or not a whip {noun}"),
            Cause::UnknownVersion(found) => {
                format!(
                    "it has {noun} version {found}, and this release reads up to version {version}"
                )
            }
            Cause::Upgrade(found, cause) => {
                let cause = self.explain(*cause);
                format!("upgrading it from version {found} failed, and changed nothing: {cause}")
            }
            Cause::Other(cause) => cause,
        }
    }
}

impl Database {
    /// Opens the file, making it and its folder if it is missing or empty, and bringing an
    /// earlier version up to date. Any other file is refused and left as it is.
    pub fn open(path: &Path, format: &'static Format) -> Result<Self, StoreError> {
        let location = format!("`{}`", path.display());
        let connection = connect(path, format).map_err(|c| format.unusable(&location, c))?;
        // SQLite has followed the links.
        let real = connection.path().map_or_else(|| path.into(), PathBuf::from);
        let mut log = real.clone().into_os_string();
        log.push("-wal");
        let files = [real, log.into()].map(|path| inode(&path).map(|inode| (path, inode)));
        let files = files.into_iter().flatten().collect();
        Ok(Self { files, ..Self::new(connection, format, location) })
    }

    fn new(connection: Connection, format: &'static Format, location: String) -> Self {
        connection.set_prepared_statement_cache_capacity(PREPARED_STATEMENTS);
        Self { connection, format, location, files: vec![], lock_wait: Cell::default() }
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.files.first().map(|(path, _)| &**path)
    }

    /// How long the last transaction waited for other processes.
    pub(crate) fn lock_wait(&self) -> Duration {
        self.lock_wait.get()
    }

    /// An open file outlives its name, and what is then written to it is lost.
    pub(crate) fn check_files(&self) -> Result<(), Cause> {
        for (path, opened) in &self.files {
            let fate = match inode(path) {
                Ok(found) if found == *opened => continue,
                Ok(_) => "replaced",
                Err(error) if error.kind() == io::ErrorKind::NotFound => "deleted or moved",
                Err(error) => return Err(error.into()),
            };
            let name = path.file_name().unwrap_or_default().display();
            return Err(Cause::Other(format!(
                "`{name}` was {fate} while this process had it open"
            )));
        }
        Ok(())
    }

    pub fn in_memory(format: &'static Format) -> Result<Self, StoreError> {
        Self::private(Connection::open_in_memory(), "in memory", format)
    }

    /// A file with no name, which goes when it is closed.
    pub fn scratch(format: &'static Format) -> Result<Self, StoreError> {
        Self::private(Connection::open(""), "in the temporary folder", format)
    }

    fn private(
        opened: rusqlite::Result<Connection>,
        location: &str,
        format: &'static Format,
    ) -> Result<Self, StoreError> {
        let connection = opened
            .and_then(|mut it| format.copy_template(&mut it).map(|()| it))
            .map_err(|error| format.unusable(location, error.into()))?;
        Ok(Self::new(connection, format, location.into()))
    }

    pub fn read<T>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Cause>,
    ) -> Result<T, StoreError> {
        work(&self.connection).map_err(|cause| self.explained(cause))
    }

    pub fn explained(&self, cause: Cause) -> StoreError {
        self.format.unusable(&self.location, cause)
    }

    /// Runs `work` as one transaction, while no other process writes.
    pub fn write<T>(
        &self,
        work: impl FnOnce(&Connection) -> Result<T, Cause>,
    ) -> Result<T, StoreError> {
        self.read(|connection| {
            let write = Transaction::new_unchecked(connection, TransactionBehavior::Immediate)?;
            let result = work(&write)?;
            write.commit()?;
            Ok(result)
        })
    }

    /// Likewise, for work that makes its own calls. Within a transaction, it is part of that.
    pub(crate) fn transact(
        &self,
        is_synced: bool,
        work: &mut dyn FnMut() -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        if !self.connection.is_autocommit() {
            return work();
        }
        let run = |sql| self.read(|it| Ok(it.prepare_cached(sql)?.execute([]).map(drop)?));
        let set = |sql| match is_synced || self.files.is_empty() {
            true => Ok(()),
            false => self.read(|connection| Ok(connection.execute_batch(sql)?)),
        };
        set("PRAGMA synchronous = NORMAL")?;
        let asked = Instant::now();
        let done = run("BEGIN IMMEDIATE").and_then(|()| {
            self.lock_wait.set(self.path().map_or(Duration::ZERO, |_| asked.elapsed()));
            work().and_then(|()| run("COMMIT"))
        });
        if !self.connection.is_autocommit() {
            run("ROLLBACK").ok();
        }
        set("PRAGMA synchronous = FULL").and(done)
    }
}

fn inode(path: &Path) -> io::Result<(u64, u64)> {
    path.metadata().map(|it| (it.dev(), it.ino()))
}

/// If this makes the file or its folders, no other user has access to them.
fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    path.parent().map(|it| DirBuilder::new().recursive(true).mode(0o700).create(it)).transpose()?;
    options.mode(0o600).open(path)
}

/// Any other folder is the user's, and may hold what is to be committed.
pub fn keep_out_of_git(folder: &Path) {
    if folder.ends_with(".whipplescript") {
        File::create_new(folder.join(".gitignore")).and_then(|mut it| it.write_all(b"*\n")).ok();
    }
}

fn connect(path: &Path, format: &Format) -> Result<Connection, Cause> {
    // An absolute path is never one of SQLite's special names, such as `:memory:`.
    let path = std::path::absolute(path)?;
    if path.is_dir() {
        return Err(Cause::Folder);
    }
    // SQLite gives its `-wal` and `-shm` files the permissions of this one.
    match open_private(&path, OpenOptions::new().write(true).create_new(true)) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    let connection = Connection::open(&path)?;
    connection.busy_timeout(BUSY_TIMEOUT)?;
    // A commit is on the disk before it returns. On macOS a plain `fsync` stops at the drive's cache.
    connection.pragma_update(None, "synchronous", "FULL")?;
    connection.pragma_update(None, "fullfsync", true)?;
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i64>(0));
    let pages = pragma("page_count")?;
    if path.metadata()?.len() % pragma("page_size")?.unsigned_abs() != 0 {
        return Err(Cause::Truncated);
    }
    let application_id = i64::from(i32::from_be_bytes(format.application_id));
    let version = || match (pragma("application_id")?, pragma("user_version")?) {
        (0, 0) if pages == 0 && pragma("schema_version")? == 0 => Ok(0),
        (id, _) if id != application_id => Err(Cause::Foreign),
        (_, version) if (1..=format.version()).contains(&version) => Ok(version),
        (_, version) => Err(Cause::UnknownVersion(version)),
    };
    let upgrade = || -> Result<(), Cause> {
        let upgrade = Transaction::new_unchecked(&connection, TransactionBehavior::Immediate)?;
        // Asked again, since another process may have got here first.
        upgrade.execute_batch(&format.steps[version()? as usize..].concat())?;
        upgrade.pragma_update(None, "application_id", application_id)?;
        upgrade.pragma_update(None, "user_version", format.version())?;
        Ok(upgrade.commit()?)
    };
    if pages == 0 {
        upgrade()?;
    }
    let found = version()?;
    if pages == 0 || found < format.version() {
        path.parent().inspect(|folder| keep_out_of_git(folder));
    }
    if found < format.version() {
        upgrade().map_err(|cause| Cause::Upgrade(found, Box::new(cause)))?;
    }
    use_write_ahead_log(&connection)?;
    // A new write-ahead log is made by the first read.
    pragma("user_version")?;
    Ok(connection)
}

/// When two processes switch a new file at once, SQLite fails one of them without waiting.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let backoff = Backoff { first: Duration::from_millis(5), longest: Duration::from_millis(100) };
    backoff.retry_for(
        BUSY_TIMEOUT,
        || connection.pragma_update(None, "journal_mode", "WAL"),
        |error| error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy),
    )
}
