//! Runs the crate's own build script on copies of its manifests.

use std::fs;
use std::path::Path;
use std::process::Command;

/// The code that the build generates once `from` is `to` in one manifest, or else its error.
fn build_with(file: &str, from: &str, to: &str) -> Result<String, String> {
    let scratch = tempfile::tempdir().unwrap();
    let copies = scratch.path().join("std");
    fs::create_dir(&copies).unwrap();
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("std")).unwrap() {
        let entry = entry.unwrap();
        fs::copy(entry.path(), copies.join(entry.file_name())).unwrap();
    }
    let text = fs::read_to_string(copies.join(file)).unwrap();
    assert!(text.contains(from), "{file} has no {from}");
    fs::write(copies.join(file), text.replacen(from, to, 1)).unwrap();
    let mut script = Command::new(env!("WHIP_BUILD_SCRIPT"));
    let output = script.current_dir(&scratch).env("OUT_DIR", scratch.path()).output().unwrap();
    if output.status.success() {
        let read = |file| fs::read_to_string(scratch.path().join(file)).unwrap();
        Ok(read("grammar.rs") + &read("enums.rs"))
    } else {
        Err(String::from_utf8(output.stderr).unwrap())
    }
}

#[test]
fn the_grammar_follows_the_manifest() {
    let grammar = build_with("messaging.json", r#""via""#, r#""through""#).unwrap();
    assert!(grammar.contains("word_send ~ word_through ~ name ~ payload?"), "{grammar}");
}

#[test]
fn a_malformed_manifest_fails_the_build_by_name() {
    for (file, from, to, cause) in [
        ("files.json", "{", "", "line"),
        ("files.json", r#""slots""#, r#""slits""#, "unknown field `slits`"),
        ("coord.json", r#""duration""#, r#""moment""#, "unknown variant `moment`"),
        ("coord.json", r#""keyword": "lease""#, r#""keyword": "ledger""#, "not the construct's"),
        ("files.json", r#""list": true"#, r#""list": false"#, "must be a list"),
        ("coord.json", r#""required": false"#, r#""required": true"#, "cannot be required"),
    ] {
        let error = build_with(file, from, to).unwrap_err();
        assert!(error.contains(file) && error.contains(cause), "{error}");
    }
}

/// The lowering matches on these types, so it no longer compiles once one of them changes.
#[test]
fn a_drifted_manifest_changes_the_types_that_the_lowering_reads() {
    let unchanged = build_with("coord.json", "{", "{").unwrap();
    for (file, from, to, drifted) in [
        ("coord.json", r#""name": "slots""#, r#""name": "seats""#, "r#seats: Option<Scalar<'c>>"),
        ("coord.json", r#""required": true"#, r#""required": false"#, "r#key: Option<&'c Name>"),
        ("coord.json", r#""scalar""#, r#""identifier""#, "r#slots: Option<&'c Name>"),
        ("tracker.json", "resource_effect", "core_effect", "CoreEffect::FileIssue"),
    ] {
        let code = build_with(file, from, to).unwrap();
        assert!(code.contains(drifted) && !unchanged.contains(drifted), "{code}");
    }
}
