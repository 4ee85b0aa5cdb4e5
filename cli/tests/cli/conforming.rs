//! `whip conform` on other implementations: this binary, and wrappers around it that go wrong.

use crate::WHIP;
use crate::{Folder, Ran, column};
use serde_json::{Value as Json, json};

const TWO_FACTS: &str = r#"@service
workflow Pair
class Num { n int }
rule make when started => {
  record Num { n 1 }
  record Num { n 2 }
}
"#;

/// A folder whose `cases` holds `facts`, which is required, and `rejected`, which is not.
pub fn with_cases() -> Folder {
    let folder = Folder::with("");
    let expect = json!({"facts": {"Num": [{"n": 1}, {"n": 2}]}});
    let facts = json!({"about": "Both stay.", "level": "required", "expect": expect});
    folder.write("cases/facts.whip", TWO_FACTS);
    folder.write("cases/facts.json", facts.to_string());
    folder.write("cases/rejected.whip", TWO_FACTS.replace("n 2", "n \"two\""));
    folder
        .write("cases/rejected.json", r#"{"about": "No.", "expect": {"error": "type.mismatch"}}"#);
    folder
}

/// Makes `./wrapper`, a script in which `whip` is the real one and `$*` the arguments.
pub fn wrap_all(folder: &Folder, body: &str) {
    folder.script("wrapper", &format!("#!/bin/sh\nwhip() {{ '{WHIP}' \"$@\"; }}\n{body}\n"));
}

/// One that runs `instead` in place of a command that `pattern` matches, and is otherwise right.
pub fn wrap(folder: &Folder, pattern: &str, instead: &str) {
    wrap_all(
        folder,
        &format!("case \" $* \" in\n*' '{pattern}' '*) {instead} ;;\n*) whip \"$@\" ;;\nesac"),
    );
}

/// Takes the first of the two facts of `Num` out of what `facts` prints, by making it the runtime's.
pub const DROP_A_FACT: &str =
    r#"whip "$@" | awk '!done && sub(/"name": "Num"/, "\"name\": \"x.y\"") { done = 1 } 1'"#;

pub fn on_wrapper(folder: &Folder, more: &[&str]) -> Ran {
    folder.whip(&[&["conform", "--whip", "./wrapper", "--cases", "cases"], more].concat())
}

fn outcomes(ran: &Ran) -> Json {
    column(&ran.json()["results"], "outcome")
}

#[test]
fn our_own_binary_passes_and_kernel_cases_are_skipped() {
    let flags =
        ["conform", "--whip", WHIP, "--exact-codes", "packages/", "core/d*", "kernel/capacity"];
    let report = Folder::with("").json(&flags);
    assert!(report["passed"].as_u64().unwrap() >= 10);
    assert_eq!((&report["failures"], &report["skipped"]), (&json!([]), &json!(1)));
    let ran = Folder::with("").whip(&["conform", "--whip", WHIP, "kernel/capacity"]);
    ran.assert_fails(1, "every case was skipped");
    assert!(ran.stdout.contains("1 skipped: a command line cannot give kernel commands"));
}

#[test]
fn a_dropped_fact_fails_with_a_diff_and_a_command_that_shows_it_again() {
    let folder = with_cases();
    wrap(&folder, "facts", DROP_A_FACT);
    let ran = on_wrapper(&folder, &[]);
    assert_eq!(ran.code, 1);
    assert!(ran.stdout.starts_with("FAIL facts on whip (required)\n"), "{}", ran.stdout);
    assert!(ran.stdout.contains("    - fact Num {\"n\":1}\n      fact Num {\"n\":2}\n"));
    assert!(ran.stdout.ends_with("2 cases on ./wrapper\n1 passed, 1 failed\n"));
    let rerun = ran.stdout.lines().find_map(|line| line.strip_prefix("  rerun: whip ")).unwrap();
    let again = folder.whip(&rerun.split(' ').collect::<Vec<_>>());
    assert!(again.stdout.ends_with("0 passed, 1 failed\n"), "{}", again.stdout);
    let groups = &on_wrapper(&folder, &["--json"]).json()["groups"];
    assert_eq!(column(groups, "level"), json!(["required", "extension"]));
    assert_eq!(column(groups, "failed"), json!([1, 0]));
}

#[test]
fn a_crash_or_garbage_is_no_rejection() {
    let folder = with_cases();
    for (instead, problem) in [
        (r#"whip "$@"; exit 101"#, "`check` crashed"),
        ("kill -9 $$", "`check` crashed"),
        ("echo sorry; exit 1", "printed no JSON"),
        ("echo '{}'; exit 1", "no status `error`"),
        (r#"whip "$@"; exit 0"#, "no status `ok`"),
        ("yes", "more than 8 MiB"),
    ] {
        wrap(&folder, "rejected.whip", instead);
        let ran = on_wrapper(&folder, &["--json"]);
        assert_eq!((ran.code, outcomes(&ran)), (1, json!(["passed", "failed"])), "{instead}");
        assert!(
            ran.json()["failures"][0]["problem"].as_str().unwrap().contains(problem),
            "{instead}"
        );
    }
}

#[test]
fn a_hang_fails_its_case() {
    let folder = with_cases();
    wrap(&folder, "check", "sleep 600 & wait");
    let ran = on_wrapper(&folder, &["--json", "--timeout", "0.2"]);
    let problems = column(&ran.json()["failures"], "problem");
    assert_eq!(problems, json!(vec!["`check` gave no answer in 200ms"; 2]));
}

#[test]
fn a_binary_sees_a_scratch_home_and_none_of_our_environment() {
    let folder = with_cases();
    wrap(&folder, "check", r#"[ "$HOME" -ef . ] && [ -z "$SECRET" ] && whip "$@""#);
    let arguments = ["conform", "--whip", "./wrapper", "--cases", "cases"];
    let ran = Ran::of(folder.command().env("SECRET", "1").args(arguments));
    assert_eq!(ran.code, 0, "{}", ran.stdout);
}

#[test]
fn another_code_passes_unless_codes_must_be_exact() {
    let folder = with_cases();
    let other = r#"whip "$@" | sed s/type.mismatch/E17/; exit 1"#;
    wrap(&folder, "rejected.whip", other);
    let ran = on_wrapper(&folder, &[]);
    ran.assert_prints(0, "1 passed with a diagnostic code other than ours");
    assert_eq!(
        outcomes(&on_wrapper(&folder, &["--json", "--exact-codes"])),
        json!(["passed", "failed"])
    );
}

#[test]
fn an_adapter_is_judged_on_every_tier() {
    let adapter = format!("'{WHIP}' adapter");
    let names = ["core/d*", "traces/forks-1", "corpus/"];
    let flags = ["conform", "--adapter", &adapter, "--tier", "all", "--exact-codes"];
    let report = Folder::with("").json(&[&flags[..], &names].concat());
    assert_eq!(report["passed"], report["cases"]);
    let tiers = column(&report["groups"], "tier");
    assert!(tiers.as_array().unwrap().ends_with(&[
        json!("cases"),
        json!("traces"),
        json!("corpus")
    ]));
}

#[test]
fn an_adapter_that_stops_fails_each_case_that_it_declares_and_skips_the_rest() {
    let folder = with_cases();
    let greeter =
        r#"read -r hello; echo '{"protocol": 1, "name": "x", "features": []}'; read -r more"#;
    let ran = folder.whip(&["--json", "conform", "--adapter", greeter, "--cases", "cases"]);
    assert_eq!((ran.code, outcomes(&ran)), (1, json!(["failed", "skipped"])));
    assert_eq!(ran.json()["results"][1]["note"], "the adapter does not declare `static-checks`");

    let greeter = greeter.replace("[]", &every_feature(&folder).to_string());
    let flags = ["--json", "conform", "--adapter", &greeter, "--tier", "all"];
    let report =
        folder.whip(&[&flags[..], &["core/d*", "traces/forks-1", "corpus/"]].concat()).json();
    assert_eq!(report["failed"], report["cases"]);
}

fn every_feature(folder: &Folder) -> Json {
    let mut adapter = folder.command();
    Ran::of(adapter.arg("adapter").write_stdin("{\"command\": \"hello\", \"protocol\": 1}\n"))
        .json()["features"]
        .clone()
}
