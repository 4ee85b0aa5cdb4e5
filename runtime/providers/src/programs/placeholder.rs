//! Empty folders that stand where a protected path is missing, for as long as any turn needs them.
//!
//! A sandbox on Linux protects a path by mounting over it. Codex makes a missing one for each
//! command and removes it afterwards, which also lifts the mount of any other command that runs.

use std::fs::{DirBuilder, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

/// The sticky bit tells ours from a user's, even after the worker that made it was killed.
const STICKY: u32 = 0o1000;

/// Each has a shared lock, and whoever lets go last removes it.
#[derive(Default)]
pub(super) struct Placeholders(Vec<(PathBuf, File)>);

impl Placeholders {
    /// The path's parent must be there.
    pub fn hold(&mut self, path: PathBuf) -> io::Result<()> {
        let is_ours = |found: Metadata| found.is_dir() && found.mode() & STICKY != 0;
        loop {
            match DirBuilder::new().mode(STICKY | 0o700).create(&path) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
            // Nothing else is opened: closing a database's file would drop SQLite's locks.
            let found = path.symlink_metadata().map(is_ours);
            match found.and_then(|is_ours| is_ours.then(|| File::open(&path)).transpose()) {
                Ok(None) => return Ok(()),
                Ok(Some(folder)) => {
                    folder.lock_shared()?;
                    if is_at(&folder, &path) {
                        self.0.push((path, folder));
                        return Ok(());
                    }
                }
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        for (path, folder) in self.0.iter().rev() {
            if folder.unlock().is_ok() && folder.try_lock().is_ok() && is_at(folder, path) {
                // It stays if someone has put files in it.
                std::fs::remove_dir(path).ok();
            }
        }
    }
}

fn is_at(folder: &File, path: &std::path::Path) -> bool {
    let identity = |found: io::Result<Metadata>| found.ok().map(|it| (it.dev(), it.ino()));
    identity(folder.metadata()) == identity(path.symlink_metadata())
}

#[test]
#[cfg(target_os = "linux")]
fn the_last_holder_removes_a_placeholder_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    std::fs::create_dir(path("theirs")).unwrap();
    let [first, second] = [(); 2].map(|()| {
        let mut held = Placeholders::default();
        for name in ["theirs", "keys", "keys/one"] {
            held.hold(path(name)).unwrap();
        }
        held
    });
    drop(first);
    assert!(path("keys/one").is_dir());
    drop(second);
    assert!(path("theirs").is_dir() && !path("keys").exists());
}
