//! whip's own files, which no source, file effect or tool may reach.

use super::access::follow_links;
use crate::mailbox;
use crate::secrets::{Secrets, is_key_digits, private_keys};
use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use whip_core::document;
use whip_core::ir::resources::Watched;
use whip_policy::{Fence, Way};

/// The folder of the default store.
pub const STATE_FOLDER: &str = ".whipplescript";

/// Wherever one of these is, a later command that runs there obeys it.
const OBEYED_NAMES: [&str; 4] =
    ["whip.toml", "whip.lock", "whip-governance.key", "whip-governance.key.pub"];

/// SQLite keeps files with these endings beside a database.
const JOURNAL_SUFFIXES: [&str; 3] = ["-wal", "-shm", "-journal"];

/// How much of a file is looked at to tell what it is.
const HEAD_BYTES: usize = 4096;

/// Absolute paths, which need not exist yet.
#[derive(Clone, Debug, Default)]
pub struct Reserved {
    /// Never opened.
    pub sealed: Vec<PathBuf>,
    /// Never written.
    pub protected: Vec<PathBuf>,
}

impl Reserved {
    /// A process that closes any descriptor of a file loses all its locks on it. SQLite would then
    /// let others checkpoint under it, and its commits would be lost.
    pub fn seal_database(&mut self, path: &Path) {
        let real = follow_links(path).unwrap_or_else(|_| path.into());
        self.sealed.extend([""].into_iter().chain(JOURNAL_SUFFIXES).map(|suffix| {
            let mut name = real.clone().into_os_string();
            name.push(suffix);
            PathBuf::from(name)
        }));
    }

    /// All of them, with those that are reserved by their names in one folder.
    pub fn paths_from(&self, folder: &Path) -> Vec<PathBuf> {
        let named = OBEYED_NAMES.into_iter().chain([STATE_FOLDER]).map(|name| folder.join(name));
        self.sealed.iter().chain(&self.protected).cloned().chain(named).collect()
    }

    /// Those of [`Self::paths_from`] that hold no secret.
    pub fn readable_from(&self, folder: &Path) -> Vec<PathBuf> {
        let named = OBEYED_NAMES.into_iter().filter(|name| !name.ends_with(".key"));
        self.protected.iter().cloned().chain(named.map(|name| folder.join(name))).collect()
    }
}

/// The reserved files as they are at one moment: by where they really are, and by what they are.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    sealed: Vec<Identity>,
    protected: Vec<Identity>,
    secrets: Secrets,
    fence: Option<Fence>,
    /// What the `source` that opens files through it declares.
    watched: Option<Watched>,
}

#[derive(Clone, Debug)]
struct Identity {
    path: PathBuf,
    /// A hard link, a bind mount and a name in another case all have the same.
    inode: Option<(u64, u64)>,
}

impl Identity {
    fn of(path: &Path) -> Self {
        let inode = path.metadata().ok().map(|it: Metadata| (it.dev(), it.ino()));
        Self { path: follow_links(path).unwrap_or_else(|_| path.into()), inode }
    }

    fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|other| {
            other.path.as_os_str().eq_ignore_ascii_case(&self.path)
                || self.inode.is_some() && other.inode == self.inode
        })
    }
}

fn refusal(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::PermissionDenied, Refused(format!("it is {what}")))
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refused(String);

/// Whether the error is a guard's, and not the system's.
pub fn is_refusal(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|inner| inner.is::<Refused>())
}

impl Guard {
    pub fn new(Reserved { sealed, protected }: &Reserved) -> Self {
        let identities = |paths: &[PathBuf]| paths.iter().map(|it| Identity::of(it)).collect();
        Self { sealed: identities(sealed), protected: identities(protected), ..Self::default() }
    }

    pub fn with_secrets(self, secrets: &Secrets) -> Self {
        Self { secrets: secrets.clone(), ..self }
    }

    pub fn with_fence(self, fence: Option<Fence>) -> Self {
        Self { fence, ..self }
    }

    pub fn for_source(self, watched: &Watched) -> Self {
        Self { watched: Some(watched.clone()), ..self }
    }

    /// Whether the instance's policy, if it has one, lets the file be reached this way.
    pub fn admit(&self, way: Way, path: &Path) -> Result<(), String> {
        self.fence.as_ref().map_or(Ok(()), |fence| fence.admit(way, path))
    }

    /// Opens a regular file to read it.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        let file = self.open_any(path)?;
        if self.fence.is_some() {
            // Logs and messages have the data of every label, and none of their own.
            let real = follow_links(path).unwrap_or_else(|_| path.into());
            if is_database(&head(&file)) || self.belongs_to_a_store(&real) {
                return Err(refusal(
                    "a store's own file, which no workflow under a policy can open",
                ));
            }
        }
        let admitted = self.watched.as_ref().map_or(Ok(()), |it| self.admit(Way::Source(it), path));
        admitted.map(|()| file).map_err(io::Error::other)
    }

    /// Whatever the policy says. Opening a pipe or a device could wait for ever.
    fn open_any(&self, path: &Path) -> io::Result<File> {
        if Identity::of(path).is_among(&self.sealed) {
            return Err(refusal("one of whip's own files, which a workflow cannot open"));
        }
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let file = File::open(path)?;
        if private_keys(&String::from_utf8_lossy(&head(&file))).next().is_some() {
            return Err(refusal("a private key, which a workflow cannot open"));
        }
        Ok(file)
    }

    /// A file's text, to go into the log. Scrubbed, it would damage the file if it were written back.
    pub fn text<'a>(&self, bytes: &'a [u8]) -> Result<&'a str, String> {
        let text = document::text(bytes)?;
        match self.secrets.are_in(text) {
            false => Ok(text),
            true => Err("it holds a private key or the value of a configured credential, \
                 which the log must not keep"
                .into()),
        }
    }

    /// `path` has its links followed.
    pub fn may_write(&self, path: &Path) -> io::Result<()> {
        let is_named = |path: &Path, name: &str| {
            path.file_name().is_some_and(|found| found.eq_ignore_ascii_case(name))
        };
        // Keys and other stores can be anywhere, and are known by how they begin.
        let head = match self.open_any(path) {
            Err(error) if is_refusal(&error) => return Err(error),
            opened => opened.map(|file| head(&file)).unwrap_or_default(),
        };
        let is_own = Identity::of(path).is_among(&self.protected)
            || OBEYED_NAMES.iter().any(|name| is_named(path, name))
            || path.parent().is_some_and(|folder| is_named(folder, STATE_FOLDER))
            || is_public_key(&head)
            || is_database(&head)
            || self.belongs_to_a_store(path);
        match is_own {
            true => Err(refusal("one of whip's own files, which a workflow cannot write")),
            false => Ok(()),
        }
    }

    /// Whether it has the name of a journal or a channel's file of a store in its folder.
    fn belongs_to_a_store(&self, path: &Path) -> bool {
        let lower =
            |name: Option<&OsStr>| name.unwrap_or_default().to_string_lossy().to_lowercase();
        let name = lower(path.file_name());
        let database = JOURNAL_SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix));
        let stem = mailbox::store_stem(&name);
        let is_owner = |other: &PathBuf| {
            database == Some(&lower(other.file_name())) || stem == Some(&lower(other.file_stem()))
        };
        let is_store = |other: PathBuf| {
            Identity::of(&other).is_among(&self.sealed)
                || self.open_any(&other).is_ok_and(|file| is_database(&head(&file)))
        };
        let folder = database.or(stem).and(path.parent()).and_then(|it| it.read_dir().ok());
        folder.into_iter().flatten().flatten().map(|it| it.path()).filter(is_owner).any(is_store)
    }
}

fn head(file: &File) -> Vec<u8> {
    let mut bytes = [0; HEAD_BYTES];
    let length = file.read_at(&mut bytes, 0).unwrap_or(0);
    bytes[..length].strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes[..length]).into()
}

fn is_public_key(head: &[u8]) -> bool {
    head.trim_ascii().strip_prefix(b"ed25519:").is_some_and(is_key_digits)
}

/// By SQLite's application id.
fn is_database(head: &[u8]) -> bool {
    head.starts_with(b"SQLite format 3\0")
        && matches!(head.get(68..72), Some(b"whip" | b"whpi" | b"whpc"))
}
