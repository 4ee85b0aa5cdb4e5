//! What a provider is given: the call before it is claimed, and the run after.

use crate::environment::Environment;
use crate::job::Job;
use crate::link::Link;
use crate::provider::{Failure, Message};
use crate::secrets::Secrets;
use serde::Serialize;
use serde_json::Value as Json;
use whip_core::catalogue::input;
use whip_core::ir::Type;
use whip_core::value::Value;
use whip_core::{decode, document};

pub struct Call<'a> {
    pub job: &'a Job,
    pub environment: &'a Environment,
    /// The agent's, and then the turn's own.
    pub skills: Vec<Skill>,
}

#[derive(Serialize)]
pub struct Skill {
    pub name: String,
    pub text: String,
}

impl Call<'_> {
    /// A package's call has none.
    pub fn prompt(&self) -> &str {
        let of_turn = self.job.input_if().map(|turn: input::Tell| turn.prompt);
        of_turn.or_else(|| self.coercion().map(|it| it.prompt)).unwrap_or("")
    }

    fn coercion(&self) -> Option<input::Coerce<'_>> {
        self.job.input_if()
    }

    /// A coercion has no authority.
    pub fn profile(&self) -> &str {
        self.job.agent().map_or("no-repo", |agent| &agent.profile)
    }

    /// The type that the answer must have. With none it is any text.
    pub fn output(&self) -> Option<Type> {
        match self.job.agent() {
            Some(agent) => agent.options.get("returns").cloned().map(Type::Class),
            None if self.coercion().is_some_and(|it| it.form == "prompt") => None,
            None => Some(self.job.request().output.clone()),
        }
    }

    /// The skills, as instructions for a model. Empty with none.
    pub fn context(&self) -> String {
        let section = |Skill { name, text }: &Skill| format!("# Skill: {name}\n\n{text}");
        self.skills.iter().map(section).collect::<Vec<_>>().join("\n\n")
    }

    /// The JSON of a typed answer, which models often put in a fenced block.
    pub fn parse(&self, answer: &str) -> Result<Json, Failure> {
        let answer = answer.trim();
        let fenced = answer.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
        let text = fenced.map_or(answer, |inner| inner.strip_prefix("json").unwrap_or(inner));
        document::value(text).map_err(misfit)
    }

    pub fn fit(&self, output: &Type, answer: &Json) -> Result<Value, Failure> {
        decode::typed(self.job.program(), output, answer).map_err(misfit)
    }
}

pub(crate) fn misfit(why: impl std::fmt::Display) -> Failure {
    let summary = format!("the answer does not fit its declared type: {why}");
    Failure::new("provider_output_validation", summary)
}

/// All that leaves a run through this is scrubbed.
pub struct Run<'a> {
    pub(crate) link: &'a Link,
    pub(crate) secrets: &'a Secrets,
    /// The agent's earlier turns. Empty unless it continues its thread.
    pub thread: Vec<Message>,
}

impl Run<'_> {
    /// Whether the effect was cancelled or is overdue, or the worker is interrupted.
    pub fn is_stopped(&self) -> bool {
        self.link.stop().is_some()
    }

    /// Adds an entry to the transcript.
    pub fn record(&self, entry: &Json) {
        self.link.record(&self.secrets.scrub_json(entry));
    }

    /// Adds a small closing entry, even to a transcript that is full.
    pub fn record_last(&self, entry: &Json) {
        self.link.record_last(&self.secrets.scrub_json(entry));
    }

    /// Adds to the tokens that the run has cost. The input counts cached tokens too.
    pub fn add_usage(&self, input_tokens: u64, output_tokens: u64) {
        self.link.add_usage(input_tokens, output_tokens);
    }

    /// Says what the turn adds to its thread, if that is more than its prompt and its answer.
    /// With `replaces`, as after a compaction, the messages are the whole thread.
    pub fn extend_thread(&self, messages: &[Message], replaces: bool) {
        let kept = |message: &Message| {
            let scrub = |text: &String| self.scrub(text);
            let mut message = message.clone();
            match &mut message {
                Message::User { text } => *text = scrub(text),
                Message::Tool { text, call_id, .. } => {
                    (*text, *call_id) = (scrub(text), scrub(call_id))
                }
                Message::Assistant { text, calls } => {
                    *text = scrub(text);
                    for call in calls {
                        (call.id, call.name) = (scrub(&call.id), scrub(&call.name));
                        call.arguments = self.scrub_json(&call.arguments);
                    }
                }
            }
            serde_json::to_value(message).expect("a message is JSON")
        };
        self.link.extend_thread(messages.iter().map(kept).collect(), replaces);
    }

    /// For text that is about to be cut short, or to reach a log by another way.
    pub fn scrub(&self, text: &str) -> String {
        self.secrets.scrub(text)
    }

    pub fn scrub_json(&self, json: &Json) -> Json {
        self.secrets.scrub_json(json)
    }
}
