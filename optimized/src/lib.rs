//! The indexed, lazy WhippleScript kernel. `docs/benchmarker/matcher.md` says how it finds the next firing.
//!
//! The modules form layers, and each uses only those that are listed before it. `tests/layers.rs`
//! checks that. `switches`, `hash`, `heap`, `history` and `value` know nothing of facts.
//! `store` keeps the live facts and their indexes. `compile` turns a program into closures, and
//! sets up a store for them. `matcher` finds the next move, and `kernel` makes it and takes the
//! commands.

mod compile;
mod hash;
mod heap;
mod history;
mod kernel;
mod matcher;
mod store;
mod switches;
mod value;

pub use kernel::Optimized;
pub use switches::Switches;
