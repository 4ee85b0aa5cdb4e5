//! whip's own files, which no source, file effect or tool may reach.

use super::access::follow_links;
use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

/// The folder of the default store.
pub const STATE_FOLDER: &str = ".whipplescript";

/// Wherever one of these is, a later command that runs there obeys it.
const OBEYED_NAMES: [&str; 4] =
    ["whip.toml", "whip.lock", "whip-governance.key", "whip-governance.key.pub"];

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
        self.sealed.extend(["", "-wal", "-shm", "-journal"].map(|suffix| {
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
        Self { sealed: identities(sealed), protected: identities(protected) }
    }

    /// Opens a regular file to read it. Opening a pipe or a device could wait for ever.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        if Identity::of(path).is_among(&self.sealed) {
            return Err(refusal("one of whip's own files, which a workflow cannot open"));
        }
        if !path.metadata()?.is_file() {
            return Err(io::Error::other("it is not a regular file"));
        }
        let file = File::open(path)?;
        if head(&file).starts_with(b"ed25519-private:") {
            return Err(refusal("a private key, which a workflow cannot open"));
        }
        Ok(file)
    }

    /// `path` has its links followed.
    pub fn may_write(&self, path: &Path) -> io::Result<()> {
        let is_named = |path: &Path, name: &str| {
            path.file_name().is_some_and(|found| found.eq_ignore_ascii_case(name))
        };
        // Keys and other stores can be anywhere, and are known by how they begin.
        let head = match self.open(path) {
            Err(error) if is_refusal(&error) => return Err(error),
            opened => opened.map(|file| head(&file)).unwrap_or_default(),
        };
        let is_own = Identity::of(path).is_among(&self.protected)
            || OBEYED_NAMES.iter().any(|name| is_named(path, name))
            || path.parent().is_some_and(|folder| is_named(folder, STATE_FOLDER))
            || head.starts_with(b"ed25519:")
            || head.starts_with(b"SQLite format 3\0")
                && matches!(head.get(68..72), Some(b"whip" | b"whpi" | b"whpc"));
        match is_own {
            true => Err(refusal("one of whip's own files, which a workflow cannot write")),
            false => Ok(()),
        }
    }
}

/// As far as SQLite's application id.
fn head(file: &File) -> Vec<u8> {
    let mut bytes = [0; 72];
    let length = file.read_at(&mut bytes, 0).unwrap_or(0);
    bytes[..length].strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes[..length]).into()
}
