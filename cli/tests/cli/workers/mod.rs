//! Workers as processes: killed, stalled, interrupted and in competition.

mod fairness;
mod faults;
mod following;
pub mod histories;
mod losing;
mod simulating;
mod trials;
mod waking;

use crate::Background;
use crate::Folder;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value as Json;
use std::io::{BufRead, BufReader};
use std::process::{ChildStderr, ExitStatus, Stdio};
use std::time::{Duration, Instant};

/// Longer than any test, so that only `recover` ends a run.
const LONG: &str = "1h";
const SHORT: &str = "1s";

/// A command that notes its start in `ran`, and lasts while the file `hold` is there.
fn held(name: &str) -> String {
    format!("exec \"echo {name} >> ran; while test -e hold; do sleep 0.02; done\"")
}

fn holding(source: &str) -> Folder {
    let folder = Folder::with(format!("use std.script\n{source}"));
    folder.write("hold", "");
    folder
}

#[track_caller]
pub fn wait_until(mut condition: impl FnMut() -> bool) {
    let since = Instant::now();
    while !condition() {
        assert!(since.elapsed() < Duration::from_secs(300), "it never happened");
        std::thread::sleep(Duration::from_millis(2) + since.elapsed() / 8);
    }
}

/// A `whip` in the background, which does not outlive its test.
pub struct Process(Background, BufReader<ChildStderr>);

impl Folder {
    pub fn spawn(&self, lease: &str, arguments: &[&str]) -> Process {
        let mut command = self.process();
        command.args(arguments).envs([
            ("PATH", "/usr/bin:/bin"),
            ("WHIPPLESCRIPT_EXEC_ALLOW", "*"),
            ("WHIPPLESCRIPT_WORKER_CONCURRENCY", "2"),
            ("WHIPPLESCRIPT_WORKER_LEASE", lease),
        ]);
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        Process(Background(child), stderr)
    }

    /// One worker pass, which must go without a word.
    fn pass(&self, id: &str) {
        self.spawn(LONG, &["worker", id]).succeeds();
    }

    /// What commands have written to `ran`.
    pub fn ran(&self) -> Vec<String> {
        let text = std::fs::read_to_string(self.path("ran")).unwrap_or_default();
        text.lines().map(String::from).collect()
    }

    pub fn let_go(&self) {
        std::fs::remove_file(self.path("hold")).unwrap();
    }

    pub fn run_statuses(&self, id: &str) -> Json {
        self.listed(&["runs", id], "status")
    }

    /// Kills a worker once that many commands have begun.
    fn kill_worker(&self, lease: &str, id: &str, begun: usize) {
        let mut worker = self.spawn(lease, &["worker", id]);
        wait_until(|| self.ran().len() >= begun);
        worker.kill();
    }
}

impl Process {
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.0.0), signal).unwrap();
    }

    #[track_caller]
    pub fn kill(&mut self) {
        self.signal(Signal::KILL);
        let (status, said) = self.end();
        assert_eq!(status.code(), None, "it had ended before, saying: {said}");
    }

    /// Reads stderr up to a line with this text.
    #[track_caller]
    pub fn says(&mut self, text: &str) {
        let mut lines = (&mut self.1).lines();
        assert!(lines.any(|line| line.unwrap().contains(text)), "it ended without `{text}`");
    }

    /// With the rest of its stderr.
    pub fn end(&mut self) -> (ExitStatus, String) {
        let said = std::io::read_to_string(&mut self.1).unwrap();
        (self.0.0.wait().unwrap(), said)
    }

    #[track_caller]
    fn succeeds(&mut self) {
        let (status, said) = self.end();
        assert_eq!((status.code(), &*said), (Some(0), ""));
    }
}
