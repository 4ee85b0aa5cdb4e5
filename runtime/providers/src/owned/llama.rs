//! What llama.cpp's server leaves out of its answers, and tells only when it is asked.

use super::api::{End, Question, Reply, Style};
use super::client::Client;
use crate::provider::Failure;

/// The `server` header of its responses.
pub const SERVER: &str = "llama.cpp";

pub fn correct(client: &Client, question: &Question, reply: &mut Reply) -> Result<(), Failure> {
    let passed_over_tools = !question.tools.is_empty() && reply.calls.is_empty();
    // In this style it calls every answer completed.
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
