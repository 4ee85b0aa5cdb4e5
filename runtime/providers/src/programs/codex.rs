//! `codex exec --json`.

use super::settings::{Settings, Source};
use super::{Bounds, Dialect, Launch, Turn, TurnOutput, reported, words};
use serde_json::{Value as Json, json};
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

const KEY_VARIABLE: &str = "CODEX_API_KEY";

/// Where it keeps its settings, its login, and an `AGENTS.md` that no setting keeps it from sending.
const HOME_VARIABLE: &str = "CODEX_HOME";

const BASE_FLAGS: &str = r#"exec --json --ephemeral --skip-git-repo-check
    -c approval_policy="never"
    -c check_for_update_on_startup=false -c analytics.enabled=false -c feedback.enabled=false
    -c otel.metrics_exporter="none" -c shell_environment_policy.exclude=["CODEX_API_KEY"]
    --disable shell_snapshot --disable unbounded_connection_retries"#;

/// With `--strict-config`, a release that has dropped one of our settings refuses to run.
const WITHOUT_USER_SETTINGS: &str = "--ignore-user-config --ignore-rules --strict-config
    --disable plugins --disable apps --disable hooks --disable tool_suggest";

/// These flags turn off the tools that Codex's sandbox does not confine.
const WITHIN_SANDBOX: &str = "-c agents.enabled=false --disable multi_agent --disable goals
    --disable browser_use --disable computer_use --disable image_generation";

pub(super) struct Codex;

impl Dialect for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn arguments(&self, bounds: &Bounds, settings: &Settings) -> Result<Vec<String>, String> {
        let Bounds { authority, source, .. } = *bounds;
        let sandbox = match authority.unbounded {
            true => ["--sandbox".into(), "danger-full-access".into()],
            false => ["-c".into(), format!("permissions.whip={}", permissions(bounds)?)],
        };
        let web = if authority.web { "live" } else { "disabled" };
        let parts = [
            (true, BASE_FLAGS),
            (true, &format!("-c web_search=\"{web}\"")),
            (source != Source::User, WITHOUT_USER_SETTINGS),
            (source == Source::None, "-c project_doc_max_bytes=0"),
            (source == Source::None, "-c skills.include_instructions=false"),
            (!authority.unbounded, WITHIN_SANDBOX),
            (!authority.read, "--disable shell_tool --disable view_image"),
            (!authority.unbounded, r#"-c default_permissions="whip""#),
        ];
        let chosen = parts.into_iter().filter(|(applies, _)| *applies);
        let model = settings.model.iter().map(|model| format!("--model={model}"));
        Ok(chosen.flat_map(|(_, part)| words(part)).chain(sandbox).chain(model).collect())
    }

    fn prepare(&self, turn: &mut Turn, launch: &mut Launch) -> io::Result<()> {
        let Turn { bounds, settings, key, scratch, placeholders } = turn;
        launch.variables.extend(bounds.environment.for_child([HOME_VARIABLE]));
        launch.variables.extend(key.map(|key| (KEY_VARIABLE.into(), key.into())));
        let mut own_folder = |variable, name| {
            std::fs::create_dir(scratch.join(name))?;
            let users = launch.variables.remove(variable).map(PathBuf::from);
            launch.set(variable, scratch.join(name).display());
            io::Result::Ok(users)
        };
        // Its sandbox lets commands write to TMPDIR, which other programs share.
        own_folder("TMPDIR", "tmp")?;
        if bounds.source != Source::User {
            let usual =
                || Some(Path::new(bounds.environment.variables.get("HOME")?).join(".codex"));
            let users = own_folder(HOME_VARIABLE, "codex")?.or_else(usual);
            // Codex rewrites the file in place when it renews a login, so the link keeps the
            // user's own copy up to date.
            for users in users.iter().filter(|_| settings.own_login) {
                for name in ["auth.json", "auth.lock"] {
                    let file = bounds.environment.places.work.join(users).join(name);
                    std::os::unix::fs::symlink(file, scratch.join("codex").join(name))?;
                }
            }
        }
        for path in bounds.protection.in_work().filter(|_| bounds.authority.write) {
            let mut reached = bounds.protection.work.clone();
            for part in path {
                reached.push(part);
                placeholders.hold(reached.clone())?;
            }
        }
        if let Some(url) = &settings.base_url {
            let url = json!(url.to_string());
            let server = format!(r#"{{name="whip",base_url={url},env_key="{KEY_VARIABLE}"}}"#);
            launch.arguments.extend(words(r#"-c model_provider="whip" -c"#));
            launch.arguments.push(format!("model_providers.whip={server}"));
        }
        launch.arguments.push("-".into());
        Ok(())
    }

    fn read_event(&self, event: &Json, output: &mut TurnOutput) -> bool {
        let item = &event["item"];
        match event["type"].as_str() {
            Some("item.completed") if item["type"] == "agent_message" => {
                output.last_message = item["text"].as_str().unwrap_or_default().into();
            }
            // Where its sandbox cannot start, the model would answer without having seen a file.
            Some("item.completed") if item["status"] == "failed" => {
                let printed = &item["aggregated_output"];
                if printed.as_str().is_some_and(|it| it.starts_with("bwrap: ")) {
                    output.ending = Some(Err(reported("codex's sandbox", printed)));
                }
            }
            Some("turn.completed") => {
                output.count(&event["usage"], &["input_tokens"], "output_tokens");
                output.ending.get_or_insert(Ok(()));
            }
            Some("turn.failed") => {
                output.ending = Some(Err(reported(self.name(), &event["error"]["message"])));
            }
            _ => {}
        }
        true
    }
}

/// Its permission profile for these bounds, as a TOML table.
fn permissions(Bounds { authority, protection, .. }: &Bounds) -> Result<String, String> {
    if let Some(link) = protection.links.first() {
        let remedy = "put what it leads to in its place, or name that";
        return Err(format!("it could replace the link `{}`; {remedy}", link.display()));
    }
    let is_log = |path: &&Path| path.to_string_lossy().ends_with("-wal");
    if let Some(log) = protection.in_work().find(is_log).filter(|_| authority.write) {
        return Err(format!(
            "it cannot protect `{}`, which comes and goes; keep the store and the workspace in \
             .whipplescript, or outside the working directory",
            log.display()
        ));
    }
    let own = if authority.write { "write" } else { "read" };
    // Paths in the project are given from there, so that its own may hold any character.
    let mut inside = BTreeMap::from([(Path::new("."), own)]);
    // Even with no shell, a patch that is refused tells whether a file has some line.
    let root = Path::new(if authority.read { ":root" } else { ":minimal" });
    let mut outside = BTreeMap::from([(root, "read"), (Path::new(":tmpdir"), own)]);
    // A folder with an entry of its own cannot be renamed, to make way for another file.
    let folders = protection.in_work().flat_map(|path| path.ancestors().skip(1));
    inside.extend(folders.filter(|it| authority.write && *it != Path::new("")).map(|it| (it, own)));
    for (paths, access) in [(&protection.read_only, "read"), (&protection.hidden, "deny")] {
        for path in paths {
            match path.strip_prefix(&protection.work) {
                Ok(path) => inside.insert(path, access),
                Err(_) => outside.insert(path, access),
            };
        }
    }
    let table = |entries: BTreeMap<&Path, &str>| {
        let entry = |(path, access): (&Path, &str)| match path.to_str() {
            Some(text) if !text.contains(['*', '?', '[', ']']) => {
                Ok(format!(r#"{}="{access}""#, json!(text)))
            }
            _ => Err(format!("it would take `{}` for a pattern; rename that", path.display())),
        };
        entries.into_iter().map(entry).collect::<Result<Vec<_>, _>>().map(|all| all.join(","))
    };
    let (inside, outside, network) = (table(inside)?, table(outside)?, authority.commands);
    let files = format!(r#"{{{outside},":workspace_roots"={{{inside}}}}}"#);
    Ok(format!("{{filesystem={files},network={{enabled={network}}}}}"))
}
