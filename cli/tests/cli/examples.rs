//! The examples and the suite, on both kernels.

use crate::{Folder, QUESTION, RESEARCH};
use serde_json::{Value as Json, json};

fn terminal(source: &str, flags: &[&str]) -> Json {
    let ran = Folder::with(source)
        .whip(&[&["--json", "--kernel", "both", "dev", "main.whip"], flags].concat());
    assert!(ran.code == 0 && !ran.stderr.contains("warning"), "{}", ran.stderr);
    ran.json()["terminal"].take()
}

#[test]
fn research_request() {
    assert_eq!(terminal(RESEARCH, &["--input", QUESTION]), json!({"answer": "fixture completed"}));
}

#[test]
fn triage() {
    let source = include_str!("../../../examples/triage.whip");
    assert_eq!(terminal(source, &[]), json!({"closed": 3, "escalated": 3}));
    assert_eq!(terminal(source, &["--variant", "Routine"]), json!({"closed": 3, "escalated": 0}));
}

#[test]
fn retry() {
    let source = include_str!("../../../examples/retry.whip");
    let job = r#"{"job": {"task": "notes", "tries": 2}}"#;
    assert_eq!(terminal(source, &["--input", job]), "fixture completed");
    assert_eq!(
        terminal(source, &["--input", job, "--fail", "--wait"]),
        "no draft of notes after 3 tries"
    );
}

#[test]
fn the_examples_pass_their_own_tests() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
    let ran = Folder::with("").whip(&["test", examples, "--kernel", "both"]);
    assert!(ran.code == 0 && ran.stderr.is_empty(), "{}{}", ran.stdout, ran.stderr);
    for workflow in ["Approval", "Expenses", "Handbook", "QueueWorker", "Release"] {
        assert!(ran.stdout.contains(&format!("{workflow}::")), "{workflow}");
    }
}

#[test]
fn approval_goes_as_the_person_says() {
    for (choice, result) in [
        ("approve", json!({"approved_by": "kim", "change": "fixture completed"})),
        ("reject", json!({"reason": "rejected by kim"})),
    ] {
        let folder = Folder::with(include_str!("../../../examples/approval.whip"));
        let id =
            &folder.instance(&["dev", "main.whip", "--input", r#"{"report": {"title": "x"}}"#]);
        folder.json(&["inbox", "answer", "Q-1", "--choice", choice, "--by", "kim"]);
        assert_eq!(folder.advance(id), result);
    }
}

#[test]
fn the_queue_worker_leaves_its_trace_in_the_workspace() {
    let folder = Folder::with(include_str!("../../../examples/queue-worker.whip"));
    folder.json(&["issue", "new", "--tracker", "backlog", "--title", "Upgrade"]);
    folder.json(&["dev", "main.whip"]);
    let (counter, entry) = (&folder.json(&["counters"])[0], &folder.json(&["ledger"])[0]);
    assert_eq!((&counter["owner"], &counter["consumed"]), (&json!("(shared)"), &json!(1)));
    assert_eq!(
        (&entry["partition"], &entry["entry"]["issue"]),
        (&json!("backlog"), &json!("WS-1"))
    );
    assert_eq!(folder.json(&["issue", "show", "WS-1"])["summary"], "fixture completed");
}

#[test]
fn expenses_go_from_one_sheet_to_another() {
    let folder = Folder::with(include_str!("../../../examples/expenses.whip"));
    folder.write("books/expenses.csv", "id,what,amount\n1,Taxi,18.5\n2,Dinner,640\n1,Taxi,9\n");
    let ran = folder.whip(&["--json", "dev", "main.whip", "--kernel", "both"]);
    ran.assert_fails(0, "warning");
    assert_eq!(ran.json()["terminal"], json!({"read": 2, "flagged": 1}));
    let report = folder.read("books/reports/flagged.csv");
    assert_eq!(report, "id,what,amount,why\n2,Dinner,640.0,fixture\n");
}

#[test]
fn the_suite_passes_on_each_kernel() {
    let folder = Folder::with("");
    let report = folder.whip(&["--json", "conform"]).json();
    let kernels = json!(["reference", "optimized"]);
    assert_eq!((&report["failures"], &report["kernels"]), (&json!([]), &kernels));
    assert!(report["passed"].as_u64().unwrap() >= 100);
    let report = folder.whip(&["--json", "conform", "--kernel", "both", "core/record-*"]).json();
    assert_eq!((&report["failures"], &report["kernels"]), (&json!([]), &json!(["both"])));
    assert!(report["passed"].as_u64().unwrap() > 0);
    assert_eq!(folder.files(), ["main.whip"]);
}
