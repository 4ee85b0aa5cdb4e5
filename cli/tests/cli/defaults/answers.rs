//! No made-up answer drives real work, and a crash ends no workflow that can go on.

use super::{ALLOW, Folder};
use crate::standin::{Reply, Response, StandIn};
use rustix::process::Signal;
use serde_json::json;

const TWICE: &str = r#"workflow Main { output result string
      rule go when started => { then a <- prompt "First?"  then b <- invoke Below { }  complete result b } }
    workflow Below { output result string
      rule go when started => { then b <- prompt "Second?"  complete result b } }"#;

fn says(text: &str) -> Reply {
    let choice =
        json!({"message": {"role": "assistant", "content": text}, "finish_reason": "stop"});
    Response::json(200, &json!({"choices": [choice]})).into()
}

/// Sends the signal to a worker that waits for the server.
fn interrupt((folder, id, server): &(Folder, String, StandIn), signal: Signal) {
    let mut worker = folder.spawn("1h", &["worker", id, "--provider", "real"]);
    server.wait_until_one_hangs();
    worker.signal(signal);
    worker.end();
    server.wait_until_none_hangs();
}

/// A stepped instance, whose first prompt is queued.
fn asking(replies: impl IntoIterator<Item = Reply>) -> (Folder, String, StandIn) {
    let (folder, server) = (Folder::with(TWICE), StandIn::scripted(replies));
    let table =
        format!("[endpoints.model]\napi = 'openai'\nbase_url = '{}'\nmodel = 'm'\n", server.url());
    folder.write("whip.toml", table);
    let id = folder.stepped(&["--root", "Main"]);
    (folder, id, server)
}

#[test]
fn a_worker_with_no_provider_blocks_what_does_not_name_the_fixture() {
    let (folder, id, _) = &asking([]);
    assert_eq!(folder.json(&["worker", id])["provider"], json!(null));
    let effect = folder.json(&["effects", id])[0].take();
    assert_eq!(effect["status"], "blocked");
    assert!(effect["policy_block"]["detail"].as_str().unwrap().contains("`--provider real`"));
    folder.whip_with(&[("WHIPPLESCRIPT_PROVIDER", "fixture")], &["worker", id]).assert_fails(0, "");
    assert_eq!(folder.json(&["effects", id])[0]["status"], "completed");
}

#[test]
fn dev_says_that_the_fixture_answered() {
    let (folder, dev) = (Folder::with(TWICE), ["dev", "main.whip", "--root", "Main"]);
    assert!(folder.whip(&dev).stdout.contains("fixture   made up 2 answers\n"));
    assert_eq!(folder.json(&dev)["fixture_answers"], 2);
}

#[test]
fn after_a_real_answer_the_fixture_answers_for_no_child_or_fork() {
    let (folder, id, _server) = &asking([says("one"), says("two")]);
    folder.json(&["worker", id, "--provider", "real"]);
    let fork = folder.instance(&["fork", id]);
    for id in [id, &fork] {
        assert_eq!(folder.advance(id), json!(null));
        let child = folder.json(&["effects", id])[1]["child_instance_id"].take();
        let blocked = folder.json(&["effects", child.as_str().unwrap()])[0]["policy_block"].take();
        assert!(blocked["detail"].as_str().unwrap().contains("the fixture will not"));
    }
    folder.json(&["worker", id, "--provider", "real"]);
    assert_eq!(folder.advance(id), "two");
}

#[test]
fn a_model_call_whose_worker_is_killed_or_interrupted_is_made_again() {
    let asked @ (folder, id, _) = &asking([Reply::Hang, Reply::Hang, says("one")]);
    for signal in [Signal::KILL, Signal::INT] {
        interrupt(asked, signal);
        folder.json(&["recover", id]);
    }
    folder.json(&["worker", id, "--provider", "real"]);
    assert_eq!(folder.run_statuses(id), json!(["lost", "lost", "completed"]));
    folder.assert_lawful(id);
}

#[test]
fn an_answer_that_was_made_up_drives_nothing_under_another_worker() {
    let folder = Folder::with(
        r#"use std.script  workflow Pay() -> bool
        rule go when started => { then it <- decide "Pay?" -> { yes bool }
          then paid <- exec "touch paid"  complete result it.yes }"#,
    );
    let id = folder.instance(&["dev", "main.whip"]);
    let fork = folder.instance(&["fork", &id]);
    let work = |id: &str, provider: &[&str]| {
        folder.whip_with(&[(ALLOW, "*")], &[&["worker", id], provider].concat());
        folder.json(&["effects", id])[1].take()
    };
    for (id, provider) in [(&id, &["--provider", "real"][..]), (&fork, &[])] {
        assert!(work(id, provider)["policy_block"].to_string().contains("made up answers"));
    }
    assert!(!folder.path("paid").exists());
    assert_eq!(work(&id, &["--provider", "fixture"])["status"], "completed");
}

#[test]
fn no_number_of_orderly_stops_fails_a_model_call() {
    let asked @ (folder, id, _) =
        &asking([Reply::Hang, Reply::Hang, Reply::Hang, Reply::Hang, says("one")]);
    for _ in 0..4 {
        interrupt(asked, Signal::TERM);
        folder.json(&["step", id]);
    }
    folder.json(&["worker", id, "--provider", "real"]);
    assert_eq!(folder.effect_statuses(id), json!(["completed"]));
    folder.assert_lawful(id);
}
