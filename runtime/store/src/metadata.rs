//! What the runtime keeps beside the logs, as JSON under a key. `docs/operator/store.md` lists the keys.

use super::{MemoryStore, SqlStore, Store, StoreError};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A key, and its value or none.
pub type Change = (String, Option<String>);

pub trait Metadata {
    fn get(&self, key: &str) -> Result<Option<String>, StoreError>;

    /// The least key that is greater than this one.
    fn key_after(&self, key: &str) -> Result<Option<String>, StoreError>;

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

pub(super) const PUT: &str =
    "INSERT INTO metadata VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = excluded.value";

impl<T: SqlStore> Metadata for T {
    fn get(&self, key: &str) -> Result<Option<String>, StoreError> {
        self.tables().cell("SELECT value FROM metadata WHERE key = ?1", [key])
    }

    fn key_after(&self, key: &str) -> Result<Option<String>, StoreError> {
        self.tables().cell("SELECT key FROM metadata WHERE key > ?1 ORDER BY key LIMIT 1", [key])
    }

    fn update(&self, changes: &[Change], expected: Option<&Change>) -> Result<bool, StoreError> {
        self.tables().write(|| {
            if !is_as_expected(self, expected)? {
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

impl Metadata for MemoryStore {
    fn get(&self, key: &str) -> Result<Option<String>, StoreError> {
        Ok(self.metadata.borrow().get(key).cloned())
    }

    fn key_after(&self, key: &str) -> Result<Option<String>, StoreError> {
        let metadata = self.metadata.borrow();
        let mut keys = metadata.range(key.to_string()..).map(|(found, _)| found);
        Ok(keys.find(|found| *found != key).cloned())
    }

    fn update(&self, changes: &[Change], expected: Option<&Change>) -> Result<bool, StoreError> {
        if !is_as_expected(self, expected)? {
            return Ok(false);
        }
        let mut metadata = self.metadata.borrow_mut();
        for (key, value) in changes.iter().cloned() {
            match value {
                Some(value) => metadata.insert(key, value),
                None => metadata.remove(&key),
            };
        }
        Ok(true)
    }
}

fn is_as_expected(store: &impl Metadata, expected: Option<&Change>) -> Result<bool, StoreError> {
    expected.map_or(Ok(true), |(key, value)| Ok(store.get(key)? == *value))
}
