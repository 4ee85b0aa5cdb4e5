//! A subprocess in a process group of its own, and the three pipes to it.
//!
//! One thread serves all the pipes with `poll`. No read or write blocks, so a subprocess that stops
//! reading, or leaves a pipe open in the background, cannot keep its supervisor past a timeout.

use crate::POLL_INTERVAL;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio, ioctl_fionread};
use rustix::process::{Pid, Signal, kill_process_group};
use std::collections::VecDeque;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// How much of the end of stderr is kept, for a failure's summary.
pub(crate) const STDERR_TAIL_BYTES: usize = 2048;

/// How long a subprocess has to end by itself once it is told to, before it is killed.
pub(crate) const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// Dropping it kills its process group, unless it has been detached.
pub(crate) struct Child {
    handle: duct::Handle,
    pub stdin: Input,
    pub stdout: Output,
    pub stderr: Output,
    is_detached: bool,
}

pub(crate) struct Input {
    pipe: Option<PipeWriter>,
    pub unsent: VecDeque<u8>,
    /// Whether the pipe is closed once nothing is left to send.
    pub is_complete: bool,
}

pub(crate) struct Output {
    /// It is `None` once every writer has closed it.
    pub pipe: Option<PipeReader>,
    pub unread: VecDeque<u8>,
}

impl Child {
    /// A stream that `command` itself redirects stays redirected, and its pipe is simply closed.
    pub fn start(command: &duct::Expression) -> io::Result<Self> {
        let (its_stdin, stdin) = io::pipe()?;
        let (stdout, its_stdout) = io::pipe()?;
        let (stderr, its_stderr) = io::pipe()?;
        ioctl_fionbio(&stdin, true)?;
        let command = command.stdin_file(its_stdin).stdout_file(its_stdout).stderr_file(its_stderr);
        let command = command.unchecked().before_spawn(own_group);
        let output = |pipe| Output { pipe: Some(pipe), unread: VecDeque::new() };
        Ok(Self {
            handle: command.start()?,
            stdin: Input { pipe: Some(stdin), unsent: VecDeque::new(), is_complete: false },
            stdout: output(stdout),
            stderr: output(stderr),
            is_detached: false,
        })
    }

    /// Writes what stdin takes, and reads what stdout and stderr hold. It waits for `longest` at
    /// most until one of them is ready. Of the stderr that earlier calls read, only the tail stays.
    pub fn transfer(&mut self, longest: Duration) -> io::Result<()> {
        self.stderr.keep_tail();
        self.stdin.write_ready();
        let mut outputs = [&mut self.stdout, &mut self.stderr];
        let readers = outputs.iter().filter_map(|output| output.pipe.as_ref());
        let mut polled: Vec<_> = readers.map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        polled.extend(self.stdin.pending().map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        match poll(&mut polled, Timespec::try_from(longest).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let woken: Vec<_> = polled.iter().map(|it| !it.revents().is_empty()).collect();
        let open = outputs.iter_mut().filter(|output| output.pipe.is_some());
        open.zip(woken).try_for_each(|(output, has_woken)| output.read_ready(has_woken))
    }

    /// Transfers for a moment, and gives the status if the subprocess has exited. All that it
    /// printed has then been read, even if something that it left behind holds the pipes open.
    pub fn advance(&mut self) -> io::Result<Option<ExitStatus>> {
        let has_pipes = self.stdout.pipe.is_some()
            || self.stderr.pipe.is_some()
            || self.stdin.pending().is_some();
        let status = match has_pipes {
            true => self.status()?,
            false => self.handle.wait_timeout(POLL_INTERVAL)?.map(|output| output.status),
        };
        self.transfer(if has_pipes && status.is_none() { POLL_INTERVAL } else { Duration::ZERO })?;
        Ok(status)
    }

    /// Gives the status if the subprocess has exited, with no wait.
    pub fn status(&self) -> io::Result<Option<ExitStatus>> {
        Ok(self.handle.try_wait()?.map(|output| output.status))
    }

    /// Gives the status if the subprocess exits within the grace period. Its stdout is discarded.
    pub fn wait_briefly(&mut self) -> Option<ExitStatus> {
        let started = Instant::now();
        while started.elapsed() < GRACE_PERIOD {
            self.stdout.unread.clear();
            if let Some(status) = self.advance().ok()? {
                return Some(status);
            }
        }
        None
    }

    pub fn stderr_tail(&mut self) -> String {
        self.stderr.keep_tail();
        String::from_utf8_lossy(self.stderr.unread.make_contiguous()).into()
    }

    pub fn signal_group(&self, signal: Signal) {
        for leader in self.handle.pids().into_iter().filter_map(|pid| Pid::from_raw(pid as i32)) {
            // It fails only if the group is gone already.
            let _ = kill_process_group(leader, signal);
        }
    }

    pub fn kill_group(&self) {
        self.signal_group(Signal::KILL);
        // The subprocess may have left its group. Waiting for it leaves no zombie.
        let _ = self.handle.kill().and_then(|()| self.handle.wait_timeout(GRACE_PERIOD));
    }

    /// Lets whatever the subprocess left in the background live on.
    pub fn detach(mut self) {
        self.is_detached = true;
        self.stdout.discard_the_rest();
        self.stderr.discard_the_rest();
    }
}

fn own_group(child: &mut std::process::Command) -> io::Result<()> {
    child.process_group(0);
    Ok(())
}

impl Drop for Child {
    fn drop(&mut self) {
        if !self.is_detached {
            self.kill_group();
        }
    }
}

impl Input {
    /// The pipe, if there is something to write to it.
    fn pending(&self) -> Option<&PipeWriter> {
        self.pipe.as_ref().filter(|_| !self.unsent.is_empty())
    }

    fn write_ready(&mut self) {
        while let Some(mut pipe) = self.pending() {
            match pipe.write(self.unsent.as_slices().0) {
                Ok(count) => drop(self.unsent.drain(..count)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                // A subprocess need not read its input. If it has died, its output says why.
                Err(_) => self.pipe = None,
            }
        }
        if self.is_complete {
            self.pipe = None;
        }
    }
}

impl Output {
    /// Takes what is in the pipe, with no wait. An empty pipe that woke `poll` has been closed.
    fn read_ready(&mut self, has_woken: bool) -> io::Result<()> {
        let Some(pipe) = self.pipe.as_ref().filter(|_| has_woken) else { return Ok(()) };
        let mut bytes = vec![0; ioctl_fionread(pipe)? as usize];
        (&*pipe).read_exact(&mut bytes)?;
        if bytes.is_empty() {
            self.pipe = None;
        }
        self.unread.extend(bytes);
        Ok(())
    }

    fn keep_tail(&mut self) {
        self.unread.drain(..self.unread.len().saturating_sub(STDERR_TAIL_BYTES));
    }

    /// If the pipe were closed, a process that still holds it would die of SIGPIPE when it printed.
    /// That process may outlive this one, so its reader must too. `cat` ends with the last writer.
    fn discard_the_rest(&mut self) {
        let Some(pipe) = self.pipe.take() else { return };
        let mut polled = [PollFd::new(&pipe, PollFlags::IN)];
        poll(&mut polled, Some(&Timespec::default())).ok();
        if !polled[0].revents().contains(PollFlags::HUP) {
            let reader = duct::cmd!("cat").stdin_file(pipe).stdout_null().stderr_null().dir("/");
            reader.before_spawn(own_group).start().ok();
        }
    }
}
