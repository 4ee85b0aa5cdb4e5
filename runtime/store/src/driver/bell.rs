//! How a writer to a SQLite file wakes its followers: it writes to a small file that they watch.
//!
//! The database itself cannot be watched. Its write-ahead log changes before the commit can be
//! read, and some watchers open the file, whose closing would drop SQLite's locks.

use notify::event::{EventKind, ModifyKind};
use notify::{RecursiveMode, Watcher};
use rustix::fs::{Mode, OFlags};
use std::any::Any;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

fn bell_of(database: &Path) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push("-bell");
    name.into()
}

/// A link or a pipe in its place is not a bell.
fn open(database: &Path, flags: OFlags) -> io::Result<File> {
    let flags = flags | OFlags::WRONLY | OFlags::CLOEXEC | OFlags::NOFOLLOW | OFlags::NONBLOCK;
    Ok(rustix::fs::open(bell_of(database), flags, Mode::RUSR | Mode::WUSR)?.into())
}

/// There is no bell until someone has listened.
pub(super) fn ring(database: &Path) {
    open(database, OFlags::empty()).and_then(|mut bell| bell.write_all(b"\n")).ok();
}

pub(super) fn listen(database: &Path, ring: Box<dyn Fn() + Send>) -> notify::Result<Box<dyn Any>> {
    // Whoever may write to the database may ring.
    open(database, OFlags::CREATE)?.set_permissions(database.metadata()?.permissions()).ok();
    let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
        if event.is_ok_and(|it| matches!(it.kind, EventKind::Modify(ModifyKind::Data(_)))) {
            ring();
        }
    })?;
    watcher.watch(&bell_of(database), RecursiveMode::NonRecursive)?;
    Ok(Box::new(watcher))
}
