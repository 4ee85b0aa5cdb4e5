//! The indexed, lazy WhippleScript kernel. `docs/benchmarker/matcher.md` says how it finds the next firing.
//!
//! The modules form layers, and each uses only those that are listed before it. `tests/layers.rs`
//! checks that. `switches`, `sweep`, `history` and `value` know nothing of facts. `arena` holds
//! rows, `node` is the form of a compiled expression, and `evaluate` runs one. `store` keeps the
//! live facts and their indexes. `compile` turns a program into nodes, and sets up a store for
//! them. `matcher` finds the next move, and `kernel` makes it and takes the commands.

mod arena;
mod compile;
mod evaluate;
mod history;
mod kernel;
mod matcher;
mod node;
mod store;
mod sweep;
mod switches;
mod value;

pub use kernel::Optimized;
pub use switches::Switches;
