//! `owned`, in both styles of API, against a stand-in on loopback.

mod answers;
mod faults;
mod https;
mod threads;
mod tools;

use crate::Folder;
use crate::standin::{Reply, Response, StandIn};
use serde_json::{Value as Json, json};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Openai,
    Anthropic,
}

const STYLES: [Style; 2] = [Style::Openai, Style::Anthropic];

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

impl Style {
    /// `endings` are the reasons for stopping, as each of the two styles spells them.
    fn ending(self, text: &str, endings: [&str; 2]) -> Response {
        Response::json(
            200,
            &match self {
                Self::Openai => {
                    json!({"choices": [{"message": {"role": "assistant", "content": text}, "finish_reason": endings[0]}]})
                }
                Self::Anthropic => {
                    json!({"content": [{"type": "text", "text": text}], "stop_reason": endings[1]})
                }
            },
        )
    }

    fn says(self, text: &str) -> Response {
        self.ending(text, ["stop", "end_turn"])
    }

    fn calls(self, name: &str, arguments: Json) -> Response {
        Response::json(
            200,
            &match self {
                Self::Openai => {
                    let call = json!({"id": "c1", "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
                    json!({"choices": [{"message": {"role": "assistant", "content": null, "tool_calls": [call]}, "finish_reason": "tool_calls"}]})
                }
                Self::Anthropic => {
                    json!({"content": [{"type": "tool_use", "id": "c1", "name": name, "input": arguments}], "stop_reason": "tool_use"})
                }
            },
        )
    }

    /// Both `model` and `owned` are that server.
    fn serving(
        self,
        source: &str,
        replies: impl IntoIterator<Item = impl Into<Reply>>,
    ) -> (Folder, StandIn) {
        let (folder, server) = (Folder::with(source), StandIn::scripted(replies));
        let (api, url) = (format!("{self:?}").to_lowercase(), server.url());
        let settings = format!(
            "api = '{api}'\nbase_url = '{url}'\nmodel = 'stand-in'\napi_key_env = 'TEST_KEY'\nretry_wait_ms = 1\n"
        );
        folder.write(
            "whip.toml",
            format!("[endpoints.model]\n{settings}[endpoints.owned]\n{settings}"),
        );
        (folder, server)
    }
}

/// The last message of the nth request, as text.
fn last_message(server: &StandIn, request: usize) -> String {
    server.requests()[request].json()["messages"].as_array().unwrap().last().unwrap().to_string()
}
