//! What a run of the suite came to. Its JSON form is the one that `docs/implementer/conformance.md` describes.

pub mod campaign;
mod html;
mod junit;

use crate::features::Feature;
use crate::gate::Gates;
use crate::judge::{RULE_LINK, links};
use crate::runner::Implementation;
use crate::suite::{Entry, KnownFailures, Level, Problem, Tier, Verdict};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;
use whip_core::semantic_rule::SemanticRule;

const REPORT_VERSION: u32 = 1;

/// One case, as it went on each kernel.
pub struct Judged<'a> {
    pub entry: &'a Entry,
    pub verdicts: Vec<(&'static str, Verdict)>,
    pub took: Duration,
    /// The command that runs this case alone.
    pub rerun: String,
}

#[derive(Serialize)]
pub struct Report<'a> {
    report_version: u32,
    /// Whether the run passes: no case failed or passed against expectation, and no gate is shut.
    pub ok: bool,
    /// Each reason why too little was judged for the run to pass.
    pub gates: Vec<String>,
    /// The features of an adapter.
    pub declared: Option<BTreeSet<Feature>>,
    /// The binary or the adapter's command, as it was given, or else the kernels.
    pub implementation: String,
    pub kernels: Vec<&'static str>,
    #[serde(flatten)]
    pub total: Counts,
    pub groups: Vec<Group>,
    pub features: Vec<FeatureRow>,
    /// The features of the cases that ran which our runtime served on an adapter's behalf.
    pub served_by_runtime: BTreeSet<Feature>,
    /// The failures that are not listed as known. A case appears once for each kernel that fails it.
    pub failures: Vec<Failure<'a>>,
    pub known_failures: Vec<Failure<'a>>,
    /// The names among the known failures that no case has.
    pub unknown_names: Vec<String>,
    pub results: Vec<CaseResult<'a>>,
    /// Whether a signal ended the run, so that it has only the cases that had finished.
    pub interrupted: bool,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Counts {
    pub cases: usize,
    /// A case passes if it does on every kernel.
    pub passed: usize,
    pub failed: usize,
    pub known: usize,
    pub unexpected_passes: usize,
    pub skipped: usize,
}

#[derive(Serialize)]
pub struct Group {
    pub tier: Tier,
    pub level: Level,
    #[serde(flatten)]
    pub counts: Counts,
}

/// The cases of one tier that need a feature.
#[derive(Serialize)]
pub struct FeatureRow {
    tier: Tier,
    /// `None` for the cases that need none.
    feature: Option<Feature>,
    description: &'static str,
    required: Counts,
    extension: Counts,
}

#[derive(Serialize)]
pub struct Failure<'a> {
    pub case: &'a str,
    pub about: &'a str,
    pub tier: Tier,
    pub level: Level,
    pub kernel: &'static str,
    #[serde(flatten)]
    pub problem: Problem,
    pub rerun: String,
}

#[derive(Serialize)]
pub struct CaseResult<'a> {
    #[serde(flatten)]
    pub listed: Listed<'a>,
    pub outcome: Outcome,
    /// Why it was skipped, or which other diagnostic code it passed with.
    pub note: Option<String>,
    seconds: f64,
    #[serde(skip)]
    entry: &'a Entry,
}

/// What is known of a case before it runs.
#[derive(Serialize)]
pub struct Listed<'a> {
    pub case: &'a str,
    pub about: &'a str,
    pub tier: Tier,
    pub level: Level,
    pub features: &'a BTreeSet<Feature>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    Known,
    UnexpectedPass,
    Skipped,
}

impl<'a> From<&'a Entry> for Listed<'a> {
    fn from(entry: &'a Entry) -> Self {
        let (case, about, features) = (entry.name(), entry.about(), entry.features());
        Self { case, about, tier: entry.tier(), level: entry.level(), features }
    }
}

impl<'a> Judged<'a> {
    pub fn problems(&self) -> impl Iterator<Item = (&'static str, &Problem)> {
        self.verdicts.iter().filter_map(|(kernel, verdict)| match verdict {
            Verdict::Failed(problem) => Some((*kernel, problem)),
            _ => None,
        })
    }

    pub fn is_skipped(&self) -> bool {
        self.verdicts.iter().all(|(_, verdict)| matches!(verdict, Verdict::Skipped(_)))
    }

    fn pinned_rules(&self) -> impl Iterator<Item = SemanticRule> {
        let names = self.entry.case.description.rules.iter().map(|it| it.trim_start_matches('!'));
        names.filter_map(|name| SemanticRule::ALL.iter().copied().find(|it| it.name() == name))
    }

    fn failures(&self) -> impl Iterator<Item = Failure<'a>> {
        let Listed { case, about, tier, level, .. } = self.entry.into();
        self.problems().map(move |(kernel, problem)| {
            let (mut problem, rerun) = (problem.clone(), self.rerun.clone());
            // The judge's own links are nearer to the fault than those of the case.
            if !problem.problem.contains(RULE_LINK) {
                problem.problem += &links(self.pinned_rules());
            }
            Failure { case, about, tier, level, kernel, problem, rerun }
        })
    }

    fn result(&self, is_known: bool) -> CaseResult<'a> {
        let outcome = match (self.problems().next(), is_known) {
            _ if self.is_skipped() => Outcome::Skipped,
            (None, false) => Outcome::Passed,
            (None, true) => Outcome::UnexpectedPass,
            (Some(_), false) => Outcome::Failed,
            (Some(_), true) => Outcome::Known,
        };
        let note = self.verdicts.iter().find_map(|(_, verdict)| match verdict {
            Verdict::OtherCode(note) | Verdict::Skipped(note) => Some(note.clone()),
            _ => None,
        });
        let (entry, seconds) = (self.entry, self.took.as_millis() as f64 / 1000.0);
        CaseResult { listed: entry.into(), outcome, note, seconds, entry }
    }
}

impl Counts {
    fn add(&mut self, outcome: Outcome) {
        self.cases += 1;
        *match outcome {
            Outcome::Passed => &mut self.passed,
            Outcome::Failed => &mut self.failed,
            Outcome::Known => &mut self.known,
            Outcome::UnexpectedPass => &mut self.unexpected_passes,
            Outcome::Skipped => &mut self.skipped,
        } += 1;
    }
}

impl<'a> Report<'a> {
    /// `all` is every case that there is, whether it was selected or not.
    pub fn new(
        implementation: &Implementation,
        judged: &[Judged<'a>],
        known: &KnownFailures,
        gates: &Gates,
        all: &[Entry],
    ) -> Self {
        let (mut results, mut failures, mut known_failures) = (vec![], vec![], vec![]);
        for case in judged {
            let is_known = known.lists(case.entry.name());
            results.push(case.result(is_known));
            if is_known { &mut known_failures } else { &mut failures }.extend(case.failures());
        }
        let mut total = Counts::default();
        results.iter().for_each(|result| total.add(result.outcome));
        let unknown = known.names().filter(|name| all.iter().all(|entry| entry.name() != *name));
        let gates = gates.of_run(total, implementation.declared(), known);
        Self {
            report_version: REPORT_VERSION,
            ok: total.failed + total.unexpected_passes == 0 && gates.is_empty(),
            gates,
            declared: implementation.declared().map(|it| it.features.clone()),
            implementation: implementation.name(),
            kernels: judged.iter().take(1).flat_map(|it| &it.verdicts).map(|it| it.0).collect(),
            total,
            groups: groups(&results),
            features: matrix(&results),
            served_by_runtime: served_by_runtime(judged),
            failures,
            known_failures,
            unknown_names: unknown.map(String::from).collect(),
            results,
            interrupted: false,
        }
    }

    pub fn cut_short(self, interrupted: bool) -> Self {
        Self { ok: self.ok && !interrupted, interrupted, ..self }
    }

    pub fn with_outcome(&self, outcome: Outcome) -> impl Iterator<Item = &CaseResult<'a>> {
        self.results.iter().filter(move |result| result.outcome == outcome)
    }

    /// The cases that were skipped for each reason.
    pub fn skipped(&self) -> BTreeMap<&str, Vec<&'a str>> {
        let mut reasons = BTreeMap::<_, Vec<_>>::new();
        for CaseResult { note, listed, .. } in self.with_outcome(Outcome::Skipped) {
            reasons.entry(note.as_deref().unwrap_or_default()).or_default().push(listed.case);
        }
        reasons
    }

    /// The cases that passed with a diagnostic code other than ours.
    pub fn other_codes(&self) -> Vec<&CaseResult<'a>> {
        self.with_outcome(Outcome::Passed).filter(|result| result.note.is_some()).collect()
    }
}

fn served_by_runtime(judged: &[Judged]) -> BTreeSet<Feature> {
    let is_on_adapter = |case: &&Judged| case.verdicts.iter().any(|it| it.0 == "adapter");
    let ran = judged.iter().filter(is_on_adapter).filter(|case| !case.is_skipped());
    ran.flat_map(|case| case.entry.features())
        .copied()
        .filter(|it| it.is_outside_the_kernel())
        .collect()
}

fn groups(results: &[CaseResult]) -> Vec<Group> {
    let mut groups = BTreeMap::<_, Counts>::new();
    for CaseResult { listed, outcome, .. } in results {
        groups.entry((listed.tier, listed.level)).or_default().add(*outcome);
    }
    groups.into_iter().map(|((tier, level), counts)| Group { tier, level, counts }).collect()
}

fn matrix(results: &[CaseResult]) -> Vec<FeatureRow> {
    let mut rows = BTreeMap::<_, [Counts; 2]>::new();
    for CaseResult { listed, outcome, .. } in results {
        let base = listed.features.is_empty().then_some(None);
        for feature in listed.features.iter().copied().map(Some).chain(base) {
            let column = usize::from(listed.level == Level::Extension);
            rows.entry((listed.tier, feature)).or_default()[column].add(*outcome);
        }
    }
    let row = |((tier, feature), [required, extension]): ((_, Option<Feature>), [Counts; 2])| {
        let description = feature.map_or("Cases that need no feature", Feature::description);
        FeatureRow { tier, feature, description, required, extension }
    };
    rows.into_iter().map(row).collect()
}
