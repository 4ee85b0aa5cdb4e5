//! The suite: small programs with their right results. `docs/implementer/cases.md` has the format.

mod bundle;
mod case;
mod catalog;
pub mod command_line;
mod diff;
mod front;
mod known;
mod needs;
mod observation;
mod process;
mod schedule;
mod selection;
mod verdict;

pub use bundle::{Bundle, Files, read_file, write_case, write_file};
pub use case::{Case, Description, Level, Scheduled, embedded};
pub use catalog::{Entry, Tier, export};
pub use command_line::{Output, Whip};
pub use known::KnownFailures;
pub(crate) use observation::Ending;
pub use observation::{canonical, request};
pub use process::{Binary, Process, SEARCH_PATH};
pub use schedule::InstanceSummary;
pub use selection::Selection;
pub use verdict::{Codes, Problem, Verdict};

use crate::adapter;
use observation::Observation;
use std::sync::Arc;
use whip_core::ir::Program;
use whip_core::kernel::Kernel;

impl Case {
    /// Runs the case, on a kernel if it has a schedule and otherwise through the command line.
    pub fn examine(
        &self,
        whip: &mut dyn Whip,
        kernel: impl Fn(Arc<Program>) -> Box<dyn Kernel>,
        codes: Codes,
    ) -> Verdict {
        if self.description.schedule.is_empty() {
            self.verdict(command_line::observe(self, whip), codes)
        } else {
            self.verdict(schedule::observe(self, &kernel), codes)
        }
    }

    /// Runs the case, and demands our own diagnostic codes. The error says what went otherwise than
    /// the case expects.
    pub fn judge(
        &self,
        whip: &mut dyn Whip,
        kernel: impl Fn(Arc<Program>) -> Box<dyn Kernel>,
    ) -> Result<(), String> {
        self.examine(whip, kernel, Codes::Exact).into_result()
    }

    /// The `expect` that this run of the case meets, with all that a case can ask of such a run.
    pub fn observed(
        &self,
        whip: &mut dyn Whip,
        kernel: impl Fn(Arc<Program>) -> Box<dyn Kernel>,
    ) -> Result<serde_json::Value, String> {
        let seen = match self.description.schedule.is_empty() {
            true => command_line::observe(self, whip),
            false => schedule::observe(self, &kernel),
        };
        seen.map(|seen| seen.as_expectation(&self.description.expect))
    }

    /// The program keeps its own name, since an included file may name it in turn.
    pub fn file_name(&self) -> String {
        format!("{}.whip", self.name.rsplit('/').next().unwrap_or_default())
    }

    /// Whether all that it expects is a compiler's answer.
    pub fn is_about_checking(&self) -> bool {
        let expect = &self.description.expect;
        expect.error.is_some() || expect.warning.is_some() || expect.check.is_some()
    }

    /// Judges such a case by an adapter's answer.
    pub fn examine_check(&self, answer: adapter::Verdict, codes: Codes) -> Verdict {
        let seen = match answer.accepted {
            true => Observation::Accepted(answer.warnings),
            false => Observation::Rejected(answer.errors),
        };
        self.verdict(Ok(seen), codes)
    }

    /// Judges a case that is run, by how its instance ended.
    pub(crate) fn examine_ending(&self, ending: Ending) -> Verdict {
        self.verdict(Ok(Observation::Ran(ending)), Codes::Any)
    }

    fn verdict(&self, seen: Result<Observation, String>, codes: Codes) -> Verdict {
        seen.map_or_else(Verdict::failed, |seen| seen.verdict(&self.description.expect, codes))
    }
}
