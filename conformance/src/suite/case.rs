//! A case, and the cases that are built into the binary.

use crate::order::{Order, extension};
use include_dir::{Dir, File, include_dir};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;
use std::collections::BTreeMap;
use std::path::PathBuf;
use whip_core::command::Refusal;

static SUITE: Dir = include_dir!("$CARGO_MANIFEST_DIR/suite");

pub struct Case {
    /// Its folder and stem, such as `core/timers`.
    pub name: String,
    pub source: String,
    /// `NAME.2.whip` and so on, for revisions.
    pub later_sources: Vec<String>,
    /// The files of the folder `NAME/`, by their paths in it.
    pub files: Vec<(PathBuf, &'static [u8])>,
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
    pub check_args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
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
    pub order: Order,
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
    /// How `whip test` ends: `pass` or `fail`.
    pub tests: Option<String>,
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
    let descriptions =
        files.filter(|file| file.path().extension().is_some_and(|end| end == "json"));
    let case = |json: &File| {
        let name = json.path().with_extension("").to_string_lossy().into_owned();
        let mut sources = (1..).map_while(|number| {
            let program = SUITE.get_file(json.path().with_extension(extension(number)))?;
            Some(program.contents_utf8().expect("built-in cases are UTF-8").to_string())
        });
        let source =
            sources.next().unwrap_or_else(|| panic!("the built-in case {name} has no program"));
        let description = serde_json::from_slice(json.contents())
            .unwrap_or_else(|error| panic!("the built-in case {name} is malformed: {error}"));
        let folder = json.path().with_extension("");
        let files = SUITE.get_dir(&folder).map(files_below).unwrap_or_default().into_iter();
        let files = files.map(|file| {
            (file.path().strip_prefix(&folder).expect("it is below").into(), file.contents())
        });
        Case { name, source, later_sources: sources.collect(), files: files.collect(), description }
    };
    let mut cases: Vec<Case> = descriptions.map(case).collect();
    cases.sort_by(|left, right| left.name.cmp(&right.name));
    cases
}

fn files_below(folder: &'static Dir) -> Vec<&'static File<'static>> {
    folder.files().chain(folder.dirs().flat_map(files_below)).collect()
}

#[test]
fn every_file_belongs_to_a_case() {
    let files = |case: &Case| 2 + case.later_sources.len() + case.files.len();
    assert_eq!(embedded().iter().map(files).sum::<usize>(), files_below(&SUITE).len());
}
