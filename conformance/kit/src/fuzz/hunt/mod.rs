//! A campaign that goes on after a finding, on any target, and groups what it finds by cause.

mod bag;
mod cause;
mod kernels;
mod marks;
mod target;

pub use bag::{Bag, Found};
pub use cause::Cause;
pub(super) use cause::gist;
pub use kernels::Kernels;
pub(super) use marks::{Marks, marks};
pub use target::{Budget, Fault, Files, Reproducer, Target, Verdict};

use crate::interrupt;
use crate::suite::write_file;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{fs, thread};
use whip_core::limits::STACK_BYTES;

/// The folder, below that of the findings, of those that are not suite cases as they stand. It is
/// hidden, so that `whip conform --cases` passes over it.
pub const REPLAYS: &str = ".replay";

pub struct Hunt {
    pub seed: u64,
    /// The last case number, of all shards together.
    pub cases: u64,
    /// No case is begun after this long.
    pub time: Option<Duration>,
    /// This shard, from 1, and how many there are.
    pub shard: (u64, u64),
    pub jobs: usize,
    /// How many runs of the target one shrinking may make.
    pub shrink_runs: Option<u64>,
    pub corpus: Option<PathBuf>,
    pub mutes: Vec<Cause>,
    pub out: PathBuf,
}

struct Running<'a, T> {
    hunt: &'a Hunt,
    target: &'a T,
    bag: Mutex<Bag>,
    began: Instant,
    progress: &'a (dyn Fn(&Bag) + Sync),
}

impl Hunt {
    /// Replays the corpus, and then runs this shard's cases. Each finding is saved at once.
    pub fn run<T: Target>(
        &self,
        target: &T,
        progress: &(dyn Fn(&Bag) + Sync),
    ) -> Result<Bag, String> {
        let bag = Mutex::new(Bag::new(self.seed, &self.mutes));
        let running = Running { hunt: self, target, bag, began: Instant::now(), progress };
        let kept = self.corpus.as_deref().map_or(Ok(vec![]), programs_in)?;
        running.share(kept.len() as u64, (1, 1), |number| {
            running.replay(&kept[number as usize - 1])
        })?;
        running.share(self.cases, self.shard, |number| running.explore(number))?;
        Ok(running.bag.into_inner().expect("a panic has ended the hunt before this"))
    }
}

impl<T: Target> Running<'_, T> {
    fn bag(&self) -> MutexGuard<'_, Bag> {
        self.bag.lock().expect("no job has panicked")
    }

    /// Does the job for a shard's numbers up to `last`, until time is up or one fails.
    fn share(
        &self,
        last: u64,
        (shard, shards): (u64, u64),
        job: impl Fn(u64) -> Result<(), String> + Sync,
    ) -> Result<(), String> {
        let Hunt { time, jobs, .. } = *self.hunt;
        let (taken, failed) = (AtomicU64::new(0), AtomicBool::new(false));
        let next = || {
            let number = taken.fetch_add(1, Relaxed).checked_mul(shards)?.checked_add(shard)?;
            let in_time = time.is_none_or(|time| self.began.elapsed() < time);
            (number <= last && in_time && !failed.load(Relaxed)).then_some(number)
        };
        let work = || {
            std::iter::from_fn(next).try_for_each(|number| {
                job(number).inspect_err(|_| failed.store(true, Relaxed))?;
                (self.progress)(&self.bag());
                Ok(())
            })
        };
        thread::scope(|scope| {
            let spawn =
                |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            let threads = (0..jobs).map(spawn).collect::<Result<Vec<_>, _>>().map_err(|error| {
                failed.store(true, Relaxed);
                format!("cannot start a thread: {error}")
            })?;
            let ended = |it: thread::ScopedJoinHandle<_>| {
                it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().try_for_each(ended)
        })
    }

    fn replay(&self, path: &Path) -> Result<(), String> {
        let case = match self.target.load(path) {
            Ok(case) => case,
            Err(problem) => {
                self.bag().corpus.skipped.insert(problem);
                return Ok(());
            }
        };
        let verdict = self.target.run(&case)?;
        self.bag().corpus.replayed += 1;
        self.bag().reach(&verdict);
        self.judge(case, verdict, "a case of the corpus")
    }

    fn explore(&self, number: u64) -> Result<(), String> {
        let Hunt { seed, ref corpus, .. } = *self.hunt;
        let (case, verdict) = self.target.fresh(seed, number)?;
        let origin = format!("case {number} of seed {seed}");
        let name = format!("seed-{seed}-case-{number}");
        if let Some(corpus) = corpus
            && verdict.fault.is_none()
            && self.bag().reach(&verdict)
            // One that was skipped may be another kind of target's.
            && !corpus.join(&name).with_extension("json").exists()
        {
            let files = self.target.files(&case, &format!("Kept from {origin}."));
            save(corpus, &name, &files)?;
            self.bag().corpus.added += 1;
        }
        self.judge(case, verdict, &origin)
    }

    /// Only a case that no mute and no known cause explains is worth shrinking.
    fn judge(&self, case: T::Case, verdict: Verdict, origin: &str) -> Result<(), String> {
        self.bag().count(&verdict);
        let (Some(cause), Some(fault)) = (verdict.cause(), &verdict.fault) else { return Ok(()) };
        if self.bag().mute(&cause) || self.bag().attribute(&cause).is_some() {
            return Ok(());
        }
        let runs = self.hunt.shrink_runs.unwrap_or(self.target.usual_shrink_runs());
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
        if self.bag().mute(&cause) {
            return Ok(());
        }
        let about = format!("{origin}, as `{cause}`: {}", fault.report);
        let Reproducer { files, fails_conform } = self.target.reproducer(case, &about);
        let replay = self.target.files(case, &about);
        let source = files[0].1.clone();
        let Fault { kind, report, .. } = fault;
        let saved = |cause: Cause, cases, name: String| {
            let mut paths = save(&self.hunt.out, &name, &files)?;
            let mut path = paths[0].clone();
            if replay != files {
                let others = save(&self.hunt.out.join(REPLAYS), &name, &replay)?;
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
        let mut bag = self.bag();
        match bag.attribute(&cause) {
            Some(known) if source.len() < known.source.len() => {
                let name = known.path.file_stem().unwrap_or_default().to_string_lossy().into();
                *known = saved(known.cause.clone(), known.cases, name)?;
            }
            Some(_) => {}
            None => {
                let name = free_stem(&self.hunt.out, &cause);
                for path in bag.add(saved(cause, 1, name)?) {
                    fs::remove_file(&path).map_err(|error| failure("remove", &path, error))?;
                }
            }
        }
        Ok(())
    }
}

/// With no dot, which would be taken for an extension, and short enough for any file system. An
/// earlier run's finding may be another fault with the same cause, so it is not replaced.
fn free_stem(folder: &Path, cause: &Cause) -> String {
    let stem = format!("{:.200}", cause.to_string().replace('.', "~"));
    let is_free = |name: &String| {
        ["whip", "json"].iter().all(|end| !folder.join(format!("{name}.{end}")).exists())
    };
    let numbered = (2u64..).map(|number| format!("{stem}@{number}"));
    [stem.clone()].into_iter().chain(numbered).find(is_free).expect("a folder is finite")
}

fn save(folder: &Path, name: &str, files: &Files) -> Result<Vec<PathBuf>, String> {
    let write = |(extension, text): &(String, String)| {
        let path = folder.join(format!("{name}.{extension}"));
        write_file(&path, text.as_bytes()).map_err(|error| failure("write", &path, error))?;
        Ok(path)
    };
    let _whole = interrupt::gate();
    files.iter().map(write).collect()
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
