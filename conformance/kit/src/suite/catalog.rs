//! The cases of every tier, as one list.

use super::{Bundle, Case, Description, Level, write_file};
use crate::features::Feature;
use include_dir::{Dir, include_dir};
use serde::Serialize;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;

static TRACES: Dir = include_dir!("$CARGO_MANIFEST_DIR/traces");
static CORPUS: Dir = include_dir!("$CARGO_MANIFEST_DIR/corpus");

/// Where a case's expectation comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    /// It was worked out from a rule.
    Cases,
    /// A TLA+ model gave it.
    Traces,
    /// The oracle gives it, as the case runs.
    Corpus,
    /// The guarantees, which the history of a run under faults must keep.
    Faults,
    /// It was worked out in closed form, for a size that the oracle is too slow for.
    Scale,
}

pub struct Entry {
    pub bundle: Bundle,
    pub case: Case,
    features: OnceLock<BTreeSet<Feature>>,
}

impl Tier {
    pub const ALL: [Self; 5] = [Self::Cases, Self::Traces, Self::Corpus, Self::Faults, Self::Scale];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cases => "cases",
            Self::Traces => "traces",
            Self::Corpus => "corpus",
            Self::Faults => "faults",
            Self::Scale => "scale",
        }
    }

    /// Its built-in cases. The names of a further tier begin with the tier's own.
    pub fn embedded(self) -> Vec<Bundle> {
        let folder = match self {
            Self::Cases => return Bundle::embedded(&whip_suite::CASES),
            Self::Scale => return crate::scale::bundles(|size| size),
            Self::Traces => &TRACES,
            Self::Corpus => &CORPUS,
            Self::Faults => return crate::faults::embedded(),
        };
        let named = |it: Bundle| Bundle { name: format!("{}/{}", self.name(), it.name), ..it };
        Bundle::embedded(folder).into_iter().map(named).collect()
    }
}

impl TryFrom<Bundle> for Entry {
    type Error = String;

    fn try_from(bundle: Bundle) -> Result<Self, String> {
        let case = Case::try_from(bundle.clone());
        let case = case.map_err(|problem| format!("{}.json: {problem}", bundle.name))?;
        Ok(Self { bundle, case, features: OnceLock::new() })
    }
}

impl Entry {
    pub fn name(&self) -> &str {
        &self.bundle.name
    }

    pub fn about(&self) -> &str {
        &self.case.description.about
    }

    pub fn tier(&self) -> Tier {
        match &self.case.description {
            Description { fuzz_case_version: Some(_), .. } => Tier::Corpus,
            Description { model: Some(_), .. } => Tier::Traces,
            Description { faults, .. } if !faults.is_empty() => Tier::Faults,
            Description { size: Some(_), .. } => Tier::Scale,
            _ => Tier::Cases,
        }
    }

    pub fn level(&self) -> Level {
        self.case.description.level
    }

    pub fn features(&self) -> &BTreeSet<Feature> {
        self.features.get_or_init(|| self.case.features())
    }
}

/// Writes the cases' files below `folder`, or none of them if that would replace other contents.
pub fn export(entries: &[&Entry], folder: &Path) -> Result<(), String> {
    let files = entries.iter().flat_map(|entry| entry.bundle.contents());
    let files: Vec<_> = files.map(|(path, contents)| (folder.join(path), contents)).collect();
    for (path, contents) in &files {
        if std::fs::read(path).is_ok_and(|present| present != *contents) {
            return Err(format!("{} exists, and differs; export to a new folder", path.display()));
        }
    }
    files.iter().try_for_each(|(path, contents)| {
        write_file(path, contents).map_err(|e| format!("cannot write {}: {e}", path.display()))
    })
}
