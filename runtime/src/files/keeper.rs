//! The files of an instance's cuts: keeping them in the store, and putting them back.
//!
//! A restore's event is its commit point. All that it needs is in the store before that, and
//! whoever next drives the instance puts back what a killed restore did not.

use super::{IMPORT_BYTES, access, disk};
use crate::Error;
use crate::store::{KeptFile, Log, Store, Vault, entry_at};
use crate::view::Lifecycle;
use sha2::{Digest, Sha256};
use std::collections::btree_map::{BTreeMap, Entry};
use std::path::{Path, PathBuf};
use whip_core::Text;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::value::Value;

/// By where they really are, since two roots may lead to one file.
pub(crate) type Files = BTreeMap<PathBuf, KeptFile>;

pub(crate) struct Keeper<'a> {
    pub store: &'a dyn Store,
    pub vault: &'a dyn Vault,
    pub directory: &'a Path,
    pub instance: &'a str,
}

/// A file effect's kind, store and input.
pub(crate) type Write<'a> = (&'a str, &'a str, &'a Value);

fn trouble(verb: &str, file: &KeptFile, problem: String) -> Error {
    Error::Declined(format!("cannot {verb} the file `{}`: {problem}", file.name()))
}

fn sha256(content: &[u8]) -> String {
    format!("{:x}", Sha256::digest(content))
}

impl KeptFile {
    /// Its path from the working directory.
    pub fn name(&self) -> String {
        Path::new(&*self.root).join(&self.path).display().to_string()
    }
}

impl Keeper<'_> {
    /// The file that an effect writes, if it writes one.
    fn written(&self, program: &Program, write: Write) -> Option<Result<KeptFile, Error>> {
        let (kind, store, input) = write;
        let operation =
            kind.strip_prefix("file.").filter(|it| matches!(*it, "write" | "export"))?;
        let root: Text = program.resources.file_stores.get(store)?.root.clone();
        let given = KeptFile { root, path: input.field("path").as_str()?.into(), sha256: None };
        let path =
            access::resolve(self.directory, &program.resources, store, operation, &given.path)
                .and_then(|file| access::within(self.directory, &given.root, &file));
        Some(match path {
            Ok(path) => Ok(KeptFile { path, ..given }),
            Err(problem) => Err(trouble("keep", &given, problem)),
        })
    }

    fn located(&self, files: impl IntoIterator<Item = KeptFile>) -> Result<Files, Error> {
        let mut located = Files::new();
        for file in files {
            let place = access::locate(self.directory, &file.root, &file.path);
            if let Entry::Vacant(free) =
                located.entry(place.map_err(|p| trouble("reach", &file, p))?)
            {
                free.insert(file);
            }
        }
        Ok(located)
    }

    /// A file that has existed had a root. Without one, this is likely another working directory,
    /// where every file would be taken for deleted.
    fn require_roots<'f>(
        &self,
        files: impl IntoIterator<Item = &'f KeptFile>,
    ) -> Result<(), Error> {
        let rootless = files.into_iter().find(|file| !self.directory.join(&*file.root).exists());
        rootless.map_or(Ok(()), |file| {
            let advice = "run this where the instance's workers run, or make that folder again";
            Err(trouble(
                "reach",
                file,
                format!("there is no folder `{}` here; {advice}", file.root),
            ))
        })
    }

    /// Keeps what a file holds at present, and notes its hash.
    fn keep(&self, place: &Path, file: &mut KeptFile) -> Result<(), Error> {
        let content = disk::read_if_there(place, IMPORT_BYTES);
        file.sha256 = None;
        if let Some(content) = content.map_err(|problem| trouble("keep", file, problem))? {
            self.vault.keep_content(file.sha256.insert(sha256(&content)), &content)?;
        }
        Ok(())
    }

    fn content(&self, file: &KeptFile) -> Result<Option<Vec<u8>>, Error> {
        let Some(hash) = &file.sha256 else { return Ok(None) };
        let sound = self.vault.content(hash)?.filter(|content| sha256(content) == *hash);
        let damaged = || trouble("restore", file, "the store's copy is missing or damaged".into());
        sound.map(Some).ok_or_else(damaged)
    }

    /// Before a write, once its run is in the log: keeps the file for the cuts that lack it.
    pub fn keep_original(&self, program: &Program, write: Write) -> Result<(), Error> {
        // A write that is going to be refused changes nothing, and says why itself.
        let Some(Ok(file)) = self.written(program, write) else { return Ok(()) };
        if !self.vault.lacks_original(self.instance, &file.root, &file.path)? {
            return Ok(());
        }
        for (place, mut file) in self.located([file])? {
            if disk::check_mode(&place, write.2.field("mode").as_str().unwrap_or_default()).is_ok()
            {
                self.keep(&place, &mut file)?;
                self.vault.keep_original(self.instance, &file)?;
            }
        }
        Ok(())
    }

    /// Before a turn's write. No effect names that file, so its original is how cuts know of it.
    pub fn take_in(&self, root: &Text, place: &Path) -> Result<(), Error> {
        let path = access::within(self.directory, root, place).map_err(Error::Declined)?;
        let mut file = KeptFile { root: root.clone(), path, sha256: None };
        let originals = self.vault.originals(self.instance)?;
        if !originals.iter().any(|kept| (&kept.root, &kept.path) == (root, &file.path)) {
            self.keep(place, &mut file)?;
            self.vault.keep_original(self.instance, &file)?;
        }
        Ok(())
    }

    /// The files as they were at the checkpoint with this sequence.
    pub fn at_cut(&self, sequence: u64) -> Result<Files, Error> {
        let manifest = self.vault.manifest(self.instance, sequence)?;
        self.located(manifest.into_iter().chain(self.vault.originals(self.instance)?))
    }

    /// Keeps the present content of each file that the instance has written on any timeline.
    pub fn capture(&self, lifecycle: &Lifecycle, others: &Files) -> Result<Files, Error> {
        let mut written = vec![];
        for effect in lifecycle.timeline.effects().filter(|effect| effect.status == "completed") {
            let version = &lifecycle.timeline.versions[effect.revision_epoch as usize];
            let write =
                (&*effect.kind, effect.target.as_deref().unwrap_or_default(), &effect.input);
            written.extend(self.written(&version.catalog.program, write).transpose()?);
        }
        self.require_roots(written.iter().chain(others.values().filter(|it| it.sha256.is_some())))?;
        let originals = self.vault.originals(self.instance)?.into_iter();
        let mut files = self.located(originals.chain(written).chain(others.values().cloned()))?;
        files.iter_mut().try_for_each(|(place, file)| self.keep(place, file))?;
        Ok(files)
    }

    /// Those of `wanted` that differ from the present ones, having checked that the store has them.
    pub fn changes(&self, present: &Files, mut wanted: Files) -> Result<Files, Error> {
        wanted.retain(|place, file| present.get(place).is_some_and(|it| it.sha256 != file.sha256));
        wanted.values().try_for_each(|file| self.content(file).map(drop))?;
        Ok(wanted)
    }

    /// Puts back the files of a restore that is in the log, unless that is done. Gives warnings.
    pub fn finish_restore(&self) -> Result<Vec<String>, Error> {
        let Some(undo) = self.vault.unfinished_restore(self.instance)? else { return Ok(vec![]) };
        let (mut saved, mut changes) = (Files::new(), Files::new());
        match entry_at(self.store, self.instance, undo + 1)?.map(|entry| entry.event) {
            // The restore may be on its way.
            None => return Ok(vec![]),
            Some(Event::Restored { cut, .. }) => {
                let lifecycle = Lifecycle::read(&Log::open(self.store, self.instance)?)?;
                saved = self.located(self.vault.manifest(self.instance, undo)?)?;
                changes = self.changes(&saved, self.at_cut(lifecycle.cut_sequence(&cut)?)?)?;
                self.require_roots(saved.values().filter(|file| file.sha256.is_some()))?;
            }
            // It died before its commit point.
            Some(_) => {}
        }
        let mut warnings = Ok(vec![]);
        self.vault.finish_restore(self.instance, undo, &mut || {
            let put = |(place, file): (&PathBuf, _)| self.put_back(place, &saved[place], file);
            warnings = changes.iter().map(put).filter_map(Result::transpose).collect();
            warnings.is_ok()
        })?;
        warnings
    }

    /// Only content that the undo cut has is ever replaced.
    fn put_back(
        &self,
        place: &Path,
        saved: &KeptFile,
        wanted: &KeptFile,
    ) -> Result<Option<String>, Error> {
        let failed = |problem| {
            let next = "mend that, and the next `step` or `worker` finishes the restore";
            trouble("restore", wanted, format!("{problem}; {next}"))
        };
        let present = disk::read_if_there(place, IMPORT_BYTES).map_err(failed)?;
        let present = present.map(|content| sha256(&content));
        if present == saved.sha256 {
            let (content, tag) = (self.content(wanted)?, sha256(self.instance.as_bytes()));
            let replaced = disk::replace(place, content.as_deref(), &tag[..16]);
            replaced.map_err(|error| failed(error.to_string()))?;
        } else if present != wanted.sha256 {
            let name = wanted.name();
            return Ok(Some(format!("`{name}` changed during a restore, and is left as it is")));
        }
        Ok(None)
    }
}
