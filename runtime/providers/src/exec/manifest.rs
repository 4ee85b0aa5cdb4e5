//! The hosted profile's scripts, each pinned by its hash.

use super::Failure;
use crate::files::{Folder, Guard};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io};
use tempfile::TempDir;
use whip_core::document;

#[derive(Clone, Debug, Default)]
pub struct Manifest {
    scripts: BTreeMap<String, Pinned>,
    folder: PathBuf,
}

/// A command, one of whose words names a file with this hash.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pinned {
    argv: Vec<String>,
    sha256: String,
    /// Each value is `env:NAME`, so that no secret is in the file.
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// The file that has the hash.
pub struct PinnedFile {
    /// Of its word, in the argv.
    pub position: usize,
    path: PathBuf,
    bytes: Vec<u8>,
}

impl Manifest {
    pub fn read(path: &Path) -> Result<Self, String> {
        let read = || {
            let bytes = fs::read(path).map_err(|error| error.to_string())?;
            let json = document::value(document::text(&bytes)?)?;
            let scripts: BTreeMap<String, Pinned> =
                serde_json::from_value(json).map_err(|error| error.to_string())?;
            for (name, script) in &scripts {
                script.check().map_err(|problem| format!("in `{name}`, {problem}"))?;
            }
            Ok(Self { scripts, folder: path.with_file_name("") })
        };
        read().map_err(|why: String| format!("bad script manifest `{}`: {why}", path.display()))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.scripts.keys().map(String::as_str)
    }

    /// As [`Pinned::command`], with the script's environment.
    pub(super) fn verified(
        &self,
        name: &str,
        folder: &Folder,
        variables: &BTreeMap<String, String>,
    ) -> Result<(duct::Expression, TempDir), Failure> {
        let script = &self.scripts[name];
        let (command, copy) = script.command(name, &[&folder.path, &self.folder], &folder.guard)?;
        Ok((command.full_env(script.environment(variables)?), copy))
    }
}

impl Pinned {
    pub fn new(argv: Vec<String>, sha256: String) -> Result<Self, &'static str> {
        let pinned = Self { argv, sha256, env: BTreeMap::new() };
        pinned.check().map(|()| pinned)
    }

    /// Looks for each word in each of the folders.
    pub fn file(
        &self,
        name: &str,
        folders: &[&Path],
        guard: &Guard,
    ) -> Result<PinnedFile, Failure> {
        let mut candidates = (self.argv.iter().enumerate())
            .flat_map(|(at, word)| folders.iter().map(move |folder| (at, folder.join(word))));
        let pinned = candidates.find_map(|(position, path)| {
            let mut bytes = vec![];
            guard.open(&path).ok()?.read_to_end(&mut bytes).ok()?;
            let hash = format!("{:x}", Sha256::digest(&bytes));
            hash.eq_ignore_ascii_case(&self.sha256).then_some(PinnedFile { position, path, bytes })
        });
        pinned.ok_or_else(|| {
            let summary = format!("no file in the argv of `{name}` has the manifest's SHA-256");
            Failure::new("hash_mismatch", summary)
        })
    }

    /// The command, with a private copy of the very bytes that were hashed in the script's place.
    /// The copy lasts as long as the folder that is returned.
    pub fn command(
        &self,
        name: &str,
        folders: &[&Path],
        guard: &Guard,
    ) -> Result<(duct::Expression, TempDir), Failure> {
        let PinnedFile { position, path, bytes } = self.file(name, folders, guard)?;
        let (folder, copy) = private_copy(&path, &bytes)
            .map_err(|error| Failure::new("io_error", format!("cannot copy `{name}`: {error}")))?;
        let mut argv: Vec<OsString> = self.argv.iter().map(OsString::from).collect();
        argv[position] = copy.into();
        Ok((duct::cmd(&argv[0], &argv[1..]), folder))
    }

    fn check(&self) -> Result<(), &'static str> {
        if self.argv.is_empty() {
            Err("`argv` is empty")
        } else if self.sha256.len() != 64 || !self.sha256.bytes().all(|b| b.is_ascii_hexdigit()) {
            Err("`sha256` is not 64 hexadecimal digits")
        } else if !self.env.values().all(|source| source.starts_with("env:")) {
            Err("a value of `env` is not of the form `env:NAME`")
        } else {
            Ok(())
        }
    }

    /// `PATH` and what the manifest names: a script inherits no other secret.
    fn environment<'a>(
        &'a self,
        variables: &'a BTreeMap<String, String>,
    ) -> Result<Vec<(&'a String, &'a String)>, Failure> {
        let named = self.env.iter().map(|(key, source)| {
            let name = &source["env:".len()..];
            let unset = || Failure::new("not_started", format!("the variable {name} is not set"));
            Ok((key, variables.get(name).ok_or_else(unset)?))
        });
        variables.get_key_value("PATH").map(Ok).into_iter().chain(named).collect()
    }
}

fn private_copy(original: &Path, bytes: &[u8]) -> io::Result<(TempDir, PathBuf)> {
    let folder = tempfile::tempdir()?;
    let copy = folder.path().join(original.file_name().unwrap_or("script".as_ref()));
    fs::write(&copy, bytes)?;
    fs::set_permissions(&copy, original.metadata()?.permissions())?;
    Ok((folder, copy))
}
