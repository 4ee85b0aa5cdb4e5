//! `pi --print --mode json`.

use super::settings::{Settings, Source};
use super::{Bounds, Connection, Dialect, Heard, Launch, reported, words};
use crate::provider::Failure;
use serde_json::{Value as Json, json};
use std::io;
use std::path::Path;

const ALWAYS: &str = "--print --mode json --no-session --offline";

const WITHOUT_EXTRAS: &str = "--no-extensions --no-skills --no-prompt-templates --no-themes";

/// Where it keeps its settings, its logins and its list of servers.
const FOLDER: &str = "PI_CODING_AGENT_DIR";

/// Each repeats a part of some `message_end`, and a part may hold half of a secret.
const REPEATS: [&str; 5] =
    ["message_start", "message_update", "tool_execution_update", "turn_end", "agent_end"];

pub(super) struct Pi;

impl Dialect for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn arguments(&self, bounds: Bounds, settings: &Settings) -> Result<Vec<String>, String> {
        let Bounds { authority, source } = bounds;
        let tools = if authority.unbounded {
            "--tools read,grep,find,ls,edit,write,bash"
        } else if authority.write {
            return Err("it has no sandbox, and could write outside the working directory".into());
        } else if authority.read {
            "--tools read,grep,find,ls"
        } else {
            "--no-tools"
        };
        let (tools, sources) = match source {
            Source::None => (tools, [WITHOUT_EXTRAS, "--no-context-files"]),
            Source::Project => (tools, [WITHOUT_EXTRAS, ""]),
            Source::User if settings.base_url.is_some() => {
                return Err("`base_url` takes the place of what `settings user` asks for".into());
            }
            // A list of tools would shut out those of the user's extensions.
            Source::User => ("", ["", ""]),
        };
        let model = settings.model.iter().flat_map(|model| ["--model".into(), model.clone()]);
        Ok([ALWAYS, tools].into_iter().chain(sources).flat_map(words).chain(model).collect())
    }

    fn connect(&self, to: Connection, scratch: &Path, launch: &mut Launch) -> io::Result<()> {
        let Connection { settings, environment, key } = to;
        launch.variables.extend(environment.for_child([FOLDER]));
        launch.set("PI_TELEMETRY", 0);
        // Each vendor's key has a variable of its own, so the name is kept.
        let name = settings.api_key_env.as_ref().map(|name| name.as_str());
        name.zip(key).iter().for_each(|(name, key)| launch.set(name, key));
        if let Some(url) = &settings.base_url {
            let server = json!({
                "baseUrl": url.to_string(),
                "api": settings.api.unwrap_or_default(),
                "apiKey": name,
                "models": [{"id": settings.model}],
            });
            let servers = json!({"providers": {"whip": server}});
            std::fs::write(scratch.join("models.json"), servers.to_string())?;
            launch.set(FOLDER, scratch.display());
            launch.arguments.extend(words("--provider whip"));
        }
        Ok(())
    }

    /// In this mode it exits 0 after an error too. It may also try again, so the last message counts.
    fn hear(&self, event: &Json, heard: &mut Heard) -> bool {
        let message = &event["message"];
        if event["type"] == "message_end" && message["role"] == "assistant" {
            let parts = message["content"].as_array().into_iter().flatten();
            heard.said = parts.filter_map(|part| part["text"].as_str()).collect();
            heard.ending = match message["stopReason"].as_str() {
                Some("stop") => Some(Ok(())),
                Some("toolUse") => None,
                Some("length") => Some(Err(Failure::new("cut_off", "pi's answer was cut off"))),
                _ => Some(Err(reported(self.name(), &message["errorMessage"]))),
            };
        }
        !REPEATS.iter().any(|kind| event["type"] == *kind)
    }
}
