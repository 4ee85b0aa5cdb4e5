//! The `[programs.NAME]` tables of the configuration.

use super::command::Command;
use super::process::Launch;
use super::{Native, claude::Claude, codex::Codex, pi::Pi};
use crate::call::Call;
use crate::config::{BaseUrl, SecretName};
use crate::environment::Environment;
use crate::provider::Backend;
use serde::{Deserialize, Serialize};
use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

const DEFAULT_TIMEOUT_SECONDS: u64 = 1800;

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Programs {
    codex: Option<Checked<false>>,
    claude: Option<Checked<false>>,
    pi: Option<Checked<true>>,
    command: Option<Command>,
}

impl Programs {
    pub const HANDLES: [&str; 4] = ["codex", "claude", "pi", "command"];

    pub fn providers(self) -> impl Iterator<Item = (String, Box<dyn Backend>)> {
        let all: [Option<Box<dyn Backend>>; 4] = [
            self.codex.map(|it| Box::new(Native(Codex, it.0)) as _),
            self.claude.map(|it| Box::new(Native(Claude, it.0)) as _),
            self.pi.map(|it| Box::new(Native(Pi, it.0)) as _),
            self.command.map(|it| Box::new(it) as _),
        ];
        Self::HANDLES.into_iter().zip(all).filter_map(|(handle, it)| Some((handle.into(), it?)))
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Settings {
    /// The program, and arguments that go before whip's own.
    pub command: Vec<String>,
    pub model: Option<String>,
    pub base_url: Option<BaseUrl>,
    pub api: Option<Api>,
    pub api_key_env: Option<SecretName>,
    pub own_login: bool,
    pub pass_env: Vec<String>,
    pub secret_env: Vec<SecretName>,
    pub timeout_seconds: Option<NonZero<u64>>,
}

/// Pi's names for what a server speaks.
#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Api {
    #[default]
    OpenaiCompletions,
    OpenaiResponses,
    AnthropicMessages,
}

/// Settings whose keys agree with one another.
#[derive(Debug, Deserialize)]
#[serde(try_from = "Settings")]
struct Checked<const IS_PI: bool>(Settings);

impl<const IS_PI: bool> TryFrom<Settings> for Checked<IS_PI> {
    type Error = &'static str;

    fn try_from(settings: Settings) -> Result<Self, Self::Error> {
        let (has_url, has_key) = (settings.base_url.is_some(), settings.api_key_env.is_some());
        Err(if has_key && settings.own_login {
            "give `api_key_env` or `own_login`, and not both"
        } else if has_url && !has_key {
            "`base_url` needs `api_key_env`, so that no login of the program's goes to that server"
        } else if settings.api.is_some() && !(IS_PI && has_url) {
            "`api` is only for pi with a `base_url`"
        } else if IS_PI && has_url && settings.model.is_none() {
            "pi needs a `model` with a `base_url`"
        } else {
            return Ok(Self(settings));
        })
    }
}

impl Settings {
    pub fn secrets(&self) -> Vec<&SecretName> {
        self.api_key_env.iter().chain(&self.secret_env).collect()
    }

    /// The program's file, if that and every credential is there.
    pub fn ready(&self, name: &str, environment: &Environment) -> Result<PathBuf, String> {
        let program = environment.find_program(self.command.first().map_or(name, |it| it));
        let unset = self.secrets().into_iter().filter_map(|it| environment.secret(it).err());
        let lacks: Vec<_> = program.clone().err().into_iter().chain(unset).collect();
        if lacks.is_empty() { program } else { Err(lacks.join("; ")) }
    }

    pub fn launch(&self, name: &'static str, call: &Call) -> Result<Launch, String> {
        let environment = call.environment;
        let secrets = self.secret_env.iter().map(SecretName::as_str);
        let seconds = self.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, NonZero::get);
        Ok(Launch {
            name,
            program: self.ready(name, environment)?,
            arguments: self.command.iter().skip(1).cloned().collect(),
            variables: environment.for_child(self.pass_env.iter().map(|it| &**it).chain(secrets)),
            directory: environment.places.work.clone(),
            stdin: String::new(),
            timeout: match call.job.effect.request.deadline {
                // The worker enforces the effect's own deadline.
                Some(_) => Duration::MAX,
                None => Duration::from_secs(seconds),
            },
        })
    }
}

/// An agent's `settings`.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    None,
    Project,
    User,
}

impl Source {
    pub fn of(call: &Call) -> Self {
        match call.job.agent().and_then(|agent| agent.options.get("settings")).map(|it| &**it) {
            Some("project") => Self::Project,
            Some("user") => Self::User,
            _ => Self::None,
        }
    }
}
