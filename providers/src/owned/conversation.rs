//! The loop: ask, run the tools that the model calls, and ask again until it answers.

use super::api::{End, Question, Reply};
use super::client::Client;
use super::compaction;
use super::tools::Toolbox;
use crate::call::Call;
use crate::provider::{Answer, Failure, Message, ToolCall};
use crate::schema::{Ordered, Schema, plain_answer};
use serde_json::{Value as Json, json};
use whip_core::ir::Type;

/// How many times a model is told what is wrong with its answer.
const REPAIRS: u32 = 2;

/// Of one reply. Each past them is answered with an error.
const MOST_CALLS: usize = 32;

const MISFIT: &str = "provider_output_validation";

pub fn hold(client: &Client, call: &Call, tools: &Toolbox) -> Result<Answer, Failure> {
    let format = call.output().map(|ty| Format::new(client, call, ty)).transpose()?;
    let described = format.as_ref().filter(|it| !it.is_enforced).map(Format::description);
    let instructions = [call.context(), described.unwrap_or_default()].join("\n\n");
    let compacted = compaction::compact(client, call)?;
    let thread = compacted.as_ref().unwrap_or(&client.run.thread);
    let mut talk = Conversation { client, sent: vec![], said: vec![] };
    talk.sent = client.api.messages(&match tools.offers.is_empty() {
        true => compaction::without_tools(thread),
        false => thread.clone(),
    });
    talk.tell(vec![Message::User { text: call.prompt().into() }]);

    let (most_rounds, mut repairs) = (client.endpoint.max_rounds.get(), 0);
    for round in 1..=most_rounds {
        let reply = client.ask(&Question {
            instructions: instructions.trim(),
            messages: &talk.sent,
            tools: &tools.offers,
            format: format.as_ref().filter(|it| it.is_enforced).map(|it| &it.schema),
        })?;
        talk.hear(&reply);
        let answer = match (reply.usable()?, &format) {
            (End::Paused, _) => continue,
            (End::Misfit, _) => Err(Failure::new(MISFIT, "the answer misses its schema")),
            // No one would hear their results.
            _ if !reply.calls.is_empty() && round == most_rounds => break,
            _ if !reply.calls.is_empty() => {
                talk.run_tools(tools, &reply.calls)?;
                continue;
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
                let advice = format.as_ref().map(Format::description).unwrap_or_default();
                let text = format!("Try again: {summary}.\n\n{advice}");
                talk.tell(vec![Message::User { text }]);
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
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
        }));
        if let Some(message) = reply.message.as_ref().filter(|_| reply.end != End::Misfit) {
            self.sent.push(message.clone());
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

/// How a typed answer is asked for.
struct Format {
    ty: Type,
    schema: Ordered,
    /// By the endpoint, in its strict form. Otherwise the model is only told of it.
    is_enforced: bool,
}

impl Format {
    fn new(client: &Client, call: &Call, ty: Type) -> Result<Self, Failure> {
        let program = call.job.program();
        let unfit = |why| Failure::new("not_started", format!("the answer has no schema: {why}"));
        let strict = Schema::strict(program, &ty).map_err(unfit)?;
        let is_enforced = client.endpoint.strict && client.api.can_enforce(&strict.demands);
        let schema =
            if is_enforced { strict } else { Schema::plain(program, &ty).map_err(unfit)? };
        Ok(Self { ty, schema: schema.document, is_enforced })
    }

    fn description(&self) -> String {
        let schema = self.schema.text();
        format!(
            "Your final answer must be JSON that fits this JSON Schema, and nothing else:\n{schema}"
        )
    }

    fn read(&self, call: &Call, text: &str) -> Result<Answer, Failure> {
        let mut value = call.parse(text)?;
        if self.is_enforced {
            value =
                plain_answer(call.job.program(), &self.ty, value).map_err(crate::call::misfit)?;
        }
        call.fit(&self.ty, &value)?;
        Ok(Answer::Text(value.to_string()))
    }
}
