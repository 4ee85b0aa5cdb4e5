//! Workers' leases, by which others know that their runs are alive.
//!
//! A lease may run out because nobody could write. So one that has run out is only in doubt, until
//! those who ask about it have seen the store take their own writes for a while.

use crate::driver::Write;
use crate::{SqlStore, StoreError, bounded};
use whip_core::time::Millis;

/// A lease is in doubt for a third of its length, and no longer than this.
const LONGEST_DOUBT: Millis = 3000;

/// How long the lease of a worker that no one asks about is remembered after it has run out.
const REMEMBERED: Millis = 24 * 3600 * 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lease {
    Held,
    /// Asking again after this long brings the answer nearer.
    InDoubt(Millis),
    Lapsed,
}

/// `now` is the caller's clock. A store that several machines share uses its own instead, which is
/// why no moment of expiry passes through here.
pub trait Workers {
    /// Begins or extends a lease, so that it lasts for `length` from now.
    fn renew_lease(&self, worker: &str, now: Millis, length: Millis) -> Result<(), StoreError>;

    /// It writes if the lease has run out. A dead worker's has lapsed by the third time of asking.
    fn lease(&self, worker: &str, now: Millis) -> Result<Lease, StoreError>;

    fn holds_lease(&self, worker: &str, now: Millis) -> Result<bool, StoreError> {
        Ok(self.lease(worker, now)? != Lease::Lapsed)
    }
}

impl Workers for SqlStore {
    fn renew_lease(&self, worker: &str, now: Millis, length: Millis) -> Result<(), StoreError> {
        let tables = self.tables();
        // So that a server's recovery is noticed soon after it.
        tables.serving_since()?;
        tables.write_as(Write::Durable, || {
            let now = now.saturating_add(tables.waited());
            let forget = "DELETE FROM workers WHERE expires_at < clock(?1) - ?2";
            tables.run(forget, (now, REMEMBERED))?;
            let renew = "INSERT INTO workers VALUES (?2, clock(?1) + ?3, ?3, NULL, 0)
                ON CONFLICT (name) DO UPDATE SET expires_at = excluded.expires_at,
                    length = excluded.length, asked_at = NULL, doubted = 0";
            tables.run(renew, (now, worker, bounded(length))).map(drop)
        })
    }

    fn lease(&self, worker: &str, now: Millis) -> Result<Lease, StoreError> {
        let tables = self.tables();
        let find = "SELECT clock(?1), expires_at, length FROM workers WHERE name = ?2";
        let Some((time, expires_at, length)) =
            tables.rows::<(Millis, Millis, Millis)>(find, (now, worker))?.pop()
        else {
            return Ok(Lease::Lapsed);
        };
        // No one can renew while no server takes writes, so every lease starts afresh with one.
        if time < expires_at || tables.serving_since()?.is_some_and(|it| time < it + length) {
            return Ok(Lease::Held);
        }
        // Each asking counts for half of the doubt at most, since an outage may lie between two.
        let half = ((length / 3).min(LONGEST_DOUBT) / 2).max(1);
        tables.write_as(Write::Durable, || {
            // The time is read only once the row is held, which may have taken long.
            let hold = "UPDATE workers SET doubted = doubted WHERE name = ?1
                RETURNING expires_at, asked_at, doubted";
            let Some((expires_at, asked_at, doubted)) =
                tables.rows::<(Millis, Option<Millis>, Millis)>(hold, [worker])?.pop()
            else {
                return Ok(Lease::Lapsed);
            };
            let time = tables.now(now.saturating_add(tables.waited()))?;
            let doubted = doubted + asked_at.map_or(0, |it| time.saturating_sub(it).clamp(0, half));
            if time < expires_at {
                Ok(Lease::Held)
            } else if doubted < 2 * half {
                let note = "UPDATE workers SET asked_at = ?2, doubted = ?3 WHERE name = ?1";
                tables.run(note, (worker, time, doubted))?;
                Ok(Lease::InDoubt(half.min(2 * half - doubted)))
            } else {
                tables.run("DELETE FROM workers WHERE name = ?1", [worker]).map(|_| Lease::Lapsed)
            }
        })
    }
}
