//! `revise`.

use crate::operating::{KITCHEN, SOUP, kitchen};
use crate::other_engines::claim;
use crate::{Folder, column};
use serde_json::json;

#[test]
fn each_incompatibility_has_its_code_and_changes_nothing() {
    let source = format!(
        "{KITCHEN}  output total int  class Tip {{ n int }}  table tips as Tip [ {{ n 1 }} ]"
    );
    let folder = Folder::with(&source);
    let id = &folder.instance(&["dev", "main.whip", "--input", SOUP]);
    let log = folder.json(&["log", id]);
    for (old, new, codes, cause) in [
        (
            "Kitchen",
            "Diner",
            &["root_workflow_changed", "program_mismatch"][..],
            "name it `Kitchen`",
        ),
        (
            "output total int",
            "output total int  input table_no int",
            &["input_contract_added"],
            "`table_no`",
        ),
        ("total int", "sum int", &["contract_removed"], "`total` is gone"),
        ("total int", "total string", &["contract_changed"], "`total` has another type"),
        ("Tip", "Fee", &["active_fact_schema_removed"], "`Tip` is gone"),
        ("{ n ", "{ cents ", &["active_fact_incompatible"], "changed: `cents`, `n`"),
    ] {
        folder.write("next.whip", source.replace(old, new));
        let dry = folder.json(&["revise", id, "next.whip", "--dry-run", "--kernel", "both"]);
        let codes: Vec<_> = codes.iter().map(|code| format!("revision.{code}")).collect();
        assert_eq!(column(&dry["compatibility"]["diagnostics"], "code"), json!(codes));
        assert_eq!(
            [&dry["compatibility"]["compatible"], &dry["revision"]],
            [&json!(false), &json!(null)]
        );
        let refused = folder.whip(&["revise", id, "next.whip"]);
        refused.assert_fails(1, "nothing has changed");
        assert!(refused.stdout.contains(cause), "{}", refused.stdout);
    }
    folder.write("next.whip", "workflow {");
    folder.whip(&["revise", id, "next.whip", "--dry-run"]).assert_fails(1, "has 1 error");
    assert_eq!(folder.json(&["log", id]), log);
}

#[test]
fn a_dry_run_names_what_the_revision_then_cancels() {
    let (folder, id) = &kitchen();
    let effects = json!([folder.effect(id, "effect_id")]);
    let revise = ["revise", id, "main.whip", "--cancel", "queued"];
    let dry = folder.json(&[&revise[..], &["--dry-run"]].concat());
    assert_eq!(
        dry["cancellation"],
        json!({"terminal_cancel_effects": effects, "request_cancel_effects": []})
    );
    assert_eq!(folder.effect(id, "status"), "queued");
    let done = folder.json(&revise);
    assert_eq!(
        [&done["cancellation"], &done["revision"]["epoch"]],
        [&dry["cancellation"], &json!(1)]
    );
    folder.assert_prints(&revise, "in epoch 2");
    let told = folder.payloads(id, "workflow.revision_activated");
    assert_eq!(column(&told, "terminal_cancel_effects"), json!([effects, []]));
    assert_eq!(folder.listed(&["log", id], "sequence"), json!(Vec::from_iter(1..=8)));
    folder.json(&["step", id]);
    assert_eq!(folder.notes(id), json!(["dropped"]));
    folder.assert_lawful(id);
    folder.json(&["cancel", id]);
    folder.whip(&revise).assert_fails(1, "has finished");
}

#[test]
fn a_renamed_rule_repeats_its_work_unless_it_is_carried() {
    let source = KITCHEN.replace("done d", "");
    let folder = Folder::with(&source);
    folder.write("next.whip", source.replace("rule prepare", "rule cook_it"));
    for (flags, turns) in [(&[][..], 2), (&["--carry", "prepare=cook_it"], 1)] {
        let id = &folder.instance(&["dev", "main.whip", "--input", SOUP]);
        folder.assert_prints(&["revise", id, "next.whip", "--dry-run"], "unless --carry");
        for (carry, code, cause) in [
            ("prepare", 2, "old_name=new_name"),
            ("prepar=cook_it", 1, "`prepar` is not a rule that the new program drops"),
            ("prepare=cook", 1, "`cook` is not a rule that the new program adds"),
        ] {
            folder.whip(&["revise", id, "next.whip", "--carry", carry]).assert_fails(code, cause);
        }
        folder.json(&[&["revise", id, "next.whip"], flags].concat());
        folder.advance(id);
        assert_eq!(folder.count(&["runs", id]), turns);
        folder.assert_lawful(id);
    }
}

#[test]
fn step_takes_the_version_that_a_revision_or_restore_made_active() {
    let (folder, id) = &kitchen();
    folder.write("next.whip", KITCHEN.replace("made", "served"));
    folder.json(&["checkpoint", id, "--cut-id", "first"]);
    for (change, active, stale) in [
        (["revise", id, "next.whip"], "next.whip", "main.whip"),
        (["restore", id, "first"], "main.whip", "next.whip"),
        (["restore", id, "auto-before-first"], "next.whip", "main.whip"),
    ] {
        folder.json(&change);
        folder.json(&["step", id, "--program", active]);
        folder
            .whip(&["step", id, "--program", stale])
            .assert_fails(1, "revision.stale_program_path");
    }
    folder.assert_lawful(id);
}

#[test]
fn a_revised_child_stays_within_its_grants() {
    let folder = Folder::with(
        r#"use std.files
        file store shelf { root "data"  allow write ["**"] }
        workflow Main {
          output result string
          rule go when started => {
            invoke Kid { } with access to shelf { write ["open/**"] } as kid
            after kid succeeds as said { complete result said }
          }
        }
        workflow Kid {
          output result string
          rule first when started => { askHuman "Go on?" }
          rule second when human answered as answer => {
            write text to shelf at "shut/a.txt" { body "a"  mode create } as written
            after written succeeds { complete result "wrote" }
            after written fails { complete result "refused" }
          }
        }"#,
    );
    let parent = &folder.instance(&["dev", "main.whip", "--root", "Main"]);
    let child = &folder.effect(parent, "child_instance_id");
    folder.whip(&["revise", child, "main.whip"]).assert_fails(1, "--root");
    folder.json(&["revise", child, "main.whip", "--root", "Kid"]);
    folder.json(&["inbox", "answer", "Q-1", "--text", "yes"]);
    assert_eq!(folder.advance(parent), "refused");
}

#[test]
fn a_run_can_be_asked_to_stop_and_holds_off_cuts_until_it_ends() {
    let (folder, id) = &kitchen();
    folder.json(&["checkpoint", id, "--cut-id", "idle"]);
    folder.execute(id, [claim(1)]);
    for words in [&["checkpoint", id][..], &["restore", id, "idle"], &["fork", id]] {
        folder.whip(words).assert_fails(1, "an effect is running");
    }
    let effect = folder.effect(id, "effect_id");
    for (policy, asked) in [("queued", json!([])), ("running", json!([effect]))] {
        let cancellation = json!({"terminal_cancel_effects": [], "request_cancel_effects": asked});
        let revised = folder.json(&["revise", id, "main.whip", "--cancel", policy]);
        assert_eq!(revised["cancellation"], cancellation);
    }
    let told = folder.payloads(id, "workflow.revision_activated");
    assert_eq!(column(&told, "request_cancel_effects"), json!([[], [effect]]));
    folder.json(&["recover", id]);
    folder.assert_prints(&["log", id], &format!("{effect}.1: uncertain\n"));
    folder.assert_lawful(id);
}
