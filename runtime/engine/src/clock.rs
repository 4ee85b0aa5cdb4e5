//! The clock, which is passed in so that tests and the suite can run on a virtual one.

use std::cell::Cell;
use whip_core::time::Millis;

pub trait Clock {
    fn now(&self) -> Millis;

    fn sleep_until(&self, moment: Millis);

    /// Sleeps towards a moment, and may wake early to look for what other processes have done.
    fn doze_until(&self, moment: Millis) {
        self.sleep_until(moment);
    }
}

pub struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> Millis {
        jiff::Timestamp::now().as_millisecond()
    }

    fn sleep_until(&self, moment: Millis) {
        let wait = moment.saturating_sub(self.now()).try_into().unwrap_or(0);
        std::thread::sleep(std::time::Duration::from_millis(wait));
    }

    fn doze_until(&self, moment: Millis) {
        self.sleep_until(moment.min(self.now() + 1000));
    }
}

/// A clock that moves only when something sleeps.
pub struct VirtualClock(Cell<Millis>);

impl VirtualClock {
    pub fn starting_at(moment: Millis) -> Self {
        Self(Cell::new(moment))
    }
}

impl Clock for VirtualClock {
    fn now(&self) -> Millis {
        self.0.get()
    }

    fn sleep_until(&self, moment: Millis) {
        self.0.update(|now| now.max(moment));
    }
}

/// A reading as RFC 3339 in UTC, to the millisecond. One past year 9999 is shown as a number.
pub fn format(moment: Millis) -> String {
    jiff::Timestamp::from_millisecond(moment).map_or(moment.to_string(), |at| format!("{at:.3}"))
}

/// Writes a reading in the form of [`format`].
pub(crate) fn serialize<S: serde::Serializer>(moment: &Millis, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&format(*moment))
}

pub(crate) fn millis(seconds: u64) -> Millis {
    Millis::try_from(seconds).unwrap_or(Millis::MAX).saturating_mul(1000)
}

/// A reading on the calendar of a named time zone, or of UTC.
pub(crate) fn zoned(moment: Millis, zone: Option<&str>) -> Result<jiff::ZonedDateTime, String> {
    let name = zone.unwrap_or("UTC");
    let zone =
        whip_core::time::zone(name).ok_or_else(|| format!("no time zone is named `{name}`"))?;
    let moment = jiff::Timestamp::from_millisecond(moment).map_err(|error| error.to_string())?;
    Ok(moment.to_zoned_datetime(zone))
}
