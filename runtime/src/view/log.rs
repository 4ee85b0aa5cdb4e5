//! The log as users read it: ordinals become ids, and a commit shows the facts that it matched.

use super::facts::fact_id;
use super::rows::FIRST_EPOCH;
use super::{FactView, Lifecycle, LiveFacts, TerminalView, unknown};
use crate::store::{Entry, Log};
use crate::{Error, clock};
use serde::Serialize;
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use std::ops::ControlFlow;
use whip_core::event::{Block, Commit, Event};
use whip_core::ir::{BODY, Site, Trigger};
use whip_core::kernel::Inconsistent;
use whip_core::keys::run_key;
use whip_core::state::{EffectId, FiringId, Requested};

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

/// Hands each event to `visit` as it is read, until `visit` breaks.
pub fn narrate(
    log: &Log,
    mut visit: impl FnMut(EventView) -> ControlFlow<()>,
) -> Result<(), Error> {
    let mut narrator = Narrator {
        lifecycle: Lifecycle::before(log),
        facts: LiveFacts::default(),
        contexts: HashMap::new(),
        effects: HashMap::new(),
    };
    log.fold(|entry| Ok(visit(narrator.tell(entry)?)))
}

struct Narrator {
    lifecycle: Lifecycle,
    facts: LiveFacts,
    /// The `context` of each firing that can continue, since its facts may be gone by then.
    contexts: HashMap<FiringId, Json>,
    effects: HashMap<(FiringId, Site), EffectId>,
}

impl Narrator {
    fn tell(&mut self, entry: &Entry) -> Result<EventView, Inconsistent> {
        let context = match &entry.event {
            Event::Committed(Commit { block, .. }) | Event::Discarded { block, .. } => {
                self.context(block)?
            }
            _ => Json::Null,
        };
        self.lifecycle.apply(entry)?;
        self.facts.apply(entry, &self.lifecycle)?;
        if let Event::Committed(Commit { block, requested, .. }) = &entry.event {
            for request in requested {
                self.contexts.insert(block.firing, context.clone());
                self.effects.insert((block.firing, request.site), request.id);
            }
        }
        let (event_type, payload) = self.describe(&entry.event, context)?;
        let source = match entry.event {
            Event::Created { .. } | Event::Started { .. } => "external",
            Event::RunStarted { .. } | Event::Blocked { .. } => "worker",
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

    fn describe(&self, event: &Event, context: Json) -> Result<(String, Json), Inconsistent> {
        let key = |effect: &EffectId| self.lifecycle.effect(*effect).map(|e| &e.effect_id);
        let diagnostic = self.lifecycle.diagnostics.last();
        let (event_type, payload) = match event {
            Event::Created { version, .. } => ("instance.created", json!({"version_id": version})),
            Event::Started { input } => ("external.started", input.to_plain()),
            Event::Derived { fact, .. } => ("fact.derived", json!(self.facts.get(fact.id)?)),
            Event::Committed(commit) => ("rule.committed", self.commit(commit, context)?),
            Event::Discarded { block, .. } => {
                let mut payload = self.block(block, context);
                payload["reason"] = json!(diagnostic.map(|diagnostic| &diagnostic.message));
                ("rule.discarded", payload)
            }
            Event::RunStarted { effect, attempt, provider, .. } => {
                let (key, run) = (key(effect)?, run_key(key(effect)?, *attempt));
                (
                    "effect.run_started",
                    json!({"effect_id": key, "run_id": run, "provider": provider}),
                )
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
            Event::AutoFailed(_) => {
                let Lifecycle { status, failure, .. } = &self.lifecycle;
                ("instance.transitioned", json!({"status": status, "reason": failure}))
            }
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
        let rule = self.lifecycle.catalog.rule(&block.rule).ok_or_else(|| unknown("a rule"))?;
        let (mut bindings, mut identity) = (vec![], vec![]);
        for (pattern, fact) in rule.patterns.iter().zip(&block.facts) {
            let FactView { fact_id, name, key, value } = self.facts.get(*fact)?;
            let binding = &pattern.binding;
            identity.push(format!("{}:{key}", binding.as_deref().unwrap_or("_")));
            bindings.push(json!({
                "binding": binding, "fact_id": fact_id, "name": name, "key": key, "value": value,
            }));
        }
        let identity = (!identity.is_empty()).then(|| identity.join("|"));
        Ok(json!({"bindings": bindings, "identity": identity}))
    }

    fn block(&self, block: &Block, context: Json) -> Json {
        let catalog = &self.lifecycle.catalog;
        let path = catalog.path(&block.rule, block.id);
        let path: Vec<_> = path.iter().map(|inner| catalog.heading(&block.rule, inner)).collect();
        json!({
            "rule": block.rule,
            "revision_epoch": FIRST_EPOCH,
            "firing_id": format!("firing_{}", block.firing),
            "block_path": path,
            "context": context,
        })
    }

    fn commit(&self, commit: &Commit, context: Json) -> Result<Json, Inconsistent> {
        let recorded = commit.recorded.iter().map(|fact| Ok(json!(self.facts.get(fact.id)?)));
        let consumed = commit.consumed.iter().map(|fact| json!({"fact_id": fact_id(*fact)}));
        let requested = commit.requested.iter().map(|request| self.request(&commit.block, request));
        let mut payload = self.block(&commit.block, context);
        payload["facts"] = recorded.collect::<Result<_, _>>()?;
        payload["consumed_facts"] = consumed.collect();
        payload["effects"] = requested.collect();
        payload["dependencies"] = self.dependencies(commit)?;
        payload["terminal"] = json!(commit.terminal.as_ref().map(|terminal| json!({
            "workflow_action": terminal.ending,
            "terminal_name": terminal.name,
            "payload": terminal.payload.to_plain(),
        })));
        Ok(payload)
    }

    fn request(&self, block: &Block, request: &Requested) -> Json {
        let statement = self.lifecycle.catalog.request(&block.rule, request.site);
        json!({
            "effect_id": request.key,
            "idempotency_key": request.key,
            "kind": request.kind,
            "target": request.target,
            "input": request.input.to_plain(),
            "timeout_seconds": statement.and_then(|statement| statement.timeout_seconds),
        })
    }

    /// An edge from each requested effect to each effect that the blocks around it waited for.
    fn dependencies(&self, Commit { block, requested, .. }: &Commit) -> Result<Json, Inconsistent> {
        let mut edges = vec![];
        for inner in self.lifecycle.catalog.path(&block.rule, block.id) {
            let Trigger::Outcome { sites, .. } = &inner.trigger else { continue };
            let awaited = sites.iter().find_map(|site| self.effects.get(&(block.firing, *site)));
            let upstream = self.lifecycle.effect(*awaited.ok_or_else(|| unknown("an effect"))?)?;
            edges.extend(requested.iter().map(|request| {
                json!({
                    "effect_id": request.key,
                    "upstream_effect_id": upstream.effect_id,
                    "outcome": upstream.status,
                })
            }));
        }
        Ok(edges.into())
    }
}
