//! `owned`, in each style of API, against a stand-in on loopback.

mod answers;
mod crowds;
mod faults;
mod https;
mod llama;
mod proxies;
mod settings;
mod streams;
mod threads;
mod tools;
mod usage;

use crate::Folder;
use crate::standin::{Reply, Response, StandIn};
use serde_json::{Value as Json, json};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Openai,
    Anthropic,
    Responses,
}

const STYLES: [Style; 3] = [Style::Openai, Style::Anthropic, Style::Responses];

const GRADING: &str = r#"workflow Main() -> Grade
class Grade { urgent bool  reason string }
coerce grade(title string) -> Grade "Grade {{ title }}"
rule go when started => {
  coerce grade("outage") as graded
  after graded succeeds as it { complete result { urgent it.urgent  reason it.reason } }
  after graded fails { }
  after graded times out { }
}"#;

const GRADE: &str = r#"{"urgent": true, "reason": "down"}"#;

const PROMPTING: &str = r#"workflow Main() -> string
rule go when started => {
  prompt "Say it" as said
  after said succeeds { complete result said }
  after said fails { }
}"#;

/// A typed agent that has a tool.
const READING: &str = r#"use std.files
workflow Main() -> string
class Found { code string }
file store shelf { root "." }
agent reader { provider owned  returns Found }
rule go when started => {
  tell reader as turn with access to shelf { read ["a.txt"] } "Read a.txt"
  after turn succeeds { complete result turn.text }
  after turn fails { }
}"#;

impl Style {
    /// Each response has cost 10 tokens of input and 3 of output.
    fn response(self, mut body: Json) -> Response {
        body["usage"] = match self {
            Self::Openai => json!({"prompt_tokens": 10, "completion_tokens": 3}),
            Self::Anthropic => {
                json!({"input_tokens": 4, "cache_read_input_tokens": 6, "output_tokens": 3})
            }
            Self::Responses => json!({"input_tokens": 10, "output_tokens": 3}),
        };
        Response::json(200, &body)
    }

    /// `endings` are the reasons for stopping, as each of the styles spells them.
    fn ending(self, text: &str, endings: [&str; 3]) -> Response {
        self.response(match self {
            Self::Openai => {
                json!({"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": endings[0]}]})
            }
            Self::Anthropic => {
                json!({"content": [{"type": "text", "text": text}], "stop_reason": endings[1]})
            }
            Self::Responses => {
                let said = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]});
                let status = if endings[2].is_empty() { "completed" } else { "incomplete" };
                json!({"output": [said], "status": status, "incomplete_details": {"reason": endings[2]}})
            }
        })
    }

    fn says(self, text: &str) -> Response {
        self.ending(text, ["stop", "end_turn", ""])
    }

    fn calls(self, name: &str, arguments: Json) -> Response {
        self.response(match self {
            Self::Openai => {
                let call = json!({"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
                json!({"choices": [{"message": {"role": "assistant", "content": null, "tool_calls": [call]}, "finish_reason": "tool_calls"}]})
            }
            Self::Anthropic => {
                json!({"content": [{"type": "tool_use", "id": "c1", "name": name, "input": arguments}], "stop_reason": "tool_use"})
            }
            Self::Responses => {
                json!({"output": [{"type": "function_call", "call_id": "c1", "name": name, "arguments": arguments.to_string()}], "status": "completed"})
            }
        })
    }

    /// Where a request has the schema that the server is to enforce.
    fn schema(self) -> &'static str {
        match self {
            Self::Openai => "/response_format/json_schema/schema",
            Self::Anthropic => "/output_config/format/schema",
            Self::Responses => "/text/format/schema",
        }
    }

    /// Both `model` and `owned` are at that URL, with `more` settings.
    fn configure(self, folder: &Folder, url: &str, more: &str) {
        let api = format!("{self:?}").to_lowercase();
        let settings = format!(
            "api = '{api}'\nbase_url = '{url}'\nmodel = 'stand-in'\napi_key_env = 'TEST_KEY'\nretry_wait_ms = 1\n{more}\n"
        );
        folder.write(
            "whip.toml",
            format!("[endpoints.model]\n{settings}[endpoints.owned]\n{settings}"),
        );
    }

    fn serving(
        self,
        source: &str,
        replies: impl IntoIterator<Item = impl Into<Reply>>,
    ) -> (Folder, StandIn) {
        self.serving_with("", source, replies)
    }

    fn serving_with(
        self,
        settings: &str,
        source: &str,
        replies: impl IntoIterator<Item = impl Into<Reply>>,
    ) -> (Folder, StandIn) {
        let (folder, server) = (Folder::with(source), StandIn::scripted(replies));
        self.configure(&folder, &server.url(), settings);
        folder.write("a.txt", "4711");
        (folder, server)
    }
}

/// The last message of the nth request, as text.
fn last_message(server: &StandIn, request: usize) -> String {
    let body = server.requests()[request].json();
    body.get("messages").unwrap_or(&body["input"]).as_array().unwrap().last().unwrap().to_string()
}

fn reads_the_file() -> Json {
    json!({"store": "shelf", "path": "a.txt"})
}
