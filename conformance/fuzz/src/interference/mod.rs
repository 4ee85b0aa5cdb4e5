//! The two-run fuzzer: a program that the flow checker accepts must look the same to an observer,
//! whatever that observer may not know. `docs/researcher/non-interference.md` is its manual.
//!
//! `generate` writes a program and `labels` a policy that only just allows it. `run` plays it in an
//! `environment` whose answers depend on all that they may depend on.

mod environment;
mod generate;
mod labels;
mod observer;
mod run;

use crate::{Driver, shrink};
use environment::Environment;
use observer::Observer;
use run::{Observation, Prepared};
use serde::Serialize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use whip_conformance::dice::Dice;
use whip_conformance::suite::write_case;
use whip_core::ir::Workflow;
use whip_policy::{Axis, Governance, Premise, Verdict};

/// The flow checker, as the fuzzer's target.
pub struct Checker {
    /// A rule that the checker is to do without.
    pub without: Option<Premise>,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub seed: u64,
    /// Each is one accepted program, up to the first that leaks.
    pub cases: u64,
    /// The programs that were drawn and are no case, since no policy was found for them.
    pub refused: u64,
    /// The cases in which a secret changed what went to some sink that may have it.
    pub read_a_secret: u64,
    /// The cases in which an untrusted input changed what went to some sink that may have it.
    pub read_untrusted: u64,
    pub crossings: u64,
    pub leak: Option<Leak>,
}

#[derive(Serialize)]
pub struct Leak {
    pub difference: String,
    pub source: String,
    pub policy: String,
}

impl Leak {
    /// Writes the program and its policy, and gives their paths in that order.
    pub fn save(&self, folder: &Path, name: &str) -> Result<Vec<PathBuf>, String> {
        let files = [("whip", &self.source), ("policy", &self.policy)];
        write_case(
            folder,
            name,
            &files.map(|(extension, text)| (extension.into(), text.clone())).into(),
        )
    }
}

struct Case {
    source: String,
    workflows: Vec<Workflow>,
    policy: String,
    governance: Governance,
    has_crossing: bool,
    dice: Dice,
}

#[derive(Default)]
struct Comparison {
    /// For each axis, whether the runs differ at any sink at all.
    is_influenced: [bool; 2],
    difference: Option<String>,
}

impl Checker {
    /// Runs the driver's cases up to the first that leaks, and shrinks that one. `progress` is told
    /// how many have run.
    pub fn first_leak(
        &self,
        driver: Driver,
        progress: impl Fn(u64) + Sync,
    ) -> Result<Report, String> {
        let mut report = Report { seed: driver.seed, ..Report::default() };
        let run = |number| {
            let (case, refused) = self.case(driver.seed, number);
            Ok((case.compare(&case.workflows), case, refused))
        };
        driver.run(run, |(Comparison { is_influenced, difference }, case, refused)| {
            report.cases += 1;
            report.refused += refused;
            report.read_a_secret += u64::from(is_influenced[0]);
            report.read_untrusted += u64::from(is_influenced[1]);
            report.crossings += u64::from(case.has_crossing);
            progress(report.cases);
            report.leak = difference.map(|difference| self.smallest(case, difference));
            Ok(if report.leak.is_some() {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            })
        })?;
        Ok(report)
    }

    fn check(&self, workflows: &[Workflow], governance: &Governance) -> Verdict {
        match self.without {
            Some(premise) => whip_policy::check_without(premise, workflows, governance),
            None => whip_policy::check(workflows, governance),
        }
    }

    /// Also gives how many programs were refused before this one.
    fn case(&self, seed: u64, number: u64) -> (Case, u64) {
        let mut dice = Dice::new(seed).nth(number);
        let mut draw = || {
            let draft = generate::draft(dice.split());
            let workflows = whip_compiler::workflows(&draft.source).ok()?;
            let check = |governance: &Governance| self.check(&workflows, governance).denials;
            let (policy, governance) = labels::tight_policy(&draft, dice.split(), check)?;
            let (source, has_crossing) = (draft.source, draft.has_crossing);
            Some(Case { source, workflows, policy, governance, has_crossing, dice: dice.split() })
        };
        (0..).find_map(|refused| Some((draw()?, refused))).expect("there is no last attempt")
    }

    fn smallest(&self, case: Case, mut difference: String) -> Leak {
        let source = shrink::source(case.source.clone(), |source| {
            let workflows = whip_compiler::workflows(source).ok();
            let accepted =
                workflows.filter(|it| self.check(it, &case.governance).denials.is_empty());
            let still = accepted.and_then(|workflows| case.compare(&workflows).difference);
            still.map(|still| difference = still).is_some()
        });
        Leak { difference, source, policy: case.policy }
    }
}

impl Case {
    fn compare(&self, workflows: &[Workflow]) -> Comparison {
        let (mut comparison, Some(prepared)) = (Comparison::default(), Prepared::of(workflows))
        else {
            return Comparison::default();
        };
        for (at, axis) in [Axis::Confidentiality, Axis::Integrity].into_iter().enumerate() {
            let observer = Observer::draw(&self.governance.policy, axis, self.dice.nth(at as u64));
            let [one, other] = [1, 2].map(|side| {
                let (observer, dice, only_contents_differ) =
                    (&observer, self.dice, self.has_crossing);
                prepared.run(&Environment { observer, dice, side, only_contents_differ })
            });
            let (Some(one), Some(other)) = (one, other) else { continue };
            comparison.is_influenced[at] = one != other;
            let [one, other] = [&one, &other].map(|all| observer.view(all));
            if one != other {
                comparison.difference = Some(describe(&observer, &one, &other));
                break;
            }
        }
        comparison
    }
}

fn describe(observer: &Observer, one: &[&Observation], other: &[&Observation]) -> String {
    let only = |own: &[&Observation], theirs: &[&Observation]| {
        let count = |all: &[&Observation], it| all.iter().filter(|each| **each == it).count();
        let extra = own.iter().find(|it| count(own, **it) > count(theirs, **it));
        extra.map_or("nothing more".into(), |it| format!("`{}` gets {}", it.sink, it.payload))
    };
    let (first, second) = (only(one, other), only(other, one));
    format!("{observer} can tell two runs apart\n  in one:       {first}\n  in the other: {second}")
}
