//! Gates: what fails a run in which no case failed, because too little was judged.

use crate::features::Feature;
use crate::report::Counts;
use crate::suite::KnownFailures;
use std::collections::BTreeSet;
use std::str::FromStr;

/// What an adapter says of itself in its answer to `hello`.
#[derive(Clone, Debug)]
pub struct Declared {
    pub features: BTreeSet<Feature>,
    pub has_kernel: bool,
}

impl Declared {
    /// The words with which a file of known failures records it.
    pub fn words(&self) -> Vec<&'static str> {
        let features = self.features.iter().map(|feature| feature.name());
        self.has_kernel.then_some("kernel").into_iter().chain(features).collect()
    }
}

/// The value of `--require-features`: names with commas between them, `all` or `none`.
#[derive(Clone, Debug)]
pub struct Required(BTreeSet<Feature>);

impl FromStr for Required {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let named = |name: &str| name.trim().parse().map_err(|error| format!("{error}"));
        Ok(Self(match list {
            "all" => Feature::ALL.iter().copied().collect(),
            "none" => BTreeSet::new(),
            _ => list.split(',').map(named).collect::<Result<_, _>>()?,
        }))
    }
}

#[derive(Default)]
pub struct Gates {
    pub required: Vec<Required>,
    pub max_skipped: Option<usize>,
}

/// Names the required features that an adapter does not declare, if there are any.
pub fn lacking(required: &[Required], declared: &Declared) -> Option<String> {
    let required: BTreeSet<_> = required.iter().flat_map(|it| it.0.clone()).collect();
    let names: Vec<_> = required.difference(&declared.features).map(|it| it.name()).collect();
    let reason = format!("--require-features: the adapter does not declare {}", listed(&names));
    (!names.is_empty()).then_some(reason)
}

impl Gates {
    /// Each reason why a run of the suite does not pass. `declared` is there for an adapter.
    pub fn of_run(
        &self,
        total: Counts,
        declared: Option<&Declared>,
        known: &KnownFailures,
    ) -> Vec<String> {
        let Counts { cases, skipped, .. } = total;
        let mut reasons = vec![];
        if skipped == cases {
            reasons.push("every case was skipped, which is not a pass".into());
        }
        if let Some(most) = self.max_skipped.filter(|most| skipped > *most) {
            reasons.push(format!("--max-skipped {most}: {skipped} of {cases} cases were skipped"));
        }
        let Some(declared) = declared else { return reasons };
        reasons.extend(lacking(&self.required, declared));
        let is_meant = !self.required.is_empty() || self.max_skipped.is_some();
        if declared.features.is_empty() && skipped > 0 && !is_meant {
            reasons.push(format!(
                "the adapter declares no feature, so {skipped} of {cases} cases were skipped; if \
                 that is meant, pass --require-features none"
            ));
        }
        let words = declared.words();
        let vanished: Vec<_> = known.declared().filter(|word| !words.contains(word)).collect();
        if !vanished.is_empty() {
            reasons.push(format!(
                "the adapter no longer declares {}, which the file of known failures records; if \
                 that is meant, run with --update",
                listed(&vanished)
            ));
        }
        reasons
    }
}

pub(crate) fn listed(names: &[&str]) -> String {
    Vec::from_iter(names.iter().map(|name| format!("`{name}`"))).join(", ")
}
