//! The WhippleScript engine: instances, the scheduler, operators' commands and projections.
//!
//! It drives any [`whip_core::kernel::Kernel`]. Its items serve the `whip` command and the
//! conformance kit, and are not a stable interface: other programs use the command line.

#![doc(hidden)]

pub mod adoption;
pub mod audit;
pub mod clock;
pub mod cuts;
pub mod dev;
mod docket;
pub mod driver;
mod error;
pub mod governed;
pub mod inbox;
pub mod ingress;
pub mod instance;
mod kept;
mod loaded;
pub mod lockstep;
pub mod log;
mod open_firings;
pub mod operator;
mod parts;
pub mod providers;
mod recorder;
mod replacement;
pub mod retention;
pub mod revision;
mod runs;
pub mod scenario;
pub mod snapshot;
mod stepped;
mod topic;
pub mod view;
pub mod worker;

pub use error::Error;
