//! A subprocess that answers one request after another.

use crate::child::Child;
use std::io::{self, BufRead, ErrorKind, Read};
use std::process::ExitStatus;
use std::time::{Duration, Instant};

/// Dropping it closes the subprocess's stdin, lets it end by itself, and kills its process group.
pub struct Conversation(Child);

impl Conversation {
    pub fn start(command: &duct::Expression) -> io::Result<Self> {
        Child::start(command).map(Self)
    }

    /// Gives the subprocess's stdout, from which the caller reads as many lines as make an answer.
    /// The request is sent while it reads. Reading fails with [`ErrorKind::TimedOut`] once
    /// `timeout` has passed.
    pub fn ask<'a>(&'a mut self, request: &str, timeout: Duration) -> impl BufRead + use<'a> {
        self.0.stdin.unsent.extend(request.as_bytes());
        Answer { child: &mut self.0, asked_at: Instant::now(), timeout }
    }

    /// How a subprocess that has closed its stdout ends, if it does so soon.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.0.wait_briefly()
    }

    /// Kills the process group, and gives the end of what it wrote to stderr.
    pub fn kill(&mut self) -> String {
        self.0.kill_group();
        self.0.transfer(Duration::ZERO).ok();
        self.0.stderr_tail()
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.0.stdin.is_complete = true;
        self.0.wait_briefly();
    }
}

struct Answer<'a> {
    child: &'a mut Child,
    asked_at: Instant,
    timeout: Duration,
}

impl BufRead for Answer<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.child.stdout.unread.is_empty() && self.child.stdout.pipe.is_some() {
            let left = self.timeout.checked_sub(self.asked_at.elapsed());
            // Some systems refuse to `poll` for as long as a user may ask.
            self.child.transfer(left.ok_or(ErrorKind::TimedOut)?.min(Duration::from_secs(60)))?;
        }
        self.child.stdout.unread.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.child.stdout.unread.consume(count);
    }
}

impl Read for Answer<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.child.stdout.unread.read(buffer)
    }
}
