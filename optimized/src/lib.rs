//! The indexed, lazy WhippleScript kernel. `docs/matcher.md` says how it finds the next firing.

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
