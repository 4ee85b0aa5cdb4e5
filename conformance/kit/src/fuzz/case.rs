//! A case that can be saved and run again: `NAME.whip`, `NAME.2.whip` and so on, and `NAME.json`.

use super::compiled;
use super::hunt::Files;
use super::trial::{self, Divergence, Schedule, Situation, Subject};
use crate::interrupt;
use crate::order::{Order, Revise, extension};
use crate::suite::read_file;
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use whip_core::{document, json};
use whip_optimized::Switches;

/// The version of `NAME.json` that this release writes.
const CASE_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    /// The first program starts the instance, and a revision may name any.
    pub sources: Vec<String>,
    /// Where the case came from, and what it showed.
    pub about: String,
    pub switches_off: Vec<String>,
    pub(super) schedule: Vec<Entry>,
}

/// The contents of `NAME.json`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Saved {
    fuzz_case_version: u32,
    about: String,
    /// How many there are, if more than one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    programs: Option<usize>,
    switches_off: Vec<String>,
    schedule: Vec<Entry>,
}

/// A command. In JSON it is the command's own object, with one more key if a restart follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry {
    #[serde(flatten)]
    pub order: Order,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restart: Option<Restart>,
}

/// Replaces a kernel with a new one, built from the log or from the oracle's snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Restart {
    OptimizedFromLog,
    OptimizedFromSnapshot,
    ReferenceFromLog,
    ReferenceFromSnapshot,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct CaseError {
    path: PathBuf,
    problem: String,
}

impl Case {
    pub(super) fn new(sources: Vec<String>, switches_off: &[&str]) -> Self {
        Self {
            sources,
            about: String::new(),
            switches_off: switches_off.iter().map(|name| name.to_string()).collect(),
            schedule: vec![],
        }
    }

    /// Reads the program at `path`, and the schedule and other programs beside it.
    pub fn load(path: &Path) -> Result<Self, CaseError> {
        let read = |path: &Path| {
            let bytes = read_file(path).map_err(|error| problem(path, error))?;
            document::text(&bytes).map(String::from).map_err(|error| problem(path, error))
        };
        let (program_path, path) = (&path.with_extension("whip"), &path.with_extension("json"));
        let (source, text) = (read(program_path)?, read(path)?);
        let saved = Saved::read(&text).map_err(|error| problem(path, error))?;
        let others =
            (2..=saved.programs.unwrap_or(1)).map(|at| read(&path.with_extension(extension(at))));
        let sources = std::iter::once(Ok(source)).chain(others).collect::<Result<_, _>>()?;
        saved.with(sources).map_err(|error| problem(path, error))
    }

    /// The same from the texts of `NAME.json` and of the programs.
    pub fn parse(json: &str, sources: &[String]) -> Result<Self, String> {
        Saved::read(json)?.with(sources.into())
    }

    /// Writes the case's files in `directory`, and gives the path of each program.
    pub fn save(&self, directory: &Path, name: &str) -> Result<Vec<PathBuf>, CaseError> {
        let write = |(extension, text): (String, String)| {
            let path = directory.join(format!("{name}.{extension}"));
            fs::write(&path, text).map_err(|error| problem(&path, error)).map(|()| path)
        };
        let _whole = interrupt::gate();
        fs::create_dir_all(directory).map_err(|error| problem(directory, error))?;
        let paths: Vec<_> = self.files().into_iter().map(write).collect::<Result<_, _>>()?;
        Ok(paths[..self.sources.len()].into())
    }

    pub(super) fn files(&self) -> Files {
        let Self { sources, about, switches_off, schedule } = self.clone();
        let programs = Some(sources.len()).filter(|count| *count > 1);
        let saved =
            Saved { fuzz_case_version: CASE_VERSION, about, programs, switches_off, schedule };
        let saved = serde_json::to_string_pretty(&saved).expect("a case has only string keys");
        self.files_with(saved + "\n")
    }

    /// The programs, and then this as `NAME.json`.
    pub(super) fn files_with(&self, json: String) -> Files {
        let programs = (1..).map(extension).zip(self.sources.iter().cloned());
        programs.chain([("json".into(), json)]).collect()
    }

    /// Runs the case, and gives the first thing that went wrong.
    pub fn replay(&self, subject: Subject) -> Option<Divergence> {
        trial::run(self, &mut Some(self.schedule.clone()), subject).divergence
    }

    /// Each command in JSON.
    pub fn commands(&self) -> impl Iterator<Item = String> {
        self.schedule.iter().map(trial::to_json)
    }

    pub(super) fn switches(&self) -> Switches {
        let without =
            |switches: Switches, name: &String| switches.without(name).unwrap_or(switches);
        self.switches_off.iter().fold(Switches::default(), without)
    }
}

impl Saved {
    fn read(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            fuzz_case_version: u32,
        }
        document::value(text).map_err(|problem| format!("this is not a fuzz case: {problem}"))?;
        let malformed = |error| format!("this is not a fuzz case: {error}");
        let Header { fuzz_case_version: version } = json::read(text).map_err(malformed)?;
        if version != CASE_VERSION {
            let supported = format!("this release reads version {CASE_VERSION}");
            return Err(format!("the case has version {version}, and {supported}"));
        }
        json::read(text).map_err(malformed)
    }

    fn with(self, sources: Vec<String>) -> Result<Case, String> {
        let Self { about, switches_off, schedule, .. } = self;
        for entry in &schedule {
            if let Order::Revise(Revise { program, .. }) = entry.order
                && !(1..=sources.len()).contains(&program)
            {
                return Err(format!("the case has no program {program}"));
            }
        }
        if let Some(name) = switches_off.iter().find(|it| !Switches::NAMES.contains(&it.as_str())) {
            let known = Switches::NAMES.join(", ");
            return Err(format!("there is no switch `{name}` (known: {known})"));
        }
        let case = Case { sources, about, switches_off, schedule };
        match compiled::programs(&case) {
            // Unless that is the very thing that was found, the file is at fault and no target.
            Err((_, report)) if !case.about.contains(compiled::REJECTED) => {
                Err(format!("the case is damaged or out of date: {}", report.trim_end()))
            }
            _ => Ok(case),
        }
    }
}

/// A schedule that was written down: all of it comes at once.
impl Schedule for Option<Vec<Entry>> {
    fn next(&mut self, _: Situation) -> Option<Vec<Entry>> {
        self.take()
    }
}

fn problem(path: &Path, problem: impl ToString) -> CaseError {
    CaseError { path: path.into(), problem: problem.to_string() }
}

/// The workflow that a case runs: the first that a line of its source declares.
pub(super) fn root(source: &str) -> Option<&str> {
    let mut headers =
        source.split(['\r', '\n', '\u{feff}']).map(|line| line.trim_start_matches("@service "));
    let rest = headers.find_map(|line| line.strip_prefix("workflow "))?;
    rest.split(|it: char| !it.is_alphanumeric() && it != '_').next()
}
