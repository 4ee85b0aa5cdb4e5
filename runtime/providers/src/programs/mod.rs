//! Agents that are programs of their own: Codex, Claude Code, Pi, and any other command.

mod claude;
mod codex;
mod command;
mod pi;
mod placeholder;
mod process;
mod protection;
mod settings;

pub(crate) use settings::Programs;

use crate::authority::Authority;
use crate::call::{Call, Run};
use crate::config::SecretName;
use crate::environment::Environment;
use crate::provider::{Answer, Backend, Failure, Message, blocked};
use crate::schema::json_schema;
use placeholder::Placeholders;
use process::Launch;
use protection::Protection;
use serde_json::{Value as Json, json};
use settings::{Settings, Source};
use std::io;
use std::path::{Path, PathBuf};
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
    /// The provider's handle, which is also the name of the program's executable.
    fn name(&self) -> &'static str;

    /// Why this file of the program will not do, if that shows without running it.
    fn check(&self, _program: &Path) -> Result<(), String> {
        Ok(())
    }

    /// The other programs with which it reads files: for each a name, and its file or the remedy.
    fn helpers(&self, _: &Environment) -> Vec<(&'static str, Result<PathBuf, String>)> {
        vec![]
    }

    /// The arguments that hold it to these bounds, or why none can.
    fn arguments(&self, bounds: &Bounds, settings: &Settings) -> Result<Vec<String>, String>;

    /// Gives the program its server, its credential and the files that it needs.
    fn prepare(&self, turn: &mut Turn, launch: &mut Launch) -> io::Result<()>;

    /// Takes in one line of its output, and says whether that belongs in the transcript.
    fn read_event(&self, event: &Json, output: &mut TurnOutput) -> bool;
}

struct Bounds<'a> {
    authority: Authority,
    /// Which of its own settings files it reads.
    source: Source,
    protection: Protection,
    environment: &'a Environment,
}

/// What lasts as long as the run.
struct Turn<'a> {
    bounds: Bounds<'a>,
    settings: &'a Settings,
    key: Option<&'a str>,
    scratch: &'a Path,
    placeholders: Placeholders,
}

#[derive(Default)]
struct TurnOutput {
    /// The last thing that the agent said.
    last_message: String,
    /// What came before that, if it goes on from an answer that was cut off.
    beginning: String,
    /// How the program says that the turn ended.
    ending: Option<Result<(), Failure>>,
    /// The input and output tokens that the last line told of. The input counts cached ones.
    usage: (u64, u64),
}

impl TurnOutput {
    /// `inputs` are the fields of `usage` that add up to its input.
    fn count(&mut self, usage: &Json, inputs: &[&str], output: &str) {
        let add = |sum: u64, field: &&str| sum.saturating_add(usage[field].as_u64().unwrap_or(0));
        self.usage = (inputs.iter().fold(self.usage.0, add), add(self.usage.1, &output));
    }
}

struct Native<D>(D, Settings);

impl<D: Dialect> Native<D> {
    fn arguments<'a>(&self, call: &Call<'a>) -> Result<(Bounds<'a>, Vec<String>), String> {
        let (Self(dialect, settings), profile) = (self, call.profile());
        let refusal =
            |why| format!("{} cannot enforce the profile `{profile}`: {why}", dialect.name());
        let authority =
            Authority::of(profile).ok_or_else(|| refusal("it is not built in".into()))?;
        let (source, environment) = (Source::of(call), call.environment);
        let protection = Protection::new(&environment.places, authority).map_err(refusal)?;
        let bounds = Bounds { authority, source, protection, environment };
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
            _ => dialect.arguments(&bounds, settings),
        };
        Ok((bounds, arguments.map_err(refusal)?))
    }
}

impl<D: Dialect> Backend for Native<D> {
    fn secrets(&self) -> Vec<&SecretName> {
        self.1.secrets()
    }

    fn ready(&self, environment: &Environment) -> Result<String, String> {
        let Self(dialect, settings) = self;
        let program = settings.ready(dialect.name(), environment)?;
        dialect.check(&program)?;
        let credential = match &settings.api_key_env {
            Some(name) => format!("the key in {}", name.as_str()),
            None if settings.own_login => "its own login, which whip does not check".into(),
            None => return Err("it has no credential: give `api_key_env`, or `own_login`".into()),
        };
        Ok(format!("{}, with {credential}", program.display()))
    }

    fn parts(&self, environment: &Environment) -> Vec<(String, Result<String, String>)> {
        let part = |(name, file): (&str, Result<PathBuf, String>)| {
            (format!("{}.{name}", self.0.name()), file.map(|it| it.display().to_string()))
        };
        self.0.helpers(environment).into_iter().map(part).collect()
    }

    fn admits(&self, call: &Call) -> Result<(), Obstacle> {
        can_be_delegated(call)?;
        let (bounds, _) =
            self.arguments(call).map_err(|why| blocked(BlockCategory::Profile, why))?;
        let helpers = self.0.helpers(call.environment).into_iter();
        let lacks: Vec<_> = helpers.filter_map(|(_, file)| file.err()).collect();
        if bounds.authority.read && !lacks.is_empty() {
            return Err(blocked(BlockCategory::Provider, lacks.join("; ")));
        }
        Ok(())
    }

    fn run(&self, call: &Call, run: &Run) -> Result<Answer, Failure> {
        let (Self(dialect, settings), environment) = (self, call.environment);
        let (bounds, arguments) = self.arguments(call).map_err(not_started)?;
        let mut launch = settings.launch(dialect.name(), call).map_err(not_started)?;
        launch.arguments.extend(arguments);
        launch.stdin = prompt_text(call, &run.thread);

        let scratch = tempfile::tempdir().map_err(not_started)?;
        if !bounds.authority.read {
            // Each program tells its model something of its working folder, so that must be empty.
            launch.directory = scratch.path().join("empty");
            std::fs::create_dir(&launch.directory).map_err(not_started)?;
        }
        let key = settings.api_key_env.as_ref().and_then(|name| environment.secret(name).ok());
        let placeholders = Placeholders::default();
        let mut turn = Turn { bounds, settings, key, scratch: scratch.path(), placeholders };
        dialect.prepare(&mut turn, &mut launch).map_err(not_started)?;

        let mut output = TurnOutput::default();
        let exited = launch.supervise(run, |line| {
            let event = serde_json::from_slice(line);
            let text = || json!({"type": "stdout", "text": String::from_utf8_lossy(line).trim()});
            let event: Json = event.unwrap_or_else(|_| text());
            if dialect.read_event(&event, &mut output) {
                run.record(&event);
            }
            let (input_tokens, output_tokens) = std::mem::take(&mut output.usage);
            run.add_usage(input_tokens, output_tokens);
            Ok(())
        })?;
        match output.ending {
            Some(Err(failure)) => Err(failure),
            Some(Ok(())) => {
                exited.check().map(|()| Answer::Text(output.beginning + &output.last_message))
            }
            None => exited.check().and(Err(Failure::new(
                "invalid_output",
                format!("{} ended without reporting the end of its turn", dialect.name()),
            ))),
        }
    }
}

/// What the program reads on stdin. It always begins with a heading, since these programs take a
/// leading `/` for a command.
fn prompt_text(call: &Call, thread: &[Message]) -> String {
    let mut sections = vec![call.context()];
    if !thread.is_empty() {
        let lines: Vec<_> = thread.iter().map(|message| json!(message).to_string()).collect();
        sections.push(format!("# Our conversation so far\n\n{}", lines.join("\n")));
    }
    sections.push(format!("# Task\n\n{}", call.prompt()));
    if let Some(output) = call.output() {
        let schema = json_schema(call.job.program(), &output);
        let request = "End with a message that is only a JSON value of this JSON Schema:";
        sections.push(format!("# Answer\n\n{request}\n\n{schema}"));
    }
    sections.retain(|section| !section.is_empty());
    sections.join("\n\n")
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
