//! `whip fuzz`.

use crate::Folder;

const CASE: &str = r#"{"fuzz_case_version": 1, "about": "", "switches_off": ["tallies"], "schedule": [
    {"command": "start", "instance": "i", "version": "v", "input": {}},
    {"command": "step", "now": 0, "limit": 1, "restart": "optimized_from_log"}
]}"#;

#[test]
fn a_fresh_seed_is_named_and_repeats_the_run() {
    let folder = Folder::with("");
    let ran = folder.whip(&["fuzz", "--cases", "3", "--json"]);
    let (mut report, seed) = (ran.json(), ran.json()["seed"].to_string());
    assert_eq!(ran.stderr, format!("fuzzing with seed {seed}\n"));
    let again = folder.whip(&["fuzz", "--cases", "3", "--seed", &seed, "--json"]).json();
    report["cases_per_second"] = again["cases_per_second"].clone();
    assert_eq!(again, report);
}

#[test]
fn a_clean_run_reports_its_counts_and_writes_nothing() {
    let folder = Folder::with("");
    let report = folder.json(&["fuzz", "--seed", "1", "--cases", "20", "--against", "reference"]);
    assert_eq!([&report["cases"], &report["programs"], &report["divergences"]], [20, 3, 0]);
    assert!(report["rules"]["start"].as_u64() >= Some(20), "{report}");
    assert!(report["cases_per_second"].is_f64(), "{report}");
    assert!(report["nontrivial"].is_u64() && report["finding"].is_null(), "{report}");
    assert_eq!(folder.files(), ["main.whip"]);
}

#[test]
fn a_replay_exits_1_only_while_the_case_goes_wrong() {
    let folder = Folder::with("workflow Endless");
    folder.write("main.json", CASE);
    folder.whip(&["fuzz", "--replay", "main.whip"]).assert_fails(2, "damaged or out of date");

    let about = r#""about": "program 1 is rejected\n""#;
    folder.write("main.json", CASE.replace(r#""about": """#, about));
    let ran = folder.whip(&["fuzz", "--replay", "main.whip"]);
    assert_eq!(ran.code, 1);
    assert!(ran.stdout.contains("graph.unreachable_terminal"), "{}", ran.stdout);

    folder.write("main.whip", "@service workflow Endless");
    assert_eq!(folder.json(&["fuzz", "--replay", "main.whip"])["divergences"], 0);
}

#[test]
fn bad_usage_names_its_cause() {
    let folder = Folder::with("");
    folder.whip(&["fuzz", "--replay", "main.whip"]).assert_fails(2, "main.json");
    folder.whip(&["fuzz", "--against", "prolog"]).assert_fails(2, "reference, maude");
    folder.whip(&["fuzz", "--cases", "0"]).assert_fails(2, "--cases");
}
