//! Anthropic's Messages API.

use super::{Api, End, Endpoint, ModelRequest, Reply, Usage};
use super::{append, arguments, fields, message, numbered, string, unnumbered};
use crate::provider::{Message, ToolCall};
use crate::schema::{Demands, Ordered};
use serde_json::{Value as Json, json};

const VERSION: &str = "2026-10-21";

/// This API requires a limit on output, so this one is sent when none is configured.
const DEFAULT_OUTPUT_TOKENS: u32 = 8192;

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

    fn body(&self, endpoint: &Endpoint, request: &ModelRequest) -> Ordered {
        let ModelRequest { instructions, messages, tools, format } = *request;
        let most = endpoint.max_output_tokens.map_or(DEFAULT_OUTPUT_TOKENS, u32::from);
        let mut body = endpoint.opening();
        body.extend([("max_tokens", Ordered::plain(most)), ("messages", Ordered::plain(messages))]);
        if !instructions.is_empty() {
            body.push(("system", Ordered::plain(instructions)));
        }
        if !tools.is_empty() {
            let tools = tools.iter().map(|definition| definition.written("input_schema"));
            body.push(("tools", Ordered::Array(tools.collect())));
        }
        body.extend(format.map(|schema| {
            let format = [("type", Ordered::plain("json_schema")), ("schema", schema.clone())];
            ("output_config", Ordered::object([("format", Ordered::object(format))]))
        }));
        Ordered::object(body)
    }

    fn gather(&self, whole: &mut Json, mut event: Json) -> bool {
        // The counts are totals so far.
        let counts = [&event["message"]["usage"], &event["usage"]].map(|it| fields(it.clone()));
        for (name, count) in counts.into_iter().flatten().filter(|(_, count)| count.is_u64()) {
            whole["usage"][name] = count;
        }
        let (kind, index, delta) =
            (event["type"].take(), event["index"].take(), event["delta"].take());
        match kind.as_str().unwrap_or_default() {
            "message_start" => whole["content"] = json!([]),
            "content_block_start" => {
                let block = numbered(&mut whole["content"], &index);
                fields(event["content_block"].take()).for_each(|(name, it)| block[name] = it);
            }
            "content_block_delta" => {
                let block = numbered(&mut whole["content"], &index);
                for name in ["text", "thinking", "signature", "partial_json"] {
                    delta.get(name).into_iter().for_each(|it| append(&mut block[name], it.clone()));
                }
            }
            "message_delta" => {
                for name in ["stop_reason", "stop_details"] {
                    delta.get(name).into_iter().for_each(|it| whole[name] = it.clone());
                }
            }
            _ => {}
        }
        kind == "message_stop"
    }

    fn usage(&self, usage: &Json) -> Usage {
        let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        Usage::of(usage, &inputs, "output_tokens")
    }

    fn reply(&self, endpoint: &Endpoint, body: &Json) -> Result<Reply, String> {
        let blocks = match body.get("content") {
            Some(Json::Array(blocks)) => &blocks[..],
            Some(Json::Null) => &[],
            _ => return Err("it has no content".into()),
        };
        let blocks: Vec<_> = blocks.iter().map(joined).collect();
        let usage = self.usage(&body["usage"]);
        let end = match body["stop_reason"].as_str() {
            None if endpoint.is_at_limit(usage, &["max_tokens"]) => End::CutOff,
            None | Some("end_turn" | "stop_sequence" | "tool_use") => End::Done,
            Some("pause_turn") => End::Paused,
            Some("schema_enforcement_failed") => End::SchemaMismatch,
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
        let kept: Vec<_> = blocks.iter().filter(|block| block["text"] != "").map(mended).collect();
        let kept = (!kept.is_empty()).then(|| json!({"role": "assistant", "content": kept}));
        Ok(Reply {
            text: texts.collect::<Result<_, _>>()?,
            calls: calls.collect::<Result<_, _>>()?,
            end,
            messages: Vec::from_iter(kept),
            usage,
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

/// A streamed call has its input as text.
fn joined(block: &Json) -> Json {
    let mut block = unnumbered(block);
    let text = block.as_object_mut().and_then(|block| block.remove("partial_json"));
    if let Some(Json::String(text)) = text.filter(|text| text != "") {
        block["input"] = arguments(text);
    }
    block
}

/// An input that is no object is refused when it is sent back.
fn mended(block: &Json) -> Json {
    let mut block = block.clone();
    if block["type"] == "tool_use" && !block["input"].is_object() {
        block["input"] = json!({});
    }
    block
}

fn call(block: &Json) -> Result<ToolCall, String> {
    Ok(ToolCall {
        id: string(&block["id"], "id in a tool call")?,
        name: string(&block["name"], "name in a tool call")?,
        arguments: block["input"].clone(),
    })
}
