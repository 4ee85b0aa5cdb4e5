//! Runs a command once, within limits on its time and its output.

use crate::child::{Child, GRACE_PERIOD, STDERR_TAIL_BYTES};
use rustix::process::Signal;
use std::io::{self, BufRead};
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use whip_core::limits::TEXT_BYTES;

const TOO_LONG_ADVICE: &str = ". The system limits a command and each of its values, on Linux to \
    128 KiB; `exec SCRIPT with VALUE` hands a value over on stdin";

/// A command that passes one of these is killed, with its process group.
#[derive(Clone, Copy)]
pub struct Limits {
    pub timeout: Duration,
    /// This bounds all of stdout for [`run`], and each line for [`follow`].
    pub output_bytes: usize,
}

impl Limits {
    /// Allows as much output as the language allows in one text.
    pub fn within(timeout: Duration) -> Self {
        Self { timeout, output_bytes: TEXT_BYTES }
    }
}

/// Why a command gave no result.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the command cannot start: {}{}", .0, advice(.0))]
    NotStarted(io::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("the command printed more than {} MiB", .limit_bytes >> 20)]
    OutputTooLarge { limit_bytes: usize },
    #[error("the command did not end in time")]
    TimedOut,
    #[error("the command was stopped")]
    Stopped,
}

fn advice(error: &io::Error) -> &'static str {
    if error.kind() == io::ErrorKind::ArgumentListTooLong { TOO_LONG_ADVICE } else { "" }
}

pub struct Exited {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr_tail: String,
}

impl Exited {
    /// Leaves out a word whose beginning may be lost, since a part of a secret cannot be scrubbed.
    pub fn whole_words_of_stderr(&self) -> &str {
        match self.stderr_tail.len() < STDERR_TAIL_BYTES {
            true => &self.stderr_tail,
            false => self.stderr_tail.trim_start_matches(|it: char| !it.is_whitespace()),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// Runs a command until it exits. What it leaves in the background lives on.
///
/// If `stop` gives a signal, the whole process group gets it, and is killed when the command exits
/// or the grace period ends.
pub fn run(
    command: &duct::Expression,
    stdin: &[u8],
    limits: Limits,
    stop: &dyn Fn() -> Option<Signal>,
) -> Result<Exited, Error> {
    let mut child = start(command, stdin)?;
    let mut signalled_at = None;
    let status = supervise(&mut child, limits.timeout, |child, has_exited| {
        if child.stdout.unread.len() > limits.output_bytes {
            return Err(Error::OutputTooLarge { limit_bytes: limits.output_bytes });
        }
        if !has_exited && let Some(signal) = stop() {
            let since = signalled_at.get_or_insert_with(|| {
                child.signal_group(signal);
                Instant::now()
            });
            if signal == Signal::KILL || since.elapsed() > GRACE_PERIOD {
                return Err(Error::Stopped);
            }
        }
        Ok(())
    });
    if status.is_err() || signalled_at.is_some() {
        child.kill_group();
    }
    let stdout = std::mem::take(&mut child.stdout.unread).into();
    let stderr_tail = child.stderr_tail();
    child.detach();
    Ok(Exited { status: status?, stdout, stderr_tail })
}

/// Runs a command until it exits, and gives `listener` each line that it prints, with the newline.
/// Nothing of its process group outlives the call.
pub fn follow(
    command: &duct::Expression,
    stdin: &[u8],
    limits: Limits,
    is_stopped: &dyn Fn() -> bool,
    mut listener: impl FnMut(Stream, &[u8]) -> Result<(), Error>,
) -> Result<ExitStatus, Error> {
    let mut child = start(command, stdin)?;
    let (mut stdout_line, mut stderr_line) = (vec![], vec![]);
    let status = supervise(&mut child, limits.timeout, |child, has_exited| {
        if is_stopped() {
            return Err(Error::Stopped);
        }
        for (stream, output, line) in [
            (Stream::Stdout, &mut child.stdout, &mut stdout_line),
            (Stream::Stderr, &mut child.stderr, &mut stderr_line),
        ] {
            // The last line need not end with a newline.
            while output.unread.read_until(b'\n', line)? > 0 || has_exited && !line.is_empty() {
                if line.len() > limits.output_bytes {
                    return Err(Error::OutputTooLarge { limit_bytes: limits.output_bytes });
                }
                if line.ends_with(b"\n") || has_exited {
                    listener(stream, &std::mem::take(line))?;
                }
            }
        }
        Ok(())
    });
    if status.is_err() {
        // An agent starts commands in other process groups, and ends those on SIGTERM.
        child.signal_group(Signal::TERM);
        child.wait_briefly();
    }
    status
}

fn start(command: &duct::Expression, stdin: &[u8]) -> Result<Child, Error> {
    let mut child = Child::start(command).map_err(Error::NotStarted)?;
    child.stdin.unsent.extend(stdin);
    child.stdin.is_complete = true;
    Ok(child)
}

/// Calls `inspect` after each transfer, and tells it whether that was the last.
fn supervise(
    child: &mut Child,
    timeout: Duration,
    mut inspect: impl FnMut(&mut Child, bool) -> Result<(), Error>,
) -> Result<ExitStatus, Error> {
    let started = Instant::now();
    loop {
        let status = child.advance()?;
        inspect(child, status.is_some())?;
        match status {
            Some(status) => return Ok(status),
            None if started.elapsed() > timeout => return Err(Error::TimedOut),
            None => {}
        }
    }
}
