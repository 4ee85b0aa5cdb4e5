//! The tier `faults`, which judges a whole runtime through its command line.
//!
//! A case has a workload, whose commands note each of their own runs, and a schedule of faults.
//! The harness carries that out on real processes and records a history. The checker is a pure
//! function of the history. `docs/implementer/faults.md` describes all four.

mod check;
mod harness;
mod history;
mod processes;
mod schedule;
mod violation;

pub use harness::examine;
pub use schedule::Step;

use crate::suite::Bundle;
use include_dir::{Dir, include_dir};

/// Each folder holds the cases of the workload `FOLDER.whip`.
static CASES: Dir = include_dir!("$CARGO_MANIFEST_DIR/faults");

/// Why a kernel or an adapter cannot take such a case.
pub const NEEDS_A_BINARY: &str = "faults are put to a whole runtime, so they need --whip";

pub fn embedded() -> Vec<Bundle> {
    let text = |file: &include_dir::File| file.contents_utf8().expect("it is UTF-8").to_string();
    let cases = CASES.dirs().flat_map(|folder| {
        let workload = CASES.get_file(folder.path().with_extension("whip"));
        let workload = workload.expect("each folder has its workload");
        folder.files().map(move |case| Bundle {
            name: format!("faults/{}", case.path().file_stem().unwrap_or_default().display()),
            json: text(case),
            sources: vec![text(workload)],
            files: vec![],
        })
    });
    let mut cases: Vec<_> = cases.collect();
    cases.sort_by(|left, right| left.name.cmp(&right.name));
    cases
}

#[cfg(test)]
mod tests;
