//! A kernel command as a schedule writes it: a fork without its source, a revision without its IR.

use crate::features::{Feature, of_command};
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use std::collections::BTreeSet;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::{CancelPolicy, Command, Refusal, Reply};
use whip_core::ir::Program;
use whip_core::json::is_default;
use whip_core::kernel::Kernel;
use whip_core::state::{Carry, Snapshot};

pub type NewKernel<'a> = &'a dyn Fn(Arc<Program>) -> Box<dyn Kernel>;

/// In JSON, a `fork` with a `source` and a `revise` with IR as its `program` are plain commands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case", try_from = "Json")]
pub enum Order {
    /// Forks the present instance into a new kernel, in which the schedule goes on.
    Fork(Fork),
    Revise(Revise),
    #[serde(untagged)]
    Plain(Command),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fork {
    pub instance: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cut: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revise {
    pub version: Text,
    /// The number of one of the case's programs, from 1.
    pub program: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    pub carry: Carry,
    #[serde(default, skip_serializing_if = "is_default")]
    pub cancel: CancelPolicy,
}

/// What follows a case's name in the file of its nth program: `whip`, `2.whip` and so on.
pub fn extension(program: usize) -> String {
    if program == 1 { "whip".into() } else { format!("{program}.whip") }
}

impl Order {
    /// The command for an instance in `state`, or `None` if what the order refers to is missing.
    pub fn command(&self, programs: &[Arc<Program>], state: Option<&Snapshot>) -> Option<Command> {
        Some(match self.clone() {
            Self::Fork(Fork { instance, cut }) => {
                Command::Fork { instance, source: Box::new(state?.clone()), cut }
            }
            Self::Revise(Revise { version, program, carry, cancel }) => {
                let program = programs.get(program.checked_sub(1)?)?.clone();
                Command::Revise { version, program, carry, cancel }
            }
            Self::Plain(command) => command,
        })
    }

    /// The kernel's answer to that command. A fork that is accepted takes the kernel's place.
    pub fn give(
        &self,
        kernel: &mut Box<dyn Kernel>,
        programs: &[Arc<Program>],
        new_kernel: NewKernel,
    ) -> Option<Result<Reply, Refusal>> {
        let is_fork = matches!(self, Self::Fork(_));
        let state = is_fork.then(|| kernel.export()).flatten();
        let command = self.command(programs, state.as_ref())?;
        let mut fork = is_fork.then(|| new_kernel(programs[0].clone()));
        let answer = fork.as_mut().unwrap_or(kernel).execute(&command, &mut vec![]);
        if let (Some(fork), Ok(_)) = (fork, &answer) {
            *kernel = fork;
        }
        Some(answer)
    }

    /// What a kernel needs for it, apart from what a revision's program needs.
    pub fn features(&self) -> BTreeSet<Feature> {
        match self {
            Self::Fork(_) => [Feature::Timelines].into(),
            Self::Revise(_) => [Feature::Revisions].into(),
            Self::Plain(command) => of_command(command),
        }
    }
}

/// This is written by hand, because serde would hide why a plain command cannot be read.
impl TryFrom<Json> for Order {
    type Error = serde_json::Error;

    fn try_from(json: Json) -> serde_json::Result<Self> {
        match json["command"].as_str() {
            Some("fork") if json["source"].is_null() => Fork::deserialize(json).map(Self::Fork),
            Some("revise") if !json["program"].is_object() => {
                Revise::deserialize(json).map(Self::Revise)
            }
            _ => Command::deserialize(json).map(Self::Plain),
        }
    }
}
