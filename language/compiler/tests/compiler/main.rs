//! The compiler's tests. Most are lines of the files in `cases/`, each put through `check`.

mod behaviour;
mod budget;
mod bundles;
mod construct_table;
mod diagnostics;
mod effects;
mod format;
mod grammar;
mod limits;
mod lowering;
mod order;
mod patterns;
mod places;
mod prompts;
mod report;
mod samples;
mod scenarios;
mod sites;
mod typing;
mod wording;

use whip_compiler::{Compiled, compile};
use whip_core::ir::Program;

/// The declarations that the fragments in the tests may use.
const PRELUDE: &str = include_str!("cases/prelude.whip");

/// More of them, for the fragments that use resources.
const RESOURCES: &str = include_str!("cases/resources.whip");

/// A rule that takes one key, once for each `J`.
const LEASED: &str =
    "class J { n int } rule r when J as j => { acquire gate for 1 until ttl as h }\n";

/// Two classes for rules that feed each other.
const STATES: &str = "input a A input b B
    class A { on bool s string n int m int } class B { on bool s string n int m int }\n";

const CASES: [&str; 11] = [
    include_str!("cases/syntax.txt"),
    include_str!("cases/declarations.txt"),
    include_str!("cases/expressions.txt"),
    include_str!("cases/statements.txt"),
    include_str!("cases/names.txt"),
    include_str!("cases/sureness.txt"),
    include_str!("cases/graph.txt"),
    include_str!("cases/composition.txt"),
    include_str!("cases/coordination.txt"),
    include_str!("cases/leases.txt"),
    include_str!("cases/edges.txt"),
];

fn items(items: &str) -> String {
    format!("{PRELUDE}{items}\n")
}

fn guard(guard: &str) -> String {
    items(&format!("rule go when Row as x where {guard} => {{ }}"))
}

fn body(body: &str) -> String {
    items(&format!("rule go when Row as x => {{ {body} }}"))
}

fn shared(statements: &str) -> String {
    body(statements) + RESOURCES
}

/// `Main`, with these items, beside a workflow that it can invoke.
fn parent(items: &str) -> String {
    format!("@service workflow Main {{ {items} }}\n{}", include_str!("cases/child.whip"))
}

fn codes(compiled: &Compiled) -> Vec<&'static str> {
    compiled.diagnostics.iter().map(|diagnostic| diagnostic.code).collect()
}

/// Compiles `source`, and holds the result to what every result promises.
fn checked(source: &str, root: Option<&str>) -> Compiled {
    let compiled = compile(source, root);
    let has_errors = compiled.diagnostics.iter().any(|diagnostic| diagnostic.is_error());
    assert_eq!(compiled.program.is_none(), has_errors, "{source:.2000}");
    let text = whip_compiler::normalize(source);
    for diagnostic in &compiled.diagnostics {
        assert!(!diagnostic.suggestion.is_empty(), "{diagnostic:?}");
        let span = diagnostic.source_span;
        assert!(text.get(span.start..span.end).is_some(), "{diagnostic:?}");
    }
    if let Some(program) = &compiled.program {
        let round_trip = || assert!(Program::from_json(&program.to_json()).unwrap() == *program);
        stacker::grow(whip_core::limits::STACK_BYTES, round_trip);
    }
    compiled
}

fn root_of(source: &str) -> Option<&str> {
    source.contains("workflow Main").then_some("Main")
}

#[track_caller]
fn program(source: &str) -> Program {
    let compiled = checked(source, root_of(source));
    compiled.program.unwrap_or_else(|| panic!("{:#?}", compiled.diagnostics))
}

/// Each case's expected codes and its source.
///
/// A line `== CODE…` or `== ok` gives the result of the lines below it. Each of those is [`placed`].
fn cases() -> Vec<(Vec<&'static str>, String)> {
    let mut expected = Vec::new();
    let mut cases = Vec::new();
    for line in CASES.iter().flat_map(|file| file.lines()).filter(|line| !line.is_empty()) {
        match line.strip_prefix("== ") {
            Some(codes) => expected = codes.split(' ').filter(|code| *code != "ok").collect(),
            None => cases.push((expected.clone(), placed(line))),
        }
    }
    cases
}

/// A line starts with the place that its fragment goes in, and `⏎` in it is a line break.
fn placed(line: &str) -> String {
    let (place, rest) = line.split_once(' ').unwrap();
    let fragment = rest.trim_start().replace('⏎', "\n");
    match place {
        "file" => fragment,
        "items" => items(&fragment),
        "world" => items(&fragment) + RESOURCES,
        "uses" => shared(&fragment),
        "main" => parent(&fragment),
        "guard" => guard(&fragment),
        "body" => body(&fragment),
        // An action with a result gives its workflow the value style.
        "value" => body(&fragment) + "action one() -> int { return 1 }\n" + RESOURCES,
        "lease" => items(&fragment) + LEASED + RESOURCES,
        "state" => items(&fragment) + STATES,
        _ => panic!("no place {place}"),
    }
}

/// Describes the difference, if `source` does not give exactly the `expected` codes.
fn check(source: &str, expected: &[&str]) -> Option<String> {
    let compiled = checked(source, root_of(source));
    let shown = whip_compiler::render(&compiled.diagnostics, "case.whip", source, false);
    let fragment = source.strip_prefix(PRELUDE).unwrap_or(source);
    (codes(&compiled) != expected)
        .then(|| format!("{fragment:.400}\nexpected {expected:?}\n{shown}"))
}

#[test]
fn every_case_gives_exactly_its_codes() {
    let failures: Vec<_> =
        cases().iter().filter_map(|(expected, source)| check(source, expected)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn every_code_has_a_case() {
    let cases = cases();
    let mut tested: Vec<&str> = cases.iter().flat_map(|(expected, _)| expected.clone()).collect();
    tested.extend(limits::CODES);
    tested.extend(bundles::CODES);
    tested.push(diagnostics::UNKNOWN_ROOT);
    let table = include_str!("../../src/diagnostic/code.rs");
    let all: Vec<&str> = table.split('"').skip(1).step_by(2).collect();
    assert!(all.contains(&"type.mismatch"), "the table of codes was not read");
    let untested: Vec<_> = all.iter().filter(|code| !tested.contains(code)).collect();
    assert!(untested.is_empty(), "{untested:?}");
}

#[test]
fn line_ends_tabs_and_a_byte_order_mark_change_nothing() {
    let clean = body(
        "\n  # remark\n  tell ann \"\"\"markdown\none\ntwo\n\"\"\"\n  record Slim from x {\n  n\n  }\n",
    );
    let variants = [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace(' ', "\t"),
    ];
    for variant in variants {
        assert_eq!(program(&variant), program(&clean));
    }
}

/// Whatever a mistake does to a program, the compiler gives a diagnostic or a well-formed IR.
#[test]
fn a_program_with_one_word_missing_is_handled() {
    let mut accepted = 0;
    for (_, source) in cases().iter().filter(|(expected, _)| expected.is_empty()) {
        let Some(fragment) = source.strip_prefix(PRELUDE) else { continue };
        let words: Vec<&str> = fragment.split(' ').collect();
        for gap in (source.len() % 5..words.len()).step_by(5) {
            let damaged = [&words[..gap], &words[gap + 1..]].concat().join(" ");
            accepted += usize::from(checked(&items(&damaged), None).program.is_some());
        }
    }
    assert!(accepted > 0, "no damaged program got as far as the IR");
}
