//! The copies of files that a checkpoint keeps, so that a restore can bring them back.

use crate::PostgresStore;
use crate::cells::Parameter::{Bytes, Cell};
use serde_json::json;
use whip_store::{BlobStore, KeptFile, StoreError};

impl BlobStore for PostgresStore {
    fn keep_content(&self, sha256: &str, content: &[u8]) -> Result<(), StoreError> {
        // Most files are as they were at the last cut, and need not cross the network.
        if self.tables().run("SELECT 1 FROM file_contents WHERE sha256 = ?1", [sha256])? {
            return Ok(());
        }
        self.0.server.call(|session| {
            let keep = "INSERT INTO file_contents VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            session.query(keep, &[Cell(&sha256.into()), Bytes(content)]).map(drop)
        })
    }

    fn content(&self, sha256: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.0.server.call(|session| {
            let find = "SELECT content FROM file_contents WHERE sha256 = ?1";
            session
                .query(find, &[Cell(&sha256.into())])?
                .pop()
                .map(|row| row.try_get(0))
                .transpose()
        })
    }

    fn keep_manifest(
        &self,
        instance: &str,
        sequence: u64,
        files: &[KeptFile],
        restoring: bool,
    ) -> Result<(), StoreError> {
        // The instance's row is locked, so no append comes between the look and the write.
        let keep = "WITH shorter AS (
                SELECT id FROM instances WHERE id = ?1 AND sequence < ?2 FOR UPDATE
            ), manifest AS (
                INSERT INTO file_manifests SELECT id, ?2, ?3 FROM shorter
                ON CONFLICT (instance, sequence) DO UPDATE SET files = excluded.files
            ), restoring AS (
                INSERT INTO file_restores SELECT id, ?2 FROM shorter WHERE ?4
                ON CONFLICT (instance) DO UPDATE SET sequence = excluded.sequence
            ) SELECT 1 FROM shorter";
        let given = (instance, sequence, json!(files).to_string(), restoring);
        if self.tables().run(keep, given)? { Ok(()) } else { Err(StoreError::Conflict) }
    }

    fn manifest(&self, instance: &str, sequence: u64) -> Result<Vec<KeptFile>, StoreError> {
        let find = "SELECT files FROM file_manifests WHERE instance = ?1 AND sequence = ?2";
        let json: Option<String> = self.tables().cell(find, (instance, sequence))?;
        self.tables().parse(json.as_deref().unwrap_or("[]"))
    }

    fn lacks_original(&self, instance: &str, root: &str, path: &str) -> Result<bool, StoreError> {
        let lacks = "SELECT 1 FROM file_manifests WHERE instance = ?1 AND NOT EXISTS (
            SELECT FROM file_originals WHERE instance = ?1 AND root = ?2 AND path = ?3) LIMIT 1";
        self.tables().run(lacks, [instance, root, path])
    }

    fn keep_original(&self, instance: &str, file: &KeptFile) -> Result<(), StoreError> {
        let keep = "INSERT INTO file_originals (instance, root, path, sha256)
            SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS (
                SELECT FROM file_originals WHERE instance = ?1 AND root = ?2 AND path = ?3)";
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
