//! `whip package`, and the lock that a program is compiled with.

use crate::Folder;
use serde_json::json;

const PROGRAM: &str = r#"use maps
    workflow Trip() -> string
    rule go => { then hit <- call maps.find complete result hit.target }"#;

fn manifest(version: &str) -> String {
    let output = json!({"summary": "string", "target": "string"});
    let manifest = json!({
        "schema": "whipplescript.package_manifest.v0", "package_id": "p", "name": "maps",
        "version": version,
        "libraries": [{"id": "maps", "effect_contracts": [{"id": "maps.find", "output_schema": output}]}],
        "capabilities": [{"id": "maps.find"}, {"id": "maps.draw"}],
        "profiles": [
            {"id": "a", "name": "finder", "allowed_capabilities": ["maps.find"]},
            {"id": "b", "name": "watched", "enforcement_mode": "audit", "allowed_capabilities": ["maps.find"]},
        ],
        "providers": [{"id": "p", "provider_kind": "k", "capability": "maps.find"}],
        "bindings": [{"id": "b", "capability": "maps.find", "provider": "k"}],
    });
    manifest.to_string()
}

#[test]
fn a_program_needs_a_lock_that_matches_its_manifests() {
    let folder = Folder::with(PROGRAM);
    let refusal = |cause| {
        let ran = folder.whip(&["check", "main.whip", "--json"]);
        ran.assert_fails(1, cause);
        assert_eq!(ran.json()[0]["error"]["kind"], "package_lock");
    };
    folder.write("maps.json", manifest("1"));
    refusal("has no lock");
    folder.json(&["package", "lock", "--output", "whip.lock", "maps.json"]);
    let id = folder.instance(&["dev", "main.whip"]);
    assert_eq!(folder.effect_statuses(&id), json!(["completed"]));
    folder.write("maps.json", manifest("2"));
    refusal("has changed");
}

#[test]
fn the_paths_of_a_lock_are_relative_to_it() {
    let folder = Folder::with(PROGRAM);
    folder.write("maps.json", manifest("1"));
    std::fs::create_dir(folder.path("locks")).unwrap();
    let lock = folder.json(&["package", "lock", "--output", "locks/a.lock", "maps.json"]);
    assert_eq!(lock["packages"][0]["source"]["path"], "../maps.json");
    folder.json(&["check", "main.whip", "--package-lock", "locks/a.lock"]);
}

#[test]
fn a_faulty_manifest_is_a_usage_error_and_the_catalog_lists_what_is_allowed() {
    let folder = Folder::with("");
    folder.write("maps.json", manifest("1").replace("bindings", "bandings"));
    folder.whip(&["package", "check", "maps.json"]).assert_fails(2, "unknown field `bandings`");
    let catalog = folder.json(&["package", "catalog"]);
    assert!(catalog["reserved_keywords"].as_array().unwrap().contains(&json!("lease")));
}

/// A folder whose program has one turn, and the instance that has run it.
fn turn(import: &str, profile: &str, capabilities: &str) -> (Folder, String) {
    let folder = Folder::with(format!(
        r#"{import} workflow Trip() -> string
        agent guide {{ provider fixture profile "{profile}" capabilities [{capabilities}] }}
        rule go => {{ then said <- tell guide "Where?" complete result said.summary }}"#
    ));
    folder.write("maps.json", manifest("1"));
    folder.json(&["package", "lock", "--output", "whip.lock", "maps.json"]);
    let id = folder.instance(&["dev", "main.whip"]);
    (folder, id)
}

#[test]
fn an_enforced_profile_bounds_an_agents_capabilities() {
    let effect = |import, capabilities| {
        let (folder, id) = turn(import, "finder", capabilities);
        folder.json(&["effects", &id])[0].clone()
    };
    assert_eq!(effect("use maps", r#""maps.find""#)["status"], "completed");
    let beyond = effect("use maps", r#""maps.find", "maps.draw""#);
    assert_eq!(beyond["status"], "blocked_by_profile");
    let detail = "the profile `finder` of `maps` does not allow `maps.draw`";
    assert_eq!(beyond["policy_block"]["detail"], detail);
    // The lock alone brings nothing into a program.
    assert_eq!(effect("", r#""maps.find""#)["status"], "blocked_by_profile");
}

#[test]
fn an_auditing_profile_only_records_them() {
    let (folder, id) = turn("use maps", "watched", r#""maps.find", "maps.draw""#);
    assert_eq!(folder.effect_statuses(&id), json!(["completed"]));
    let log = folder.json(&["log", &id]);
    let mut events = log.as_array().unwrap().iter();
    let started = events.find(|event| event["event_type"] == "effect.run_started").unwrap();
    let recorded = json!({
        "name": "watched", "package": "maps", "enforced": false,
        "capabilities": ["maps.find", "maps.draw"], "not_allowed": ["maps.draw"],
    });
    assert_eq!(started["payload"]["profile"], recorded);
}

#[test]
fn packages_that_claim_one_name_are_neither_locked_nor_used_together() {
    let folder = Folder::with(format!("use rival\n{PROGRAM}"));
    folder.write("maps.json", manifest("1"));
    folder.write("rival.json", manifest("1").replace("maps", "rival").replace(r#""p""#, r#""q""#));
    let cause = "both declare the profile `finder`";
    folder.whip(&["package", "lock", "maps.json", "rival.json"]).assert_fails(2, cause);
    let mut lock = folder.json(&["package", "lock", "maps.json"]);
    let rival = folder.json(&["package", "lock", "rival.json"])["packages"][0].clone();
    lock["packages"].as_array_mut().unwrap().push(rival);
    folder.write("whip.lock", lock.to_string());
    folder.whip(&["check", "main.whip"]).assert_fails(1, cause);
}
