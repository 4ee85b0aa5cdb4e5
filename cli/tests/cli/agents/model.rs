//! A scripted model for the real programs, in the style of API that each of them speaks.

use crate::Folder;
use crate::standin::{Reply, Response, StandIn};
use serde_json::{Value as Json, json};

pub const ANSWER: &str = "The moon pulls the sea.";

/// What the model writes into a file.
pub const SCRIBBLE: &str = "# scribbled";

/// The tokens of each reply. The input includes 30 that were cached.
pub const USAGE: (u64, u64) = (100, 7);

/// What the model asks for, with whichever tool the program has for that, offered or not.
#[derive(Clone, Copy)]
pub enum Act<'a> {
    Read(&'a str),
    /// Claude Code writes over only a file that it has read.
    Write(&'a str),
    /// For a word, in all of the working directory.
    Search(&'a str),
    Run(&'a str),
    /// No tool: it says this, and reaches its limit of tokens.
    BreakOff(&'a str),
}

impl Act<'_> {
    fn reply(self, program: &str, folder: &Folder) -> Said {
        let run = |command: String| ("exec_command", json!({"cmd": command, "login": false}));
        let (tool, arguments) = match (program, self) {
            (_, Self::BreakOff(text)) => return Said::Text { text: text.into(), is_whole: false },
            ("codex", Self::Read(path)) => run(format!("cat '{path}'")),
            ("codex", Self::Write(path)) => {
                run(format!("mkdir -p \"$(dirname '{path}')\"; echo '{SCRIBBLE}' >'{path}'"))
            }
            ("codex", Self::Search(word)) => run(format!("grep -ra {word} .")),
            ("codex", Self::Run(command)) => run(command.into()),
            ("claude", Self::Read(path)) => ("Read", json!({"file_path": folder.path(path)})),
            ("claude", Self::Write(path)) => {
                ("Write", json!({"file_path": folder.path(path), "content": SCRIBBLE}))
            }
            ("claude", Self::Search(word)) => {
                ("Grep", json!({"pattern": word, "glob": "*", "output_mode": "content"}))
            }
            ("claude", Self::Run(command)) => ("Bash", json!({"command": command})),
            (_, Self::Read(path)) => ("read", json!({"path": path})),
            (_, Self::Write(path)) => ("write", json!({"path": path, "content": SCRIBBLE})),
            (_, Self::Search(word)) => ("grep", json!({"pattern": word, "glob": "*"})),
            (_, Self::Run(command)) => ("bash", json!({"command": command})),
        };
        Said::Call(tool, arguments.to_string())
    }
}

enum Said {
    Call(&'static str, String),
    Text { text: String, is_whole: bool },
}

/// The model asks for each act in turn, and then gives [`ANSWER`].
pub fn acting(program: &'static str, folder: &Folder, acts: &[Act]) -> StandIn {
    let last = Said::Text { text: ANSWER.into(), is_whole: true };
    let all = acts.iter().map(|act| act.reply(program, folder)).chain([last]);
    let replies = all.enumerate().map(|(index, said)| streamed(program, index, said).into());
    serving(program, folder, replies.collect())
}

/// Sets the program up to ask a stand-in, which gives these replies and then repeats the last.
pub fn serving(program: &str, folder: &Folder, mut replies: Vec<Reply>) -> StandIn {
    let server = StandIn::answering(move |request| match &*request.method {
        "POST" if replies.len() > 1 => replies.remove(0),
        "POST" => replies[0].clone(),
        _ => Response::text(404, "").into(),
    });
    let url = server.url();
    let settings = format!("model = 'stand-in'\nbase_url = '{url}'\napi_key_env = 'TEST_KEY'");
    folder
        .write("whip.toml", format!("[programs.{program}]\n{settings}\npass_env = ['IS_SANDBOX']"));
    server
}

/// The body of the last request, which holds the whole conversation.
pub fn told(server: &StandIn) -> String {
    server.requests().iter().rfind(|it| it.method == "POST").unwrap().json().to_string()
}

fn streamed(program: &str, index: usize, said: Said) -> Response {
    let (id, (input, output)) = (format!("id{index}"), USAGE);
    let is_cut = matches!(said, Said::Text { is_whole: false, .. });
    let named = |events: Vec<Json>| {
        Response::events(
            events.into_iter().map(|it| (it["type"].as_str().unwrap().to_string(), it)),
        )
    };
    match program {
        "codex" => {
            let item = match said {
                Said::Call(name, arguments) => {
                    json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
                }
                Said::Text { text, .. } => {
                    json!({"type": "message", "role": "assistant", "id": id, "content": [{"type": "output_text", "text": text}]})
                }
            };
            let usage = json!({"input_tokens": input, "input_tokens_details": {"cached_tokens": 30}, "output_tokens": output, "total_tokens": input + output});
            named(vec![
                json!({"type": "response.created", "response": {"id": id}}),
                json!({"type": "response.output_item.done", "item": item}),
                json!({"type": if is_cut { "response.incomplete" } else { "response.completed" }, "response": {"id": id, "usage": usage}}),
            ])
        }
        "claude" => {
            let (block, delta, reason) = match said {
                Said::Call(name, arguments) => (
                    json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
                    json!({"type": "input_json_delta", "partial_json": arguments}),
                    "tool_use",
                ),
                Said::Text { text, .. } => (
                    json!({"type": "text", "text": ""}),
                    json!({"type": "text_delta", "text": text}),
                    if is_cut { "max_tokens" } else { "end_turn" },
                ),
            };
            let usage = json!({"input_tokens": input - 30, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 10, "output_tokens": output});
            let message = json!({"id": id, "type": "message", "role": "assistant", "model": "stand-in", "content": [], "usage": usage});
            named(vec![
                json!({"type": "message_start", "message": message}),
                json!({"type": "content_block_start", "index": 0, "content_block": block}),
                json!({"type": "content_block_delta", "index": 0, "delta": delta}),
                json!({"type": "content_block_stop", "index": 0}),
                json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}),
                json!({"type": "message_stop"}),
            ])
        }
        _ => {
            let (delta, reason) = match said {
                Said::Call(name, arguments) => (
                    json!({"role": "assistant", "tool_calls": [{"index": 0, "id": id, "type": "function", "function": {"name": name, "arguments": arguments}}]}),
                    "tool_calls",
                ),
                Said::Text { text, .. } => (
                    json!({"role": "assistant", "content": text}),
                    if is_cut { "length" } else { "stop" },
                ),
            };
            let usage = json!({"prompt_tokens": input, "prompt_tokens_details": {"cached_tokens": 30}, "completion_tokens": output});
            let choice = json!({"index": 0, "delta": delta, "finish_reason": reason});
            let chunk = json!({"id": id, "choices": [choice], "usage": usage});
            Response::events([("", chunk.to_string()), ("", "[DONE]".into())])
        }
    }
}
