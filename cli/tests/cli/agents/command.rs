//! The provider `command`, and through it what all programs share: skills, profiles and threads.

use crate::real::research_by;
use crate::{Folder, QUESTION};
use serde_json::{Value as Json, json};

fn answered_by(source: &str, script: &str) -> Folder {
    let folder = Folder::with(source);
    folder.write("agent.sh", script);
    let table =
        "command = ['sh', 'agent.sh']\nprofiles = ['researcher']\nsecret_env = ['TEST_KEY']";
    folder.write("whip.toml", format!("[programs.command]\n{table}"));
    folder
}

fn last_request(folder: &Folder) -> Json {
    serde_json::from_str(&folder.read("request")).unwrap()
}

#[test]
fn the_command_gets_the_turn_and_its_skills_and_the_key_stays_out_of_the_log() {
    let source = research_by("command").replace("capacity 2", "skills [\"tides\"]");
    let folder = answered_by(
        &source,
        "cat >request; echo \"using $TEST_KEY\" >&2; echo \"it is $TEST_KEY\"",
    );
    folder.develop(QUESTION).assert_blocked("blocked", "tides");

    folder.write("skills/tides/SKILL.md", "Think of the moon.");
    let run = folder.develop(r#"{"request": {"question": "$(touch hacked)"}}"#);
    assert!(run.result["answer"].as_str().unwrap().starts_with("it is "));
    assert!(folder.transcripts(&run.id).contains("using "));
    let request = last_request(&folder);
    assert_eq!(request["prompt"], "Research $(touch hacked)");
    assert_eq!(request["skills"], json!([{"name": "tides", "text": "Think of the moon."}]));
    assert!(!folder.path("hacked").exists());
}

#[test]
fn a_profile_that_it_does_not_claim_blocks_the_turn() {
    let folder = answered_by(
        &research_by("command").replace("\"researcher\"", "\"repo-reader\""),
        "touch ran",
    );
    folder.develop(QUESTION).assert_blocked("blocked_by_profile", "`repo-reader`");
    assert!(!folder.path("ran").exists());
}

#[test]
fn a_failure_and_a_timeout_say_why() {
    let source = research_by("command");
    answered_by(&source, "echo no tides >&2; exit 3")
        .develop(QUESTION)
        .assert_failed("nonzero_exit", "no tides");
    let hurried = source.replace("as turn", "as turn timeout 1s");
    assert_eq!(answered_by(&hurried, "sleep 300").develop(QUESTION).ending["status"], "timed_out");
}

#[test]
fn restore_and_fork_rewind_a_thread() {
    let folder = answered_by(
        r#"use std.ingress
        @service workflow Chat
        signal user.said { text string }
        agent helper { provider command  profile "researcher"  requires [session.resume] }
        rule reply when user.said as said => { tell helper "{{ said.text }}" }"#,
        "cat >request; echo noted",
    );
    let say = |id: &str, text: &str| {
        folder.signal(id, "user.said", json!({"text": text}));
        folder.json(&["step", id]);
        folder.real(&["worker", id]);
        let thread = last_request(&folder)["thread"].take();
        thread
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["text"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let id = &folder.instance(&["start", "main.whip"]);
    assert_eq!(say(id, "one"), "");
    folder.json(&["checkpoint", id, "--cut-id", "early"]);
    assert_eq!(say(id, "two"), "one noted");
    assert_eq!(say(id, "three"), "one noted two noted");

    let fork = folder.json(&["fork", id, "--from", "early"])["instance_id"].take();
    assert_eq!(say(fork.as_str().unwrap(), "aside"), "one noted");
    folder.json(&["restore", id, "early"]);
    assert_eq!(say(id, "four"), "one noted");
    assert_eq!(say(id, "five"), "one noted four noted");
}

#[test]
fn a_turn_ends_with_its_command_whatever_that_left_behind() {
    // More than a pipe holds, so that the request is still being written.
    let question = json!({"request": {"question": "tides ".repeat(20_000)}}).to_string();
    // Each holds all three pipes for as long as the folder is there.
    for work in ["sleep 0.1", "echo more >&2"] {
        for session in ["", "import os; os.setsid()"] {
            let folder = answered_by(
                &research_by("command"),
                &format!(
                    "exec 3<&0
                    python3 -c '{session}\nimport os; os.execlp(\"sh\", \"sh\", \"left.sh\")' <&3 &
                    until [ -e started ]; do sleep 0.01; done
                    seq 30000"
                ),
            );
            folder
                .write("left.sh", format!("touch started; while [ -e left.sh ]; do {work}; done"));
            let answer = folder.develop(&question).result["answer"].take();
            assert_eq!(answer.as_str().unwrap().lines().count(), 30_000);
        }
    }
}

#[test]
fn a_program_inherits_its_user_proxy_and_certificates_and_nothing_unlisted() {
    let folder = answered_by(&research_by("command"), "env");
    let passed = [("USER", "ada"), ("no_proxy", "localhost"), ("NODE_EXTRA_CA_CERTS", "ca.pem")];
    let others = [("HTTPS_PROXY", "http://ada:open-sesame@127.0.0.1:9"), ("UNLISTED", "1")];
    let run = folder.develop_with(QUESTION, &[&passed[..], &others].concat());
    let printed = run.result["answer"].as_str().unwrap();
    for (name, value) in passed.into_iter().chain([("HTTPS_PROXY", "http://[secret]@127.0.0.1:9")])
    {
        assert!(printed.lines().any(|line| line == format!("{name}={value}")), "{printed}");
    }
    assert!(!printed.contains("UNLISTED"));
}
