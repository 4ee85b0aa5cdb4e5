//! `fork --at`.

use super::{ALLOW, Folder};
use serde_json::{Value as Json, json};

/// It has rows, a cancellation, an action, a question, a child and a command that needs a file.
const BUSY: &str = r#"use std.script
    class Row { n int }
    workflow Main { output result int
      action wait() -> int { then t <- exec "true"  return 1 }
      rule go when started => { timer 1h as slow  cancel slow  after slow cancelled { record Row { n 9 } }
        exec "cat rows" -> each Row
        then one <- wait()
        askHuman as q choices ["go"] "Go?"
        after q succeeds {
          then below <- invoke Below { }
          then last <- exec "cat needed" timeout 1h
          complete result count(Row) + one + below } } }
    workflow Below { output result int  rule go when started => { complete result 100 } }"#;

fn run_to_the_end(folder: &Folder, id: &str) -> Json {
    for _ in 0..10 {
        if folder.json(&["step", id, "--kernel", "both"])["status"] != "running" {
            break;
        }
        folder.whip_with(&[(ALLOW, "*")], &["worker", id]).assert_fails(0, "");
        for item in folder.json(&["inbox", id]).as_array().unwrap() {
            folder.json(&["inbox", "answer", item["id"].as_str().unwrap(), "--choice", "go"]);
        }
    }
    folder.result(id)
}

fn busy() -> (Folder, String) {
    let folder = Folder::with(BUSY);
    folder.write("rows", r#"[{"n": 1}, {"n": 2}]"#);
    let id = folder.instance(&["start", "main.whip", "--root", "Main"]);
    (folder, id)
}

#[test]
fn a_fork_at_any_event_reaches_the_same_result() {
    let (folder, id) = &busy();
    folder.write("needed", "");
    assert_eq!(run_to_the_end(folder, id), 104);
    let events = folder.count(&["log", id]);
    for event in 1..=events {
        let fork = &folder.instance(&["fork", id, "--at", &event.to_string(), "--kernel", "both"]);
        assert_eq!(run_to_the_end(folder, fork), 104, "at event {event}");
        assert_eq!(folder.facts(fork, "Row").as_array().unwrap().len(), 3, "at event {event}");
    }
    folder.whip(&["fork", id, "--at", "evt_999"]).assert_fails(1, "has no event 999");
}

#[test]
fn retry_on_a_failed_instance_names_the_fork_that_goes_on() {
    let (folder, id) = &busy();
    assert_eq!(run_to_the_end(folder, id), json!(null));
    let effects = folder.json(&["effects", id]);
    let failed = effects.as_array().unwrap().last().unwrap()["effect_id"].as_str().unwrap();
    let refused = folder.whip(&["retry", id, failed]);
    refused.assert_fails(1, "has finished as failed");
    folder.write("needed", "");
    let advice: Vec<_> = refused.stderr.split('`').nth(1).unwrap().split(' ').skip(1).collect();
    let fork = &folder.instance(&advice);
    assert_eq!(run_to_the_end(folder, fork), 104);
    assert_eq!(folder.count(&["runs", fork]), 1);
    folder.assert_lawful(fork);
}
