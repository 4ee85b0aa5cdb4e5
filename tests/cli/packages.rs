//! `whip package`, and the lock that a program is compiled with.

use crate::{Folder, column};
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
        "capabilities": [{"id": "maps.find"}],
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
    assert_eq!(column(&folder.json(&["effects", &id]), "status"), json!(["completed"]));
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
