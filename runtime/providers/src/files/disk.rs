//! Bounded reads, and writes that are whole or absent.

use super::Guard;
use rustix::fs::{XattrFlags, getxattr, setxattr};
use sha2::{Digest, Sha256};
use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use tempfile::{Builder, NamedTempFile};

/// The extended attribute in which a file says who wrote it last, for stores that know nothing of each other.
const MARK: &str = "user.whip.writers";

pub fn mark_of(file: &Path) -> Option<Vec<u8>> {
    let mut bytes = [0; 4096];
    let length = getxattr(file, MARK, &mut bytes).ok()?;
    Some(bytes[..length].into())
}

/// Does nothing if there is no such file, or its file system has no extended attributes.
pub fn set_mark(file: &Path, mark: &[u8]) {
    setxattr(file, MARK, mark, XattrFlags::empty()).ok();
}

pub fn read(guard: &Guard, file: &Path, limit: usize) -> Result<Vec<u8>, String> {
    let mut bytes = vec![];
    let read = guard.open(file).and_then(|it| {
        bytes.reserve_exact(it.metadata()?.len().min(limit as u64) as usize + 1);
        it.take(limit as u64 + 1).read_to_end(&mut bytes)
    });
    match read.map_err(|error| error.to_string())? > limit {
        true => Err(format!("it is past the limit of {} MiB", limit >> 20)),
        false => Ok(bytes),
    }
}

pub fn read_if_there(guard: &Guard, file: &Path, limit: usize) -> Result<Option<Vec<u8>>, String> {
    let is_there = file.try_exists().map_err(|error| error.to_string())?;
    is_there.then(|| read(guard, file, limit)).transpose()
}

pub fn permission_bits(file: &Path) -> Option<u32> {
    Some(file.metadata().ok()?.mode() & 0o777)
}

pub fn write(file: &Path, mode: &str, text: &str) -> Result<(), String> {
    Draft::begin(file, mode)?.put(mode, text.as_bytes())
}

/// Whether the file can be written in this mode.
pub fn check_mode(file: &Path, mode: &str) -> Result<(), String> {
    match (mode, file.metadata()) {
        (_, Ok(found)) if !found.is_file() => Err("it is not a regular file".into()),
        ("create", Ok(_)) => Err("it exists, and the mode is `create`".into()),
        ("replace", Err(_)) => Err("it does not exist, and the mode is `replace`".into()),
        _ => Ok(()),
    }
}

/// Clears away what a killed write of this file left, unless a write is going on.
pub fn sweep(file: &Path) {
    let is_stale = File::open(draft_path(file)).is_ok_and(|draft| draft.try_lock().is_ok());
    if is_stale {
        // The next write of the file tries again.
        Draft::lock(file).ok();
    }
}

/// A write in the making. A file's draft always has one name, and its writer holds a lock on it.
/// So writers take turns, and each finds what one that was killed has left.
pub struct Draft<'a> {
    file: &'a Path,
    draft: NamedTempFile,
}

fn draft_path(file: &Path) -> PathBuf {
    let name = file.file_name().unwrap_or_default();
    file.with_file_name(format!(".whip-{:.16x}", Sha256::digest(name.as_bytes())))
}

/// While an append goes on, this holds the file's old length and the bytes to add.
fn journal_path(file: &Path) -> PathBuf {
    draft_path(file).with_extension("append")
}

fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

/// A name outlasts a power cut only once its folder is synced.
pub fn sync_name(file: &Path) -> io::Result<()> {
    File::open(folder_of(file))?.sync_all()
}

fn make_folders(folder: &Path) -> io::Result<()> {
    let missing: Vec<_> = folder.ancestors().take_while(|it| !it.exists()).collect();
    fs::create_dir_all(folder)?;
    missing.into_iter().try_for_each(sync_name)
}

impl<'a> Draft<'a> {
    pub fn begin(file: &'a Path, mode: &str) -> Result<Self, String> {
        check_mode(file, mode)?;
        let locked = make_folders(folder_of(file)).and_then(|()| Self::lock(file));
        locked.map_err(|error| error.to_string())
    }

    fn lock(file: &'a Path) -> io::Result<Self> {
        let path = draft_path(file);
        let holds_name = |held: &File| {
            held.lock()?;
            let inode = held.metadata()?.ino();
            io::Result::Ok(path.symlink_metadata().is_ok_and(|named| named.ino() == inode))
        };
        let mut builder = Builder::new();
        // Those of any new file: the umask applies.
        builder.permissions(Permissions::from_mode(0o666));
        builder.prefix(path.file_name().unwrap_or_default()).rand_bytes(0);
        loop {
            match builder.tempfile_in(folder_of(file)) {
                Ok(draft) if holds_name(draft.as_file())? => {
                    roll_back(file, false)?;
                    return Ok(Self { file, draft });
                }
                // Another writer took it for stale before it was locked, and the name is not ours.
                Ok(mut lost) => lost.disable_cleanup(true),
                Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                Err(_) if path.symlink_metadata().is_ok_and(|it| !it.is_file()) => {
                    fs::remove_file(&path)?
                }
                Err(_) => match File::open(&path) {
                    Ok(stale) if holds_name(&stale)? => fs::remove_file(&path)?,
                    Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                    _ => {}
                },
            }
        }
    }

    /// The change is on the disk when this returns.
    pub fn put(self, mode: &str, content: &[u8]) -> Result<(), String> {
        check_mode(self.file, mode)?;
        let done = match (mode, self.file.metadata()) {
            ("append", Ok(old)) => self.append(old.len(), content),
            (_, old) => self.rename(old.ok().map(|it| it.permissions()), mode, content),
        };
        done.map_err(|error| error.to_string())
    }

    /// Puts back content that had these permissions. No one gains access to it, or to the file.
    pub fn put_back(self, content: &[u8], then: Option<u32>) -> Result<(), String> {
        let now = permission_bits(self.file);
        let bits = now.zip(then).map(|(now, then)| now & (then | 0o700)).or(now).or(then);
        self.rename(bits.map(Permissions::from_mode), "upsert", content).map_err(|e| e.to_string())
    }

    pub fn remove(self) -> Result<(), String> {
        fs::remove_file(self.file).and_then(|()| sync_name(self.file)).map_err(|e| e.to_string())
    }

    fn rename(self, old: Option<Permissions>, mode: &str, content: &[u8]) -> io::Result<()> {
        let Self { file, mut draft } = self;
        mark_of(file).inspect(|mark| set_mark(draft.path(), mark));
        old.map(|permissions| draft.as_file().set_permissions(permissions)).transpose()?;
        draft.write_all(content)?;
        draft.as_file().sync_all()?;
        match mode {
            "create" | "append" => draft.persist_noclobber(file)?,
            _ => draft.persist(file)?,
        };
        sync_name(file)
    }

    /// In place, so that it costs what it adds, and whoever follows the file sees it.
    fn append(self, length: u64, content: &[u8]) -> io::Result<()> {
        let path = journal_path(self.file);
        let mut end = OpenOptions::new().append(true).open(self.file)?;
        let mut journal =
            OpenOptions::new().write(true).create_new(true).mode(0o600).open(&path)?;
        let mut steps = || {
            journal.write_all(&length.to_le_bytes())?;
            journal.write_all(content)?;
            journal.sync_all()?;
            sync_name(&path)?;
            end.write_all(content)?;
            end.sync_all()
        };
        match steps() {
            Ok(()) => fs::remove_file(&path),
            Err(error) => roll_back(self.file, true).and(Err(error)),
        }
    }
}

/// Takes back the append that the journal holds, if any. One that is whole stays, unless it `failed`.
fn roll_back(file: &Path, failed: bool) -> io::Result<()> {
    let path = journal_path(file);
    let journal = match fs::read(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        read => read?,
    };
    let mut synced = Ok(());
    if let Some((length, content)) = journal.split_first_chunk()
        && let Ok(written) = OpenOptions::new().read(true).write(true).open(file)
    {
        let length = u64::from_le_bytes(*length);
        let added = written.metadata()?.len().saturating_sub(length) as usize;
        if added > 0 && added < content.len() + usize::from(failed) {
            let mut tail = vec![0; added];
            written.read_exact_at(&mut tail, length)?;
            // Otherwise another program has written there since.
            if content.starts_with(&tail) {
                written.set_len(length)?;
                synced = written.sync_all();
            }
        }
    }
    // A journal that outlived its append could take back a later one.
    fs::remove_file(path).and(synced)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What is in a file and its folder, after a writer was killed while it added `new\n` to `old\n`.
    fn after_a_kill(found: &str, next: fn(&Path)) -> (String, usize) {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("log");
        fs::write(&file, found).unwrap();
        fs::write(draft_path(&file), "").unwrap();
        fs::write(journal_path(&file), [&4u64.to_le_bytes()[..], b"new\n"].concat()).unwrap();
        next(&file);
        (fs::read_to_string(&file).unwrap(), folder.path().read_dir().unwrap().count())
    }

    #[test]
    fn a_killed_append_is_whole_or_absent() {
        assert_eq!(after_a_kill("old\nne", sweep), ("old\n".into(), 1));
        assert_eq!(after_a_kill("old\nnew\n", sweep), ("old\nnew\n".into(), 1));
        assert_eq!(after_a_kill("old\nhi\n", sweep), ("old\nhi\n".into(), 1));
        let append = |file: &Path| write(file, "append", "next\n").unwrap();
        assert_eq!(after_a_kill("old\nne", append), ("old\nnext\n".into(), 1));
    }

    #[test]
    fn writers_of_one_file_take_turns() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("count");
        let add_one = || {
            let draft = Draft::begin(&file, "upsert").unwrap();
            let count = fs::read_to_string(&file).map_or(0, |it| it.parse().unwrap());
            draft.put("upsert", (count + 1).to_string().as_bytes()).unwrap();
        };
        std::thread::scope(|scope| {
            (0..4).for_each(|_| drop(scope.spawn(|| (0..10).for_each(|_| add_one()))))
        });
        assert_eq!(fs::read_to_string(&file).unwrap(), "40");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}
