//! Bounded reads, and writes that leave no half of a file.

use std::fs::{self, File, OpenOptions, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

pub(super) fn read(file: &Path, limit: usize) -> Result<Vec<u8>, String> {
    check_regular(file)?;
    let mut bytes = vec![];
    let read = File::open(file).and_then(|it| it.take(limit as u64 + 1).read_to_end(&mut bytes));
    match read.map_err(|error| error.to_string())? > limit {
        true => Err(format!("it is past the limit of {} MiB", limit >> 20)),
        false => Ok(bytes),
    }
}

pub(super) fn write(file: &Path, mode: &str, text: &str) -> Result<(), String> {
    check_regular(file)?;
    match (mode, file.exists()) {
        ("create", true) => Err("it exists, and the mode is `create`".into()),
        ("replace", false) => Err("it does not exist, and the mode is `replace`".into()),
        _ => put(file, mode, text).map_err(|error| error.to_string()),
    }
}

/// Opening a pipe or a device could wait for ever.
fn check_regular(file: &Path) -> Result<(), String> {
    match file.metadata() {
        Ok(metadata) if !metadata.is_file() => Err("it is not a regular file".into()),
        _ => Ok(()),
    }
}

fn put(file: &Path, mode: &str, text: &str) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    if mode == "append" {
        let mut end = OpenOptions::new().create(true).append(true).open(file)?;
        return end.write_all(text.as_bytes()).and_then(|()| end.sync_all());
    }
    // Those of any new file: the umask applies.
    let usual = Permissions::from_mode(0o666);
    let mut draft = tempfile::Builder::new().permissions(usual).tempfile_in(folder)?;
    if let Ok(old) = file.metadata() {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(text.as_bytes())?;
    draft.as_file().sync_all()?;
    if mode == "create" { draft.persist_noclobber(file) } else { draft.persist(file) }?;
    Ok(())
}
