//! What workers need from a store beside its logs: their leases, and news of instances.

use super::{MemoryStore, SqliteStore, StoreError};
use whip_core::time::Millis;

/// `now` is the caller's clock. A store that several machines share may use its own instead, which
/// is why no moment of expiry passes through here.
pub trait Workers {
    /// Begins or extends a lease, so that it lasts for `length` from now.
    fn renew_lease(&self, worker: &str, now: Millis, length: Millis) -> Result<(), StoreError>;

    fn holds_lease(&self, worker: &str, now: Millis) -> Result<bool, StoreError>;

    /// The ids of the instances, oldest first, but for the first `seen`.
    fn instances_after(&self, seen: usize) -> Result<Vec<String>, StoreError>;
}

impl Workers for SqliteStore {
    fn renew_lease(&self, worker: &str, now: Millis, length: Millis) -> Result<(), StoreError> {
        self.0.write(|write| {
            write.execute("DELETE FROM workers WHERE expires_at <= ?1", [now])?;
            let lease = (worker, now.saturating_add(length));
            write.execute("INSERT OR REPLACE INTO workers VALUES (?1, ?2)", lease)?;
            Ok(())
        })
    }

    fn holds_lease(&self, worker: &str, now: Millis) -> Result<bool, StoreError> {
        self.0.read(|connection| {
            let live = "SELECT 1 FROM workers WHERE name = ?1 AND expires_at > ?2";
            Ok(connection.prepare_cached(live)?.exists((worker, now))?)
        })
    }

    fn instances_after(&self, seen: usize) -> Result<Vec<String>, StoreError> {
        self.0.read(|connection| {
            // No instance is ever deleted, so the numbers have no gap.
            let later = "SELECT id FROM instances WHERE number > ?1 ORDER BY number";
            let mut query = connection.prepare_cached(later)?;
            Ok(query.query_map([seen as i64], |row| row.get(0))?.collect::<Result<_, _>>()?)
        })
    }
}

impl Workers for MemoryStore {
    fn renew_lease(&self, worker: &str, now: Millis, length: Millis) -> Result<(), StoreError> {
        self.leases.borrow_mut().insert(worker.into(), now.saturating_add(length));
        Ok(())
    }

    fn holds_lease(&self, worker: &str, now: Millis) -> Result<bool, StoreError> {
        Ok(self.leases.borrow().get(worker).is_some_and(|expires_at| *expires_at > now))
    }

    fn instances_after(&self, seen: usize) -> Result<Vec<String>, StoreError> {
        Ok(self.logs.borrow().iter().skip(seen).map(|log| log.instance.clone()).collect())
    }
}
