//! `whip check --emit maude`, and `whip fuzz --against maude` when Maude is missing or unwell.
//! `scripts/formal/check-maude.sh` has the checks that need the real one.

use crate::{Folder, Ran};

const GREETING: &str = r#"workflow Greeting
output result string
rule greet when started => { complete result "é" }"#;

const TERM: &str = r#"program(
  (inputs(nil), contract(complete, "result", stringType)),
  rule("greet", ordinary, nil, nil, terminal(complete, "result", constant(text("\303\251")))),
  nil)"#;

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

#[test]
fn a_program_is_emitted_as_a_term() {
    let folder = Folder::with(GREETING);
    let ran = folder.whip(&["check", "main.whip", "--emit", "maude"]);
    assert_eq!((ran.code, without_spaces(&ran.stdout)), (0, without_spaces(TERM)));
    let entries = folder.json(&["check", "main.whip", "--emit", "maude"]);
    assert_eq!(entries[0]["maude"], ran.stdout.trim_end());
}

#[test]
fn a_rejected_program_emits_nothing() {
    let ran = Folder::with("workflow Endless").whip(&["check", "main.whip", "--emit", "maude"]);
    ran.assert_fails(1, "graph.unreachable_terminal");
    assert_eq!(ran.stdout, "");
}

/// Runs `whip fuzz --against maude` with nothing on PATH but the folder.
fn fuzz(folder: &Folder, arguments: &[&str]) -> Ran {
    let mut command = folder.command();
    command.env("PATH", folder.path("")).args(["fuzz", "--against", "maude", "--json"]);
    Ran::of(command.args(arguments))
}

#[test]
fn a_missing_maude_is_named() {
    let folder = Folder::with("");
    let ran = fuzz(&folder, &[]);
    ran.assert_fails(1, "`maude` is not on PATH");
    assert_eq!(ran.json()["error"]["kind"], "io");
    assert_eq!(folder.files(), ["main.whip"]);
}

#[cfg(unix)]
mod unwell {
    use super::*;

    /// A saved case, and a `maude` that runs these arms of a shell `case` on each line it is sent.
    fn with_maude(arms: &str) -> Folder {
        let folder = Folder::with(GREETING);
        let schedule = r#"[{"command": "assert"}]"#;
        let case = r#""fuzz_case_version": 1, "about": "", "switches_off": []"#;
        folder.write("main.json", format!(r#"{{{case}, "schedule": {schedule}}}"#));
        let end = r#"*QID*) echo "result Qid: 'end" ;;"#;
        let script = format!("#!/bin/sh\nwhile read -r it; do case $it in {arms} {end} esac; done");
        folder.script("maude", &script);
        folder
    }

    #[test]
    fn a_warning_about_the_semantics_stops_the_run() {
        let folder = with_maude("'fmod KERNEL is') echo 'Warning: no parse' >&2 ;;");
        fuzz(&folder, &[]).assert_fails(1, "Warning: no parse");
    }

    #[test]
    fn only_the_oracles_own_answer_is_agreement() {
        for (reaction, kind, cause) in [
            ("echo 'result [Names]: told(x)'", "unanswered", "told(x)"),
            ("echo 'out of memory'; exit", "unanswered", "out of memory"),
            (":", "unanswered", "unexpected answer"),
            (r#"echo 'result String: "[]"'"#, "difference", "ends before it"),
            (
                r#"echo 'result String: "[{\"events\":[],\"answer\":{\"Ok\":\"done\"}}]"'"#,
                "difference",
                "not_started",
            ),
        ] {
            let folder = with_maude(&format!("'reduce in TRANSCRIPT'*) {reaction} ;;"));
            let ran = fuzz(&folder, &["--replay", "main.whip"]);
            let finding = &ran.json()["finding"];
            assert_eq!((ran.code, finding["kind"].as_str()), (1, Some(kind)), "{reaction}");
            assert!(finding["report"].as_str().unwrap().contains(cause), "{finding}");
        }
    }
}
