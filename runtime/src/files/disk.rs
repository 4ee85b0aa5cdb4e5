//! Bounded reads, and writes that leave no half of a file.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use tempfile::Builder;

pub(super) fn read(file: &Path, limit: usize) -> Result<Vec<u8>, String> {
    check_regular(file)?;
    let mut bytes = vec![];
    let read = File::open(file).and_then(|it| it.take(limit as u64 + 1).read_to_end(&mut bytes));
    match read.map_err(|error| error.to_string())? > limit {
        true => Err(format!("it is past the limit of {} MiB", limit >> 20)),
        false => Ok(bytes),
    }
}

pub(super) fn read_if_there(file: &Path, limit: usize) -> Result<Option<Vec<u8>>, String> {
    file.try_exists().map_err(|error| error.to_string())?.then(|| read(file, limit)).transpose()
}

pub(super) fn write(file: &Path, mode: &str, text: &str) -> Result<(), String> {
    check_mode(file, mode)?;
    put(file, mode, text.as_bytes(), Builder::new()).map_err(|error| error.to_string())
}

/// Gives a file this content, or with none removes it. The change outlasts a power cut.
///
/// Only one process at a time may use a `tag`. It names the draft, so that a repeat clears away
/// the draft of an attempt that was killed.
pub(super) fn replace(file: &Path, content: Option<&[u8]>, tag: &str) -> io::Result<()> {
    let name = format!(".whip-{tag}");
    let mut draft = Builder::new();
    draft.prefix(&name).rand_bytes(0);
    // There is seldom one, and one that stays fails the write.
    fs::remove_file(file.with_file_name(&name)).ok();
    content.map_or_else(|| fs::remove_file(file), |it| put(file, "upsert", it, draft))?;
    File::open(file.parent().unwrap_or(file))?.sync_all()
}

/// Whether the file can be written in this mode.
pub(super) fn check_mode(file: &Path, mode: &str) -> Result<(), String> {
    check_regular(file)?;
    match (mode, file.exists()) {
        ("create", true) => Err("it exists, and the mode is `create`".into()),
        ("replace", false) => Err("it does not exist, and the mode is `replace`".into()),
        _ => Ok(()),
    }
}

/// Opening a pipe or a device could wait for ever.
fn check_regular(file: &Path) -> Result<(), String> {
    match file.metadata() {
        Ok(metadata) if !metadata.is_file() => Err("it is not a regular file".into()),
        _ => Ok(()),
    }
}

fn put(file: &Path, mode: &str, content: &[u8], mut draft: Builder) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    if mode == "append" {
        let mut end = OpenOptions::new().create(true).append(true).open(file)?;
        return end.write_all(content).and_then(|()| end.sync_all());
    }
    // Those of any new file: the umask applies.
    let usual = Permissions::from_mode(0o666);
    let mut draft = draft.permissions(usual).tempfile_in(folder)?;
    if let Ok(old) = file.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(content)?;
    draft.as_file().sync_all()?;
    if mode == "create" { draft.persist_noclobber(file) } else { draft.persist(file) }?;
    Ok(())
}
