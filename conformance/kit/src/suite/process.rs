//! Any binary with the `whip` command line, run as a process in a scratch folder.

use super::{Case, Codes, Entry, Output, Verdict, Whip, command_line};
use crate::adapter::Source;
use crate::interrupt;
use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use tempfile::TempDir;
use whip_process::{Error, Exited, Limits};

/// Where a case finds the programs that it runs with `exec`.
pub const SEARCH_PATH: &str = "/usr/bin:/bin";

/// Rust panics with 101, and a shell reports a signal or a missing program with 126 or more.
const HIGHEST_REFUSAL: i32 = 100;

/// A process has the real clock, so a case that sleeps for longer than this is skipped.
const LONGEST_SLEEP_SECONDS: f64 = 10.0;

#[derive(Clone, Debug)]
pub struct Binary {
    path: PathBuf,
    /// How long one command may take.
    timeout: Duration,
}

/// A [`Binary`] with a folder of its own, which is also its `HOME` and holds its store.
pub struct Process<'a> {
    binary: &'a Binary,
    folder: TempDir,
    variables: BTreeMap<String, String>,
}

impl Binary {
    /// Finds the binary as a shell would: a bare name on `PATH`, and any other from here.
    pub fn locate(given: &Path, timeout: Duration) -> Result<Self, String> {
        let cannot =
            |why: &dyn std::fmt::Display| format!("cannot run `{}`: {why}", given.display());
        let is_executable = |path: &Path| {
            path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
        };
        let path = if given.to_string_lossy().contains('/') {
            given.metadata().map_err(|error| cannot(&error))?;
            Some(given.to_path_buf())
                .filter(|path| is_executable(path))
                .ok_or("it is not an executable file")
        } else {
            let search = std::env::var_os("PATH").unwrap_or_default();
            let mut candidates = std::env::split_paths(&search).map(|folder| folder.join(given));
            candidates
                .find(|path| is_executable(path))
                .ok_or("it is not on PATH; write ./NAME for a file here")
        };
        let path = std::path::absolute(path.map_err(|why| cannot(&why))?);
        Ok(Self { path: path.map_err(|error| cannot(&error))?, timeout })
    }

    pub fn examine(&self, entry: &Entry, codes: Codes) -> Verdict {
        let case = &entry.case;
        if !case.description.faults.is_empty() {
            return crate::faults::examine(self, case);
        }
        if case.recording().is_some() || !case.description.schedule.is_empty() {
            return self.only_check(case, "a command line cannot give kernel commands".into());
        }
        if seconds_asleep(case) > LONGEST_SLEEP_SECONDS {
            let reason = format!("on a real clock it would wait over {LONGEST_SLEEP_SECONDS} s");
            return self.only_check(case, reason);
        }
        let process = self.sandbox(&case.description.env);
        let process = process.map_err(|error| format!("there is no scratch folder: {error}"));
        case.verdict(process.and_then(|mut it| command_line::observe(case, &mut it)), codes)
    }

    /// A case that cannot run here is skipped for `reason`, unless `check` rejects its programs.
    fn only_check(&self, case: &Case, reason: String) -> Verdict {
        let check = |(source, _): &(Source, _)| {
            let whip = self.sandbox(&BTreeMap::new());
            let mut whip = whip.map_err(|error| format!("there is no scratch folder: {error}"))?;
            match command_line::check_source(&mut whip, source)? {
                Some(codes) => Err(format!("rejected with {codes:?}")),
                None => Ok(()),
            }
        };
        let programs = case.valid_programs();
        match programs.iter().try_for_each(check) {
            Err(problem) => Verdict::failed(problem),
            Ok(()) if programs.is_empty() => Verdict::Skipped(reason),
            Ok(()) => Verdict::Skipped(reason).after_check(),
        }
    }

    /// An empty folder, and no variable but those given and the few that every case has.
    pub fn sandbox(&self, given: &BTreeMap<String, String>) -> io::Result<Process<'_>> {
        let folder = tempfile::tempdir()?;
        let usual = [
            ("HOME", &*folder.path().to_string_lossy()),
            ("PATH", SEARCH_PATH),
            // Effects then settle in the same order on every run.
            ("WHIPPLESCRIPT_WORKER_CONCURRENCY", "1"),
        ]
        .map(|(name, value)| (name.into(), value.into()));
        let variables = usual.into_iter().chain(given.clone()).collect();
        Ok(Process { binary: self, folder, variables })
    }
}

fn seconds_asleep(case: &Case) -> f64 {
    let sleep = |line: &Vec<String>| match line.as_slice() {
        [verb, seconds] if verb == "sleep" => seconds.parse::<f64>().ok(),
        _ => None,
    };
    case.description.script.iter().filter_map(sleep).sum()
}

impl Process<'_> {
    pub(crate) fn timeout(&self) -> Duration {
        self.binary.timeout
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> duct::Expression {
        let command =
            duct::cmd(&self.binary.path, [&["--store", "store.sqlite"], arguments].concat());
        command.dir(self.folder()).full_env(&self.variables).stdin_null()
    }

    /// The error says that the command crashed.
    pub(crate) fn output(&self, command: &str, exited: Exited) -> Result<Output, String> {
        let Exited { status, stdout, stderr_tail } = exited;
        // So that a report is the same from one run to the next.
        let stderr_tail = stderr_tail.replace(&*self.folder().to_string_lossy(), ".");
        match status.code() {
            Some(code @ ..=HIGHEST_REFUSAL) => {
                Ok(Output { succeeded: code == 0, stdout, stderr: stderr_tail.into() })
            }
            _ => Err(format!("{command} crashed ({status})\n{stderr_tail}").trim_end().into()),
        }
    }
}

impl Whip for Process<'_> {
    fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn call(&mut self, arguments: &[&str]) -> Result<Output, String> {
        let timeout = self.timeout();
        let name = arguments.iter().find(|word| **word != "--json").unwrap_or(&"");
        interrupt::check();
        let exited =
            whip_process::run(&self.command(arguments), b"", Limits::within(timeout), &|| None);
        interrupt::check();
        match exited {
            Ok(exited) => self.output(&format!("`{name}`"), exited),
            Err(Error::TimedOut) => Err(format!("`{name}` gave no answer in {timeout:?}")),
            Err(problem) => Err(format!("`{name}`: {problem}")),
        }
    }

    fn sleep(&mut self, length: Duration) {
        std::thread::sleep(length);
    }
}
