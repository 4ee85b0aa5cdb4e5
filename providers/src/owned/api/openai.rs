//! Chat completions.

use super::{Api, End, Endpoint, Offer, Question, Reply, arguments, message, string};
use crate::provider::{Message, ToolCall};
use crate::schema::{Demands, Ordered};
use serde_json::{Value as Json, json};

pub struct ChatCompletions;

impl Api for ChatCompletions {
    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }

    fn can_enforce(&self, demands: &Demands) -> bool {
        let Demands { is_open, depth, properties, literals, .. } = *demands;
        !is_open && depth <= 10 && properties <= 5000 && literals <= 1000
    }

    fn body(&self, endpoint: &Endpoint, question: &Question) -> Ordered {
        let Question { instructions, messages, tools, format } = *question;
        let (model, most) = (&*endpoint.model, endpoint.max_output_tokens);
        let system = (!instructions.is_empty()).then(|| message("system", instructions));
        let messages = system.iter().chain(messages).cloned().collect();
        let mut body =
            vec![("model", Ordered::plain(model)), ("messages", Ordered::Plain(messages))];
        body.extend(most.map(|most| ("max_completion_tokens", Ordered::plain(most.get()))));
        if !tools.is_empty() {
            body.push(("tools", Ordered::Array(tools.iter().map(tool).collect())));
        }
        body.extend(format.map(|schema| {
            let (name, strict) = (Ordered::plain("answer"), Ordered::plain(true));
            let format = [("name", name), ("strict", strict), ("schema", schema.clone())];
            ("response_format", tagged("json_schema", Ordered::object(format)))
        }));
        Ordered::object(body)
    }

    fn reply(&self, body: &Json) -> Result<Reply, String> {
        let (choice, usage) = (&body["choices"][0], &body["usage"]);
        let said = &choice["message"];
        let refusal = said["refusal"].as_str().filter(|refusal| !refusal.is_empty());
        let end = match (choice["finish_reason"].as_str(), refusal) {
            (Some("content_filter"), _) => End::Filtered,
            _ if !said.is_object() => return Err("it has no message".into()),
            (_, Some(refusal)) => End::Refused(refusal.into()),
            (Some("length"), _) => End::CutOff,
            (Some("stop" | "tool_calls"), _) => End::Done,
            _ => return Err(format!("its finish_reason is {}", choice["finish_reason"])),
        };
        let text = match &said["content"] {
            Json::Null => String::new(),
            content => string(content, "text as its content")?,
        };
        let calls: Vec<ToolCall> = match end {
            End::Done => {
                let listed = said["tool_calls"].as_array().into_iter().flatten();
                listed.map(call).collect::<Result<_, _>>()?
            }
            _ => vec![],
        };
        Ok(Reply {
            // A message needs content or calls, and an empty list of calls is refused.
            message: match calls.is_empty() {
                true => (!text.is_empty()).then(|| message("assistant", &text)),
                false => Some(said.clone()),
            },
            text,
            calls,
            end,
            input_tokens: usage["prompt_tokens"].as_u64().unwrap_or(0),
            output_tokens: usage["completion_tokens"].as_u64().unwrap_or(0),
        })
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
                let content = if *is_error { format!("Error: {text}") } else { text.clone() };
                Some(json!({"role": "tool", "tool_call_id": call_id, "content": content}))
            }
        };
        messages.iter().filter_map(own).collect()
    }
}

fn tagged(tag: &str, inner: Ordered) -> Ordered {
    Ordered::object([("type", Ordered::plain(tag)), (tag, inner)])
}

fn tool(Offer { name, description, parameters }: &Offer) -> Ordered {
    let function = [
        ("name", Ordered::plain(&**name)),
        ("description", Ordered::plain(&**description)),
        ("parameters", parameters.clone()),
    ];
    tagged("function", Ordered::object(function))
}

fn call(json: &Json) -> Result<ToolCall, String> {
    Ok(ToolCall {
        id: string(&json["id"], "id in a tool call")?,
        name: string(&json["function"]["name"], "name in a tool call")?,
        arguments: arguments(string(&json["function"]["arguments"], "arguments in a tool call")?),
    })
}
