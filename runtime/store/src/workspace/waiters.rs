//! The line for each key of a lease. A free slot is offered to the first in line, and is kept for it
//! a while. One that lets the offer lapse, as a paused instance does, loses its place.

use super::{Coordination, Resource};
use crate::StoreError;
use sha2::{Digest, Sha256};
use whip_core::time::Millis;

/// How long a slot is kept for the waiter that it is offered to.
pub const OFFER_LASTS: Millis = 5000;

/// Stands for one key of one lease. It is a whole hash, so that no one can find a key that shares the
/// line of another lease.
pub type Line = String;

impl Resource<'_> {
    pub fn line(self) -> Line {
        let texts = serde_json::json!([self.owner, self.name, self.key]);
        format!("{:x}", Sha256::digest(texts.to_string()))
    }
}

impl Coordination {
    /// The lines in which the holder has been offered a slot, now or before it lost its place.
    pub fn offers_to(&self, holder: &str) -> Result<Vec<Line>, StoreError> {
        let offers = "SELECT line FROM waiters WHERE holder = ?1 AND offered_at IS NOT NULL";
        Ok(self.0.rows(offers, [holder])?.into_iter().map(|(line,)| line).collect())
    }

    /// Those in the line, first to last, each with the time of its offer.
    pub fn waiters(&self, line: &str) -> Result<Vec<(String, Option<Millis>)>, StoreError> {
        let all = "SELECT holder, offered_at FROM waiters
            WHERE line = ?1 AND place IS NOT NULL ORDER BY place";
        self.0.rows(all, [line])
    }

    /// Passes on the slots that time has freed. Gives each waiter whose offer was made, was taken
    /// or lapsed in the last `span`.
    pub fn recent_offers(&self, now: Millis, span: Millis) -> Result<Vec<String>, StoreError> {
        let now = self.0.now(now)?;
        let due = "SELECT line FROM waiters WHERE look_at <= ?1";
        for (line,) in self.0.rows::<(Line,)>(due, [now])? {
            self.0.write(|| self.make_offers(&line, now))?;
        }
        let offered = "SELECT holder FROM waiters WHERE offered_at >= ?1 ORDER BY offered_at";
        let offered = self.0.rows(offered, [now.saturating_sub(span)])?;
        Ok(offered.into_iter().map(|(holder,)| holder).collect())
    }

    /// For a holder that no longer waits.
    pub fn leave(&self, line: &str, holder: &str, now: Millis) -> Result<(), StoreError> {
        self.0.write(|| {
            self.step_out(line, holder)?;
            self.make_offers(line, self.0.now(now)?)
        })
    }

    pub(super) fn step_out(&self, line: &str, holder: &str) -> Result<(), StoreError> {
        self.0.run("DELETE FROM waiters WHERE line = ?1 AND holder = ?2", (line, holder)).map(drop)
    }

    /// The row stays until its holder leaves, so that the holder is woken and asks again.
    pub(super) fn put_out(&self, line: &str, holder: &str, now: Millis) -> Result<(), StoreError> {
        let out = "UPDATE waiters SET place = NULL, offered_at = ?3, look_at = NULL
            WHERE line = ?1 AND holder = ?2";
        self.0.run(out, (line, holder, now)).map(drop)
    }

    /// One that is in line keeps its place.
    pub(super) fn join(
        &self,
        lease: Resource,
        holder: &str,
        slots: u64,
        gives_up_at: Millis,
    ) -> Result<(), StoreError> {
        let join = "INSERT INTO waiters (line, holder, place, owner, resource, key, slots, gives_up_at)
            VALUES (?1, ?2, (SELECT coalesce(max(place), 0) + 1 FROM waiters WHERE line = ?1), ?3, ?4, ?5, ?6, ?7)
            ON CONFLICT (holder, line) DO UPDATE SET
                place = coalesce(waiters.place, excluded.place), offered_at = NULL, slots = excluded.slots,
                gives_up_at = CASE WHEN waiters.gives_up_at > ?7 THEN waiters.gives_up_at ELSE ?7 END";
        let Resource { owner, name, key } = lease;
        let slots = slots.min(i64::MAX as u64);
        self.0.run(join, (&lease.line(), holder, owner, name, key, slots, gives_up_at)).map(drop)
    }

    /// Whether one of the `free` slots is left once those before the holder have had theirs.
    pub(super) fn is_next(
        &self,
        lease: Resource,
        holder: &str,
        free: u64,
        now: Millis,
    ) -> Result<bool, StoreError> {
        let front = self.front(&lease.line(), free, now, Some(holder))?;
        Ok((front.len() as u64) < free || front.iter().any(|(it, _)| it == holder))
    }

    /// The first `count` in line, each with the time of its offer. Those who have given up or let
    /// an offer lapse are put out, but for the one who `asks` now.
    fn front(
        &self,
        line: &str,
        count: u64,
        now: Millis,
        asks: Option<&str>,
    ) -> Result<Vec<(String, Option<Millis>)>, StoreError> {
        let first = "SELECT holder, offered_at, gives_up_at FROM waiters
            WHERE line = ?1 AND place IS NOT NULL ORDER BY place LIMIT ?2";
        loop {
            let found: Vec<(String, Option<Millis>, Millis)> =
                self.0.rows(first, (line, count.min(i64::MAX as u64)))?;
            let (mut front, seen) = (vec![], found.len());
            for (holder, offered_at, gives_up_at) in found {
                let has_lapsed = offered_at.is_some_and(|at| at + OFFER_LASTS <= now);
                if asks == Some(&holder) || now < gives_up_at && !has_lapsed {
                    front.push((holder, offered_at));
                } else if now < gives_up_at {
                    self.put_out(line, &holder, now)?;
                } else {
                    self.step_out(line, &holder)?;
                }
            }
            if front.len() == seen {
                return Ok(front);
            }
        }
    }

    /// Offers each free slot, and notes on the first in line when time alone may free another.
    pub(super) fn make_offers(&self, line: &str, now: Millis) -> Result<(), StoreError> {
        let first = "SELECT owner, resource, key, slots FROM waiters
            WHERE line = ?1 AND place IS NOT NULL ORDER BY place LIMIT 1";
        let first: Vec<(String, String, String, u64)> = self.0.rows(first, [line])?;
        let Some((owner, name, key, slots)) = first.first() else { return Ok(()) };
        let lease = Resource { owner, name, key };
        self.expire(lease, now)?;
        let holds = self.holds_of(lease)?;
        let free = slots.saturating_sub(holds.len() as u64);
        let front = self.front(line, free.max(1), now, None)?;
        let offered = |at: &Option<Millis>| (free > 0).then(|| at.unwrap_or(now));
        let lapses = front.iter().filter_map(|(_, at)| Some(offered(at)? + OFFER_LASTS));
        let mut look_at = holds.iter().map(|(_, expiry)| *expiry).chain(lapses).min();
        for (holder, at) in &front {
            let note =
                "UPDATE waiters SET offered_at = ?3, look_at = ?4 WHERE line = ?1 AND holder = ?2";
            self.0.run(note, (line, holder, offered(at), look_at.take()))?;
        }
        Ok(())
    }
}
