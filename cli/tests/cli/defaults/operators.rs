//! Operators get what they ask for.

use super::{ALLOW, Folder};
use crate::column;
use crate::workers::wait_until;
use serde_json::json;

const FAMILY: &str = r#"use std.script
    class Key { name string }
    lease gate { key Key  ttl 1d }
    workflow Top { output result int  rule go when started => { then it <- invoke Middle { }  complete result it } }
    workflow Middle { output result int  rule go when started => {
      acquire gate for "k" until ttl as held  then it <- invoke Leaf { }  complete result it } }
    workflow Leaf { output result int  rule go when started => {
      askHuman as q "Go?"  after q succeeds { then ran <- exec "touch ran"  complete result 1 } } }"#;

fn family() -> (Folder, [String; 3]) {
    let folder = Folder::with(FAMILY);
    folder.json(&["dev", "main.whip", "--root", "Top"]);
    let ids = serde_json::from_value(folder.listed(&["instances"], "instance_id")).unwrap();
    (folder, ids)
}

#[test]
fn a_pause_holds_descendants_under_every_worker_until_the_resume() {
    let (folder, [top, middle, leaf]) = &family();
    folder.json(&["pause", top]);
    folder.json(&["inbox", "answer", "Q-1", "--text", "go"]);
    for (command, id) in [("step", leaf), ("worker", leaf), ("worker", middle), ("worker", top)] {
        folder.whip_with(&[(ALLOW, "*")], &[command, id]).assert_fails(0, "");
    }
    let mut follower = folder.spawn("1h", &["worker", "--follow"]);
    // Instances take turns, oldest first, so the leaf has had its own by the time this one ends.
    folder.write(
        "quick.whip",
        "workflow Quick() -> int  rule go when started => { complete result 1 }",
    );
    follower.says(&folder.instance(&["start", "quick.whip"]));
    assert_eq!(folder.listed(&["effects", leaf], "kind"), json!(["human.ask"]));

    folder.json(&["resume", top]);
    wait_until(|| folder.json(&["status", top])["instance"]["status"] == "completed");
    assert!(folder.path("ran").exists());
}

#[test]
fn a_damaged_instance_hides_no_other_and_can_be_cancelled() {
    for damage in [
        "UPDATE events SET event = '{' WHERE instance = 2 AND sequence = 2",
        "DELETE FROM events WHERE instance = 2 AND sequence = 2",
        "UPDATE events SET event = CAST(x'ff' AS TEXT) WHERE instance = 2 AND sequence = 1",
        "UPDATE programs SET ir = '' WHERE digest IN (SELECT digest FROM instance_programs WHERE instance = 2)",
        "UPDATE metadata SET value = '{' WHERE json_array_length(value, '$.ancestors') = 1",
    ] {
        let (folder, [top, middle, _]) = &family();
        let statuses = || folder.listed(&["instances"], "status");
        folder.tamper(damage);
        assert_eq!(statuses(), json!(["running", "damaged", "running"]), "{damage}");
        folder.whip(&["worker", top]).assert_fails(0, &format!("`whip cancel {middle}` ends it"));
        assert_eq!(folder.json(&["cancel", middle])["status"], "cancelled");
        folder.whip(&["cancel", middle]).assert_fails(1, "has finished");
        folder.advance(top);
        assert_eq!(folder.effect_statuses(top), json!(["cancelled"]));
        assert_eq!(statuses().as_array().unwrap()[1..], ["cancelled", "cancelled"]);
        assert_eq!(folder.json(&["leases"]), json!([]));
    }
}

#[test]
fn an_instance_whose_events_are_all_gone_is_damaged_too() {
    let (folder, [top, ..]) = &family();
    folder.tamper("DELETE FROM events WHERE instance = 1");
    assert_eq!(folder.listed(&["instances"], "status"), json!(["damaged", "running", "running"]));
    assert_eq!(folder.json(&["cancel", top])["status"], "cancelled");
}

#[test]
fn a_damaged_instance_hides_no_question_of_another() {
    let (folder, _) = &family();
    folder.json(&["dev", "main.whip", "--root", "Leaf"]);
    folder.tamper("UPDATE events SET event = '' WHERE instance = 3 AND sequence = 3");
    assert_eq!(folder.listed(&["inbox"], "id"), json!(["Q-2"]));
}

#[test]
fn a_revision_is_refused_if_it_changes_a_table_whose_rows_are_recorded() {
    let table = r#"table prices as Price [ { cents 300 } ]"#;
    let source = format!(
        "@service workflow Shop  class Price {{ cents int }}  {table}  rule see when Price as p => {{ }}"
    );
    let folder = Folder::with(&source);
    let [fresh, stepped] = ["start", "dev"].map(|command| folder.instance(&[command, "main.whip"]));
    for next in [source.replace("300", "350"), source.replace("prices", "tariff")] {
        folder.write("next.whip", next);
        let dry =
            folder.json(&["revise", &stepped, "next.whip", "--dry-run"])["compatibility"].take();
        assert_eq!(column(&dry["diagnostics"], "code"), json!(["revision.table_changed"]));
        let refused = folder.whip(&["revise", &stepped, "next.whip"]);
        assert_eq!((refused.code, refused.stdout.contains("the table `prices`")), (1, true));
    }
    folder.write("next.whip", source.replace("300", "350"));
    folder.json(&["revise", &fresh, "next.whip"]);
    folder.advance(&fresh);
    assert_eq!(folder.facts(&fresh, "Price"), json!([{"cents": 350}]));
}

#[test]
fn a_table_is_the_same_however_its_fields_are_ordered() {
    let shop = |row: &str| {
        format!(
            "@service workflow Shop  class Size {{ w int  h int }}
            class Item {{ cents int  sizes Size[]  note string? }}
            table items as Item [ {{ {row} }} ]  rule see when Item as item => {{ }}"
        )
    };
    let folder = Folder::with(shop("cents 3  sizes [{ w 1  h 2 }]"));
    let id = folder.instance(&["dev", "main.whip"]);
    folder.write("next.whip", shop("sizes [{ h 1  w 2 }]  cents 3"));
    assert!(folder.whip(&["revise", &id, "next.whip"]).stdout.contains("the table `items`"));
    folder.write("next.whip", shop("note null  sizes [{ h 2  w 1 }]  cents 3"));
    folder.json(&["revise", &id, "next.whip"]);
}
