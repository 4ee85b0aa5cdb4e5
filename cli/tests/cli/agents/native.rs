//! Turns of the real Codex, Claude Code and Pi, against a stand-in for their model servers.

use super::model::{ANSWER, Act, USAGE, acting, serving, told};
use super::research_under;
use crate::real::{KEY, research_by};
use crate::standin::{Reply, Response};
use crate::{Folder, QUESTION};
use serde_json::json;

for_each_program!(
    completes_a_turn,
    reports_a_failure,
    is_cancelled,
    reports_its_tokens,
    gives_no_part_of_an_answer_as_the_whole
);

fn completes_a_turn(program: &'static str) {
    let folder = Folder::with(research_under(program, "researcher", "skills [\"tides\"]"));
    let server = acting(program, &folder, &[]);
    folder.write("skills/tides/SKILL.md", "Think of the moon.");
    let run = folder.develop(QUESTION);
    assert_eq!(run.result, json!({"answer": ANSWER}), "{}", run.effects);
    assert!(folder.transcripts(&run.id).contains(ANSWER));
    let body = told(&server);
    assert!(body.contains("Research tides") && body.contains("Think of the moon."));
    let request = server.requests().into_iter().rfind(|it| it.method == "POST").unwrap();
    assert!(request.headers.values().any(|value| value.contains(KEY)));
}

fn reports_a_failure(program: &str) {
    let error = json!({"type": "error", "error": {"type": "invalid_request_error", "message": format!("no tides for {KEY}")}});
    let folder = Folder::with(research_by(program));
    let _server = serving(program, &folder, vec![Response::json(400, &error).into()]);
    folder.develop(QUESTION).assert_failed("provider_error", "no tides for");
}

fn is_cancelled(program: &str) {
    let folder = Folder::with(research_by(program));
    folder.cancel_a_turn(&serving(program, &folder, vec![Reply::Hang]));
}

fn reports_its_tokens(program: &'static str) {
    let counts = r#""{{ result.usage.input_tokens }} {{ result.usage.output_tokens }}""#;
    let source = research_under(program, "repo-reader", "").replace("result.text", counts);
    let folder = Folder::with(source);
    let _server = acting(program, &folder, &[Act::Read("main.whip")]);
    assert_eq!(
        folder.develop(QUESTION).result["answer"],
        format!("{} {}", 2 * USAGE.0, 2 * USAGE.1)
    );
}

fn gives_no_part_of_an_answer_as_the_whole(program: &'static str) {
    let folder = Folder::with(research_by(program));
    let acts = [
        Act::BreakOff("Let me see. "),
        Act::Read("x"),
        Act::BreakOff("Well. "),
        Act::BreakOff("So. "),
    ];
    let _server = acting(program, &folder, &acts);
    let run = folder.develop(QUESTION);
    match program {
        "claude" => assert_eq!(run.result["answer"], format!("Well. So. {ANSWER}")),
        "codex" => run.assert_failed("provider_error", "Incomplete response"),
        _ => run.assert_failed("cut_off", "cut off"),
    }
}

#[test]
#[ignore = "needs scripts/check-agents.sh"]
fn codex_fails_where_its_sandbox_cannot_start() {
    let folder = Folder::with(research_under("codex", "repo-reader", ""));
    let _server = acting("codex", &folder, &[Act::Read("main.whip")]);
    // Codex passes over one that is in the project, or whose help lacks these options.
    let tools = Folder::with("");
    let help = "[ \"$1\" = --help ] && exec echo --argv0 --perms --as-pid-1 --ro-bind-fd";
    tools.script("bwrap", &format!("#!/bin/sh\n{help}\necho 'bwrap: no namespaces' >&2; exit 1"));
    let path = format!("{}:{}", tools.path("").display(), std::env::var("PATH").unwrap());
    folder
        .develop_with(QUESTION, &[("PATH", &path)])
        .assert_failed("provider_error", "no namespaces");
}

#[test]
#[ignore = "needs scripts/check-agents.sh"]
fn codex_finds_and_renews_its_own_login() {
    let folder = Folder::with(research_by("codex"));
    let server = acting("codex", &folder, &[]);
    folder.write("home/.codex/auth.json", json!({"OPENAI_API_KEY": "sk-its-own"}).to_string());
    // A login writes the file as a renewal does. `base_url` would be refused beside `own_login`.
    let script = format!(
        r#"codex login status 2>&1 | grep -q 'API key' || exit
        echo sk-renewed | codex login --with-api-key
        first=$1; shift
        exec codex "$first" -c 'model_provider="own"' \
            -c 'model_providers.own={{name="own",base_url="{}",requires_openai_auth=true}}' "$@""#,
        server.url()
    );
    folder.write("codex.sh", script);
    let command = json!(["sh", folder.path("codex.sh")]);
    folder.write(
        "whip.toml",
        format!("[programs.codex]\nown_login = true\nmodel = 'stand-in'\ncommand = {command}"),
    );
    assert_eq!(folder.develop(QUESTION).result, json!({"answer": ANSWER}));
    assert_eq!(server.requests().last().unwrap().headers["authorization"], "Bearer sk-renewed");
    assert!(folder.read("home/.codex/auth.json").contains("sk-renewed"));
}
