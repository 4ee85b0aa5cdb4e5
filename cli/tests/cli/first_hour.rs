//! `init`, `explain`, `graph`, completions and the tutorial.

use crate::WHIP;
use crate::{Folder, Ran, column};
use assert_cmd::Command;
use serde_json::json;
use std::collections::BTreeSet;
use std::path::Path;

/// Whether `line` is `pattern`, in which `…` stands for any text.
fn fits(line: &str, pattern: &str) -> bool {
    match pattern.split_once('…') {
        None => line == pattern,
        Some((start, more)) => line.strip_prefix(start).is_some_and(|rest| {
            (0..=rest.len()).filter_map(|at| rest.get(at..)).any(|tail| fits(tail, more))
        }),
    }
}

#[test]
fn the_tutorial_prints_what_it_says() {
    const NEXT: &str = "@@ next block";
    let (mut script, mut expected) = (String::from("set -e; exec 2>&1\n"), vec![]);
    for block in
        include_str!("../../../docs/workflow-author/tutorial.md").split("```").skip(1).step_by(2)
    {
        match block.split_once('\n').unwrap() {
            ("sh", commands) => script += &format!("{commands}echo {NEXT}\n"),
            ("text", lines) => expected.push(lines),
            (kind, _) => panic!("a `{kind}` block would go unchecked"),
        }
    }
    let folder = Folder::with("");
    let binaries = Path::new(WHIP).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut shell = Command::new("sh");
    let ran = Ran::of(
        shell.current_dir(folder.path("")).env_clear().env("PATH", path).args(["-c", &script]),
    );
    assert_eq!(ran.code, 0, "{}", ran.stdout);
    let printed: Vec<_> = ran.stdout.split_terminator(&format!("{NEXT}\n")).collect();
    assert_eq!(printed.len(), expected.len());
    for (printed, expected) in printed.into_iter().zip(expected) {
        let mut lines = printed.lines();
        for pattern in expected.lines() {
            assert!(lines.any(|line| fits(line, pattern)), "no `{pattern}` in:\n{printed}");
        }
    }
}

#[test]
fn init_overwrites_nothing() {
    let folder = Folder::with("mine");
    folder.whip(&["init"]).assert_fails(1, "`./main.whip` exists");
    assert_eq!(
        (folder.files(), folder.read("main.whip")),
        (vec!["main.whip".into()], "mine".into())
    );
    folder.whip(&["init", "main.whip"]).assert_fails(1, "cannot make `main.whip`");

    assert_eq!(
        folder.json(&["init", "a/b"])["created"],
        json!(["a/b/main.whip", "a/b/.gitignore"])
    );
    folder.write("a/.gitignore", "mine");
    assert_eq!(folder.json(&["init", "a"])["created"], json!(["a/main.whip"]));
    assert_eq!(folder.read("a/.gitignore"), "mine");
}

#[test]
fn explain_knows_every_code_of_the_compiler_once() {
    let listed = column(&Folder::with("").json(&["explain"]), "code");
    let listed: Vec<_> = listed.as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    assert_eq!(BTreeSet::from_iter(&listed).len(), listed.len());
    let rows = include_str!("../../../docs/workflow-author/diagnostics.md")
        .lines()
        .filter(|it| it.starts_with("| `"));
    assert_eq!(rows.count(), listed.len(), "a row is malformed");
    let compiler = include_str!("../../../language/compiler/src/diagnostic/code.rs");
    for code in compiler.split('"').skip(1).step_by(2) {
        assert!(listed.contains(&code), "{code}");
    }
}

#[test]
fn an_explanation_has_a_program_that_gets_its_code() {
    let folder = Folder::with("");
    for (typed, exit, heading) in [
        ("error[expr.non_exhaustive_case]:", 1, "error[expr.non_exhaustive_case]"),
        (" Effect.Unhandled_Failure", 0, "warning[effect.unhandled_failure]"),
    ] {
        assert!(folder.whip(&["explain", typed]).stdout.starts_with(heading));
        folder.write(
            "main.whip",
            folder.json(&["explain", typed])["example"]["source"].as_str().unwrap(),
        );
        folder.whip(&["check", "main.whip"]).assert_fails(exit, heading);
    }
    assert_eq!(folder.json(&["explain", "rule.discarded"])["example"], json!(null));
    folder
        .whip(&["explain", "unknown_field"])
        .assert_fails(2, "did you mean `type.unknown_field`?");
    folder.whip(&["explain", "["]).assert_fails(2, "`whip explain` lists them");
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = Folder::with("").whip(&["completions", "bash"]).stdout;
    for (words, wanted) in [("whip chec", "check checkpoint"), ("whip dev --no-s", "--no-store")] {
        let ask = format!(
            r#"COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _whip whip "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"; echo "${{COMPREPLY[@]}}""#
        );
        let ran = Ran::of(Command::new("bash").write_stdin(format!("{script}\n{ask}")));
        assert_eq!(ran.stdout.trim(), wanted, "{}", ran.stderr);
    }
}

#[test]
fn help_has_examples_and_bad_usage_still_exits_2() {
    let folder = Folder::with("");
    let ran = folder.whip(&["inbox", "answer", "--help"]);
    ran.assert_prints(0, "Examples:\n  whip inbox answer Q-1");
    folder.whip(&["inbox", "--no-such-flag"]).assert_fails(2, "--no-such-flag");
}

/// A DOT diagram's arrows, as `from -text-> to`.
fn arrows(dot: &str) -> BTreeSet<String> {
    let lines = dot
        .lines()
        .filter_map(|line| Some((line.trim().split_once(" [")?.0, line.split('"').nth(1)?)));
    let (arrows, nodes): (Vec<_>, Vec<_>) = lines.partition(|(name, _)| name.contains(" -> "));
    let text = |id: &str| nodes.iter().find(|(name, _)| *name == id).unwrap().1;
    let spell = |(ends, label): (&str, &str)| {
        let (from, to) = ends.split_once(" -> ").unwrap();
        format!("{} -{label}-> {}", text(from), text(to))
    };
    arrows.into_iter().map(spell).collect()
}

#[test]
fn graph_follows_facts_outcomes_and_queries() {
    let folder = Folder::with(
        r#"workflow Relay
input job Job
output result Job
failure halt Job
class Job { title string }
class Seen { title string }
agent writer { provider fixture }
rule begin when Job as job => {
  then turn <- tell writer "{{ job.title }}"
  then answer <- askHuman "{{ turn.text }}"
  done job -> record Seen { title job.title }
}
rule give_up when fact agent.turn.failed as turn => { fail halt { title "no" } }
rule finish when Seen as seen where count(Job) == 0 => { complete result { title seen.title } }
"#,
    );
    let drawn = folder.json(&["graph", "main.whip", "--format", "dot"]);
    let expected = [
        "input job --> Job",
        "Job -consumed-> begin",
        "begin --> agent.tell writer",
        "agent.tell writer -succeeds-> human.ask",
        "human.ask -succeeds-> Seen",
        "agent.tell writer --> agent.turn.failed",
        "agent.turn.failed --> give_up",
        "give_up --> fail halt",
        "Seen --> finish",
        "Job -queried-> finish",
        "finish --> complete result",
    ];
    assert_eq!(arrows(drawn["diagram"].as_str().unwrap()), expected.map(String::from).into());

    folder.write("main.whip", "workflow Broken rule");
    folder.whip(&["graph", "main.whip"]).assert_fails(1, "error[");
}
