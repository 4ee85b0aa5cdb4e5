//! Ties each static rule of the specification to its two cases, and each code to a page.

use super::{compiler_codes, read};
use std::collections::{BTreeMap, BTreeSet};
use whip_conformance::dice::Dice;
use whip_conformance::suite;

const PAGES: [&str; 7] =
    ["text", "grammar", "declarations", "expressions", "statements", "effects", "programs"];

fn text() -> String {
    PAGES.map(|page| read(format!("docs/implementer/specification/{page}.md"))).concat()
}

/// Each rule, with the codes that its section ends with.
pub fn static_rules() -> BTreeMap<String, BTreeSet<String>> {
    let rule = |section: &str| {
        let (name, rest) = section.split_once('`').unwrap();
        let (_, codes) =
            rest.split_once("\n\nCode").unwrap_or_else(|| panic!("`{name}` has no codes"));
        let codes = codes.split("\n\n").next().unwrap().split('`').skip(1).step_by(2);
        (name.into(), codes.map(String::from).collect())
    };
    text().split("\n### `").skip(1).map(rule).collect()
}

#[test]
fn every_static_rule_has_an_accepted_and_a_refused_case() {
    let (rules, mut cases) = (static_rules(), suite::embedded());
    cases.retain(|case| case.name.starts_with("static/"));
    let description = |name: String| {
        let case = cases.iter().find(|case| case.name == name);
        &case.unwrap_or_else(|| panic!("there is no case {name}")).description
    };
    for (rule, codes) in &rules {
        let accepted = description(format!("static/{rule}-accepted"));
        assert!(accepted.expect.check.is_some() && accepted.rules == [&**rule], "{rule}");
        let code = &description(format!("static/{rule}-refused")).expect.error;
        assert!(code.as_ref().is_some_and(|code| codes.contains(code)), "{rule}: {code:?}");
    }
    assert_eq!(cases.len(), 2 * rules.len(), "a case of static/ belongs to no rule");
}

#[test]
fn the_fuzzer_has_programs_on_both_sides_of_every_static_rule() {
    // These need other files, a flag or 16 MiB, which only the suite's cases have.
    let left_out = ["include-path", "include-once", "hosted-exec", "size-limit"];
    let mut lacking = vec![];
    for (rule, codes) in static_rules().iter().filter(|(rule, _)| !left_out.contains(&&***rule)) {
        let (mut dice, mut is_kept, mut is_broken) = (Dice::new(1), false, false);
        for source in (0..100).map_while(|_| whip_fuzz::front::near_miss(rule, &mut dice)) {
            let errors = whip_compiler::workflows(&source).err().unwrap_or_default();
            let errors: Vec<_> = errors.iter().filter(|it| it.is_error()).collect();
            is_kept |= errors.is_empty();
            is_broken |= matches!(&errors[..], [only] if codes.contains(only.code));
            if is_kept && is_broken {
                break;
            }
        }
        lacking.extend((!is_kept || !is_broken).then(|| format!("{rule}: accepted {is_kept}")));
    }
    assert!(lacking.is_empty(), "{lacking:#?}");
}

#[test]
fn every_code_of_the_compiler_is_a_rules_or_a_warning() {
    let text = text();
    let (_, warnings) = text.split_once("\n## Warnings").unwrap();
    let warnings = super::marked(warnings, "| `", "`");
    let named = static_rules().into_values().flatten().chain(warnings);
    assert_eq!(named.collect::<BTreeSet<_>>(), compiler_codes());
}
