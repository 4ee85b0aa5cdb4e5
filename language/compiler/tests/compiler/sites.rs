//! The sites and blocks that calls, regions and flows add. Their numbers show in events.

use crate::{items, program};
use whip_core::ir::{Statement, Trigger};

/// `r2` is a request and `s0` one of a scope, which `ok0` resolves and `no0` rejects. `x[1]` is a
/// cancellation, and `?<…>` an arm.
fn outline(block: &[Statement]) -> String {
    let one = |statement: &Statement| match statement {
        Statement::Request(it) => format!("{}{}", if it.internal { "s" } else { "r" }, it.site),
        Statement::Resolve(it) => format!("{}{}", if it.fails { "no" } else { "ok" }, it.site),
        Statement::Cancel(sites) => format!("x{sites:?}"),
        Statement::Record { class, .. } => class.rsplit('.').next().unwrap().into(),
        Statement::Branch(arms) => arms
            .iter()
            .map(|arm| format!("?<{}>", outline(&arm.body)))
            .collect::<Vec<_>>()
            .join(" "),
        Statement::Await(inner) => {
            let trigger = match &inner.trigger {
                Trigger::Outcome { sites, predicate } => format!("{predicate:?}{sites:?}"),
                Trigger::Quiet { sites, blocks } => format!("Quiet[{sites:?} {blocks:?}]"),
                Trigger::Broken { site, .. } => format!("Broken[{site}]"),
                other => format!("{other:?}"),
            };
            format!("{trigger}<{}>", outline(&inner.body))
        }
        other => panic!("{other:?}"),
    };
    block.iter().map(one).collect::<Vec<_>>().join(" ")
}

/// `FAIL` fails the first call, and `END` gives it its result or fails it for having none.
#[track_caller]
fn assert_lowers(source: &str, expected: &str) {
    let expected = expected.replace("END", "?<ok0> ?<FAIL>").replace("FAIL", "no0 x[1]");
    let expected = expected.split_whitespace().collect::<Vec<_>>().join(" ");
    assert_eq!(outline(&program(&items(source)).rules[0].body), expected, "{source}");
}

fn call(body: &str, rest: &str) -> String {
    format!("action a() -> int {{ {body} return 1 }} rule r => {{ a() as c {rest} }}")
}

#[test]
fn a_call_fails_by_each_mishap_that_has_no_arm() {
    let (timer, caught) = ("timer 1s as t", "Fails[2]<FAIL> TimesOut[2]<FAIL>");
    assert_lowers(&call(timer, ""), &format!("s0 s1 r2 ok1 {caught} Quiet[2..3 1..3]<END>"));
    assert_lowers(
        &call("timer 1s as t after t fails { }", "cancel c"),
        "s0 s1 r2 Fails[2]<> ok1 TimesOut[2]<FAIL> Quiet[2..3 1..3]<END> x[0] x[1] x[2]",
    );
    assert_lowers(
        &call(timer, "on failure as f { }"),
        &format!(
            "s0 s1 Cancelled[1]<> r2 ok1 {caught} Cancelled[2]<> Quiet[2..3 2..5]<END> UnhandledFailure<>"
        ),
    );
    assert_lowers(
        &call("timer 1s as t on failure as f { return 2 }", ""),
        "s0 s1 r2 ok1 Fails[2]<s3 ok3> TimesOut[2]<s4 ok4> Cancelled[2]<s5 ok5>
         Succeeds[3, 4, 5]<ok1> Quiet[2..6 1..5]<END>",
    );
    assert_lowers(
        &(call("b()", "") + "action b() -> int { return 1 }"),
        "s0 s1 s2 s3 ok3 Quiet[4..4 1..1]<?<ok2> ?<no2 x[3]>> ok1 Fails[2]<FAIL> Quiet[2..4 1..3]<END>",
    );
    assert_lowers(
        &call("askHuman as q \"?\" cancel q", ""),
        "s0 s1 r2 s3 x[3] x[2] ok1 Fails[3]<FAIL> TimesOut[3]<FAIL> Quiet[2..4 1..3]<END>",
    );
}

#[test]
fn an_arm_that_may_never_be_armed_leaves_a_mark() {
    let late = |outcome: &str, rest: &str| {
        call(
            &format!("timer 1s as t timer 1s as u after u completes {{ after t {outcome} {{ }} }}"),
            rest,
        )
    };
    let caught = "Fails[2]<FAIL> TimesOut[2]<FAIL>";
    for (outcome, expected) in [
        (
            "fails",
            "Fails[2]<s4 ok4>> ok1 Fails[2]<> TimesOut[2]<FAIL> Quiet[2..5 1..5]<?<FAIL> END>",
        ),
        (
            "completes",
            "Completes[2]<s4 ok4>> ok1 Fails[2]<> TimesOut[2]<> Quiet[2..5 1..5]<?<FAIL> ?<FAIL> END>",
        ),
        ("succeeds", &format!("Succeeds[2]<>> ok1 {caught} Quiet[2..4 1..5]<END>")),
        ("cancelled", &format!("Cancelled[2]<>> ok1 {caught} Quiet[2..4 1..5]<END>")),
    ] {
        assert_lowers(&late(outcome, ""), &format!("s0 s1 r2 r3 Completes[3]<{expected}"));
    }
    assert_lowers(
        &late("cancelled", "on failure as f { }"),
        &format!(
            "s0 s1 Cancelled[1]<> r2 r3 Completes[3]<Cancelled[2]<>> ok1 {caught} Cancelled[2]<>
             Quiet[2..4 2..7]<END> UnhandledFailure<>"
        ),
    );
}

#[test]
fn only_the_item_of_an_ask_can_set_off_on_failure() {
    let ask = "rule r => { timer 1s as t askHuman as q \"?\"";
    assert_lowers(&format!("{ask} }}"), "r0 r1 s2");
    let handled = format!("{ask} on failure as f {{ }} }}");
    assert_lowers(&handled, "r0 r1 s2 Cancelled[1]<> UnhandledFailure<>");
}

#[test]
fn a_region_stops_what_is_in_it() {
    let rule = |body: &str| format!("rule r => {{ {body} }}");
    assert_lowers(
        &rule("during true { then t <- timer 1s } on lapse { } timer 1s as u"),
        "s0 ?<r1 Succeeds[1]<?<s2 ok2>> Quiet[1..3 1..2]<ok0> Broken[0]<ok0 x[1] lapsed>> ?<ok0 lapsed>
         Succeeds[0]<?<r3>>",
    );
    assert_lowers(
        &rule("during true { timer 1s as t } on lapse { } on failure as f { }"),
        "s0 ?<r1 Cancelled[1]<?<s2 no2>> Quiet[1..3 1..2]<ok0> Broken[0]<ok0 x[1] lapsed>> ?<ok0 lapsed>
         Succeeds[0]<> UnhandledFailure<>",
    );
    assert_lowers(
        &rule("during true { until false { } on lapse { } } on lapse { }"),
        "s0 ?<s1 ?<Quiet[2..2 1..1]<?<ok1>> Broken[1]<?<ok1 lapsed>>> ?<ok1 lapsed>
         Succeeds[1]<?<?<s2 ok2>>> Quiet[1..3 1..4]<ok0> Broken[0]<ok0 ok1 lapsed>> ?<ok0 lapsed>",
    );
}

#[test]
fn a_flow_joins_only_the_branches_that_have_a_step_and_are_followed() {
    let note = "record Num { n 1 }";
    for (body, expected) in [
        (format!("when true {{ {note} }} {note}"), "?<Num> Num"),
        (format!("when true {{ a() }} {note}"), "?<r0> Num"),
        ("when true { timer 1s }".into(), "?<r0 Succeeds[0]<>>"),
        (
            format!("when true {{ timer 1s }} {note}"),
            "?<r0 Succeeds[0]<s1 ok1>> ?<s2 ok2> Succeeds[1, 2]<Num>",
        ),
        (
            format!("when true {{ then t <- timer 1s }} {note}"),
            "?<r0 Succeeds[0]<s1 ok1>> ?<s2 ok2> Succeeds[1, 2]<Num>",
        ),
        (
            format!("timer 1s as t after t fails {{ }} on timeout {{ }} {note}"),
            "r0 Fails[0]<> TimesOut[0]<> Succeeds[0]<Num>",
        ),
        (
            "timer 1s as t timer 1s as u after t fails { }".into(),
            "r0 Succeeds[0]<r1 Succeeds[1]<Fails[0]<>>>",
        ),
    ] {
        assert_lowers(&format!("flow f {{ {body} }} action a() {{ timer 1s as t }}"), expected);
    }
}

#[test]
fn a_value_that_may_change_is_kept_only_for_a_later_block() {
    for (matched, arm, rest, expected) in [
        ("min(n for Num)", "record Num { n v }", "", "?<Num> ?<>"),
        ("x.level", "then t <- timer 1s record Num { n v }", "", "?<r0 Succeeds[0]<Num>> ?<>"),
        (
            "min(n for Num)",
            "record Num { n v }",
            "on failure as f { }",
            "?<s0 ok0 Num> ?<> UnhandledFailure<>",
        ),
        (
            "min(n for Num)",
            "then t <- timer 1s record Num { n v + v }",
            "",
            "?<s0 ok0 r1 Succeeds[1]<?<Num>>> ?<>",
        ),
    ] {
        let case = format!("case {matched} {{ Some v => {{ {arm} }} None => {{ }} }}");
        assert_lowers(&format!("rule r when Row as x => {{ {case} {rest} }}"), expected);
    }
}
