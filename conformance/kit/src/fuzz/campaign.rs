//! Runs the numbered cases of one seed on every core, and shrinks the first that goes wrong.

use super::case::Case;
use super::checks::Checks;
use super::generate::{Planner, Repertoire};
use super::shrink::shrink;
use super::trial::{self, Divergence, Exercised, Subject, Trial};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;
use whip_core::limits::STACK_BYTES;
use whip_core::semantic_rule::SemanticRule;

/// How many cases in a row a kernel runs on the same programs, which cost far more to make.
const ROUNDS: u64 = 8;

pub struct Campaign<'a> {
    pub seed: u64,
    pub cases: u64,
    pub subject: Subject<'a>,
}

/// A function of the campaign alone, however many threads ran it.
#[derive(Debug, PartialEq, Serialize)]
pub struct Report {
    pub seed: u64,
    /// The cases run, up to and with the first that went wrong.
    pub cases: u64,
    pub divergences: u64,
    /// The cases with at least three firings, of at least two rules.
    pub nontrivial: u64,
    /// How often the oracle applied each semantic rule. Against Maude, only those that it models.
    pub rules: BTreeMap<&'static str, u64>,
    /// Against Maude: how often it applied the equations of each label.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<&'static str, u64>,
    #[serde(skip)]
    pub finding: Option<Finding>,
}

/// A shrunk case, and what goes wrong in it.
#[derive(Debug, PartialEq)]
pub struct Finding {
    pub case: Case,
    pub divergence: Divergence,
}

/// What a report needs from one case.
struct Summary {
    diverged: bool,
    nontrivial: bool,
    exercised: Exercised,
    reached: BTreeMap<String, u64>,
}

impl Campaign<'_> {
    /// Runs cases 1 to `cases`, or to the first that goes wrong. `progress` sees the report grow;
    /// if it last sees a divergence, that case is being shrunk.
    pub fn run(&self, progress: impl Fn(&Report)) -> std::io::Result<Report> {
        self.run_on(thread::available_parallelism()?.get(), progress)
    }

    /// Likewise, on so many threads.
    pub fn run_on(&self, jobs: usize, progress: impl Fn(&Report)) -> std::io::Result<Report> {
        let (rules, labels) = match self.subject {
            Subject::Maude(_) => (whip_maude::rules(), whip_maude::labels()),
            _ => (SemanticRule::ALL, BTreeSet::new()),
        };
        let rules = rules.iter().map(|rule| (rule.name(), 0)).collect();
        let labels = labels.into_iter().map(|label| (label, 0)).collect();
        let mut report = Report {
            seed: self.seed,
            cases: 0,
            divergences: 0,
            nontrivial: 0,
            rules,
            labels,
            finding: None,
        };
        let taken = &AtomicU64::new(0);
        let builder = || thread::Builder::new().stack_size(STACK_BYTES);
        thread::scope(|scope| {
            let (sender, receiver) = channel();
            for sender in std::iter::repeat_n(sender, jobs) {
                builder().spawn_scoped(scope, move || self.work(taken, sender))?;
            }
            for summary in in_order(receiver) {
                report.count(&summary);
                progress(&report);
                if summary.diverged {
                    break;
                }
            }
            if report.divergences > 0 {
                let number = report.cases;
                let shrunk = builder().spawn_scoped(scope, move || shrink(self, number))?.join();
                report.finding = Some(shrunk.unwrap_or_else(|panic| resume_unwind(panic)));
            }
            Ok(report)
        })
    }

    /// How many programs were generated for so many cases, not counting those that they revise to.
    pub fn programs(&self, cases: u64) -> u64 {
        cases.div_ceil(self.rounds())
    }

    fn rounds(&self) -> u64 {
        if matches!(self.subject, Subject::Kernel(_)) { ROUNDS } else { 1 }
    }

    pub(super) fn planner(&self) -> Planner {
        let repertoire = match self.subject {
            Subject::Kernel(_) | Subject::Adapter(_) => Repertoire::Full,
            Subject::CoreKernel(_) => Repertoire::Core,
            Subject::Maude(_) => Repertoire::Basic,
        };
        let mut planner = Planner::new(self.seed, repertoire);
        planner.rounds = self.rounds();
        planner
    }

    /// Runs the cases that no other thread has taken, for as long as their results are wanted.
    fn work(&self, taken: &AtomicU64, results: Sender<(u64, Summary)>) {
        let planner = self.planner();
        let firsts = std::iter::repeat_with(|| taken.fetch_add(planner.rounds, Relaxed) + 1);
        for first in firsts.take_while(|first| *first <= self.cases) {
            let mut plan = planner.plan(first);
            let mut case = plan.case();
            for number in (first..=self.cases).take(planner.rounds as usize) {
                let checks = Checks::sampled(self.seed, number);
                let trial = trial::run_with(checks, &case, &mut plan.schedule(), self.subject);
                if results.send((number, Summary::of(trial))).is_err() {
                    return;
                }
                plan.advance(&mut case);
            }
        }
    }
}

/// The results by case number, whichever thread finishes first.
fn in_order(results: Receiver<(u64, Summary)>) -> impl Iterator<Item = Summary> {
    let mut early = BTreeMap::new();
    (1..).map_while(move |number| {
        while !early.contains_key(&number) {
            early.extend([results.recv().ok()?]);
        }
        early.remove(&number)
    })
}

impl Summary {
    fn of(trial: Trial) -> Self {
        let (diverged, nontrivial) = (trial.divergence.is_some(), trial.is_nontrivial());
        Self { diverged, nontrivial, exercised: trial.exercised, reached: trial.reached }
    }
}

impl Report {
    fn count(&mut self, case: &Summary) {
        self.cases += 1;
        self.divergences += u64::from(case.diverged);
        self.nontrivial += u64::from(case.nontrivial);
        for (rule, count) in SemanticRule::ALL.iter().zip(case.exercised) {
            self.rules.entry(rule.name()).and_modify(|total| *total += count);
        }
        for (label, count) in &mut self.labels {
            *count += case.reached.get(*label).unwrap_or(&0);
        }
    }
}
