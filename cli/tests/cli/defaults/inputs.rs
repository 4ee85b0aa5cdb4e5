//! An effect's input is read by its type in the catalogue, with no silent default.

use super::Folder;
use serde_json::json;

fn run(statement: &str) -> (Folder, String) {
    let folder = Folder::with(format!(
        r#"use std.tracker  use std.files  workflow Main(x: X) -> int
        class X {{ absent string? }}  tracker jobs  file store shelf {{ root "." }}
        rule go when X as x => {{ {statement} as it  after it completes {{ complete result 1 }} }}"#
    ));
    let id = folder.instance(&["dev", "main.whip", "--input", r#"{"x": {}}"#]);
    (folder, id)
}

#[test]
fn a_field_of_the_wrong_type_fails_its_effect_by_name() {
    let (folder, id) = run("read text from shelf at x.absent");
    let run = folder.json(&["runs", &id])[0].take();
    assert_eq!(run["status"], "failed");
    assert_eq!(run["summary"], "the effect's `path` must be a string");
    folder.assert_lawful(&id);
}

#[test]
fn an_issue_is_filed_without_its_null_title_and_labels() {
    let (folder, _) = run(r#"file issue into jobs { title x.absent  labels ["a", x.absent] }"#);
    let issue = folder.json(&["issue", "show", "WS-1"]);
    assert_eq!((&issue["title"], &issue["labels"]), (&json!(""), &json!(["a"])));
}
