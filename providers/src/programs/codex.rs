//! `codex exec --json`.

use super::settings::{Settings, Source};
use super::{Bounds, Connection, Dialect, Heard, Launch, reported, words};
use serde_json::{Value as Json, json};
use std::io;
use std::path::Path;

const KEY: &str = "CODEX_API_KEY";

const ALWAYS: &str = r#"exec --json --ephemeral --skip-git-repo-check
    -c approval_policy="never"
    -c check_for_update_on_startup=false -c analytics.enabled=false -c feedback.enabled=false
    -c otel.metrics_exporter="none" -c shell_environment_policy.exclude=["CODEX_API_KEY"]
    --disable shell_snapshot --disable unbounded_connection_retries"#;

/// With `--strict-config`, a release that has dropped one of our settings refuses to run.
const WITHOUT_USER_SETTINGS: &str = "--ignore-user-config --ignore-rules --strict-config
    --disable plugins --disable apps --disable hooks --disable tool_suggest";

/// Its tools that the sandbox does not hold.
const WITHIN_SANDBOX: &str = "-c agents.enabled=false --disable multi_agent --disable goals
    --disable browser_use --disable computer_use --disable image_generation";

pub(super) struct Codex;

impl Dialect for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn arguments(&self, bounds: Bounds, settings: &Settings) -> Result<Vec<String>, String> {
        let Bounds { authority, source } = bounds;
        let sandbox = match (authority.unbounded, authority.write) {
            (true, _) => "danger-full-access",
            (_, true) => "workspace-write -c sandbox_workspace_write.exclude_slash_tmp=true",
            _ => "read-only",
        };
        let web = if authority.web { "live" } else { "disabled" };
        let parts = [
            (true, ALWAYS),
            (true, &format!("--sandbox {sandbox} -c web_search=\"{web}\"")),
            (source != Source::User, WITHOUT_USER_SETTINGS),
            (source == Source::None, "-c project_doc_max_bytes=0"),
            (source == Source::None, "-c skills.include_instructions=false"),
            (!authority.unbounded, WITHIN_SANDBOX),
            (!authority.read, "--disable shell_tool --disable view_image"),
            (authority.commands, "-c sandbox_workspace_write.network_access=true"),
        ];
        let chosen = parts.into_iter().filter(|(applies, _)| *applies);
        let model = settings.model.iter().map(|model| format!("--model={model}"));
        Ok(chosen.flat_map(|(_, part)| words(part)).chain(model).collect())
    }

    fn connect(&self, to: Connection, scratch: &Path, launch: &mut Launch) -> io::Result<()> {
        launch.variables.extend(to.environment.for_child(["CODEX_HOME"]));
        launch.variables.extend(to.key.map(|key| (KEY.into(), key.into())));
        // Its sandbox lets commands write to TMPDIR, which other programs share.
        launch.set("TMPDIR", scratch.display());
        if let Some(url) = &to.settings.base_url {
            let url = json!(url.to_string());
            let server = format!(r#"{{name="whip",base_url={url},env_key="{KEY}"}}"#);
            launch.arguments.extend(words(r#"-c model_provider="whip" -c"#));
            launch.arguments.push(format!("model_providers.whip={server}"));
        }
        launch.arguments.push("-".into());
        Ok(())
    }

    fn hear(&self, event: &Json, heard: &mut Heard) -> bool {
        let item = &event["item"];
        match event["type"].as_str() {
            Some("item.completed") if item["type"] == "agent_message" => {
                heard.said = item["text"].as_str().unwrap_or_default().into();
            }
            Some("turn.completed") => heard.ending = Some(Ok(())),
            Some("turn.failed") => {
                heard.ending = Some(Err(reported(self.name(), &event["error"]["message"])));
            }
            _ => {}
        }
        true
    }
}
