//! The text of the Maude modules, and the labels in it.

use std::collections::BTreeSet;
use whip_core::semantic_rule::SemanticRule;

macro_rules! files {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("../semantics/", $name, ".maude"))),)*]
    };
}

/// Each file's name and text, in the order of `all.maude`.
pub(crate) const FILES: &[(&str, &str)] = files! {
    "text" "value" "json" "operator" "ir" "fit" "vocabulary" "facts" "state" "evaluate" "outcome"
    "intent" "commit" "trigger" "move" "kernel" "transcript"
};

/// The semantic rules that are modelled: all before those of the lifecycle, timelines and revisions.
pub fn rules() -> &'static [SemanticRule] {
    &SemanticRule::ALL[..SemanticRule::Pause as usize]
}

/// Every label: the name of a semantic rule, or `NAME/PART` for one part of it.
pub fn labels() -> BTreeSet<&'static str> {
    let label = |line: &'static str| {
        let (keyword, rest) = line.trim_start().split_once(" [")?;
        let (label, _) = rest.split_once("] :")?;
        matches!(keyword, "eq" | "ceq").then_some(label)
    };
    FILES.iter().flat_map(|(_, text)| text.lines()).filter_map(label).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_modelled_rule_is_a_label() {
        let labels = labels();
        let names = rules().iter().map(|rule| rule.name());
        let missing: Vec<_> = names.filter(|name| !labels.contains(name)).collect();
        assert!(missing.is_empty(), "no equation is labelled {missing:?}");
    }

    #[test]
    fn every_label_names_a_modelled_rule() {
        for label in labels() {
            let name = label.split_once('/').map_or(label, |(name, _)| name);
            assert!(rules().iter().any(|rule| rule.name() == name), "{label}");
        }
    }

    #[test]
    fn the_embedded_files_are_those_that_a_researcher_loads() {
        let lines = include_str!("../semantics/all.maude").lines();
        let loaded: Vec<_> = lines.filter_map(|line| line.strip_prefix("load ")).collect();
        assert_eq!(loaded, FILES.iter().map(|(name, _)| *name).collect::<Vec<_>>());
    }
}
