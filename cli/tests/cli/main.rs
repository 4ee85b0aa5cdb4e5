//! The `whip` binary, run as a user would run it.

mod adapters;
mod agents;
mod bad_input;
mod bench;
mod campaign_reports;
mod campaigns;
mod conform_reports;
mod conform_scale;
mod conforming;
mod cut_files;
mod defaults;
mod driving;
mod event_rows;
mod examples;
mod exploring;
mod exploring_outcomes;
mod fault_tier;
mod first_hour;
mod formatting;
mod front_ends;
mod fuzzing;
mod golden;
mod governance;
mod governed;
mod ingress;
mod interrupts;
mod maude;
mod models;
mod open_firings;
mod operating;
mod other_engines;
mod outside;
mod packages;
mod people;
mod postgres;
mod printed_logs;
mod profiling;
mod queues;
mod reading;
mod real;
mod retention;
mod revising;
mod scenarios;
mod shrinking;
mod signing;
mod snapshots;
mod standin;
mod standing;
mod store;
mod subprocesses;
mod timelines;
mod tracing;
mod workers;
mod zones;

use assert_cmd::Command;
use serde_json::Value as Json;
use std::path::PathBuf;
use std::process::{self, Stdio};

const WHIP: &str = env!("CARGO_BIN_EXE_whip");
const ALLOW: &str = "WHIPPLESCRIPT_EXEC_ALLOW";
const RESEARCH: &str = include_str!("../../../examples/research-request.whip");
const QUESTION: &str = r#"{"request": {"question": "tides"}}"#;

/// An empty folder to work in, with `main.whip` in it. Under `scripts/check-postgres.sh` it also has
/// the address of a store of its own.
struct Folder(tempfile::TempDir, Option<String>);

struct Ran {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Folder {
    fn with(source: impl AsRef<[u8]>) -> Self {
        let folder = Self(tempfile::tempdir().unwrap(), whip_postgres::testing::new_address());
        folder.write("main.whip", source);
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Also makes the folders that lead to it.
    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// By another process: a file that this one has had open for writing may be too busy to run.
    fn script(&self, name: &str, text: &str) {
        let copy = r#"mkdir -p "$(dirname "$0")" && cat >"$0" && chmod 755 "$0""#;
        Command::new("sh")
            .args(["-c", copy])
            .arg(self.path(name))
            .write_stdin(text)
            .assert()
            .success();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn files(&self) -> Vec<String> {
        let names = self.0.path().read_dir().unwrap().map(|file| file.unwrap().file_name());
        let mut names: Vec<_> = names.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn command(&self) -> Command {
        self.process().into()
    }

    fn process(&self) -> process::Command {
        let mut command = process::Command::new(WHIP);
        command.current_dir(self.0.path()).env_clear().envs(self.store());
        command
    }

    fn store(&self) -> Option<(&str, &str)> {
        Some(("WHIPPLESCRIPT_STORE", self.1.as_ref()?))
    }

    fn whip(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command().args(arguments))
    }

    /// With these variables, and a PATH.
    fn whip_with(&self, variables: &[(&str, &str)], arguments: &[&str]) -> Ran {
        let mut command = self.command();
        Ran::of(
            command.env("PATH", "/usr/bin:/bin").envs(variables.iter().copied()).args(arguments),
        )
    }

    /// What a command that must succeed prints with `--json`.
    fn json(&self, arguments: &[&str]) -> Json {
        let ran = self.whip(&[arguments, &["--json"]].concat());
        assert_eq!(ran.code, 0, "{arguments:?}: {}", ran.stderr);
        ran.json()
    }

    /// One field of each row that a command lists.
    fn listed(&self, arguments: &[&str], field: &str) -> Json {
        column(&self.json(arguments), field)
    }

    fn count(&self, arguments: &[&str]) -> usize {
        self.json(arguments).as_array().unwrap().len()
    }

    fn effect_statuses(&self, id: &str) -> Json {
        self.listed(&["effects", id], "status")
    }

    /// The payload of an instance's terminal, or null.
    fn result(&self, id: &str) -> Json {
        self.json(&["status", id])["workflow_terminal"]["payload"].take()
    }

    /// Starts `main.whip` with these flags, and steps it.
    fn stepped(&self, flags: &[&str]) -> String {
        let id = self.instance(&[&["start", "main.whip"], flags].concat());
        self.json(&["step", &id]);
        id
    }

    fn signal(&self, id: &str, name: &str, data: Json) {
        self.json(&["signal", id, "--name", name, "--data", &data.to_string()]);
    }

    /// The default store.
    fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path(".whipplescript/store.sqlite")).unwrap()
    }

    /// The same, with its events in the view `events`.
    fn event_rows(&self) -> rusqlite::Connection {
        event_rows::open(&self.path(".whipplescript/store.sqlite"))
    }

    fn tamper(&self, statements: &str) {
        let has_events = statements.contains(" events ");
        (if has_events { self.event_rows() } else { self.database() })
            .execute_batch(statements)
            .unwrap();
    }

    /// The id of the instance that a command starts.
    fn instance(&self, arguments: &[&str]) -> String {
        self.json(arguments)["instance_id"].as_str().unwrap().into()
    }

    /// The values of an instance's live facts of one name.
    fn facts(&self, id: &str, name: &str) -> Json {
        let facts = self.json(&["facts", id]);
        let named = facts.as_array().unwrap().iter().filter(|fact| fact["name"] == name);
        named.map(|fact| fact["value"].clone()).collect()
    }

    /// A step, a worker pass and a step. Gives the instance's result, or null.
    fn advance(&self, id: &str) -> Json {
        for words in [&["step"][..], &["worker", "--provider", "fixture"], &["step"]] {
            self.json(&[words, &[id, "--kernel", "both"]].concat());
        }
        self.result(id)
    }
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    fn json(&self) -> Json {
        whip_core::json::read(&self.stdout).unwrap()
    }

    #[track_caller]
    fn assert_prints(&self, code: i32, text: &str) {
        assert!(self.code == code && self.stdout.contains(text), "{}{}", self.stdout, self.stderr);
    }

    #[track_caller]
    fn assert_fails(&self, code: i32, cause: &str) {
        assert_eq!(self.code, code, "{}", self.stderr);
        assert!(self.stderr.contains(cause), "no `{cause}` in: {}", self.stderr);
    }
}

/// A silent process that does not outlive its test.
struct Background(process::Child);

impl Background {
    fn of(command: &mut process::Command) -> Self {
        Self(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap())
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

/// One field of each element of an array.
fn column(array: &Json, field: &str) -> Json {
    array.as_array().unwrap().iter().map(|element| element[field].clone()).collect()
}
