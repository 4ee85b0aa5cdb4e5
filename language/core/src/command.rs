//! What a kernel can be asked, and how it answers. Time and outcomes arrive inside commands.

use crate::Text;
use crate::ir::Program;
use crate::json::is_default;
use crate::state::{Carry, EffectId, FiringId, Obstacle, Outcome, Snapshot};
use crate::time::Millis;
use crate::value::Value;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Command {
    /// Creates the instance. `input` is an object keyed by input name.
    Start {
        instance: Text,
        version: Text,
        input: Value,
    },
    /// Commits until nothing is ready, or until the next firing would be one more than `limit`.
    Step {
        now: Millis,
        limit: u64,
    },
    /// Starts a run of an effect.
    Claim {
        effect: EffectId,
        now: Millis,
        provider: Text,
        worker: Text,
    },
    /// Says why an effect cannot run now.
    Block {
        effect: EffectId,
        obstacle: Obstacle,
    },
    /// Reports how a run ended. The run is named as its claim's reply named it.
    Settle {
        effect: EffectId,
        attempt: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        generation: u32,
        outcome: Outcome,
    },
    /// Ends a run whose worker is gone. It is `repeatable` if its provider deduplicates by key.
    Lose {
        effect: EffectId,
        attempt: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        generation: u32,
        repeatable: bool,
    },
    /// Queues an effect that failed or timed out.
    Retry {
        effect: EffectId,
        now: Millis,
    },
    /// Times out the effects whose deadline has come.
    Tick {
        now: Millis,
    },
    /// Adds a fact from outside, once for each `key`.
    Admit {
        class: Text,
        value: Value,
        key: Text,
    },
    /// Takes back the fact that was admitted under `key`.
    Withdraw {
        key: Text,
    },
    /// Tells the firing of a pending effect something ahead of its outcome, once for each `name`.
    Notify {
        effect: EffectId,
        name: Text,
        #[serde(default)]
        value: Value,
    },
    /// Evaluates the program's assertions.
    Assert,
    Pause,
    Resume,
    /// Ends the instance as `cancelled`.
    Cancel,
    /// Closes one firing, and cancels its pending effects.
    CancelFiring {
        firing: FiringId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<Text>,
    },
    /// Names the present state.
    Checkpoint {
        cut: Text,
    },
    /// Goes back to a cut, on a new timeline.
    Restore {
        cut: Text,
    },
    /// In place of `start`: creates the instance from another one's export, or from a cut in it.
    /// The kernel must have been made with the program that the source's kernel was made with.
    Fork {
        instance: Text,
        source: Box<Snapshot>,
        cut: Option<Text>,
    },
    /// Makes another program the active one.
    Revise {
        version: Text,
        program: Arc<Program>,
        #[serde(default)]
        carry: Carry,
        #[serde(default)]
        cancel: CancelPolicy,
    },
}

/// Which pending effects a revision cancels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CancelPolicy {
    #[default]
    Keep,
    Queued,
    Running,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// The events say all there is to say.
    Done,
    Stepped(Progress),
    Claimed {
        attempt: u32,
        #[serde(default, skip_serializing_if = "is_default")]
        generation: u32,
        /// What the request's `rows` selects.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        rows: Vec<Value>,
    },
    /// Whether each assertion holds, in order.
    Asserted(Vec<bool>),
}

/// What one `step` did. It is complete even when the sink keeps no commits.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Blocks committed: bodies, continuations and tables.
    pub commits: u64,
    /// Tuples fired, committed or discarded, for each rule that fired, in priority order.
    /// Tables are left out.
    pub firings: Vec<(Text, u64)>,
    pub facts_created: u64,
    pub facts_consumed: u64,
    pub effects_created: u64,
    /// False when the limit held back a ready tuple.
    pub at_rest: bool,
}

/// A command that the kernel turned down. It wrote no event and changed nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "refusal", rename_all = "snake_case")]
pub enum Refusal {
    #[error("the instance has not started")]
    NotStarted,
    #[error("the instance has already started")]
    AlreadyStarted,
    #[error("the instance has finished")]
    Finished,
    #[error("the value does not fit its type")]
    InvalidValue,
    #[error("there is no such effect")]
    UnknownEffect,
    #[error("the effect is running or has settled")]
    NotWaiting,
    #[error("the effect is not due yet")]
    NotDue,
    #[error("the agent is running as many turns as its capacity allows")]
    AtCapacity,
    #[error("that run is not the effect's current run")]
    StaleRun,
    #[error("the instance is paused")]
    Paused,
    #[error("the instance is not paused")]
    NotPaused,
    #[error("only an effect that failed or timed out can be retried")]
    NotRetryable,
    #[error("there is no such firing, or it requested no effect")]
    UnknownFiring,
    #[error("the firing has been cancelled")]
    FiringCancelled,
    #[error("an effect is running")]
    EffectRunning,
    #[error("that name belongs to a different moment")]
    CutTaken,
    #[error("there is no such cut")]
    UnknownCut,
    #[error("the new program does not fit the instance")]
    Incompatible { problems: Vec<Incompatibility> },
    /// Only from a kernel that runs two others side by side. It cannot be used afterwards.
    #[error("the kernels disagree\n{report}")]
    Diverged { report: String },
}

/// Why a program cannot replace the active one, and the workflow, contract or class concerned.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(tag = "code", content = "subject", rename_all = "snake_case")]
pub enum Incompatibility {
    RootWorkflowChanged(Text),
    InputContractAdded(Text),
    ContractRemoved(Text),
    ContractChanged(Text),
    ActiveFactSchemaRemoved(Text),
    ActiveFactIncompatible(Text),
}
