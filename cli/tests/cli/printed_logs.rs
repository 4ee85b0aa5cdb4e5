//! `trace --check --log` judges what another implementation's `whip log --json` printed.

use crate::{Folder, Ran};
use serde_json::{Value as Json, json};

const TALLY: &str = r#"workflow Tally
    output result string
    class Num { n int }
    class Twice { n int }
    agent helper { provider fixture  profile "no-repo"  capacity 1 }
    table nums as Num [ { n 1 } { n 2 } ]
    rule double when Num as x where x.n > 1 => { record Twice { n x.n * 2 } }
    rule ask when Twice as t => {
      tell helper as turn timeout 1h "Is it {{ t.n }}?"
      after turn succeeds as it { complete result "by {{ it.id }}" }
    }"#;

/// Where its events are, from 0.
const DOUBLE: usize = 3;
const ASK: usize = 4;

fn log_of(folder: &Folder, id: &str) -> Vec<Json> {
    serde_json::from_value(folder.json(&["log", id])).unwrap()
}

fn tally() -> (Folder, Vec<Json>) {
    let folder = Folder::with(TALLY);
    let log = log_of(&folder, &folder.instance(&["dev", "main.whip"]));
    (folder, log)
}

/// Numbers the events afresh.
fn checked(folder: &Folder, mut log: Vec<Json>, flags: &[&str]) -> Ran {
    (1..).zip(&mut log).for_each(|(sequence, event)| event["sequence"] = json!(sequence));
    folder.write("log.json", json!(log).to_string());
    folder.whip(&[&["trace", "--check", "--log", "log.json"], flags].concat())
}

fn derived(folder: &Folder, log: Vec<Json>) -> Ran {
    checked(folder, log, &["--program", "main.whip"])
}

#[test]
fn a_true_log_passes_whatever_its_ids_and_its_other_events() {
    let (folder, log) = tally();
    checked(&folder, log.clone(), &[]).assert_prints(0, "ok: no guarantee is broken in 10 events");
    let text = json!(log).to_string().replace("\"fact_1", "\"f9").replace("eff_", "e-");
    let mut log: Vec<Json> = serde_json::from_str(&text.replace(".1\"", "/one\"")).unwrap();
    log.insert(ASK, json!({"event_type": "vendor.note", "payload": null}));
    derived(&folder, log).assert_prints(0, "ok: the oracle derives this log of 11 events");
}

#[test]
fn a_log_may_come_on_stdin_with_an_event_on_each_line() {
    let (folder, log) = tally();
    let lines = log.iter().fold("\u{feff}".to_string(), |text, it| format!("{text}{it}\r\n"));
    let flags = ["trace", "--check", "--log", "-", "--json"];
    let ran = Ran::of(folder.command().args(flags).write_stdin(lines));
    assert_eq!(
        ran.json(),
        json!({"conformance": {"ok": true, "violation": null, "guarantee": null}})
    );
}

#[test]
fn the_oracle_names_wrong_work_that_breaks_no_guarantee() {
    let (folder, log) = tally();
    for (at, field, wrong, cause) in [
        (
            DOUBLE,
            "/facts/0/value/n",
            json!(5),
            "4: `rule.committed` is wrong at `facts[0].value.n`: the log has 5, and the oracle derives 4",
        ),
        (DOUBLE, "/context/bindings/0/fact_id", json!("fact_1"), "4: rule `double` was not ready"),
        (DOUBLE, "/rule", json!("triple"), "no rule `triple`"),
        (ASK, "/effects/0/input/prompt", json!("Is it 5?"), "at `effects[0].input.prompt`"),
        (7, "/value/agent", json!("other"), "8: `fact.derived` is wrong at `value.agent`"),
        (
            8,
            "/block_path/0",
            json!("after turn fails"),
            "`after turn fails` of rule `ask` was not ready",
        ),
        (9, "/payload", json!("by no one"), "10: `workflow.completed` is wrong at `payload`"),
    ] {
        let mut log = log.clone();
        *log[at]["payload"].pointer_mut(field).unwrap() = wrong;
        assert_eq!(checked(&folder, log.clone(), &[]).code, 0, "{field}");
        derived(&folder, log).assert_fails(1, cause);
    }
}

#[test]
fn no_printed_event_can_be_dropped_or_repeated_unseen() {
    let (folder, log) = tally();
    for at in 1..log.len() {
        for edited in [[&log[..at], &log[at + 1..]], [&log[..=at], &log[at..]]] {
            derived(&folder, edited.concat()).assert_fails(1, "goes wrong");
        }
    }
}

#[test]
fn a_restore_is_followed_and_a_fork_is_said_to_be_beyond_the_oracle() {
    let folder = Folder::with(TALLY);
    let id = &folder.stepped(&[]);
    folder.json(&["checkpoint", id, "--cut-id", "asked"]);
    folder.json(&["worker", id, "--provider", "fixture"]);
    folder.json(&["restore", id, "asked"]);
    let fork = &folder.instance(&["fork", id]);
    for id in [id, fork] {
        assert!(folder.advance(id).is_string());
        assert_eq!(checked(&folder, log_of(&folder, id), &[]).code, 0);
    }
    derived(&folder, log_of(&folder, id)).assert_prints(0, "ok: the oracle derives");
    derived(&folder, log_of(&folder, fork)).assert_fails(2, "the first state of a fork");
    let mut log = log_of(&folder, id);
    log[DOUBLE]["payload"]["block_path"].take();
    derived(&folder, log)
        .assert_fails(2, "from event 4, since it does not hold a commit's `block_path`");
}

#[test]
fn the_oracle_derives_what_rules_read_of_failures_and_milestones() {
    let turn = r#"workflow Main  output result string
        agent helper { provider fixture }
        rule ask when started => {
          tell helper as turn "Hello"
          after turn fails as it { complete result "{{ it.error_class }}" }
        }"#;
    let child = r#"class Stamp { at time }
        workflow Main { output result Stamp
          rule call when started => {
            invoke Child {} as child
            after child reaches "half" as it { complete result { at it.at } }
          }
        }
        workflow Child { output result int
          rule go when started => {
            emit milestone "half" of Stamp { at "2030-01-01T09:00:00Z" }
            complete result 1
          }
        }"#;
    let scope =
        include_str!("../../../conformance/suite/coordination/action-fails-with-value.whip");
    for (source, flags) in [(turn, &["--fail"][..]), (child, &["--root", "Main"]), (scope, &[])] {
        let folder = Folder::with(source);
        let id = &folder.instance(&[&["dev", "main.whip"], flags].concat());
        let root = if source == child { flags } else { &[] };
        let ran =
            checked(&folder, log_of(&folder, id), &[&["--program", "main.whip"], root].concat());
        ran.assert_prints(0, "ok: the oracle derives");
        assert!(source == scope || folder.read("log.json").contains("exact_value"));
    }
}

/// An event about the effect `e`, or about the instance.
fn event(word: &str) -> Json {
    let commit = |effects, bindings| {
        let mut commit =
            json!({"rule": "r", "facts": [], "consumed_facts": [], "effects": effects});
        if let Some(bindings) = bindings {
            (commit["block_path"], commit["context"]) = (json!([]), json!({"bindings": bindings}));
        }
        ("rule.committed", commit)
    };
    let (verb, run) = word.split_once(':').unwrap_or((word, ""));
    let (event_type, payload) = match verb {
        "request" => commit(json!([{"effect_id": "e", "kind": "exec.command"}]), None),
        "fire" => commit(json!([]), Some(json!([]))),
        "match" => commit(json!([]), Some(json!([{"fact_id": "f"}]))),
        "fact" => ("fact.derived", json!({"fact_id": "f", "name": "F"})),
        "run" => ("effect.run_started", json!({"effect_id": "e", "run_id": run})),
        "lose" => ("effect.run_lost", json!({"effect_id": "e", "run_id": run})),
        "retry" => ("effect.retried", json!({"effect_id": "e"})),
        "completed" | "failed" => {
            ("effect.terminal", json!({"effect_id": "e", "run_id": run, "status": verb}))
        }
        "cut" => ("context.checkpoint", json!({"cut_id": "c"})),
        "restore" => ("context.restored", json!({"cut_id": "c"})),
        status => ("instance.transitioned", json!({"status": status})),
    };
    json!({"event_type": event_type, "payload": payload})
}

#[test]
fn each_guarantee_is_broken_by_the_last_event_of_a_log() {
    let folder = Folder::with("");
    for (guarantee, words) in [
        ("refraction", "fire fire"),
        ("RebuildGivesLive", "cut fact restore match"),
        ("RequestedOnce", "request request"),
        ("AtomicCommit", "fire run:1"),
        ("OneRunAtATime", "request run:1 run:2"),
        ("NeverRepeatedUnasked", "request run:1 lose:1 run:2"),
        ("NeverRepeatedUnasked", "request run:1 failed:1 retry run:2 failed:2 run:3"),
        ("SettledOnce", "request run:1 completed:1 failed:1"),
        ("SettledOnce", "request run:1 completed:1 retry"),
        ("StaleRunNeverSettles", "request run:1 lose:1 failed:1 retry run:2 completed:1"),
        ("StaleRunNeverSettles", "request run:1 lose:1 completed:1"),
        ("StaleRunNeverSettles", "request lose:1"),
        ("PauseHolds", "paused running request paused run:1"),
        ("PauseHolds", "paused fire"),
        ("TerminalIsFinal", "request cancelled run:1"),
        ("TerminalIsFinal", "cancelled running"),
        ("TerminalIsFinal", "cancelled failed-anew"),
        ("CutsStand", "request run:1 cut"),
        ("CutsStand", "request cut run:1 restore"),
        ("CutsStand", "fire restore"),
        ("NoKeyIsShared", "cut request restore request"),
        ("NoKeyIsShared", "request cut restore run:1"),
    ] {
        let log: Vec<_> = words.split(' ').map(event).collect();
        let (last, verdict) =
            (log.len(), &checked(&folder, log, &["--json"]).json()["conformance"]);
        assert_eq!(verdict["guarantee"], guarantee, "{words}");
        assert_eq!(verdict["violation"]["sequence"], last, "{words}");
    }
}

#[test]
fn what_is_no_log_is_refused_with_its_place() {
    let folder = Folder::with("");
    let terminal = r#"[{"sequence": 1, "event_type": "effect.terminal", "payload": {}}]"#;
    for (text, code, cause) in [
        ("", 2, "it holds no event"),
        ("[", 2, "it is not JSON"),
        ("[1]", 2, "item 1 is not an event"),
        (r#"{"sequence": 1}"#, 2, "line 1 is not an event"),
        (terminal, 2, "no text `effect_id`"),
        (r#"{"sequence": 2, "event_type": "x", "payload": {}}"#, 1, "is numbered 2"),
    ] {
        folder.write("log.json", text);
        folder.whip(&["trace", "--check", "--log", "log.json"]).assert_fails(code, cause);
    }
    folder.whip(&["trace", "--check", "--log", "absent"]).assert_fails(2, "cannot read `absent`");
    folder.whip(&["trace", "--log", "log.json"]).assert_fails(2, "--check");
    folder
        .whip(&["trace", "ins_1", "--check", "--log", "log.json"])
        .assert_fails(2, "cannot be used");
}
