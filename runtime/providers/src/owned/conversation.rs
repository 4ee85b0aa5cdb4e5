//! The loop: ask, run the tools that the model calls, and ask again until it answers.

use super::api::{End, Question, Reply};
use super::client::Client;
use super::compaction;
use super::format::Format;
use super::tools::Toolbox;
use crate::call::Call;
use crate::provider::{Answer, Failure, Message, ToolCall};
use serde_json::{Value as Json, json};

/// How many times a model is told what is wrong with its answer.
const REPAIRS: u32 = 2;

/// Of one reply. Each past them is answered with an error.
const MOST_CALLS: usize = 32;

const MISFIT: &str = "provider_output_validation";

pub fn hold(client: &Client, call: &Call, tools: &Toolbox) -> Result<Answer, Failure> {
    let mut offers = &tools.offers[..];
    let format_for = |offers: &[_]| {
        call.output().map(|ty| Format::new(client, call, ty, !offers.is_empty())).transpose()
    };
    let mut format = format_for(offers)?;
    let compacted = compaction::compact(client, call)?;
    let thread = compacted.as_ref().unwrap_or(&client.run.thread);
    let mut talk = Conversation { client, sent: vec![], said: vec![] };
    talk.sent = client.api.messages(&match offers.is_empty() {
        true => compaction::without_tools(thread),
        false => thread.clone(),
    });
    talk.tell(vec![Message::User { text: call.prompt().into() }]);

    let (most_rounds, mut repairs) = (client.endpoint.max_rounds.get(), 0);
    let mut has_called = false;
    for round in 1..=most_rounds {
        let described = format.as_ref().map(Format::description).unwrap_or_default();
        let reply = client.ask(&Question {
            instructions: [call.context(), described].join("\n\n").trim(),
            messages: &talk.sent,
            tools: offers,
            format: format.as_ref().and_then(Format::enforced),
        })?;
        talk.hear(&reply);
        let answer = match (reply.usable()?, &format) {
            (End::Paused, _) => continue,
            (End::Misfit, _) => Err(Failure::new(MISFIT, "the answer misses its schema")),
            // No one would hear their results.
            _ if !reply.calls.is_empty() && round == most_rounds => break,
            _ if !reply.calls.is_empty() => {
                talk.run_tools(tools, &reply.calls)?;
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
                let added = [compacted.unwrap_or_default(), talk.said].concat();
                client.run.extend_thread(&added, replaces);
                return Ok(answer);
            }
            Err(failure) if repairs == REPAIRS || round == most_rounds => return Err(failure),
            Err(Failure { summary, .. }) => {
                repairs += 1;
                // A first miss before any call may be a call that went wrong, so the tools stay.
                let is_last = !offers.is_empty() && (has_called || repairs == REPAIRS);
                let enforced = format_for(&[])?.filter(|it| is_last && it.enforced().is_some());
                let advice = enforced.as_ref().or(format.as_ref()).map(Format::description);
                let text = format!("Try again: {summary}.\n\n{}", advice.unwrap_or_default());
                talk.tell(vec![Message::User { text: text.trim_end().into() }]);
                if enforced.is_some() {
                    (format, offers) = (enforced, &[]);
                    let all = [&thread[..], &talk.said].concat();
                    talk.sent = client.api.messages(&compaction::without_tools(&all));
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
    said: Vec<Message>,
}

impl Conversation<'_> {
    fn tell(&mut self, messages: Vec<Message>) {
        for message in &messages {
            if let Message::User { text } = message {
                self.client.run.record(&json!({"type": "user", "text": text}));
            }
        }
        self.sent.extend(self.client.api.messages(&messages));
        self.said.extend(messages);
    }

    fn hear(&mut self, reply: &Reply) {
        self.client.run.record(&json!({
            "type": "assistant",
            "text": reply.text,
            "calls": reply.calls,
            "input_tokens": reply.usage.input,
            "output_tokens": reply.usage.output,
        }));
        let is_blank = reply.end == End::Done && reply.text.is_empty() && reply.calls.is_empty();
        if reply.end != End::Misfit && !is_blank {
            self.sent.extend(reply.messages.iter().cloned());
            self.said
                .push(Message::Assistant { text: reply.text.clone(), calls: reply.calls.clone() });
        }
    }

    /// One after another, since two may name one file.
    fn run_tools(&mut self, tools: &Toolbox, calls: &[ToolCall]) -> Result<(), Failure> {
        let mut results = vec![];
        for (number, call) in calls.iter().enumerate() {
            let result = match number < MOST_CALLS {
                true => tools.run(self.client, call)?,
                false => Err(format!("one reply may make at most {MOST_CALLS} calls")),
            };
            let (is_error, Ok(text) | Err(text)) = (result.is_err(), result);
            self.client.run.record(&json!({
                "type": "tool_result", "call_id": call.id, "text": text, "is_error": is_error,
            }));
            results.push(Message::Tool { call_id: call.id.clone(), text, is_error });
        }
        self.tell(results);
        Ok(())
    }
}
