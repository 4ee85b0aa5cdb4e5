//! Running `whip` with real providers, and what holds for all of them.

use crate::standin::StandIn;
use crate::{Folder, QUESTION, RESEARCH, Ran};
use serde_json::{Value as Json, json};
use std::process::{Command, Stdio};

/// The dummy credential, in the variable `TEST_KEY`.
pub const KEY: &str = "sk-dummy-0123456789abcdef";

pub fn research_by(provider: &str) -> String {
    RESEARCH.replace("provider fixture", &format!("provider {provider}"))
}

impl Folder {
    /// With a scratch home and the dummy credential, and nothing else of this process's but PATH.
    pub fn real_command(&self, arguments: &[&str]) -> Command {
        std::fs::create_dir_all(self.path("home")).unwrap();
        let mut command = self.process();
        command.args(arguments).arg("--json");
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.path("home"));
        command.envs([("TEST_KEY", KEY), ("WHIPPLESCRIPT_PROVIDER", "real")]);
        command
    }

    /// What a command that must succeed prints.
    #[track_caller]
    pub fn real(&self, arguments: &[&str]) -> Json {
        self.real_with(arguments, &[])
    }

    #[track_caller]
    fn real_with(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Json {
        let mut command = self.real_command(arguments);
        command.envs(variables.iter().copied());
        let ran = Ran::of(&mut command.into());
        assert!(
            ran.code == 0 && !ran.stderr.contains(KEY) && !ran.stdout.contains(KEY),
            "{}",
            ran.stderr
        );
        ran.json()
    }

    /// Runs `main.whip` until it is idle, and checks that the credential is not in its log.
    #[track_caller]
    pub fn develop(&self, input: &str) -> Run {
        self.develop_with(input, &[])
    }

    #[track_caller]
    pub fn develop_with(&self, input: &str, variables: &[(&str, &str)]) -> Run {
        let arguments = ["dev", "main.whip", "--input", input, "--kernel", "both"];
        let report = self.real_with(&arguments, variables);
        let id = report["instance_id"].as_str().unwrap().to_string();
        let log = self.real(&["log", &id]);
        let mut endings =
            log.as_array().unwrap().iter().filter(|it| it["event_type"] == "effect.terminal");
        let ending = endings.next_back().map_or(Json::Null, |event| event["payload"].clone());
        Run {
            result: report["terminal"].clone(),
            effects: self.json(&["effects", &id]),
            diagnostics: self.json(&["diagnostics", &id]),
            ending,
            id,
        }
    }

    /// The entries of all transcripts, as text.
    pub fn transcripts(&self, id: &str) -> String {
        let evidence = self.json(&["evidence", id])["evidence"].take();
        let kept = evidence.as_array().unwrap().iter().filter(|it| it["kind"] == "run.transcript");
        kept.map(|it| it["metadata"]["entries"].to_string()).collect()
    }

    /// Cancels the research workflow once its provider has asked the server, which must not answer.
    pub fn cancel_a_turn(&self, server: &StandIn) {
        let id = &self.stepped(&["--input", QUESTION]);
        let mut worker = self.real_command(&["worker", id]).stdout(Stdio::null()).spawn().unwrap();
        server.wait_until_one_hangs();
        self.json(&["cancel", id]);
        assert!(worker.wait().unwrap().success());
        assert_eq!(self.json(&["runs", id])[0]["status"], "cancelled");
        server.wait_until_none_hangs();
    }
}

pub struct Run {
    pub id: String,
    pub result: Json,
    pub effects: Json,
    pub diagnostics: Json,
    /// The payload of the last `effect.terminal`.
    pub ending: Json,
}

impl Run {
    #[track_caller]
    pub fn assert_blocked(&self, status: &str, cause: &str) {
        let effect = &self.effects[0];
        assert!(effect["status"] == status && effect.to_string().contains(cause), "{effect}");
    }

    #[track_caller]
    pub fn assert_failed(&self, class: &str, words: &str) {
        let Self { ending, diagnostics, .. } = self;
        assert!(ending["status"] == "failed" && ending.to_string().contains(words), "{ending}");
        assert_eq!(diagnostics[0]["code"], class, "{diagnostics}");
    }
}

#[test]
fn a_real_provider_runs_only_when_asked_for() {
    let folder = Folder::with(research_by("command"));
    folder.write(
        "whip.toml",
        "[programs.command]\ncommand = ['sh', '-c', 'touch ran']\nprofiles = ['researcher']",
    );
    assert_eq!(
        folder.json(&["dev", "main.whip", "--input", QUESTION])["terminal"]["answer"],
        "command completed"
    );
    assert!(!folder.path("ran").exists());
    folder.develop(QUESTION);
    assert!(folder.path("ran").exists());
}

#[test]
fn what_is_missing_blocks_the_turn_until_it_is_there() {
    let folder = Folder::with(research_by("command"));
    folder.develop(QUESTION).assert_blocked("blocked", "no [programs.command]");
    let table = "[programs.command]\nprofiles = ['researcher']\n";
    folder.write(
        "whip.toml",
        format!("{table}command = ['no-such-program']\nsecret_env = ['UNSET_KEY']"),
    );
    let run = folder.develop(QUESTION);
    run.assert_blocked("blocked", "`no-such-program` is not on PATH");
    run.assert_blocked("blocked", "set UNSET_KEY");
    let doctor = Ran::of(&mut folder.real_command(&["doctor"]).into());
    doctor.assert_fails(1, "1 configured provider cannot be used");
    assert!(doctor.stdout.contains("set UNSET_KEY"));

    folder.write(
        "whip.toml",
        format!("\u{feff}{table}command = ['echo', 'the moon']\n").replace('\n', "\r\n"),
    );
    folder.real(&["doctor"]);
    folder.real(&["worker", &run.id]);
    assert_eq!(folder.advance(&run.id), json!({"answer": "the moon"}));
}

#[test]
fn a_credential_in_the_file_is_refused_and_not_repeated() {
    let folder = Folder::with(RESEARCH);
    for (line, cause) in [
        (format!("api_key_env = '{KEY}'"), "line 2: give the name of an environment variable"),
        (format!("api_key = '{KEY}'"), "line 2: unknown field `api_key`"),
        (format!("timeout_seconds = '{KEY}'"), "line 2: expected"),
        (format!("base_url = 'https://me:{KEY}@127.0.0.1'"), "line 2: a base URL has no user"),
        (KEY.into(), "line 2"),
    ] {
        folder.write("whip.toml", format!("[programs.claude]\n{line}\n"));
        let ran = folder.whip(&["doctor", "--json"]);
        ran.assert_fails(2, cause);
        assert!(!(ran.stdout + &ran.stderr).contains(KEY), "{line}");
    }
}
