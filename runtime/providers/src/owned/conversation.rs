//! The loop: ask, run the tools that the model calls, and ask again until it answers.

use super::api::{End, ModelRequest, Reply};
use super::client::Client;
use super::compaction;
use super::format::Format;
use super::tools::Toolbox;
use crate::call::Call;
use crate::provider::{Answer, Failure, Message, ToolCall};
use serde_json::{Value as Json, json};

/// How many times a model is told what is wrong with its answer.
const MAX_REPAIRS: u32 = 2;

/// The most tool calls that are run for one reply. Each further call is answered with an error.
const MAX_CALLS_PER_REPLY: usize = 32;

const SCHEMA_MISMATCH_CLASS: &str = "provider_output_validation";

pub fn run(client: &Client, call: &Call, tools: &Toolbox) -> Result<Answer, Failure> {
    let mut definitions = &tools.definitions[..];
    let format_for = |definitions: &[_]| {
        call.output().map(|ty| Format::new(client, call, ty, !definitions.is_empty())).transpose()
    };
    let mut format = format_for(definitions)?;
    let compacted = compaction::compact(client, call)?;
    let thread = compacted.as_ref().unwrap_or(&client.run.thread);
    let mut conversation = Conversation { client, sent: vec![], added: vec![] };
    conversation.sent = client.api.messages(&match definitions.is_empty() {
        true => compaction::without_tools(thread),
        false => thread.clone(),
    });
    conversation.add_messages(vec![Message::User { text: call.prompt().into() }]);

    let (most_rounds, mut repairs) = (client.endpoint.max_rounds.get(), 0);
    let mut has_called = false;
    for round in 1..=most_rounds {
        let described = format.as_ref().map(Format::description).unwrap_or_default();
        let reply = client.ask(&ModelRequest {
            instructions: [call.context(), described].join("\n\n").trim(),
            messages: &conversation.sent,
            tools: definitions,
            format: format.as_ref().and_then(Format::enforced),
        })?;
        conversation.add_reply(&reply);
        let answer = match (reply.usable()?, &format) {
            (End::Paused, _) => continue,
            (End::SchemaMismatch, _) => {
                Err(Failure::new(SCHEMA_MISMATCH_CLASS, "the answer misses its schema"))
            }
            // In the last round no request is left to carry the results, so the tools are not run.
            _ if !reply.calls.is_empty() && round == most_rounds => break,
            _ if !reply.calls.is_empty() => {
                conversation.run_tools(tools, &reply.calls)?;
                has_called = true;
                continue;
            }
            (_, None) if reply.text.trim().is_empty() => {
                let failure = Failure::new("empty_answer", "the model's answer is empty");
                // A model that has done its work may think that there is nothing to add.
                if has_called { Err(failure) } else { return Err(failure) }
            }
            (_, None) => Ok(Answer::Text(reply.text)),
            (_, Some(format)) => format.read(call, &reply.text),
        };
        match answer {
            Ok(answer) => {
                let replaces = compacted.is_some();
                let added = [compacted.unwrap_or_default(), conversation.added].concat();
                client.run.extend_thread(&added, replaces);
                return Ok(answer);
            }
            Err(failure) if repairs == MAX_REPAIRS || round == most_rounds => return Err(failure),
            Err(Failure { summary, .. }) => {
                repairs += 1;
                // A first bad answer before any tool call may be a malformed call, so the tools
                // stay on offer. After that they are withdrawn, so that the server can enforce the
                // schema.
                let is_last = !definitions.is_empty() && (has_called || repairs == MAX_REPAIRS);
                let enforced = format_for(&[])?.filter(|it| is_last && it.enforced().is_some());
                let advice = enforced.as_ref().or(format.as_ref()).map(Format::description);
                let text = format!("Try again: {summary}.\n\n{}", advice.unwrap_or_default());
                conversation.add_messages(vec![Message::User { text: text.trim_end().into() }]);
                if enforced.is_some() {
                    (format, definitions) = (enforced, &[]);
                    let all = [&thread[..], &conversation.added].concat();
                    conversation.sent = client.api.messages(&compaction::without_tools(&all));
                }
            }
        }
    }
    let summary = format!("the model gave no answer within `max_rounds` ({most_rounds})");
    Err(Failure::new("round_limit", summary))
}

struct Conversation<'a> {
    client: &'a Client<'a>,
    /// What each request holds, in the endpoint's own form.
    sent: Vec<Json>,
    /// This turn's part of the thread.
    added: Vec<Message>,
}

impl Conversation<'_> {
    fn add_messages(&mut self, messages: Vec<Message>) {
        for message in &messages {
            if let Message::User { text } = message {
                self.client.run.record(&json!({"type": "user", "text": text}));
            }
        }
        self.sent.extend(self.client.api.messages(&messages));
        self.added.extend(messages);
    }

    fn add_reply(&mut self, reply: &Reply) {
        self.client.run.record(&json!({
            "type": "assistant",
            "text": reply.text,
            "calls": reply.calls,
            "input_tokens": reply.usage.input,
            "output_tokens": reply.usage.output,
        }));
        let is_blank = reply.end == End::Done && reply.text.is_empty() && reply.calls.is_empty();
        if reply.end != End::SchemaMismatch && !is_blank {
            self.sent.extend(reply.messages.iter().cloned());
            self.added
                .push(Message::Assistant { text: reply.text.clone(), calls: reply.calls.clone() });
        }
    }

    /// Runs the calls one after another, since two may name the same file.
    fn run_tools(&mut self, tools: &Toolbox, calls: &[ToolCall]) -> Result<(), Failure> {
        let mut results = vec![];
        for (number, call) in calls.iter().enumerate() {
            let result = match number < MAX_CALLS_PER_REPLY {
                true => tools.run(self.client, call)?,
                false => Err(format!("one reply may make at most {MAX_CALLS_PER_REPLY} calls")),
            };
            let (is_error, Ok(text) | Err(text)) = (result.is_err(), result);
            self.client.run.record(&json!({
                "type": "tool_result", "call_id": call.id, "text": text, "is_error": is_error,
            }));
            results.push(Message::Tool { call_id: call.id.clone(), text, is_error });
        }
        self.add_messages(results);
        Ok(())
    }
}
