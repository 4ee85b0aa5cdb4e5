//! Supervising a subprocess, and the signals that must reach it.
//!
//! Every subprocess leads a process group of its own, so that it can be killed together with all
//! that it has started. There are four ways to use one:
//!
//! - [`run`] waits for a command, and gives what it printed.
//! - [`follow`] hands on each line as the command prints it.
//! - A [`Conversation`] sends one request after another, and reads the answers.
//! - A [`Background`] runs beside its caller.

#![doc(hidden)]

mod background;
mod child;
mod conversation;
pub mod interrupt;
mod run;
mod signals;

pub use background::Background;
pub use conversation::Conversation;
pub use run::{Error, Exited, Limits, Stream, follow, run};
pub use rustix::process::Signal;
pub use signals::Signals;

/// How often anything that waits asks whether it should stop.
pub const POLL_INTERVAL: std::time::Duration = std::time::Duration::from_millis(25);
