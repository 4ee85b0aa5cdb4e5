//! Leases: a bounded number of holders for each key, each until its time runs out.

use super::{Coordination, Resource, Stamp};
use crate::StoreError;
use serde::{Deserialize, Serialize};
use whip_core::clock;
use whip_core::time::Millis;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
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
        self.0.until_decided(stamp, decided, |now| {
            self.expire(lease, now)?;
            let holders: Vec<(String,)> = self.0.rows(
                "SELECT holder FROM holds WHERE owner = ?1 AND resource = ?2 AND key = ?3",
                (owner, name, key),
            )?;
            let has = holders.iter().any(|(it,)| it == holder);
            let takes = !has && (holders.len() as u64) < slots;
            if takes {
                let row = (owner, name, key, holder, now, now.saturating_add(ttl));
                self.0.run("INSERT INTO holds VALUES (?1, ?2, ?3, ?4, ?5, ?6)", row)?;
            }
            Ok(takes || has)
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
        self.0.once(stamp, |now| {
            self.expire(lease, now)?;
            self.0.cell(
                "UPDATE holds SET expires_at = ?5
                 WHERE owner = ?1 AND resource = ?2 AND key = ?3 AND holder = ?4
                 RETURNING expires_at",
                (lease.owner, lease.name, lease.key, holder, now.saturating_add(ttl)),
            )
        })
    }

    /// Whether `holder` had a hold to give up.
    pub fn release(&self, lease: Resource, holder: &str, stamp: Stamp) -> Result<bool, StoreError> {
        self.0.once(stamp, |now| {
            self.expire(lease, now)?;
            self.0.run(
                "DELETE FROM holds WHERE owner = ?1 AND resource = ?2 AND key = ?3 AND holder = ?4
                 RETURNING 1",
                (lease.owner, lease.name, lease.key, holder),
            )
        })
    }

    /// Ends every hold of a holder that is gone.
    pub fn release_all(&self, holder: &str) -> Result<(), StoreError> {
        self.0.write(|| self.0.run("DELETE FROM holds WHERE holder = ?1", [holder]).map(drop))
    }

    /// The holds that have not expired.
    pub fn holds(&self, now: Millis) -> Result<Vec<Hold>, StoreError> {
        self.0.rows(
            "SELECT owner, resource, key, holder, acquired_at, expires_at FROM holds
             WHERE expires_at > ?1 ORDER BY owner, resource, key, rowid",
            [self.0.now(now)?],
        )
    }

    /// Every operation on a key begins here, so no one has to watch the clock.
    fn expire(&self, lease: Resource, now: Millis) -> Result<(), StoreError> {
        let expired = "DELETE FROM holds
            WHERE owner = ?1 AND resource = ?2 AND key = ?3 AND expires_at <= ?4";
        self.0.run(expired, (lease.owner, lease.name, lease.key, now)).map(drop)
    }
}
