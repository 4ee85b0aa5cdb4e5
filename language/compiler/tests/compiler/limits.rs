//! Input at and past the limits, on the small stack of a test thread.

use crate::{body, check, checked, codes, guard, items, program};
use whip_core::limits::{NESTING, SOURCE_BYTES};

pub const CODES: [&str; 3] = [TOO_DEEP, TOO_LONG, TOO_MANY_COPIES];
const TOO_DEEP: &str = "limit.nesting";
const TOO_LONG: &str = "limit.source_size";
const TOO_MANY_COPIES: &str = "limit.expansion";

#[track_caller]
fn expect(source: &str, expected: &[&str]) {
    if let Some(difference) = check(source, expected) {
        panic!("{difference}");
    }
}

fn nested(open: &str, core: &str, close: &str, depth: usize) -> String {
    format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
}

fn in_tree(fields: &str) -> String {
    items(&format!(
        "class Tree {{ next Tree? }} input t Tree rule r when Tree as t => {{ {fields} }}"
    ))
}

/// Programs that nest `depth` levels, each in its own way.
fn nestings(depth: usize) -> Vec<String> {
    let field = |ty: String| items(&format!("class K {{ a {ty} }}"));
    let number = |value: String| body(&format!("record Num {{ n {value} }}"));
    vec![
        guard(&nested("(", "true", ")", depth)),
        guard(&nested("not ", "true", "", depth)),
        guard(&nested("!", "true", "", depth)),
        guard(&nested("exists(Row where ", "b", ")", depth)),
        number(nested("", "1", " + 1", depth)),
        in_tree(&format!("record Tree {{ next {} }}", nested("", "t", ".next", depth))),
        in_tree(&format!("record Tree {{ next {} }}", nested("{ next ", "t", "}", depth))),
        field(nested("", "int", "[]", depth)),
        field(nested("", "int", "?", depth)),
        field(nested("map<", "int", ">", depth)),
        body(&nested("then v <- prompt \"a\" ", "", "", depth)),
        body(&format!("timer 1s as t {}", nested("after t succeeds {", "", "}", depth))),
        body(&nested("case x.b { _ => {", "", "} }", depth)),
    ]
}

#[test]
fn nesting_up_to_the_limit_compiles() {
    nestings(NESTING).iter().for_each(|source| expect(source, &[]));
    let deepest = format!(
        "record Any {{ n count(Row where {}) }}",
        nested("exists(Row where ", "b", ")", NESTING - 1)
    );
    let both = program(&body(&nested("case x.b { _ => {", &deepest, "} }", NESTING)));
    assert_eq!(whip_compiler::lowering(&both)[0].queries, ["Row"]);
}

#[test]
fn nesting_past_the_limit_is_refused() {
    for depth in [NESTING + 1, 10_000] {
        nestings(depth).iter().for_each(|source| expect(source, &[TOO_DEEP]));
    }
    expect(
        &items(&format!("class K {{ a {} }}", nested("map<", "int", ">", 200_000))),
        &[TOO_DEEP],
    );
}

#[test]
fn the_bindings_of_arms_count_toward_the_length_of_a_path() {
    let arm = format!("case {} {{ None => {{ }} Some t => {{", nested("", "t", ".next", 100));
    let (outer, inner) = (arm.replace("Some t", "Some u"), arm.replace("case t", "case u"));
    let inner = inner.replace("Some t", "Some v");
    expect(&in_tree(&format!("{outer} {inner} }} }} }} }}")), &[TOO_DEEP]);
}

#[test]
fn a_long_chain_of_logic_is_one_level() {
    for operator in [" or ", " and "] {
        let program = program(&guard(&vec!["x.b"; 10_000].join(operator)));
        assert_eq!(program.rules[0].guards[0].operands().len(), 10_000);
    }
}

/// These would not end if the parser tried any part twice at each level.
#[test]
fn an_error_deep_inside_is_found_once() {
    for (open, close) in [
        ("{ a b and ", "}"),
        ("A { a ", "}"),
        ("count(", ")"),
        ("exists (", ")"),
        ("m[", "]"),
        ("not (", ")"),
    ] {
        let value = nested(open, "1 + *", close, 100);
        expect(
            &body(&format!("record Any from x {{ num {value} }}")),
            &["parse.invalid_expression"],
        );
    }
}

#[test]
fn a_source_past_the_size_limit_is_refused() {
    let found = checked(&" ".repeat(SOURCE_BYTES + 1), None).diagnostics;
    assert_eq!(
        (found[0].code, &*found[0].message),
        (TOO_LONG, "the source is past the limit of 16 MiB")
    );
}

#[test]
fn a_program_that_copies_too_much_is_refused() {
    let fields: String = (0..2_100).map(|n| format!("f{n} int? ")).collect();
    let copies = "record Wide from x { } ".repeat(2_100);
    expect(&(body(&copies) + &format!("class Wide {{ {fields} }}")), &[TOO_MANY_COPIES]);
}

/// Actions `a1` to `aN`, of which each has `body` with `PREVIOUS` for the one before it.
fn chain_of_actions(length: usize, body: &str) -> String {
    let action = |n: usize| {
        format!(
            "action a{n}(v int) -> int {{ {} return 1 }}\n",
            body.replace("PREVIOUS", &format!("a{}", n - 1))
        )
    };
    let actions: String = (1..=length).map(action).collect();
    items(&format!(
        "action a0(v int) -> int {{ return v }} {actions} rule r when Row as x => {{ a{length}(x.n) }}"
    ))
}

#[test]
fn whatever_doubles_thirty_times_is_refused() {
    expect(&chain_of_actions(5, "PREVIOUS(v) PREVIOUS(v)"), &[]);
    expect(&chain_of_actions(30, "PREVIOUS(v) PREVIOUS(v)"), &[TOO_MANY_COPIES]);
    expect(&chain_of_actions(30, "PREVIOUS(v + v)"), &[TOO_MANY_COPIES]);
    expect(&body(&nested("during x.b { } on lapse {", "", "}", 30)), &[TOO_MANY_COPIES]);
}

#[test]
fn calls_steps_and_waits_count_as_nesting() {
    expect(&chain_of_actions(NESTING - 1, "PREVIOUS(v)"), &[]);
    expect(&chain_of_actions(2_000, "PREVIOUS(v)"), &[TOO_DEEP]);
    expect(&items(&format!("flow f {{ {} }}", "timer 1s ".repeat(10_000))), &[TOO_DEEP]);
    expect(&body(&nested("during x.b {", "timer 1s as t", "} on lapse { }", NESTING)), &[]);
}

#[test]
fn a_pattern_applied_too_often_is_refused() {
    let applications: String =
        (0..200).map(|n| format!("apply P as a{n} {{ k \"{}\" }} ", "x".repeat(20_000))).collect();
    let pattern = format!("pattern P {{ assert [{}] != null }}", vec!["k"; 1_000].join(", "));
    expect(&items(&(pattern + &applications)), &[TOO_MANY_COPIES]);
}

/// Parsing the copies up to the limit would take minutes in a debug build.
#[test]
fn too_many_copies_are_refused_before_one_is_read() {
    let applications: String = (0..1_000).map(|n| format!("apply P as a{n} ")).collect();
    for bulk in [" ".repeat(20_000), format!("rule r => {{ {} }}", "done x ".repeat(1_001))] {
        let pattern = format!("pattern P {{ {bulk} class K {{ a }} }}");
        expect(&items(&(pattern + &applications)), &[TOO_MANY_COPIES]);
    }
}

#[test]
fn a_long_cycle_of_rules_is_followed_without_recursion() {
    const RULES: usize = 5_000;
    let rule = |n: usize| {
        let next = (n + 1) % RULES;
        format!(
            "class C{n} {{ }} rule r{n} when C{n} as c => {{ tell ann \"a\" record C{next} {{ }} }}\n"
        )
    };
    expect(
        &items(&(0..RULES).map(rule).collect::<String>()),
        &["graph.unbounded_effect_recursion"],
    );
}

#[track_caller]
fn too_deep(source: &str) -> (String, &str) {
    let found = checked(source, None).diagnostics.remove(0);
    let what = found.message.strip_suffix(" nest past the limit of 128 levels").unwrap();
    (what.into(), &source[found.source_span.start..found.source_span.end])
}

/// So the compiler goes no deeper than the limit, however deep the source does.
#[test]
fn the_first_operand_past_the_limit_is_marked() {
    for (open, close) in [
        ("(", ")"),
        ("[", "]"),
        ("not ", ""),
        ("floor(", ")"),
        ("{ a ", "}"),
        ("m[", "]"),
        ("count(Row where ", ")"),
    ] {
        let source = guard(&nested(open, "core", close, NESTING + 1));
        assert_eq!(too_deep(&source), ("expressions".into(), "core"), "{open}");
    }
    let types = items(&format!("class K {{ a {}}}", nested("map<", "core", ">", NESTING + 1)));
    assert_eq!(too_deep(&types), ("types".into(), "core"));
    let brackets = |depth| items(&format!("assert {}", nested("(", "[]", ")", depth)));
    assert_eq!(too_deep(&brackets(4 * NESTING)), ("brackets".into(), "["));
    assert_eq!(too_deep(&brackets(4 * NESTING - 1)).0, "expressions");
}

#[test]
fn each_kind_of_expression_is_one_level_above_its_operands() {
    for form in [
        "[1, V]",
        "{ a V }",
        "floor(V)",
        "m[V]",
        "count(Row where V)",
        "sum(V for Row)",
        "sum(n for Row where V)",
        "1 == V",
        "V and b and b",
        "b or b or V",
    ] {
        let is_refused = |height: usize| {
            let source = guard(&form.replace('V', &nested("", "1", " + 1", height)));
            codes(&checked(&source, None)).contains(&TOO_DEEP)
        };
        assert!(!is_refused(NESTING - 1) && is_refused(NESTING), "{form}");
    }
    let union =
        |depth| items(&format!("class K {{ a map<int | {}> }}", nested("", "int", "[]", depth)));
    expect(&union(NESTING - 1), &[]);
    expect(&union(NESTING), &[TOO_DEEP]);
}

#[test]
fn arguments_and_waits_have_limits_of_their_own() {
    let passed = |depth| {
        let (inner, outer) = (nested("", "v", " + 1", depth), nested("", "1", " + 1", 64));
        items(&format!(
            "action a(v int) {{ }} action b(v int) -> int {{ a({inner}) return 1 }} rule r => {{ b({outer}) }}"
        ))
    };
    expect(&passed(NESTING - 64), &[]);
    assert_eq!(too_deep(&passed(NESTING - 63)).0, "arguments");
    let waiting = |count: usize| {
        let effects: String = (0..count).map(|n| format!("timer 1s as t{n} ")).collect();
        let reads: String = (0..count).map(|n| format!("{{{{ t{n} }}}}")).collect();
        body(&format!("{effects} record Note {{ text \"{reads}\" }} on failure as f {{ }}"))
    };
    expect(&waiting(4 * NESTING), &[]);
    assert_eq!(too_deep(&waiting(4 * NESTING + 1)), ("waits for results".into(), "t512"));
}

/// Another error stops each of these before the parser has much to read.
#[test]
fn sizes_up_to_the_limit_are_not_refused() {
    expect(&format!("^#{}", "a".repeat(SOURCE_BYTES - 2)), &["parse.unexpected_character"]);
    let forbidden = "construct.forbidden_pattern_item";
    for (bulk, copies, limit) in [
        (" ".repeat(SOURCE_BYTES >> 10), 1 << 10, " 16 MiB"),
        (format!("rule r => {{ {} }}", "done x ".repeat(1_000)), 1_000, " 1000000 statements"),
    ] {
        let applied = |copies| {
            let pattern = format!("pattern Q {{ output o int }} pattern P {{{bulk}}} ");
            items(&(pattern + &"apply P as a ".repeat(copies)))
        };
        expect(&applied(copies), &[forbidden]);
        let refusal = checked(&applied(copies + 1), None).diagnostics.remove(1);
        assert!(refusal.message.ends_with(limit), "{refusal:?}");
    }
}

#[test]
fn reading_stops_after_twenty_errors_of_syntax() {
    expect(&items(&"class 1\n".repeat(30)), &["parse.unexpected_token"; 20]);
}

#[test]
fn a_very_long_name_gets_no_correction() {
    for (length, is_corrected) in [(64, true), (65, false)] {
        let name = "K".repeat(length);
        let source = items(&format!("class {name}s {{ a {name} }}"));
        let suggestion = checked(&source, None).diagnostics.remove(0).suggestion;
        assert_eq!(suggestion.starts_with("did you mean"), is_corrected);
    }
}
