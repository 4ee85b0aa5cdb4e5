//! Runs a command in a process group of its own, with bounds on what it prints.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionread};
use rustix::process::{Pid, Signal, kill_process_group};
use std::cell::OnceCell;
use std::io::{self, PipeReader, Read};
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};
use whip_core::limits::TEXT_BYTES;

/// How much of the end of stderr is kept, for a failure's summary.
const ERROR_BYTES: usize = 2048;

/// How often a running command asks whether it should stop.
pub const PATIENCE: Duration = Duration::from_millis(50);

/// How long a command has to act on a signal, before it is killed.
pub const GRACE: Duration = Duration::from_secs(2);

const TOO_LONG: &str = ". The system limits a command and each of its values, on Linux to 128 KiB; \
    `exec SCRIPT with VALUE` hands a value over on stdin";

/// Why a command gave no result.
pub struct Failure {
    pub class: &'static str,
    pub summary: String,
}

impl Failure {
    pub fn new(class: &'static str, summary: impl Into<String>) -> Self {
        Self { class, summary: summary.into() }
    }
}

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
    let (handle, mut streams) = start(command).map_err(|error| {
        let advice = match error.kind() {
            io::ErrorKind::ArgumentListTooLong => TOO_LONG,
            _ => "",
        };
        Failure::new("not_started", format!("the command cannot start: {error}{advice}"))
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
    let exited = finish(&handle, &mut streams, &gives_up);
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

/// What has come through a pipe, and the pipe until it closes.
struct Stream {
    pipe: Option<PipeReader>,
    bytes: Vec<u8>,
}

impl Stream {
    /// Takes what is in the pipe, with no wait. One that `poll` woke for and that is empty has closed.
    fn take_ready(&mut self, has_woken: bool) -> io::Result<()> {
        let Some(pipe) = &self.pipe else { return Ok(()) };
        if pipe.take(ioctl_fionread(pipe)?).read_to_end(&mut self.bytes)? == 0 && has_woken {
            self.pipe = None;
        }
        Ok(())
    }
}

impl Drop for Stream {
    /// What a command left in the background would die of SIGPIPE when it next printed.
    fn drop(&mut self) {
        let Some(mut pipe) = self.pipe.take() else { return };
        let mut polled = [PollFd::new(&pipe, PollFlags::IN)];
        poll(&mut polled, Some(&Timespec::default())).ok();
        if !polled[0].revents().contains(PollFlags::HUP) {
            std::thread::Builder::new().spawn(move || io::copy(&mut pipe, &mut io::sink())).ok();
        }
    }
}

/// Gives stdout and stderr.
fn start(command: &duct::Expression) -> io::Result<(duct::Handle, [Stream; 2])> {
    let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
    let command = command.stdout_file(to_stdout).stderr_file(to_stderr).unchecked();
    let handle = command.before_spawn(own_group).start()?;
    Ok((handle, [stdout, stderr].map(|pipe| Stream { pipe: Some(pipe), bytes: vec![] })))
}

/// Waits for output, for `longest` at most, and takes it.
fn read_some(streams: &mut [Stream; 2], longest: Duration) -> io::Result<()> {
    let pipes = streams.iter().filter_map(|stream| stream.pipe.as_ref());
    let mut polled: Vec<_> = pipes.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
    match poll(&mut polled, Timespec::try_from(longest).ok().as_ref()) {
        Ok(_) | Err(Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    let woken: Vec<_> = polled.iter().map(|it| !it.revents().is_empty()).collect();
    let open = streams.iter_mut().filter(|stream| stream.pipe.is_some());
    open.zip(woken).try_for_each(|(stream, has_woken)| stream.take_ready(has_woken))
}

/// It ends when the command exits, even if something that it left behind holds the pipes open.
fn finish(
    handle: &duct::Handle,
    streams: &mut [Stream; 2],
    stop: &dyn Fn() -> bool,
) -> Result<Exited, Failure> {
    let broken = |error: io::Error| Failure::new("io_error", error.to_string());
    loop {
        let is_open = streams.iter().any(|stream| stream.pipe.is_some());
        let exited = if is_open { handle.try_wait() } else { handle.wait_timeout(PATIENCE) };
        let status = exited.map_err(broken)?.map(|output| output.status);
        // All that the command wrote is in the pipes by the time that it has exited.
        let wait = if is_open && status.is_none() { PATIENCE } else { Duration::ZERO };
        read_some(streams, wait).map_err(broken)?;
        let [Stream { bytes: stdout, .. }, Stream { bytes: errors, .. }] = streams;
        errors.drain(..errors.len().saturating_sub(ERROR_BYTES));
        if stdout.len() > TEXT_BYTES {
            let summary = format!("the command printed more than {} MiB", TEXT_BYTES >> 20);
            return Err(Failure::new("output_too_large", summary));
        }
        if let Some(status) = status {
            let last_errors = String::from_utf8_lossy(errors).into();
            return Ok(Exited { status, stdout: std::mem::take(stdout), last_errors });
        }
        if stop() {
            return Err(Failure::new("stopped", "the command was stopped"));
        }
    }
}

pub fn last_errors(mut pipe: PipeReader) -> io::Result<Vec<u8>> {
    let mut bytes = vec![];
    while pipe.by_ref().take(1 << 16).read_to_end(&mut bytes)? > 0 {
        bytes.drain(..bytes.len().saturating_sub(ERROR_BYTES));
    }
    Ok(bytes)
}
