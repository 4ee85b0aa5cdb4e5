//! `owned`: our own bounded loop over a model endpoint. `docs/operator/models.md` describes it.

mod api;
mod client;
mod compaction;
mod conversation;
mod extras;
mod faults;
mod format;
mod quirks;
mod response;
mod route;
mod socket;
mod tools;

use crate::call::{Call, Run};
use crate::config::{EndpointUrl, SecretName};
use crate::environment::Environment;
use crate::provider::{Answer, Backend, Failure, blocked};
use api::Style;
use client::Client;
use extras::{ExtraBody, Headers};
use route::Route;
use serde::Deserialize;
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU32};
use tools::Toolbox;
use ureq::http::HeaderMap;
use whip_core::state::{BlockCategory, Obstacle};

/// The features that an agent's `requires` may list.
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
    base_url: EndpointUrl,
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
    #[serde(default = "positive::<64>")]
    concurrency: NonZero<u32>,
    stream: Option<bool>,
    #[serde(default)]
    extra_body: ExtraBody,
    #[serde(default)]
    headers: Headers,
    /// How many requests are waiting for this endpoint's answer.
    #[serde(skip)]
    in_flight: AtomicU32,
    /// Set once the server has refused `max_tokens` and asked for `max_completion_tokens`.
    #[serde(skip)]
    refuses_max_tokens: AtomicBool,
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
    fn all_headers(&self, environment: &Environment) -> Result<HeaderMap, String> {
        let key = self.api_key_env.as_ref().map(|name| extras::credential(name, environment));
        let mut headers = HeaderMap::new();
        let own = self.api.api().headers(key.transpose()?);
        for (name, value) in own.into_iter().chain([("content-type", "application/json".into())]) {
            headers.insert(name, value.parse().expect("the key was checked"));
        }
        self.headers.add_to(&mut headers, environment).map(|()| headers)
    }

    /// Anthropic wants a long answer streamed. OpenAI lets only some accounts stream some models.
    fn streams(&self) -> bool {
        self.stream.unwrap_or(self.api == Style::Anthropic)
    }
}

impl Backend for Endpoint {
    fn secrets(&self) -> Vec<&SecretName> {
        self.api_key_env.iter().chain(self.headers.secrets()).collect()
    }

    fn ready(&self, environment: &Environment) -> Result<String, String> {
        self.all_headers(environment)?;
        let proxy = Route::to(self, environment)?.proxy;
        let through = proxy.map(|(name, _)| format!(", through {name}")).unwrap_or_default();
        Ok(format!("{} at {}{}{through}", self.model, self.base_url.base, self.api.api().path()))
    }

    fn concurrency(&self) -> Option<NonZero<u32>> {
        Some(self.concurrency)
    }

    fn admits(&self, call: &Call) -> Result<(), Obstacle> {
        let mut required = call.job.agent().into_iter().flat_map(|agent| &agent.requires);
        if let Some(feature) = required.find(|feature| !FEATURES.contains(&&***feature)) {
            let detail = format!("a model endpoint does not have the feature `{feature}`");
            return Err(blocked(BlockCategory::Capability, detail));
        }
        let lacks = |detail| blocked(BlockCategory::Capability, detail);
        let has_tools = !Toolbox::of(call).map_err(lacks)?.definitions.is_empty();
        match self.extra_body.field_that_blocks_tools().filter(|_| has_tools) {
            Some(field) => Err(lacks(format!(
                "`{field}` in the endpoint's `extra_body` would keep the model from its tools"
            ))),
            None => Ok(()),
        }
    }

    fn run(&self, call: &Call, run: &Run) -> Result<Answer, Failure> {
        let not_started = |why: String| Failure::new("not_started", why);
        let client = Client::new(self, call.environment, run).map_err(not_started)?;
        let answer = conversation::run(&client, call, &Toolbox::of(call).map_err(not_started)?);
        client.record_usage();
        answer
    }
}
