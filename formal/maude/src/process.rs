//! One `maude` process with the semantics loaded, which answers one request after another.

use crate::semantics::FILES;
use std::io::{self, BufRead};
use std::time::Duration;
use whip_process::Conversation;

const FLAGS: [&str; 5] = ["-no-banner", "-no-advise", "-no-wrap", "-no-ansi-color", "-batch"];

const SETTINGS: &str = "set show command off .\nset show stats off .\n";

/// It is generous, since a generated case takes a small part of a second.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);

/// This follows each request, so that its result marks the end of the answer.
const END_REQUEST: &str = "reduce in QID : 'end .\n";
const END_ANSWER: &str = "result Qid: 'end";

#[derive(Debug, thiserror::Error)]
pub enum MaudeError {
    #[error("`maude` is not on PATH; install Maude 3 (the Debian package is `maude`)")]
    NotFound,
    #[error("cannot run `maude`: {0}")]
    Io(#[from] io::Error),
    #[error("Maude gave no answer in {} seconds", ANSWER_TIMEOUT.as_secs())]
    TimedOut,
    #[error("Maude stopped without an answer{0:.2000}")]
    Stopped(String),
    /// Maude goes on, and exits 0, after a warning or a stuck term.
    #[error("Maude gave an unexpected answer: {0:.2000}")]
    Unexpected(String),
    #[error("the Maude semantics does not model the command {0:.2000}")]
    Unmodelled(String),
}

pub(crate) struct Process(Conversation);

impl Process {
    pub fn start() -> Result<Self, MaudeError> {
        // Maude warns on stderr, and a warning must spoil the answer that it belongs to.
        let started = Conversation::start(&duct::cmd("maude", FLAGS).stderr_to_stdout());
        let mut process = started.map(Self).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => MaudeError::NotFound,
            _ => error.into(),
        })?;
        let modules: String = FILES.iter().map(|(_, text)| *text).collect();
        match process.ask(&format!("{SETTINGS}{modules}set profile on .\n"))?.first() {
            None => Ok(process),
            Some(warning) => Err(MaudeError::Unexpected(warning.clone())),
        }
    }

    /// The lines that Maude prints for some commands. After an error it must not be asked again.
    pub fn ask(&mut self, commands: &str) -> Result<Vec<String>, MaudeError> {
        let mut answer = vec![];
        for line in self.0.ask(&format!("{commands}{END_REQUEST}"), ANSWER_TIMEOUT).lines() {
            match line {
                Ok(line) if line == END_ANSWER => return Ok(answer),
                Ok(line) if line.bytes().all(|byte| byte == b'=') => {}
                Ok(line) => answer.push(line),
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                    return Err(MaudeError::TimedOut);
                }
                Err(_) => break,
            }
        }
        Err(MaudeError::Stopped(answer.iter().flat_map(|line| ["\n", line]).collect()))
    }
}
