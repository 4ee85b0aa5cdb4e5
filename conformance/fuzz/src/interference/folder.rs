//! The real folder in which a case's runs keep their files.

use super::generate::vocabulary::{FEED, FOLDERS, INNER, LINK, SCRIPTS, SPOOL};
use serde_json::{Map, json};
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Mutex;
use std::{fs, io};
use tempfile::TempDir;
use whip_providers::exec::Manifest;
use whip_providers::files::follow_links;

/// In memory, where syncing a file takes no time.
const SHARED_MEMORY: &str = "/dev/shm";

pub(super) struct Folder {
    pub path: PathBuf,
    /// It lists the scripts that programs name. No run starts one.
    pub manifest: Manifest,
    has_files: Cell<bool>,
    _removed_when_dropped: TempDir,
}

/// A folder in it that may hold files: the handle that can label it, and its path.
pub(super) type Place = (&'static str, &'static str);

/// Inner ones come first.
pub(super) fn places() -> impl Iterator<Item = Place> {
    [INNER, SPOOL].into_iter().chain(FOLDERS)
}

/// The handle whose label holds for this one while it has none of its own.
pub(super) fn outer(handle: &str) -> &str {
    match handle {
        _ if handle == INNER.0 => "books",
        _ if handle == SPOOL.0 => FEED,
        _ => handle,
    }
}

/// Making a folder takes many system calls, so a later case gets that of an earlier one.
#[derive(Default)]
pub(super) struct Spares(Mutex<Vec<Folder>>);

impl Spares {
    /// Lends an empty folder.
    pub fn lend<T>(&self, to: impl FnOnce(&Rc<Folder>) -> T) -> Result<T, String> {
        let spares = || self.0.lock().expect("nothing panics while it is held");
        let spare = spares().pop();
        let folder = spare.map_or_else(Folder::new, |it| Ok(Rc::new(it)))?;
        let result = to(&folder);
        folder.clear(false).map_err(|why| format!("cannot empty the scratch folder: {why}"))?;
        spares().extend(Rc::into_inner(folder));
        Ok(result)
    }
}

impl Folder {
    pub fn new() -> Result<Rc<Self>, String> {
        Self::make().map(Rc::new).map_err(|why| format!("cannot make a scratch folder: {why}"))
    }

    fn make() -> io::Result<Self> {
        let scratch = tempfile::tempdir_in(SHARED_MEMORY).or_else(|_| tempfile::tempdir())?;
        let path = scratch.path().canonicalize()?;
        places().try_for_each(|(_, place)| fs::create_dir_all(path.join(place)))?;
        std::os::unix::fs::symlink(LINK.1, path.join(LINK.0))?;
        let pinned = |name: &str| (name.into(), json!({"argv": [name], "sha256": "0".repeat(64)}));
        let file = path.join("scripts.json");
        fs::write(&file, json!(Map::from_iter(SCRIPTS.map(pinned))).to_string())?;
        let manifest = Manifest::read(&file).map_err(io::Error::other)?;
        Ok(Self { path, manifest, has_files: false.into(), _removed_when_dropped: scratch })
    }

    /// Removes what the last run left. The next one may make files if it `uses_files`.
    pub fn clear(&self, uses_files: bool) -> io::Result<()> {
        if !self.has_files.replace(uses_files) {
            return Ok(());
        }
        let inner = self.path.join(INNER.1);
        for (_, place) in places() {
            for entry in self.path.join(place).read_dir()? {
                let entry = entry?;
                match entry.file_type()?.is_dir() {
                    true if entry.path() == inner => {}
                    true => fs::remove_dir_all(entry.path())?,
                    false => fs::remove_file(entry.path())?,
                }
            }
        }
        Ok(())
    }

    /// Where a path of a store really leads, and the handle of the folder that holds it.
    pub fn locate(&self, root: &str, path: &str) -> Option<(PathBuf, &'static str)> {
        let file = follow_links(&self.path.join(root).join(path)).ok()?;
        let inside: &Path = file.strip_prefix(&self.path).ok()?;
        let (handle, _) = places().find(|(_, place)| inside.starts_with(place))?;
        Some((file, handle))
    }
}
