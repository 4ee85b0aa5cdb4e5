//! `worker --follow`.

use super::{LONG, Signal, held, holding, wait_until};
use serde_json::json;

const FAMILY: &str = r#"use std.script
    workflow Main() -> int {
      rule go when started => { then got <- invoke Kid {}  complete result got }
    }
    workflow Kid() -> int {
      rule go when started => { then nap <- timer 1s  then it <- exec "true"  complete result 7 }
    }"#;

const ENDLESS: &str = "@service workflow Main  class Count { n int }
    rule seed when started => { record Count { n 0 } }
    rule more when Count as count => { done count  record Count { n count.n + 1 } }";

#[test]
fn a_slow_command_an_endless_rule_and_a_damaged_log_hold_up_no_other_instance() {
    let slow = [held("a"), held("b"), held("c")].join("\n");
    let folder = holding(&format!("@service workflow Main  rule go when started => {{ {slow} }}"));
    folder.write("family.whip", FAMILY);
    folder.write("endless.whip", ENDLESS);
    let start = |file| folder.instance(&["start", file, "--root", "Main"]);
    let [damaged, slow, endless] = ["family.whip", "main.whip", "endless.whip"].map(start);
    folder.tamper("UPDATE events SET event = '?' WHERE instance = 1 AND sequence = 2");

    let mut follower = folder.spawn(LONG, &["worker", "--follow", "--max-firings", "1500"]);
    follower.says(&format!("{damaged} will be tried again"));
    follower.says(&format!("{endless} stopped at the limit of 1500 firings"));
    wait_until(|| folder.ran().len() == 2);
    let later = start("family.whip");
    follower.says(&format!("{later} completed"));
    assert_eq!(folder.result(&later), 7);

    follower.signal(Signal::TERM);
    follower.says("Waiting for 2 runs");
    folder.let_go();
    follower.succeeds();
    let statuses = folder.effect_statuses(&slow);
    assert_eq!(statuses, json!(["completed", "completed", "queued"]));
    assert_eq!(folder.facts(&endless, "Count"), json!([{"n": 1499}]));
}

#[test]
fn a_second_signal_stops_the_commands() {
    let folder =
        holding(&format!("@service workflow Main  rule go when started => {{ {} }}", held("a")));
    let mut follower = folder.spawn(LONG, &["worker", "--follow"]);
    follower.says("Serving");
    let id = folder.instance(&["start", "main.whip"]);
    wait_until(|| !folder.ran().is_empty());
    follower.signal(Signal::INT);
    follower.says("Waiting for 1 run");
    follower.signal(Signal::INT);
    follower.succeeds();
    assert_eq!(folder.run_statuses(&id), json!(["failed"]));
    folder.whip(&["worker", "--follow", &id]).assert_fails(2, "cannot be used with");
    folder.whip(&["worker"]).assert_fails(2, "required");
}

#[test]
fn a_follower_hears_of_an_issue_and_of_a_resume() {
    let folder = holding(
        "workflow Main() -> string  tracker chores
         rule work when chores has ready issue as job => { complete result job.title }",
    );
    let [paused, watching] = [(); 2].map(|()| folder.instance(&["start", "main.whip"]));
    folder.json(&["pause", &paused]);
    let mut follower = folder.spawn(LONG, &["worker", "--follow"]);
    follower.says("Serving");
    folder.json(&["issue", "new", "--tracker", "chores", "--title", "Sweep"]);
    follower.says(&format!("{watching} completed"));
    folder.json(&["resume", &paused]);
    follower.says(&format!("{paused} completed"));
}
