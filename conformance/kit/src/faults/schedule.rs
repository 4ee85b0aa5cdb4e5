//! The steps of a case, each written as a line of words.

use serde::Deserialize;
use std::fmt;

/// A command of the binary, on one instance.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// With the job that is its input.
    Start(Option<String>),
    Step,
    Worker,
    Follow,
    Recover,
    /// With no job, each effect that has failed.
    Retry(Option<String>),
    Pause,
    Resume,
    Cancel,
    Checkpoint(String),
    Restore(String),
    Fork {
        name: String,
        cut: Option<String>,
    },
    /// Sends this job as a signal, always with the same delivery id.
    Signal(String),
    /// Files this job as an issue.
    Issue(String),
}

/// What the workload's declarations allow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bound {
    Slots(usize),
    Cap(usize),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub enum Step {
    Run(Operation),
    /// The binary may refuse it. The checker judges what follows if it does not.
    Try(Operation),
    Spawn(String, Operation),
    Kill(String),
    Stop(String),
    Continue(String),
    Join(String),
    /// Kills the command later and later in its life, until it ends by itself.
    Crash(Operation),
    /// Each operation has a process, which does it on every instance in each round.
    Race {
        rounds: usize,
        lanes: Vec<Operation>,
    },
    /// Runs that begin from now on wait at this gate, or at none.
    Hold(Option<String>),
    Release(String),
    /// The code with which runs that begin from now on exit.
    Exit(u8),
    /// Waits until a run has begun since the last `hold`.
    Await,
    /// Waits until the lease of a dead or stopped worker has long expired.
    Expire,
    /// Steps and works every instance until nothing changes. The present one may need a status.
    Drain(Option<String>),
    /// Makes this the instance that later steps are about.
    Use(String),
    Bound(Bound),
}

/// More than any schedule needs, and few enough to be started.
const MOST: usize = 100;

impl TryFrom<String> for Step {
    type Error = String;

    fn try_from(line: String) -> Result<Self, String> {
        let words: Vec<&str> = line.split_whitespace().collect();
        // Words become the names of files and the arguments of commands.
        let is_plain =
            |word: &&str| *word == "|" || word.chars().all(|it| it.is_ascii_alphanumeric());
        let step = Self::parse(&words).filter(|_| words.iter().all(is_plain));
        step.ok_or(format!("`{line}` is no step of a schedule of faults"))
    }
}

impl Step {
    pub fn operations(&self) -> &[Operation] {
        match self {
            Self::Run(it) | Self::Try(it) | Self::Spawn(_, it) | Self::Crash(it) => {
                std::slice::from_ref(it)
            }
            Self::Race { lanes, .. } => lanes,
            _ => &[],
        }
    }

    fn parse(words: &[&str]) -> Option<Self> {
        let count = |word: &str| word.parse().ok().filter(|count| (1..=MOST).contains(count));
        Some(match *words {
            ["try", ref rest @ ..] => Self::Try(Operation::parse(rest)?),
            ["spawn", name, ref rest @ ..] => {
                Self::Spawn(name.into(), Operation::repeatable(rest)?)
            }
            ["kill", name] => Self::Kill(name.into()),
            ["stop", name] => Self::Stop(name.into()),
            ["continue", name] => Self::Continue(name.into()),
            ["join", name] => Self::Join(name.into()),
            ["crash", ref rest @ ..] => Self::Crash(Operation::repeatable(rest)?),
            ["race", rounds, ref rest @ ..] => {
                let lanes = rest.split(|word| *word == "|").map(Operation::repeatable);
                Self::Race { rounds: count(rounds)?, lanes: lanes.collect::<Option<_>>()? }
            }
            ["hold", gate] => Self::Hold(Some(gate.into())),
            ["unhold"] => Self::Hold(None),
            ["release", gate] => Self::Release(gate.into()),
            ["exit", code] => Self::Exit(code.parse().ok()?),
            ["await"] => Self::Await,
            ["expire"] => Self::Expire,
            ["drain"] => Self::Drain(None),
            ["drain", status] => Self::Drain(Some(status.into())),
            ["use", name] => Self::Use(name.into()),
            ["slots", slots] => Self::Bound(Bound::Slots(count(slots)?)),
            ["cap", cap] => Self::Bound(Bound::Cap(count(cap)?)),
            _ => Self::Run(Operation::parse(words)?),
        })
    }
}

impl Operation {
    fn parse(words: &[&str]) -> Option<Self> {
        Some(match *words {
            ["start"] => Self::Start(None),
            ["start", job] => Self::Start(Some(job.into())),
            ["step"] => Self::Step,
            ["worker"] => Self::Worker,
            ["follow"] => Self::Follow,
            ["recover"] => Self::Recover,
            ["retry"] => Self::Retry(None),
            ["retry", job] => Self::Retry(Some(job.into())),
            ["pause"] => Self::Pause,
            ["resume"] => Self::Resume,
            ["cancel"] => Self::Cancel,
            ["checkpoint", cut] => Self::Checkpoint(cut.into()),
            ["restore", cut] => Self::Restore(cut.into()),
            ["fork", name] => Self::Fork { name: name.into(), cut: None },
            ["fork", name, cut] => Self::Fork { name: name.into(), cut: Some(cut.into()) },
            ["signal", job] => Self::Signal(job.into()),
            ["issue", job] => Self::Issue(job.into()),
            _ => return None,
        })
    }

    /// One that makes no instance, since the harness must hear a new instance's id.
    fn repeatable(words: &[&str]) -> Option<Self> {
        Self::parse(words).filter(|it| !matches!(it, Self::Start(_) | Self::Fork { .. }))
    }

    /// Its command, with the flag that a binary may lack.
    pub fn command(&self) -> &'static str {
        match self {
            Self::Start(_) => "start",
            Self::Step => "step",
            Self::Worker => "worker",
            Self::Follow => "worker --follow",
            Self::Recover => "recover",
            Self::Retry(_) => "retry",
            Self::Pause => "pause",
            Self::Resume => "resume",
            Self::Cancel => "cancel",
            Self::Checkpoint(_) => "checkpoint",
            Self::Restore(_) => "restore",
            Self::Fork { cut: None, .. } => "fork",
            Self::Fork { cut: Some(_), .. } => "fork --from",
            Self::Signal(_) => "signal",
            Self::Issue(_) => "issue new",
        }
    }

    pub fn word(&self) -> &'static str {
        self.command().split(' ').next().unwrap_or_default()
    }

    pub fn runs_effects(&self) -> bool {
        matches!(self, Self::Worker | Self::Follow)
    }
}

impl fmt::Display for Operation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let command = self.command();
        match self {
            Self::Retry(Some(job)) | Self::Signal(job) | Self::Issue(job) => {
                write!(out, "`{command}` of job {job}")
            }
            Self::Checkpoint(cut) | Self::Restore(cut) | Self::Fork { cut: Some(cut), .. } => {
                write!(out, "`{command}` of cut {cut}")
            }
            _ => write!(out, "`{command}`"),
        }
    }
}
