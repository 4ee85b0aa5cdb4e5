//! A turn's tools: workflows, and granted files.

use super::{STYLES, last_message};
use crate::column;
use serde_json::json;

const SOURCE: &str = r#"use std.files
class Pair { a int  b int }
file store notes { root "notes"  allow write ["**"] }

@tool
workflow Add {
  input pair Pair
  output sum int
  rule add when Pair as pair => { complete sum pair.a + pair.b }
}

workflow Main {
  output result string
  agent helper { provider owned  tools [Add] }
  rule go when started => {
    tell helper as turn with access to notes { read ["open/*"]  write ["open/*"] } "Add them"
    after turn completes as it { complete result it.summary }
  }
}"#;

const DEV: [&str; 4] = ["dev", "main.whip", "--root", "Main"];

#[test]
fn a_tool_call_runs_its_workflow_as_a_child() {
    for style in STYLES {
        let replies = [
            style.calls("Add", json!({"pair": {"a": "two"}})),
            style.calls("Add", json!({"pair": {"a": 20, "b": 22}})),
            style.says("It is 42."),
        ];
        let (folder, server) = style.serving(SOURCE, replies);
        assert_eq!(folder.real(&DEV)["terminal"], "It is 42.");
        assert!(server.requests()[0].json()["tools"][0].to_string().contains("\"pair\""));
        assert!(last_message(&server, 1).contains("do not fit"));
        assert!(last_message(&server, 2).contains("\"42\""));
        let instances = folder.json(&["instances"]);
        assert_eq!(column(&instances, "workflow"), json!(["Main", "Add"]));
        assert_eq!(column(&instances, "status"), json!(["completed", "completed"]));
    }
}

#[test]
fn file_tools_keep_to_the_turns_grant() {
    for style in STYLES {
        let read = |path| style.calls("files-read", json!({"store": "notes", "path": path}));
        let write = |path| {
            style.calls(
                "files-write",
                json!({"store": "notes", "path": path, "mode": "create", "content": "new"}),
            )
        };
        let list = style.calls("files-list", json!({"store": "notes"}));
        let calls =
            [read("open/a"), read("shut"), read("open/../shut"), list, write("open/b"), write("b")];
        let (folder, server) =
            style.serving(SOURCE, calls.into_iter().chain([style.says("Done.")]));
        std::fs::create_dir_all(folder.path("notes/open")).unwrap();
        folder.write("notes/open/a", "plain words");
        folder.write("notes/shut", "hidden words");
        assert_eq!(folder.real(&DEV)["terminal"], "Done.");
        assert!(last_message(&server, 1).contains("plain words"));
        assert!(
            last_message(&server, 4).contains("open/a")
                && !last_message(&server, 4).contains("shut")
        );
        assert!(!server.requests()[6].json().to_string().contains("hidden words"));
        assert!(folder.read("notes/open/b") == "new" && !folder.path("notes/b").exists());
    }
}

#[test]
fn a_model_that_never_answers_is_stopped() {
    let style = STYLES[0];
    let (folder, server) = style.serving(SOURCE, vec![style.calls("nothing", json!({})); 40]);
    assert!(folder.real(&DEV)["terminal"].as_str().unwrap().contains("`max_rounds` (32)"));
    assert_eq!(server.requests().len(), 32);
}
