//! What a hunt needs from the thing that it tests.

use super::cause::Cause;
use crate::fuzz::trial::{DivergenceKind, Exercised};
use std::cell::Cell;
use std::path::Path;

pub trait Target: Sync {
    type Case: Clone + Send + Sync;

    /// Makes and runs the case of this number. An error is the fuzzer's own, and ends the hunt.
    fn fresh(&self, seed: u64, number: u64) -> Result<(Self::Case, Verdict), String>;

    fn run(&self, case: &Self::Case) -> Result<Verdict, String>;

    /// How many runs one shrinking may make, unless the user says.
    fn usual_shrink_runs(&self) -> u64;

    /// The smallest case within the budget that has the same symptom.
    fn shrink(&self, case: &Self::Case, fault: &Fault, budget: &Budget) -> Self::Case;

    /// The files from which `load` reads the case back: each one's extension, and its text.
    fn files(&self, case: &Self::Case, about: &str) -> Files;

    fn load(&self, path: &Path) -> Result<Self::Case, String>;

    /// A case that goes wrong, as a case of the suite.
    fn reproducer(&self, case: &Self::Case, about: &str) -> Reproducer;
}

pub type Files = Vec<(String, String)>;

pub struct Reproducer {
    pub files: Files,
    /// Whether the target fails it as a suite case, which compares only how a run ends.
    pub fails_conform: bool,
}

/// What one run showed.
pub struct Verdict {
    pub fault: Option<Fault>,
    pub(in crate::fuzz) exercised: Exercised,
    pub(in crate::fuzz) marks: super::Marks,
    pub(in crate::fuzz) nontrivial: bool,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: DivergenceKind,
    pub(in crate::fuzz) symptom: String,
    pub report: String,
    /// The rule that it concerns, if that is known.
    pub(in crate::fuzz) rule: Option<String>,
}

impl Fault {
    pub(in crate::fuzz) fn new(
        kind: DivergenceKind,
        symptom: impl Into<String>,
        report: impl Into<String>,
    ) -> Self {
        Self { kind, symptom: symptom.into(), report: report.into(), rule: None }
    }
}

impl Verdict {
    pub fn cause(&self) -> Option<Cause> {
        let symptom = self.fault.as_ref()?.symptom.clone();
        Some(Cause { symptom, marks: self.marks.clone() })
    }
}

/// How many more runs of the target one shrinking may make.
pub struct Budget(Cell<u64>);

impl Budget {
    pub(in crate::fuzz) fn new(runs: u64) -> Self {
        Self(Cell::new(runs))
    }

    pub(in crate::fuzz) fn is_spent(&self) -> bool {
        self.0.get() == 0
    }

    /// Pays for a run, and says whether it shows `wanted`. A hang costs more, as it takes longer.
    pub(in crate::fuzz) fn shows(
        &self,
        wanted: &Fault,
        run: impl FnOnce() -> Option<Fault>,
    ) -> bool {
        let Some(left) = self.0.get().checked_sub(1) else { return false };
        let fault = run();
        let hangs = fault.as_ref().is_some_and(|it| it.kind == DivergenceKind::Unanswered);
        self.0.set(if hangs { left / 2 } else { left });
        fault.is_some_and(|fault| fault.symptom == wanted.symptom)
    }
}
