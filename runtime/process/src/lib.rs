//! Supervising a subprocess, and the signals that must reach it.

#![doc(hidden)]

mod signals;
mod supervise;

pub use rustix::process::Signal;
pub use signals::Signals;
pub use supervise::{
    Exited, Failure, GRACE, PATIENCE, kill_group, last_errors, own_group, run, signal_group,
    supervise,
};
