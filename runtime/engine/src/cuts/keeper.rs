//! The files of an instance's cuts: keeping them in the store, and putting them back.
//!
//! A restore's event is its commit point. All that it needs is in the store before that, and
//! whoever next drives the instance puts back what a killed restore did not.

use super::writers::{self, Writers};
use crate::Error;
use crate::log::{Log, entry_at};
use crate::view::Lifecycle;
use crate::view::Status;
use sha2::{Digest, Sha256};
use std::collections::btree_map::{BTreeMap, Entry};
use std::path::{Path, PathBuf};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_providers::files;
use whip_providers::files::{Folder, IMPORT_BYTES, access, disk};
use whip_providers::job::Job;
use whip_store::{BlobStore, KeptFile, Store, StoreError};

/// By where they really are, since two roots may lead to one file.
pub(crate) type Files = BTreeMap<PathBuf, KeptFile>;

pub(crate) struct Keeper<'a> {
    pub store: &'a dyn Store,
    pub blobs: &'a dyn BlobStore,
    pub folder: Folder,
    pub instance: &'a str,
    pub now: Millis,
}

/// An effect's kind, target and input.
pub(crate) type Write<'a> = (Option<Kind>, &'a str, &'a Value);

/// The same of an effect that a worker has.
pub(crate) fn write_of(job: &Job) -> Write<'_> {
    (job.kind(), job.target(), &job.effect.request.input)
}

fn trouble(verb: &str, file: &KeptFile, problem: String) -> Error {
    Error::Declined(format!("cannot {verb} the file `{}`: {problem}", file.name()))
}

fn sha256(content: &[u8]) -> String {
    format!("{:x}", Sha256::digest(content))
}

impl Keeper<'_> {
    /// The file that an effect names, if it is a write. Whether it may is not asked.
    fn written(&self, program: &Program, write: Write) -> Option<Result<KeptFile, Error>> {
        let (kind, store, input) = write;
        let (_, path) = files::aim(kind.filter(|it| it.entry().access.writes()), input)?;
        let root: Text = program.resources.file_stores.get(store)?.root.clone();
        let given = KeptFile { root, path: path.into(), sha256: None, stamp: None, mode: None };
        Some(match access::real_path(&self.folder.path, &given.root, &given.path) {
            Ok(path) => Ok(KeptFile { path, ..given }),
            Err(problem) => Err(trouble("keep", &given, problem)),
        })
    }

    fn located(&self, files: impl IntoIterator<Item = KeptFile>) -> Result<Files, Error> {
        let mut located = Files::new();
        for file in files {
            let place = access::locate(&self.folder.path, &file.root, &file.path);
            if let Entry::Vacant(free) =
                located.entry(place.map_err(|p| trouble("reach", &file, p))?)
            {
                free.insert(file);
            }
        }
        Ok(located)
    }

    /// A file that has existed had a root. Without one, as when a disk is not mounted, every file
    /// would be taken for deleted.
    fn require_roots<'f>(
        &self,
        files: impl IntoIterator<Item = &'f KeptFile>,
    ) -> Result<(), Error> {
        let rootless = files.into_iter().find(|file| !self.folder.path.join(&*file.root).exists());
        rootless.map_or(Ok(()), |file| {
            let root = self.folder.path.join(&*file.root);
            let problem =
                format!("there is no folder `{}`; bring it back, or make it again", root.display());
            Err(trouble("reach", file, problem))
        })
    }

    /// Keeps what a file holds at present, and notes its hash.
    fn keep(&self, place: &Path, file: &mut KeptFile) -> Result<(), Error> {
        file.stamp = Some(Writers::of(self.store, &self.folder, place)?.stamp());
        let content = disk::read_if_there(&self.folder.guard, place, IMPORT_BYTES);
        (file.sha256, file.mode) = (None, disk::permission_bits(place));
        if let Some(content) = content.map_err(|problem| trouble("keep", file, problem))? {
            self.blobs.keep_content(file.sha256.insert(sha256(&content)), &content)?;
        }
        Ok(())
    }

    fn content(&self, file: &KeptFile) -> Result<Option<Vec<u8>>, Error> {
        let Some(hash) = &file.sha256 else { return Ok(None) };
        let sound = self.blobs.content(hash)?.filter(|content| sha256(content) == *hash);
        let damaged = || trouble("restore", file, "the store's copy is missing or damaged".into());
        sound.map(Some).ok_or_else(damaged)
    }

    /// Where an effect writes, unless it writes nothing or is going to be refused.
    pub fn target(&self, program: &Program, write: Write) -> Option<(PathBuf, KeptFile)> {
        let (kind, store, input) = write;
        let (operation, path) = files::aim(kind, input)?;
        access::resolve(&self.folder, &program.resources, store, operation.word(), path).ok()?;
        self.located([self.written(program, write)?.ok()?]).ok()?.pop_first()
    }

    /// Before a write, once its run is in the log: keeps the file for the cuts that lack it.
    pub fn before_write(&self, program: &Program, write: Write) -> Result<(), Error> {
        let mode = write.2.field("mode").as_str().unwrap_or_default();
        // A write that is going to be refused changes nothing, and says why itself.
        let target = self.target(program, write).filter(|it| disk::check_mode(&it.0, mode).is_ok());
        let Some((place, file)) = target else { return Ok(()) };
        if self.blobs.lacks_original(self.instance, &file.root, &file.path)? {
            self.keep_original(&place, file)?;
        }
        self.record_write(&place)
    }

    /// Before a turn's write. No effect names that file, so its original is how cuts know of it.
    pub fn take_in(&self, root: &Text, place: &Path) -> Result<(), Error> {
        let path = access::within(&self.folder.path, root, place).map_err(Error::Declined)?;
        let originals = self.blobs.originals(self.instance)?;
        if !originals.iter().any(|kept| (&kept.root, &kept.path) == (root, &path)) {
            let file = KeptFile { root: root.clone(), path, sha256: None, stamp: None, mode: None };
            self.keep_original(place, file)?;
        }
        self.record_write(place)
    }

    fn keep_original(&self, place: &Path, mut file: KeptFile) -> Result<(), Error> {
        self.keep(place, &mut file)?;
        self.store.save(self.original_key(place), &(file.stamp, file.mode))?;
        match self.blobs.keep_original(self.instance, &file) {
            Err(StoreError::Conflict) => self.keep_original(place, file),
            kept => Ok(kept?),
        }
    }

    /// After an import from a store in that folder, from which the originals' keys were made.
    pub fn take_over(mut self, store_folder: Option<PathBuf>) -> Result<(), StoreError> {
        let places = self.located(self.blobs.originals(self.instance)?).unwrap_or_default();
        let keys = Vec::from_iter(places.keys().map(|place| self.original_key(place)));
        self.folder.store_folder = store_folder;
        for (place, key) in places.keys().zip(keys) {
            let (old, value) = self.store.entry(self.original_key(place))?;
            if value.is_some() {
                self.store.update(&[(old, None), (key, value)], None)?;
            }
        }
        Ok(())
    }

    fn original_key(&self, place: &Path) -> String {
        format!("original/{}/{}", self.instance, writers::key(&self.folder, place))
    }

    fn record_write(&self, place: &Path) -> Result<(), Error> {
        Ok(Writers::record(self.store, (&self.folder, place), self.instance, self.now)?)
    }

    /// Clears away what a lost run may have left of a write: its effect's, or a turn's tool's.
    pub fn sweep(&self, program: &Program, write: Write) -> Result<(), Error> {
        let mut places = Files::from_iter(self.target(program, write));
        if write.0 == Some(Kind::Tell) {
            places.extend(self.located(self.blobs.originals(self.instance)?).unwrap_or_default());
        }
        places.keys().for_each(|place| disk::sweep(place));
        Ok(())
    }

    /// The files as they were at the checkpoint with this sequence.
    pub fn at_cut(&self, sequence: u64) -> Result<Files, Error> {
        let mut files = self.located(self.blobs.manifest(self.instance, sequence)?)?;
        for (place, file) in self.located(self.blobs.originals(self.instance)?)? {
            if let Entry::Vacant(free) = files.entry(place) {
                let (stamp, mode) =
                    self.store.load(self.original_key(free.key()))?.unwrap_or_default();
                free.insert(KeptFile { stamp, mode, ..file });
            }
        }
        Ok(files)
    }

    /// Keeps the present content of each file that the instance has written on any timeline.
    pub fn capture(&self, lifecycle: &Lifecycle, others: &Files) -> Result<Files, Error> {
        let mut written = vec![];
        for effect in
            lifecycle.timeline.effects().filter(|effect| effect.status == Status::Completed)
        {
            let version = &lifecycle.timeline.versions[effect.revision_epoch as usize];
            written.extend(self.written(&version.index.program, effect.as_write()).transpose()?);
        }
        self.require_roots(written.iter().chain(others.values().filter(|it| it.sha256.is_some())))?;
        let originals = self.blobs.originals(self.instance)?.into_iter();
        let mut files = self.located(originals.chain(written).chain(others.values().cloned()))?;
        files.iter_mut().try_for_each(|(place, file)| self.keep(place, file))?;
        Ok(files)
    }

    /// Before a restore to a cut of the moment `cut_at`: refuses it if it would undo another
    /// instance's write, and otherwise records the changes as this one's.
    pub fn claim(&self, changes: &Files, cut_at: Millis) -> Result<(), Error> {
        let mut shared = vec![];
        for (place, file) in changes {
            let guarded = self.folder.guard.may_write(place);
            guarded.map_err(|error| trouble("restore", file, error.to_string()))?;
            let writers = Writers::of(self.store, &self.folder, place)?;
            let other = writers.other_since(self.instance, file.stamp.unwrap_or(cut_at));
            shared.extend(other.map(|other| format!("{other} has written `{}`", file.name())));
        }
        if !shared.is_empty() {
            return Err(Error::Declined(format!(
                "the restore would undo another instance's work: since the cut, {}; \
                 `whip fork --from` goes on from the cut and leaves the files alone",
                shared.join(", and ")
            )));
        }
        changes.keys().try_for_each(|place| self.record_write(place))
    }

    /// Those of `wanted` that differ from the present ones, having checked that the store has them.
    pub fn changes(&self, present: &Files, mut wanted: Files) -> Result<Files, Error> {
        wanted.retain(|place, file| present.get(place).is_some_and(|it| it.sha256 != file.sha256));
        wanted.values().try_for_each(|file| self.content(file).map(drop))?;
        Ok(wanted)
    }

    /// Puts back the files of the restore whose undo cut has this sequence. Gives warnings.
    pub fn finish_restore(&self, undo: u64) -> Result<Vec<String>, Error> {
        let (mut saved, mut changes) = (Files::new(), Files::new());
        match entry_at(self.store, self.instance, undo + 1)?.map(|entry| entry.event) {
            // The restore may be on its way.
            None => return Ok(vec![]),
            Some(Event::Restored { cut, .. }) => {
                let lifecycle = Lifecycle::read(&Log::open(self.store, self.instance)?)?;
                saved = self.located(self.blobs.manifest(self.instance, undo)?)?;
                changes = self.changes(&saved, self.at_cut(lifecycle.cut_sequence(&cut)?)?)?;
                self.require_roots(saved.values().filter(|file| file.sha256.is_some()))?;
            }
            // It died before its commit point.
            Some(_) => {}
        }
        let mut warnings = Ok(vec![]);
        self.blobs.finish_restore(self.instance, undo, &mut || {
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
        let present =
            disk::read_if_there(&self.folder.guard, place, IMPORT_BYTES).map_err(failed)?;
        let present = present.map(|content| sha256(&content));
        if present == saved.sha256 {
            let (content, draft) = (self.content(wanted)?, disk::Draft::begin(place, "upsert"));
            let put = draft.and_then(|draft| match content {
                Some(content) => draft.put_back(&content, wanted.mode),
                None => draft.remove(),
            });
            put.map_err(failed)?;
        } else if present != wanted.sha256 {
            let name = wanted.name();
            return Ok(Some(format!("`{name}` changed during a restore, and is left as it is")));
        }
        Ok(None)
    }
}
