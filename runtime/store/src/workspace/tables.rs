//! Receipts, by which an effect happens to the workspace only once.

use super::{Stamp, Tables};
use crate::{StoreError, fresh_id};
use serde::Serialize;
use serde::de::DeserializeOwned;
use whip_core::time::Millis;

impl dyn Tables + '_ {
    /// Whether the effect with this key was run on these tables.
    pub fn has_receipt(&self, key: &str) -> Result<bool, StoreError> {
        self.run("SELECT key FROM receipts WHERE key = ?1", [key])
    }

    /// Runs `work`, which is given the time, at most once for the stamp's key.
    pub(super) fn once<T: Serialize + DeserializeOwned>(
        &self,
        stamp: Stamp,
        work: impl Fn(Millis) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.until_decided(stamp, |_| true, work)
    }

    /// Runs `work` and keeps its result under the stamp's key, in one transaction, unless that key
    /// has a result already. A result that is not `decided` is not kept.
    pub(super) fn until_decided<T: Serialize + DeserializeOwned>(
        &self,
        stamp: Stamp,
        decided: impl Fn(&T) -> bool,
        work: impl Fn(Millis) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        // A person's command has no key, and must not happen twice either.
        let key = stamp.key.map(String::from).or_else(|| self.repeats().then(|| fresh_id("op")));
        let result = self.write(|| {
            let Some(key) = &key else { return work(self.now(stamp.now)?) };
            let find = "SELECT result FROM receipts WHERE key = ?1";
            if let Some(receipt) = self.cell::<String>(find, [key])? {
                return self.parse(&receipt);
            }
            let result = work(self.now(stamp.now)?)?;
            if decided(&result) {
                let receipt = self.sound(serde_json::to_string(&result))?;
                self.run("INSERT INTO receipts VALUES (?1, ?2)", [key, &receipt])?;
            }
            Ok(result)
        })?;
        // No one can give a made-up key again, and no instance's pruning would remove its receipt.
        if let Some(key) = key.filter(|_| stamp.key.is_none()) {
            self.run("DELETE FROM receipts WHERE key = ?1", [key]).ok();
        }
        Ok(result)
    }
}
