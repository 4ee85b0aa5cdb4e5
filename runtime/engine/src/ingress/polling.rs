//! Reads the sources and local channels that may have changed.

use super::{listened, messages, sources, watch};
use crate::Error;
use crate::docket::Polled;
use crate::driver::Driver;
use crate::instance::{Instance, pause_key};
use crate::topic::Topic;
use whip_core::time::Millis;
use whip_providers::sources::stillness::Stamp;

/// The wait for what no stamp can show, such as a file that has been still for long enough.
pub(crate) const POLL_EVERY: Millis = 1000;

/// The least time between two looks at one instance's stamps, since a pattern's costs a listing.
const STAMP_EVERY: Millis = 200;

/// Admits what the sources and local channels have that is new. What cannot be read is a warning.
pub(crate) fn poll(instance: &mut Instance, driver: &mut Driver) -> Result<(), Error> {
    let program = instance.lifecycle().program().clone();
    for (name, source) in &program.resources.sources {
        driver.poll_stream(instance, format!("source:{name}"), |instance, driver, polled| {
            sources::poll(name, source, instance, driver, polled)
        })?;
    }
    driver.listen(instance)?;
    for channel in listened(&program) {
        driver.poll_stream(instance, messages::stream(channel), |instance, driver, polled| {
            messages::poll(channel, instance, driver, polled)
        })?;
    }
    Ok(())
}

impl Polled {
    pub(super) fn again_at(&mut self, moment: Millis) {
        self.again = Some(self.again.map_or(moment, |it| it.min(moment)));
    }
}

impl Driver<'_> {
    fn poll_stream(
        &mut self,
        instance: &mut Instance,
        stream: String,
        read: impl FnOnce(&mut Instance, &mut Self, &mut Polled) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let (now, known) = (self.now(), instance.docket().polled.remove(&stream));
        let mut is_due = known.is_none() || !self.worker.is_follower;
        let mut polled = known.unwrap_or_default();
        // A clock source has no stamp, and its next instant may be nearer once the clock is set back.
        is_due |= polled.stamps.is_empty() || polled.again.is_some_and(|at| at <= now);
        if !is_due && !(0..STAMP_EVERY).contains(&(now - polled.stamped_at)) {
            polled.stamped_at = now;
            for (topic, stamp) in &polled.stamps {
                is_due = is_due || self.stamp(topic)? != *stamp;
            }
        }
        let epoch = instance.lifecycle().timeline.epoch();
        if is_due {
            polled = Polled { stamped_at: now, files: polled.files, ..Polled::default() };
            read(instance, self, &mut polled)?;
        }
        // Otherwise another process has restored or revised it meanwhile.
        let is_same = instance.lifecycle().timeline.epoch() == epoch;
        if let Some(docket) = instance.own.docket.as_mut().filter(|_| is_same) {
            docket.polled.insert(stream, polled);
        }
        Ok(())
    }

    /// Must come before the topic is read, so that a change in between shows.
    pub(super) fn watch_topic(&self, topic: Topic, polled: &mut Polled) -> Result<(), Error> {
        if self.worker.is_follower {
            let stamp = self.stamp(&topic)?;
            polled.stamps.push((topic, stamp));
        }
        Ok(())
    }

    /// For a follower, which alone comes back of itself.
    pub(super) fn look_again(&self, polled: &mut Polled, wait: Millis) {
        if self.worker.is_follower {
            polled.again_at(self.now() + wait);
        }
    }

    /// How the topic stands now.
    pub(crate) fn stamp(&self, topic: &Topic) -> Result<String, Error> {
        Ok(match topic {
            Topic::File(path) => Stamp::of(path).map(|it| it.to_string()).unwrap_or_default(),
            Topic::Files(folder, pattern) => {
                let mut hasher = blake3::Hasher::new();
                for file in watch::matches(folder, pattern).unwrap_or_default() {
                    hasher.update(
                        format!("{file:?} {:?}\n", Stamp::of(&file).map(|it| it.to_string()))
                            .as_bytes(),
                    );
                }
                hasher.finalize().to_hex()[..32].into()
            }
            Topic::Tracker(name) => {
                let tracker = self.workspace.existing_tracker()?;
                tracker.map_or(Ok(0), |it| it.revision(name))?.to_string()
            }
            Topic::Pause(id) => self.store().get(&pause_key(id))?.unwrap_or_default(),
            Topic::Room(_) | Topic::Obstacle => String::new(),
        })
    }
}
