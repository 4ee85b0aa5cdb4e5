//! Faults that other workflow engines have shipped.

use super::{LONG, SHORT, Signal, holding, wait_until};
use serde_json::json;

#[test]
fn finished_work_does_not_run_again_on_resume() {
    let folder = holding(
        r#"use std.ingress
        workflow Main() -> int {
          rule go when started => { then got <- invoke Kid {}  complete result got }
        }
        workflow Kid() -> int {
          agent scout { provider fixture }
          signal go.on { n int }
          rule go when started => { then turn <- tell scout "look"  timer 1h as nap }
          rule end when go.on as it => { complete result it.n }
        }"#,
    );
    let id = &folder.stepped(&["--root", "Main"]);
    let child = &folder.effect(id, "child_instance_id");
    let mut first = folder.spawn(LONG, &["worker", "--follow"]);
    wait_until(|| folder.whip(&["effects", child]).stdout.contains("timer.wait"));
    first.kill();

    let mut second = folder.spawn(LONG, &["worker", "--follow"]);
    folder.json(&["signal", child, "--name", "go.on", "--data", r#"{"n": 7}"#]);
    second.says(&format!("{id} completed"));
    assert_eq!(folder.listed(&["instances"], "instance_id"), json!([id, child]));
    let kinds = folder.listed(&["effects", child], "kind");
    assert_eq!(kinds, json!(["agent.tell", "timer.wait"]));
    assert_eq!(
        [id, child].map(|id| folder.run_statuses(id)),
        [(); 2].map(|()| json!(["completed"]))
    );
}

#[test]
fn a_restart_does_not_reset_a_deadline() {
    let folder = holding(
        "workflow Main() -> int  rule go when started => { then nap <- timer 60h  complete result 1 }",
    );
    let id = &folder.stepped(&["--root", "Main"]);
    let due = "'$.committed.requested[0].due'";
    // Time passes for the instance when all its moments move back.
    let age = format!(
        "UPDATE events SET occurred_at = occurred_at - ?1,
         event = json_replace(event, {due}, json_extract(event, {due}) - ?1)"
    );
    let wait = |hours: i64| folder.event_rows().execute(&age, [hours * 3_600_000]).unwrap();
    wait(50);
    let mut crashed = folder.spawn(LONG, &["worker", "--follow"]);
    crashed.says("Serving");
    crashed.kill();
    for hours in [5, 4] {
        wait(hours);
        folder.pass(id);
        assert_eq!(folder.run_statuses(id), json!([]));
    }
    wait(2);
    folder.pass(id);
    folder.pass(id);
    assert_eq!((folder.run_statuses(id), folder.advance(id)), (json!(["completed"]), json!(1)));
}

#[test]
fn a_superseded_worker_writes_nothing() {
    let folder = holding(
        r#"workflow Main() -> string  rule go when started => {
          exec "n=$(cat turn); echo $n >> ran; while test -e hold$n; do sleep 0.02; done; printf $n; : > ended$n" as run
          after run succeeds as it { complete result it.stdout }
          after run fails {}
        }"#,
    );
    let id = &folder.stepped(&["--root", "Main"]);
    let begin = |lease, turn: &str| {
        folder.write("turn", turn);
        folder.write(&format!("hold{turn}"), "");
        let worker = folder.spawn(lease, &["worker", id]);
        wait_until(|| folder.ran().contains(&turn.into()));
        worker
    };
    let end = |turn| std::fs::remove_file(folder.path(&format!("hold{turn}"))).unwrap();

    let mut first = begin(SHORT, "1");
    // While the test has the store's write lock, the worker cannot be stopped holding it.
    let store = folder.database();
    store.busy_timeout(std::time::Duration::from_secs(300)).unwrap();
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    first.signal(Signal::STOP);
    let pid = rustix::process::Pid::from_child(&first.0.0);
    rustix::process::waitpid(Some(pid), rustix::process::WaitOptions::UNTRACED).unwrap();
    store.execute_batch("COMMIT").unwrap();
    end(1);
    wait_until(|| {
        folder.pass(id);
        folder.path("ended1").exists() && folder.run_statuses(id) == json!(["uncertain"])
    });
    let effect = folder.json(&["effects", id])[0]["effect_id"].clone();
    folder.json(&["retry", id, effect.as_str().unwrap()]);

    let mut second = begin(LONG, "2");
    first.signal(Signal::CONT);
    first.succeeds();
    assert_eq!(folder.run_statuses(id), json!(["uncertain", "running"]));
    end(2);
    second.succeeds();
    assert_eq!(folder.advance(id), "2");
}
