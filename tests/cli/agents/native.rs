//! The real Codex, Claude Code and Pi, against a stand-in for their model servers.
//! `scripts/check-agents.sh` installs them and runs these.

use crate::real::{KEY, research_by};
use crate::standin::{Reply, Response, StandIn};
use crate::{Folder, QUESTION};
use serde_json::{Value as Json, json};

const ANSWER: &str = "The moon pulls the sea.";

fn named(events: Vec<Json>) -> Response {
    Response::events(events.into_iter().map(|it| (it["type"].as_str().unwrap().to_string(), it)))
}

/// A streamed answer, in the style of API that the program speaks.
fn streamed(program: &str) -> Response {
    match program {
        "codex" => {
            let content = [json!({"type": "output_text", "text": ANSWER})];
            let item =
                json!({"type": "message", "role": "assistant", "id": "m1", "content": content});
            named(vec![
                json!({"type": "response.created", "response": {"id": "r1"}}),
                json!({"type": "response.output_item.done", "item": item}),
                json!({"type": "response.completed", "response": {"id": "r1"}}),
            ])
        }
        "claude" => {
            let usage = json!({"input_tokens": 1, "output_tokens": 1});
            let message = json!({"id": "m1", "type": "message", "role": "assistant", "model": "stand-in", "content": [], "usage": usage});
            named(vec![
                json!({"type": "message_start", "message": message}),
                json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
                json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": ANSWER}}),
                json!({"type": "content_block_stop", "index": 0}),
                json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage}),
                json!({"type": "message_stop"}),
            ])
        }
        _ => {
            let choice = json!({"index": 0, "delta": {"role": "assistant", "content": ANSWER}, "finish_reason": "stop"});
            Response::events([
                ("", json!({"id": "c1", "choices": [choice]}).to_string()),
                ("", "[DONE]".into()),
            ])
        }
    }
}

fn served(program: &str, source: String, reply: impl Into<Reply>) -> (Folder, StandIn) {
    let (folder, reply) = (Folder::with(source), reply.into());
    let server = StandIn::answering(move |request| match &*request.method {
        "POST" => reply.clone(),
        _ => Response::text(404, "").into(),
    });
    let settings =
        format!("model = 'stand-in'\nbase_url = '{}'\napi_key_env = 'TEST_KEY'", server.url());
    folder.write("whip.toml", format!("[programs.{program}]\n{settings}"));
    (folder, server)
}

/// The names of the tools that the program offered its model.
fn tools(server: &StandIn) -> Vec<String> {
    let body = server.requests().iter().rfind(|it| it.method == "POST").unwrap().json();
    let name = |tool: &Json| {
        let names = [&tool["name"], &tool["function"]["name"], &tool["type"]];
        names.into_iter().find_map(Json::as_str).unwrap().to_lowercase()
    };
    body["tools"].as_array().into_iter().flatten().map(name).collect()
}

fn completes(program: &str) {
    let source = research_by(program).replace("capacity 2", "skills [\"tides\"]");
    let (folder, server) = served(program, source, streamed(program));
    std::fs::create_dir_all(folder.path("skills/tides")).unwrap();
    folder.write("skills/tides/SKILL.md", "Think of the moon.");
    let run = folder.develop(QUESTION);
    assert_eq!(run.result, json!({"answer": ANSWER}), "{}", run.effects);
    assert!(folder.transcripts(&run.id).contains(ANSWER));
    let request = server.requests().into_iter().rfind(|it| it.method == "POST").unwrap();
    let body = request.json().to_string();
    assert!(body.contains("Research tides") && body.contains("Think of the moon."));
    assert!(request.headers.values().any(|value| value.contains(KEY)));
}

fn fails(program: &str) {
    let error = json!({"type": "error", "error": {"type": "invalid_request_error", "message": format!("no tides for {KEY}")}});
    let (folder, _server) = served(program, research_by(program), Response::json(400, &error));
    folder.develop(QUESTION).assert_failed("provider_error", "no tides for");
}

fn is_cancelled(program: &str) {
    let (folder, server) = served(program, research_by(program), Reply::Hang);
    folder.cancel_a_turn(&server);
}

/// `reading` is the tool with which it reads files.
fn keeps_to_its_profile(program: &str, reading: &str) {
    let offered = |profile: &str| {
        let source = research_by(program).replace("\"researcher\"", &format!("{profile:?}"));
        let (folder, server) = served(program, source, streamed(program));
        assert_eq!(folder.develop(QUESTION).result, json!({"answer": ANSWER}), "{profile}");
        tools(&server)
    };
    let (none, reader) = (offered("no-repo"), offered("repo-reader"));
    assert!(reader.iter().any(|tool| tool == reading), "{reader:?}");
    let has = |tools: &[String], words: &[&str]| {
        tools.iter().any(|tool| words.iter().any(|it| tool.contains(it)))
    };
    assert!(!has(&none, &[reading, "bash", "shell", "web", "edit"]), "{none:?}");
    assert!(!has(&reader, &["bash", "web", "edit"]), "{reader:?}");
}

macro_rules! programs {
    ($($program:ident reads with $reading:literal),*) => {$(
        mod $program {
            #[test]
            #[ignore = "needs scripts/check-agents.sh"]
            fn completes_a_turn() {
                super::completes(stringify!($program));
            }

            #[test]
            #[ignore = "needs scripts/check-agents.sh"]
            fn reports_a_failure() {
                super::fails(stringify!($program));
            }

            #[test]
            #[ignore = "needs scripts/check-agents.sh"]
            fn is_cancelled() {
                super::is_cancelled(stringify!($program));
            }

            #[test]
            #[ignore = "needs scripts/check-agents.sh"]
            fn offers_only_the_tools_of_its_profile() {
                super::keeps_to_its_profile(stringify!($program), $reading);
            }
        }
    )*};
}

programs!(codex reads with "exec_command", claude reads with "read", pi reads with "read");

#[test]
fn a_profile_that_a_program_cannot_enforce_blocks_its_turn() {
    for (program, profile) in [("pi", "repo-writer"), ("claude", "release-operator")] {
        let folder =
            Folder::with(research_by(program).replace("\"researcher\"", &format!("{profile:?}")));
        folder.write(
            "whip.toml",
            format!("[programs.{program}]\ncommand = ['false']\nown_login = true"),
        );
        folder
            .develop(QUESTION)
            .assert_blocked("blocked_by_profile", "outside the working directory");
    }
}
