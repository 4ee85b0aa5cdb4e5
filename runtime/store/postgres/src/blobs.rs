//! The copies of files that a checkpoint keeps, so that a restore can bring them back.

use crate::PostgresStore;
use crate::cells::Parameter::{Bytes, Cell};
use serde_json::json;
use whip_store::{BlobStore, KeptFile, SqlStore, StoreError};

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
}
