//! Projections of a log, in the shapes that the command line prints. They need no kernel.

mod admissions;
mod annotate;
mod context;
mod cuts;
mod evidence;
mod facts;
mod internal;
mod lifecycle;
mod log;
mod progressions;
mod recent;
mod rows;
mod salvage;
mod shelf;
mod status;
mod stored;
mod timeline;
mod trace;

pub use evidence::{EvidenceView, evidence};
pub use facts::{FactView, LiveFacts};
pub use lifecycle::Lifecycle;
pub use log::{EventView, event_id, firing_id, narrate, narrate_sweeping};
pub(crate) use log::{Narrator, parse_firing_id};
pub use progressions::{ProgressionView, progressions};
pub use recent::DIAGNOSTICS_KEPT;
pub(crate) use rows::child_id;
pub use rows::{DiagnosticView, EffectView, InstanceView, RunView, TerminalView};
pub use salvage::Salvage;
pub use status::Status;
pub(crate) use timeline::stream_of;
pub use timeline::{Timeline, Version};
pub use trace::trace;

use whip_core::kernel::Inconsistent;

fn unknown(what: &str) -> Inconsistent {
    Inconsistent(format!("it names {what} that does not exist"))
}
