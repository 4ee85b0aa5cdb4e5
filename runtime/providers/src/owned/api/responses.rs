//! OpenAI's Responses API. The server is asked to store nothing, so each request holds the whole
//! conversation.

use super::{
    Api, End, Endpoint, ModelRequest, Reply, ToolDefinition, Usage, message, openai, string,
    tool_call,
};
use crate::provider::{Message, ToolCall};
use crate::schema::{Demands, Ordered};
use serde_json::{Value as Json, json};

const LIMIT: &str = "max_output_tokens";

pub struct Responses;

impl Api for Responses {
    fn path(&self) -> &'static str {
        "/responses"
    }

    fn can_enforce(&self, demands: &Demands) -> bool {
        openai::ChatCompletions.can_enforce(demands)
    }

    fn body(&self, endpoint: &Endpoint, request: &ModelRequest) -> Ordered {
        let ModelRequest { instructions, messages, tools, format } = *request;
        let mut body = endpoint.opening();
        body.extend([("input", Ordered::plain(messages)), ("store", Ordered::plain(false))]);
        body.extend(endpoint.max_output_tokens.map(|most| (LIMIT, Ordered::plain(most.get()))));
        if !instructions.is_empty() {
            body.push(("instructions", Ordered::plain(instructions)));
        }
        if !tools.is_empty() {
            body.push(("tools", Ordered::Array(tools.iter().map(tool).collect())));
        }
        body.extend(format.map(|schema| {
            let mut format = openai::format(schema);
            format.merge(json!({"type": "json_schema"}));
            ("text", Ordered::object([("format", format)]))
        }));
        Ordered::object(body)
    }

    fn gather(&self, whole: &mut Json, mut event: Json) -> bool {
        let endings = ["response.completed", "response.incomplete", "response.failed"];
        let is_last =
            endings.iter().any(|it| event["type"] == *it) && event["response"].is_object();
        if is_last {
            *whole = event["response"].take();
        }
        is_last
    }

    fn usage(&self, usage: &Json) -> Usage {
        Usage::of(usage, &["input_tokens"], "output_tokens")
    }

    fn reply(&self, endpoint: &Endpoint, body: &Json) -> Result<Reply, String> {
        let items = body["output"].as_array().ok_or("it has no output")?;
        let usage = self.usage(&body["usage"]);
        let of = |kind: &'static str| items.iter().filter(move |item| item["type"] == kind);
        let parts = |kind: &'static str| {
            let answers = of("message").filter(|item| item["phase"] != "commentary");
            let parts = answers.filter_map(|item| item["content"].as_array()).flatten();
            parts.filter(move |part| part["type"] == kind)
        };
        let end = match (body["status"].as_str(), parts("refusal").next()) {
            (_, Some(part)) => End::Refused(part["refusal"].as_str().unwrap_or("").into()),
            (Some("incomplete"), _) if body["incomplete_details"]["reason"] == "content_filter" => {
                End::Filtered
            }
            (Some("incomplete"), _) => End::CutOff,
            // llama.cpp calls an answer completed even then.
            (Some("completed") | None, _) if endpoint.is_at_limit(usage, &[LIMIT]) => End::CutOff,
            (Some("completed") | None, _) => End::Done,
            _ => return Err(format!("its status is {}", body["status"])),
        };
        let texts = parts("output_text").map(|part| string(&part["text"], "text in a text part"));
        let calls = of("function_call").filter(|_| end == End::Done);
        let calls = calls.map(|item| tool_call(&item["call_id"], item));
        // With only its id, reasoning refers to what was not stored.
        let is_whole = |item: &&Json| {
            item["type"] != "reasoning"
                || !item["encrypted_content"].is_null()
                || item["content"][0].is_object()
        };
        Ok(Reply {
            text: texts.collect::<Result<_, _>>()?,
            calls: calls.collect::<Result<_, _>>()?,
            end,
            messages: items.iter().filter(is_whole).cloned().collect(),
            usage,
        })
    }

    fn messages(&self, messages: &[Message]) -> Vec<Json> {
        let called = |ToolCall { id, name, arguments }: &ToolCall| {
            let arguments = arguments.to_string();
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments})
        };
        let items = |said: &Message| match said {
            Message::User { text } => vec![message("user", text)],
            Message::Assistant { text, calls } => {
                let said = json!({"type": "message", "role": "assistant", "content": text});
                let said = Some(said).filter(|_| !text.is_empty());
                said.into_iter().chain(calls.iter().map(called)).collect()
            }
            Message::Tool { call_id, text, is_error } => {
                let output = openai::result(text, *is_error);
                vec![json!({"type": "function_call_output", "call_id": call_id, "output": output})]
            }
        };
        messages.iter().flat_map(items).collect()
    }
}

fn tool(definition: &ToolDefinition) -> Ordered {
    let mut tool = definition.written("parameters");
    // Here a tool is strict unless it says otherwise, and then no parameter could be left out.
    tool.merge(json!({"type": "function", "strict": false}));
    tool
}
