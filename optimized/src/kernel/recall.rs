//! What the expressions of a kept firing read: its facts, outcomes and effects.

use super::Instance;
use super::effects::Effects;
use super::firings::Firing;
use super::outcome::as_seen;
use crate::compile::{Body, Compiled};
use crate::evaluate::{Past, Scope};
use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use whip_core::Text;
use whip_core::ir::{BODY, BlockId, Site};
use whip_core::state::{EffectId, EffectStatus, FiringId, Outcome, USAGE_NOTICE};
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
        let Some(id) = self.firing.effect_of(sites) else { return Value::Null };
        match &self.effects[id].status {
            EffectStatus::Settled(outcome) => {
                with_usage(as_seen(outcome), &self.effects[id].notices)
            }
            pending => Value::object([("status", Value::string(pending.name()))]),
        }
    }
}

/// `usage`. A settled effect takes no notice, so this changes only when its status does.
fn with_usage(seen: Value, notices: &BTreeMap<Text, Value>) -> Value {
    let onward = notices.range::<str, _>((Included(USAGE_NOTICE), Unbounded));
    let mut totals = None;
    for (_, told) in onward.take_while(|(name, _)| name.starts_with(USAGE_NOTICE)) {
        let count = |name| match told.field(name) {
            Value::Int(count) => u128::try_from(*count).unwrap_or(0),
            _ => 0,
        };
        let (input, output) = totals.unwrap_or((0, 0));
        totals = Some((input + count("input_tokens"), output + count("output_tokens")));
    }
    let (Some((input, output)), Value::Object(own)) = (totals, &seen) else { return seen };
    let counts =
        [("input_tokens", input), ("output_tokens", output), ("total_tokens", input + output)];
    let counts =
        counts.map(|(name, count)| (name, Value::Int(count.try_into().unwrap_or(i64::MAX))));
    Value::object(own.fields().iter().cloned().chain([("usage".into(), Value::object(counts))]))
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
