//! The WhippleScript runtime: the event store, the worker and its providers.
//!
//! It drives any [`whip_core::kernel::Kernel`]. Its items serve the `whip` command and the
//! conformance suite, and are not a stable interface: other programs use the command line.

#![doc(hidden)]

pub mod clock;
pub mod dev;
mod document;
mod error;
pub mod exec;
pub mod files;
pub mod instance;
pub mod providers;
pub mod ran;
pub mod store;
pub mod view;
pub mod worker;

pub use error::Error;
