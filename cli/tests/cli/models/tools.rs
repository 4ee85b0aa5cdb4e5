//! A turn's tools: workflows, and granted files.

use super::{READING, STYLES, Style, last_message, reads_the_file};
use crate::column;
use crate::standin::{Reply, Response, StandIn};
use serde_json::{Value as Json, json};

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

const FOUND: &str = r#"{"code":"4711"}"#;

/// For each request, `t` if it offers tools, and `g` if it has a schema to enforce.
fn kinds(style: Style, server: &StandIn) -> Vec<String> {
    let kind = |body: Json| {
        assert!(body.to_string().contains("must be JSON that fits"), "{body}");
        let marks = [("/tools", "t"), (style.schema(), "g")].into_iter();
        marks.filter(|(path, _)| body.pointer(path).is_some()).map(|(_, mark)| mark).collect()
    };
    server.requests().iter().map(|request| kind(request.json())).collect()
}

#[test]
fn a_schema_is_enforced_only_in_a_last_round_without_tools() {
    for style in STYLES {
        let (call, prose) = (style.calls("files-read", reads_the_file()), style.says("I see."));
        for (before, expected) in [
            (vec![call.clone()], &["t", "t"][..]),
            (vec![prose.clone(), prose.clone()], &["t", "t", "g"]),
            (vec![prose.clone(), call, prose], &["t", "t", "t", "g"]),
        ] {
            let (folder, server) =
                style.serving(READING, [before, vec![style.says(FOUND)]].concat());
            assert_eq!(folder.develop("{}").result, FOUND);
            assert_eq!(kinds(style, &server), expected);
            if let Some(last) = server.requests().get(3).map(|it| it.json().to_string()) {
                let blocks = ["tool_calls", "tool_use", "function_call"];
                assert!(
                    last.contains("4711") && !blocks.iter().any(|it| last.contains(it)),
                    "{last}"
                );
            }
        }
    }
}

#[test]
fn no_setting_keeps_a_model_from_its_tools() {
    for (style, extra) in STYLES.into_iter().zip([
        "grammar = 'x'",
        "tool_choice.type = 'none'",
        "text.format.type = 'x'",
    ]) {
        let settings = format!("extra_body = {{ {extra} }}");
        let (folder, _server) = style.serving_with(&settings, READING, [style.says(FOUND)]);
        folder.develop("{}").assert_blocked("blocked_by_capability", "from its tools");
    }
}

#[test]
fn a_turn_fails_if_llama_cpp_drops_its_tools() {
    for style in STYLES {
        for supports_tools in [true, false] {
            let properties = json!({"chat_template_caps": {"supports_tools": supports_tools}});
            let replies = [
                style.says(FOUND).header("server", "llama.cpp").into(),
                Reply::Drop,
                Response::json(200, &properties).into(),
            ];
            let (folder, _server) = style.serving(READING, replies);
            match folder.develop("{}") {
                run if supports_tools => assert_eq!(run.result, FOUND),
                run => run.assert_failed("tools_unsupported", "chat template"),
            }
        }
    }
}

#[test]
fn a_model_that_falls_silent_after_its_work_is_asked_again() {
    let style = Style::Anthropic;
    let replies =
        [style.calls("files-read", reads_the_file()), style.says(""), style.says("Done.")];
    let (folder, _server) = style.serving(&READING.replace("returns Found", ""), replies);
    assert_eq!(folder.develop("{}").result, "Done.");
}

#[test]
fn reasoning_is_sent_back_only_where_the_server_need_not_have_stored_it() {
    let style = Style::Responses;
    let call = json!({"type": "function_call", "call_id": "c1", "name": "files-read", "arguments": reads_the_file().to_string()});
    let sealed =
        json!({"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": "sealed"});
    let output = json!([sealed, {"type": "reasoning", "id": "r2", "summary": []}, call]);
    let (folder, server) =
        style.serving(READING, [style.response(json!({"output": output})), style.says(FOUND)]);
    assert_eq!(folder.develop("{}").result, FOUND);
    let sent = server.requests()[1].json();
    let result = json!({"type": "function_call_output", "call_id": "c1", "output": "4711"});
    assert_eq!(sent["input"].as_array().unwrap()[1..], [sealed, call, result]);
    assert_eq!((&sent["store"], &sent["tools"][0]["strict"]), (&json!(false), &json!(false)));
}
