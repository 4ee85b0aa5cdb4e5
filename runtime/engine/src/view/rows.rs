//! The rows of a [`Lifecycle`](super::Lifecycle). Their field names are those of the JSON output.

use super::Status;
use serde::{Deserialize, Serialize, Serializer};
use whip_core::catalogue::Kind;
use whip_core::ir::Site;
use whip_core::keys::derived_id;
use whip_core::state::{InstanceStatus, Obstacle, Requested, Terminal};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_core::{Text, clock, ir};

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
    pub status: Status,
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
    /// Part of a lowering, which users do not see.
    #[serde(skip)]
    pub internal: bool,
    #[serde(skip)]
    pub site: Site,
    /// When it was requested, or last retried.
    #[serde(skip)]
    pub queued_at: Millis,
    #[serde(skip)]
    pub retries: u32,
    #[serde(skip)]
    pub has_notice: bool,
    /// Who has it, while it is running.
    #[serde(skip)]
    pub worker: Option<Text>,
    /// The position in `runs` of the run that is going on.
    #[serde(skip)]
    pub(super) current_run: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RunView {
    pub run_id: Text,
    pub effect_id: Text,
    pub provider: Text,
    pub status: Status,
    pub summary: Option<Text>,
    #[serde(serialize_with = "clock::serialize")]
    pub started_at: Millis,
    #[serde(serialize_with = "optional_moment")]
    pub completed_at: Option<Millis>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DiagnosticView {
    pub code: Text,
    pub severity: Text,
    pub message: String,
    pub effect_id: Option<Text>,
    pub run_id: Option<Text>,
}

/// Stores hold these ids, so a change to the derivation is a change of format.
pub(crate) fn child_id(work_key: &str) -> Text {
    derived_id("ins", work_key).into()
}

pub(super) fn work_key(effect_id: &Text, retries: u32) -> Text {
    match retries {
        0 => effect_id.clone(),
        retries => format!("{effect_id}+{retries}").into(),
    }
}

fn plain<S: Serializer>(value: &Value, out: S) -> Result<S::Ok, S::Error> {
    value.to_plain().serialize(out)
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
    pub(super) fn queued(
        request: &Requested,
        rule: &Text,
        revision_epoch: u32,
        internal: bool,
        queued_at: Millis,
    ) -> Self {
        Self {
            effect_id: request.key.clone(),
            kind: request.kind.clone(),
            target: request.target.clone(),
            status: Status::Queued,
            input: request.input.clone(),
            created_by_rule: rule.clone(),
            revision_epoch,
            cancel_requested: false,
            policy_block: None,
            due_at: request.due,
            deadline_at: request.deadline,
            internal,
            site: request.site,
            queued_at,
            retries: 0,
            has_notice: false,
            worker: None,
            current_run: None,
        }
    }

    /// What a provider deduplicates by. A lost run's successor has the same; a retry has another.
    pub fn work_key(&self) -> Text {
        work_key(&self.effect_id, self.retries)
    }

    fn known_kind(&self) -> Option<Kind> {
        Kind::of(&self.kind, self.target.as_deref())
    }

    pub fn is(&self, kind: Kind) -> bool {
        self.known_kind() == Some(kind)
    }

    /// The instance that it starts, if it is an `invoke`.
    pub fn child(&self) -> Option<Text> {
        self.is(Kind::Invoke).then(|| child_id(&self.work_key()))
    }

    /// Its kind, target and input.
    pub(crate) fn as_write(&self) -> (Option<Kind>, &str, &Value) {
        (self.known_kind(), self.target.as_deref().unwrap_or_default(), &self.input)
    }

    pub fn is_pending(&self) -> bool {
        !matches!(
            self.status,
            Status::Completed | Status::Failed | Status::TimedOut | Status::Cancelled
        )
    }
}

#[cfg(test)]
mod tests {
    /// Worked out apart from this code: BLAKE3 of "content", "string" and the key, each after its length.
    #[test]
    fn child_ids_match_their_golden_vectors() {
        assert_eq!(&*super::child_id("eff_0"), "ins_a73aa9cbad8794b4b5cab7d5dded075a");
        assert_eq!(&*super::child_id("eff_0+1"), "ins_55e1425b2f73725f059617684aeb71fb");
    }
}
