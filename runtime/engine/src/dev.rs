//! The development loop: steps and worker passes in turn, then the assertions.

use crate::Error;
use crate::driver::Driver;
use crate::instance::{Instance, Stepped};

/// A service is meant never to finish, so by default it is only sampled.
const SERVICE_ROUNDS: u64 = 8;

#[derive(Clone, Debug, Default)]
pub struct Bounds {
    /// Rounds of a step and a worker pass. With none: 8 for a service, and otherwise no bound.
    pub max_iterations: Option<u64>,
    /// Sleep until a timer or deadline is due, rather than stop.
    pub wait: bool,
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

impl Driver<'_> {
    pub fn develop(
        &mut self,
        instance: &mut Instance,
        bounds: &Bounds,
    ) -> Result<Development, Error> {
        let service = instance.lifecycle().program().service;
        let rounds = bounds.max_iterations.or(service.then_some(SERVICE_ROUNDS));
        let mut stepped = Stepped::default();
        instance.forget_if_unstored();
        let stop = self.alternate(instance, rounds, bounds.wait, &mut stepped)?;
        let verdicts = if stop == Stop::MaxFirings { vec![] } else { instance.assert()? };
        if instance.lifecycle().diagnostics_left_out > 0 {
            instance.recall()?;
        }
        Ok(Development { stop, stepped, verdicts })
    }

    pub(crate) fn alternate(
        &mut self,
        instance: &mut Instance,
        rounds: Option<u64>,
        wait: bool,
        stepped: &mut Stepped,
    ) -> Result<Stop, Error> {
        self.reads_to_the_end = true;
        for _ in 0..rounds.unwrap_or(u64::MAX) {
            self.step(instance, stepped)?;
            let moved = !stepped.limited && self.work_until_moved(instance, wait)?;
            if stepped.limited || self.descendants.limited {
                return Ok(Stop::MaxFirings);
            }
            if !moved {
                return Ok(Stop::Idle);
            }
        }
        Ok(Stop::MaxIterations)
    }

    /// Makes a pass, or with `wait` as many as it takes, and says whether one moved.
    fn work_until_moved(&mut self, instance: &mut Instance, wait: bool) -> Result<bool, Error> {
        loop {
            let pass = self.work(instance)?;
            match pass.wake {
                Some(moment) if wait && !pass.moved && !self.descendants.limited => {
                    self.environment().clock.doze_until(moment)
                }
                _ => return Ok(pass.moved),
            }
        }
    }
}
