//! `trace --check` passes a true log, and names the first event of one that was tampered with.

use crate::{Folder, column};
use serde_json::{Value as Json, json};
use whip_core::command::Command;
use whip_engine::clock::{Clock, SystemClock};

const TALLY: &str = r#"workflow Tally
    output result int
    class Num { n int }
    class Twice { n int }
    agent helper { provider fixture  profile "no-repo"  capacity 1 }
    table nums as Num [ { n 1 } { n 2 } ]
    rule double when Num as x where x.n > 1 => { record Twice { n x.n * 2 } }
    rule ask when Twice as t => {
      tell helper as turn timeout 1h "Is it {{ t.n }}?"
      after turn succeeds { complete result t.n }
    }"#;

/// Where its events are, from 0.
const DOUBLE: usize = 3;
const ASK: usize = 4;
const RUN: usize = 5;
const SETTLED: usize = 6;
const AFTER: usize = 8;

/// The error of `trace --check` once the stored events are edited.
fn complaint(edit: impl FnOnce(&mut Vec<Json>)) -> String {
    let folder = Folder::with(TALLY);
    let id = &folder.instance(&["dev", "main.whip"]);
    let store = folder.event_rows();
    let mut select =
        store.prepare("SELECT occurred_at, event FROM events ORDER BY sequence").unwrap();
    let rows = select.query_map([], |row| <(i64, String)>::try_from(row)).unwrap();
    let (times, events): (Vec<_>, Vec<_>) = rows.map(Result::unwrap).unzip();
    let mut events = events.iter().map(|event| serde_json::from_str(event).unwrap()).collect();
    edit(&mut events);
    store.execute("DELETE FROM events", []).unwrap();
    for (sequence, event) in (1..).zip(events) {
        let row = (sequence, times.last(), event.to_string());
        store.execute("INSERT INTO events VALUES (1, ?, ?, 1, ?)", row).unwrap();
    }
    store
        .execute("UPDATE instances SET sequence = (SELECT max(sequence) FROM batches)", [])
        .unwrap();
    let ran = folder.whip(&["trace", id, "--check", "--json"]);
    assert_eq!(ran.json()["conformance"]["ok"], ran.code == 0);
    assert_eq!(ran.code, i32::from(!ran.stderr.is_empty()));
    ran.stderr
}

#[track_caller]
fn assert_caught(cause: &str, edit: impl FnOnce(&mut Vec<Json>)) {
    let complaint = complaint(edit);
    assert!(complaint.contains(cause), "no `{cause}` in: {complaint}");
}

#[test]
fn a_true_log_passes() {
    assert_eq!(complaint(|_| {}), "");
    let folder = Folder::with(TALLY);
    let id = &folder.instance(&["dev", "main.whip"]);
    let trace = folder.json(&["trace", id]);
    for (field, view) in
        [("events", "log"), ("facts", "facts"), ("effects", "effects"), ("runs", "runs")]
    {
        assert_eq!(trace[field], folder.json(&[view, id]), "{field}");
    }
    let statuses = column(&column(&trace["abstract_trace"], "event"), "status");
    assert_eq!(statuses, json!(["queued", "running", "completed", "completed"]));
    folder.assert_prints(&["trace", id, "--check"], "ok: the oracle derives all 10 events\n");
}

#[test]
fn deadlines_that_pass_in_one_tick_may_be_in_any_order() {
    let folder = Folder::with(
        "@service workflow Late  agent helper { provider fixture }
        rule ask when started => {
          tell helper timeout 2s \"a\"  tell helper timeout 3s \"b\"  tell helper timeout 1s \"c\"
        }",
    );
    let id = &folder.instance(&["start", "main.whip"]);
    folder.execute(id, [Command::Step { now: SystemClock.now() - 4000, limit: 1 }]);
    folder.json(&["worker", id]);
    assert_eq!(folder.effect_statuses(id), json!(vec!["timed_out"; 3]));
    folder.assert_lawful(id);
}

#[test]
fn a_wrong_firing_is_named() {
    let wrong = "event 4: firing_2 of rule `double` is wrong at `recorded[0].value.n`: \
                 the log has 5, and the oracle derives 4";
    assert_caught(wrong, |log| log[DOUBLE]["committed"]["recorded"][0]["value"]["n"] = json!(5));
    assert_caught("event 4: firing_2 of rule `double` was not ready", |log| {
        log[DOUBLE]["committed"]["block"]["facts"] = json!([1]);
    });
    assert_caught("event 4: firing_2 of rule `double` matches fact_7, which is not live", |log| {
        log[DOUBLE]["committed"]["block"]["facts"] = json!([7]);
    });
    assert_caught("event 5: firing_3 of rule `double` repeats a firing", |log| {
        log.insert(ASK, log[DOUBLE].clone());
        log[ASK]["committed"]["block"]["firing"] = json!(3);
    });
    assert_caught("is wrong at `requested[0].input.prompt`", |log| {
        log[ASK]["committed"]["requested"][0]["input"]["prompt"] = json!("Is it 5?");
    });
    assert_caught("is wrong at `requested[0].deadline`", |log| {
        log[ASK]["committed"]["requested"][0]["deadline"] = json!(0);
    });
    assert_caught("event 6: block 1 of firing_3 of rule `ask` was not ready", |log| {
        log.swap(RUN, AFTER)
    });
}

#[test]
fn a_wrong_status_is_named() {
    assert_caught("event 7: the event `run_started` is not allowed", |log| {
        log.insert(RUN, log[RUN].clone())
    });
    assert_caught("event 6: the event `settled` is not allowed", |log| drop(log.remove(RUN)));
    assert_caught("event 9: the event `settled` is not allowed", |log| {
        log.insert(AFTER, log[SETTLED].clone())
    });
    assert_caught("the instance was paused", |log| log.insert(ASK, json!("paused")));
    assert_caught("event 9: nothing causes the event `ended`", |log| drop(log.remove(AFTER)));
    assert_caught("event 10: the log ends where the event `ended` is due", |log| drop(log.pop()));
}

#[test]
fn no_event_can_be_dropped_or_repeated_unseen() {
    for at in 1..10 {
        assert_caught("goes wrong", |log| drop(log.remove(at)));
        assert_caught("goes wrong", |log| log.insert(at, log[at].clone()));
    }
}
