//! WhippleScript's real providers: agent programs, model endpoints and package subprocesses.

#![doc(hidden)]

pub mod authority;
pub mod call;
pub mod config;
pub mod environment;
mod owned;
mod package;
mod programs;
pub mod provider;
mod registry;
pub mod schema;
mod skills;

pub use config::Config;
pub use environment::Places;
pub use registry::{Health, Registry};
