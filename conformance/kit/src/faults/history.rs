//! All that was seen in one case, in an order that agrees with real time.

use super::schedule::{Bound, Operation};
use serde_json::Value as Json;
use std::fmt;
use whip_engine::audit::printed::Printed;

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Bounded(Bound),
    /// It is recorded before the process starts. No two calls have the same process.
    Called {
        process: String,
        instance: String,
        operation: Operation,
    },
    /// It is recorded after the process has exited. A refusal is what it said as it failed.
    Returned {
        process: String,
        refusal: Option<String>,
    },
    Killed(String),
    Stopped(String),
    Continued(String),
    /// The lease of each dead or stopped worker has expired by now.
    Expired,
    /// What a job's command noted of itself. `run` is its process id.
    Began {
        job: String,
        run: String,
    },
    Ended {
        job: String,
        run: String,
    },
    Read(Reading),
    /// Steps and passes no longer change anything. `due` is an instance and the status it must have.
    Rested {
        due: Option<(String, String)>,
    },
}

/// An instance as the commands that only read show it. They ran in the order of these fields.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub instance: String,
    pub status: String,
    /// The name and value of each fact of a declared class, sorted.
    pub facts: Vec<(String, Json)>,
    pub effects: Vec<Effect>,
    pub log: Vec<Printed>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub id: String,
    /// The job that it runs, or else its kind.
    pub job: String,
    pub is_job: bool,
    pub status: String,
}

impl Effect {
    pub fn has_failed(&self) -> bool {
        matches!(&*self.status, "failed" | "timed_out")
    }

    pub fn is_settled(&self) -> bool {
        self.has_failed() || matches!(&*self.status, "completed" | "cancelled")
    }
}

impl Reading {
    pub fn is_finished(&self) -> bool {
        matches!(&*self.status, "completed" | "failed" | "cancelled")
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Effect> {
        self.effects.iter().filter(|effect| effect.is_job)
    }

    pub fn effect_of(&self, job: &str) -> Option<&Effect> {
        self.jobs().find(|effect| effect.job == job)
    }

    pub fn facts_of<'a>(&'a self, class: &'a str) -> impl Iterator<Item = &'a Json> {
        self.facts.iter().filter(move |(name, _)| name == class).map(|(_, value)| value)
    }

    pub fn has(&self, class: &str, job: &str) -> bool {
        self.facts_of(class).any(|fact| fact["job"] == job)
    }
}

/// The events so far, with the questions that checks ask of them. A position counts from 0.
#[derive(Clone, Copy)]
pub struct History<'a>(pub &'a [Event]);

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub at: usize,
    pub process: &'a str,
    pub instance: &'a str,
    pub operation: &'a Operation,
    /// Where it returned or was killed.
    pub end: Option<usize>,
    pub is_refused: bool,
}

impl<'a> History<'a> {
    pub fn before(self, at: usize) -> Self {
        Self(&self.0[..at])
    }

    pub fn events(self) -> impl DoubleEndedIterator<Item = (usize, &'a Event)> {
        self.0.iter().enumerate()
    }

    pub fn calls(self) -> impl DoubleEndedIterator<Item = Call<'a>> {
        self.events().filter_map(move |(at, event)| {
            let Event::Called { process, instance, operation } = event else { return None };
            let end = (at..).zip(&self.0[at..]).find_map(|(at, later)| match later {
                Event::Returned { process: it, refusal } if it == process => {
                    Some((at, refusal.is_some()))
                }
                Event::Killed(it) if it == process => Some((at, false)),
                _ => None,
            });
            let (end, is_refused) = (end.map(|end| end.0), end.is_some_and(|end| end.1));
            Some(Call { at, process, instance, operation, end, is_refused })
        })
    }

    /// The calls that have taken effect, or may have.
    pub fn unrefused(self) -> impl DoubleEndedIterator<Item = Call<'a>> {
        self.calls().filter(|call| !call.is_refused)
    }

    /// Whether no process is at work, so that a reading is of one moment.
    pub fn is_quiet(self) -> bool {
        self.calls().all(|call| call.end.is_some())
    }

    pub fn readings(self) -> impl DoubleEndedIterator<Item = (usize, &'a Reading)> {
        self.events().filter_map(|(at, event)| match event {
            Event::Read(reading) => Some((at, reading)),
            _ => None,
        })
    }

    pub fn last_reading(self, instance: &str) -> Option<(usize, &'a Reading)> {
        self.readings().rfind(|(_, reading)| reading.instance == instance)
    }

    /// The last reading of each instance.
    pub fn last_readings(self) -> impl Iterator<Item = (usize, &'a Reading)> {
        let is_last = move |at, instance| self.last_reading(instance).is_some_and(|it| it.0 == at);
        self.readings().filter(move |(at, reading)| is_last(*at, &reading.instance))
    }

    /// Where each run began, with its job and its id.
    pub fn runs(self) -> impl DoubleEndedIterator<Item = (usize, &'a str, &'a str)> {
        self.events().filter_map(|(at, event)| match event {
            Event::Began { job, run } => Some((at, &**job, &**run)),
            _ => None,
        })
    }

    pub fn has_ended(self, run: &str) -> bool {
        self.0.iter().any(|event| matches!(event, Event::Ended { run: it, .. } if it == run))
    }
}

impl fmt::Display for Event {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bounded(Bound::Slots(slots)) => write!(out, "the lease has {slots} slots"),
            Self::Bounded(Bound::Cap(cap)) => write!(out, "the counter's cap is {cap}"),
            Self::Called { process, instance, operation } => {
                write!(out, "{process} calls {operation} on {instance}")
            }
            Self::Returned { process, refusal: None } => write!(out, "{process} exits 0"),
            Self::Returned { process, refusal: Some(said) } => {
                write!(out, "{process} fails: {said}")
            }
            Self::Killed(process) => write!(out, "{process} gets SIGKILL"),
            Self::Stopped(process) => write!(out, "{process} gets SIGSTOP"),
            Self::Continued(process) => write!(out, "{process} gets SIGCONT"),
            Self::Expired => write!(out, "the lease's time passes three times over"),
            Self::Began { job, run } => write!(out, "job {job} begins, as run {run}"),
            Self::Ended { job, run } => write!(out, "job {job} ends, as run {run}"),
            Self::Read(reading) => write!(out, "{} is {}", reading.instance, reading.status),
            Self::Rested { .. } => write!(out, "`step` and `worker` no longer change anything"),
        }
    }
}
