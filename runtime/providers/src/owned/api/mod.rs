//! The styles of endpoint, behind one vocabulary.

mod anthropic;
mod openai;
mod responses;

use super::Endpoint;
use super::response::Received;
use crate::provider::{Failure, Message, ToolCall};
use crate::schema::{Demands, Ordered};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use whip_core::{document, json, limits};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Openai,
    Responses,
    Anthropic,
}

impl Style {
    pub fn api(self) -> &'static dyn Api {
        match self {
            Self::Openai => &openai::ChatCompletions,
            Self::Responses => &responses::Responses,
            Self::Anthropic => &anthropic::Messages,
        }
    }
}

pub trait Api: Sync {
    /// The path that follows the base URL.
    fn path(&self) -> &'static str;

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    /// Whether it takes such a schema as the answer's format.
    fn can_enforce(&self, demands: &Demands) -> bool;

    fn body(&self, endpoint: &Endpoint, request: &ModelRequest) -> Ordered;

    /// Whether the request was refused for a reason that the next [`Self::body`] avoids.
    fn adapts(&self, _: &Endpoint, _sent: &Ordered, _refusal: &Received) -> bool {
        false
    }

    /// Adds a stream's event to the body so far, and says whether that completes the answer.
    /// Both are objects.
    fn gather(&self, whole: &mut Json, event: Json) -> bool;

    /// Reads a body's `usage`.
    fn usage(&self, usage: &Json) -> Usage;

    /// Reads the body of a success. The error says what is malformed.
    fn reply(&self, endpoint: &Endpoint, body: &Json) -> Result<Reply, String>;

    /// Translates messages into the endpoint's own form.
    fn messages(&self, messages: &[Message]) -> Vec<Json>;
}

/// What one request asks of the model.
pub struct ModelRequest<'a> {
    pub instructions: &'a str,
    /// The conversation so far, in the endpoint's own form.
    pub messages: &'a [Json],
    pub tools: &'a [ToolDefinition],
    /// The schema that the endpoint is to enforce on the answer.
    pub format: Option<&'a Ordered>,
}

/// A tool, as the model sees it.
pub struct ToolDefinition {
    pub name: String,
    pub description: String,
    pub parameters: Ordered,
}

impl ToolDefinition {
    /// `schema` is the style's name for the parameters.
    fn written(&self, schema: &str) -> Ordered {
        Ordered::object([
            ("name", Ordered::plain(&*self.name)),
            ("description", Ordered::plain(&*self.description)),
            (schema, self.parameters.clone()),
        ])
    }
}

pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub end: End,
    /// The reply as later requests must repeat it, with whatever else the endpoint put in it.
    pub messages: Vec<Json>,
    pub usage: Usage,
}

/// How many tokens a request used.
#[derive(Clone, Copy)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
}

impl Usage {
    fn of(usage: &Json, inputs: &[&str], output: &str) -> Self {
        let count = |name: &&str| usage[*name].as_u64().unwrap_or(0);
        Self {
            input: inputs.iter().map(count).fold(0, u64::saturating_add),
            output: count(&output),
        }
    }
}

impl Endpoint {
    /// The fields that every style has.
    fn opening(&self) -> Vec<(&'static str, Ordered)> {
        let stream = self.streams().then(|| ("stream", Ordered::plain(true)));
        [("model", Ordered::plain(&*self.model))].into_iter().chain(stream).collect()
    }

    /// Whether an answer is as long as it may be. `fields` may give that limit in `extra_body`.
    fn is_at_limit(&self, usage: Usage, fields: &[&str]) -> bool {
        let extra = fields.iter().find_map(|name| self.extra_body.get(name)?.as_u64());
        let limit = extra.or(self.max_output_tokens.map(|most| most.get().into()));
        limit.is_some_and(|limit| usage.output >= limit)
    }
}

impl Reply {
    /// Fails unless the loop can go on from it. The calls of such a reply may be incomplete.
    pub fn usable(&self) -> Result<&End, Failure> {
        let (class, summary) = match &self.end {
            End::Done | End::Paused | End::SchemaMismatch => return Ok(&self.end),
            End::Refused(why) if why.is_empty() => ("refusal", "the model refused".into()),
            End::Refused(why) => ("refusal", format!("the model refused: {why:.500}")),
            End::Filtered => ("content_filter", "a content filter withheld the answer".into()),
            End::CutOff => {
                let advice = "raise `max_output_tokens`, or the server's context";
                ("cut_off", format!("the answer was cut off; {advice}"))
            }
            End::ContextFull => ("context_exceeded", "the model's context is full".into()),
        };
        Err(Failure::new(class, summary))
    }
}

/// Why the model stopped.
#[derive(PartialEq)]
pub enum End {
    /// The model finished, with an answer or with tool calls.
    Done,
    /// It goes on when it is sent its own message.
    Paused,
    /// The endpoint found that the reply misses a schema, so none of it may be used.
    SchemaMismatch,
    /// The model refused. The text is its explanation, which may be empty.
    Refused(String),
    Filtered,
    CutOff,
    ContextFull,
}

/// All styles write a plain message alike.
fn message(role: &str, text: &str) -> Json {
    json!({"role": role, "content": text})
}

fn string(json: &Json, what: &str) -> Result<String, String> {
    json.as_str().map(String::from).ok_or_else(|| format!("it has no {what}"))
}

/// `function` has its name and its arguments.
fn tool_call(id: &Json, function: &Json) -> Result<ToolCall, String> {
    Ok(ToolCall {
        id: string(id, "id in a tool call")?,
        name: string(&function["name"], "name in a tool call")?,
        arguments: match &function["arguments"] {
            Json::String(text) => arguments(text.clone()),
            Json::Null => json!({}),
            parsed => parsed.clone(),
        },
    })
}

/// Adds a piece of a stream to what came before it: text to text, and items to a list.
fn append(so_far: &mut Json, piece: Json) {
    match (so_far, piece) {
        (_, Json::Null) => {}
        (Json::String(text), Json::String(more)) => *text += &more,
        (Json::Array(items), Json::Array(more)) => items.extend(more),
        (so_far, piece) => *so_far = piece,
    }
}

/// The object in `list` that has this `index`, which is added if it is new.
fn numbered<'a>(list: &'a mut Json, index: &Json) -> &'a mut Json {
    if !list.is_array() {
        *list = json!([]);
    }
    let list = list.as_array_mut().expect("it is a list");
    let at = list.iter().rposition(|it| it.get("index") == Some(index)).unwrap_or_else(|| {
        list.push(json!({"index": index}));
        list.len() - 1
    });
    &mut list[at]
}

/// An item of [`numbered`], as a request may hold it.
fn unnumbered(item: &Json) -> Json {
    fields(item.clone()).filter(|(name, _)| name != "index").collect()
}

/// The fields of a JSON object. Any other value has none.
fn fields(json: Json) -> impl Iterator<Item = (String, Json)> {
    if let Json::Object(fields) = json { fields } else { Default::default() }.into_iter()
}

/// Arguments that are not JSON stay a string, for the tool to refuse.
fn arguments(text: String) -> Json {
    let written = if text.trim().is_empty() { "{}" } else { &text };
    let parsed = json::nests_within(written, limits::NESTING).then(|| document::value(written));
    parsed.and_then(Result::ok).unwrap_or(text.into())
}
