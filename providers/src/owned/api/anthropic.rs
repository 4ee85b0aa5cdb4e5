//! Messages.

use super::{Api, End, Endpoint, Offer, Question, Reply, message, string};
use crate::provider::{Message, ToolCall};
use crate::schema::{Demands, Ordered};
use serde_json::{Value as Json, json};

const VERSION: &str = "2026-10-21";

/// A request must give some limit.
const OUTPUT_TOKENS: u32 = 8192;

pub struct Messages;

impl Api for Messages {
    fn path(&self) -> &'static str {
        "/v1/messages"
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        // Endpoints of this style differ in which of the two they read.
        let both = |key| [("authorization", format!("Bearer {key}")), ("x-api-key", key)];
        let credentials = key.map(String::from).into_iter().flat_map(both);
        credentials.chain([("anthropic-version", VERSION.into())]).collect()
    }

    fn can_enforce(&self, demands: &Demands) -> bool {
        !demands.is_open && !demands.is_recursive && demands.unions <= 16
    }

    fn body(&self, endpoint: &Endpoint, question: &Question) -> Ordered {
        let Question { instructions, messages, tools, format } = *question;
        let mut body = vec![
            ("model", Ordered::plain(&*endpoint.model)),
            (
                "max_tokens",
                Ordered::plain(endpoint.max_output_tokens.map_or(OUTPUT_TOKENS, u32::from)),
            ),
            ("messages", Ordered::plain(messages)),
        ];
        if !instructions.is_empty() {
            body.push(("system", Ordered::plain(instructions)));
        }
        if !tools.is_empty() {
            body.push(("tools", Ordered::Array(tools.iter().map(tool).collect())));
        }
        body.extend(format.map(|schema| {
            let format = [("type", Ordered::plain("json_schema")), ("schema", schema.clone())];
            ("output_config", Ordered::object([("format", Ordered::object(format))]))
        }));
        Ordered::object(body)
    }

    fn reply(&self, body: &Json) -> Result<Reply, String> {
        let blocks = body["content"].as_array().ok_or("it has no content")?;
        let end = match body["stop_reason"].as_str() {
            Some("end_turn" | "stop_sequence" | "tool_use") => End::Done,
            Some("pause_turn") => End::Paused,
            Some("schema_enforcement_failed") => End::Misfit,
            Some("max_tokens") => End::CutOff,
            Some("model_context_window_exceeded") => End::ContextFull,
            Some("refusal") => {
                End::Refused(body["stop_details"]["explanation"].as_str().unwrap_or("").into())
            }
            _ => return Err(format!("its stop_reason is {}", body["stop_reason"])),
        };
        let of = |kind: &'static str| blocks.iter().filter(move |block| block["type"] == kind);
        let texts = of("text").map(|block| string(&block["text"], "text in a text block"));
        let calls = of("tool_use").filter(|_| matches!(end, End::Done)).map(call);
        // An empty text or message is refused when it is sent back.
        let kept: Vec<_> = blocks.iter().filter(|block| block["text"] != "").collect();
        let tokens = |field: &str| body["usage"][field].as_u64().unwrap_or(0);
        let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        Ok(Reply {
            text: texts.collect::<Result<_, _>>()?,
            calls: calls.collect::<Result<_, _>>()?,
            end,
            message: (!kept.is_empty()).then(|| json!({"role": "assistant", "content": kept})),
            input_tokens: inputs.into_iter().map(tokens).fold(0, u64::saturating_add),
            output_tokens: tokens("output_tokens"),
        })
    }

    fn messages(&self, messages: &[Message]) -> Vec<Json> {
        // The results of one reply's calls go in one message.
        let are_results = |one: &Message, next: &Message| {
            matches!((one, next), (Message::Tool { .. }, Message::Tool { .. }))
        };
        let own = |group: &[Message]| {
            let role = match &group[0] {
                Message::User { text } => return Some(message("user", text)),
                Message::Assistant { .. } => "assistant",
                Message::Tool { .. } => "user",
            };
            let content: Vec<_> = group.iter().flat_map(blocks).collect();
            (!content.is_empty()).then(|| json!({"role": role, "content": content}))
        };
        messages.chunk_by(are_results).filter_map(own).collect()
    }
}

fn blocks(message: &Message) -> Vec<Json> {
    let said =
        |text: &str| (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}));
    let called = |ToolCall { id, name, arguments }: &ToolCall| {
        let input = arguments.as_object().cloned().unwrap_or_default();
        json!({"type": "tool_use", "id": id, "name": name, "input": input})
    };
    match message {
        Message::User { text } => said(text).into_iter().collect(),
        Message::Assistant { text, calls } => {
            said(text).into_iter().chain(calls.iter().map(called)).collect()
        }
        Message::Tool { call_id, text, is_error } => vec![json!({
            "type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error,
        })],
    }
}

fn tool(Offer { name, description, parameters }: &Offer) -> Ordered {
    Ordered::object([
        ("name", Ordered::plain(&**name)),
        ("description", Ordered::plain(&**description)),
        ("input_schema", parameters.clone()),
    ])
}

fn call(block: &Json) -> Result<ToolCall, String> {
    Ok(ToolCall {
        id: string(&block["id"], "id in a tool call")?,
        name: string(&block["name"], "name in a tool call")?,
        arguments: block["input"].clone(),
    })
}
