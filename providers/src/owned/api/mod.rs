//! The two styles of endpoint, behind one vocabulary.

mod anthropic;
mod openai;

use super::Endpoint;
use crate::provider::{Failure, Message, ToolCall};
use crate::schema::{Demands, Ordered};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use whip_core::{json, limits};
use whip_runtime::document;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Openai,
    Anthropic,
}

impl Style {
    pub fn api(self) -> &'static dyn Api {
        match self {
            Self::Openai => &openai::ChatCompletions,
            Self::Anthropic => &anthropic::Messages,
        }
    }
}

pub trait Api {
    /// What follows the base URL.
    fn path(&self) -> &'static str;

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)>;

    /// Whether it takes such a schema as the answer's format.
    fn can_enforce(&self, demands: &Demands) -> bool;

    fn body(&self, endpoint: &Endpoint, question: &Question) -> Ordered;

    /// Reads the body of a success. The error says what is malformed.
    fn reply(&self, body: &Json) -> Result<Reply, String>;

    /// In the endpoint's own form.
    fn messages(&self, messages: &[Message]) -> Vec<Json>;
}

/// One request.
pub struct Question<'a> {
    pub instructions: &'a str,
    /// In the endpoint's own form.
    pub messages: &'a [Json],
    pub tools: &'a [Offer],
    /// The schema that the endpoint is to enforce on the answer.
    pub format: Option<&'a Ordered>,
}

/// A tool, as the model sees it.
pub struct Offer {
    pub name: String,
    pub description: String,
    pub parameters: Ordered,
}

pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub end: End,
    /// To send back in later requests, with whatever else the endpoint put in it.
    pub message: Option<Json>,
    pub input_tokens: u64,
    pub output_tokens: u64,
}

impl Reply {
    /// Fails unless the loop can go on from it. The calls of such a reply may be incomplete.
    pub fn usable(&self) -> Result<&End, Failure> {
        let (class, summary) = match &self.end {
            End::Done | End::Paused | End::Misfit => return Ok(&self.end),
            End::Refused(why) if why.is_empty() => ("refusal", "the model refused".into()),
            End::Refused(why) => ("refusal", format!("the model refused: {why:.500}")),
            End::Filtered => ("content_filter", "a content filter withheld the answer".into()),
            End::CutOff => ("cut_off", "the answer was cut off; raise `max_output_tokens`".into()),
            End::ContextFull => ("context_exceeded", "the model's context is full".into()),
        };
        Err(Failure::new(class, summary))
    }
}

/// Why the model stopped.
#[derive(PartialEq)]
pub enum End {
    /// With an answer, or with calls.
    Done,
    /// It goes on when it is sent its own message.
    Paused,
    /// The endpoint found that the reply misses a schema, so none of it may be used.
    Misfit,
    /// With its explanation, which may be empty.
    Refused(String),
    Filtered,
    CutOff,
    ContextFull,
}

/// Both styles write a plain message alike.
fn message(role: &str, text: &str) -> Json {
    json!({"role": role, "content": text})
}

fn string(json: &Json, what: &str) -> Result<String, String> {
    json.as_str().map(String::from).ok_or_else(|| format!("it has no {what}"))
}

/// Arguments that are not JSON stay a string, for the tool to refuse.
fn arguments(text: String) -> Json {
    let written = if text.trim().is_empty() { "{}" } else { &text };
    let parsed = json::nests_within(written, limits::NESTING).then(|| document::value(written));
    parsed.and_then(Result::ok).unwrap_or(text.into())
}
