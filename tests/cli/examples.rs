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
    let source = include_str!("../../examples/triage.whip");
    assert_eq!(terminal(source, &[]), json!({"closed": 3, "escalated": 3}));
    assert_eq!(terminal(source, &["--variant", "Routine"]), json!({"closed": 3, "escalated": 0}));
}

#[test]
fn retry() {
    let source = include_str!("../../examples/retry.whip");
    let job = r#"{"job": {"task": "notes", "tries": 2}}"#;
    assert_eq!(terminal(source, &["--input", job]), "fixture completed");
    assert_eq!(
        terminal(source, &["--input", job, "--fail", "--wait"]),
        "no draft of notes after 3 tries"
    );
}

#[test]
fn the_suite_passes_on_each_kernel_and_in_lockstep() {
    let folder = Folder::with("");
    for (flags, kernels) in
        [(&[][..], json!(["reference", "optimized"])), (&["--kernel", "both"], json!(["both"]))]
    {
        let report = folder.whip(&[&["--json", "conform"], flags].concat()).json();
        assert_eq!((&report["failures"], &report["kernels"]), (&json!([]), &kernels));
        assert!(report["passed"].as_u64().unwrap() >= 100);
    }
    assert_eq!(folder.files(), ["main.whip"]);
}
