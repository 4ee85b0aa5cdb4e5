//! Any binary with the `whip` command line, as the target of a campaign.
//!
//! A `probe` gets a dry run on the oracle, and then `run` on the binary. The `judge` reads the
//! binary's `log`, and has a `follower` make the same choices.

mod content;
mod dry_run;
mod follower;
mod judge;
mod log;
mod probe;
mod run;

pub(super) use dry_run::Unrunnable;
pub(super) use probe::{Action, Probe};
pub(super) use run::{accepted, broken};

use crate::campaign::marks;
use crate::target::{Budget, Fault, Reproducer, Target, Verdict};
use crate::{generate, shrink};
use std::collections::BTreeSet;
use std::path::Path;
use whip_conformance::differential::{DivergenceKind, optimized};
use whip_conformance::suite::{Binary, Bundle, Case, Files, Whip};
use whip_core::event::{Block, Event};
use whip_core::ir::{Program, Request};
use whip_core::state::Effect;

impl Target for Binary {
    type Case = Probe;

    fn fresh(&self, seed: u64, number: u64) -> Result<(Probe, Verdict), String> {
        let probe = generate::probe(seed, number);
        self.run(&probe).map(|verdict| (probe, verdict))
    }

    fn run(&self, probe: &Probe) -> Result<Verdict, String> {
        let unmade = |error| format!("cannot make a scratch folder: {error}");
        let whip = &mut self.sandbox(&Default::default()).map_err(unmade)?;
        whip.place(Path::new(run::FILE), probe.source.as_bytes()).map_err(unmade)?;
        match probe.dry_run() {
            Ok(dry_run) => {
                let (commits, exercised) = (dry_run.commits, dry_run.exercised);
                let rules = BTreeSet::from_iter(commits.iter().map(|it| &it.0));
                Ok(Verdict {
                    fault: run::valid(whip, probe, dry_run.opening).err(),
                    marks: marks(&probe.source, &exercised),
                    nontrivial: commits.len() >= 3 && rules.len() >= 2,
                    exercised,
                })
            }
            Err(_) => Err(format!(
                "this case cannot be judged, since {}:\n{}",
                probe::UNSUITABLE,
                probe.source
            )),
        }
    }

    fn usual_shrink_runs(&self) -> u64 {
        60
    }

    fn shrink(&self, probe: &Probe, fault: &Fault, budget: &Budget) -> Probe {
        shrink::probe(probe, fault, budget, |probe| self.run(probe).ok()?.fault)
    }

    fn files(&self, probe: &Probe, about: &str) -> Files {
        let dry_run = probe.dry_run().ok().expect("only a case that has run is saved");
        probe.files(about, &dry_run.refused, dry_run.ending)
    }

    fn load(&self, path: &Path) -> Result<Probe, String> {
        Probe::load(path)
    }

    fn reproducer(&self, probe: &Probe, about: &str) -> Reproducer {
        let files = self.files(probe, about);
        let (sources, json) = (vec![probe.source.clone()], files[1].1.clone());
        let case = Case::try_from(Bundle { name: "case".into(), json, sources, files: vec![] });
        let case = case.expect("the fuzzer writes what the suite reads");
        let fails = |mut whip| {
            case.judge(&mut whip as &mut dyn Whip, |it| optimized(it, Default::default())).is_err()
        };
        let fails_conform =
            probe.ends_one_way() && self.sandbox(&Default::default()).is_ok_and(fails);
        Reproducer { files, fails_conform }
    }
}

impl Probe {
    /// Whether its ending is the same for the first, the last and the middle of each choice.
    fn ends_one_way(&self) -> bool {
        let Ok(first) = self.dry_run() else { return true };
        let choices: [fn(usize) -> usize; 2] = [|count| count - 1, |count| count / 2];
        let ending = |choose| Some(self.play(first.opening.clone(), choose)?.ending);
        choices.into_iter().all(|choose| ending(choose).as_ref() == Some(&first.ending))
    }
}

fn differing((symptom, report): (String, String)) -> Fault {
    Fault::new(DivergenceKind::Difference, symptom, report)
}

fn request_of<'a>(program: &'a Program, effect: &Effect) -> &'a Request {
    let rule = program.rules.iter().find(|rule| rule.name == effect.rule);
    let request = rule.and_then(|rule| rule.requests().nth(effect.request.site as usize));
    request.expect("a probe has one program")
}

/// The block that a move committed or discarded.
fn block_of(events: &[Event]) -> Option<&Block> {
    match events.first()? {
        Event::Committed(commit) => Some(&commit.block),
        Event::Discarded { block, .. } => Some(block),
        _ => None,
    }
}
