//! The rows of a [`Lifecycle`](super::Lifecycle). Their field names are those of the JSON output.

use crate::clock;
use serde::{Serialize, Serializer};
use whip_core::Text;
use whip_core::ir;
use whip_core::state::{EffectStatus, InstanceStatus, Obstacle, Requested, Terminal};
use whip_core::time::Millis;
use whip_core::value::Value;

#[derive(Debug, Serialize)]
pub struct InstanceView {
    pub instance_id: Text,
    pub workflow: Text,
    pub status: InstanceStatus,
    pub version_id: Text,
    pub revision_epoch: u32,
    #[serde(serialize_with = "plain")]
    pub input: Value,
}

#[derive(Debug, Serialize)]
pub struct TerminalView {
    pub name: Text,
    pub status: InstanceStatus,
    #[serde(serialize_with = "plain")]
    pub payload: Value,
}

#[derive(Clone, Debug, Serialize)]
pub struct EffectView {
    pub effect_id: Text,
    pub kind: Text,
    pub target: Option<Text>,
    pub status: &'static str,
    #[serde(serialize_with = "plain")]
    pub input: Value,
    pub created_by_rule: Text,
    pub revision_epoch: u32,
    pub cancel_requested: bool,
    pub policy_block: Option<Obstacle>,
    #[serde(serialize_with = "optional_moment")]
    pub due_at: Option<Millis>,
    #[serde(serialize_with = "optional_moment")]
    pub deadline_at: Option<Millis>,
    /// The position in `runs` of the run that is going on.
    #[serde(skip)]
    pub(super) current_run: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct RunView {
    pub run_id: Text,
    pub effect_id: Text,
    pub provider: Text,
    pub status: &'static str,
    pub summary: Option<Text>,
    #[serde(serialize_with = "moment")]
    pub started_at: Millis,
    #[serde(serialize_with = "optional_moment")]
    pub completed_at: Option<Millis>,
}

#[derive(Debug, Serialize)]
pub struct DiagnosticView {
    pub code: Text,
    pub severity: &'static str,
    pub message: String,
    pub effect_id: Option<Text>,
    pub run_id: Option<Text>,
}

fn plain<S: Serializer>(value: &Value, out: S) -> Result<S::Ok, S::Error> {
    value.to_plain().serialize(out)
}

fn moment<S: Serializer>(moment: &Millis, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&clock::format(*moment))
}

fn optional_moment<S: Serializer>(moment: &Option<Millis>, out: S) -> Result<S::Ok, S::Error> {
    moment.map(clock::format).serialize(out)
}

impl TerminalView {
    pub(super) fn of(Terminal { ending, name, payload }: &Terminal) -> Self {
        let status = match ending {
            ir::Ending::Complete => InstanceStatus::Completed,
            ir::Ending::Fail => InstanceStatus::Failed,
        };
        Self { name: name.clone(), status, payload: payload.clone() }
    }
}

impl EffectView {
    pub(super) fn queued(request: &Requested, rule: &Text, revision_epoch: u32) -> Self {
        Self {
            effect_id: request.key.clone(),
            kind: request.kind.clone(),
            target: request.target.clone(),
            status: EffectStatus::Queued.name(),
            input: request.input.clone(),
            created_by_rule: rule.clone(),
            revision_epoch,
            cancel_requested: false,
            policy_block: None,
            due_at: request.due,
            deadline_at: request.deadline,
            current_run: None,
        }
    }

    pub(super) fn set_status(&mut self, status: &EffectStatus) {
        self.status = status.name();
        self.policy_block = match status {
            EffectStatus::Blocked(obstacle) => Some(obstacle.clone()),
            _ => None,
        };
    }
}
