//! Agents that are programs of their own: Codex, Claude Code, Pi, and any other command.

mod brief;
mod claude;
mod codex;
mod command;
mod pi;
mod process;
mod settings;

pub(crate) use settings::Programs;

use crate::authority::Authority;
use crate::call::{Call, Run};
use crate::config::SecretName;
use crate::environment::Environment;
use crate::provider::{Answer, Failure, Provider, blocked};
use process::Launch;
use serde_json::{Value as Json, json};
use settings::{Settings, Source};
use std::io;
use std::path::Path;
use whip_core::state::{BlockCategory, Obstacle};

/// What an agent may list in `requires`. The runtime gives the first three to every program.
const FEATURES: [&str; 6] = [
    "session.resume",
    "session.fork",
    "turn.cancel",
    "skill.attach",
    "permission.policy",
    "model.select",
];

/// What differs between the programs that whip knows.
trait Dialect: Send + Sync {
    /// Its handle, and the name of its executable.
    fn name(&self) -> &'static str;

    /// The arguments that hold it to these bounds, or why none can.
    fn arguments(&self, bounds: Bounds, settings: &Settings) -> Result<Vec<String>, String>;

    /// Gives it its server and credential. `scratch` lasts as long as the run.
    fn connect(&self, to: Connection, scratch: &Path, launch: &mut Launch) -> io::Result<()>;

    /// Takes in one line of its output, and says whether that belongs in the transcript.
    fn hear(&self, event: &Json, heard: &mut Heard) -> bool;
}

#[derive(Clone, Copy)]
struct Bounds {
    authority: Authority,
    /// Which of its own settings files it reads.
    source: Source,
}

struct Connection<'a> {
    settings: &'a Settings,
    environment: &'a Environment,
    key: Option<&'a str>,
}

#[derive(Default)]
struct Heard {
    /// The last thing that the agent said.
    said: String,
    /// How the program says that the turn ended.
    ending: Option<Result<(), Failure>>,
}

struct Native<D>(D, Settings);

impl<D: Dialect> Native<D> {
    fn arguments(&self, call: &Call) -> Result<(Authority, Vec<String>), String> {
        let (Self(dialect, settings), profile) = (self, call.profile());
        let refusal =
            |why| format!("{} cannot enforce the profile `{profile}`: {why}", dialect.name());
        let authority =
            Authority::of(profile).ok_or_else(|| refusal("it is not built in".into()))?;
        let source = Source::of(call);
        let arguments = match source {
            Source::User if !authority.unbounded => {
                Err("`settings user` can give it more tools, and so needs `permissive`".into())
            }
            Source::Project if !authority.read => {
                Err("`settings project` needs a profile that may read the project".into())
            }
            _ if authority.read && !call.job.program().resources.grants.is_empty() => {
                Err("its own tools would not keep to the grants of this workflow's `invoke`".into())
            }
            _ => dialect.arguments(Bounds { authority, source }, settings),
        };
        Ok((authority, arguments.map_err(refusal)?))
    }
}

impl<D: Dialect> Provider for Native<D> {
    fn secrets(&self) -> Vec<&SecretName> {
        self.1.secrets()
    }

    fn ready(&self, environment: &Environment) -> Result<String, String> {
        let Self(dialect, settings) = self;
        let program = settings.ready(dialect.name(), environment)?;
        let credential = match &settings.api_key_env {
            Some(name) => format!("the key in {}", name.as_str()),
            None if settings.own_login => "its own login, which whip does not check".into(),
            None => return Err("it has no credential: give `api_key_env`, or `own_login`".into()),
        };
        Ok(format!("{}, with {credential}", program.display()))
    }

    fn admits(&self, call: &Call) -> Result<(), Obstacle> {
        can_be_delegated(call)?;
        self.arguments(call).map(drop).map_err(|why| blocked(BlockCategory::Profile, why))
    }

    fn run(&self, call: &Call, run: &Run) -> Result<Answer, Failure> {
        let (Self(dialect, settings), environment) = (self, call.environment);
        let (authority, arguments) = self.arguments(call).map_err(not_started)?;
        let mut launch = settings.launch(dialect.name(), call).map_err(not_started)?;
        launch.arguments.extend(arguments);
        launch.stdin = brief::text(call, &run.thread);

        let scratch = tempfile::tempdir().map_err(not_started)?;
        if !authority.read {
            // Each of them tells its model something of the folder that it runs in.
            launch.directory = scratch.path().join("empty");
            std::fs::create_dir(&launch.directory).map_err(not_started)?;
        }
        let key = settings.api_key_env.as_ref().and_then(|name| environment.secret(name).ok());
        let connection = Connection { settings, environment, key };
        dialect.connect(connection, scratch.path(), &mut launch).map_err(not_started)?;

        let mut heard = Heard::default();
        let exited = launch.supervise(run, &mut |line| {
            let event = serde_json::from_slice(line);
            let text = || json!({"type": "stdout", "text": String::from_utf8_lossy(line).trim()});
            let event: Json = event.unwrap_or_else(|_| text());
            if dialect.hear(&event, &mut heard) {
                run.record(&event);
            }
            Ok(())
        })?;
        match heard.ending {
            Some(Err(failure)) => Err(failure),
            Some(Ok(())) => exited.check().map(|()| Answer::Text(heard.said)),
            None => exited.check().and(Err(Failure::new(
                "invalid_output",
                format!("{} ended without reporting the end of its turn", dialect.name()),
            ))),
        }
    }
}

/// Refuses what only the runtime's own loop can give an agent.
fn can_be_delegated(call: &Call) -> Result<(), Obstacle> {
    let (Some(agent), name) = (call.job.agent(), call.job.handle()) else { return Ok(()) };
    let lack = match agent.requires.iter().find(|feature| !FEATURES.contains(&&***feature)) {
        Some(feature) => format!("the feature `{feature}` is not available through {name}"),
        None if !agent.tools.is_empty() => format!("{name} cannot call `tools`; `owned` can"),
        None if !call.job.grants().is_empty() => {
            format!("{name} cannot be held to `with access to`; `owned` can")
        }
        None => return Ok(()),
    };
    Err(blocked(BlockCategory::Capability, lack))
}

fn not_started(why: impl std::fmt::Display) -> Failure {
    Failure::new("not_started", format!("the program cannot start: {why}"))
}

/// The failure that a program reports, in its own words.
fn reported(name: &str, message: &Json) -> Failure {
    let message = message.as_str().unwrap_or("it gave no reason");
    Failure::new("provider_error", format!("{name} failed: {message}"))
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split_whitespace().map(String::from)
}
