//! The rows as a snapshot holds them: with every field, and with values and times exact.

use super::{EffectView, RunView, Status, TerminalView, Version};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{Index, Program, Site};
use whip_core::state::{InstanceStatus, Obstacle};
use whip_core::time::Millis;
use whip_core::value::Value;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Effect(#[serde(with = "EffectFields")] pub EffectView);

#[derive(Serialize, Deserialize)]
#[serde(remote = "EffectView")]
struct EffectFields {
    effect_id: Text,
    kind: Text,
    target: Option<Text>,
    status: Status,
    input: Value,
    created_by_rule: Text,
    revision_epoch: u32,
    cancel_requested: bool,
    policy_block: Option<Obstacle>,
    due_at: Option<Millis>,
    deadline_at: Option<Millis>,
    internal: bool,
    site: Site,
    queued_at: Millis,
    retries: u32,
    has_notice: bool,
    worker: Option<Text>,
    current_run: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct Run(#[serde(with = "RunFields")] RunView);

#[derive(Serialize, Deserialize)]
#[serde(remote = "RunView")]
struct RunFields {
    run_id: Text,
    effect_id: Text,
    provider: Text,
    status: Status,
    summary: Option<Text>,
    started_at: Millis,
    completed_at: Option<Millis>,
}

pub(super) fn write_runs<S: Serializer>(runs: &[RunView], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(runs.iter().cloned().map(Run))
}

pub(super) fn read_runs<'de, D: Deserializer<'de>>(source: D) -> Result<Vec<RunView>, D::Error> {
    Ok(Vec::<Run>::deserialize(source)?.into_iter().map(|run| run.0).collect())
}

pub(super) fn write_terminal<S: Serializer>(
    terminal: &Option<TerminalView>,
    out: S,
) -> Result<S::Ok, S::Error> {
    terminal.as_ref().map(|it| (&it.name, it.status, &it.payload)).serialize(out)
}

pub(super) fn read_terminal<'de, D: Deserializer<'de>>(
    source: D,
) -> Result<Option<TerminalView>, D::Error> {
    let read = Option::<(Text, InstanceStatus, Value)>::deserialize(source)?;
    Ok(read.map(|(name, status, payload)| TerminalView { name, status, payload }))
}

/// Without the first, which whoever opens the log has already read.
pub(super) fn write_versions<S: Serializer>(all: &[Version], out: S) -> Result<S::Ok, S::Error> {
    out.collect_seq(all[1..].iter().map(|version| (&version.id, &version.index.program)))
}

pub(super) fn read_versions<'de, D: Deserializer<'de>>(
    source: D,
) -> Result<Vec<Version>, D::Error> {
    let read = Vec::<(Text, Arc<Program>)>::deserialize(source)?.into_iter();
    Ok(read.map(|(id, program)| Version { id, index: Arc::new(Index::new(program)) }).collect())
}
