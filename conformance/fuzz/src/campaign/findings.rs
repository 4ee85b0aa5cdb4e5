//! What a campaign has found so far, by cause.

use super::cause::Cause;
use crate::Report;
use crate::target::Verdict;
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use whip_conformance::differential::DivergenceKind;
use whip_core::semantic_rule::SemanticRule;

#[derive(Debug, Default, Serialize)]
pub struct Findings {
    /// Its cases include those of the corpus.
    #[serde(flatten)]
    pub report: Report,
    pub corpus: CorpusCounts,
    /// The causes are sorted by name.
    pub causes: Vec<Found>,
    /// How many cases each mute took.
    pub muted: BTreeMap<Cause, u64>,
    #[serde(skip)]
    reached: BTreeSet<CoveragePoint>,
}

#[derive(Debug, Default, Serialize)]
pub struct CorpusCounts {
    pub replayed: u64,
    pub added: u64,
    /// Why each case that could not be loaded was passed over.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub skipped: BTreeSet<String>,
}

/// A cause, and its smallest reproducer.
#[derive(Debug, Serialize)]
pub struct Found {
    pub cause: Cause,
    pub cases: u64,
    pub kind: DivergenceKind,
    pub report: String,
    pub source: String,
    pub path: PathBuf,
    pub fails_conform: bool,
    /// All that were written for it.
    #[serde(skip)]
    pub(super) files: Vec<PathBuf>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum CoveragePoint {
    /// A semantic rule, and the order of magnitude of how often it applied.
    Rule(usize, u32),
    /// Two marks in one case.
    Pair(&'static str, &'static str),
}

impl Findings {
    pub(super) fn new(seed: u64, mutes: &[Cause]) -> Self {
        let muted = mutes.iter().map(|cause| (cause.clone(), 0)).collect();
        Self { report: Report::new(seed, SemanticRule::ALL), muted, ..Self::default() }
    }

    /// Notes what a case reached, and says whether any of that is new.
    pub(super) fn reach(&mut self, Verdict { exercised, marks, .. }: &Verdict) -> bool {
        let rules = exercised.iter().enumerate();
        let rules = rules.filter_map(|(at, it)| Some(CoveragePoint::Rule(at, it.checked_ilog(4)?)));
        let pairs = marks
            .iter()
            .flat_map(|one| marks.range(*one..).map(|two| CoveragePoint::Pair(one, two)));
        let before = self.reached.len();
        self.reached.extend(rules.chain(pairs));
        self.reached.len() > before
    }

    pub(super) fn mute(&mut self, seen: &Cause) -> bool {
        let mute = self.muted.iter_mut().find(|(mute, _)| mute.covers(seen));
        mute.map(|(_, count)| *count += 1).is_some()
    }

    /// Counts a case under a cause that explains it, if there is one yet.
    pub(super) fn attribute(&mut self, seen: &Cause) -> Option<&mut Found> {
        let found = self.causes.iter_mut().find(|found| found.cause.covers(seen))?;
        found.cases += 1;
        self.report.divergences += 1;
        Some(found)
    }

    /// Adds a cause. Those that it explains were its special cases: gives their files.
    pub(super) fn add(&mut self, mut found: Found) -> Vec<PathBuf> {
        let mut obsolete = vec![];
        for special in self.causes.extract_if(.., |it| found.cause.covers(&it.cause)) {
            found.cases += special.cases;
            obsolete.extend(special.files);
        }
        self.report.divergences += 1;
        self.causes.push(found);
        self.causes.sort_by(|left, right| left.cause.cmp(&right.cause));
        obsolete
    }
}
