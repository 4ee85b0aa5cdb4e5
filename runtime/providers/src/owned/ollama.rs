//! Ollama shortens a conversation that is past its context, and answers as if it had read it all.

use super::api::{End, Question, Reply};
use super::client::Client;
use crate::provider::Failure;
use serde_json::Value as Json;

/// The `system_fingerprint` of its chat completions.
pub const FINGERPRINT: &str = "fp_ollama";

/// No context is smaller, in tokens.
const LEAST_CONTEXT: u64 = 256;

pub fn correct(client: &Client, question: &Question, reply: &mut Reply) -> Result<(), Failure> {
    // A word is a token at least. A template may leave out parts of the model's own messages.
    let told = question.messages.iter().filter(|message| message["role"] != "assistant");
    let words =
        told.filter_map(|it| it["content"].as_str()).flat_map(str::split_whitespace).count();
    let has_dropped = words as u64 > reply.usage.input.max(LEAST_CONTEXT) && reply.usage.input > 0;
    let used = reply.usage.input.saturating_add(reply.usage.output);
    if has_dropped || used >= LEAST_CONTEXT && context(client)?.is_some_and(|it| used > it) {
        reply.end = End::ContextFull;
    }
    Ok(())
}

fn context(client: &Client) -> Result<Option<u64>, Failure> {
    let loaded = client.get(&client.endpoint.base_url.beside_api("/api/ps"))?;
    let model = &client.endpoint.model;
    let is_own = |it: &&Json| it["name"] == *model || it["name"] == format!("{model}:latest");
    let own = loaded["models"].as_array().and_then(|all| all.iter().find(is_own));
    Ok(own.and_then(|it| it["context_length"].as_u64()).filter(|length| *length > 0))
}
