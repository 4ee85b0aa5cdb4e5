//! The suite: small programs with their right results. `docs/cases.md` has the format.

mod bundle;
mod case;
pub mod command_line;
mod needs;
mod observation;
mod process;
mod schedule;

pub use bundle::{Bundle, write_file};
pub use case::{Case, Description, Level, embedded};
pub use command_line::{Output, Whip};
pub(crate) use observation::canonical;
pub use process::{Binary, Process, SEARCH_PATH};

use std::sync::Arc;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;

impl Case {
    /// Runs the case, on a kernel if it has a schedule and otherwise through the command line.
    /// The error says what went otherwise than the case expects.
    pub fn judge(
        &self,
        whip: &mut dyn Whip,
        kernel: fn(Arc<Program>) -> Box<dyn Kernel>,
    ) -> Result<(), String> {
        let seen = if self.description.schedule.is_empty() {
            command_line::observe(self, whip)?
        } else {
            schedule::observe(self, kernel)?
        };
        seen.meets(&self.description.expect)
    }
}
