//! A case, and the cases that are built into the binary.

use include_dir::{Dir, include_dir};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
use std::collections::BTreeMap;
use whip_core::command::{Command, Refusal};

static SUITE: Dir = include_dir!("$CARGO_MANIFEST_DIR/suite");

pub struct Case {
    /// Its folder and stem, such as `core/timers`.
    pub name: String,
    pub source: String,
    pub description: Description,
}

/// The contents of `NAME.json`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Description {
    pub about: String,
    /// The semantic rules that the case pins.
    #[serde(default)]
    pub rules: Vec<String>,
    pub input: Option<Json>,
    pub root: Option<String>,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub start_only: bool,
    #[serde(default)]
    pub script: Vec<Vec<String>>,
    #[serde(default)]
    pub schedule: Vec<Scheduled>,
    pub expect: Expectation,
    /// What the original implementation does instead, where that is known to differ.
    pub original: Option<String>,
}

/// A kernel command, which must be carried out unless it names its refusal.
#[derive(Debug, Deserialize)]
pub struct Scheduled {
    #[serde(flatten)]
    pub command: Command,
    #[serde(flatten)]
    pub refusal: Option<Refusal>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Expectation {
    /// The code that `check` must report, or `*` for any.
    pub error: Option<String>,
    /// `ok`, if being accepted is all that is asked.
    pub check: Option<String>,
    pub status: Option<String>,
    #[serde(default, deserialize_with = "present")]
    pub terminal: Option<Json>,
    pub facts: Option<BTreeMap<String, Vec<Json>>>,
    pub effects: Option<BTreeMap<String, u64>>,
}

/// An expected `null` is an expectation, unlike an absent key.
fn present<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Json>, D::Error> {
    Json::deserialize(source).map(Some)
}

/// Every built-in case, by name.
pub fn embedded() -> Vec<Case> {
    let files = SUITE.dirs().flat_map(Dir::files);
    let programs = files.filter(|file| file.path().extension().is_some_and(|end| end == "whip"));
    let case = |program: &include_dir::File| {
        let name = program.path().with_extension("").to_string_lossy().into_owned();
        let json = SUITE.get_file(program.path().with_extension("json"));
        let json = json.unwrap_or_else(|| panic!("the built-in case {name} has no JSON file"));
        let description = serde_json::from_slice(json.contents())
            .unwrap_or_else(|error| panic!("the built-in case {name} is malformed: {error}"));
        let source = program.contents_utf8().expect("built-in cases are UTF-8").into();
        Case { name, source, description }
    };
    let mut cases: Vec<Case> = programs.map(case).collect();
    cases.sort_by(|left, right| left.name.cmp(&right.name));
    cases
}
