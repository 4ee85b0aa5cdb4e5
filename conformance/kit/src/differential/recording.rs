//! A case that states no expectation, because the oracle gives the right answers as the case runs.

use super::{Divergence, Schedule, Situation, Subject, compiled, to_json};
use crate::features::{Feature, of_program};
use crate::order::{Order, Revise, extension};
use crate::suite::{Bundle, Case, Files, Scheduled, read_file, write_case};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use whip_core::{document, json};
use whip_optimized::Switches;

/// The `fuzz_case_version` that this release reads and writes.
const CASE_VERSION: u32 = 1;

/// Stored findings may name these. Each was of an optimization that is gone, and so is off anyway.
const RETIRED_SWITCHES: [&str; 12] = [
    "filters",
    "resume",
    "keyed_wakes",
    "direct_records",
    "partners",
    "bands",
    "successors",
    "updates",
    "plain_bodies",
    "routes",
    "short_joins",
    "bursts",
];

/// The keys of `NAME.json` that mean something in a recording.
const KEYS: [&str; 5] = ["fuzz_case_version", "about", "programs", "switches_off", "schedule"];

/// The part of a [`Case`] that a differential run needs, in the form that the fuzzer edits.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    /// The first program starts the instance, and a revision may name any.
    pub sources: Vec<String>,
    /// Where the case came from, and what it showed.
    pub about: String,
    pub switches_off: Vec<String>,
    pub schedule: Vec<Entry>,
}

/// A command. In JSON it is the command's own object, with one more key if a restart follows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub order: Order,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restart: Option<Restart>,
}

/// Replaces a kernel with a new one, built from the log or from the oracle's snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Restart {
    OptimizedFromLog,
    OptimizedFromSnapshot,
    ReferenceFromLog,
    ReferenceFromSnapshot,
}

impl Recording {
    pub fn new(sources: Vec<String>, switches_off: &[&str]) -> Self {
        Self {
            sources,
            about: String::new(),
            switches_off: switches_off.iter().map(|name| name.to_string()).collect(),
            schedule: vec![],
        }
    }

    /// Reads the program at `path`, and the schedule and other programs beside it.
    pub fn load(path: &Path) -> Result<Self, String> {
        let read = |extension: &str| {
            let path = path.with_extension(extension);
            let bytes = read_file(&path).map_err(|error| problem(&path, error))?;
            document::text(&bytes).map(String::from).map_err(|error| problem(&path, error))
        };
        let malformed = |error| problem(&path.with_extension("json"), error);
        let (mut sources, json) = (vec![read("whip")?], read("json")?);
        for number in 2..=program_count(&json).map_err(malformed)? {
            sources.push(read(&extension(number))?);
        }
        let bundle = Bundle { name: String::new(), json, sources, files: vec![] };
        Case::try_from(bundle).map(|case| Self::of(&case)).map_err(malformed)
    }

    pub(crate) fn of(Case { source, later_sources, description, .. }: &Case) -> Self {
        let entry = |it: &Scheduled| Entry { order: it.order.clone(), restart: it.restart };
        Self {
            sources: [source].into_iter().chain(later_sources).cloned().collect(),
            about: description.about.clone(),
            switches_off: description.switches_off.clone(),
            schedule: description.schedule.iter().map(entry).collect(),
        }
    }

    /// Writes the case's files in `directory`, and gives the path of each program.
    pub fn save(&self, directory: &Path, name: &str) -> Result<Vec<PathBuf>, String> {
        Ok(write_case(directory, name, &self.files())?[..self.sources.len()].into())
    }

    pub fn files(&self) -> Files {
        #[derive(Serialize)]
        struct Written<'a> {
            fuzz_case_version: u32,
            about: &'a str,
            #[serde(skip_serializing_if = "Option::is_none")]
            programs: Option<usize>,
            switches_off: &'a [String],
            schedule: &'a [Entry],
        }
        let Self { sources, about, switches_off, schedule } = self;
        let programs = Some(sources.len()).filter(|count| *count > 1);
        let written =
            Written { fuzz_case_version: CASE_VERSION, about, programs, switches_off, schedule };
        let json = serde_json::to_string_pretty(&written).expect("a case has only string keys");
        self.files_with(json + "\n")
    }

    /// The features that an implementation needs for its programs and its commands.
    pub fn features(&self) -> BTreeSet<Feature> {
        let programs = compiled::programs(self).unwrap_or_default();
        let of_orders = self.schedule.iter().flat_map(|entry| entry.order.features());
        programs.iter().flat_map(|program| of_program(program)).chain(of_orders).collect()
    }

    /// The programs, and then this as `NAME.json`.
    pub fn files_with(&self, json: String) -> Files {
        let programs = (1..).map(extension).zip(self.sources.iter().cloned());
        programs.chain([("json".into(), json)]).collect()
    }

    /// Runs the case, and gives the first thing that went wrong.
    pub fn replay(&self, subject: Subject) -> Option<Divergence> {
        super::run(self, &mut Some(self.schedule.clone()), subject).divergence
    }

    /// Each command in JSON.
    pub fn commands(&self) -> impl Iterator<Item = String> {
        self.schedule.iter().map(to_json)
    }

    pub fn switches(&self) -> Switches {
        let without =
            |switches: Switches, name: &String| switches.without(name).unwrap_or(switches);
        let switches = self.switches_off.iter().fold(Switches::default(), without);
        // The audit builds indexes as it goes, so the kernel that users get is also run without it.
        if self.switches_off.is_empty() { switches } else { switches.audited() }
    }

    /// Checks what the case format cannot. `json` is what the case was read from.
    pub(crate) fn validate(&self, json: &Json) -> Result<(), String> {
        let Self { sources, about, switches_off, schedule } = self;
        let mut keys = json.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
        if let Some(key) = keys.find(|key| !KEYS.contains(key)) {
            return Err(format!("a case with `fuzz_case_version` cannot have `{key}`"));
        }
        for entry in schedule {
            if let Order::Revise(Revise { program, .. }) = entry.order
                && !(1..=sources.len()).contains(&program)
            {
                return Err(format!("the case has no program {program}"));
            }
        }
        let is_known =
            |name: &str| Switches::NAMES.iter().chain(&RETIRED_SWITCHES).any(|it| *it == name);
        if let Some(name) = switches_off.iter().find(|name| !is_known(name)) {
            let known = Switches::NAMES.join(", ");
            return Err(format!("there is no switch `{name}` (known: {known})"));
        }
        match compiled::programs(self) {
            // Unless that is the very thing that was found, the file is at fault and no target.
            Err((_, report)) if !about.contains(compiled::REJECTED) => {
                Err(format!("the case is damaged or out of date: {}", report.trim_end()))
            }
            _ => Ok(()),
        }
    }
}

/// How many programs a recording says that it has. It fails for another version, whose other keys
/// could mean anything.
pub(crate) fn program_count(text: &str) -> Result<usize, String> {
    #[derive(Deserialize)]
    struct Header {
        fuzz_case_version: u32,
        programs: Option<usize>,
    }
    let malformed = |problem: String| format!("this is not a fuzz case: {problem}");
    document::value(text).map_err(malformed)?;
    let Header { fuzz_case_version: version, programs } =
        json::read(text).map_err(|error| malformed(error.to_string()))?;
    if version != CASE_VERSION {
        let supported = format!("this release reads version {CASE_VERSION}");
        return Err(format!("the case has version {version}, and {supported}"));
    }
    Ok(programs.unwrap_or(1))
}

/// A schedule that was written down: all of it comes at once.
impl Schedule for Option<Vec<Entry>> {
    fn next(&mut self, _: Situation) -> Option<Vec<Entry>> {
        self.take()
    }
}

fn problem(path: &Path, problem: impl std::fmt::Display) -> String {
    format!("{}: {problem}", path.display())
}

/// The workflow that a case runs: the first that a line of its source declares.
pub fn root(source: &str) -> Option<&str> {
    let mut headers =
        source.split(['\r', '\n', '\u{feff}']).map(|line| line.trim_start_matches("@service "));
    let rest = headers.find_map(|line| line.strip_prefix("workflow "))?;
    rest.split(|it: char| !it.is_alphanumeric() && it != '_').next()
}
