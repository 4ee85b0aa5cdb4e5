//! Information-flow policies for WhippleScript, and the checker that enforces them.
//!
//! `trace` reads the IR into a `graph` of dependencies, leaving out those that `order` rules out, and
//! `judge` holds that against the labels.

#![doc(hidden)]

mod act;
mod check;
mod denial;
pub mod envelope;
mod fence;
mod fit;
mod folders;
mod graph;
mod judge;
pub mod label;
mod order;
pub mod paths;
mod picture;
pub mod policy;
mod premise;
mod report;
mod risks;
mod trace;
mod turns;

pub use act::{Act, Acts, Hidden};
pub use check::{Governance, Verdict, check, check_in_any_order, check_in_store};
pub use denial::{Code, Denial, ENVELOPE_REJECTED, Repair};
pub use fence::{Counted, Fence, Way, Withheld};
pub use folders::{Access, Folders};
pub use graph::{Source, SourceKind, Step};
pub use label::{Axis, Label, Lattice, Roles};
pub use policy::{Policy, PolicyError};
pub use premise::Premise;
pub use report::Report;
pub use turns::Turns;
pub use whip_core::diagram;
