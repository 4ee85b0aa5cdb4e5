//! Projections of a log, in the shapes that the command line prints. They need no kernel.

mod catalog;
mod facts;
mod lifecycle;
mod log;
mod rows;

pub use catalog::Catalog;
pub use facts::{FactView, LiveFacts};
pub use lifecycle::Lifecycle;
pub use log::{EventView, event_id, narrate};
pub use rows::{DiagnosticView, EffectView, InstanceView, RunView, TerminalView};

use whip_core::kernel::Inconsistent;

fn unknown(what: &str) -> Inconsistent {
    Inconsistent(format!("it names {what} that does not exist"))
}
