//! The log as users read it: ordinals become ids, and a commit shows the facts that it matched.

mod commits;

use super::annotate::Annotator;
use super::context::{self, Inherited};
use super::cuts::Cuts;
use super::facts::fact_id;
use super::shelf::{AtHand, Shelf};
use super::{Lifecycle, LiveFacts, TerminalView, internal, unknown};
use crate::Error;
use crate::log::Log;
use serde::Serialize;
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::event::{Block, Commit, Event};
use whip_core::ir::{BODY, Program};
use whip_core::kernel::Inconsistent;
use whip_core::keys::run_key;
use whip_core::state::{EffectId, FiringId, Settled};
use whip_core::value::Value;
use whip_core::{clock, decode};
use whip_providers::profiles;
use whip_store::Entry;

#[derive(Debug, Serialize)]
pub struct EventView {
    pub sequence: u64,
    pub event_id: String,
    pub event_type: String,
    pub payload: Json,
    pub occurred_at: String,
    /// Who caused it: `external`, `kernel` or `worker`.
    pub source: &'static str,
}

pub fn event_id(sequence: u64) -> String {
    format!("evt_{sequence}")
}

pub fn firing_id(firing: FiringId) -> String {
    format!("firing_{firing}")
}

pub(crate) fn parse_firing_id(id: &str) -> Option<FiringId> {
    id.strip_prefix("firing_")?.parse().ok()
}

/// Hands each event to `visit` as it is read, until `visit` breaks.
pub fn narrate(log: &Log, visit: impl FnMut(EventView) -> ControlFlow<()>) -> Result<(), Error> {
    narrate_sweeping(log, 1024, visit)
}

/// Likewise, holding in memory the pending effects and what this many events bring.
pub fn narrate_sweeping(
    log: &Log,
    events_per_sweep: u64,
    visit: impl FnMut(EventView) -> ControlFlow<()>,
) -> Result<(), Error> {
    let mut narrator =
        Narrator::new(log.instance.clone(), log.version.clone(), log.program.clone());
    let (mut shelf, mut annotator) = (Shelf::new(events_per_sweep), Annotator::new(log, visit));
    let mut stored = Ok(());
    let read = log.fold(|entry| {
        let Narrator { lifecycle, facts, contexts, .. } = &mut narrator;
        let passed = match shelf.prepare(entry, AtHand { lifecycle, facts, contexts }) {
            Ok(()) => annotator.pass_on(entry, narrator.tell(entry)?),
            Err(error) => Err(error),
        };
        Ok(passed.map_err(|error| stored = Err(error)).unwrap_or(ControlFlow::Break(())))
    });
    let _nothing_follows = annotator.flush();
    read.and(Ok(stored?))
}

pub(crate) struct Narrator {
    lifecycle: Lifecycle,
    facts: LiveFacts,
    /// The `context` of each firing that can continue, since its facts may be gone by then.
    contexts: HashMap<FiringId, Json>,
    cuts: Cuts<HashMap<FiringId, Json>>,
}

impl Narrator {
    pub fn new(instance: Text, version: Text, program: Arc<Program>) -> Self {
        let (facts, contexts, cuts) = Default::default();
        Self { lifecycle: Lifecycle::new(instance, version, program), facts, contexts, cuts }
    }

    pub fn tell(&mut self, entry: &Entry) -> Result<EventView, Inconsistent> {
        let context = match &entry.event {
            Event::Committed(Commit { block, .. }) | Event::Discarded { block, .. } => {
                self.context(block)?
            }
            _ => Json::Null,
        };
        self.lifecycle.apply(entry)?;
        self.facts.apply(entry, &self.lifecycle)?;
        self.cuts.follow(entry, &mut self.contexts)?;
        match &entry.event {
            Event::Committed(commit) if !commit.requested.is_empty() => {
                self.contexts.insert(commit.block.firing, context.clone());
            }
            Event::Forked { state, .. } => {
                let inherited = Inherited::new(state, &self.lifecycle);
                for firing in &state.firings {
                    self.contexts.insert(firing.id, inherited.context(firing)?);
                }
            }
            _ => {}
        }
        let (event_type, mut payload) = self.describe(&entry.event, context)?;
        if let Some(value) = self.exact_value(&entry.event) {
            payload["exact_value"] = json!(value);
        }
        let source = match entry.event {
            Event::Created { .. }
            | Event::Started { .. }
            | Event::Retried { .. }
            | Event::Paused
            | Event::Resumed
            | Event::Cancelled
            | Event::FiringCancelled { .. }
            | Event::Checkpointed { .. }
            | Event::Restored { .. }
            | Event::Forked { .. }
            | Event::Revised(_) => "external",
            Event::RunStarted { .. } | Event::Blocked { .. } | Event::RunLost { .. } => "worker",
            Event::Settled { attempt: Some(_), .. } => "worker",
            _ => "kernel",
        };
        Ok(EventView {
            sequence: entry.sequence,
            event_id: event_id(entry.sequence),
            event_type,
            payload,
            occurred_at: clock::format(entry.occurred_at),
            source,
        })
    }

    /// What a block can read of a milestone or a failure, if the rest of the log does not give it.
    /// Plain JSON cannot tell a time from a string, and a turn's fact has no details of a failure.
    fn exact_value<'a>(&self, event: &'a Event) -> Option<&'a Value> {
        let (value, is_turn) = match event {
            Event::Noticed { value, .. } => (value, false),
            Event::Settled { effect, attempt: Some(_), outcome }
                if outcome.status == Settled::Failed =>
            {
                (&outcome.value, self.lifecycle.timeline.effect(*effect).ok()?.is(Kind::Tell))
            }
            _ => return None,
        };
        (is_turn || decode::untyped(&value.to_plain()) != *value).then_some(value)
    }

    fn describe(&self, event: &Event, context: Json) -> Result<(String, Json), Inconsistent> {
        let Lifecycle { timeline, status, .. } = &self.lifecycle;
        let key = |effect: &EffectId| timeline.effect(*effect).map(|e| &e.effect_id);
        let transition =
            |reason: Json| ("instance.transitioned", json!({"status": status, "reason": reason}));
        let diagnostic = self.lifecycle.diagnostics.last();
        if let Some(told) = internal::describe(timeline, event)? {
            return Ok(told);
        }
        let (event_type, payload) = match event {
            Event::Created { version, .. } => ("instance.created", json!({"version_id": version})),
            Event::Started { input } => ("external.started", input.to_plain()),
            Event::Derived { fact, .. } => ("fact.derived", json!(self.facts.get(fact.id)?)),
            Event::Withdrawn { key, fact } => {
                ("fact.withdrawn", json!({"fact_id": fact_id(*fact), "key": key}))
            }
            Event::Noticed { effect, name, value } => (
                "effect.noticed",
                json!({"effect_id": key(effect)?, "name": name, "value": value.to_plain()}),
            ),
            Event::Committed(commit) => ("rule.committed", self.commit(commit, context)?),
            Event::Discarded { block, .. } => {
                let mut payload = self.block(block, context);
                payload["reason"] = json!(diagnostic.map(|diagnostic| &diagnostic.message));
                ("rule.discarded", payload)
            }
            Event::RunStarted { effect, attempt, provider, .. } => {
                let (key, run) = (key(effect)?, run_key(key(effect)?, *attempt));
                let mut payload = json!({"effect_id": key, "run_id": run, "provider": provider});
                let turn = timeline.effect(*effect)?;
                let program = &timeline.versions[turn.revision_epoch as usize].index.program;
                let agent = turn.target.as_ref().filter(|_| turn.is(Kind::Tell));
                let agent = agent.and_then(|name| program.agents.get(name));
                if let Some(audit) = agent.and_then(|agent| profiles::audit(program, agent)) {
                    payload["profile"] = json!(audit);
                }
                ("effect.run_started", payload)
            }
            Event::Blocked { effect, obstacle } => {
                let (key, status, reason) =
                    (key(effect)?, obstacle.category.status(), &obstacle.detail);
                ("effect.blocked", json!({"effect_id": key, "status": status, "reason": reason}))
            }
            Event::Settled { effect, attempt, outcome } => {
                let mut payload = json!({"effect_id": key(effect)?, "status": outcome.status});
                if let Some(attempt) = attempt {
                    payload["run_id"] = json!(run_key(key(effect)?, *attempt));
                }
                payload[if attempt.is_some() { "summary" } else { "reason" }] =
                    json!(outcome.summary);
                ("effect.terminal", payload)
            }
            Event::Ended { rule, terminal } => {
                let TerminalView { name, status, payload } = TerminalView::of(terminal);
                let payload =
                    json!({"rule": rule, "terminal_name": name, "payload": payload.to_plain()});
                return Ok((format!("workflow.{}", status.name()), payload));
            }
            Event::AutoFailed(_) => transition(json!(self.lifecycle.failure)),
            Event::Paused => transition(json!("pause")),
            Event::Resumed => transition(json!("resume")),
            Event::Cancelled => transition(json!("cancel")),
            Event::RunLost { effect, attempt, requeued } => {
                let (key, run) = (key(effect)?, run_key(key(effect)?, *attempt));
                ("effect.run_lost", json!({"effect_id": key, "run_id": run, "requeued": requeued}))
            }
            Event::Retried { key, .. } => ("effect.retried", json!({"effect_id": key})),
            Event::CancelRequested { effect } => {
                ("effect.cancellation_requested", json!({"effect_id": key(effect)?}))
            }
            Event::FiringCancelled { firing, reason } => (
                "progression.cancelled",
                json!({"firing_id": firing_id(*firing), "reason": reason}),
            ),
            Event::Checkpointed { cut } => {
                ("context.checkpoint", json!({"cut_id": cut, "manifest": {}}))
            }
            Event::Restored { cut, keys, .. } => {
                let sequence = self.lifecycle.cuts.sequence(cut)?;
                let pending =
                    keys.iter().filter(|it| timeline.effect(it.0).is_ok_and(|it| !it.internal));
                let pending: Vec<_> = pending.map(|(_, key)| json!({"effect_id": key})).collect();
                let payload = json!({"cut_id": cut, "restored_to_sequence": sequence, "pending_effects": pending});
                ("context.restored", payload)
            }
            Event::Forked { source, cut, .. } => {
                let facts: Vec<_> = self.facts.iter().collect();
                let payload = json!({"source_instance_id": source, "cut_id": cut, "facts": facts});
                ("instance.forked", payload)
            }
            Event::Revised(revision) => (
                "workflow.revision_activated",
                json!({"to_epoch": timeline.epoch(), "to_version_id": revision.version}),
            ),
            Event::FailureReported(_) | Event::AssertionFailed { .. } => {
                ("diagnostic.recorded", json!({"diagnostic": diagnostic}))
            }
        };
        Ok((event_type.into(), payload))
    }

    /// The facts that a block's firing matched.
    fn context(&self, block: &Block) -> Result<Json, Inconsistent> {
        if block.id != BODY {
            return self.contexts.get(&block.firing).cloned().ok_or_else(|| unknown("a firing"));
        }
        context::of_body(block, &self.lifecycle, &self.facts)
    }
}
