//! The processes of one case, and the history that they and their commands make.

use super::check::check;
use super::history::{Event, History};
use crate::interrupt;
use crate::suite::{Output, Process, Whip};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use whip_process::{Background, POLL_INTERVAL, Signal};

/// The exit code for a command line that the binary does not understand.
const BAD_USAGE: i32 = 2;

/// Why a case ends before its schedule does.
pub enum Halt {
    /// A guarantee is broken, and this is the report.
    Violated(String),
    /// The binary crashed, hung, printed garbage or refused what it must do.
    Broken(String),
    /// The binary lacks a command or a flag.
    Lacking(String),
}

pub struct Answer {
    pub output: Output,
    pub code: Option<i32>,
}

struct Running {
    child: Background,
    /// How messages name its command.
    command: String,
    /// Whether the history tells of it. The commands that only read are left out.
    is_recorded: bool,
}

/// Dropping it ends all that the case has started.
pub struct Processes<'a> {
    pub sandbox: Process<'a>,
    events: Vec<Event>,
    /// How much of the journal is in the history.
    journal_bytes: usize,
    running: BTreeMap<String, Running>,
    answers: BTreeMap<String, Answer>,
    started: usize,
}

impl<'a> Processes<'a> {
    pub fn new(sandbox: Process<'a>) -> Self {
        let (running, answers) = Default::default();
        Self { sandbox, events: vec![], journal_bytes: 0, running, answers, started: 0 }
    }

    pub fn history(&self) -> History<'_> {
        History(&self.events)
    }

    /// Puts first all that commands have noted so far, and then checks the history.
    pub fn record(&mut self, event: impl Into<Option<Event>>) -> Result<(), Halt> {
        let checked = self.events.len();
        let journal = std::fs::read(self.sandbox.folder().join("journal")).unwrap_or_default();
        let unread = journal.get(self.journal_bytes..).unwrap_or_default();
        for line in unread.split_inclusive(|it| *it == b'\n').filter(|it| it.ends_with(b"\n")) {
            self.journal_bytes += line.len();
            let line = String::from_utf8_lossy(line);
            self.events.push(match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["began", job, run] => Event::Began { job: job.into(), run: run.into() },
                ["ended", job, run] => Event::Ended { job: job.into(), run: run.into() },
                _ => return Err(Halt::Broken(format!("a command was garbled: {line}"))),
            });
        }
        self.events.extend(event.into());
        let violation = check(self.history(), checked);
        violation.map_or(Ok(()), |it| Err(Halt::Violated(it.report(self.history()))))
    }

    /// Starts a command, and gives its process's name. `called` makes the history's event of that.
    pub fn spawn(
        &mut self,
        command: String,
        arguments: &[&str],
        called: impl FnOnce(String) -> Option<Event>,
    ) -> Result<String, Halt> {
        self.started += 1;
        let event = called(format!("p{}", self.history().calls().count() + 1));
        let name = match &event {
            Some(Event::Called { process, .. }) => process.clone(),
            _ => format!("unrecorded {}", self.started),
        };
        let is_recorded = event.is_some();
        self.record(event)?;
        interrupt::check();
        let child = Background::start(&self.sandbox.command(arguments));
        let child = child.map_err(|problem| Halt::Broken(format!("{command}: {problem}")))?;
        self.running.insert(name.clone(), Running { child, command, is_recorded });
        Ok(name)
    }

    /// Runs a command that the history does not tell of.
    pub fn ask(&mut self, command: &str, arguments: &[&str]) -> Result<Answer, Halt> {
        let process = self.spawn(format!("`{command}`"), arguments, |_| None)?;
        self.join(&process)
    }

    pub fn is_running(&self, process: &str) -> bool {
        self.running.contains_key(process)
    }

    pub fn signal(&self, process: &str, signal: Signal) {
        self.running.get(process).iter().for_each(|it| it.child.signal_group(signal));
    }

    /// Says whether it was still running.
    pub fn kill(&mut self, process: &str) -> Result<bool, Halt> {
        self.poll()?;
        let was_running = self.running.remove(process).is_some();
        self.record(was_running.then(|| Event::Killed(process.into())))?;
        Ok(was_running)
    }

    pub fn join(&mut self, process: &str) -> Result<Answer, Halt> {
        let timeout = self.sandbox.timeout();
        if !self.wait(timeout, |it| !it.is_running(process))? {
            let command = &self.running[process].command;
            return Err(Halt::Broken(format!("{command} gave no answer in {timeout:?}")));
        }
        let answer = self.answers.remove(process);
        answer
            .ok_or_else(|| Halt::Broken(format!("the schedule waits for {process}, which is gone")))
    }

    /// Keeps the history up to date until the condition holds. Says whether it did in time.
    pub fn wait(&mut self, longest: Duration, holds: impl Fn(&Self) -> bool) -> Result<bool, Halt> {
        let since = Instant::now();
        loop {
            // The time is taken first, so that a pause of this very process is not held against it.
            let waited = since.elapsed();
            self.poll()?;
            if holds(self) || waited >= longest {
                return Ok(holds(self));
            }
            let pause = (Duration::from_millis(1) + waited / 16).min(POLL_INTERVAL);
            std::thread::sleep(pause.min(longest - waited));
        }
    }

    fn poll(&mut self) -> Result<(), Halt> {
        for process in Vec::from_iter(self.running.keys().cloned()) {
            let running = self.running.get_mut(&process).expect("it was listed");
            let polled = running.child.poll();
            interrupt::check();
            let (command, is_recorded) = (running.command.clone(), running.is_recorded);
            let broken = |problem| Halt::Broken(format!("{command}: {problem}"));
            let Some(exited) = polled.map_err(broken)? else { continue };
            self.running.remove(&process);
            let code = exited.status.code();
            let output = self.sandbox.output(&command, exited).map_err(Halt::Broken)?;
            let answer = Answer { output, code };
            let refusal = (!answer.output.succeeded).then(|| answer.complaint());
            self.answers.insert(process.clone(), answer);
            self.record(is_recorded.then_some(Event::Returned { process, refusal }))?;
        }
        self.record(None)
    }

    /// Ends the case as skipped if this answer to `word` says that the binary does not know the
    /// command. It does if the exit code is that of bad usage, or if a made-up command gets the same.
    pub fn require(&mut self, command: &str, word: &str, answer: &Answer) -> Result<(), Halt> {
        if answer.output.succeeded {
            return Ok(());
        }
        let unknown = self.ask("no-such-command", &["no-such-command"])?;
        let is_like_unknown = unknown.code == answer.code
            && unknown.complaint().contains("no-such-command")
            && unknown.complaint().replace("no-such-command", word) == answer.complaint();
        match answer.code == Some(BAD_USAGE) || is_like_unknown {
            true => Err(Halt::Lacking(format!("the binary lacks {command}"))),
            false => Ok(()),
        }
    }
}

impl Answer {
    /// The first line of stderr that is no warning.
    pub fn complaint(&self) -> String {
        let said = String::from_utf8_lossy(&self.output.stderr);
        let is_aside = |line: &&str| line.starts_with("warning") || line.starts_with(' ');
        let line = said.lines().find(|line| !line.is_empty() && !is_aside(line));
        format!("{:.300}", line.unwrap_or("it says nothing"))
    }
}

impl Drop for Processes<'_> {
    fn drop(&mut self) {
        // The command of a killed worker has outlived it. With no orders, it ends and notes nothing.
        _ = std::fs::remove_file(self.sandbox.folder().join("orders"));
        self.running.clear();
    }
}
