//! A campaign goes on after a finding, on any target, and groups what it finds by cause.

mod cause;
mod findings;
mod marks;

pub use cause::Cause;
pub(super) use cause::gist;
pub use findings::{Findings, Found};
pub(super) use marks::{Marks, applied_marks, marks, written_marks};

use crate::Driver;
use crate::target::{Budget, Fault, Reproducer, Target, Verdict};
use std::collections::BTreeSet;
use std::fs;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};
use whip_conformance::interrupt;
use whip_conformance::suite::write_case;

/// The folder, below that of the findings, of those that are not suite cases as they stand. It is
/// hidden, so that `whip conform --cases` passes over it.
pub const REPLAYS: &str = ".replay";

/// The folder, hidden likewise, of the reproducers that another cause explains.
const VARIANTS: &str = ".variants";

pub enum Progress<'a> {
    /// A case has ended.
    Ran(&'a Findings),
    /// A cause is new, or has taken the place of these.
    Found(&'a Found, Vec<&'a Cause>),
}

pub struct Campaign {
    pub driver: Driver,
    /// How many runs of the target one shrinking may make.
    pub shrink_runs: Option<u64>,
    pub corpus: Option<PathBuf>,
    pub mutes: Vec<Cause>,
    pub out: PathBuf,
    /// Whether the first cause that is not muted ends it.
    pub fail_fast: bool,
}

struct Running<'a, T> {
    campaign: &'a Campaign,
    target: &'a T,
    findings: Mutex<Findings>,
    /// A campaign that wants one cause shrinks one case at a time.
    turn: Mutex<()>,
    progress: &'a (dyn Fn(Progress) + Sync),
}

impl Campaign {
    /// Replays the corpus, and then runs this shard's cases. Each finding is saved at once. After a
    /// signal it gives what it has.
    pub fn run<T: Target>(
        &self,
        target: &T,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Result<Findings, String> {
        let findings = Mutex::new(Findings::new(self.driver.seed, &self.mutes));
        let running = Running { campaign: self, target, findings, turn: Mutex::new(()), progress };
        let kept = self.corpus.as_deref().map_or(Ok(vec![]), programs_in)?;
        let whole_corpus = Driver { cases: kept.len() as u64, shard: (1, 1), ..self.driver };
        running.each(whole_corpus, 1, |number| running.replay(&kept[number as usize - 1]))?;
        running.each(self.driver, target.rounds(), |number| running.explore(number))?;
        Ok(running.findings.into_inner().expect("a panic has ended the campaign before this"))
    }
}

impl<T: Target> Running<'_, T> {
    fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().expect("no job has panicked")
    }

    fn has_enough(&self) -> bool {
        self.campaign.fail_fast && !self.findings().causes.is_empty()
    }

    /// Does the job for each of the driver's numbers, `rounds` in a row on one thread. It shrinks and
    /// saves on that thread, so that other cases go on meanwhile.
    fn each(
        &self,
        driver: Driver,
        rounds: u64,
        job: impl Fn(u64) -> Result<(), String> + Sync,
    ) -> Result<(), String> {
        let run = |batch: Vec<u64>| {
            for number in batch.into_iter().take_while(|_| !driver.is_late() && !self.has_enough())
            {
                job(number)?;
                (self.progress)(Progress::Ran(&self.findings()));
            }
            Ok(if self.has_enough() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
        };
        driver.run_batches(rounds, run, Ok)
    }

    fn replay(&self, path: &Path) -> Result<(), String> {
        let case = match self.target.load(path) {
            Ok(case) => case,
            Err(problem) => {
                self.findings().corpus.skipped.insert(problem);
                return Ok(());
            }
        };
        let verdict = self.target.run(&case)?;
        self.findings().corpus.replayed += 1;
        self.findings().reach(&verdict);
        self.judge(case, verdict, "a case of the corpus")
    }

    fn explore(&self, number: u64) -> Result<(), String> {
        let Campaign { driver: Driver { seed, .. }, ref corpus, .. } = *self.campaign;
        let (case, verdict) = self.target.fresh(seed, number)?;
        let origin = format!("case {number} of seed {seed}");
        let name = format!("seed-{seed}-case-{number}");
        if let Some(corpus) = corpus
            && verdict.fault.is_none()
            && self.findings().reach(&verdict)
            // One that was skipped may be another kind of target's.
            && !corpus.join(&name).with_extension("json").exists()
        {
            let files = self.target.files(&case, &format!("Kept from {origin}."));
            write_case(corpus, &name, &files)?;
            self.findings().corpus.added += 1;
        }
        self.judge(case, verdict, &origin)
    }

    /// Only a case that no mute and no known cause covers is worth shrinking.
    fn judge(&self, case: T::Case, verdict: Verdict, origin: &str) -> Result<(), String> {
        let takes_turns = self.campaign.fail_fast && verdict.fault.is_some();
        let _turn = takes_turns.then(|| self.turn.lock());
        if takes_turns && self.has_enough() {
            return Ok(());
        }
        self.findings().report.count(&verdict.exercised, verdict.nontrivial);
        let (Some(cause), Some(fault)) = (verdict.cause(), &verdict.fault) else { return Ok(()) };
        if self.findings().mute(&cause, false) || self.findings().attribute(&cause) {
            return Ok(());
        }
        let runs = self.campaign.shrink_runs.unwrap_or(self.target.usual_shrink_runs());
        let budget = Budget::new(runs);
        let shrunk = interrupt::catch(|| {
            let shrunk = self.target.shrink(&case, fault, &budget);
            self.target.run(&shrunk).map(|again| (shrunk, again))
        });
        let note = match shrunk.transpose()? {
            Some((shrunk, again)) => match again.cause().zip(again.fault) {
                // With no run at all, it still has marks that do not matter.
                Some((cause, _)) if self.findings().mute(&cause, runs > 0) => return Ok(()),
                Some((cause, fault)) => {
                    return self.keep(&shrunk, cause, fault, &format!("Shrunk from {origin}"));
                }
                None => "It did not go wrong a second time.",
            },
            None => "A signal came before it was shrunk. `whip shrink` can do that.",
        };
        let fault = Fault { report: format!("{}\n{note}", fault.report), ..fault.clone() };
        self.keep(&case, cause, fault, &format!("From {origin}"))
    }

    fn keep(&self, case: &T::Case, cause: Cause, fault: Fault, origin: &str) -> Result<(), String> {
        let about = format!("{origin}, as `{cause}`: {}", fault.report);
        let replay = self.target.files(case, &about);
        let Reproducer { files, fails_conform } =
            interrupt::catch(|| self.target.reproducer(case, &about))
                .unwrap_or_else(|| Reproducer { files: replay.clone(), fails_conform: false });
        let found = Found {
            cause,
            cases: 1,
            kind: fault.kind,
            report: fault.report,
            source: files[0].1.clone(),
            path: PathBuf::new(),
            fails_conform,
            variants: vec![],
            files,
            replay,
            saved: vec![],
        };
        let mut findings = self.findings();
        let before: Vec<_> = findings.causes.iter().map(|it| it.cause.clone()).collect();
        findings.add(found, &self.campaign.out)?;
        let is_gone = |old: &&Cause| findings.causes.iter().all(|it| it.cause != **old);
        let replaced: Vec<_> = before.iter().filter(is_gone).collect();
        for found in findings.causes.iter().filter(|it| !before.contains(&it.cause)) {
            let replaced = replaced.iter().copied().filter(|old| found.cause.explains(old));
            (self.progress)(Progress::Found(found, replaced.collect()));
        }
        Ok(())
    }
}

fn failure(verb: &str, path: &Path, error: std::io::Error) -> String {
    format!("cannot {verb} {}: {error}", path.display())
}

/// Where the first program of each case in a corpus is, or should be. The folder is made if it is
/// not there.
fn programs_in(corpus: &Path) -> Result<Vec<PathBuf>, String> {
    fn gather(folder: &Path, found: &mut BTreeSet<PathBuf>) -> std::io::Result<()> {
        for entry in folder.read_dir()? {
            let entry = entry?;
            let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let is_later = |stem: &str| {
                stem.rsplit_once('.').is_some_and(|(_, number)| number.parse::<usize>().is_ok())
            };
            match name.rsplit_once('.') {
                _ if name.starts_with('.') => {}
                _ if entry.file_type()?.is_dir() => gather(&path, found)?,
                Some((stem, "whip")) if is_later(stem) => {}
                Some((_, "whip" | "json")) => drop(found.insert(path.with_extension("whip"))),
                _ => {}
            }
        }
        Ok(())
    }
    let mut found = BTreeSet::new();
    let listed = fs::create_dir_all(corpus).and_then(|()| gather(corpus, &mut found));
    listed.map(|()| Vec::from_iter(found)).map_err(|error| failure("open", corpus, error))
}
