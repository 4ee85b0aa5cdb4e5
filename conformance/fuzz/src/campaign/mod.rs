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
use whip_conformance::suite::write_case;

/// The folder, below that of the findings, of those that are not suite cases as they stand. It is
/// hidden, so that `whip conform --cases` passes over it.
pub const REPLAYS: &str = ".replay";

pub struct Campaign {
    pub driver: Driver,
    /// How many runs of the target one shrinking may make.
    pub shrink_runs: Option<u64>,
    pub corpus: Option<PathBuf>,
    pub mutes: Vec<Cause>,
    pub out: PathBuf,
}

struct Running<'a, T> {
    campaign: &'a Campaign,
    target: &'a T,
    findings: Mutex<Findings>,
    progress: &'a (dyn Fn(&Findings) + Sync),
}

impl Campaign {
    /// Replays the corpus, and then runs this shard's cases. Each finding is saved at once.
    pub fn run<T: Target>(
        &self,
        target: &T,
        progress: &(dyn Fn(&Findings) + Sync),
    ) -> Result<Findings, String> {
        let findings = Mutex::new(Findings::new(self.driver.seed, &self.mutes));
        let running = Running { campaign: self, target, findings, progress };
        let kept = self.corpus.as_deref().map_or(Ok(vec![]), programs_in)?;
        let whole_corpus = Driver { cases: kept.len() as u64, shard: (1, 1), ..self.driver };
        running.each(whole_corpus, |number| running.replay(&kept[number as usize - 1]))?;
        running.each(self.driver, |number| running.explore(number))?;
        Ok(running.findings.into_inner().expect("a panic has ended the campaign before this"))
    }
}

impl<T: Target> Running<'_, T> {
    fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().expect("no job has panicked")
    }

    /// Does the job for each of the driver's numbers. It shrinks and saves on its own thread, so
    /// that other cases go on meanwhile.
    fn each(
        &self,
        driver: Driver,
        job: impl Fn(u64) -> Result<(), String> + Sync,
    ) -> Result<(), String> {
        let run = |number| job(number).map(|()| (self.progress)(&self.findings()));
        driver.run(run, |()| Ok(ControlFlow::Continue(())))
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

    /// Only a case that no mute and no known cause explains is worth shrinking.
    fn judge(&self, case: T::Case, verdict: Verdict, origin: &str) -> Result<(), String> {
        self.findings().report.count(&verdict.exercised, verdict.nontrivial);
        let (Some(cause), Some(fault)) = (verdict.cause(), &verdict.fault) else { return Ok(()) };
        if self.findings().mute(&cause) || self.findings().attribute(&cause).is_some() {
            return Ok(());
        }
        let runs = self.campaign.shrink_runs.unwrap_or(self.target.usual_shrink_runs());
        let shrunk = self.target.shrink(&case, fault, &Budget::new(runs));
        let again = self.target.run(&shrunk)?;
        match again.cause().zip(again.fault) {
            Some((cause, fault)) => {
                self.keep(&shrunk, cause, fault, &format!("Shrunk from {origin}"))
            }
            None => {
                let report = format!("{}\nIt did not go wrong a second time.", fault.report);
                self.keep(
                    &case,
                    cause,
                    Fault { report, ..fault.clone() },
                    &format!("From {origin}"),
                )
            }
        }
    }

    fn keep(&self, case: &T::Case, cause: Cause, fault: Fault, origin: &str) -> Result<(), String> {
        if self.findings().mute(&cause) {
            return Ok(());
        }
        let about = format!("{origin}, as `{cause}`: {}", fault.report);
        let Reproducer { files, fails_conform } = self.target.reproducer(case, &about);
        let replay = self.target.files(case, &about);
        let source = files[0].1.clone();
        let Fault { kind, report, .. } = fault;
        let saved = |cause: Cause, cases, name: String| {
            let mut paths = write_case(&self.campaign.out, &name, &files)?;
            let mut path = paths[0].clone();
            if replay != files {
                let others = write_case(&self.campaign.out.join(REPLAYS), &name, &replay)?;
                path = others[0].clone();
                paths.extend(others);
            }
            let (source, files) = (source.clone(), paths);
            Ok::<_, String>(Found {
                cause,
                cases,
                kind,
                report,
                source,
                path,
                fails_conform,
                files,
            })
        };
        let mut findings = self.findings();
        match findings.attribute(&cause) {
            Some(known) if source.len() < known.source.len() => {
                let name = known.path.file_stem().unwrap_or_default().to_string_lossy().into();
                *known = saved(known.cause.clone(), known.cases, name)?;
            }
            Some(_) => {}
            None => {
                let name = free_stem(&self.campaign.out, &cause);
                for path in findings.add(saved(cause, 1, name)?) {
                    fs::remove_file(&path).map_err(|error| failure("remove", &path, error))?;
                }
            }
        }
        Ok(())
    }
}

/// The name has no dot, which would be taken for an extension, and fits any file system. An
/// earlier run's finding may be another fault with the same cause, so it is not replaced.
fn free_stem(folder: &Path, cause: &Cause) -> String {
    let stem = format!("{:.200}", cause.to_string().replace('.', "~"));
    let is_free = |name: &String| {
        ["whip", "json"].iter().all(|end| !folder.join(format!("{name}.{end}")).exists())
    };
    let numbered = (2u64..).map(|number| format!("{stem}@{number}"));
    [stem.clone()].into_iter().chain(numbered).find(is_free).expect("a folder is finite")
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
