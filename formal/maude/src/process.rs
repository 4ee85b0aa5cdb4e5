//! One `maude` process with the semantics loaded, which answers one request after another.

use crate::semantics::FILES;
use std::io::{self, BufRead, BufReader, PipeWriter, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread;
use std::time::{Duration, Instant};

const FLAGS: [&str; 5] = ["-no-banner", "-no-advise", "-no-wrap", "-no-ansi-color", "-batch"];

const SETTINGS: &str = "set show command off .\nset show stats off .\n";

/// For one request. A generated case takes a small part of a second.
const PATIENCE: Duration = Duration::from_secs(120);

/// Follows each request, so that the end of the answer is known.
const END: (&str, &str) = ("reduce in QID : 'end .\n", "result Qid: 'end");

#[derive(Debug, thiserror::Error)]
pub enum MaudeError {
    #[error("`maude` is not on PATH; install Maude 3 (the Debian package is `maude`)")]
    NotFound,
    #[error("cannot run `maude`: {0}")]
    Io(#[from] io::Error),
    #[error("Maude gave no answer in {} seconds", PATIENCE.as_secs())]
    TimedOut,
    #[error("Maude stopped without an answer{0:.2000}")]
    Stopped(String),
    /// Maude goes on, and exits 0, after a warning or a stuck term.
    #[error("Maude gave an unexpected answer: {0:.2000}")]
    Unexpected(String),
    #[error("the Maude semantics does not model the command {0:.2000}")]
    Unmodelled(String),
}

pub(crate) struct Process {
    handle: duct::Handle,
    requests: Sender<String>,
    /// Standard output and standard error together.
    lines: Receiver<String>,
}

impl Process {
    pub fn start() -> Result<Self, MaudeError> {
        let ((its_input, input), (output, its_output)) = (io::pipe()?, io::pipe()?);
        // The expression holds Maude's ends of the pipes, so it must not outlive this statement.
        let started = (duct::cmd("maude", FLAGS).stderr_to_stdout().unchecked())
            .stdin_file(its_input)
            .stdout_file(its_output)
            .start();
        let handle = started.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => MaudeError::NotFound,
            _ => error.into(),
        })?;

        // A thread on each pipe, so that only `ask` waits, and never for too long.
        let ((requests, unsent), (received, lines)) = (channel(), channel());
        let mut process = Self { handle, requests, lines };
        thread::Builder::new().spawn(move || send(unsent, input))?;
        thread::Builder::new().spawn(move || {
            let mut lines = BufReader::new(output).lines().map_while(Result::ok);
            lines.try_for_each(|line| received.send(line))
        })?;

        let modules: String = FILES.iter().map(|(_, text)| *text).collect();
        match process.ask(&format!("{SETTINGS}{modules}set profile on .\n"))?.first() {
            None => Ok(process),
            Some(warning) => Err(MaudeError::Unexpected(warning.clone())),
        }
    }

    /// The lines that Maude prints for some commands. After an error it must not be asked again.
    pub fn ask(&mut self, commands: &str) -> Result<Vec<String>, MaudeError> {
        let deadline = Instant::now() + PATIENCE;
        // If Maude has stopped reading, its last words follow and say why.
        self.requests.send(format!("{commands}{}", END.0)).ok();
        let mut answer = vec![];
        loop {
            match self.lines.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(line) if line == END.1 => return Ok(answer),
                Ok(line) if line.bytes().all(|byte| byte == b'=') => {}
                Ok(line) => answer.push(line),
                Err(RecvTimeoutError::Timeout) => return Err(MaudeError::TimedOut),
                Err(RecvTimeoutError::Disconnected) => {
                    let last_words = answer.iter().flat_map(|line| ["\n", line]).collect();
                    return Err(MaudeError::Stopped(last_words));
                }
            }
        }
    }
}

fn send(requests: Receiver<String>, mut input: PipeWriter) -> io::Result<()> {
    requests.iter().try_for_each(|request| input.write_all(request.as_bytes()))
}

impl Drop for Process {
    fn drop(&mut self) {
        self.handle.kill().and_then(|()| self.handle.wait()).ok();
    }
}
