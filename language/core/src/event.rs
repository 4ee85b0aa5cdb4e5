//! Events: the log of an instance, and all that is needed to rebuild it.

use crate::Text;
use crate::ir::{BlockId, Type};
use crate::state::{
    EffectId, Fact, FactId, FiringId, Obstacle, Outcome, Requested, Revision, Settled, Snapshot,
    Terminal,
};
use crate::time::Millis;
use crate::value::Value;
use serde::{Deserialize, Serialize};

/// The version of the events' JSON form that this release writes.
pub const EVENT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Created {
        instance: Text,
        version: Text,
    },
    Started {
        input: Value,
    },
    /// A fact made by no rule.
    Derived {
        fact: Fact,
        origin: Origin,
    },
    Withdrawn {
        key: Text,
        fact: FactId,
    },
    Noticed {
        effect: EffectId,
        name: Text,
        value: Value,
    },
    Committed(Commit),
    Discarded {
        block: Block,
        subject: Text,
        fault: Fault,
        /// The position of the statement among its rule's leaves. It is only for messages.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        statement: Option<u32>,
    },
    RunStarted {
        effect: EffectId,
        attempt: u32,
        provider: Text,
        worker: Text,
    },
    Blocked {
        effect: EffectId,
        obstacle: Obstacle,
    },
    /// `attempt` is the run that this ends, if the effect was running.
    Settled {
        effect: EffectId,
        attempt: Option<u32>,
        outcome: Outcome,
    },
    Ended {
        rule: Text,
        terminal: Terminal,
    },
    AutoFailed(Unhandled),
    /// What a service gets instead of `AutoFailed`.
    FailureReported(Unhandled),
    /// The assertion at this position was false.
    AssertionFailed {
        assertion: usize,
    },
    /// If the effect is not `requeued`, it stays running until the `Settled` that follows.
    RunLost {
        effect: EffectId,
        attempt: u32,
        requeued: bool,
    },
    Retried {
        effect: EffectId,
        key: Text,
        deadline: Option<Millis>,
    },
    CancelRequested {
        effect: EffectId,
    },
    Paused,
    Resumed,
    Cancelled,
    /// The settlements of its pending effects follow.
    FiringCancelled {
        firing: FiringId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reason: Option<Text>,
    },
    /// No command names a cut twice. Where a stored log does, the later one holds.
    Checkpointed {
        cut: Text,
    },
    Restored {
        cut: Text,
        generation: u32,
        /// The new key of each effect that was pending at the cut, by ordinal.
        keys: Vec<(EffectId, Text)>,
    },
    /// Follows `Created` in place of `Started`. `state` is the new instance's.
    Forked {
        source: Text,
        cut: Option<Text>,
        state: Box<Snapshot>,
    },
    Revised(Revision),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The start input of this name.
    Input(Text),
    /// Admitted under this key.
    Admitted(Text),
    Outcome(EffectId),
}

/// One block of one firing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub firing: FiringId,
    pub rule: Text,
    /// The fact that each pattern matched.
    pub facts: Vec<FactId>,
    pub id: BlockId,
}

/// All that one block changed. Its settlements and its ending follow as events of their own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub block: Block,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recorded: Vec<Fact>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub consumed: Vec<FactId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requested: Vec<Requested>,
    /// The awaits that the block reached.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub armed: Vec<BlockId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terminal: Option<Terminal>,
}

/// An evaluation error.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    #[error("division by zero")]
    DivisionByZero,
    #[error("a number or duration overflowed")]
    Overflow,
    #[error("an operand is absent or of the wrong type")]
    WrongOperand,
    #[error("a value is past the limit of 16 MiB or 128 levels of nesting")]
    TooLarge,
    /// For a record, `field` is the first field in the class's order that does not fit.
    #[error("{}", misfit_in_words(field, misfit))]
    InvalidPayload {
        field: Option<Text>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        misfit: Option<Box<Misfit>>,
    },
}

/// A value that did not fit. It is only for messages.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Misfit {
    /// The innermost field that the value was for, of a class or of an effect's input.
    pub field: Option<Text>,
    pub value: Value,
    #[serde(rename = "type")]
    pub ty: Type,
}

/// How many characters of a value a message shows.
const SHOWN: usize = 200;

fn misfit_in_words(field: &Option<Text>, misfit: &Option<Box<Misfit>>) -> String {
    let field = misfit.as_ref().map_or(field, |misfit| &misfit.field);
    let place = field.as_ref().map_or("the value".into(), |name| format!("field `{name}`"));
    let Some(Misfit { value, ty, .. }) = misfit.as_deref() else {
        return format!("{place} does not fit its type");
    };
    let mut text = value.to_plain().to_string();
    if let Some((end, _)) = text.char_indices().nth(SHOWN) {
        text.replace_range(end.., "…");
    }
    format!("{place} is {text}, which does not fit `{ty}`")
}

impl Fault {
    pub fn misfit(field: Option<&Text>, value: &Value, ty: &Type) -> Self {
        let misfit = Misfit { field: field.cloned(), value: value.clone(), ty: ty.clone() };
        Self::InvalidPayload { field: field.cloned(), misfit: Some(misfit.into()) }
    }

    /// The same fault, met while computing the field of this name.
    pub fn in_field(mut self, name: &Text) -> Self {
        if let Self::InvalidPayload { misfit: Some(misfit), .. } = &mut self {
            misfit.field.get_or_insert_with(|| name.clone());
        }
        self
    }

    /// Without what is only for messages.
    pub fn bare(self) -> Self {
        match self {
            Self::InvalidPayload { field, .. } => Self::InvalidPayload { field, misfit: None },
            other => other,
        }
    }
}

impl Event {
    /// Without what is only for messages, which no model, adapter or older log need have.
    pub fn bare(self) -> Self {
        match self {
            Self::Discarded { block, subject, fault, .. } => {
                Self::Discarded { block, subject, fault: fault.bare(), statement: None }
            }
            other => other,
        }
    }
}

/// A failure or timeout that no block of its rule matches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unhandled {
    pub effect: EffectId,
    pub rule: Text,
    pub binding: Text,
    pub status: Settled,
}
