//! `pi --print --mode json`.

use super::settings::{Settings, Source};
use super::{Bounds, Dialect, Launch, Turn, TurnOutput, reported, words};
use crate::environment::Environment;
use crate::provider::Failure;
use serde_json::{Value as Json, json};
use std::io;
use std::path::{Path, PathBuf};

const BASE_FLAGS: &str = "--print --mode json --no-session --offline";

const WITHOUT_EXTRAS: &str = "--no-extensions --no-skills --no-prompt-templates --no-themes";

/// Where it keeps its settings, its logins and its list of servers.
const HOME_VARIABLE: &str = "PI_CODING_AGENT_DIR";

/// Its tools that run another program, with that program's package and the names it goes by.
const HELPERS: [(&str, &str, &[&str]); 2] =
    [("grep", "ripgrep", &["rg"]), ("find", "fd", &["fd", "fdfind"])];

/// These events stay out of the transcript. Each repeats a part of some `message_end`, and a part
/// may hold half of a secret, which could not be scrubbed.
const PARTIAL_EVENTS: [&str; 5] =
    ["message_start", "message_update", "tool_execution_update", "turn_end", "agent_end"];

pub(super) struct Pi;

impl Dialect for Pi {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn check(&self, program: &Path) -> Result<(), String> {
        let file = program.canonicalize().unwrap_or_default();
        if file.iter().any(|part| part == "@mariozechner") {
            return Err("this Pi obeys a project's settings unasked; in its place, install \
                @earendil-works/pi-coding-agent"
                .into());
        }
        Ok(())
    }

    fn helpers(&self, environment: &Environment) -> Vec<(&'static str, Result<PathBuf, String>)> {
        let helper = |(tool, package, names): (_, &str, &[&str])| {
            let downloaded = downloads(environment).map(|it| it.join(names[0]));
            let on_path = names.iter().find_map(|name| environment.find_program(name).ok());
            let lack = || format!("pi's `{tool}` needs `{}` on PATH: install {package}", names[0]);
            (tool, on_path.or(downloaded.filter(|it| it.is_file())).ok_or_else(lack))
        };
        HELPERS.map(helper).into()
    }

    fn arguments(&self, bounds: &Bounds, settings: &Settings) -> Result<Vec<String>, String> {
        let Bounds { authority, source, environment, .. } = *bounds;
        let has = |name| environment.places.work.join(".pi").join(name).exists();
        let tools = if authority.unbounded {
            "--tools read,grep,find,ls,edit,write,bash"
        } else if authority.write {
            return Err("it has no sandbox, and could write outside the working directory".into());
        } else if authority.read && has("commands") && !has("prompts") {
            return Err("it would rename .pi/commands to .pi/prompts; do that yourself".into());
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
        // A project's settings can name packages, and the command that installs them.
        let is_trusted = authority.unbounded && source != Source::None;
        let trust = if is_trusted { "--approve" } else { "--no-approve" };
        // Empty ones take the place of the user's SYSTEM.md and APPEND_SYSTEM.md.
        let prompts = ["--system-prompt", "", "--append-system-prompt", ""].map(String::from);
        let prompts = prompts.into_iter().filter(|_| !is_trusted);
        let model = settings.model.iter().flat_map(|model| ["--model".into(), model.clone()]);
        let chosen = [BASE_FLAGS, tools, trust].into_iter().chain(sources).flat_map(words);
        Ok(chosen.chain(prompts).chain(model).collect())
    }

    fn prepare(&self, turn: &mut Turn, launch: &mut Launch) -> io::Result<()> {
        let Turn { ref bounds, settings, key, scratch, .. } = *turn;
        let Bounds { authority, ref protection, environment, .. } = *bounds;
        if authority.read && !authority.unbounded {
            let guard = scratch.join("guard.js");
            std::fs::write(&guard, include_str!("pi_guard.js"))?;
            launch.arguments.extend(["--extension".into(), guard.display().to_string()]);
            // The worker's own variables, and so all its credentials, can be read in /proc.
            let hidden = protection.hidden.iter().map(|path| path.to_string_lossy());
            launch.set("WHIP_HIDDEN_PATHS", Json::from_iter(hidden.chain(["/proc".into()])));
        }
        launch.variables.extend(environment.for_child([HOME_VARIABLE]));
        launch.set("PI_TELEMETRY", 0);
        // Each vendor's key has a variable of its own, so the name is kept.
        let name = settings.api_key_env.as_ref().map(|name| name.as_str());
        name.zip(key).iter().for_each(|(name, key)| launch.set(name, key));
        if let Some(url) = &settings.base_url {
            let server = json!({
                "baseUrl": url.to_string(),
                "api": settings.api.unwrap_or_default(),
                "apiKey": name.map(|name| format!("${name}")),
                "models": [{"id": settings.model}],
            });
            let servers = json!({"providers": {"whip": server}});
            std::fs::write(scratch.join("models.json"), servers.to_string())?;
            if let Some(downloads) = downloads(environment) {
                std::os::unix::fs::symlink(downloads, scratch.join("bin"))?;
            }
            launch.set(HOME_VARIABLE, scratch.display());
            launch.arguments.extend(words("--provider whip"));
        }
        Ok(())
    }

    /// In this mode it exits 0 after an error too. It may also try again, so the last message counts.
    fn read_event(&self, event: &Json, output: &mut TurnOutput) -> bool {
        let message = &event["message"];
        let inputs = ["input", "cacheRead", "cacheWrite"];
        match event["type"].as_str() {
            Some("message_end") => output.count(&message["usage"], &inputs, "output"),
            Some("compaction_end") => output.count(&event["result"]["usage"], &inputs, "output"),
            _ => {}
        }
        if event["type"] == "message_end" && message["role"] == "assistant" {
            let parts = message["content"].as_array().into_iter().flatten();
            output.last_message = parts.filter_map(|part| part["text"].as_str()).collect();
            output.ending = match message["stopReason"].as_str() {
                Some("stop") => Some(Ok(())),
                Some("toolUse") => None,
                Some("length") => Some(Err(Failure::new("cut_off", "pi's answer was cut off"))),
                _ => Some(Err(reported(self.name(), &message["errorMessage"]))),
            };
        }
        !PARTIAL_EVENTS.iter().any(|kind| event["type"] == *kind)
    }
}

/// Where it has put the helpers that it fetched for the user's own sessions.
fn downloads(environment: &Environment) -> Option<PathBuf> {
    let folder = |variable| environment.variables.get(variable).map(PathBuf::from);
    Some(folder(HOME_VARIABLE).or_else(|| Some(folder("HOME")?.join(".pi/agent")))?.join("bin"))
}
