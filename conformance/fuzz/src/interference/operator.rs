//! What an operator does to the first instance of a case. It is the same in both runs.

use super::trace::Tick;
use serde::Serialize;
use whip_core::command::Refusal;
use whip_core::dice::Dice;
use whip_engine::Error;
use whip_engine::driver::Driver;
use whip_engine::instance::{Instance, Stepped};
use whip_policy::Act;

/// Nothing is done to the instance after this tick.
pub(super) const LAST_ACT: Tick = 6;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    /// Makes a cut after the first step, and goes back to it at the last moment.
    Restores,
    /// Cancels the firing with this number after the first step.
    CancelsFiring(u64),
    /// Stops the first step after this many firings, and runs a worker.
    SplitsStep(u64),
    /// Gives the worker no model and no package until the last moment.
    Blocks,
}

impl Operator {
    pub(super) fn draw(dice: &mut Dice) -> Self {
        let number = dice.within(1..4) as u64;
        dice.pick(&[
            Self::Restores,
            Self::CancelsFiring(number),
            Self::SplitsStep(number),
            Self::Blocks,
        ])
    }

    /// What the policy must allow for it.
    pub(super) fn act(self) -> Option<Act> {
        match self {
            Self::Restores => Some(Act::Restore),
            Self::CancelsFiring(_) | Self::SplitsStep(_) => Some(Act::Count),
            Self::Blocks => None,
        }
    }

    pub(super) fn before_step<'a>(
        self,
        tick: Tick,
        driver: &mut Driver<'a>,
        instance: &mut Instance<'a>,
    ) -> Result<(), Error> {
        match (self, tick) {
            (Self::SplitsStep(firings), 0) => driver.count_firings(instance).and_then(|()| {
                driver.max_firings = firings;
                driver.step(instance, &mut Stepped::default())?;
                driver.work(instance).map(drop)
            }),
            (Self::Restores, LAST_ACT) => driver.restore(instance, "early").map(drop),
            _ => Ok(()),
        }
    }

    pub(super) fn after_step(
        self,
        tick: Tick,
        driver: &mut Driver,
        instance: &mut Instance,
    ) -> Result<(), Error> {
        match (self, tick) {
            (Self::Restores, 0) => driver.checkpoint(instance, Some("early")).map(drop),
            (Self::CancelsFiring(number), 0) => {
                driver.cancel_firing(instance, &format!("firing_{number}"), None).map(drop)
            }
            _ => Ok(()),
        }
    }
}

/// Whether the run can go on after a command. A refusal changes nothing, but one for a running
/// effect would have to be waited out.
pub(super) fn goes_on(done: Result<(), Error>) -> Result<bool, Error> {
    match done {
        Err(Error::Refused(Refusal::EffectRunning)) => Ok(false),
        Ok(()) | Err(Error::Refused(_) | Error::Declined(_) | Error::Denied { .. }) => Ok(true),
        Err(other) => Err(other),
    }
}
