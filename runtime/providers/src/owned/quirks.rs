//! Corrections for local servers that report success when the model did not see the whole request.

use super::api::{End, ModelRequest, Reply, Style};
use super::client::Client;
use super::response::Received;
use crate::provider::Failure;
use serde_json::Value as Json;

/// The `server` header of llama.cpp's responses.
const LLAMA_SERVER: &str = "llama.cpp";

/// The `system_fingerprint` of Ollama's chat completions.
const OLLAMA_FINGERPRINT: &str = "fp_ollama";

/// Ollama never runs a model with a smaller context than this.
const MIN_CONTEXT_TOKENS: u64 = 256;

pub fn correct(
    client: &Client,
    request: &ModelRequest,
    received: &Received,
    reply: &mut Reply,
) -> Result<(), Failure> {
    if received.header("server") == Some(LLAMA_SERVER) {
        correct_llama(client, request, reply)
    } else if received.body["system_fingerprint"] == OLLAMA_FINGERPRINT {
        correct_ollama(client, request, reply)
    } else {
        Ok(())
    }
}

/// llama.cpp tells only when it is asked that it dropped the tools, or that the context was full.
fn correct_llama(
    client: &Client,
    request: &ModelRequest,
    reply: &mut Reply,
) -> Result<(), Failure> {
    let passed_over_tools = !request.tools.is_empty() && reply.calls.is_empty();
    // In the Responses style, llama.cpp calls an answer completed even if the context cut it short.
    let may_be_cut = client.endpoint.api == Style::Responses;
    if reply.end != End::Done || !(passed_over_tools || may_be_cut) {
        return Ok(());
    }
    let properties = client.get(&client.endpoint.base_url.beside_api("/props"))?;
    if passed_over_tools && properties["chat_template_caps"]["supports_tools"] == false {
        let summary = "the model's chat template has no place for tools, so it never saw them; \
            choose another model, or give llama-server a `--chat-template-file`";
        return Err(Failure::new("tools_unsupported", summary));
    }
    let context = properties["default_generation_settings"]["n_ctx"].as_u64().filter(|it| *it > 0);
    let used = reply.usage.input.saturating_add(reply.usage.output);
    if may_be_cut && context.is_some_and(|context| used >= context) {
        reply.end = End::ContextFull;
    }
    Ok(())
}

/// Ollama shortens a conversation that is past its context, and answers as if it had read it all.
fn correct_ollama(
    client: &Client,
    request: &ModelRequest,
    reply: &mut Reply,
) -> Result<(), Failure> {
    // Each word is at least one token, so fewer input tokens than words means that some were
    // dropped. The model's own messages are not counted, since a template may leave out parts of
    // them.
    let told = request.messages.iter().filter(|message| message["role"] != "assistant");
    let words =
        told.filter_map(|it| it["content"].as_str()).flat_map(str::split_whitespace).count();
    let has_dropped =
        words as u64 > reply.usage.input.max(MIN_CONTEXT_TOKENS) && reply.usage.input > 0;
    let used = reply.usage.input.saturating_add(reply.usage.output);
    if has_dropped
        || used >= MIN_CONTEXT_TOKENS && ollama_context_tokens(client)?.is_some_and(|it| used > it)
    {
        reply.end = End::ContextFull;
    }
    Ok(())
}

fn ollama_context_tokens(client: &Client) -> Result<Option<u64>, Failure> {
    let loaded = client.get(&client.endpoint.base_url.beside_api("/api/ps"))?;
    let model = &client.endpoint.model;
    let is_own = |it: &&Json| it["name"] == *model || it["name"] == format!("{model}:latest");
    let own = loaded["models"].as_array().and_then(|all| all.iter().find(is_own));
    Ok(own.and_then(|it| it["context_length"].as_u64()).filter(|length| *length > 0))
}
