//! The folders that only a program's declaration labels. Every later program must know of them.
//!
//! They are kept in the store, in its workspace, and in the working folder, which is all that two
//! stores in different places have in common.

use crate::Error;
use crate::driver::Driver;
use crate::kept::Roots;
use sha2::{Digest, Sha256};
use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use whip_core::ir::Program;
use whip_policy::Governance;
use whip_providers::files::{Location, STATE_FOLDER};
use whip_store::Store;
use whip_store::metadata::{change, decode, encode};
use whip_store::workspace::Workspace;

/// The store's key, the workspace's topic, and the name of the working folder's file.
const ROOTS: &str = "labelled-roots";

fn file_in(folder: &Path) -> PathBuf {
    folder.join(STATE_FOLDER).join(ROOTS)
}

fn unusable(file: &Path, why: impl std::fmt::Display) -> Error {
    Error::Declined(format!("cannot use the labelled roots in `{}`: {why}", file.display()))
}

/// All that are known to a program of this store that works in this folder.
pub fn roots_in(
    store: Option<&dyn Store>,
    workspace: &Workspace,
    folder: &Path,
) -> Result<Roots, Error> {
    let own = store.map(|it| it.load::<Roots>(ROOTS.into())).transpose()?;
    let mut roots = own.flatten().unwrap_or_default();
    if let Some(shared) = workspace.existing_coordination()? {
        for (key, text) in shared.notes(ROOTS)? {
            roots.extend(decode::<Roots>(&(key, Some(text)))?.into_iter().flatten());
        }
    }
    let file = file_in(folder);
    let lines = match fs::read_to_string(&file) {
        Err(why) if matches!(why.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            String::new()
        }
        read => read.map_err(|why| unusable(&file, why))?,
    };
    for line in lines.lines() {
        let (address, root): (String, String) =
            serde_json::from_str(line).map_err(|why| unusable(&file, why))?;
        roots.push((address, Location::new(&folder.join(root), None)));
    }
    Ok(roots)
}

/// The places that these programs put under a handle, each with its address.
pub(super) fn chosen<'p>(
    governance: &Governance,
    programs: impl IntoIterator<Item = &'p Program>,
) -> Vec<(String, PathBuf)> {
    let addressed = |(handle, path): (&whip_core::Text, &Path)| {
        (governance.policy.address(handle).into(), path.into())
    };
    governance.folders(programs).chosen().map(addressed).collect()
}

/// Adds a line for each that the folder's file lacks.
fn append(folder: &Path, roots: &[(String, PathBuf)]) -> io::Result<()> {
    let (file, real) = (file_in(folder), folder.canonicalize()?);
    let known = fs::read_to_string(&file).unwrap_or_default();
    let line = |(address, root): &(String, PathBuf)| {
        encode(&(address, root.strip_prefix(&real).unwrap_or(root).to_string_lossy())) + "\n"
    };
    let new: String = roots.iter().map(line).filter(|it| !known.contains(it)).collect();
    if new.is_empty() {
        return Ok(());
    }
    DirBuilder::new().recursive(true).mode(0o700).create(folder.join(STATE_FOLDER))?;
    OpenOptions::new().create(true).append(true).open(file)?.write_all(new.as_bytes())
}

impl Driver<'_> {
    pub(super) fn remember_roots(
        &self,
        folder: &Path,
        chosen: &[(String, PathBuf)],
    ) -> Result<(), Error> {
        let (store, store_folder) = (self.store(), self.providers.store_folder.as_deref());
        if chosen.is_empty() {
            return Ok(());
        }
        let note = |(address, root): &(String, PathBuf)| {
            // To a store in another folder, the first would seem to have moved.
            let both =
                [self.providers.locate(root), Location::new(root, None)].map(|it| (address, it));
            let hash = Sha256::digest(encode(&both[1]));
            (format!("{ROOTS}/{hash:.32x}"), encode(&both))
        };
        self.workspace.coordination()?.add_notes(&Vec::from_iter(chosen.iter().map(note)), &[])?;
        // Only a store that outlasts its command keeps mail.
        match self.providers.mail_beside.as_ref().map(|_| append(folder, chosen)) {
            Some(Err(why))
                if !matches!(
                    why.kind(),
                    ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem
                ) =>
            {
                return Err(unusable(&file_in(folder), why));
            }
            _ => {}
        }
        loop {
            let seen = store.entry(ROOTS.into())?;
            let mut roots: Roots = decode(&seen)?.unwrap_or_default();
            let known = roots.len();
            for (address, path) in chosen {
                if !roots.iter().any(|it| it.0 == *address && it.1.find(store_folder) == *path) {
                    roots.push((address.clone(), self.providers.locate(path)));
                }
            }
            if roots.len() == known
                || store.update(&[change(seen.0.clone(), &roots)], Some(&seen))?
            {
                return Ok(());
            }
        }
    }
}
