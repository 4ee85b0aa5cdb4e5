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
