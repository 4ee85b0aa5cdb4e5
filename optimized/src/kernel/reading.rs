//! What the expressions of a block read of its firing: its rows, outcomes and effects.

use super::Instance;
use super::firings::Seen;
use crate::compile::{Body, Compiled, Given};
use crate::store::FIRST_PATTERN;
use std::collections::BTreeMap;
use std::ops::Bound::{Included, Unbounded};
use whip_core::Text;
use whip_core::ir::{BlockId, Site};
use whip_core::state::{EffectId, FiringId, Outcome, USAGE_NOTICE};
use whip_core::value::Value;

impl Instance {
    /// Loads the store with what the block's expressions read. The caller clears `given` afterwards.
    /// A block that is about to commit also reads the outcome that made it ready.
    pub(super) fn enter_block(
        &mut self,
        body: &Body,
        (id, block): (FiringId, BlockId),
        is_ready: bool,
    ) {
        let tuple = &self.firings[id].tuple;
        self.store.rows[FIRST_PATTERN..][..tuple.len()].copy_from_slice(tuple);
        self.store.given.clear();
        for given in &body.blocks[block as usize].given {
            let value = match given {
                Given::Effect(sites, path) => follow(&self.effect_state(id, sites), path),
                Given::Outcome(at, path) => {
                    let own =
                        (is_ready && *at == block).then(|| self.awaited(body, id, block)).flatten();
                    let earlier =
                        || self.firings[id].observed.iter().rfind(|it| it.0 == *at).map(|it| &it.1);
                    match (
                        own.as_ref().or_else(earlier).map(|it| self.outcome_of(it)),
                        path.split_first(),
                    ) {
                        (None, _) => Value::Null,
                        (Some(outcome), Some((first, rest))) if &**first == "value" => {
                            follow(&outcome.value, rest)
                        }
                        (Some(outcome), _) => follow(&as_seen(&outcome), path),
                    }
                }
            };
            let word = self.store.pool.add(&value);
            self.store.given.push(word);
        }
    }

    /// Applies `effect-state`: gives the effect's status, and its outcome once it has settled.
    fn effect_state(&self, firing: FiringId, sites: &[Site]) -> Value {
        let Some(id) = self.firings[firing].effect_of(sites) else { return Value::Null };
        let effect = &self.effects[id];
        match self.effects.outcome(id) {
            Some(outcome) => with_usage(as_seen(&outcome), &effect.notices),
            None => Value::object([("status", Value::string(effect.status.name()))]),
        }
    }

    pub(super) fn outcome_of(&self, seen: &Seen) -> Outcome {
        match seen {
            Seen::Final(effect) => self.effects.outcome(*effect).expect("it has completed"),
            Seen::Copy(outcome) => Outcome::clone(outcome),
        }
    }

    /// Applies `select`: gives the rows that the request's query matches now.
    pub(super) fn select(&mut self, compiled: &Compiled, id: EffectId) -> Vec<Value> {
        let site = self.site_of(compiled, id);
        let Some(query) = &site.rows else { return vec![] };
        self.enter_block(
            &self.rule_of(compiled, id).body,
            (self.effects[id].firing, site.block),
            false,
        );
        let values = query.values(&mut self.store);
        self.store.given.clear();
        values
    }
}

fn follow(value: &Value, path: &[Text]) -> Value {
    path.iter().fold(value, |value, name| value.field(name)).clone()
}

/// An outcome as a continuation reads it.
fn as_seen(outcome: &Outcome) -> Value {
    Value::object([
        ("tag", Value::string(outcome.status.tag())),
        ("status", Value::string(outcome.status.name())),
        ("summary", Value::String(outcome.summary.clone())),
        ("value", outcome.value.clone()),
    ])
}

/// Adds the totals that `usage` prescribes. A settled effect takes no more notices, so the totals
/// change only when its status does.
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
