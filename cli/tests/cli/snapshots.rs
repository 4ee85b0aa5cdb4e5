//! Snapshots are a cache: with them, without them or with damaged ones, commands say the same.

use crate::{Folder, column};
use serde_json::{Value as Json, json};

/// Each round asks 40 turns, of which the fixture's flag decides all.
const ROUNDS: &str = r#"@service workflow Rounds
    class Round { n int }
    class Seat { n int }
    class Answer { round int  seat int }
    agent helper { provider fixture  profile "no-repo"  capacity 100 }
    rule first when started => { record Round { n 1 }  record Seat { n 1 } }
    rule seat when Seat as s where s.n < 40 => { record Seat { n s.n + 1 } }
    rule ask when Round as r when Seat as s => {
      tell helper as turn "Why?"
      after turn succeeds { record Answer { round r.n  seat s.n } }
    }
    rule next when Round as r => {
      tell helper as pace "Again?"
      after pace completes { done r -> record Round { n r.n + 1 } }
    }"#;

/// Five rounds, the second of which fails, and a sixth that is queued.
fn after_five_rounds() -> (Folder, String) {
    let folder = Folder::with(ROUNDS);
    let id = folder.instance(&["start", "main.whip"]);
    for flags in [&[][..], &["--fail"], &[], &[], &[]] {
        folder.json(&["step", &id]);
        folder.json(&[&["worker", &id], flags].concat());
    }
    folder.json(&["step", &id]);
    (folder, id)
}

fn snapshot(folder: &Folder, part: &str) -> Json {
    let select = "SELECT state FROM snapshots WHERE part = ?";
    let state: Vec<u8> = folder.database().query_row(select, [part], |row| row.get(0)).unwrap();
    serde_json::from_slice(&whip_store::batch::unpack(&state).unwrap()).unwrap()
}

#[test]
fn a_snapshot_holds_no_settled_effect_and_no_unread_outcome() {
    let (folder, _) = after_five_rounds();
    let state = snapshot(&folder, "kernel");
    assert_eq!(column(&state["effects"], "status"), json!(vec!["queued"; 41]));
    assert_eq!(state["firings"].as_array().unwrap().len(), 41);
    assert!(!column(&state["facts"], "name").to_string().contains("agent.turn"));
    assert_eq!(
        snapshot(&folder, "lifecycle")["timeline"]["effects"].as_object().unwrap().len(),
        41
    );
}

#[test]
fn step_and_status_do_not_read_the_events_behind_a_snapshot() {
    let (folder, id) = after_five_rounds();
    folder.tamper("UPDATE events SET event = '{' WHERE sequence = 9");
    for command in ["status", "worker", "step"] {
        folder.json(&[command, &id]);
    }
    folder.whip(&["log", &id]).assert_fails(1, "event 9 is damaged");
}

#[test]
fn a_missing_or_damaged_snapshot_changes_no_answer() {
    let (folder, id) = after_five_rounds();
    let original = std::fs::read(folder.path(".whipplescript/store.sqlite")).unwrap();
    let after = |damage: &str| {
        folder.write(".whipplescript/store.sqlite", &original);
        folder.tamper(damage);
        let before = folder.whip(&["status", &id]).stdout;
        let moves = ["worker", "step"].map(|command| folder.json(&[command, &id]));
        let keys = folder.listed(&["effects", &id], "effect_id");
        (before, moves, keys, folder.whip(&["status", &id]).stdout, folder.json(&["facts", &id]))
    };
    let intact = after("");
    assert!(intact.0.contains("164 completed, 41 failed, 41 queued"), "{}", intact.0);
    assert!(intact.0.contains("and 76 more"), "{}", intact.0);
    for damage in [
        "DELETE FROM snapshots",
        "DELETE FROM snapshots WHERE part = 'kernel'",
        "UPDATE snapshots SET state = substr(state, 2)",
        "UPDATE snapshots SET sequence = sequence + 100000",
    ] {
        assert_eq!(after(damage), intact, "{damage}");
    }
}

#[test]
fn dev_reports_the_diagnostics_that_a_snapshot_leaves_out() {
    let folder = Folder::with(ROUNDS);
    let report = folder.json(&["dev", "main.whip", "--fail", "--max-iterations", "4"]);
    let all = folder.json(&["diagnostics", report["instance_id"].as_str().unwrap()]);
    assert_eq!(all.as_array().unwrap().len(), 4 * 41 + 3 * 40);
    assert_eq!(report["diagnostics"], all);
}

#[test]
fn a_question_that_a_snapshot_leaves_out_is_still_known_as_answered() {
    let folder = Folder::with(
        r#"@service workflow Asked
        class Step { n int }
        rule pose when started => { askHuman as q choices ["tea", "milk"] "Which?" }
        rule hear when human answered q as a => { record Step { n 0 } }
        rule walk when Step as s where s.n < 300 => { done s -> record Step { n s.n + 1 } }"#,
    );
    let id = &folder.instance(&["dev", "main.whip"]);
    let answer = ["inbox", "answer", "Q-1", "--choice", "tea"];
    folder.json(&answer);
    folder.advance(id);
    assert_eq!(snapshot(&folder, "kernel")["effects"], json!([]));
    folder.whip(&answer).assert_fails(1, "is answered");
}
