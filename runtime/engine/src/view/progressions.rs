//! The firings of the present timeline, and how far each has come.

use super::Status;
use super::context::{self, Inherited};
use super::cuts::Cuts;
use super::log::firing_id;
use super::{Lifecycle, LiveFacts, unknown};
use crate::Error;
use crate::log::Log;
use serde::Serialize;
use serde_json::Value as Json;
use std::collections::BTreeMap;
use whip_core::Text;
use whip_core::event::Event;
use whip_core::ir::BODY;
use whip_core::kernel::Inconsistent;
use whip_core::state::{EffectId, FactId, FiringId};
use whip_store::Entry;

#[derive(Debug, Serialize)]
pub struct ProgressionView {
    pub firing_id: String,
    pub rule: Text,
    pub revision_epoch: u32,
    pub identity: String,
    pub context: Json,
    pub effects: Vec<ProgressionEffect>,
    pub state: &'static str,
    /// While it is open, the bindings whose facts are gone. Its blocks still read them.
    pub stale_triggers: Vec<Json>,
}

#[derive(Debug, Serialize)]
pub struct ProgressionEffect {
    pub effect_id: Text,
    pub kind: Text,
    pub status: Status,
}

#[derive(Clone, Default)]
struct Firing {
    rule: Text,
    epoch: u32,
    facts: Vec<FactId>,
    context: Json,
    effects: Vec<EffectId>,
    /// Its state, once its effects have no say in that.
    closed: Option<&'static str>,
}

const CANCELLED: &str = "cancelled";

struct Fold {
    lifecycle: Lifecycle,
    facts: LiveFacts,
    firings: BTreeMap<FiringId, Firing>,
    cuts: Cuts<BTreeMap<FiringId, Firing>>,
}

/// Oldest first. A firing whose body was discarded is left out.
pub fn progressions(log: &Log) -> Result<Vec<ProgressionView>, Error> {
    let (facts, firings, cuts) = Default::default();
    let mut fold = Fold { lifecycle: Lifecycle::before(log), facts, firings, cuts };
    log.fold_all(|entry| fold.apply(entry))?;
    let firings = std::mem::take(&mut fold.firings);
    Ok(firings.into_iter().map(|(id, firing)| fold.view(id, firing)).collect())
}

impl Fold {
    fn apply(&mut self, entry: &Entry) -> Result<(), Inconsistent> {
        if let Event::Committed(commit) = &entry.event
            && commit.block.id == BODY
        {
            let firing = Firing {
                rule: commit.block.rule.clone(),
                epoch: self.lifecycle.timeline.epoch(),
                facts: commit.block.facts.clone(),
                context: context::of_body(&commit.block, &self.lifecycle, &self.facts)?,
                ..Firing::default()
            };
            self.firings.insert(commit.block.firing, firing);
        }
        self.lifecycle.apply(entry)?;
        self.facts.apply(entry, &self.lifecycle)?;
        self.cuts.follow(entry, &mut self.firings)?;
        match &entry.event {
            Event::Committed(commit) => {
                let firing = self.firing(commit.block.firing)?;
                firing.effects.extend(commit.requested.iter().map(|request| request.id));
                firing.closed = commit.terminal.as_ref().map(|_| "closed(terminal)");
            }
            Event::FiringCancelled { firing, .. } => self.firing(*firing)?.closed = Some(CANCELLED),
            Event::Forked { state, .. } => {
                let inherited = Inherited::new(state, &self.lifecycle);
                for kept in &state.firings {
                    let firing = Firing {
                        rule: kept.rule.clone(),
                        epoch: kept.epoch,
                        facts: kept.facts.iter().map(|fact| fact.id).collect(),
                        context: inherited.context(kept)?,
                        effects: vec![],
                        closed: kept.cancelled.then_some(CANCELLED),
                    };
                    self.firings.insert(kept.id, firing);
                }
                for effect in &state.effects {
                    self.firing(effect.firing)?.effects.push(effect.request.id);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn firing(&mut self, id: FiringId) -> Result<&mut Firing, Inconsistent> {
        self.firings.get_mut(&id).ok_or_else(|| unknown("a firing"))
    }

    fn view(&self, id: FiringId, firing: Firing) -> ProgressionView {
        let Firing { rule, epoch, facts, context, effects, closed } = firing;
        let effects = effects.iter().filter_map(|id| self.lifecycle.timeline.effect(*id).ok());
        let is_open = closed.is_none() && effects.clone().any(|effect| effect.is_pending());
        let listed = effects.filter(|effect| !effect.internal).map(|effect| ProgressionEffect {
            effect_id: effect.effect_id.clone(),
            kind: effect.kind.clone(),
            status: effect.status,
        });
        let stale = (0..facts.len()).filter(|at| is_open && self.facts.get(facts[*at]).is_err());
        ProgressionView {
            firing_id: firing_id(id),
            rule,
            revision_epoch: epoch,
            identity: context["identity"].as_str().unwrap_or("started").into(),
            effects: listed.collect(),
            state: closed.unwrap_or(if is_open {
                "open(effects-pending)"
            } else {
                "effects-settled"
            }),
            stale_triggers: stale.map(|at| context["bindings"][at].clone()).collect(),
            context,
        }
    }
}
