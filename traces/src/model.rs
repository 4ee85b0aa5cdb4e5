//! The variables of `formal/tla/System.tla`, field for field.

use crate::trace::{self, Label};
use serde::Deserialize;
use std::collections::BTreeSet;
use whip_core::command::CancelPolicy;
use whip_core::state::Settled;

pub type Step = trace::Step<Last, World>;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Last {
    pub command: Action,
    /// Empty if the command was accepted.
    pub refusal: String,
}

impl Label for Last {
    fn has_command_of(&self, other: &Self) -> bool {
        self.command == other.command
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Action {
    Start,
    Step,
    /// The process dies while it writes a step.
    Tear,
    /// A worker's process dies.
    Crash {
        worker: usize,
    },
    /// A second passes.
    Wait,
    Tick,
    Claim {
        effect: u64,
        worker: usize,
    },
    Block {
        effect: u64,
    },
    Settle {
        run: Run,
        status: Settled,
        worker: usize,
    },
    Lose {
        run: Run,
        repeatable: bool,
    },
    Retry {
        effect: u64,
    },
    Pause,
    Resume,
    Cancel,
    CancelFiring {
        firing: u64,
    },
    Checkpoint {
        cut: String,
    },
    Restore {
        cut: String,
    },
    /// The empty name is the present.
    Fork {
        cut: String,
    },
    Revise {
        version: String,
        carry: BTreeSet<(String, String)>,
        policy: CancelPolicy,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Run {
    pub effect: u64,
    pub attempt: u32,
    pub generation: u32,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct World {
    pub kernel: State,
    /// The run that each worker believes it has.
    pub held: Vec<Run>,
    /// In seconds.
    pub now: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct State {
    pub instance: String,
    pub generation: u32,
    pub status: String,
    pub terminal: String,
    pub epochs: Vec<Epoch>,
    pub facts: BTreeSet<String>,
    pub outcomes: usize,
    pub fired: BTreeSet<String>,
    pub firings: Vec<Firing>,
    pub effects: Vec<Effect>,
    pub cuts: BTreeSet<Cut>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Epoch {
    pub version: String,
    pub carry: BTreeSet<(String, String)>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Firing {
    pub rule: String,
    pub epoch: u32,
    pub armed: BTreeSet<u32>,
    #[serde(default)]
    pub cancelled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Effect {
    /// The firing's place in `firings`, from 1.
    pub firing: usize,
    pub site: u32,
    pub key: Key,
    pub status: String,
    pub attempts: u32,
    pub reported: bool,
    pub cancel_requested: bool,
    pub due: i64,
    pub deadline: i64,
}

/// The timeline that an effect's key is derived from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Key {
    pub instance: String,
    pub generation: u32,
    pub version: String,
    pub epoch: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cut {
    pub name: String,
    pub state: State,
}
