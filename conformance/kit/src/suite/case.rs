//! A case, and the cases that are built into the binary.

use super::{Bundle, InstanceSummary};
use crate::differential::{Recording, Restart, program_count};
use crate::order::Order;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::path::PathBuf;
use whip_core::command::Refusal;
use whip_core::limits::SOURCE_BYTES;
use whip_suite::CASES;

pub struct Case {
    /// Its folder and stem, such as `core/timers`.
    pub name: String,
    pub source: String,
    /// `NAME.2.whip` and so on, for revisions.
    pub later_sources: Vec<String>,
    /// The files of the folder `NAME/`, by their paths in it.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub description: Description,
}

/// The contents of `NAME.json`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub about: String,
    /// Only a case from outside the suite may leave it out.
    #[serde(default)]
    pub level: Level,
    /// The promise that makes it required although the original fails it.
    pub basis: Option<String>,
    /// The rule that the case pins, and then any others that it shows.
    #[serde(default)]
    pub rules: Vec<String>,
    pub input: Option<Json>,
    pub root: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub check_args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Files of the folder that are filled with spaces to this many bytes.
    #[serde(default)]
    pub padding: BTreeMap<PathBuf, usize>,
    #[serde(default)]
    pub start_only: bool,
    #[serde(default)]
    pub script: Vec<Vec<String>>,
    #[serde(default)]
    pub schedule: Vec<Scheduled>,
    /// A schedule of faults, whose history must keep the guarantees.
    #[serde(default)]
    pub faults: Vec<crate::faults::Step>,
    #[serde(default)]
    pub expect: Expectation,
    /// It marks a [`Recording`], which expects whatever the oracle does.
    pub fuzz_case_version: Option<u32>,
    /// How many programs a recording has, if more than one.
    pub programs: Option<usize>,
    /// The optimizations that a recording runs without.
    #[serde(default)]
    pub switches_off: Vec<String>,
    /// What the original implementation does instead, where that is known to differ.
    pub original: Option<String>,
    /// The TLA+ model that gave the schedule and its expectations.
    pub model: Option<String>,
    /// The number from which a case of the `scale` tier was made. No oracle follows such a case.
    pub size: Option<u64>,
}

/// Whether every implementation must pass a case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    /// The language's own description promises it, or the original shares or documents it.
    Required,
    /// An addition or a ruling of this implementation.
    #[default]
    Extension,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Required => "required",
            Self::Extension => "extension",
        }
    }
}

/// A kernel command, which must be carried out unless it names its refusal.
#[derive(Debug, Deserialize)]
pub struct Scheduled {
    /// How the instance must stand afterwards.
    pub then: Option<InstanceSummary>,
    /// In a recording, the kernel that is rebuilt after the command.
    pub restart: Option<Restart>,
    #[serde(flatten)]
    pub order: Order,
    #[serde(flatten)]
    pub refusal: Option<Refusal>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    /// The code that `check` must report, or `*` for any.
    pub error: Option<String>,
    /// The code of a warning that `check` must report as it accepts the program.
    pub warning: Option<String>,
    /// `ok`, if being accepted is all that is asked.
    pub check: Option<String>,
    /// How `whip test` ends: `pass` or `fail`.
    pub tests: Option<String>,
    pub status: Option<String>,
    #[serde(default, deserialize_with = "present")]
    pub terminal: Option<Json>,
    pub facts: Option<BTreeMap<String, Vec<Json>>>,
    pub effects: Option<BTreeMap<String, u64>>,
    pub requests: Option<Vec<Json>>,
}

/// An expected `null` is an expectation, unlike an absent key.
fn present<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(source).map(Some)
}

impl TryFrom<Bundle> for Case {
    type Error = String;

    fn try_from(Bundle { name, json, mut sources, mut files }: Bundle) -> Result<Self, String> {
        let keys = whip_core::document::value(&json)?;
        if keys.get("fuzz_case_version").is_some() {
            program_count(&json)?;
        }
        let description: Description = whip_core::json::read(&json).map_err(|e| e.to_string())?;
        let has_faults = !description.faults.is_empty();
        let is_judged_otherwise = has_faults || description.fuzz_case_version.is_some();
        if description.expect == Expectation::default() && !is_judged_otherwise {
            return Err("the case expects nothing".into());
        } else if description.expect != Expectation::default() && has_faults {
            return Err("a case with `faults` is judged by its history, and has no `expect`".into());
        }
        for (path, bytes) in &description.padding {
            let file = files.iter_mut().find(|(name, _)| name == path);
            let (_, contents) = file.ok_or(format!("there is no `{}` to pad", path.display()))?;
            if !(contents.len()..=SOURCE_BYTES).contains(bytes) {
                return Err(format!("padding is from a file's size up to {SOURCE_BYTES} bytes"));
            }
            contents.append(&mut vec![b' '; bytes - contents.len()]);
        }
        let case =
            Self { name, source: sources.remove(0), later_sources: sources, files, description };
        case.recording().map_or(Ok(()), |recording| recording.validate(&keys))?;
        Ok(case)
    }
}

impl Case {
    /// The case as a recording, if it is one.
    pub fn recording(&self) -> Option<Recording> {
        self.description.fuzz_case_version.map(|_| Recording::of(self))
    }
}

/// Every built-in case, by name.
pub fn embedded() -> Vec<Case> {
    let case = |bundle: Bundle| {
        let name = bundle.name.clone();
        Case::try_from(bundle)
            .unwrap_or_else(|error| panic!("the built-in case {name} is malformed: {error}"))
    };
    Bundle::embedded(&CASES).into_iter().map(case).collect()
}

#[test]
fn every_file_belongs_to_a_case() {
    fn count(folder: &include_dir::Dir) -> usize {
        folder.files().count() + folder.dirs().map(count).sum::<usize>()
    }
    let files = |case: &Case| 2 + case.later_sources.len() + case.files.len();
    assert_eq!(embedded().iter().map(files).sum::<usize>(), CASES.dirs().map(count).sum::<usize>());
}

#[test]
fn every_case_states_its_level_and_any_basis_that_it_needs() {
    for (bundle, Case { name, description, .. }) in Bundle::embedded(&CASES).iter().zip(embedded())
    {
        let written = whip_core::document::value(&bundle.json).unwrap();
        assert!(written.get("level").is_some(), "{name} has no level");
        let is_disputed = description.level == Level::Required && description.original.is_some();
        assert_eq!(description.basis.is_some(), is_disputed, "the basis of {name}");
    }
}
