//! `whip shrink`, on cases as users write them.

use crate::campaign_reports::ported;
use crate::conforming::{wrap, wrap_all};
use crate::{Folder, Ran, WHIP};
use serde_json::json;

/// Without its guard, `count` would never end.
const ORDERS: &str = "# Orders \"over {\r
@service\r
workflow Orders\r
input order Order\r
class Order {\r
\ttotal int // in cents\r
\tnote string?\r
}\r
class Tick { n int }\r
class Free { total int }\r
table ticks as Tick [{ n 0 }]\r
\r
rule count when Tick as t where t.n < 2 => { done t -> record Tick { n t.n + 1 } }\r
rule ship when Order as o where o.total >= 50 => { record Free { total o.total } }\r
";

const ORDER: &str = r#"{"order": {"total": 50, "note": "gift"}}"#;

fn shrink(folder: &Folder, arguments: &[&str]) -> Ran {
    folder.whip_with(&[], &[&["shrink", "--json", "--timeout", "5m"], arguments].concat())
}

#[test]
fn a_program_alone_is_shrunk_to_a_case_that_only_the_adapter_fails() {
    let (folder, adapter) = (Folder::with(ORDERS), ported("strict-order"));
    let ran =
        shrink(&folder, &["main.whip", "--input", ORDER, "--adapter", &adapter, "--runs", "14"]);
    assert_eq!(ran.code, 0, "{}", ran.stderr);
    let source = folder.read("whip-findings/main.whip");
    assert!(source.contains(">=") && !source.contains("rule count"), "{source}");
    assert!(!folder.read("whip-findings/main.json").contains("gift"));
    assert_eq!(folder.read("main.whip"), ORDERS);
    for (adapter, code) in [(adapter, 1), (ported(""), 0)] {
        let words = ["conform", "--adapter", &adapter, "--cases", "whip-findings"];
        assert_eq!(folder.whip_with(&[], &words).code, code);
    }
}

#[test]
fn a_wrong_rejection_and_a_wrong_acceptance_keep_their_kind() {
    let source = "@service\nworkflow W\nclass A { n int }\nclass B { n int }\nrule r => { record B { n 1 } }\n";
    let folder = Folder::with(source);
    folder.write("main.json", json!({"about": "Mine.", "expect": {"check": "ok"}}).to_string());
    wrap_all(&folder, "grep -q 'class A' main.whip && echo '{' >>main.whip; whip \"$@\"");
    let flags = ["main.json", "--whip", "./wrapper", "--runs", "8", "--out", "."];
    let shrunk = shrink(&folder, &flags).json();
    assert_eq!(shrunk["path"], "./main@2/main.json");
    let small = folder.read("main@2/main.whip");
    assert!(small.contains("class A") && !small.contains("rule"), "{small}");

    folder.write("main.whip", source.replace("n 1", "n \"one\""));
    folder.write("main.json", json!({"about": "", "expect": {"error": "*"}}).to_string());
    wrap(&folder, "check", r#"echo '[{"status": "ok"}]'"#);
    assert_eq!(shrink(&folder, &flags).code, 0);
    assert!(!folder.read("main@3/main.whip").contains("class A"));
    assert!(folder.read("main@3/main.json").contains("type.invalid_literal"));
}

#[test]
fn a_schedule_loses_the_commands_that_do_not_matter() {
    let folder = Folder::with("@service workflow W\nrule r when started where 1 <= 1 => {}\n");
    let step = json!({"command": "step", "now": 0, "limit": 9});
    let start = json!({"command": "start", "instance": "i", "version": "1", "input": {}});
    let schedule = json!([start, {"command": "assert"}, step, step]);
    let suite = json!({"about": "", "schedule": schedule, "expect": {"status": "running"}});
    // A case of the suite with no schedule is run until it is idle.
    for (out, left, case) in [
        ("a", 0, suite),
        ("b", 2, json!({"about": "", "schedule": schedule, "fuzz_case_version": 1})),
    ] {
        folder.write("main.json", case.to_string());
        let ran = shrink(
            &folder,
            &["main.whip", "--adapter", &ported("strict-order"), "--runs", "12", "--out", out],
        );
        assert_eq!(ran.code, 0, "{}", ran.stderr);
        assert_eq!(folder.read(&format!("{out}/main.json")).matches("\"command\"").count(), left);
    }
}

#[test]
fn what_cannot_be_shrunk_is_refused_with_the_reason() {
    let folder = Folder::with(ORDERS);
    shrink(&folder, &["main.whip", "--input", ORDER]).assert_fails(1, "nothing to shrink");
    shrink(&folder, &["absent.whip"]).assert_fails(2, "absent.whip");
    shrink(&folder, &["."]).assert_fails(2, "name one case");
    shrink(&folder, &["main.whip", "--input", "{"]).assert_fails(2, "--input");
    let race =
        "@service workflow W class A { n int } class B { n int } table a as A [{ n 1 } { n 2 }]
        rule r when A as a where empty(B) => { record B { n a.n } }";
    folder.write("race.whip", race);
    shrink(&folder, &["race.whip", "--whip", WHIP]).assert_fails(2, "depends on an order");
    for (case, reason) in [
        (json!({"about": "", "expect": {"status": "failed"}}), "the oracle fails the case too"),
        (json!({"about": "", "env": {"A": "b"}, "expect": {"check": "ok"}}), "--allow-env"),
        (json!([]), "race.json"),
    ] {
        folder.write("race.json", case.to_string());
        shrink(&folder, &["race.json"]).assert_fails(2, reason);
    }
    assert!(!folder.path("whip-findings").exists());
}
