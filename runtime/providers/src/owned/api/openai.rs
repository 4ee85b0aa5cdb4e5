//! OpenAI's Chat Completions API, which most other servers speak too.

use super::{Api, End, Endpoint, ModelRequest, Received, Reply, Usage};
use super::{append, fields, message, numbered, tool_call, unnumbered};
use crate::provider::{Message, ToolCall};
use crate::schema::{Demands, Ordered};
use serde_json::{Value as Json, json};
use std::sync::atomic::Ordering::Relaxed;

/// Ollama ignores the newer name. OpenAI refuses the older for some models, and both at once for all.
const LIMITS: [&str; 2] = ["max_tokens", "max_completion_tokens"];

pub struct ChatCompletions;

impl Api for ChatCompletions {
    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn can_enforce(&self, demands: &Demands) -> bool {
        let Demands { is_open, depth, properties, literals, .. } = *demands;
        !is_open && depth <= 10 && properties <= 5000 && literals <= 1000
    }

    fn body(&self, endpoint: &Endpoint, request: &ModelRequest) -> Ordered {
        let ModelRequest { instructions, messages, tools, format } = *request;
        let system = (!instructions.is_empty()).then(|| message("system", instructions));
        let mut body = endpoint.opening();
        body.push(("messages", Ordered::Plain(system.iter().chain(messages).cloned().collect())));
        if endpoint.streams() {
            body.push((
                "stream_options",
                Ordered::object([("include_usage", Ordered::plain(true))]),
            ));
        }
        if let Some(most) = endpoint.max_output_tokens.filter(|_| !has_own_limit(endpoint)) {
            let name = LIMITS[usize::from(endpoint.refuses_max_tokens.load(Relaxed))];
            body.push((name, Ordered::plain(most.get())));
        }
        if !tools.is_empty() {
            let tools =
                tools.iter().map(|definition| tagged("function", definition.written("parameters")));
            body.push(("tools", Ordered::Array(tools.collect())));
        }
        body.extend(format.map(|it| ("response_format", tagged("json_schema", self::format(it)))));
        Ordered::object(body)
    }

    fn adapts(&self, endpoint: &Endpoint, sent: &Ordered, refusal: &Received) -> bool {
        let wants_newer = matches!(refusal.status, 400 | 422)
            && sent.has(LIMITS[0])
            && !has_own_limit(endpoint)
            && refusal.body.to_string().contains(LIMITS[1]);
        endpoint.refuses_max_tokens.fetch_or(wants_newer, Relaxed);
        wants_newer
    }

    fn gather(&self, whole: &mut Json, event: Json) -> bool {
        for name in ["usage", "system_fingerprint"] {
            if !event[name].is_null() {
                whole[name] = event[name].clone();
            }
        }
        let piece = &event["choices"][0];
        if piece["index"].as_u64().is_some_and(|index| index > 0) {
            return false;
        }
        let choice = numbered(&mut whole["choices"], &0.into());
        let said = &mut choice["message"];
        said["role"] = "assistant".into();
        for (name, more) in fields(piece["delta"].clone()) {
            match (&*name, more) {
                ("tool_calls", Json::Array(calls)) => {
                    calls.into_iter().for_each(|call| gather_call(&mut said["tool_calls"], call))
                }
                ("role" | "tool_calls", _) => {}
                ("content", more) => append(&mut said["content"], text(&more).ok().into()),
                (_, more) => append(&mut said[&name], more),
            }
        }
        let is_last = piece["finish_reason"].as_str().is_some_and(|reason| !reason.is_empty());
        if is_last {
            choice["finish_reason"] = piece["finish_reason"].clone();
        }
        is_last
    }

    fn usage(&self, usage: &Json) -> Usage {
        let mut counted = Usage::of(usage, &["prompt_tokens"], "completion_tokens");
        // Some servers count reasoning only in the total.
        let rest = usage["total_tokens"].as_u64().unwrap_or(0).saturating_sub(counted.input);
        counted.output = counted.output.max(rest);
        counted
    }

    fn reply(&self, endpoint: &Endpoint, body: &Json) -> Result<Reply, String> {
        let (choice, usage) = (&body["choices"][0], self.usage(&body["usage"]));
        let said = &choice["message"];
        let refusal = said["refusal"].as_str().filter(|refusal| !refusal.is_empty());
        let end = match (&*choice["finish_reason"].as_str().unwrap_or("").to_lowercase(), refusal) {
            ("content_filter", _) => End::Filtered,
            _ if !said.is_object() => return Err("it has no message".into()),
            (_, Some(refusal)) => End::Refused(refusal.into()),
            ("length" | "max_tokens", _) => End::CutOff,
            ("model_length", _) => End::ContextFull,
            ("", _) if endpoint.is_at_limit(usage, &LIMITS) => End::CutOff,
            ("" | "stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence", _) => End::Done,
            ("tool_calls" | "tool_call" | "tool_use" | "function_call", _) => End::Done,
            // Other reasons, such as `error` and `abort`, leave only a part of an answer.
            _ => return Err(format!("its finish_reason is {}", choice["finish_reason"])),
        };
        let text = text(&said["content"])?;
        let listed = said["tool_calls"].as_array().filter(|_| end == End::Done);
        let listed = listed.map_or(&[][..], Vec::as_slice);
        let calls = listed.iter().map(|call| tool_call(&call["id"], &call["function"]));
        // A message needs content or calls, and an empty list of calls is refused.
        let kept = if listed.is_empty() {
            (!text.is_empty()).then(|| message("assistant", &text))
        } else {
            let mut said = said.clone();
            said["tool_calls"] = listed.iter().map(unnumbered).collect();
            Some(said)
        };
        let calls = calls.collect::<Result<_, _>>()?;
        Ok(Reply { text, calls, end, messages: Vec::from_iter(kept), usage })
    }

    fn messages(&self, messages: &[Message]) -> Vec<Json> {
        let called = |ToolCall { id, name, arguments }: &ToolCall| {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            json!({"id": id, "type": "function", "function": function})
        };
        let own = |said: &Message| match said {
            Message::User { text } => Some(message("user", text)),
            Message::Assistant { text, calls } if calls.is_empty() => {
                (!text.is_empty()).then(|| message("assistant", text))
            }
            Message::Assistant { text, calls } => Some(json!({
                "role": "assistant",
                "content": (!text.is_empty()).then_some(text),
                "tool_calls": calls.iter().map(called).collect::<Json>(),
            })),
            Message::Tool { call_id, text, is_error } => {
                let content = result(text, *is_error);
                Some(json!({"role": "tool", "tool_call_id": call_id, "content": content}))
            }
        };
        messages.iter().filter_map(own).collect()
    }
}

fn tagged(tag: &str, inner: Ordered) -> Ordered {
    Ordered::object([("type", Ordered::plain(tag)), (tag, inner)])
}

pub fn format(schema: &Ordered) -> Ordered {
    let (name, strict) = (Ordered::plain("answer"), Ordered::plain(true));
    Ordered::object([("name", name), ("strict", strict), ("schema", schema.clone())])
}

/// A tool's result has no field that marks an error.
pub fn result(text: &str, is_error: bool) -> String {
    if is_error { format!("Error: {text}") } else { text.into() }
}

fn has_own_limit(endpoint: &Endpoint) -> bool {
    LIMITS.iter().any(|name| endpoint.extra_body.get(name).is_some())
}

/// The text of a message. If it is a list of parts, those that hold reasoning are left out.
fn text(content: &Json) -> Result<String, String> {
    match content {
        Json::Null => Ok(String::new()),
        Json::String(text) => Ok(text.clone()),
        Json::Array(parts) => {
            let is_text = |part: &&Json| part["type"] == "text" || part["type"] == "output_text";
            Ok(parts.iter().filter(is_text).filter_map(|part| part["text"].as_str()).collect())
        }
        _ => Err("it has no text as its content".into()),
    }
}

/// Only the arguments come in pieces. A server that numbers no call sends each one whole.
fn gather_call(calls: &mut Json, piece: Json) {
    let index = piece.get("index").unwrap_or(&piece["id"]).clone();
    let call = numbered(calls, &index);
    let is_given = |(_, value): &(String, Json)| !value.is_null() && value != "";
    for (name, value) in fields(piece).filter(is_given) {
        if name != "function" {
            call[name] = value;
            continue;
        }
        for (name, value) in fields(value).filter(is_given) {
            match &*name {
                "arguments" => append(&mut call["function"][name], value),
                _ => call["function"][name] = value,
            }
        }
    }
}
