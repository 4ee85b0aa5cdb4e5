//! Runs a command in a process group of its own, with bounds on what it prints.

use super::Failure;
use crate::ran::TEXT_BYTES;
use rustix::process::{Pid, Signal, kill_process_group};
use std::cell::OnceCell;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

/// How much of the end of stderr is kept, for a failure's summary.
const ERROR_BYTES: usize = 2048;

/// How often a running command asks whether it should stop.
pub const PATIENCE: Duration = Duration::from_millis(50);

/// How long a command has to act on a signal, before it is killed.
pub const GRACE: Duration = Duration::from_secs(2);

pub struct Exited {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub last_errors: String,
}

impl Exited {
    /// Without a word whose beginning may be lost, since a part of a secret cannot be scrubbed.
    pub fn whole_last_errors(&self) -> &str {
        match self.last_errors.len() < ERROR_BYTES {
            true => &self.last_errors,
            false => self.last_errors.trim_start_matches(|it: char| !it.is_whitespace()),
        }
    }
}

/// Runs any command as `exec` does. If `stop` comes to say so, its whole process group is killed.
pub fn supervise(command: &duct::Expression, stop: &dyn Fn() -> bool) -> Result<Exited, String> {
    run(command, &|| stop().then_some(Signal::KILL)).map_err(|failure| failure.summary)
}

/// Until it ends, or `stop` gives a signal for its whole process group.
pub fn run(
    command: &duct::Expression,
    stop: &dyn Fn() -> Option<Signal>,
) -> Result<Exited, Failure> {
    let (handle, stdout, stderr) = start(command).map_err(|error| {
        Failure::new("not_started", format!("the command cannot start: {error}"))
    })?;
    let signalled = OnceCell::new();
    let gives_up = || {
        stop().is_some_and(|signal| {
            let since = signalled.get_or_init(|| {
                signal_group(&handle, signal);
                Instant::now()
            });
            signal == Signal::KILL || since.elapsed() > GRACE
        })
    };
    let exited = finish(&handle, &stdout, &stderr, &gives_up);
    if exited.is_err() || signalled.get().is_some() {
        kill_group(&handle);
    }
    exited
}

/// For `before_spawn`.
pub fn own_group(child: &mut std::process::Command) -> io::Result<()> {
    child.process_group(0);
    Ok(())
}

pub fn signal_group(handle: &duct::Handle, signal: Signal) {
    for leader in handle.pids().into_iter().filter_map(|pid| Pid::from_raw(pid as i32)) {
        // It fails only if the group is gone already.
        let _ = kill_process_group(leader, signal);
    }
}

pub fn kill_group(handle: &duct::Handle) {
    signal_group(handle, Signal::KILL);
    // In case the command left its group.
    let _ = handle.kill();
}

type Stream = Receiver<io::Result<Vec<u8>>>;

fn start(command: &duct::Expression) -> io::Result<(duct::Handle, Stream, Stream)> {
    let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
    let command = command.stdout_file(to_stdout).stderr_file(to_stderr).unchecked();
    let handle = command.before_spawn(own_group).start()?;
    Ok((handle, in_background(stdout, beginning), in_background(stderr, last_errors)))
}

/// Like `$(…)` in a shell, it waits for the output to close as well as for the command to exit.
fn finish(
    handle: &duct::Handle,
    stdout: &Stream,
    stderr: &Stream,
    stop: &dyn Fn() -> bool,
) -> Result<Exited, Failure> {
    let stdout = wait(stop, || stdout.recv_timeout(PATIENCE).ok())?;
    if stdout.len() > TEXT_BYTES {
        let summary = format!("the command printed more than {} MiB", TEXT_BYTES >> 20);
        return Err(Failure::new("output_too_large", summary));
    }
    let errors = wait(stop, || stderr.recv_timeout(PATIENCE).ok())?;
    let status = wait(stop, || handle.wait_timeout(PATIENCE).transpose())?.status;
    Ok(Exited { status, stdout, last_errors: String::from_utf8_lossy(&errors).into() })
}

fn wait<T>(
    stop: &dyn Fn() -> bool,
    attempt: impl Fn() -> Option<io::Result<T>>,
) -> Result<T, Failure> {
    loop {
        match attempt() {
            Some(result) => return result.map_err(|e| Failure::new("io_error", e.to_string())),
            None if stop() => return Err(Failure::new("stopped", "the command was stopped")),
            None => {}
        }
    }
}

fn in_background(pipe: PipeReader, read: fn(PipeReader) -> io::Result<Vec<u8>>) -> Stream {
    let (sender, receiver) = channel();
    // Nobody listens once the command has been stopped.
    std::thread::spawn(move || drop(sender.send(read(pipe))));
    receiver
}

/// One byte past the limit, at most.
fn beginning(pipe: PipeReader) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    pipe.take(TEXT_BYTES as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

pub fn last_errors(mut pipe: PipeReader) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    while pipe.by_ref().take(1 << 16).read_to_end(&mut bytes)? > 0 {
        bytes.drain(..bytes.len().saturating_sub(ERROR_BYTES));
    }
    Ok(bytes)
}
