//! `test` blocks, as `whip test` gets them.

use crate::lowering::show;
use serde_json::json;
use whip_compiler::{Bundle, Options};
use whip_core::scenario::{Answer, Expectation, Given, Plan, Scenario, Stub};

/// Nothing ends it and nothing makes a `Job`, which only the liveness checks would mind.
const PROGRAM: &str = r#"workflow W input seed Num
    class Num { n int } class Job { n int at time? } use std.ingress signal bell.rang { n int } tracker jobs
    agent ann coerce rate() -> Num "Rate" flow work when Job as j { tell ann "a" } assert false
    table nums as Num [ { n 1 } ]"#;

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
        ("given fact Job { m 1 }", "`Job` has no field `m`; use `n` or `at`; or remove it"),
        ("given fact Jobs { }", "no class"),
        ("given signal Job { n 1 }", "no signal"),
        ("given tracker work issue { title \"a\" }", "no tracker"),
        ("given tracker jobs issue { }", "lacks `title`"),
        ("expect no scope", "not a kind"),
        ("expect rule table.nums fired", "no rule"),
        ("expect bell.rang where m == 1", "no field `m`"),
        ("expect bells.rang exists", "no class"),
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

#[test]
fn each_expectation_is_read_as_written() {
    for (written, expected) in [
        ("workflow completed", "Completed"),
        ("workflow failed", "Failed { with: None }"),
        ("workflow failed with late", r#"Failed { with: Some("late") }"#),
        ("rule go fired", r#"Fired { rule: "go", times: None }"#),
        ("rule go fired 2 times", r#"Fired { rule: "go", times: Some(2) }"#),
        ("rule go did not fire", r#"Fired { rule: "go", times: Some(0) }"#),
        ("effect agent.tell requested", r#"Effect { kind: "agent.tell", status: None }"#),
        ("effect queue.file failed", r#"Effect { kind: "tracker.file", status: Some("failed") }"#),
        ("no timer.wait", r#"NoEffect { kind: "timer.wait" }"#),
        ("diagnostic a.b", r#"Diagnostic { code: "a.b" }"#),
        ("progression.region.lapsed where got.a.b", "Assertion(2)"),
        ("effect.failed where anything", "Assertion(2)"),
        ("bell.rang where n > 1", "Assertion(2)"),
    ] {
        let source = format!(
            "{PROGRAM} failure late int rule go => {{ during true {{ }} on lapse {{ }} }}
             test \"t\" {{ expect no Job expect no Num expect {} }}",
            written.replace(' ', "\n  ")
        );
        let (text, found) = scenarios(&source).remove(0).plan.unwrap().expectations.remove(2);
        assert_eq!(
            (&*text, format!("{found:?}")),
            (&*format!("expect {written}"), expected.into())
        );
    }
}

#[test]
fn runs_add_up_unless_one_goes_to_the_end() {
    for (runs, steps) in [
        ("", None),
        ("run for 2 steps run for 3 steps", Some(5)),
        ("run for 2 steps run until idle", None),
    ] {
        assert_eq!(plan(&format!("{runs} expect no Job")).unwrap().steps, steps);
    }
}

#[test]
fn a_stub_may_stand_for_an_agent_or_a_coercion_of_any_workflow() {
    let stub = |written: &str| {
        let source = format!(
            "workflow A {{ agent own test \"t\" {{ stub {written} expect no agent.tell }} }}
             workflow B {{ agent other coerce guess() -> int \"a\" class Kept {{ }} }}"
        );
        let Stub { surface, answer, .. } = scenarios(&source).remove(0).plan?.stubs.remove(0);
        Ok::<_, String>(match answer {
            Answer::Returns(value) => format!("{surface:?} {}", value.to_plain()),
            other => format!("{surface:?} {other:?}"),
        })
    };
    for (written, expected) in [
        ("agent own succeeds", "Agent Succeeds"),
        ("agent other fails", "Agent Fails"),
        ("agent own returns { summary \"a\" }", r#"Agent {"summary":"a"}"#),
        ("coerce guess returns [0 - 1.5, 0.0 - 2.5, 0 - 3]", "Coerce [-1.5,-2.5,-3]"),
        ("coerce guess returns Dot { n 1 }", r#"Coerce {"n":1,"variant":"Dot"}"#),
    ] {
        assert_eq!(stub(written).as_deref(), Ok(expected));
    }
    for wrong in ["agent guess fails", "coerce other fails", "coerce guess returns 1 - 1"] {
        assert!(stub(wrong).is_err(), "{wrong}");
    }
}

#[test]
fn the_root_is_the_workflow_of_a_test_that_names_none() {
    let source = "workflow A { } workflow B { } test \"t\" { expect no agent.tell }";
    let found = |root| {
        let options = Options { root: Some(root), ..Options::default() };
        let (scenarios, _) = Bundle::read(source, "", &|_| Err(String::new())).scenarios(&options);
        scenarios.map(|all| (all[0].workflow.to_string(), all.len()))
    };
    assert_eq!((found("B"), found("C")), (Some(("B".into(), 1)), None));
}

#[test]
fn a_plan_holds_the_children_of_its_workflow_and_the_classes_that_it_is_given() {
    let source = crate::parent(
        "rule r => { invoke Kid { job { n 1 } hint { text \"a\" } } } input k int
         test \"t\" { given input { k 1 } given fact WorkItem { id \"\" queue \"\" title \"\" body \"\"
           status \"\" labels [] metadata { } releases 0 } expect no Job }",
    );
    let program = scenarios(&source).remove(0).plan.unwrap().program;
    assert!(program.children.contains_key("Kid") && program.classes.contains_key("WorkItem"));
    assert_eq!(program.inputs.len(), 1);
}
