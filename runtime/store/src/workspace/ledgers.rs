//! Ledgers: numbered entries that programs append and only people read.

use super::{Coordination, Resource, Stamp};
use crate::StoreError;
use serde::Serialize;
use serde_json::Value as Json;
use whip_core::clock;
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
        let Resource { owner, name, key: partition } = ledger;
        self.0.once(stamp, |now| {
            let last = "SELECT max(seq) FROM ledger_entries WHERE owner = ?1 AND resource = ?2";
            let seq = self.0.cell::<Option<i64>>(last, (owner, name))?.flatten().unwrap_or(0) + 1;
            // Old entries go only now, so that the last number is never forgotten.
            self.0.run(
                "DELETE FROM ledger_entries WHERE owner = ?1 AND resource = ?2 AND expires_at <= ?3",
                (owner, name, now),
            )?;
            let (entry, expires_at) = (entry.to_string(), now.saturating_add(retain));
            self.0.run(
                "INSERT INTO ledger_entries VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
                (owner, name, seq, partition, entry, author, now, expires_at),
            )?;
            Ok(seq)
        })
    }

    /// The entries that are still retained.
    pub fn ledger_entries(&self, now: Millis) -> Result<Vec<LedgerRow>, StoreError> {
        let rows = self.0.rows(
            "SELECT owner, resource, partition_key, seq, entry, appended_by, appended_at
             FROM ledger_entries WHERE expires_at > ?1 ORDER BY owner, resource, seq",
            [self.0.now(now)?],
        )?;
        let read = |(owner, ledger, partition, seq, entry, appended_by, appended_at)| {
            let entry = self.0.parse(String::as_str(&entry))?;
            Ok(LedgerRow { owner, ledger, partition, seq, entry, appended_by, appended_at })
        };
        rows.into_iter().map(read).collect()
    }
}
