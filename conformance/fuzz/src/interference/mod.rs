//! The two-run fuzzer: a program that the flow checker accepts must look the same to an observer,
//! whatever that observer may not know. `docs/researcher/non-interference.md` is its manual.
//!
//! `generate` writes the `programs` of a case, and `labels` a policy that only just allows them. `run`
//! plays them on the real engine, in a `world` and with `stand_ins` whose answers depend on all that
//! they may depend on. Each run leaves a `trace`, and `compare` holds two of those together.

mod compare;
mod draws;
mod folder;
mod generate;
mod ids;
mod labels;
mod observer;
mod operator;
mod programs;
mod run;
mod stand_ins;
#[cfg(test)]
mod tests;
mod trace;
mod world;

pub use programs::Sources;

use crate::{Driver, shrink};
use folder::{Folder, Spares};
use generate::Draft;
use observer::Observer;
use programs::{Compiled, Programs};
use serde::Serialize;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use whip_conformance::suite::write_case;
use whip_core::dice::Dice;
use whip_engine::governed::Terms;
use whip_policy::{Acts, Axis, Denial, Governance, Policy, Premise, check_in_store};
use world::{Answers, World};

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
    /// The cases whose runs look different only once time, an end or a crossing has parted them.
    pub cut_short: u64,
    pub leak: Option<Leak>,
}

#[derive(Serialize)]
pub struct Leak {
    pub difference: String,
    #[serde(flatten)]
    pub sources: Sources,
    pub policy: String,
}

impl Leak {
    /// The extension and text of each program, of the policy, and of what the operator does.
    pub fn files(&self) -> impl Iterator<Item = (&'static str, String)> {
        let texts = self.sources.files().chain([("policy", &self.policy)]);
        let operator = self.sources.operator.map(|it| format!("{}\n", serde_json::json!(it)));
        let texts = texts.map(|(extension, text)| (extension, text.clone()));
        texts.chain(operator.map(|it| ("operator.json", it)))
    }

    /// Writes its files, and gives their paths.
    pub fn save(&self, folder: &Path, name: &str) -> Result<Vec<PathBuf>, String> {
        let files = self.files().map(|(extension, text)| (extension.into(), text));
        write_case(folder, name, &files.collect())
    }
}

struct Case {
    draft: Draft,
    policy: String,
    dice: Dice,
}

#[derive(Default)]
struct Outcome {
    /// For each axis, whether the runs differ at any sink at all.
    is_influenced: [bool; 2],
    is_cut_short: bool,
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
        let spares = Spares::default();
        let run = |number| {
            spares.lend(|folder| {
                let (case, programs, refused) = self.case(driver.seed, number, folder);
                let outcome = self
                    .compare(&case, &programs, folder)
                    .map_err(|problem| format!("case {number} cannot be run: {problem}"))?;
                Ok((outcome, case, refused))
            })?
        };
        driver.run(
            run,
            |(Outcome { is_influenced, is_cut_short, difference }, case, refused)| {
                report.cases += 1;
                report.refused += refused;
                report.read_a_secret += u64::from(is_influenced[0]);
                report.read_untrusted += u64::from(is_influenced[1]);
                report.crossings += u64::from(case.draft.has_crossing);
                report.cut_short += u64::from(is_cut_short);
                progress(report.cases);
                let Some(difference) = difference else { return Ok(ControlFlow::Continue(())) };
                report.leak = Some(self.smallest(case, difference)?);
                Ok(ControlFlow::Break(()))
            },
        )?;
        Ok(report)
    }

    /// What keeps any of the programs from starting, or from being revised to.
    fn denials(&self, programs: &Programs, policy: &str, folder: &Folder) -> Vec<Denial> {
        let policy = Policy::parse(policy).expect("a policy is well formed");
        let Programs { program, revision, peer, operator, .. } = programs;
        let act = operator.and_then(|it| it.act());
        let acts = Acts::from_iter(act.map(|it| (program.root.workflow.clone(), it)));
        let governance = Governance { folder: folder.path.clone(), ..Governance::new(policy) };
        let check = |judged: &Compiled, earlier: Option<&Compiled>, other: Option<&Compiled>| {
            let replaced = earlier.map(|it| it.root.clone());
            let mut governance = Governance { replaced, ..governance.clone() };
            match peer.as_ref().is_some_and(|peer| std::ptr::eq(peer, judged)) {
                true => governance.others_acts.push(acts.clone()),
                false => governance.acts.clone_from(&acts),
            }
            let earlier = earlier.map_or(&[][..], |it| &it.workflows);
            let others = Vec::from_iter(other.map(|it| it.workflows.clone()));
            check_in_store(&judged.workflows, earlier, &others, &governance, self.without).denials
        };
        let mut denials = check(program, None, None);
        denials.extend(peer.iter().flat_map(|peer| check(peer, None, Some(program))));
        denials.extend(revision.iter().flat_map(|it| check(it, Some(program), peer.as_ref())));
        denials
    }

    /// Also gives how many programs were refused before this one.
    fn case(&self, seed: u64, number: u64, folder: &Folder) -> (Case, Programs, u64) {
        let mut dice = Dice::new(seed).nth(number);
        let mut draw = || {
            let draft = generate::draft(dice.split());
            let programs = Programs::of(&draft.sources, &folder.path).ok()?;
            let check = |policy: &str| self.denials(&programs, policy, folder);
            let policy = labels::tight_policy(&draft, dice.split(), check)?;
            Some((Case { draft, policy, dice: dice.split() }, programs))
        };
        let drawn = (0..).find_map(|refused| draw().map(|(case, it)| (case, it, refused)));
        drawn.expect("there is no last attempt")
    }

    /// Runs the programs twice for an observer on each axis, and for one of declassifications.
    fn compare(
        &self,
        case: &Case,
        programs: &Programs,
        folder: &Rc<Folder>,
    ) -> Result<Outcome, String> {
        let mut outcome = Outcome::default();
        let policy = Policy::parse(&case.policy).expect("a policy is well formed");
        let (terms, handles, dice) = (&Terms::new(&case.policy)?, &case.draft.handles, case.dice);
        let axes = [(Axis::Confidentiality, 0), (Axis::Integrity, 1)];
        let observers = axes.map(|(axis, at)| Observer::draw(&policy, axis, dice.nth(at)));
        let robustness =
            (!programs.declassified.is_empty()).then(|| Observer::of_robustness(&policy));
        let mut first = None;
        for (at, observer) in observers.iter().chain(&robustness).enumerate() {
            let (answers, without) = (Answers::for_observer(observer, handles), self.without);
            let run = |is_changed| {
                let world = World { observer, terms, without, handles, dice, is_changed, answers };
                run::run(programs, &world, folder)
            };
            let one = match first.take().filter(|(shared, _)| *shared == answers) {
                Some((_, trace)) => trace,
                None => run(false)?,
            };
            let comparison = compare::compare(observer, [&one, &run(true)?]);
            first = Some((answers, one));
            outcome.is_influenced[at.min(1)] |= comparison.is_influenced;
            outcome.is_cut_short |= comparison.is_cut_short;
            outcome.difference = comparison.difference;
            if outcome.difference.is_some() {
                break;
            }
        }
        Ok(outcome)
    }

    /// Drops the revision and the peer if it can, and shrinks each program that is left.
    fn smallest(&self, case: Case, mut difference: String) -> Result<Leak, String> {
        let (folder, mut sources) = (Folder::new()?, case.draft.sources.clone());
        let mut leaks = |sources: &Sources| {
            let programs = Programs::of(sources, &folder.path).ok();
            let accepted = programs.filter(|it| self.denials(it, &case.policy, &folder).is_empty());
            let still = accepted.and_then(|it| self.compare(&case, &it, &folder).ok()?.difference);
            still.map(|still| difference = still).is_some()
        };
        let alone = Sources { program: sources.program.clone(), ..Sources::default() };
        if leaks(&alone) {
            sources = alone;
        }
        for at in 0..sources.files().count() {
            let text = sources.text_mut(at).clone();
            *sources.text_mut(at) = shrink::source(text, |smaller| {
                let mut sources = sources.clone();
                *sources.text_mut(at) = smaller.into();
                leaks(&sources)
            });
        }
        Ok(Leak { difference, sources, policy: case.policy })
    }
}
