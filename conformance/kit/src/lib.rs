//! The WhippleScript conformance suite and differential fuzzer.
//!
//! Its items serve the `whip` command, and are not a stable interface: other programs use
//! `whip conform` and `whip fuzz`.

#![doc(hidden)]

pub mod adapter;
pub mod features;
pub mod fuzz;
pub mod interference;
pub mod judge;
mod order;
#[cfg(test)]
mod parsers;
pub mod report;
pub mod simulate;
pub mod suite;

pub use whip_process::interrupt;
