//! Looks at what resting instances wait for, and makes due those for which it has changed.

use super::Follower;
use crate::Error;
use crate::topic::Topic;
use std::ops::Range;
use whip_core::time::Millis;
use whip_store::StoreError;

/// The least and the most time between two looks.
const LOOK_EVERY: (Millis, Millis) = (500, 5000);

/// With many topics a look takes long, and the wait for the next is this many times as long.
const REST_PER_LOOK: Millis = 100;

/// How many instances it takes from another worker's line for a room.
const FROM_A_LINE: usize = 32;

/// How many blocked instances get another try at each look, while none turns out to be free.
const RETRIES: usize = 2;

/// A lease's offer is in the store a moment after the time that it bears.
const OFFER_DELAY: Millis = 1000;

pub(super) struct Watching {
    /// From the last look until the next.
    resting: Range<Millis>,
    /// How many blocked instances the next look wakes. A new follower may have what all of them lack.
    retries: usize,
    offers_seen_at: Option<Millis>,
    /// Whether the last look left instances in a line for room.
    is_sharing: bool,
}

impl Default for Watching {
    fn default() -> Self {
        Self { resting: 0..0, retries: i64::MAX as usize, offers_seen_at: None, is_sharing: false }
    }
}

impl Watching {
    /// What cleared one obstacle may have cleared many.
    pub fn note_cleared_obstacle(&mut self) {
        self.retries = self.retries.saturating_add(4).min(i64::MAX as usize);
    }
}

impl Follower<'_> {
    pub(super) fn look_at_watches(&mut self) -> Result<(), Error> {
        let began = self.now();
        let wants_more = self.watching.is_sharing
            && self.served.is_empty()
            && began > self.watching.resting.start;
        if self.watching.resting.contains(&began) && !wants_more {
            return Ok(());
        }
        self.watching.is_sharing = false;
        self.pick_soon();
        self.close_spare(true);
        let looked = self.look(began);
        let now = self.now();
        self.watching.resting =
            now..now + ((now - began) * REST_PER_LOOK).clamp(LOOK_EVERY.0, LOOK_EVERY.1);
        looked
    }

    fn look(&mut self, now: Millis) -> Result<(), Error> {
        let store = self.driver.store();
        match store.check_identity() {
            Err(error) if !error.is_outage() => {
                self.lost_store = Some(error.into());
                return Ok(());
            }
            checked => checked?,
        }
        self.or_tell(Self::listen);
        self.or_tell(Self::wake_lease_waiters);
        let (mut stamped, all) = (None, i64::MAX as usize);
        for watch in store.watched()? {
            let (stamp, most) = match Topic::of(&watch) {
                Some(Topic::Obstacle) => (None, self.watching.retries),
                Some(Topic::Room(room)) if self.driver.has_room(&room) => (None, FROM_A_LINE),
                Some(Topic::Room(_)) => continue,
                Some(topic) => {
                    stamped.take_if(|(known, _)| *known != topic);
                    // Where a stamp cannot be had, its instance's turn will say why.
                    let stamp = || (topic.clone(), self.driver.stamp(&topic).ok());
                    if stamped.get_or_insert_with(stamp).1.as_ref() == Some(&watch.stamp) {
                        continue;
                    }
                    (Some(&*watch.stamp), all)
                }
                None => (None, all),
            };
            let woken = store.wake_watchers(&watch.topic, stamp, now, most)?;
            // The line may be longer, and this worker's room should not stand empty.
            self.watching.is_sharing |= woken == FROM_A_LINE && most == FROM_A_LINE;
        }
        self.watching.retries = RETRIES;
        Ok(())
    }

    /// Makes due the instances that have been offered a slot since it last asked.
    pub(super) fn wake_lease_waiters(&mut self) -> Result<(), Error> {
        let now = self.now();
        let coordination = match self.driver.workspace.existing_coordination() {
            Err(StoreError::Unplaced(_)) => None,
            found => found?,
        };
        let span = self.watching.offers_seen_at.map_or(now, |at| (now - at).max(0) + OFFER_DELAY);
        for holder in
            coordination.map(|it| it.recent_offers(now, span)).transpose()?.unwrap_or_default()
        {
            self.driver.store().wake(&holder, now)?;
        }
        self.watching.offers_seen_at = Some(now);
        Ok(())
    }
}
