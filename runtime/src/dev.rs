//! The development loop: steps and worker passes in turn, then the assertions.

use crate::Error;
use crate::instance::{Instance, Stepped};
use crate::providers::Fixture;
use whip_core::limits;

/// A service is meant never to finish, so by default it is only sampled.
const SERVICE_ROUNDS: u64 = 8;

#[derive(Clone, Debug)]
pub struct Bounds {
    /// Rounds of a step and a worker pass. With none: 8 for a service, and otherwise no bound.
    pub max_iterations: Option<u64>,
    pub max_firings: u64,
    /// Sleep until a timer or deadline is due, rather than stop.
    pub wait: bool,
}

impl Default for Bounds {
    fn default() -> Self {
        Self { max_iterations: None, max_firings: limits::FIRINGS, wait: false }
    }
}

/// Why the loop ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Idle,
    MaxIterations,
    MaxFirings,
}

#[derive(Debug)]
pub struct Development {
    pub stop: Stop,
    pub stepped: Stepped,
    /// Whether each assertion holds. Empty at the firing limit, where the state is half way.
    pub verdicts: Vec<bool>,
}

impl Instance<'_> {
    pub fn develop(&mut self, fixture: &Fixture, bounds: &Bounds) -> Result<Development, Error> {
        let mut stepped = Stepped::default();
        let stop = self.alternate(fixture, bounds, &mut stepped)?;
        let verdicts = if stop == Stop::MaxFirings { vec![] } else { self.assert()? };
        Ok(Development { stop, stepped, verdicts })
    }

    fn alternate(
        &mut self,
        fixture: &Fixture,
        bounds: &Bounds,
        stepped: &mut Stepped,
    ) -> Result<Stop, Error> {
        let service = self.lifecycle().program().service;
        let rounds = bounds.max_iterations.or(service.then_some(SERVICE_ROUNDS));
        for _ in 0..rounds.unwrap_or(u64::MAX) {
            self.step(bounds.max_firings, stepped)?;
            if stepped.limited {
                return Ok(Stop::MaxFirings);
            }
            if !self.work_until_moved(fixture, bounds.wait)? {
                return Ok(Stop::Idle);
            }
        }
        Ok(Stop::MaxIterations)
    }

    /// Makes a pass, or with `wait` as many as it takes, and says whether one moved.
    fn work_until_moved(&mut self, fixture: &Fixture, wait: bool) -> Result<bool, Error> {
        loop {
            let (began, settled) = (self.clock().now(), self.lifecycle().settled);
            self.work(fixture)?;
            // What another process settled meanwhile counts too: the rules have not seen it.
            if self.lifecycle().settled > settled {
                return Ok(true);
            }
            match self.next_wake(began).filter(|_| wait) {
                Some(moment) => self.clock().sleep_until(moment),
                None => return Ok(false),
            }
        }
    }
}
