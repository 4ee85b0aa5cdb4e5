//! Any other program: it reads the request as JSON, and prints its answer.

use super::settings::{Settings, Source};
use super::{can_be_delegated, not_started};
use crate::authority::Authority;
use crate::call::{Call, Run};
use crate::config::SecretName;
use crate::environment::Environment;
use crate::provider::{Answer, Backend, Failure, blocked};
use crate::schema::json_schema;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use std::num::NonZero;
use whip_core::limits::TEXT_BYTES;
use whip_core::state::{BlockCategory, Obstacle};
use whip_core::{clock, document};

const NAME: &str = "command";
const REQUEST_VERSION: u32 = 1;

#[derive(Debug, Deserialize)]
#[serde(try_from = "Written")]
pub(super) struct Command {
    settings: Settings,
    /// The profiles that the operator says the command enforces. `permissive` needs no enforcing.
    profiles: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    command: Vec<String>,
    #[serde(default)]
    profiles: Vec<String>,
    #[serde(default)]
    pass_env: Vec<String>,
    #[serde(default)]
    secret_env: Vec<SecretName>,
    timeout_seconds: Option<NonZero<u64>>,
}

impl TryFrom<Written> for Command {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let Written { command, profiles, pass_env, secret_env, timeout_seconds } = written;
        if command.is_empty() {
            return Err("`command` names no program");
        }
        let settings =
            Settings { command, pass_env, secret_env, timeout_seconds, ..Settings::default() };
        Ok(Self { settings, profiles })
    }
}

impl Backend for Command {
    fn secrets(&self) -> Vec<&SecretName> {
        self.settings.secrets()
    }

    fn ready(&self, environment: &Environment) -> Result<String, String> {
        Ok(self.settings.ready(NAME, environment)?.display().to_string())
    }

    fn admits(&self, call: &Call) -> Result<(), Obstacle> {
        can_be_delegated(call)?;
        let profile = call.profile();
        if profile == "permissive" || self.profiles.iter().any(|listed| listed == profile) {
            return Ok(());
        }
        let advice = "if it does, list it in `profiles` of [programs.command]";
        let detail =
            format!("the command is not known to enforce the profile `{profile}`; {advice}");
        Err(blocked(BlockCategory::Profile, detail))
    }

    fn run(&self, call: &Call, run: &Run) -> Result<Answer, Failure> {
        let mut launch = self.settings.launch(NAME, call).map_err(not_started)?;
        launch.stdin = format!("{}\n", request(call, run));
        let mut printed = vec![];
        let exited = launch.supervise(run, |line| {
            printed.extend_from_slice(line);
            let fits = printed.len() <= TEXT_BYTES;
            fits.then_some(())
                .ok_or(whip_process::Error::OutputTooLarge { limit_bytes: TEXT_BYTES })
        })?;
        run.record(&json!({"type": "stdout", "text": String::from_utf8_lossy(&printed)}));
        exited.check()?;
        let answer = document::text(&printed).map_err(|why| {
            Failure::new("invalid_output", format!("in what the command printed, {why}"))
        })?;
        Ok(Answer::Text(answer.trim_end().into()))
    }
}

fn request(call: &Call, run: &Run) -> Json {
    let (job, program) = (call.job, call.job.program());
    json!({
        "request_version": REQUEST_VERSION,
        "kind": job.effect.request.kind,
        "target": job.effect.request.target,
        "instance_id": job.instance,
        "idempotency_key": job.key,
        "deadline": job.effect.request.deadline.map(clock::format),
        "prompt": call.prompt(),
        "skills": call.skills,
        "thread": run.thread,
        "profile": call.profile(),
        "authority": Authority::of(call.profile()),
        "grants": program.resources.grants,
        "settings": Source::of(call),
        "output_schema": call.output().map(|output| json_schema(program, &output)),
    })
}
