//! A package's capability as a pinned subprocess: the example in `examples/units`.

use crate::Folder;
use serde_json::Value as Json;
use std::process::Command;

const FIVE_MILES: &str = r#"{"length": {"amount": 5, "unit": "mi", "into": "km"}}"#;

fn example() -> Folder {
    let folder = Folder::with(include_str!("../../../examples/units/distance.whip"));
    folder.write("package.json", include_str!("../../../examples/units/package.json"));
    folder.write("convert.py", include_str!("../../../examples/units/convert.py"));
    folder.write("whip.lock", include_str!("../../../examples/units/whip.lock"));
    folder
}

/// The example with another script, pinned and locked.
fn with_script(script: &str) -> Folder {
    let folder = example();
    folder.write("convert.py", script);
    let hashing =
        "import hashlib, sys; print(hashlib.sha256(sys.argv[1].encode()).hexdigest(), end='')";
    let hash = Command::new("python3").args(["-c", hashing, script]).output().unwrap().stdout;
    let mut manifest: Json = serde_json::from_str(&folder.read("package.json")).unwrap();
    manifest["providers"][0]["config"]["sha256"] = String::from_utf8(hash).unwrap().into();
    folder.write("package.json", manifest.to_string());
    folder.json(&["package", "lock", "--output", "whip.lock", "package.json"]);
    folder
}

#[test]
fn a_call_completes_through_the_script_or_fails_in_its_words() {
    let folder = example();
    assert_eq!(folder.develop(FIVE_MILES).result, "8.04672 km");
    folder
        .develop(&FIVE_MILES.replace("km", "cubits"))
        .assert_failed("nonzero_exit", "no unit 'cubits'");
}

#[test]
fn the_script_gets_the_effects_key_and_no_credential() {
    let script = "import json, os, sys\nkey = json.load(sys.stdin)['idempotency_key']\n\
        json.dump({'amount': 1.5, 'unit': os.environ.get('TEST_KEY', key)}, sys.stdout)";
    let run = with_script(script).develop(FIVE_MILES);
    assert_eq!(run.result, format!("1.5 {}", run.effects[0]["effect_id"].as_str().unwrap()));
}

#[test]
fn output_that_misses_the_schema_fails_the_call() {
    for (printed, words) in [
        (r#"{"amount": "far", "unit": "km"}"#, "amount"),
        (r#"{"amount": 1, "unit": "km", "more": 1}"#, "more"),
        ("eight", "JSON"),
    ] {
        let run = with_script(&format!("print('{printed}')")).develop(FIVE_MILES);
        run.assert_failed("provider_output_validation", words);
    }
}

#[test]
fn a_script_that_is_not_the_pinned_one_does_not_run() {
    let folder = example();
    folder.write("convert.py", "open('ran', 'w')");
    folder.develop(FIVE_MILES).assert_blocked("blocked", "SHA-256");
    assert!(!folder.path("ran").exists());
}
