//! The Lean executable, which answers one JSON question a line: `Whip/Driver/Serve.lean`.

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Driver {
    process: Child,
    answers: BufReader<ChildStdout>,
}

impl Driver {
    pub fn start(path: &Path) -> Result<Self, String> {
        let mut process = (Command::new(path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn())
            .map_err(|error| format!("cannot run {}: {error}", path.display()))?;
        let answers = BufReader::new(process.stdout.take().expect("stdout is piped"));
        Ok(Self { process, answers })
    }

    pub fn ask<T: DeserializeOwned>(&mut self, question: Json) -> Result<T, String> {
        let line = (self.exchange(format!("{}\n", crate::wire::encode(question))))
            .map_err(|error| format!("the driver has stopped: {error}"))?;
        whip_core::json::read(&line).map_err(|error| format!("the driver gave no answer: {error}"))
    }

    fn exchange(&mut self, question: String) -> io::Result<String> {
        self.process.stdin.as_mut().expect("stdin is piped").write_all(question.as_bytes())?;
        let mut line = String::new();
        self.answers.read_line(&mut line)?;
        Ok(line)
    }
}

impl Drop for Driver {
    /// Waiting closes the driver's input, which ends it.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
