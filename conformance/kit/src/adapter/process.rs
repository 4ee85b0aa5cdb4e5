//! An adapter's process: one line out, one line back, within a time.

use super::protocol::{LINE_BYTES, Line, read_line};
use crate::interrupt;
use crate::judge::{Fault, FaultKind};
use std::io::{self, BufReader, PipeReader, PipeWriter, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;
use whip_process::{kill_group, last_errors, own_group};

/// How long a process gets to finish once its streams have closed, and they once it is killed.
const GRACE: Duration = Duration::from_secs(2);

/// Dropping it closes its stdin, and then kills its process group.
pub(super) struct Process {
    handle: duct::Handle,
    requests: Option<Sender<String>>,
    answers: Receiver<Line>,
    errors: Receiver<Vec<u8>>,
}

impl Process {
    pub fn start(command: &str) -> Result<Self, Fault> {
        Self::spawn(command).map_err(|error| {
            Fault::new(FaultKind::Crash, "crash", format!("it cannot start: {error}"))
        })
    }

    fn spawn(command: &str) -> io::Result<Self> {
        let _open = interrupt::gate();
        let (from_stdin, stdin) = io::pipe()?;
        let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
        let shell = duct::cmd!("sh", "-c", command).stdin_file(from_stdin).unchecked();
        let shell = shell.stdout_file(to_stdout).stderr_file(to_stderr);
        let handle = shell.before_spawn(own_group).start()?;
        let ((requests, to_send), (received, answers)) = (channel(), channel());
        let (ended, errors) = channel();
        let process = Self { handle, requests: Some(requests), answers, errors };
        std::thread::Builder::new().spawn(move || converse(to_send, stdin, stdout, received))?;
        std::thread::Builder::new()
            .spawn(move || ended.send(last_errors(stderr).unwrap_or_default()))?;
        Ok(process)
    }

    pub fn exchange(&mut self, request: &str, timeout: Duration) -> Result<String, Fault> {
        // If the thread has ended, so has the channel of answers.
        self.requests.iter().for_each(|requests| drop(requests.send(format!("{request}\n"))));
        let (kind, cause, report) = match self.answers.recv_timeout(timeout) {
            Ok(Line::Text(answer)) => return Ok(answer),
            Ok(Line::NotUtf8) => (FaultKind::Protocol, "garbage", "the answer is not UTF-8".into()),
            Ok(Line::TooLong) => {
                let report = format!("the answer is past the limit of {} MiB", LINE_BYTES >> 20);
                (FaultKind::Protocol, "long-line", report)
            }
            Ok(Line::End) | Err(RecvTimeoutError::Disconnected) => {
                let report = match self.handle.wait_timeout(GRACE) {
                    Ok(Some(exited)) => format!("the adapter ended with {}", exited.status),
                    _ => "the adapter closed its stdout".into(),
                };
                (FaultKind::Crash, "crash", report)
            }
            Err(RecvTimeoutError::Timeout) => {
                let advice = "does the adapter end each answer with a newline, and flush it?";
                (FaultKind::Hang, "hang", format!("no answer came in {timeout:?}; {advice}"))
            }
        };
        interrupt::check();
        Err(Fault::new(kind, cause, report))
    }

    /// Ends the process, and adds the end of its stderr to the fault that it is blamed for.
    pub fn blame(self, mut fault: Fault) -> Fault {
        kill_group(&self.handle);
        let errors = self.errors.recv_timeout(GRACE).unwrap_or_default();
        let errors = String::from_utf8_lossy(&errors);
        if !errors.trim().is_empty() {
            fault.report += "\nthe end of its stderr:";
            fault.report.extend(errors.trim_end().lines().flat_map(|line| ["\n  ", line]));
        }
        fault
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.requests = None;
        let _ = self.handle.wait_timeout(GRACE);
        kill_group(&self.handle);
        let _ = self.handle.wait();
    }
}

/// On a thread of its own, because a write blocks too if the adapter does not read.
fn converse(
    requests: Receiver<String>,
    mut stdin: PipeWriter,
    stdout: PipeReader,
    answers: Sender<Line>,
) {
    let mut stdout = BufReader::new(stdout);
    for request in requests {
        // An adapter that has gone shows it better by what it printed last.
        let _ = stdin.write_all(request.as_bytes());
        let _ = answers.send(read_line(&mut stdout).unwrap_or(Line::End));
    }
}
