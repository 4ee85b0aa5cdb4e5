//! Ties each named rule to its doc entry, its model, its oracle function and the cases that pin it.

mod contrary;
mod specification;

use super::sandbox;
use crate::cli::NewKernel;
use contrary::Contrary;
use std::collections::BTreeSet;
use std::path::Path;
use whip_conformance::features::Feature;
use whip_conformance::scale;
use whip_conformance::suite::{self, Case, Description};
use whip_core::semantic_rule::SemanticRule;
use whip_reference::Reference;

const CASES_PAGE: &str = include_str!("../../../docs/implementer/cases.md");

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
}

fn judge(case: &Case, kernel: NewKernel) -> Result<(), String> {
    sandbox::examine(case, kernel).into_result()
}

fn named_rules() -> BTreeSet<String> {
    SemanticRule::ALL.iter().map(|rule| rule.name().into()).collect()
}

/// The words that stand between `before` and `after` at the start of a line.
fn marked(text: &str, before: &str, after: &str) -> BTreeSet<String> {
    let marked =
        text.lines().filter_map(|line| line.trim().strip_prefix(before)?.split_once(after));
    marked.map(|(name, _)| name.into()).filter(|name: &String| !name.contains(' ')).collect()
}

#[test]
fn every_rule_has_a_doc_entry_and_an_oracle_function() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    assert_eq!(marked(&read("docs/implementer/semantics.md"), "### `", "`"), named_rules());
    let files = root.join("reference/src").read_dir().unwrap();
    let oracle: String = files.map(|file| read(file.unwrap().path())).collect();
    assert_eq!(marked(&oracle, "/// `", "`:"), named_rules());
}

#[test]
fn every_rule_has_a_maude_label_or_a_tla_definition() {
    let text = |folder: &str| -> String {
        let files = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder).read_dir().unwrap();
        let files = files.map(|file| file.unwrap().path()).filter(|path| path.is_file());
        files.map(read).collect()
    };
    let (labels, definitions) = (whip_maude::labels(), marked(&text("formal/tla"), "", "("));
    for rule in SemanticRule::ALL {
        let is_modelled =
            labels.contains(rule.name()) || definitions.contains(&format!("{rule:?}"));
        assert!(is_modelled, "no model has `{}`", rule.name());
    }
}

/// The rules of the compiler and the providers, from `docs/implementer/cases.md` and the specification.
fn surface_rules() -> BTreeSet<String> {
    let (_, section) = CASES_PAGE.split_once("## Rules outside the kernel").unwrap();
    let listed = marked(section.split("\n## ").next().unwrap(), "| `", "`");
    listed.into_iter().chain(specification::static_rules().into_keys()).collect()
}

fn compiler_codes() -> BTreeSet<String> {
    let table = read("language/compiler/src/diagnostic/code.rs");
    table.split('"').skip(1).step_by(2).map(String::from).collect()
}

fn diagnostic_codes() -> BTreeSet<String> {
    let flows = whip_policy::Code::FROM_SOURCE.map(whip_policy::Code::text);
    let flows = flows.into_iter().chain([whip_policy::ENVELOPE_REJECTED]);
    flows.map(String::from).chain(compiler_codes()).collect()
}

#[test]
fn every_case_pins_one_thing_and_every_rule_and_code_has_a_case() {
    let pin = |case: &Case| {
        let Description { rules, expect, .. } = &case.description;
        let code = expect.error.iter().chain(&expect.warning).filter(|code| *code != "*");
        let pins: Vec<&String> = rules.first().into_iter().chain(code).collect();
        assert_eq!(pins.len(), 1, "{} must pin a rule or a code", case.name);
        pins[0].trim_start_matches('!').to_string()
    };
    let pinned: BTreeSet<String> = suite::embedded().iter().map(pin).collect();
    let known = &(&named_rules() | &surface_rules()) | &diagnostic_codes();
    let none = BTreeSet::new();
    assert_eq!((&known - &pinned, &pinned - &known), (none.clone(), none), "(no case, unknown)");
}

#[test]
fn every_refused_case_has_a_repaired_twin() {
    let cases = suite::embedded();
    let mut twins = 0;
    for case in cases.iter().filter(|case| case.description.expect.error.is_some()) {
        let name = match case.name.strip_prefix("static/").and(case.name.strip_suffix("-refused")) {
            Some(rule) => format!("{rule}-accepted"),
            None => format!("{}-repaired", case.name),
        };
        let twin = cases.iter().find(|it| it.name == name);
        let twin = twin.unwrap_or_else(|| panic!("there is no case {name}"));
        assert!(twin.description.expect.check.is_some(), "{name} must expect to be accepted");
        // A twin that kept little of the program would not show what the refusal is for.
        let words =
            |case: &Case| BTreeSet::from_iter(case.source.split_whitespace().map(String::from));
        let (refused, repaired) = (words(case), words(twin));
        let kept = refused.intersection(&repaired).count();
        assert!(2 * kept >= refused.len(), "{name} keeps {kept} of {} words", refused.len());
        twins += usize::from(name.ends_with("-repaired"));
    }
    assert_eq!(twins, cases.iter().filter(|it| it.name.ends_with("-repaired")).count());
}

#[test]
fn every_feature_is_documented_and_has_a_case() {
    let needed: BTreeSet<Feature> = suite::embedded().iter().flat_map(Case::features).collect();
    for feature in Feature::ALL {
        // Every valid program is put to `compile`, and no case is skipped for the lack of it.
        assert!(
            needed.contains(feature) || *feature == Feature::Compile,
            "no case needs `{feature}`"
        );
        let row = format!("| `{feature}` | {} |", feature.description());
        assert!(CASES_PAGE.contains(&row), "docs/implementer/cases.md lacks {row}");
    }
}

#[test]
fn a_case_needs_the_features_of_its_program_and_of_its_commands() {
    let cases = suite::embedded();
    for (name, expected) in [
        ("core/matching-does-not-consume", ""),
        ("core/join-is-a-product", "joins arithmetic"),
        ("core/division-is-exact", "arithmetic floats"),
        ("core/reject-string-addition", "static-checks"),
        ("kernel/restore-keeps-pause", "admission pause timelines"),
        ("coordination/signal-without-id-repeats", "queries signals admission"),
    ] {
        let needed = cases.iter().find(|case| case.name == name).unwrap().features();
        let names: Vec<&str> = needed.into_iter().map(Feature::name).collect();
        assert_eq!(names.join(" "), expected, "{name}");
    }
}

/// `whip conform` itself runs them in the order that both kernels take.
#[test]
fn every_case_applies_its_rules_and_holds_in_another_order() {
    let (surface, mut problems) = (surface_rules(), vec![]);
    // A `test` block counts firings by a step's reply, which `Contrary` does not make up.
    let is_run = |it: &Description| !it.rules.is_empty() && it.expect.tests.is_none();
    // The closed forms of the `scale` tier hold at any size, so the oracle checks them at small ones.
    let scaled = [9, 12].into_iter().flat_map(|size| scale::bundles(move |_| size));
    let mut cases = suite::embedded();
    cases.extend(scaled.map(|bundle| Case::try_from(bundle).unwrap()));
    for case in cases.iter().filter(|case| is_run(&case.description)) {
        let verdict = judge(case, |program| Box::new(Contrary::new(program)));
        problems.extend(verdict.err().map(|problem| format!("{}: {problem}", case.name)));
        let applied = &contrary::take_applied() | &surface;
        let is_false = |rule: &&String| match rule.strip_prefix('!') {
            Some(spared) => applied.contains(spared),
            None => !applied.contains(*rule),
        };
        let claims = case.description.rules.iter().filter(is_false);
        problems.extend(claims.map(|rule| format!("{} does not show `{rule}`", case.name)));
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn a_wrong_result_fails_its_case() {
    let mut cases = suite::embedded();
    cases.retain(|case| ["core/division-is-exact", "kernel/capacity"].contains(&&*case.name));
    assert_eq!(cases.len(), 2);
    for mut case in cases {
        case.source = case.source.replace("/ 2", "/ 4").replace("capacity 1", "capacity 2");
        let problem = judge(&case, |program| Box::new(Reference::new(program))).unwrap_err();
        assert!(problem.contains("expected"), "{problem}");
    }
}
