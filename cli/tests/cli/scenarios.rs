//! `whip test`.

use crate::{Folder, column};
use serde_json::json;

const NAP: &str = r#"workflow Nap() -> bool
    rule go when started => { then nap <- timer 1h  complete result nap.fired }
    test "wakes later" { given clock at "2999-01-01T00:00:00Z"  expect workflow completed }
    test "wakes at once" { expect rule go fired  expect workflow completed }
    test "misspelt" { expect rule og fired }"#;

#[test]
fn the_exit_code_is_that_of_the_worst_selected_test() {
    let folder = Folder::with(NAP);
    for (flags, code, statuses) in [
        (&[][..], 2, json!(["passed", "failed", "invalid"])),
        (&["-i", "Nap::wakes*"], 1, json!(["passed", "failed"])),
        (&["-i", "wakes*", "-x", "*once"], 0, json!(["passed"])),
        (&["-i", "Other::*"], 4, json!([])),
    ] {
        let ran = folder.whip(&[&["--json", "test", "."], flags].concat());
        assert_eq!((ran.code, column(&ran.json()["scenarios"], "status")), (code, statuses));
    }
    assert!(
        folder.whip(&["test", "main.whip"]).stdout.contains("workflow completed: it is running")
    );
    folder.write("broken.whip", "workflow");
    folder.whip(&["test", ".", "-i", "wakes later"]).assert_fails(2, "broken.whip");
    assert_eq!(folder.files(), ["broken.whip", "main.whip"]);
}

#[test]
fn a_test_reads_real_files_and_writes_none() {
    let folder = Folder::with(
        r#"use std.files  workflow Diary() -> string
        class Page { text string }
        file store here { root "."  allow write ["*.txt"] }
        rule go when started => {
          then added <- write text to here at "diary.txt" { body "!"  mode append }
          then page <- read text from here at "diary.txt"
          record Page { text page.content }
          complete result page.content
        }
        test "real" { expect Page where text == "real!" }
        test "given" { given file here at "diary.txt" "given"  expect Page where text == "given!" }"#,
    );
    folder.write("diary.txt", "real");
    assert_eq!(folder.json(&["test", "main.whip"])["summary"]["passed"], 2);
    assert_eq!(folder.read("diary.txt"), "real");
}

#[test]
fn a_test_sees_issues_that_no_rule_matches() {
    let folder = Folder::with(
        r#"@service workflow Filer
        tracker given_to  tracker filed_into
        rule go when started => { file issue into filed_into { title "b" } }
        test "both" {
          given tracker given_to issue { title "a" }
          expect tracker.issue.ready count where status == "open" is 2
        }"#,
    );
    assert_eq!(folder.json(&["test", "main.whip"])["summary"]["passed"], 1);
}
