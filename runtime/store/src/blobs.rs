//! Where a store keeps the files of cuts: their contents by hash, and a manifest for each cut.

use super::{MemoryStore, SqlStore, SqliteStore, StoreError};
use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use whip_core::Text;
use whip_core::time::Millis;

pub trait BlobStore: Manifests {
    fn keep_content(&self, sha256: &str, content: &[u8]) -> Result<(), StoreError>;

    fn content(&self, sha256: &str) -> Result<Option<Vec<u8>>, StoreError>;

    /// Keeps the manifest of the checkpoint that is about to be the event `sequence`. Gives
    /// [`StoreError::Conflict`] if the log has that event already, as the files may be of a later
    /// moment. With `restoring`, it also notes that a restore is about to follow the checkpoint.
    fn keep_manifest(
        &self,
        instance: &str,
        sequence: u64,
        files: &[KeptFile],
        restoring: bool,
    ) -> Result<(), StoreError>;
}

/// What a [`BlobStore`] knows of its cuts' files. It is the same SQL on every database.
pub trait Manifests {
    /// Empty if there is none.
    fn manifest(&self, instance: &str, sequence: u64) -> Result<Vec<KeptFile>, StoreError>;

    /// Whether the instance has a manifest, and no original of this file.
    fn lacks_original(&self, instance: &str, root: &str, path: &str) -> Result<bool, StoreError>;

    /// Keeps what a file was before a write, for the cuts whose manifests do not have it.
    fn keep_original(&self, instance: &str, file: &KeptFile) -> Result<(), StoreError>;

    /// Oldest first.
    fn originals(&self, instance: &str) -> Result<Vec<KeptFile>, StoreError>;

    /// The sequence that was last given with `restoring`, until that restore is finished.
    fn unfinished_restore(&self, instance: &str) -> Result<Option<u64>, StoreError>;

    /// If that restore is still unfinished, runs `work` while no other process can, and finishes
    /// the restore if it gives true.
    fn finish_restore(
        &self,
        instance: &str,
        sequence: u64,
        work: &mut dyn FnMut() -> bool,
    ) -> Result<(), StoreError>;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KeptFile {
    /// As its file store declares it.
    pub root: Text,
    /// Within the root, with its links followed.
    pub path: String,
    /// `None` if there was no such file.
    pub sha256: Option<String>,
    /// The stamp of the last write that it holds. A manifest has it from store version 3 on.
    #[serde(default)]
    pub stamp: Option<Millis>,
    /// Its permission bits, likewise.
    #[serde(default)]
    pub mode: Option<u32>,
}

impl KeptFile {
    /// Its path from the instance's folder.
    pub fn name(&self) -> String {
        std::path::Path::new(&*self.root).join(&self.path).display().to_string()
    }
}

impl BlobStore for SqliteStore {
    fn keep_content(&self, sha256: &str, content: &[u8]) -> Result<(), StoreError> {
        let keep = "INSERT OR IGNORE INTO file_contents VALUES (?, ?)";
        self.0.read(|connection| Ok(connection.execute(keep, (sha256, content)).map(drop)?))
    }

    fn content(&self, sha256: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let find = "SELECT content FROM file_contents WHERE sha256 = ?";
        self.0.read(|it| Ok(it.query_row(find, [sha256], |row| row.get(0)).optional()?))
    }

    fn keep_manifest(
        &self,
        instance: &str,
        sequence: u64,
        files: &[KeptFile],
        restoring: bool,
    ) -> Result<(), StoreError> {
        let kept = self.0.write(|write| {
            let place = params![instance, sequence as i64];
            let mut logged = write.prepare(
                "SELECT 1 FROM events JOIN instances ON instance = number
                 WHERE id = ? AND sequence = ?",
            )?;
            if logged.exists(place)? {
                return Ok(false);
            }
            let row = params![instance, sequence as i64, serde_json::to_string(files)?];
            write.execute("INSERT OR REPLACE INTO file_manifests VALUES (?, ?, ?)", row)?;
            if restoring {
                write.execute("INSERT OR REPLACE INTO file_restores VALUES (?, ?)", place)?;
            }
            Ok(true)
        })?;
        if kept { Ok(()) } else { Err(StoreError::Conflict) }
    }
}

impl<T: SqlStore> Manifests for T {
    fn manifest(&self, instance: &str, sequence: u64) -> Result<Vec<KeptFile>, StoreError> {
        let find = "SELECT files FROM file_manifests WHERE instance = ?1 AND sequence = ?2";
        let json: Option<String> = self.tables().cell(find, (instance, sequence))?;
        self.tables().parse(json.as_deref().unwrap_or("[]"))
    }

    fn lacks_original(&self, instance: &str, root: &str, path: &str) -> Result<bool, StoreError> {
        let lacks = "SELECT 1 FROM file_manifests WHERE instance = ?1 AND NOT EXISTS (
            SELECT 1 FROM file_originals WHERE instance = ?1 AND root = ?2 AND path = ?3) LIMIT 1";
        self.tables().run(lacks, [instance, root, path])
    }

    fn keep_original(&self, instance: &str, file: &KeptFile) -> Result<(), StoreError> {
        let keep = "INSERT INTO file_originals (instance, root, path, sha256)
            SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS (
                SELECT 1 FROM file_originals WHERE instance = ?1 AND root = ?2 AND path = ?3)";
        let row = (instance, &file.root, &file.path, &file.sha256);
        self.tables().write(|| self.tables().run(keep, row).map(drop))
    }

    fn originals(&self, instance: &str) -> Result<Vec<KeptFile>, StoreError> {
        let all =
            "SELECT root, path, sha256 FROM file_originals WHERE instance = ?1 ORDER BY number";
        self.tables().rows(all, [instance])
    }

    fn unfinished_restore(&self, instance: &str) -> Result<Option<u64>, StoreError> {
        self.tables().cell("SELECT sequence FROM file_restores WHERE instance = ?1", [instance])
    }

    fn finish_restore(
        &self,
        instance: &str,
        sequence: u64,
        work: &mut dyn FnMut() -> bool,
    ) -> Result<(), StoreError> {
        self.tables().write(|| {
            if self.unfinished_restore(instance)? == Some(sequence) && work() {
                let finish = "DELETE FROM file_restores WHERE instance = ?1 AND sequence = ?2";
                self.tables().run(finish, (instance, sequence))?;
            }
            Ok(())
        })
    }
}

#[derive(Default)]
pub(super) struct MemoryBlobs {
    contents: HashMap<String, Vec<u8>>,
    manifests: HashMap<(String, u64), Vec<KeptFile>>,
    originals: HashMap<String, Vec<KeptFile>>,
    restores: HashMap<String, u64>,
}

impl BlobStore for MemoryStore {
    fn keep_content(&self, sha256: &str, content: &[u8]) -> Result<(), StoreError> {
        self.blobs.borrow_mut().contents.insert(sha256.into(), content.into());
        Ok(())
    }

    fn content(&self, sha256: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.blobs.borrow().contents.get(sha256).cloned())
    }

    fn keep_manifest(
        &self,
        instance: &str,
        sequence: u64,
        files: &[KeptFile],
        restoring: bool,
    ) -> Result<(), StoreError> {
        if self.length(instance) >= sequence {
            return Err(StoreError::Conflict);
        }
        let mut blobs = self.blobs.borrow_mut();
        blobs.manifests.insert((instance.into(), sequence), files.into());
        blobs.restores.extend(restoring.then(|| (instance.into(), sequence)));
        Ok(())
    }
}

impl Manifests for MemoryStore {
    fn manifest(&self, instance: &str, sequence: u64) -> Result<Vec<KeptFile>, StoreError> {
        let key = (instance.into(), sequence);
        Ok(self.blobs.borrow().manifests.get(&key).cloned().unwrap_or_default())
    }

    fn lacks_original(&self, instance: &str, root: &str, path: &str) -> Result<bool, StoreError> {
        let blobs = self.blobs.borrow();
        let mut originals = blobs.originals.get(instance).into_iter().flatten();
        Ok(blobs.manifests.keys().any(|(of, _)| of == instance)
            && !originals.any(|file| (&*file.root, &*file.path) == (root, path)))
    }

    fn keep_original(&self, instance: &str, file: &KeptFile) -> Result<(), StoreError> {
        self.blobs.borrow_mut().originals.entry(instance.into()).or_default().push(file.clone());
        Ok(())
    }

    fn originals(&self, instance: &str) -> Result<Vec<KeptFile>, StoreError> {
        Ok(self.blobs.borrow().originals.get(instance).cloned().unwrap_or_default())
    }

    fn unfinished_restore(&self, instance: &str) -> Result<Option<u64>, StoreError> {
        Ok(self.blobs.borrow().restores.get(instance).copied())
    }

    fn finish_restore(
        &self,
        instance: &str,
        sequence: u64,
        work: &mut dyn FnMut() -> bool,
    ) -> Result<(), StoreError> {
        if self.unfinished_restore(instance)? == Some(sequence) && work() {
            self.blobs.borrow_mut().restores.remove(instance);
        }
        Ok(())
    }
}
