//! `owned`: our own bounded loop over a model endpoint. `docs/models.md` describes it.

mod api;
mod client;
mod compaction;
mod conversation;
mod faults;
mod tools;

use crate::call::{Call, Run};
use crate::config::{BaseUrl, SecretName};
use crate::environment::Environment;
use crate::provider::{Answer, Failure, Provider, blocked};
use api::Style;
use client::Client;
use serde::Deserialize;
use std::num::NonZero;
use tools::Toolbox;
use ureq::http::HeaderValue;
use whip_core::state::{BlockCategory, Obstacle};

/// Those that an agent's `requires` may list.
const FEATURES: [&str; 8] = [
    "context.compact",
    "context.auto_compact",
    "model.select",
    "session.fork",
    "session.resume",
    "skill.attach",
    "subagent.spawn",
    "turn.cancel",
];

/// One `[endpoints.HANDLE]` of the configuration.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Endpoint {
    api: Style,
    base_url: BaseUrl,
    model: String,
    api_key_env: Option<SecretName>,
    /// Whether the server is asked to enforce an answer's schema.
    #[serde(default = "yes")]
    strict: bool,
    max_output_tokens: Option<NonZero<u32>>,
    #[serde(default = "positive::<32>")]
    max_rounds: NonZero<u32>,
    #[serde(default = "number::<4>")]
    retries: u32,
    #[serde(default = "number::<500>")]
    retry_wait_ms: u32,
    #[serde(default = "positive::<600>")]
    request_timeout_seconds: NonZero<u32>,
    #[serde(default = "positive::<1800>")]
    timeout_seconds: NonZero<u32>,
    #[serde(default = "number::<262_144>")]
    thread_bytes: u32,
}

fn yes() -> bool {
    true
}

fn number<const N: u32>() -> u32 {
    N
}

fn positive<const N: u32>() -> NonZero<u32> {
    const { NonZero::new(N).unwrap() }
}

impl Endpoint {
    fn key<'a>(&self, environment: &'a Environment) -> Result<Option<&'a str>, String> {
        let Some(name) = &self.api_key_env else { return Ok(None) };
        match environment.secret(name)? {
            key if key.is_ascii() && HeaderValue::from_str(key).is_ok() => Ok(Some(key)),
            _ => Err(format!("{} holds a character that no API key has", name.as_str())),
        }
    }

    fn url(&self) -> String {
        format!("{}{}", self.base_url, self.api.api().path())
    }
}

impl Provider for Endpoint {
    fn secrets(&self) -> Vec<&SecretName> {
        self.api_key_env.iter().collect()
    }

    fn ready(&self, environment: &Environment) -> Result<String, String> {
        self.key(environment)?;
        client::tls(&self.url())?;
        Ok(format!("{} at {}", self.model, self.url()))
    }

    fn admits(&self, call: &Call) -> Result<(), Obstacle> {
        let mut required = call.job.agent().into_iter().flat_map(|agent| &agent.requires);
        if let Some(feature) = required.find(|feature| !FEATURES.contains(&&***feature)) {
            let detail = format!("a model endpoint does not have the feature `{feature}`");
            return Err(blocked(BlockCategory::Capability, detail));
        }
        Toolbox::of(call).map(drop).map_err(|detail| blocked(BlockCategory::Capability, detail))
    }

    fn run(&self, call: &Call, run: &Run) -> Result<Answer, Failure> {
        let not_started = |why: String| Failure::new("not_started", why);
        let key = self.key(call.environment).map_err(not_started)?;
        let client = Client::new(self, key, run).map_err(not_started)?;
        let answer = conversation::hold(&client, call, &Toolbox::of(call).map_err(not_started)?);
        client.record_usage();
        answer
    }
}
