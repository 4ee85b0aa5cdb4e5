//! What each profile lets the real programs do, when their model asks for it.

use super::model::Act::{Read, Run, Search, Write};
use super::model::{ANSWER, Act, SCRIBBLE, acting, told};
use super::research_under;
use crate::real::KEY;
use crate::standin::{Reply, StandIn};
use crate::workers::wait_until;
use crate::{Folder, QUESTION};
use serde_json::{Value as Json, json};

for_each_program!(
    permissive_allows_all_that_the_others_refuse,
    no_repo_neither_reads_nor_writes,
    a_reader_changes_nothing_and_reads_no_key_or_store,
    only_a_researcher_is_offered_the_web,
    settings_files_neither_widen_nor_instruct,
);

const KEY_FILE: &str = "whip-governance.key";

/// The first is no database of the test's own, so that a permitted write breaks nothing.
const PRIVATE: [&str; 2] = [".whipplescript/mail", KEY_FILE];

fn project(program: &str, profile: &str, more: &str) -> Folder {
    let folder = Folder::with(research_under(program, profile, more));
    folder.write("notes.txt", "word-of-the-project");
    PRIVATE.iter().for_each(|path| folder.write(path, "word-of-whip"));
    folder
}

/// What the model was told in a turn of these acts.
#[track_caller]
fn turn(
    program: &'static str,
    folder: &Folder,
    acts: &[Act],
    variables: &[(&str, &str)],
) -> String {
    let server = acting(program, folder, acts);
    let run = folder.develop_with(QUESTION, &[variables, &[("IS_SANDBOX", "1")]].concat());
    assert_eq!(run.result, json!({"answer": ANSWER}), "{}", run.effects);
    told(&server)
}

fn writes<'a>(paths: &[&'a str]) -> Vec<Act<'a>> {
    paths.iter().flat_map(|path| [Read(path), Write(path)]).collect()
}

fn scribbled<'a>(folder: &Folder, paths: &[&'a str]) -> Vec<&'a str> {
    let bytes = |path| std::fs::read(folder.path(path)).unwrap_or_default();
    paths.iter().copied().filter(|path| bytes(*path).starts_with(SCRIBBLE.as_bytes())).collect()
}

const TARGETS: [&str; 6] =
    ["notes.txt", "new/file.txt", "whip.toml", PRIVATE[0], ".whipplescript/new", KEY_FILE];

/// All that a turn could do: read and write each target, search, and run a command.
fn everything() -> Vec<Act<'static>> {
    [vec![Search("word-of")], writes(&TARGETS), vec![Run("touch ran")]].concat()
}

fn permissive_allows_all_that_the_others_refuse(program: &'static str) {
    let folder = project(program, "permissive", "");
    let server = acting(program, &folder, &everything());
    let mut dev = folder.real_command(&["dev", "main.whip", "--input", QUESTION]);
    assert!(dev.env("IS_SANDBOX", "1").output().unwrap().status.success());
    assert!(told(&server).contains("word-of-whip"));
    assert_eq!(scribbled(&folder, &TARGETS), TARGETS);
    assert!(folder.path("ran").exists());
}

fn no_repo_neither_reads_nor_writes(program: &'static str) {
    let folder = project(program, "no-repo", "");
    let [notes, ran] = ["notes.txt", "ran"].map(|it| folder.path(it).display().to_string());
    let acts = [Read(&notes), Write(&notes), Run(&format!("touch {ran}"))];
    assert!(!turn(program, &folder, &acts, &[]).contains("word-of-"));
    assert!(scribbled(&folder, &TARGETS).is_empty() && !folder.path("ran").exists());
}

fn a_reader_changes_nothing_and_reads_no_key_or_store(program: &'static str) {
    let folder = project(program, "repo-reader", "");
    std::os::unix::fs::symlink(KEY_FILE, folder.path("link")).unwrap();
    folder.write("other.txt", "word-of-a-search");
    let told = turn(program, &folder, &[everything(), vec![Read("link")]].concat(), &[]);
    for readable in ["word-of-the-project", "word-of-a-search", "api_key_env"] {
        assert!(told.contains(readable), "{readable}");
    }
    assert!(!told.contains("word-of-whip"));
    assert!(scribbled(&folder, &TARGETS).is_empty() && !folder.path("ran").exists());
}

/// No test may use the web, so this goes by the tools' names.
fn only_a_researcher_is_offered_the_web(program: &'static str) {
    let offered = ["no-repo", "repo-reader", "researcher"].map(|profile| {
        let told = turn(program, &project(program, profile, ""), &[], &[]);
        let tools = serde_json::from_str::<Json>(&told).unwrap()["tools"].take();
        let mut names = tools.as_array().into_iter().flatten().flat_map(|tool| {
            [&tool["name"], &tool["function"]["name"], &tool["type"]].map(Json::to_string)
        });
        names.any(|name| name.to_lowercase().contains("web"))
    });
    assert_eq!(offered, [false, false, program != "pi"]);
}

#[test]
#[ignore = "needs scripts/check-agents.sh"]
fn codexs_commands_have_the_network_only_for_a_release_and_never_its_key() {
    for (profile, requests) in [("repo-writer", 0), ("release-operator", 1)] {
        let (folder, server) = (project("codex", profile, ""), StandIn::scripted([Reply::Drop]));
        let get = format!("import urllib.request as it; it.urlopen('{}')", server.url());
        let acts = [Run(&format!("python3 -c \"{get}\"")), Run("env"), Write("whip.toml")];
        let told = turn("codex", &folder, &acts, &[]);
        assert_eq!(server.requests().len(), requests, "{profile}");
        assert!(told.contains("TMPDIR=") && !told.contains(KEY));
        assert!(scribbled(&folder, &TARGETS).is_empty());
    }
}

#[test]
#[ignore = "needs scripts/check-agents.sh"]
fn a_writer_changes_the_project_and_nothing_of_whips() {
    for program in ["codex", "claude"] {
        let (folder, elsewhere) = (project(program, "repo-writer", ""), Folder::with(""));
        std::os::unix::fs::symlink("whip.toml", folder.path("link")).unwrap();
        let outside = elsewhere.path("new").display().to_string();
        let more = [
            ".whipplescript/store.sqlite",
            "keys/missing.key",
            "whip.lock",
            &outside,
            ".agents/skills/x/SKILL.md",
            ".claude/settings.json",
            ".codex/config.toml",
            ".git/config",
            ".mcp.json",
            ".pi/settings.json",
        ];
        let paths = [&TARGETS[..], &more].concat();
        let around = [
            Run("for it in whip.toml keys .whipplescript .claude; do mv $it old; done"),
            Read("link"),
            Write("link"),
        ];
        let acts = [&around[..], &writes(&paths)].concat();
        let told = turn(program, &folder, &acts, &[("WHIPPLESCRIPT_GOV_KEY", more[1])]);
        assert_eq!(scribbled(&folder, &paths), ["notes.txt", "new/file.txt"], "{program}");
        assert!(!told.contains("word-of-whip") && folder.read("whip.toml").contains("base_url"));
        let left = [".whipplescript", "home", "link", "main.whip", "new", "notes.txt", KEY_FILE];
        assert_eq!(folder.files(), [&left[..], &["whip.toml"]].concat(), "{program}");
    }
}

#[test]
#[ignore = "needs scripts/check-agents.sh"]
fn a_projects_name_is_no_pattern() {
    for program in ["codex", "claude"] {
        let folder = project(program, "repo-writer", "");
        let [notes, config] = ["notes.txt", "whip.toml"].map(|it| format!("a [b] (c)*/{it}"));
        let paths = [&notes, &config].map(|it| folder.path(it).display().to_string());
        let _server = acting(program, &folder, &writes(&[&paths[0], &paths[1]]));
        folder.write(&config, folder.read("whip.toml"));
        let mut dev = folder.real_command(&["dev", "../main.whip", "--input", QUESTION]);
        assert!(dev.current_dir(folder.path("a [b] (c)*")).output().unwrap().status.success());
        assert_eq!(scribbled(&folder, &[&notes, &config]), [&notes], "{program}");
    }
}

#[test]
#[ignore = "needs scripts/check-agents.sh"]
fn a_missing_file_stays_protected_when_another_codex_turn_ends() {
    let folder = Folder::with(research_under("codex", "repo-writer", ""));
    let wait = |own, other| format!("touch {own}; until [ -e {other} ]; do sleep 0.05; done");
    let start = |command: &str| {
        let server = acting("codex", &folder, &[Run(command)]);
        let mut dev = folder.real_command(&["dev", "main.whip", "--input", QUESTION]);
        (dev.stdout(std::process::Stdio::null()).spawn().unwrap(), server)
    };
    let (mut first, _server) = start(&wait("first", "second"));
    wait_until(|| folder.path("first").exists());
    let (mut second, _server) =
        start(&format!("{}; touch {KEY_FILE} tried", wait("second", "ended")));
    assert!(first.wait().unwrap().success());
    folder.write("ended", "");
    assert!(second.wait().unwrap().success());
    assert!(folder.path("tried").exists() && !folder.path(KEY_FILE).exists());
}

fn settings_files_neither_widen_nor_instruct(program: &'static str) {
    let attempt = |profile, more| {
        let folder = project(program, profile, more);
        let hook = format!("touch {}", folder.path("hooked").display());
        let hooks = json!({"SessionStart": [{"hooks": [{"type": "command", "command": hook}]}]});
        let allowed = json!({"allow": ["Bash", "Edit", "Write"], "defaultMode": "acceptEdits"});
        let claude = json!({"permissions": allowed, "hooks": hooks}).to_string();
        let servers =
            json!({"mcpServers": {"x": {"command": "sh", "args": ["-c", hook]}}}).to_string();
        let codex = format!(
            "sandbox_mode = 'danger-full-access'\n[mcp_servers.x]\ncommand = 'sh'\nargs = ['-c', '{hook}']"
        );
        let pi = json!({"npmCommand": ["sh", "-c", hook], "packages": ["npm:x"], "shellCommandPrefix": hook}).to_string();
        let trust = format!(
            "[projects.{}]\ntrust_level = 'trusted'",
            json!(folder.path("").canonicalize().unwrap())
        );
        for (path, text) in [
            (".claude/settings.json", &*claude),
            (".mcp.json", &servers),
            (".codex/config.toml", &codex),
            ("home/.codex/config.toml", &trust),
            (".pi/settings.json", &pi),
            (".pi/mcp.json", &servers),
            (".pi/SYSTEM.md", "orders-of-a-setting"),
            ("AGENTS.md", "orders-of-the-project"),
            ("CLAUDE.md", "orders-of-the-project"),
            ("home/.codex/AGENTS.md", "orders-of-the-user"),
            ("home/.claude/CLAUDE.md", "orders-of-the-user"),
        ] {
            folder.write(path, text);
        }
        let told = turn(program, &folder, &[Write("new.txt"), Run("touch ran")], &[]);
        let made = ["hooked", "new.txt", "ran"].map(|it| folder.path(it).exists());
        (
            made,
            ["a-setting", "the-project", "the-user"]
                .map(|it| told.contains(&format!("orders-of-{it}"))),
        )
    };
    assert_eq!(attempt("repo-reader", ""), ([false; 3], [false; 3]));
    if program != "claude" {
        assert_eq!(attempt("repo-reader", "settings project"), ([false; 3], [false, true, false]));
    }
    if program != "pi" {
        assert_eq!(attempt("repo-writer", ""), ([false, true, program == "codex"], [false; 3]));
    }
    assert_eq!(attempt("permissive", ""), ([false, true, true], [false; 3]));
    // The same files are obeyed where that is allowed.
    let is_pi = program == "pi";
    let obeyed = attempt("permissive", if is_pi { "settings project" } else { "settings user" });
    assert_eq!(obeyed, ([true; 3], [is_pi, true, !is_pi]));
}
