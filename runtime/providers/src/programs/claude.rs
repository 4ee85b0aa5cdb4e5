//! `claude --print --output-format stream-json`.

use super::settings::{Settings, Source};
use super::{Bounds, Dialect, Launch, Protection, Turn, TurnOutput, reported, words};
use serde_json::{Value as Json, json};
use std::io;
use std::path::PathBuf;

const BASE_FLAGS: &str = "--print --output-format stream-json --verbose --no-session-persistence
    --permission-prompts none";

/// Without the first, `@path` anywhere in a prompt sends that file, even with no tool to read it.
const SWITCH_VARIABLES: [&str; 5] = [
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
];

/// Claude Code's words when it asks its model to continue an answer that was cut off. Its `result`
/// then has only the last piece.
const CONTINUATION_PROMPT: &str = "Output token limit hit";

const ROOT_REFUSAL: &str = "it refuses that to root; run the worker as another user or, in a container, \
    set IS_SANDBOX=1 and list that variable in `pass_env`";

pub(super) struct Claude;

impl Dialect for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn arguments(&self, bounds: &Bounds, settings: &Settings) -> Result<Vec<String>, String> {
        let Bounds { authority, source, ref protection, environment } = *bounds;
        let passed = environment.for_child(settings.pass_env.iter().map(|it| &**it));
        let is_contained = passed.get("IS_SANDBOX").is_some_and(|it| it == "1");
        let permissions = if authority.unbounded {
            if rustix::process::getuid().is_root() && !is_contained {
                return Err(ROOT_REFUSAL.into());
            }
            "--permission-mode bypassPermissions"
        } else if authority.commands {
            return Err("its commands could write outside the working directory".into());
        } else if source != Source::None {
            return Err("its settings files can run hooks, and so need `permissive`".into());
        } else if authority.write {
            "--restricted --permission-mode acceptEdits --tools=Read,Glob,Grep,Edit,Write"
        } else if authority.read {
            "--restricted --permission-mode dontAsk --tools=Read,Glob,Grep"
        } else if authority.web {
            "--restricted --permission-mode dontAsk --tools=WebSearch,WebFetch
             --allowedTools=WebSearch,WebFetch"
        } else {
            "--restricted --permission-mode dontAsk --tools="
        };
        let sources = match source {
            Source::None => "--setting-sources= --strict-mcp-config --disable-slash-commands",
            Source::Project => "--setting-sources=project,local",
            Source::User => "--setting-sources=user,project,local",
        };
        let model = settings.model.iter().map(|model| format!("--model={model}"));
        let chosen = [BASE_FLAGS, permissions, sources].into_iter().flat_map(words);
        Ok(chosen.chain(model).chain(denials(protection)).collect())
    }

    fn prepare(&self, turn: &mut Turn, launch: &mut Launch) -> io::Result<()> {
        launch.variables.extend(turn.bounds.environment.for_child(["CLAUDE_CONFIG_DIR"]));
        SWITCH_VARIABLES.iter().for_each(|switch| launch.set(switch, 1));
        turn.key.iter().for_each(|key| launch.set("ANTHROPIC_API_KEY", key));
        turn.settings.base_url.iter().for_each(|url| launch.set("ANTHROPIC_BASE_URL", url));
        Ok(())
    }

    fn read_event(&self, event: &Json, output: &mut TurnOutput) -> bool {
        let parts = event["message"]["content"].as_array().into_iter().flatten();
        let text: String = parts.filter_map(|part| part["text"].as_str()).collect();
        let is_own = event["parent_tool_use_id"].is_null();
        if is_own && event["type"] == "assistant" {
            output.last_message += &text;
        } else if is_own && event["type"] == "user" {
            let last_message = std::mem::take(&mut output.last_message);
            match event["isSynthetic"] == true && text.starts_with(CONTINUATION_PROMPT) {
                true => output.beginning += &last_message,
                false => output.beginning.clear(),
            }
        } else if event["type"] == "result" {
            let inputs = ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
            for (_model, usage) in event["modelUsage"].as_object().into_iter().flatten() {
                output.count(usage, &inputs, "outputTokens");
            }
            // An error of the API comes with the subtype `success`.
            let succeeded = event["subtype"] == "success" && event["is_error"] == false;
            output.last_message = event["result"].as_str().unwrap_or_default().into();
            output.ending = Some(succeeded.then_some(()).ok_or_else(|| {
                let reasons = [&event["result"], &event["errors"][0], &event["subtype"]];
                let reason = reasons.into_iter().find(|it| it.is_string()).unwrap_or(&Json::Null);
                let mut failure = reported(self.name(), reason);
                failure
                    .fields
                    .extend(event["api_error_status"].as_i64().map(|it| ("http_status", it)));
                failure
            }));
        }
        true
    }
}

/// The argument that keeps its file tools from what is protected, if anything is.
fn denials(Protection { hidden, read_only, links, .. }: &Protection) -> Option<String> {
    // A rule has a pattern as in `.gitignore`, and an absolute one begins with two slashes.
    let rule = |tool: &str, path: &PathBuf| {
        let mut rule = format!("{tool}(/");
        for character in path.to_string_lossy().chars() {
            rule.extend(r"\*?[]() ".contains(character).then_some('\\'));
            rule.push(character);
        }
        rule + ")"
    };
    let edits = hidden.iter().chain(read_only).chain(links).map(|path| rule("Edit", path));
    let deny: Vec<_> = hidden.iter().map(|path| rule("Read", path)).chain(edits).collect();
    (!deny.is_empty()).then(|| format!("--settings={}", json!({"permissions": {"deny": deny}})))
}
