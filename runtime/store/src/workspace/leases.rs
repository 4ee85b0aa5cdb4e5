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
    /// Whether `holder` has a slot now. One that it had already keeps its expiry. With time left to
    /// `wait` it joins the line and will ask again, so a no is not kept under its key.
    pub fn acquire(
        &self,
        lease: Resource,
        holder: &str,
        (slots, ttl): (u64, Millis),
        wait: Millis,
        stamp: Stamp,
    ) -> Result<bool, StoreError> {
        let Resource { owner, name, key } = lease;
        let decided = |held: &bool| *held || wait <= 0;
        self.0.until_decided(stamp, decided, |now| {
            self.expire(lease, now)?;
            let holds = self.holds_of(lease)?;
            let has = holds.iter().any(|(it, _)| it == holder);
            let free = slots.saturating_sub(holds.len() as u64);
            let takes = !has && self.is_next(lease, holder, free, now)?;
            if takes {
                let row = (owner, name, key, holder, now, now.saturating_add(ttl));
                self.0.run("INSERT INTO holds VALUES (?1, ?2, ?3, ?4, ?5, ?6)", row)?;
            }
            if takes || has {
                // This caller may die before the holder's log has the answer.
                self.put_out(&lease.line(), holder, now)?;
            } else if wait <= 0 {
                self.step_out(&lease.line(), holder)?;
            } else {
                self.join(lease, holder, slots, now.saturating_add(wait))?;
            }
            self.make_offers(&lease.line(), now)?;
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
            let had = self.0.run(
                "DELETE FROM holds WHERE owner = ?1 AND resource = ?2 AND key = ?3 AND holder = ?4
                 RETURNING 1",
                (lease.owner, lease.name, lease.key, holder),
            )?;
            self.make_offers(&lease.line(), now).map(|()| had)
        })
    }

    /// Ends every hold and wait of a holder that is gone.
    pub fn release_all(&self, holder: &str, now: Millis) -> Result<(), StoreError> {
        self.0.write(|| {
            let now = self.0.now(now)?;
            let ended = |table| {
                let end =
                    format!("DELETE FROM {table} WHERE holder = ?1 RETURNING owner, resource, key");
                self.0.rows::<(String, String, String)>(&end, [holder])
            };
            for (owner, name, key) in [ended("holds")?, ended("waiters")?].iter().flatten() {
                self.make_offers(&Resource { owner, name, key }.line(), now)?;
            }
            Ok(())
        })
    }

    /// The holds that have not expired.
    pub fn holds(&self, now: Millis) -> Result<Vec<Hold>, StoreError> {
        self.0.rows(
            "SELECT owner, resource, key, holder, acquired_at, expires_at FROM holds
             WHERE expires_at > ?1 ORDER BY owner, resource, key, rowid",
            [self.0.now(now)?],
        )
    }

    /// Each holder, and when its hold ends.
    pub(super) fn holds_of(&self, lease: Resource) -> Result<Vec<(String, Millis)>, StoreError> {
        self.0.rows(
            "SELECT holder, expires_at FROM holds WHERE owner = ?1 AND resource = ?2 AND key = ?3",
            (lease.owner, lease.name, lease.key),
        )
    }

    /// Every operation on a key begins here, so no one has to watch the clock.
    pub(super) fn expire(&self, lease: Resource, now: Millis) -> Result<(), StoreError> {
        let expired = "DELETE FROM holds
            WHERE owner = ?1 AND resource = ?2 AND key = ?3 AND expires_at <= ?4";
        self.0.run(expired, (lease.owner, lease.name, lease.key, now)).map(drop)
    }
}
