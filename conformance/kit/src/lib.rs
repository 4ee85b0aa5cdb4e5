//! The WhippleScript conformance kit: the case format, the runner, adapters, the judge and reports.
//!
//! Its items serve the `whip` command and the fuzzer, and are not a stable interface: other programs
//! use `whip conform`.

#![doc(hidden)]

pub mod adapter;
pub mod differential;
pub mod faults;
pub mod features;
pub mod gate;
pub mod intercept;
pub mod judge;
pub mod order;
pub mod panics;
pub mod parallel;
pub mod report;
pub mod runner;
pub mod scale;
pub mod suite;

pub use whip_process::interrupt;

pub use whip_core::dice;
