//! What the expressions of a kept firing read: its facts, outcomes and effects.

use super::Instance;
use super::effects::Effects;
use super::firings::Firing;
use super::outcome::as_seen;
use crate::compile::{Body, Compiled};
use crate::evaluate::{Past, Scope};
use whip_core::ir::{BODY, BlockId, Site};
use whip_core::state::{EffectId, EffectStatus, FiringId, Outcome};
use whip_core::value::Value;

struct Recall<'a> {
    outcomes: Vec<(BlockId, Value)>,
    firing: &'a Firing,
    effects: &'a Effects,
}

impl Past for Recall<'_> {
    fn outcome(&self, block: BlockId) -> &Value {
        let seen = self.outcomes.iter().find(|(each, _)| *each == block);
        seen.map_or(&Value::Null, |(_, outcome)| outcome)
    }

    /// `effect-state`.
    fn effect(&self, sites: &[Site]) -> Value {
        match self.firing.effect_of(sites).map(|id| &self.effects[id].status) {
            Some(EffectStatus::Settled(outcome)) => as_seen(outcome),
            Some(pending) => Value::object([("status", Value::string(pending.name()))]),
            None => Value::Null,
        }
    }
}

impl Instance {
    /// Reads as a statement of this block does. `own` is its outcome, if it has yet to commit.
    pub(super) fn read_in<T>(
        &self,
        body: &Body,
        (firing, block): (FiringId, BlockId),
        own: Option<&Outcome>,
        read: impl FnOnce(Scope) -> T,
    ) -> T {
        let firing = &self.firings[firing];
        let outward =
            std::iter::successors(Some(block), |at| Some(body.blocks[*at as usize].parent));
        let observed = outward.take_while(|at| *at != BODY).filter_map(|at| {
            let seen = firing.observed.iter().rev().find(|(each, _)| *each == at);
            seen.map(|(_, outcome)| (at, outcome))
        });
        let outcomes = own.map(|outcome| (block, outcome)).into_iter().chain(observed);
        let outcomes = outcomes.map(|(at, outcome)| (at, as_seen(outcome))).collect();
        let recall = Recall { outcomes, firing, effects: &self.effects };
        read(Scope::new(&self.world, &firing.rows).with_past(&recall))
    }

    /// `select`.
    pub(super) fn select(&self, compiled: &Compiled, id: EffectId) -> Vec<Value> {
        let site = self.site_of(compiled, id);
        let Some(scan) = &site.rows else { return vec![] };
        let relation = self.world.memories[scan.lookup.memory].relation;
        let place = (self.effects[id].firing, site.block);
        self.read_in(&self.rule_of(compiled, id).body, place, None, |scope| {
            scope.scan(scan).map(|row| self.world.fact(relation, row).value).collect()
        })
    }
}
