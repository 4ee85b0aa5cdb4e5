//! Ledgers: numbered entries that programs append and only people read.

use super::{Coordination, Resource, Stamp, once};
use crate::clock;
use crate::store::StoreError;
use serde::Serialize;
use serde_json::Value as Json;
use whip_core::time::Millis;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LedgerRow {
    pub owner: String,
    pub ledger: String,
    pub partition: String,
    pub seq: i64,
    pub entry: Json,
    pub appended_by: String,
    #[serde(serialize_with = "clock::serialize")]
    pub appended_at: Millis,
}

impl Coordination {
    /// Gives the entry's number in its ledger, from 1.
    pub fn append(
        &self,
        ledger: Resource,
        entry: &Json,
        author: &str,
        retain: Millis,
        stamp: Stamp,
    ) -> Result<i64, StoreError> {
        let (Resource { owner, name, key: partition }, now) = (ledger, stamp.now);
        once(&self.0, stamp, |write| {
            let seq: i64 = write.query_row(
                "SELECT coalesce(max(seq), 0) + 1 FROM ledger_entries
                 WHERE owner = ? AND resource = ?",
                (owner, name),
                |row| row.get(0),
            )?;
            // Old entries go only now, so that the last number is never forgotten.
            write.execute(
                "DELETE FROM ledger_entries WHERE owner = ? AND resource = ? AND expires_at <= ?",
                (owner, name, now),
            )?;
            let (entry, expires_at) = (entry.to_string(), now.saturating_add(retain));
            write.execute(
                "INSERT INTO ledger_entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (owner, name, seq, partition, entry, author, now, expires_at),
            )?;
            Ok(seq)
        })
    }

    /// The entries that are still retained.
    pub fn ledger_entries(&self, now: Millis) -> Result<Vec<LedgerRow>, StoreError> {
        self.0.read(|connection| {
            let mut query = connection.prepare(
                "SELECT owner, resource, partition_key, seq, entry, appended_by, appended_at
                 FROM ledger_entries WHERE expires_at > ? ORDER BY owner, resource, seq",
            )?;
            let rows = query.query_and_then([now], |row| {
                let (owner, ledger, partition, seq, entry, appended_by, appended_at) =
                    row.try_into()?;
                let entry = whip_core::json::read(String::as_str(&entry))?;
                Ok(LedgerRow { owner, ledger, partition, seq, entry, appended_by, appended_at })
            })?;
            rows.collect()
        })
    }
}
