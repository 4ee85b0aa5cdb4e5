//! Where a store keeps the files of cuts: their contents by hash, and a manifest for each cut.

use super::{MemoryStore, SqliteStore, StoreError};
use rusqlite::{OptionalExtension, Params, params, types::FromSql};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use whip_core::Text;
use whip_core::time::Millis;

pub trait BlobStore {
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

impl SqliteStore {
    fn cell<T: FromSql>(&self, query: &str, given: impl Params) -> Result<Option<T>, StoreError> {
        self.0.read(|it| {
            Ok(it.prepare_cached(query)?.query_row(given, |row| row.get(0)).optional()?)
        })
    }

    fn change(&self, statement: &str, given: impl Params) -> Result<(), StoreError> {
        self.0.read(|connection| Ok(connection.execute(statement, given).map(drop)?))
    }
}

impl BlobStore for SqliteStore {
    fn keep_content(&self, sha256: &str, content: &[u8]) -> Result<(), StoreError> {
        self.change("INSERT OR IGNORE INTO file_contents VALUES (?, ?)", params![sha256, content])
    }

    fn content(&self, sha256: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.cell("SELECT content FROM file_contents WHERE sha256 = ?", [sha256])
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

    fn manifest(&self, instance: &str, sequence: u64) -> Result<Vec<KeptFile>, StoreError> {
        let query = "SELECT files FROM file_manifests WHERE instance = ? AND sequence = ?";
        let json: Option<String> = self.cell(query, params![instance, sequence as i64])?;
        self.0.read(|_| Ok(serde_json::from_str(json.as_deref().unwrap_or("[]"))?))
    }

    fn lacks_original(&self, instance: &str, root: &str, path: &str) -> Result<bool, StoreError> {
        let query = "SELECT 1 FROM file_manifests WHERE instance = ?1 AND NOT EXISTS (
            SELECT 1 FROM file_originals WHERE instance = ?1 AND root = ?2 AND path = ?3)";
        Ok(self.cell::<i64>(query, [instance, root, path])?.is_some())
    }

    fn keep_original(&self, instance: &str, file: &KeptFile) -> Result<(), StoreError> {
        let row = params![instance, &*file.root, file.path, file.sha256];
        self.change("INSERT OR IGNORE INTO file_originals VALUES (NULL, ?, ?, ?, ?)", row)
    }

    fn originals(&self, instance: &str) -> Result<Vec<KeptFile>, StoreError> {
        self.0.read(|connection| {
            let mut query = connection.prepare(
                "SELECT root, path, sha256 FROM file_originals WHERE instance = ? ORDER BY number",
            )?;
            let files = query.query_map([instance], |row| {
                let (root, path, sha256): (String, _, _) = row.try_into()?;
                Ok(KeptFile { root: root.into(), path, sha256, stamp: None, mode: None })
            })?;
            Ok(files.collect::<Result<_, _>>()?)
        })
    }

    fn unfinished_restore(&self, instance: &str) -> Result<Option<u64>, StoreError> {
        let query = "SELECT sequence FROM file_restores WHERE instance = ?";
        Ok(self.cell::<i64>(query, [instance])?.map(|sequence| sequence as u64))
    }

    fn finish_restore(
        &self,
        instance: &str,
        sequence: u64,
        work: &mut dyn FnMut() -> bool,
    ) -> Result<(), StoreError> {
        self.0.write(|write| {
            let place = params![instance, sequence as i64];
            let row = "FROM file_restores WHERE instance = ? AND sequence = ?";
            if write.prepare(&format!("SELECT 1 {row}"))?.exists(place)? && work() {
                write.execute(&format!("DELETE {row}"), place)?;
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
