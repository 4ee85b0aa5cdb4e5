//! What the runtime keeps beside the logs, as JSON under a key. `docs/operator/store.md` lists the keys.

use crate::driver::{Statement, ToCell};
use crate::{SqlStore, Store, StoreError};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A key, and its value or none.
pub type Change = (String, Option<String>);

pub trait Metadata {
    fn get(&self, key: &str) -> Result<Option<String>, StoreError>;

    /// The least key that is greater than this one.
    fn key_after(&self, key: &str) -> Result<Option<String>, StoreError>;

    /// The keys that begin with this, in order.
    fn keys_under(&self, prefix: &str) -> Result<Vec<String>, StoreError>;

    /// Makes all the changes, unless the key of `expected` has another value. Says whether it did.
    fn update(&self, changes: &[Change], expected: Option<&Change>) -> Result<bool, StoreError>;
}

pub fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("metadata has only string keys")
}

pub fn change(key: String, value: &impl Serialize) -> Change {
    (key, Some(encode(value)))
}

/// The value of a change, or of what [`Metadata::get`] gave.
pub fn decode<T: DeserializeOwned>((key, value): &Change) -> Result<Option<T>, StoreError> {
    value.as_deref().map(serde_json::from_str).transpose().map_err(|error| {
        let cause = format!("the metadata `{key}` is damaged: {error}");
        StoreError::Unusable { location: "store".into(), cause }
    })
}

impl dyn Store + '_ {
    /// The key with its present value, to expect in an update.
    pub fn entry(&self, key: String) -> Result<Change, StoreError> {
        self.get(&key).map(|value| (key, value))
    }

    pub fn load<T: DeserializeOwned>(&self, key: String) -> Result<Option<T>, StoreError> {
        decode(&self.entry(key)?)
    }

    pub fn save(&self, key: String, value: &impl Serialize) -> Result<(), StoreError> {
        self.update(&[change(key, value)], None).map(drop)
    }
}

/// A change as part of a chain.
pub(crate) fn after_head((key, value): &Change) -> Statement<'_> {
    let put = "INSERT INTO metadata SELECT ?1, ?2 FROM head WHERE true
        ON CONFLICT (key) DO UPDATE SET value = excluded.value";
    let delete = "DELETE FROM metadata WHERE key = ?1 AND EXISTS (SELECT 1 FROM head)";
    match value {
        Some(value) => Statement::new(put, [key.cell(), value.cell()]),
        None => Statement::new(delete, [key.cell()]),
    }
}

/// The least text that is greater than all that begin with this one, if there is any.
fn past(prefix: &str) -> Option<String> {
    let mut chars = prefix.trim_end_matches(char::MAX).chars();
    let next = (chars.next_back()?..=char::MAX).nth(1)?;
    Some(chars.chain([next]).collect())
}

const PUT: &str =
    "INSERT INTO metadata VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = excluded.value";

impl Metadata for SqlStore {
    fn get(&self, key: &str) -> Result<Option<String>, StoreError> {
        self.tables().cell("SELECT value FROM metadata WHERE key = ?1", [key])
    }

    fn key_after(&self, key: &str) -> Result<Option<String>, StoreError> {
        self.tables().cell("SELECT key FROM metadata WHERE key > ?1 ORDER BY key LIMIT 1", [key])
    }

    fn keys_under(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        let within = "SELECT key FROM metadata WHERE key >= ?1 AND key < ?2 ORDER BY key";
        let from = "SELECT key FROM metadata WHERE key >= ?1 ORDER BY key";
        match past(prefix) {
            Some(end) => self.tables().column(within, [prefix, &end]),
            None => self.tables().column(from, [prefix]),
        }
    }

    fn update(&self, changes: &[Change], expected: Option<&Change>) -> Result<bool, StoreError> {
        self.tables().write(|| {
            if let Some((key, value)) = expected
                && self.get(key)? != *value
            {
                return Ok(false);
            }
            for (key, value) in changes {
                match value {
                    Some(value) => self.tables().run(PUT, [key, value])?,
                    None => self.tables().run("DELETE FROM metadata WHERE key = ?1", [key])?,
                };
            }
            Ok(true)
        })
    }
}
