//! `test` blocks, as `whip test` gets them.

use crate::lowering::show;
use serde_json::json;
use whip_compiler::{Bundle, Options};
use whip_core::scenario::{Answer, Expectation, Given, Plan, Scenario};

/// Nothing ends it and nothing makes a `Job`, which only the liveness checks would mind.
const PROGRAM: &str = r#"workflow W input seed Num
    class Num { n int } class Job { n int at time? } use std.ingress signal bell.rang { n int } tracker jobs
    agent ann coerce rate() -> Num "Rate" flow work when Job as j { tell ann "a" } assert false"#;

fn scenarios(source: &str) -> Vec<Scenario> {
    let (scenarios, diagnostics) =
        Bundle::read(source, "", &|_| Err(String::new())).scenarios(&Options::default());
    scenarios.unwrap_or_else(|| panic!("{diagnostics:#?}"))
}

fn plan(clauses: &str) -> Result<Plan, String> {
    scenarios(&format!("{PROGRAM} test \"t\" {{ {clauses} }}")).remove(0).plan
}

#[test]
fn a_constant_may_give_a_variant_in_its_json_form() {
    let stubbed = |value: &str| {
        let source = format!(
            "workflow W enum Shape {{ Square {{ side int }}\n Dot }} coerce all() -> Shape[] \"All\"
             test \"t\" {{ stub coerce all returns [{value}] expect workflow failed }}"
        );
        let Answer::Returns(value) = scenarios(&source).remove(0).plan?.stubs.remove(0).answer
        else {
            panic!("it returns a value")
        };
        Ok::<_, String>(value.to_plain()[0].clone())
    };
    let square = Ok(json!({"variant": "Square", "side": 2}));
    assert_eq!(stubbed(r#"{ variant "Square" side 2 }"#), square);
    assert_eq!(stubbed("{ side 2, variant Square }"), square);
    assert_eq!(stubbed(r#""Dot""#), Ok(json!("Dot")));
    assert_eq!(stubbed(r#"{ variant "Dot" }"#), Ok(json!("Dot")));
    for wrong in
        [r#"{ variant "Disc" }"#, r#""Square""#, r#"{ variant "Dot" side 2 }"#, "{ side 2 }"]
    {
        assert!(stubbed(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn a_test_gives_each_required_input_that_is_read() {
    let plan = |ty: &str, given: &str| {
        let source = format!(
            "workflow W(k: {ty}, unread: int) -> string rule r => {{ complete result \"{{{{ k }}}}\" }}
             test \"t\" {{ {given} expect workflow completed }}"
        );
        scenarios(&source).remove(0).plan.map(|plan| plan.program.validate().unwrap())
    };
    assert!(plan("int", "").unwrap_err().contains("reads its input `k`"));
    assert_eq!(plan("int", "given input { k 1 unread 2 }"), Ok(()));
    assert_eq!(plan("int?", ""), Ok(()));
}

#[test]
fn a_test_becomes_a_plan() {
    let plan = plan(
        r#"given input { seed { n 0 - 4 } } given fact Job { n 1 } given signal bell.rang { n 2 }
           given clock at "1970-01-01T00:00:02Z" given tracker jobs issue { title "a" }
           stub coerce rate returns { n 3 } stub agent ann fails run for 2 steps
           expect rule work fired 1 times expect no queue.claim
           expect Job count where n > 0 is 1 # one only
           expect agent.turn.failed where agent == "ann""#,
    )
    .unwrap();
    assert_eq!(plan.input.to_plain(), json!({"seed": {"n": -4}}));
    assert_eq!((plan.clock, plan.steps), (Some(2_000), Some(2)));
    assert!(matches!(
        plan.givens[..],
        [Given::Fact { .. }, Given::Fact { .. }, Given::Issue { .. }]
    ));
    assert!(
        matches!(&plan.stubs[0].answer, Answer::Returns(value) if value.to_plain() == json!({"n": 3}))
    );
    let [fired, none, counted, _] = &plan.expectations[..] else { panic!("{plan:?}") };
    assert!(
        matches!(&fired.1, Expectation::Fired { rule, times: Some(1) } if &**rule == "flow.work.seg0")
    );
    assert!(matches!(&none.1, Expectation::NoEffect { kind } if &**kind == "tracker.claim"));
    assert_eq!(&*counted.0, "expect Job count where n > 0 is 1");
    let predicates: Vec<_> =
        plan.program.assertions.iter().map(|one| show(&one.condition)).collect();
    let untyped = r#"Greater(Count<agent.turn.failed>(Equal(row0.agent "ann")) 0)"#;
    assert_eq!(predicates, ["Equal(Count<Job>(Greater(row0.n 0)) 1)", untyped]);
}

#[test]
fn a_test_with_no_input_starts_without_one() {
    assert!(plan("expect workflow completed").unwrap().program.inputs.is_empty());
}

#[test]
fn a_mistake_makes_its_test_invalid() {
    for (clauses, cause) in [
        ("given fact Job { }", "lacks `n`"),
        ("given fact Job { n 1 at \"soon\" }", "time"),
        ("given fact Job { n 1 + 1 }", "constants"),
        ("given input { other 1 }", "no input `other`"),
        ("given signal bell.broke { }", "no signal"),
        ("given clock at \"noon\"", "not a time"),
        ("given file shelf at \"a\" \"b\"", "no file store"),
        ("stub agent bob fails", "no agent"),
        ("stub agent ann times_out", "times_out"),
        ("stub exec run fails", "cannot be stubbed"),
        ("stub coerce rate returns { m 1 }", "no field `m`"),
        ("expect rule play fired", "no rule"),
        ("expect no agent.told", "not a kind"),
        ("expect workflow failed with loss", "no failure"),
        ("expect Job where m == 1", "no field `m`"),
        ("expect Jobs exists", "no class"),
        ("workflow X", "no workflow"),
    ] {
        let why = plan(&format!("{clauses} expect workflow completed")).unwrap_err();
        assert!(why.contains(cause), "{clauses}: {why}");
    }
}

#[test]
fn a_test_runs_the_workflow_that_it_names_or_stands_in() {
    let source = r#"test "1" { workflow B expect no agent.tell }
        workflow A { test "2" { expect no agent.tell } } workflow B { } test "3" { expect no agent.tell }"#;
    let found = scenarios(source);
    let found: Vec<_> =
        found.iter().map(|one| (&*one.workflow, &*one.name, one.plan.is_ok())).collect();
    assert_eq!(found, [("B", "1", true), ("A", "2", true), ("", "3", false)]);
}

#[test]
fn a_given_file_may_be_a_long_string_which_is_kept_as_written() {
    let text = "csv\n  \"a\",{{ b }}\n";
    let source = format!(
        r#"use std.files {PROGRAM} file store shelf {{ root "." }}
           test "t" {{ given file shelf at "a" """{text}""" expect no agent.tell }}"#
    );
    let plan = scenarios(&source).remove(0).plan.unwrap();
    assert!(matches!(&plan.givens[..], [Given::File { content, .. }] if &**content == text));
}

#[test]
fn no_before_a_class_counts_its_facts() {
    let condition = |clause| show(&plan(clause).unwrap().program.assertions[0].condition);
    assert_eq!(condition("expect no Job"), condition("expect Job count is 0"));
}
