//! Runs a program in a process group of its own, and hands on each line as it is printed.

use super::not_started;
use crate::call::Run;
use crate::provider::Failure;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde_json::json;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};
use whip_core::limits::TEXT_BYTES;
use whip_process::{GRACE, PATIENCE, Signal, kill_group, own_group, signal_group};

/// How much of the end of stderr a failure's summary has.
const ERROR_CHARS: usize = 2048;

pub(super) struct Launch {
    pub name: &'static str,
    pub program: PathBuf,
    pub arguments: Vec<String>,
    /// Its whole environment.
    pub variables: BTreeMap<String, String>,
    pub directory: PathBuf,
    pub stdin: String,
    pub timeout: Option<Duration>,
}

pub(super) struct Exited {
    name: &'static str,
    status: ExitStatus,
    last_errors: String,
}

enum Line {
    Out(Vec<u8>),
    Error(Vec<u8>),
}

/// A pipe that ends with what it holds once the program is gone. What the program left in the
/// background can keep the pipe itself open, and go on writing to it.
struct Output {
    pipe: PipeReader,
    is_gone: Arc<AtomicBool>,
    unread: Option<u64>,
}

type Listener<'a> = &'a mut dyn FnMut(&[u8]) -> Result<(), Failure>;

impl Launch {
    pub fn set(&mut self, variable: &str, value: impl ToString) {
        self.variables.insert(variable.into(), value.to_string());
    }

    /// `listener` gets stdout, and stderr goes to the transcript. Nothing of the group outlives this.
    pub fn supervise(&self, run: &Run, listener: Listener) -> Result<Exited, Failure> {
        let is_gone = Arc::default();
        let (handle, lines) = self.start(&is_gone).map_err(not_started)?;
        let exited = self.follow(&handle, &lines, &is_gone, run, listener);
        if exited.is_err() {
            // These programs start commands in other groups, and end those on SIGTERM.
            signal_group(&handle, Signal::TERM);
            handle.wait_timeout(GRACE).ok();
        }
        kill_group(&handle);
        is_gone.store(true, Ordering::SeqCst);
        exited
    }

    fn start(&self, is_gone: &Arc<AtomicBool>) -> io::Result<(duct::Handle, Receiver<Line>)> {
        let (stdin, mut to_stdin) = io::pipe()?;
        let ((stdout, to_stdout), (stderr, to_stderr)) = (io::pipe()?, io::pipe()?);
        let handle = duct::cmd(&self.program, &self.arguments)
            .full_env(&self.variables)
            .dir(&self.directory)
            .stdin_file(stdin)
            .stdout_file(to_stdout)
            .stderr_file(to_stderr)
            .before_spawn(own_group)
            .unchecked()
            .start()?;
        // Nothing waits for this, since the program need not read it all.
        let text = self.stdin.clone();
        std::thread::spawn(move || to_stdin.write_all(text.as_bytes()));
        let (sender, lines) = sync_channel(4);
        let output = |pipe| Output { pipe, is_gone: is_gone.clone(), unread: None };
        read_lines(output(stdout), Line::Out, sender.clone());
        read_lines(output(stderr), Line::Error, sender);
        Ok((handle, lines))
    }

    fn follow(
        &self,
        handle: &duct::Handle,
        lines: &Receiver<Line>,
        is_gone: &AtomicBool,
        run: &Run,
        listener: Listener,
    ) -> Result<Exited, Failure> {
        let (name, began, mut last_errors) = (self.name, Instant::now(), String::new());
        let broken = |error: io::Error| Failure::new("io_error", error.to_string());
        loop {
            if run.is_stopped() {
                return Err(Failure::stopped());
            }
            if let Some(timeout) = self.timeout.filter(|timeout| began.elapsed() > *timeout) {
                let seconds = timeout.as_secs();
                return Err(Failure::timed_out(format!("{name} took more than {seconds} s")));
            }
            if !is_gone.load(Ordering::SeqCst) && handle.try_wait().map_err(broken)?.is_some() {
                kill_group(handle);
                is_gone.store(true, Ordering::SeqCst);
            }
            match lines.recv_timeout(PATIENCE) {
                Ok(Line::Out(line) | Line::Error(line)) if line.len() > TEXT_BYTES => {
                    return Err(too_large(name));
                }
                Ok(Line::Out(line)) => listener(&line)?,
                Ok(Line::Error(line)) => {
                    let text = run.scrub(&String::from_utf8_lossy(&line));
                    run.record(&json!({"type": "stderr", "text": text.trim_end()}));
                    last_errors += &text;
                    let kept = last_errors.char_indices().nth_back(ERROR_CHARS);
                    last_errors.drain(..kept.map_or(0, |(at, _)| at));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    if let Some(output) = handle.wait_timeout(PATIENCE).map_err(broken)? {
                        return Ok(Exited { name, status: output.status, last_errors });
                    }
                }
            }
        }
    }
}

impl Read for Output {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let patience = Timespec::try_from(PATIENCE).expect("it is a short time");
        loop {
            if let Some(unread) = &mut self.unread {
                let count = (&self.pipe).take(*unread).read(buffer)?;
                *unread -= count as u64;
                return Ok(count);
            } else if self.is_gone.load(Ordering::SeqCst) {
                self.unread = Some(rustix::io::ioctl_fionread(&self.pipe)?);
            } else if poll(&mut [PollFd::new(&self.pipe, PollFlags::IN)], Some(&patience))? > 0 {
                return self.pipe.read(buffer);
            }
        }
    }
}

impl Exited {
    pub fn check(&self) -> Result<(), Failure> {
        let Self { name, status, last_errors } = self;
        if status.success() {
            return Ok(());
        }
        let summary = format!("{name} ended with {status}\n{last_errors}");
        let mut failure = Failure::new("nonzero_exit", summary.trim_end());
        failure.fields.extend(status.code().map(|code| ("exit_code", code.into())));
        Err(failure)
    }
}

pub(super) fn too_large(name: &str) -> Failure {
    let summary = format!("{name} printed more than {} MiB at once", TEXT_BYTES >> 20);
    Failure::new("output_too_large", summary)
}

/// A line is one byte past the limit at most.
fn read_lines(pipe: Output, kind: fn(Vec<u8>) -> Line, lines: SyncSender<Line>) {
    std::thread::spawn(move || {
        let mut pipe = BufReader::new(pipe);
        loop {
            let mut line = vec![];
            let read = pipe.by_ref().take(TEXT_BYTES as u64 + 1).read_until(b'\n', &mut line);
            if !matches!(read, Ok(1..)) || lines.send(kind(line)).is_err() {
                break;
            }
        }
    });
}
