//! Information-flow policies for WhippleScript, and the checker that enforces them.

#![doc(hidden)]

pub mod label;
pub mod policy;

pub use label::{Axis, Label, Lattice, Roles};
pub use policy::{Policy, PolicyError};
