//! The operators, functions and modifiers, each with every kind of operand.

use crate::{RESOURCES, checked, items};
use whip_compiler::Diagnostic;

/// Fields of `Row`, and `any` for one of a fact that has no class.
const OPERANDS: &str = "n f s b at span way tone who num tags sizes level alias any";

fn operand(name: &str) -> String {
    if name == "any" { "u.any".into() } else { format!("x.{name}") }
}

/// The first error of each, which stands in a rule of its own after its clauses.
fn first_errors(rules: impl Iterator<Item = String>, more: &str) -> Vec<Option<Diagnostic>> {
    let (mut source, mut spans) = (items(more), Vec::new());
    for (at, rule) in rules.enumerate() {
        let start = source.len();
        source += &format!("rule r{at} when Row as x when fact a.b as u {rule}\n");
        spans.push(start..source.len());
    }
    let errors: Vec<_> = checked(&source, None).diagnostics;
    let errors = errors.iter().filter(|it| it.is_error());
    assert!(errors.clone().all(|it| it.source_span.start >= spans[0].start), "{errors:?}");
    let first = |span: &std::ops::Range<usize>| {
        errors.clone().find(|it| span.contains(&it.source_span.start)).cloned()
    };
    spans.iter().map(first).collect()
}

/// The operands for which `rule` has no error.
fn accepted(rule: impl Fn(&str) -> String) -> String {
    let errors = first_errors(OPERANDS.split(' ').map(rule), "");
    let good = OPERANDS.split(' ').zip(errors).filter(|(_, error)| error.is_none());
    good.map(|(name, _)| name).collect::<Vec<_>>().join(" ")
}

/// Each row has some left operands, and all the right ones that go with them.
#[track_caller]
fn assert_pairs(rows: &[(&str, &str)], rule: impl Fn(&str, &str) -> String) {
    for left in OPERANDS.split(' ') {
        let row = rows.iter().find(|(lefts, _)| lefts.split(' ').any(|it| it == left));
        assert_eq!(accepted(|right| rule(left, right)), row.map_or("", |row| row.1), "{left}");
    }
}

fn compared(operator: &str) -> impl Fn(&str, &str) -> String {
    move |left, right| format!("where {} {operator} {} => {{ }}", operand(left), operand(right))
}

#[test]
fn values_are_equal_only_within_a_family() {
    let rows = [
        ("n f level", "n f level any"),
        ("s alias", "s way tone who alias any"),
        ("way", "s way alias any"),
        ("tone", "s tone alias any"),
        ("who", "s who alias any"),
        ("b", "b any"),
        ("at", "at any"),
        ("span", "span any"),
        ("num", "num any"),
        ("tags", "tags any"),
        ("sizes", "sizes any"),
        ("any", OPERANDS),
    ];
    assert_pairs(&rows, compared("=="));
}

#[test]
fn only_numbers_texts_times_and_durations_have_an_order() {
    let rows = [
        ("n f", "n f any"),
        ("s way", "s way any"),
        ("at", "at any"),
        ("span", "span any"),
        ("any", "n f s at span way any"),
    ];
    assert_pairs(&rows, compared("<"));
}

/// As a guard, an expression has an error that names its type, unless that is `bool` or unknown.
fn types_of(expressions: impl Iterator<Item = String>) -> String {
    let errors = first_errors(expressions.map(|it| format!("where {it} => {{ }}")), "");
    let types = errors.iter().map(|error| match error {
        None => "?",
        Some(error) => error.message.strip_prefix("expected a `bool`, found ").unwrap_or("-"),
    });
    types.collect::<Vec<_>>().join(" ").replace('`', "")
}

#[test]
fn arithmetic_has_the_type_that_its_operands_give() {
    let names = ["n", "f", "span", "any", "s"].map(operand);
    let sum = "int float - ? - | float float - ? - | - - duration ? - | ? ? ? ? - | - - - - -";
    for (operator, expected) in [
        ("+", sum),
        ("-", sum),
        (
            "*",
            "int float duration ? - | float float duration ? - | duration duration - ? - | ? ? ? ? - | - - - - -",
        ),
        ("/", "float float - ? - | float float - ? - | - - - ? - | ? ? ? ? - | - - - - -"),
        ("%", "int - - ? - | - - - - - | - - - - - | ? - - ? - | - - - - -"),
    ] {
        let row = |left| types_of(names.iter().map(|right| format!("{left} {operator} {right}")));
        assert_eq!(names.iter().map(row).collect::<Vec<_>>().join(" | "), expected, "{operator}");
    }
}

#[test]
fn an_aggregate_has_the_type_of_what_it_folds() {
    let folded = |function: &str| {
        let names = ["n", "f", "span", "level", "s", "way", "at", "b", "tone", "u.any"];
        types_of(names.iter().map(|name| format!("{function}({name} for Row)")))
    };
    assert_eq!(folded("sum"), "int float duration int - - - - - ?");
    assert_eq!(folded("max"), r#"int? float? duration? int? string? "card" | "cash"? time? - - ?"#);
}

#[test]
fn each_function_takes_its_own_operands() {
    for (form, expected) in [
        ("count(V) > 0", "tags sizes any"),
        ("empty(V)", "s way tags sizes alias any"),
        ("exists(V)", "s way tags sizes level alias any"),
        ("floor(V) > 0", "n f any"),
        ("not V", "b any"),
        ("\"a\" in V", "tags sizes any"),
        ("V in x.sizes", "s way tone who alias any"),
        ("V[\"a\"] == 1", "sizes any"),
        ("V == null", OPERANDS),
    ] {
        let rule = |name: &str| format!("where {} => {{ }}", form.replace('V', &operand(name)));
        assert_eq!(accepted(rule), expected, "{form}");
    }
}

#[test]
fn a_field_takes_what_may_fit_it() {
    let texts = "s way tone who alias any";
    for (field, expected) in [
        ("n", "n f level any"),
        ("f", "n f level any"),
        ("s", texts),
        ("at", "at any"),
        ("span", "span any"),
        ("num", "num any"),
        ("tone", "s tone alias any"),
        ("way", "s way alias any"),
        ("who", "s who alias any"),
        ("tags", "tags any"),
        ("nums", "any"),
        ("sizes", "sizes any"),
    ] {
        let rule = |name: &str| format!("=> {{ record Any {{ {field} {} }} }}", operand(name));
        assert_eq!(accepted(rule), expected, "{field}");
    }
}

#[test]
fn each_modifier_goes_with_its_own_effects() {
    let effects = [
        "tell ann \"a\"",
        "coerce rate(\"a\")",
        "decide \"a\" -> { n int }",
        "prompt \"a\"",
        "askHuman \"a\"",
        "invoke Test",
        "claim u",
        "renew u",
        "acquire gate for 1",
        "timer 1s",
        "act()",
    ];
    let all = "tell coerce decide prompt askHuman invoke claim renew acquire timer";
    for (modifier, expected) in [
        ("timeout 1s", all),
        ("requires [\"read\"]", all),
        ("choices [\"a\"]", "askHuman"),
        ("skills [\"a\"]", "tell"),
        ("with skills [\"a\"]", "tell"),
        ("with access to web { fetch }", "tell invoke"),
        ("endorsed", "coerce decide prompt claim"),
        ("ttl 1s", "claim renew"),
        ("wait 1s", "acquire"),
        ("until 1s", "renew"),
        ("until ttl", "acquire"),
    ] {
        let rules = effects.iter().map(|effect| format!("=> {{ {effect} {modifier} }}"));
        let errors = effects.iter().zip(first_errors(rules, RESOURCES));
        let taken = errors.filter(|(_, error)| {
            error.as_ref().is_none_or(|it| it.code != "construct.incompatible_clause")
        });
        let verbs: Vec<_> = taken.map(|(effect, _)| effect.split(' ').next().unwrap()).collect();
        assert_eq!(verbs.join(" "), expected, "{modifier}");
    }
}
