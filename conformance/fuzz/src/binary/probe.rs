//! A case for a binary: a program, its input, and commands. Its files are a case of the suite.

use super::dry_run::Unrunnable;
use crate::expectation::laid_out;
use serde_json::{Value as Json, json};
use std::path::Path;
use std::time::Duration;
use whip_conformance::suite::{Bundle, Case, Files};
use whip_core::state::Settled;

/// Long enough for a delay of one second to be over on a clock that counts whole seconds.
pub(super) const SLEEP: Duration = Duration::from_millis(2100);

pub(super) const UNSUITABLE: &str =
    "its input does not fit, it runs too long or it needs more than the fixture and a clock";

const OUTCOME_FLAGS: [(Settled, &str); 3] = [
    (Settled::Failed, "--fail"),
    (Settled::TimedOut, "--timeout"),
    (Settled::Cancelled, "--cancel"),
];

#[derive(Clone, Debug, PartialEq)]
pub struct Probe {
    pub(crate) source: String,
    /// An object keyed by input name.
    pub(crate) input: Json,
    /// What follows `start`.
    pub(crate) script: Vec<Action>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Action {
    Step,
    /// A pass in which every run of the fixture ends this way.
    Worker(Settled),
    Sleep,
    Signal {
        name: String,
        data: Json,
        delivery: String,
    },
    Pause,
    Resume,
    Cancel,
    Checkpoint(String),
    Restore(String),
}

impl Action {
    /// Whether it comes from an operator or a sender.
    pub(super) fn is_operation(&self) -> bool {
        !matches!(self, Self::Step | Self::Worker(_) | Self::Sleep)
    }

    /// The action, written as a line of a case's `script`.
    pub(super) fn words(&self) -> Vec<String> {
        let line = |command: &str, more: &[&str]| {
            [command, "{id}"].iter().chain(more).map(|word| word.to_string()).collect()
        };
        let with_program =
            |command, more: &[&str]| line(command, &[more, &["--program", "{program}"]].concat());
        match self {
            Self::Step => with_program("step", &[]),
            Self::Worker(status) => {
                let flag = OUTCOME_FLAGS.iter().filter(|it| it.0 == *status).map(|it| it.1);
                with_program("worker", &flag.collect::<Vec<_>>())
            }
            Self::Sleep => vec!["sleep".into(), SLEEP.as_secs_f64().to_string()],
            Self::Signal { name, data, delivery } => with_program(
                "signal",
                &["--name", name, "--data", &data.to_string(), "--delivery-id", delivery],
            ),
            Self::Pause => line("pause", &[]),
            Self::Resume => line("resume", &[]),
            Self::Cancel => line("cancel", &[]),
            Self::Checkpoint(cut) => line("checkpoint", &["--cut-id", cut]),
            Self::Restore(cut) => line("restore", &[cut]),
        }
    }

    /// The action that gives exactly these words.
    fn read(words: &[String]) -> Option<Self> {
        let words = words.strip_prefix(&["!".to_string()]).unwrap_or(words);
        let word = |at: usize| words.get(at).cloned().unwrap_or_default();
        let data = whip_core::json::read(&word(5)).unwrap_or_default();
        let statuses = OUTCOME_FLAGS.map(|it| it.0).into_iter().chain([Settled::Completed]);
        let others = [
            Self::Step,
            Self::Sleep,
            Self::Signal { name: word(3), data, delivery: word(7) },
            Self::Pause,
            Self::Resume,
            Self::Cancel,
            Self::Checkpoint(word(3)),
            Self::Restore(word(2)),
        ];
        statuses.map(Self::Worker).chain(others).find(|action| action.words() == words)
    }
}

impl Probe {
    pub(super) fn load(path: &Path) -> Result<Self, String> {
        let at = |problem: String| format!("{}: {problem}", path.display());
        let [bundle] = <[Bundle; 1]>::try_from(Bundle::read(path)?)
            .map_err(|_| at("name one case, not a folder of them".into()))?;
        let Case { source, description, .. } = Case::try_from(bundle).map_err(at)?;
        if !description.start_only {
            return Err(at("this is not a case of `whip fuzz --whip`".into()));
        }
        let action = |words: &Vec<String>| {
            Action::read(words)
                .ok_or_else(|| at(format!("the fuzzer cannot judge `{}`", words.join(" "))))
        };
        let script = description.script.iter().map(action).collect::<Result<_, _>>()?;
        let probe = Self { source, input: description.input.unwrap_or(json!({})), script };
        let damage = match probe.dry_run() {
            _ if probe.source.trim().is_empty() => "its program is empty".into(),
            Err(Unrunnable::Rejected(codes)) => {
                format!("its program is rejected with {}", codes[0])
            }
            Err(Unrunnable::Unsuitable) => UNSUITABLE.into(),
            _ => return Ok(probe),
        };
        Err(at(format!("the case is damaged or out of date: {damage}")))
    }

    /// `refused` says which actions must be refused.
    pub(super) fn files(&self, about: &str, refused: &[bool], expect: Json) -> Files {
        let line = |(action, refused): (&Action, &bool)| {
            refused.then(|| "!".to_string()).into_iter().chain(action.words()).collect::<Vec<_>>()
        };
        let script: Vec<_> = self.script.iter().zip(refused).map(line).collect();
        let mut description = json!({"about": about, "start_only": true, "script": script});
        if self.input != json!({}) {
            description["input"] = self.input.clone();
        }
        description["expect"] = expect;
        vec![("whip".into(), self.source.clone()), ("json".into(), laid_out(&description))]
    }
}
