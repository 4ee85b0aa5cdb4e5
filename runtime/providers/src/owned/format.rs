//! How a typed answer is asked for, and read.

use super::client::Client;
use crate::call::{Call, misfit};
use crate::provider::{Answer, Failure};
use crate::schema::{Ordered, Schema, plain_answer};
use whip_core::ir::Type;

pub struct Format {
    ty: Type,
    schema: Ordered,
    /// Whether the endpoint enforces the schema, which is then in its strict form.
    is_enforced: bool,
}

impl Format {
    /// The schema is never enforced beside tools: a server's grammar holds from the first token, and
    /// would leave the model no way to call one.
    pub fn new(client: &Client, call: &Call, ty: Type, has_tools: bool) -> Result<Self, Failure> {
        let program = call.job.program();
        let unfit = |why| Failure::new("not_started", format!("the answer has no schema: {why}"));
        let strict = Schema::strict(program, &ty).map_err(unfit)?;
        let is_enforced =
            !has_tools && client.endpoint.strict && client.api.can_enforce(&strict.demands);
        let schema =
            if is_enforced { strict } else { Schema::plain(program, &ty).map_err(unfit)? };
        Ok(Self { ty, schema: schema.document, is_enforced })
    }

    pub fn enforced(&self) -> Option<&Ordered> {
        self.is_enforced.then_some(&self.schema)
    }

    /// The schema in words for the prompt. It is sent even when it is enforced, since a server may
    /// only turn it into a grammar that the model never sees, or drop it.
    pub fn description(&self) -> String {
        let schema = self.schema.text();
        format!(
            "Your final answer must be JSON that fits this JSON Schema, and nothing else:\n{schema}"
        )
    }

    pub fn read(&self, call: &Call, text: &str) -> Result<Answer, Failure> {
        // Where a chat template opens the reasoning, only its end is in the answer.
        let after_thinking = |failure| call.parse(text.split_once("</think>").ok_or(failure)?.1);
        let mut value = call.parse(text).or_else(after_thinking)?;
        if self.is_enforced {
            value = plain_answer(call.job.program(), &self.ty, value).map_err(misfit)?;
        }
        call.fit(&self.ty, &value)?;
        Ok(Answer::Text(value.to_string()))
    }
}
