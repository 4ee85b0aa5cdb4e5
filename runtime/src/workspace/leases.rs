//! Leases: a bounded number of holders for each key, each until its time runs out.

use super::{Coordination, Resource, Stamp, once, until_decided};
use crate::clock;
use crate::database::Cause;
use crate::store::StoreError;
use rusqlite::Connection;
use serde::Serialize;
use whip_core::time::Millis;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hold {
    pub owner: String,
    pub resource: String,
    pub key: String,
    pub holder: String,
    #[serde(serialize_with = "clock::serialize")]
    pub acquired_at: Millis,
    #[serde(serialize_with = "clock::serialize")]
    pub expires_at: Millis,
}

impl Coordination {
    /// Whether `holder` has a slot now. One that it had already keeps its expiry. A caller that is
    /// `waiting` will ask again, so a no is not kept under its key.
    pub fn acquire(
        &self,
        lease: Resource,
        holder: &str,
        slots: u64,
        ttl: Millis,
        waiting: bool,
        stamp: Stamp,
    ) -> Result<bool, StoreError> {
        let Resource { owner, name, key } = lease;
        let decided = |held: &bool| *held || !waiting;
        until_decided(&self.0, stamp, decided, |write| {
            expire(write, lease, stamp.now)?;
            let (holders, own): (i64, i64) = write.query_row(
                "SELECT count(*), count(*) FILTER (WHERE holder = ?4) FROM holds
                 WHERE owner = ?1 AND resource = ?2 AND key = ?3",
                (owner, name, key, holder),
                |row| row.try_into(),
            )?;
            let takes = own == 0 && holders.unsigned_abs() < slots;
            if takes {
                let row = (owner, name, key, holder, stamp.now, stamp.now.saturating_add(ttl));
                write.execute("INSERT INTO holds VALUES (?, ?, ?, ?, ?, ?)", row)?;
            }
            Ok(takes || own > 0)
        })
    }

    /// The hold's new expiry, or `None` if `holder` has no hold.
    pub fn renew(
        &self,
        lease: Resource,
        holder: &str,
        ttl: Millis,
        stamp: Stamp,
    ) -> Result<Option<Millis>, StoreError> {
        once(&self.0, stamp, |write| {
            expire(write, lease, stamp.now)?;
            let expires_at = stamp.now.saturating_add(ttl);
            let renewed = write.execute(
                "UPDATE holds SET expires_at = ?
                 WHERE owner = ? AND resource = ? AND key = ? AND holder = ?",
                (expires_at, lease.owner, lease.name, lease.key, holder),
            )?;
            Ok((renewed > 0).then_some(expires_at))
        })
    }

    /// Whether `holder` had a hold to give up.
    pub fn release(&self, lease: Resource, holder: &str, stamp: Stamp) -> Result<bool, StoreError> {
        once(&self.0, stamp, |write| {
            expire(write, lease, stamp.now)?;
            let released = write.execute(
                "DELETE FROM holds WHERE owner = ? AND resource = ? AND key = ? AND holder = ?",
                (lease.owner, lease.name, lease.key, holder),
            )?;
            Ok(released > 0)
        })
    }

    /// Ends every hold of a holder that is gone.
    pub fn release_all(&self, holder: &str) -> Result<(), StoreError> {
        self.0.write(|write| {
            write.execute("DELETE FROM holds WHERE holder = ?", [holder])?;
            Ok(())
        })
    }

    /// The holds that have not expired.
    pub fn holds(&self, now: Millis) -> Result<Vec<Hold>, StoreError> {
        self.0.read(|connection| {
            let mut query = connection.prepare(
                "SELECT * FROM holds WHERE expires_at > ? ORDER BY owner, resource, key, rowid",
            )?;
            let rows = query.query_map([now], |row| {
                let (owner, resource, key, holder, acquired_at, expires_at) = row.try_into()?;
                Ok(Hold { owner, resource, key, holder, acquired_at, expires_at })
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        })
    }
}

/// Every operation on a key begins here, so no one has to watch the clock.
fn expire(write: &Connection, lease: Resource, now: Millis) -> Result<(), Cause> {
    write.execute(
        "DELETE FROM holds WHERE owner = ? AND resource = ? AND key = ? AND expires_at <= ?",
        (lease.owner, lease.name, lease.key, now),
    )?;
    Ok(())
}
