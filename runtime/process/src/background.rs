//! A subprocess that runs beside its caller, who may stop it or kill it at any moment.

use crate::child::Child;
use crate::{Error, Exited};
use rustix::process::Signal;
use std::time::Duration;
use whip_core::limits::TEXT_BYTES;

/// Dropping it kills its process group.
pub struct Background(Child);

impl Background {
    pub fn start(command: &duct::Expression) -> Result<Self, Error> {
        let mut child = Child::start(command).map_err(Error::NotStarted)?;
        child.stdin.is_complete = true;
        Ok(Self(child))
    }

    pub fn signal_group(&self, signal: Signal) {
        self.0.signal_group(signal);
    }

    /// Gives the result if it has exited. This never waits, and must be called often, since it
    /// also empties the pipes.
    pub fn poll(&mut self) -> Result<Option<Exited>, Error> {
        let status = self.0.status()?;
        self.0.transfer(Duration::ZERO)?;
        if self.0.stdout.unread.len() > TEXT_BYTES {
            return Err(Error::OutputTooLarge { limit_bytes: TEXT_BYTES });
        }
        Ok(status.map(|status| Exited {
            status,
            stdout: std::mem::take(&mut self.0.stdout.unread).into(),
            stderr_tail: self.0.stderr_tail(),
        }))
    }
}
