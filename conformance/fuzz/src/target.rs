//! What a campaign needs from the thing that it tests.

use crate::campaign::{Cause, Marks};
use crate::front::Sent;
use std::cell::Cell;
use std::path::Path;
use whip_conformance::differential::{DivergenceKind, Exercised};
use whip_conformance::interrupt;
use whip_conformance::suite::Files;

pub trait Target: Sync {
    type Case: Clone + Send + Sync;

    /// Makes and runs the case of this number. An error is the fuzzer's own, and ends the campaign.
    fn fresh(&self, seed: u64, number: u64) -> Result<(Self::Case, Verdict), String>;

    fn run(&self, case: &Self::Case) -> Result<Verdict, String>;

    /// How many cases in a row have the same program. One thread runs them, so it is compiled once.
    fn rounds(&self) -> u64 {
        1
    }

    /// How many of its cases were texts for a front end, if it has one.
    fn texts(&self) -> Option<Sent> {
        None
    }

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

pub struct Reproducer {
    pub files: Files,
    /// Whether the target fails it as a suite case, which compares only how a run ends.
    pub fails_conform: bool,
}

/// What one run showed.
pub struct Verdict {
    pub fault: Option<Fault>,
    pub(crate) exercised: Exercised,
    pub(crate) marks: Marks,
    pub(crate) nontrivial: bool,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: DivergenceKind,
    pub(crate) symptom: String,
    pub report: String,
    /// The rule that it concerns, if that is known.
    pub(crate) rule: Option<String>,
}

impl Fault {
    pub(crate) fn new(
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
    pub(crate) fn new(runs: u64) -> Self {
        Self(Cell::new(runs))
    }

    /// What is left, for runs that are this many times cheaper.
    pub(crate) fn times(&self, factor: u64) -> Self {
        Self::new(self.0.get().saturating_mul(factor))
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.0.get() == 0 || interrupt::is_pending()
    }

    /// Pays for a run, and says whether it shows `wanted`. A hang costs more, as it takes longer.
    pub(crate) fn shows(&self, wanted: &Fault, run: impl FnOnce() -> Option<Fault>) -> bool {
        let Some(left) = self.0.get().checked_sub(1) else { return false };
        let fault = run();
        let hangs = fault.as_ref().is_some_and(|it| it.kind == DivergenceKind::Unanswered);
        self.0.set(if hangs { left / 2 } else { left });
        fault.is_some_and(|fault| fault.symptom == wanted.symptom)
    }
}
