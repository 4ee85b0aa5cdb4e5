//! The inbox, and children that wait on it.

use crate::{Folder, column};
use serde_json::json;

const FAMILY: &str = r#"
    class Job { n int }
    workflow Main {
      output result string
      rule go when started => {
        invoke Kid { job { n 1 } } as kid
        after kid succeeds as said { complete result said }
        after kid cancelled { complete result "kid cancelled" }
      }
    }
    workflow Kid(job: Job) -> string {
      flow ask when Job as job {
        askHuman as reply choices ["tea", "milk"] "Which, for {{ job.n }}?"
        complete result "{{ reply.choice }} by {{ reply.answered_by }}"
      }
    }"#;

/// The folder, the parent and its child.
pub fn family() -> (Folder, String, String) {
    let folder = Folder::with(FAMILY);
    let parent = folder.instance(&["dev", "main.whip", "--root", "Main", "--kernel", "both"]);
    let child = folder.json(&["effects", &parent])[0]["child_instance_id"].take();
    (folder, parent, child.as_str().unwrap().into())
}

#[test]
fn a_childs_question_is_answered_once_and_its_parent_goes_on() {
    let (folder, parent, child) = &family();
    let asked = folder.json(&["effects", child]);
    assert_eq!(column(&asked, "kind"), json!(["human.ask"]));
    let item = json!({
        "id": "Q-1", "instance_id": child, "effect_id": asked[0]["effect_id"],
        "prompt": "Which, for 1?", "choices": ["tea", "milk"], "status": "pending",
    });
    assert_eq!(
        (folder.json(&["inbox"]), folder.json(&["inbox", parent])),
        (json!([item]), json!([]))
    );

    let log = folder.json(&["log", child]);
    for (words, code, cause) in [
        (&["inbox", "answer", "Q-1", "--text", "tea"][..], 1, "one of: tea, milk"),
        (&["inbox", "answer", "Q-2", "--choice", "tea"], 1, "no item `Q-2`"),
        (&["inbox", "answer", "Q-1"], 2, "--choice"),
        (&["inbox", "ins_nobody"], 1, "no instance"),
    ] {
        folder.whip(words).assert_fails(code, cause);
    }
    assert_eq!(folder.json(&["log", child]), log);

    assert_eq!(folder.json(&["inbox", "answer", "Q-1", "--choice", "tea"])["status"], "answered");
    folder.whip(&["inbox", "answer", "Q-1", "--choice", "milk"]).assert_fails(1, "answered");
    assert_eq!(folder.advance(parent), "tea by operator");
    assert_eq!(folder.count(&["runs", child]), 1);
    assert!(folder.whip(&["log", child]).stdout.contains("question.settled"));
}

#[test]
fn a_waiting_child_costs_its_parent_no_event() {
    let (folder, parent, _) = &family();
    let log = folder.json(&["log", parent]);
    assert_eq!(folder.json(&["worker", parent])["ran_effects"], 0);
    assert_eq!(folder.json(&["log", parent]), log);
    assert_eq!(folder.listed(&["instances"], "workflow"), json!(["Main", "Kid"]));
}

#[test]
fn cancelling_a_parent_cancels_its_child_and_withdraws_the_question() {
    let (folder, parent, child) = &family();
    folder.json(&["cancel", parent]);
    assert_eq!(folder.json(&["status", child])["instance"]["status"], "cancelled");
    assert_eq!(folder.json(&["inbox"]), json!([]));
    assert_eq!(folder.json(&["inbox", "show", "Q-1"])["status"], "withdrawn");
}

#[test]
fn a_parent_sees_that_its_child_was_cancelled() {
    let (folder, parent, child) = &family();
    folder.json(&["cancel", child]);
    assert_eq!(folder.advance(parent), "kid cancelled");
}

#[test]
fn a_child_that_counts_for_ever_meets_the_firing_limit() {
    let folder = Folder::with(
        "class Num { n int }
         workflow Main() -> int {
           rule go when started => { then kid <- invoke Kid { num { n 0 } }  complete result kid }
         }
         workflow Kid(num: Num) -> int {
           rule end when Num as x where x.n < 0 => { complete result x.n }
           rule count when Num as x => { done x -> record Num { n x.n + 1 } }
         }",
    );
    let ran =
        folder.whip(&["dev", "main.whip", "--root", "Main", "--max-firings", "50", "--no-store"]);
    ran.assert_fails(1, "the busiest rule is `count`");
}
