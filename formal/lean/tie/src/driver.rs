//! The Lean executable, which answers one JSON question a line: `Whip/Driver/Serve.lean`.

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use std::io::BufRead;
use std::path::Path;
use std::time::Duration;
use whip_process::Conversation;

/// It is generous, since a question takes a small part of a second.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Driver(Conversation);

impl Driver {
    pub fn start(path: &Path) -> Result<Self, String> {
        let started = Conversation::start(&duct::cmd!(path.as_os_str()));
        started.map(Self).map_err(|error| format!("cannot run {}: {error}", path.display()))
    }

    pub fn ask<T: DeserializeOwned>(&mut self, question: Json) -> Result<T, String> {
        let (question, mut line) = (format!("{}\n", crate::wire::encode(question)), String::new());
        let read = self.0.ask(&question, ANSWER_TIMEOUT).read_line(&mut line);
        read.map_err(|error| error.to_string())
            .and_then(|_| whip_core::json::read(&line).map_err(|error| error.to_string()))
            .map_err(|why| format!("the driver gave no answer: {why}\n{}", self.0.kill()))
    }
}
