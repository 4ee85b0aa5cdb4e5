//! Where a store keeps the files of cuts: their contents by hash, and a manifest for each cut.

use crate::driver::{Statement, ToCell, Write, read};
use crate::{SqlStore, StoreError};
use serde::{Deserialize, Serialize};
use std::ops::ControlFlow;
use whip_core::Text;
use whip_core::time::Millis;

pub trait BlobStore {
    fn keep_content(&self, sha256: &str, content: &[u8]) -> Result<(), StoreError>;

    fn content(&self, sha256: &str) -> Result<Option<Vec<u8>>, StoreError>;

    /// Keeps the manifest of the checkpoint that is about to be the event `sequence`. Gives
    /// [`StoreError::Conflict`] if the log has that event already, as the files may be of a later
    /// moment, or if a content has been pruned meanwhile. With `restoring`,
    /// it also notes that a restore is about to follow the checkpoint.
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
    /// Gives [`StoreError::Conflict`] if its content has been pruned meanwhile.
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

impl SqlStore {
    /// A content is kept before any row names it, and a sweep may come between.
    fn require_contents(&self, files: &[KeptFile]) -> Result<(), StoreError> {
        let mut hashes = Vec::from_iter(files.iter().filter_map(|it| it.sha256.as_deref()));
        hashes.sort_unstable();
        hashes.dedup();
        let count = "SELECT count(*) FROM file_contents WHERE sha256 = ANY (?1)";
        let has_all = self.tables().cell(count, [&hashes])? == Some(hashes.len());
        if has_all { Ok(()) } else { Err(StoreError::Conflict) }
    }
}

impl BlobStore for SqlStore {
    fn keep_content(&self, sha256: &str, content: &[u8]) -> Result<(), StoreError> {
        // Most files are as they were at the last cut, and need not cross the network.
        if !self.tables().run("SELECT 1 FROM file_contents WHERE sha256 = ?1", [sha256])? {
            let keep = "INSERT INTO file_contents VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            self.tables().run(keep, (sha256, content))?;
        }
        Ok(())
    }

    fn content(&self, sha256: &str) -> Result<Option<Vec<u8>>, StoreError> {
        let (find, mut found) = ("SELECT content FROM file_contents WHERE sha256 = ?1", None);
        self.tables().query(find, &[sha256.cell()], &mut |row| {
            let (content,): (&[u8],) = self.tables().sound(read(row))?;
            found = Some(content.into());
            Ok(ControlFlow::Break(()))
        })?;
        Ok(found)
    }

    fn keep_manifest(
        &self,
        instance: &str,
        sequence: u64,
        files: &[KeptFile],
        restoring: bool,
    ) -> Result<(), StoreError> {
        // The instance's row is held, so no append comes between the look and the write.
        let shorter = "UPDATE instances SET sequence = sequence WHERE id = ?1 AND sequence < ?2
            RETURNING number";
        let keep = "INSERT INTO file_manifests SELECT ?1, ?2, ?3 FROM head WHERE true
            ON CONFLICT (instance, sequence) DO UPDATE SET files = excluded.files";
        let note = "INSERT INTO file_restores SELECT ?1, ?2 FROM head WHERE true
            ON CONFLICT (instance) DO UPDATE SET sequence = excluded.sequence";
        let (json, place) = (crate::metadata::encode(&files), [instance.cell(), sequence.cell()]);
        let mut rest = vec![Statement::new(keep, [instance.cell(), sequence.cell(), json.cell()])];
        rest.extend(restoring.then(|| Statement::new(note, place.clone())));
        let shorter = Statement::new(shorter, place);
        self.tables().write(|| {
            self.require_contents(files)?;
            match self.tables().chain(Write::Durable, &shorter, &rest)? {
                0 => Err(StoreError::Conflict),
                _ => Ok(()),
            }
        })
    }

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
        self.tables().write(|| {
            self.require_contents(std::slice::from_ref(file))?;
            self.tables().run(keep, row).map(drop)
        })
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
