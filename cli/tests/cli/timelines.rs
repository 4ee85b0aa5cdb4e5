//! `checkpoint`, `restore` and `fork`, and what becomes of children and questions.

use crate::Folder;
use crate::operating::{KITCHEN, SOUP, kitchen};
use crate::people::family;
use serde_json::json;

#[test]
fn a_cut_is_named_once_and_restored_many_times() {
    let (folder, id) = &kitchen();
    folder.whip(&["restore", id, "asked"]).assert_fails(1, "`whip checkpoint` makes one");
    let name = ["checkpoint", id, "--cut-id", "it's asked"];
    folder.assert_prints(&name, &format!("whip restore {id} \"it's asked\"\n"));
    assert_eq!(folder.json(&name)["sequence"], 5);
    assert_eq!(folder.json(&["checkpoint", id])["cut_id"], "cut_6");
    for undo in ["auto-before-it's asked", "auto-before-it's asked-2"] {
        folder.advance(id);
        folder.whip(&name).assert_fails(1, "names a different moment");
        let restored = folder.json(&["restore", id, "it's asked", "--kernel", "both"]);
        assert_eq!(restored["auto_checkpoint"], undo);
        assert_eq!((&restored["restored_to_sequence"], folder.notes(id)), (&json!(5), json!([])));
    }
    folder.whip(&["restore", id, "asked"]).assert_fails(1, "`cut_6`, `it's asked`");
    folder.whip(&["checkpoint", id, "--cut-id", ""]).assert_fails(2, "--cut-id");
    folder.assert_prints(&["log", id], "context.restored       it's asked, at event 5\n");
    folder.assert_lawful(id);
}

#[test]
fn a_fork_reads_as_its_source_but_for_the_keys_of_pending_effects() {
    let folder = Folder::with(KITCHEN.replace("done d", ""));
    let id = &folder.stepped(&["--input", SOUP]);
    folder.json(&["checkpoint", id, "--cut-id", "asked"]);
    folder.advance(id);
    let log = folder.json(&["log", id]);

    let copy = folder.json(&["fork", id, "--kernel", "both"]);
    assert_eq!(copy["source_instance_id"], **id);
    assert_eq!(copy["input"], json!({"order": {"name": "soup"}}));
    let copy = copy["instance_id"].as_str().unwrap();
    for view in ["facts", "effects", "progressions"] {
        assert_eq!(folder.json(&[view, copy]), folder.json(&[view, id]), "{view}");
    }

    let named = ["fork", id, "--from", "asked", "--branch-id", "again"];
    let branch = &folder.instance(&named);
    assert_eq!(*branch, format!("{id}.again"));
    folder.whip(&named).assert_fails(1, "exists already");
    folder.whip(&["fork", id, "--branch-id", "a b"]).assert_fails(2, "letters, digits");
    folder.whip(&["fork", id, "--from", "never"]).assert_fails(1, "no cut `never`");
    assert_ne!(folder.effect(branch, "effect_id"), folder.effect(id, "effect_id"));
    folder.json(&["worker", branch, "--fail"]);
    folder.json(&["step", branch]);
    assert_eq!((folder.notes(branch), folder.json(&["log", id])), (json!(["burnt"]), log));
    assert_eq!(folder.payloads(branch, "rule.committed")[0]["context"]["identity"], "d:order");
    folder.assert_prints(&["log", branch], &format!("from {id} asked\n"));
    folder.assert_lawful(branch);
}

#[test]
fn a_restore_cancels_the_abandoned_child_and_a_fork_starts_its_own() {
    let (folder, parent, child) = &family();
    folder.json(&["checkpoint", parent, "--cut-id", "waiting"]);
    let branch = &folder.instance(&["fork", parent]);
    folder.advance(branch);
    assert_eq!(folder.listed(&["inbox"], "id"), json!(["Q-1", "Q-2"]));
    folder.json(&["restore", parent, "waiting"]);
    assert_eq!(folder.json(&["status", child])["instance"]["status"], "cancelled");
    folder.advance(parent);
    assert_eq!(folder.listed(&["inbox"], "id"), json!(["Q-2", "Q-3"]));
    for (id, item, choice) in [(branch, "Q-2", "tea"), (parent, "Q-3", "milk")] {
        folder.json(&["inbox", "answer", item, "--choice", choice]);
        assert_eq!(folder.advance(id), format!("{choice} by operator"));
        folder.assert_lawful(id);
    }
}

#[test]
fn a_restore_asks_an_open_question_afresh_and_delivers_a_held_answer() {
    let (folder, _, child) = &family();
    folder.json(&["checkpoint", child, "--cut-id", "asking"]);
    folder.json(&["restore", child, "asking"]);
    folder.whip(&["inbox", "answer", "Q-1", "--choice", "tea"]).assert_fails(1, "withdrawn");
    folder.advance(child);
    folder.json(&["pause", child]);
    folder.json(&["inbox", "answer", "Q-2", "--choice", "milk"]);
    folder.json(&["checkpoint", child, "--cut-id", "held"]);
    folder.json(&["resume", child]);
    folder.json(&["restore", child, "held"]);
    assert_eq!(folder.advance(child), "milk by operator");
    folder.assert_lawful(child);
}

#[test]
fn cancelling_the_firing_of_an_invoke_cancels_its_child() {
    let (folder, parent, child) = &family();
    folder.json(&["progression", "cancel", parent, "firing_1"]);
    assert_eq!(folder.json(&["status", child])["instance"]["status"], "cancelled");
    assert_eq!((folder.json(&["inbox"]), folder.advance(parent)), (json!([]), json!(null)));
}
