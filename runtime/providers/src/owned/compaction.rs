//! Shortening a thread that has outgrown its endpoint's `thread_bytes`, as its agent says.

use super::api::ModelRequest;
use super::client::Client;
use crate::call::Call;
use crate::provider::{Failure, Message, ToolCall};
use serde_json::json;

const SUMMARIZE: &str = "Summarize this conversation for your own later use. Keep the tasks, \
    decisions, facts and file names that further work may need.";

/// Gives a shorter thread to go on with, or `None` if the run's own will do.
pub fn compact(client: &Client, call: &Call) -> Result<Option<Vec<Message>>, Failure> {
    let thread = &client.run.thread;
    let chosen = call.job.agent().and_then(|agent| agent.options.get("compaction"));
    let (way, bytes) = (chosen.map_or("summarize", |way| way), json!(thread).to_string().len());
    if thread.is_empty() || way == "none" || bytes <= client.endpoint.thread_bytes as usize {
        return Ok(None);
    }
    let shorter = match way {
        "hard_reset" => vec![],
        "tool_results" => thread.iter().cloned().map(without_result).collect(),
        _ => summary(client, thread)?,
    };
    client.run.record(&json!({"type": "compaction", "way": way, "messages": shorter.len()}));
    Ok(Some(shorter))
}

/// For a request that offers no tools, where an endpoint may refuse to hear of any. The calls and
/// their results become text, in messages whose roles alternate.
pub fn without_tools(thread: &[Message]) -> Vec<Message> {
    let words = |message: &Message| match message {
        Message::User { text } => vec![text.clone()],
        Message::Assistant { text, calls } => {
            let called = calls.iter().map(|ToolCall { id, name, arguments }| {
                format!("(Call {id}: I ran the tool {name} with {arguments}.)")
            });
            [text.clone()].into_iter().filter(|text| !text.is_empty()).chain(called).collect()
        }
        Message::Tool { call_id, text, is_error } => {
            let kind = if *is_error { "error" } else { "result" };
            vec![format!("The {kind} of call {call_id}:\n{text}")]
        }
    };
    let is_own = |message: &Message| matches!(message, Message::Assistant { .. });
    let joined = |group: &[Message]| {
        let text = group.iter().flat_map(words).collect::<Vec<_>>().join("\n\n");
        match is_own(&group[0]) {
            true => Message::Assistant { text, calls: vec![] },
            false => Message::User { text },
        }
    };
    thread.chunk_by(|one, next| is_own(one) == is_own(next)).map(joined).collect()
}

fn without_result(mut message: Message) -> Message {
    if let Message::Tool { text, .. } = &mut message {
        *text = "(This result is no longer kept.)".into();
    }
    message
}

fn summary(client: &Client, thread: &[Message]) -> Result<Vec<Message>, Failure> {
    let asked = [Message::User { text: format!("{SUMMARIZE}\n\n{}", json!(thread)) }];
    let messages = &client.api.messages(&asked);
    let reply =
        client.ask(&ModelRequest { instructions: "", messages, tools: &[], format: None })?;
    reply.usable()?;
    if reply.text.trim().is_empty() {
        return Err(Failure::new("malformed_response", "the summary of the thread is empty"));
    }
    let asked = Message::User { text: "Summarize our conversation so far.".into() };
    Ok(vec![asked, Message::Assistant { text: reply.text, calls: vec![] }])
}
