//! `retry`, `progressions`, `progression cancel` and `evidence`.

use crate::{Folder, column};
use serde_json::json;

pub const KITCHEN: &str = r#"@service workflow Kitchen
    input order Dish
    class Dish { name string }
    class Plate { name string  note string }
    agent cook { provider fixture  profile "no-repo"  capacity 1 }
    rule prepare when Dish as d => {
      done d
      tell cook as turn timeout 1h "Make {{ d.name }}"
      after turn succeeds { record Plate { name d.name  note "made" } }
      after turn fails { record Plate { name d.name  note "burnt" } }
      after turn cancelled { record Plate { name d.name  note "dropped" } }
    }"#;

pub const SOUP: &str = r#"{"order": {"name": "soup"}}"#;

/// An instance whose turn is queued.
pub fn kitchen() -> (Folder, String) {
    let folder = Folder::with(KITCHEN);
    let id = folder.stepped(&["--input", SOUP]);
    (folder, id)
}

impl Folder {
    /// One field of an instance's first effect.
    pub fn effect(&self, id: &str, field: &str) -> String {
        self.json(&["effects", id])[0][field].as_str().unwrap().into()
    }

    pub fn notes(&self, id: &str) -> serde_json::Value {
        column(&self.facts(id, "Plate"), "note")
    }

    /// The payloads of an instance's events of one type.
    pub fn payloads(&self, id: &str, event_type: &str) -> serde_json::Value {
        let log = self.json(&["log", id]);
        let events = log.as_array().unwrap().iter().filter(|it| it["event_type"] == event_type);
        events.map(|event| event["payload"].clone()).collect()
    }

    #[track_caller]
    pub fn assert_lawful(&self, id: &str) {
        assert_eq!(self.json(&["trace", id, "--check"])["conformance"]["ok"], true);
        self.write("printed.log", self.json(&["log", id]).to_string());
        self.json(&["trace", "--check", "--log", "printed.log"]);
    }

    #[track_caller]
    pub fn assert_prints(&self, arguments: &[&str], text: &str) {
        self.whip(arguments).assert_prints(0, text);
    }
}

#[test]
fn a_retry_keeps_its_key_and_runs_no_block_twice() {
    let (folder, id) = &kitchen();
    let effect = &folder.effect(id, "effect_id");
    folder
        .whip(&["retry", id, effect])
        .assert_fails(1, "is queued, and only an effect that failed");
    folder.whip(&["retry", id, "eff_none"]).assert_fails(1, "no effect `eff_none`");
    for _ in 0..2 {
        folder.json(&["worker", id, "--fail"]);
        folder.json(&["step", id]);
        let retried = folder.json(&["retry", id, effect, "--kernel", "both"]);
        assert_eq!([&retried["effect_id"], &retried["status"]], [effect, "queued"]);
    }
    folder.advance(id);
    assert_eq!(folder.notes(id), json!(["burnt", "made"]));
    assert_eq!(folder.run_statuses(id), json!(["failed", "failed", "completed"]));
    folder.whip(&["retry", id, effect]).assert_fails(1, "is completed");
    folder.assert_prints(&["log", id], &format!("effect.retried         {effect}\n"));
    folder.assert_lawful(id);
}

#[test]
fn progressions_follow_a_firing_to_its_end() {
    let (folder, id) = &kitchen();
    let open = folder.json(&["progressions", id])[0].take();
    assert_eq!([&open["firing_id"], &open["rule"]], ["firing_1", "prepare"]);
    assert_eq!([&open["state"], &open["identity"]], ["open(effects-pending)", "d:order"]);
    let effect = json!({"effect_id": folder.effect(id, "effect_id"), "kind": "agent.tell", "status": "queued"});
    assert_eq!(open["effects"], json!([effect]));
    assert_eq!(column(&open["stale_triggers"], "value"), json!([{"name": "soup"}]));
    folder
        .assert_prints(&["progressions", id], r#"agent.tell queued  Dish (gone) {"name":"soup"}"#);
    folder.advance(id);
    assert_eq!(folder.listed(&["progressions", id], "state"), json!(["effects-settled"]));

    folder.write(
        "end.whip",
        "workflow End  output result int  rule go when started => { complete result 1 }",
    );
    let ended = folder.json(&["progressions", &folder.instance(&["dev", "end.whip"])]);
    assert_eq!([&ended[0]["state"], &ended[0]["identity"]], ["closed(terminal)", "started"]);
}

#[test]
fn a_cancelled_progression_runs_no_arm_until_a_restore_reopens_it() {
    let (folder, id) = &kitchen();
    folder.json(&["checkpoint", id, "--cut-id", "open"]);
    for unknown in ["firing_2", "1", "firing_99999999999999999999"] {
        folder.whip(&["progression", "cancel", id, unknown]).assert_fails(1, "no firing");
    }
    let cancel =
        ["progression", "cancel", id, "firing_1", "--reason", "closed", "--kernel", "both"];
    assert_eq!(folder.json(&cancel)["cancelled_effects"], json!([folder.effect(id, "effect_id")]));
    folder.whip(&cancel).assert_fails(1, "has been cancelled");
    folder.advance(id);
    assert_eq!((folder.notes(id), &*folder.effect(id, "status")), (json!([]), "cancelled"));
    let told = json!([{"firing_id": "firing_1", "reason": "closed"}]);
    assert_eq!(folder.payloads(id, "progression.cancelled"), told);
    for id in [id, &folder.instance(&["fork", id])] {
        assert_eq!(folder.json(&["progressions", id])[0]["state"], "cancelled");
    }
    folder.json(&["restore", id, "open"]);
    assert_eq!(folder.json(&["progressions", id])[0]["state"], "open(effects-pending)");
    folder.advance(id);
    assert_eq!(folder.notes(id), json!(["made"]));
    folder.assert_lawful(id);
}

#[test]
fn evidence_has_each_commit_and_run() {
    let (folder, id) = &kitchen();
    folder.advance(id);
    let report = folder.json(&["evidence", "instance", id]);
    assert_eq!(folder.json(&["evidence", id]), report);
    let kinds = json!(["rule.committed", "run.started", "run.ended", "rule.committed"]);
    assert_eq!(column(&report["evidence"], "kind"), kinds);
    let run = format!("{}.1", folder.effect(id, "effect_id"));
    assert_eq!(column(&report["evidence"], "subject_id"), json!(["evt_4", run, run, "evt_8"]));
    folder.assert_prints(&["evidence", id], "prepare: 0 recorded, 1 consumed, 1 requested");
    assert_eq!(folder.whip(&["evidence", "--json", "instance", id]).json(), report);
    folder.whip(&["evidence"]).assert_fails(2, "<ID>");
}

#[test]
fn every_command_refuses_an_unknown_instance_and_makes_no_store() {
    let folder = Folder::with(KITCHEN);
    for words in [
        "retry none e",
        "progressions none",
        "progression cancel none firing_1",
        "evidence instance none",
        "trace none --check",
        "checkpoint none",
        "restore none c",
        "fork none",
        "revise none main.whip",
    ] {
        folder.whip(&Vec::from_iter(words.split(' '))).assert_fails(1, "no instance `none`");
    }
    assert_eq!(folder.files(), ["main.whip"]);
}
