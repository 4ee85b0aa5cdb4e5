//! The cases of every tier, as one list.

use super::{Bundle, Case, Level, write_file};
use crate::features::Feature;
use crate::fuzz;
use include_dir::{Dir, include_dir};
use serde::Serialize;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;
use whip_core::document;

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
}

pub struct Entry {
    pub bundle: Bundle,
    pub body: Body,
    features: OnceLock<BTreeSet<Feature>>,
}

pub enum Body {
    Written(Box<Case>),
    Fuzzed(fuzz::Case),
}

impl Tier {
    pub const ALL: [Self; 3] = [Self::Cases, Self::Traces, Self::Corpus];

    pub fn name(self) -> &'static str {
        match self {
            Self::Cases => "cases",
            Self::Traces => "traces",
            Self::Corpus => "corpus",
        }
    }

    /// Its built-in cases. The names of a further tier begin with the tier's own.
    pub fn embedded(self) -> Vec<Bundle> {
        let folder = match self {
            Self::Cases => return Bundle::embedded(&whip_suite::CASES),
            Self::Traces => &TRACES,
            Self::Corpus => &CORPUS,
        };
        let named = |it: Bundle| Bundle { name: format!("{}/{}", self.name(), it.name), ..it };
        Bundle::embedded(folder).into_iter().map(named).collect()
    }
}

impl TryFrom<Bundle> for Entry {
    type Error = String;

    fn try_from(bundle: Bundle) -> Result<Self, String> {
        let read = || {
            let json = document::value(&bundle.json)?;
            Ok(match json.get("fuzz_case_version") {
                Some(_) => Body::Fuzzed(fuzz::Case::parse(&bundle.json, &bundle.sources)?),
                None => Body::Written(Box::new(bundle.clone().try_into()?)),
            })
        };
        let body = read().map_err(|problem: String| format!("{}.json: {problem}", bundle.name))?;
        Ok(Self { bundle, body, features: OnceLock::new() })
    }
}

impl Entry {
    pub fn name(&self) -> &str {
        &self.bundle.name
    }

    pub fn about(&self) -> &str {
        match &self.body {
            Body::Written(case) => &case.description.about,
            Body::Fuzzed(case) => &case.about,
        }
    }

    pub fn tier(&self) -> Tier {
        match &self.body {
            Body::Written(case) if case.description.model.is_some() => Tier::Traces,
            Body::Written(_) => Tier::Cases,
            Body::Fuzzed(_) => Tier::Corpus,
        }
    }

    /// A generated program may depend on any of our rulings, so it is never required.
    pub fn level(&self) -> Level {
        match &self.body {
            Body::Written(case) => case.description.level,
            Body::Fuzzed(_) => Level::Extension,
        }
    }

    pub fn features(&self) -> &BTreeSet<Feature> {
        self.features.get_or_init(|| match &self.body {
            Body::Written(case) => case.features(),
            Body::Fuzzed(case) => case.features(),
        })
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

#[test]
fn the_corpus_applies_every_semantic_rule() {
    let case = |it: Bundle| fuzz::Case::parse(&it.json, &it.sources).unwrap();
    let cases = Tier::Corpus.embedded().into_iter().map(case);
    let covered: BTreeSet<_> = cases.flat_map(|case| case.coverage()).collect();
    for rule in whip_core::semantic_rule::SemanticRule::ALL {
        let advice = "run `cargo run -p whip-conformance --example corpus`";
        assert!(
            covered.contains(&format!("rule {}", rule.name())),
            "{rule:?} is left out: {advice}"
        );
    }
}
