//! Where a store keeps snapshots. They are a cache: any of them may be deleted at any time.

use super::{MemoryStore, SqlStore, SqliteStore, StoreError};
use rusqlite::params;

pub trait Snapshots {
    /// The fewest events between two snapshots of one part.
    fn interval(&self) -> u64;

    fn load(&self, instance: &str, part: &str) -> Result<Option<Cached>, StoreError>;

    /// Replaces the part, unless the one that is there is of a later event.
    fn save(&self, instance: &str, part: &str, cached: &Cached) -> Result<(), StoreError>;
}

/// One part of an instance's state, as it was after the event `sequence`.
#[derive(Clone, serde::Deserialize)]
pub struct Cached {
    pub sequence: u64,
    pub checksum: String,
    pub state: String,
}

impl Snapshots for SqliteStore {
    /// Replaying this many events costs about what starting a process does.
    fn interval(&self) -> u64 {
        256
    }

    fn load(&self, instance: &str, part: &str) -> Result<Option<Cached>, StoreError> {
        let find = "SELECT sequence, checksum, state FROM snapshots
            WHERE instance = (SELECT number FROM instances WHERE id = ?1) AND part = ?2";
        Ok(self.tables().rows(find, [instance, part])?.pop())
    }

    fn save(&self, instance: &str, part: &str, cached: &Cached) -> Result<(), StoreError> {
        self.0.write(|write| {
            let mut replace = write.prepare_cached(
                "INSERT OR REPLACE INTO snapshots SELECT number, ?2, ?3, ?4, ?5 FROM instances
                 WHERE id = ?1 AND NOT EXISTS (
                     SELECT 1 FROM snapshots JOIN events USING (instance, sequence)
                     WHERE instance = number AND part = ?2 AND sequence > ?3)",
            )?;
            let Cached { sequence, checksum, state } = cached;
            Ok(replace
                .execute(params![instance, part, *sequence as i64, checksum, state])
                .map(drop)?)
        })
    }
}

impl Snapshots for MemoryStore {
    fn interval(&self) -> u64 {
        self.snapshot_interval
    }

    fn load(&self, instance: &str, part: &str) -> Result<Option<Cached>, StoreError> {
        Ok(self.snapshots.borrow().get(&(instance.into(), part.into())).cloned())
    }

    fn save(&self, instance: &str, part: &str, cached: &Cached) -> Result<(), StoreError> {
        let mut snapshots = self.snapshots.borrow_mut();
        let key = (instance.into(), part.into());
        if snapshots.get(&key).is_none_or(|kept| kept.sequence <= cached.sequence) {
            snapshots.insert(key, cached.clone());
        }
        Ok(())
    }
}
