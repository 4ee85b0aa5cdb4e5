//! The conversation with an adapter, over as many processes as it takes.

use super::process::Process;
use super::protocol::{Greeting, Hello, Loaded, PROTOCOL_VERSION, Request, line};
use crate::judge::{Answer, Fault, FaultKind, unlike};
use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use std::sync::Arc;
use std::time::Duration;
use whip_engine::lockstep::abridged;

/// How to bring an adapter to a state: a `load`, and the commands that followed it.
#[derive(Clone)]
pub(super) struct History {
    load: Arc<str>,
    exchanges: imbl::Vector<Arc<(String, Arc<Answer>)>>,
}

impl History {
    pub fn new(load: &Request) -> Self {
        Self { load: line(load).into(), exchanges: imbl::Vector::new() }
    }

    fn is(&self, other: &Self) -> bool {
        let last = |history: &Self| history.exchanges.last().map(Arc::as_ptr);
        Arc::ptr_eq(&self.load, &other.load) && last(self) == last(other)
    }
}

pub(super) struct Link {
    command: String,
    timeout: Duration,
    /// `None` after a fault, until the next request.
    process: Option<Process>,
    /// What the process holds.
    held: Option<History>,
}

impl Link {
    pub fn open(command: &str, timeout: Duration) -> Result<(Self, Greeting), Fault> {
        let mut link = Self { command: command.into(), timeout, process: None, held: None };
        link.greet().map(|greeting| (link, greeting))
    }

    fn greet(&mut self) -> Result<Greeting, Fault> {
        (self.process, self.held) = (Some(Process::start(&self.command)?), None);
        let hello = line(&Request::Hello(Hello { protocol: PROTOCOL_VERSION }));
        self.exchange(&hello, |line| {
            let answer = &parsed(line)?;
            match answer["protocol"].as_u64() {
                Some(version) if version != u64::from(PROTOCOL_VERSION) => {
                    let ours = format!("this release speaks version {PROTOCOL_VERSION}");
                    let report =
                        format!("the adapter speaks version {version} of the protocol, and {ours}");
                    Err(Fault::new(FaultKind::Protocol, "version", report))
                }
                _ => typed(answer),
            }
        })
    }

    /// Sends a request that stands on no other: `check`, or `load`.
    pub fn ask<T: DeserializeOwned>(&mut self, request: &str) -> Result<T, Fault> {
        if self.process.is_some() {
            // What the last case left behind, such as a stray line, must not fail this one.
            match self.exchange(request, read) {
                Err(fault) if fault.kind != FaultKind::Hang => {}
                result => return result,
            }
        }
        self.greet()?;
        self.exchange(request, read)
    }

    /// Sends a command to the instance that has this history, and adds it to the history.
    pub fn command(&mut self, history: &mut History, command: &str) -> Result<Arc<Answer>, Fault> {
        if !self.held.take().is_some_and(|held| held.is(history)) {
            self.resend(history)?;
        }
        let answer = Arc::new(self.exchange(command, read_answer)?);
        history.exchanges.push_back(Arc::new((command.into(), answer.clone())));
        self.held = Some(history.clone());
        Ok(answer)
    }

    /// An adapter holds one instance, so going back to another means running it again.
    fn resend(&mut self, history: &History) -> Result<(), Fault> {
        if let Loaded { loaded: false } = self.ask(&history.load)? {
            let fault = Fault::difference("not-loaded", "a valid program was not loaded");
            return Err(fault.during(&history.load));
        }
        for (command, first) in history.exchanges.iter().map(|exchange| &**exchange) {
            let again = self.exchange(command, read_answer)?;
            if again != **first {
                let what = "after the same commands, the answer is not what it was before";
                return Err(unlike("unrepeatable", what, first, &again).during(command));
            }
        }
        Ok(())
    }

    fn exchange<T>(
        &mut self,
        request: &str,
        read: fn(&str) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut process = self.process.take().expect("a process has been greeted");
        let answer = process.exchange(request, self.timeout).and_then(|answer| {
            read(&answer).map_err(|fault| Fault {
                report: format!("{}\n  got: {}", fault.report, abridged(&answer)),
                ..fault
            })
        });
        match answer {
            Ok(_) => self.process = Some(process),
            Err(fault) => {
                self.held = None;
                return Err(process.blame(fault).during(request));
            }
        }
        answer
    }
}

fn read_answer(line: &str) -> Result<Answer, Fault> {
    Answer::read_plain(line).map_or_else(|| read(line), Ok)
}

fn read<T: DeserializeOwned>(line: &str) -> Result<T, Fault> {
    typed(&parsed(line)?)
}

fn parsed(line: &str) -> Result<Json, Fault> {
    whip_core::json::read_wire(line).map_err(|error| garbage("is not JSON", error))
}

fn typed<T: DeserializeOwned>(answer: &Json) -> Result<T, Fault> {
    if !answer["error"].is_null() {
        return Err(Fault::new(FaultKind::Protocol, "error", "the adapter reports an error"));
    }
    T::deserialize(answer).map_err(|error| garbage("is malformed", error))
}

fn garbage(what: &str, error: serde_json::Error) -> Fault {
    Fault::new(FaultKind::Protocol, "garbage", format!("the answer {what}: {error}"))
}
