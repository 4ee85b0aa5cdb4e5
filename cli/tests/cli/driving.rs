//! `check`, `start`, `run`, `step`, `worker` and `dev`.

use crate::{Folder, QUESTION, RESEARCH, Ran, column};
use serde_json::json;

const COUNTER: &str = "@service workflow Counter
    class Num { n int }
    rule begin when started => { record Num { n 0 } }
    rule count when Num as x => { done x -> record Num { n x.n + 1 } }";

#[test]
fn each_command_crosses_one_boundary() {
    let folder = Folder::with(RESEARCH);
    let id = &folder.instance(&["run", "main.whip", "--input", QUESTION]);
    assert_eq!(folder.json(&["effects", id]), json!([]));
    assert_eq!(folder.json(&["worker", id])["ran_effects"], 0);

    let step = folder.json(&["step", id, "--kernel", "reference"]);
    let counts = ["committed_rules", "facts_created", "facts_consumed", "effects_created"];
    assert_eq!(counts.map(|count| step[count].as_u64().unwrap()), [1, 0, 0, 1]);
    assert_eq!(folder.effect_statuses(id), json!(["queued"]));

    let pass = folder.json(&["worker", id, "--once", "--kernel", "both"]);
    assert_eq!((&pass["ran_effects"], &pass["terminal_events"]), (&json!(1), &json!(["evt_6"])));
    assert_eq!(folder.json(&["status", id])["workflow_terminal"], json!(null));

    folder.json(&["step", id, "--program", "main.whip"]);
    let terminal = json!({"name": "output", "status": "completed", "payload": {"answer": "fixture completed"}});
    assert_eq!(folder.json(&["status", id])["workflow_terminal"], terminal);
}

#[test]
fn without_a_store_dev_leaves_no_file() {
    let folder = Folder::with(RESEARCH);
    let report = folder.json(&["dev", "main.whip", "--no-store", "--input", QUESTION]);
    assert_eq!((&report["status"], &report["firings"]), (&json!("completed"), &json!(1)));
    assert_eq!(folder.json(&["instances"]), json!([]));
    assert_eq!(folder.files(), ["main.whip"]);
}

#[test]
fn the_store_is_the_flag_or_else_the_variable() {
    let folder = Folder::with(RESEARCH);
    for flags in [&[][..], &["--store", ":memory:"]] {
        let start = [&["start", "main.whip", "--input", QUESTION], flags].concat();
        assert_eq!(
            Ran::of(folder.command().env("WHIPPLESCRIPT_STORE", "variable.db").args(start)).code,
            0
        );
    }
    assert_eq!(folder.files(), [":memory:", "main.whip", "variable.db"]);
}

#[test]
fn the_firing_limit_names_the_busiest_rule_and_can_be_resumed() {
    let folder = Folder::with(COUNTER);
    let stopped = folder.whip(&["--json", "dev", "main.whip", "--max-firings", "5000"]);
    stopped.assert_fails(1, "limit of 5000 firings; the busiest rule is `count`, with 4999");
    let report = stopped.json();
    let id = report["instance_id"].as_str().unwrap();
    folder.whip(&["step", id, "--max-firings", "2"]).assert_fails(1, "limit of 2 firings");
    assert_eq!(folder.listed(&["facts", id], "value"), json!([{"n": 5001}]));
}

#[test]
fn a_failed_workflow_exits_0_and_says_why() {
    let folder = Folder::with(
        "workflow Ask() -> string
         rule go when started => { then reply <- prompt \"hello\"  complete result reply }",
    );
    let failed = folder.whip(&["--json", "dev", "main.whip", "--fail"]);
    failed.assert_fails(0, "`then reply` failed in rule `go`");
    let codes = json!(["provider_error", "workflow.unhandled_failure"]);
    assert_eq!(column(&failed.json()["diagnostics"], "code"), codes);
    folder.whip(&["dev", "main.whip", "--fail", "--require-completed"]).assert_fails(1, "`failed`");
}

#[test]
fn a_false_assertion_exits_1_after_the_report() {
    let folder =
        Folder::with(format!("{RESEARCH}\nassert count(Request) == 1\nassert empty(Request)"));
    let ran = folder.whip(&["--json", "run", "main.whip", "--until", "idle", "--input", QUESTION]);
    ran.assert_fails(1, "1 assertion did not hold");
    assert_eq!(column(&ran.json()["assertions"], "passed"), json!([true, false]));
    assert_eq!(
        column(&ran.json()["diagnostics"], "message"),
        json!(["assertion failed: empty(Request)"])
    );
}

#[test]
fn step_refuses_another_source_but_not_another_spelling_of_line_ends() {
    let folder = Folder::with(RESEARCH);
    let id = &folder.instance(&["start", "main.whip", "--input", QUESTION]);
    folder.write("other.whip", RESEARCH.replace("capacity 2", "capacity 3"));
    folder
        .whip(&["step", id, "--program", "other.whip"])
        .assert_fails(1, "revision.stale_program_path");
    folder.write("same.whip", format!("\u{feff}{}", RESEARCH.replace('\n', "\r\n")));
    assert_eq!(folder.json(&["step", id, "--program", "same.whip"])["committed_rules"], 1);
}

#[test]
fn a_source_compiles_the_same_however_it_was_saved() {
    let clean = RESEARCH.replace("\"Research {{ request.question }}\"", "\"\"\"\nOne\nTwo\n\"\"\"");
    let ir = |source: &str| {
        Folder::with(source).json(&["check", "main.whip", "--emit", "ir"])[0]["ir"].take()
    };
    let expected = ir(&clean);
    assert!(expected.to_string().contains(r#""One\nTwo""#));
    for saved in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace("  ", "\t"),
    ] {
        assert_eq!(ir(&saved), expected);
    }
}

#[test]
fn check_reports_on_each_file_and_touches_no_store() {
    let folder = Folder::with(RESEARCH);
    folder.write("typo.whip", RESEARCH.replace("request.question", "request.questoin"));
    let ran = folder.whip(&["check", "main.whip", "typo.whip", "absent.whip", "--json"]);
    ran.assert_fails(1, "{{ request.questoin }}");
    let entries = ran.json();
    assert_eq!(column(&entries, "status"), json!(["ok", "error", "error"]));
    assert_eq!(column(&column(&entries, "error"), "kind"), json!([null, "diagnostics", "io"]));
    assert_eq!(column(&entries[1]["error"]["diagnostics"], "code"), json!(["type.unknown_field"]));
    assert!(folder.whip(&["check", "main.whip"]).stdout.contains("agent.tell"));
    assert_eq!(folder.files(), ["main.whip", "typo.whip"]);
}
