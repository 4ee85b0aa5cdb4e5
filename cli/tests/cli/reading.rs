//! The commands that read an instance.

use crate::{Folder, QUESTION, RESEARCH, column};
use serde_json::json;

const CHAIN: &str = r#"workflow Chain(job: Job) -> string
    class Job { title string }
    class Draft { text string }
    agent scribe { provider fixture }
    rule go when Job as job => {
      done job
      tell scribe as turn timeout 1m "Draft {{ job.title }}"
      after turn succeeds {
        record Draft { text job.title }
        then reply <- prompt "Check it"
        complete result reply
      }
    }"#;

#[test]
fn the_log_tells_a_firing_commit_by_commit() {
    let folder = Folder::with(CHAIN);
    let id = &folder.instance(&["dev", "main.whip", "--input", r#"{"job": {"title": "x"}}"#]);
    let log = folder.json(&["log", id]);
    let run = ["rule.committed", "effect.run_started", "effect.terminal", "fact.derived"];
    let start = ["instance.created", "external.started", "fact.derived"];
    let types = [&start[..], &run, &run, &["rule.committed", "workflow.completed"]].concat();
    assert_eq!(column(&log, "event_type"), json!(types));
    assert_eq!(column(&log, "sequence"), (1..=13).collect::<serde_json::Value>());

    let [body, after, last] = [3, 7, 11].map(|at| &log[at]["payload"]);
    let job = json!({"binding": "job", "fact_id": "fact_1", "name": "Job", "key": "job", "value": {"title": "x"}});
    for commit in [body, after, last] {
        assert_eq!(commit["context"], json!({"bindings": [job], "identity": "job:job"}));
        assert_eq!(commit["firing_id"], "firing_1");
    }
    let turn = &body["effects"][0];
    assert_eq!(body["consumed_facts"], json!([{"fact_id": "fact_1"}]));
    assert_eq!(
        (&turn["input"]["prompt"], &turn["timeout_seconds"]),
        (&json!("Draft x"), &json!(60))
    );
    assert_eq!(log[6]["payload"]["value"]["effect_id"], turn["idempotency_key"]);
    assert_eq!(after["block_path"], json!(["after turn succeeds"]));
    let (effect, upstream) = (&after["effects"][0]["effect_id"], &turn["effect_id"]);
    let edge = json!({"effect_id": effect, "upstream_effect_id": upstream, "outcome": "completed"});
    assert_eq!(after["dependencies"], json!([edge]));
    assert_eq!(last["terminal"]["workflow_action"], "complete");

    let facts = folder.json(&["facts", id]);
    let names = json!(["agent.turn.completed", "Draft", "schema.coerce.succeeded"]);
    assert_eq!(column(&facts, "name"), names);
    assert_eq!(facts[1], after["facts"][0]);
    assert_eq!(column(&folder.json(&["runs", id]), "effect_id"), json!([upstream, effect]));
}

#[test]
fn two_instances_share_a_version_and_no_effect_key() {
    let folder = Folder::with(RESEARCH);
    let ids = [(); 2].map(|()| folder.instance(&["dev", "main.whip", "--input", QUESTION]));
    let instances = folder.json(&["instances"]);
    assert_eq!(column(&instances, "instance_id"), json!(ids));
    assert_eq!(instances[0]["version_id"], instances[1]["version_id"]);
    assert_eq!(instances[0]["input"], json!({"request": {"question": "tides"}}));
    let [first, second] = ids.map(|id| folder.json(&["effects", &id])[0]["effect_id"].take());
    assert_ne!(first, second);
}

#[test]
fn a_discarded_commit_names_its_rule_and_field() {
    let folder = Folder::with(
        "@service workflow Half
         class Num { n int }
         table nums as Num [ { n 3 } ]
         rule halve when Num as x => { record Num { n x.n / 2 } }",
    );
    let id = &folder.instance(&["dev", "main.whip"]);
    let message = "rule `halve` committed nothing: in `Num` at line 4, field `n` is 1.5, which does not fit `int`";
    assert_eq!(column(&folder.json(&["diagnostics", id]), "message"), json!([message]));
    assert_eq!(folder.json(&["log", id])[3]["event_type"], "rule.discarded");
}

#[test]
fn text_output_shows_the_essentials_and_no_control_character() {
    let folder = Folder::with(RESEARCH);
    let input = r#"{"request": {"question": "a\u001b[2J\tb\nc\u009b"}}"#;
    let id = &folder.instance(&["dev", "main.whip", "--input", input]);
    for (command, shown) in [
        ("status", r#"output {"answer":"fixture completed"}"#),
        ("facts", "Request"),
        ("effects", r"Research a\u{1b}[2J\tb\nc"),
        ("runs", "fixture completed"),
        ("log", "investigate: request agent.tell researcher"),
        ("diagnostics", "No diagnostics."),
    ] {
        let text = folder.whip(&[command, id]).stdout;
        assert!(text.contains(shown), "{command}: {text}");
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{command}: {text:?}");
    }
}

#[test]
fn a_value_at_the_nesting_limit_is_stored_and_read_back() {
    let folder = Folder::with(
        "@service workflow Deep
         class Link { next Link? }
         table links as Link [ { next null } ]
         rule grow when Link as link => { done link -> record Link { next link } }",
    );
    let id = &folder.instance(&["dev", "main.whip", "--kernel", "both"]);
    assert!(folder.whip(&["diagnostics", id]).stdout.contains("128 levels"));
    assert_eq!(folder.json(&["facts", id])[0]["value"].to_string().matches('{').count(), 128);
}
