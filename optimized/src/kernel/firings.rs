//! The firings that have effects: their state, which of their blocks are ready, and what the
//! expressions in those blocks read.

use super::Instance;
use super::effects::Effects;
use super::settlement::as_seen;
use super::step::BlockRun;
use crate::arena::Place;
use crate::compile::{Body, Compiled, Part, RuleId};
use crate::evaluate::FiringView;
use crate::matcher::{Move, Region, Tuple};
use crate::store::Scope;
use hashbrown::HashMap;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound::{Included, Unbounded};
use std::ops::Range;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::Unhandled;
use whip_core::ir::{BODY, BlockId, Site, Trigger};
use whip_core::state::{
    Effect, EffectId, EffectStatus, FiringId, InstanceStatus, Outcome, Requested, Settled,
    USAGE_NOTICE,
};
use whip_core::value::Value;

#[derive(Default)]
pub(super) struct Firings {
    pub by_id: HashMap<FiringId, Firing>,
}

/// Work that is still to come, and so keeps the `quiet` blocks around it from being ready.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outstanding {
    /// The site's effect is pending, or is bound and has failed or timed out with no `after` to
    /// take that.
    Site(Site),
    /// The block is armed, and either is ready or waits for a pending effect.
    Block(BlockId),
}

pub(super) struct Firing {
    pub rule: RuleId,
    pub heir: RuleId,
    pub tuple: Tuple,
    /// Copies of the tuple's rows, which outlive the facts.
    pub rows: Tuple,
    pub armed: BTreeSet<BlockId>,
    pub observed: Vec<(BlockId, Outcome)>,
    pub effects: BTreeMap<Site, EffectId>,
    /// The sites whose effects have ended badly, with no block for that.
    pub unmatched: BTreeSet<Site>,
    pub is_cancelled: bool,
    /// Only sites and blocks that lie within some `quiet` block are tracked here.
    outstanding: BTreeSet<Outstanding>,
}

impl Firing {
    pub(super) fn new(rule: RuleId, heir: RuleId, tuple: Tuple, rows: Tuple) -> Self {
        Self {
            rule,
            heir,
            tuple,
            rows,
            armed: BTreeSet::new(),
            observed: vec![],
            effects: BTreeMap::new(),
            unmatched: BTreeSet::new(),
            is_cancelled: false,
            outstanding: BTreeSet::new(),
        }
    }

    /// The effect from the first of these sites that has been requested.
    pub(super) fn effect_of(&self, sites: &[Site]) -> Option<EffectId> {
        sites.iter().find_map(|site| self.effects.get(site).copied())
    }

    /// Gives true if the set has changed.
    fn set_outstanding(&mut self, source: Outstanding, is_present: bool) -> bool {
        if is_present { self.outstanding.insert(source) } else { self.outstanding.remove(&source) }
    }

    /// Applies `quiet`: a block is ready when nothing in its ranges is outstanding.
    pub(super) fn is_quiet(&self, sites: &Range<Site>, blocks: &Range<BlockId>) -> bool {
        let is_clear =
            |start, end| self.outstanding.range(start..).next().is_none_or(|next| *next >= end);
        is_clear(Outstanding::Site(sites.start), Outstanding::Site(sites.end))
            && is_clear(Outstanding::Block(blocks.start), Outstanding::Block(blocks.end))
    }
}

impl std::ops::Index<FiringId> for Firings {
    type Output = Firing;

    fn index(&self, id: FiringId) -> &Firing {
        &self.by_id[&id]
    }
}

impl std::ops::IndexMut<FiringId> for Firings {
    fn index_mut(&mut self, id: FiringId) -> &mut Firing {
        self.by_id.get_mut(&id).expect("a firing with effects is kept")
    }
}

impl Instance {
    /// Notes what a commit means for its firing. The tuple's facts have not been consumed yet.
    pub(super) fn track(
        &mut self,
        compiled: &Compiled,
        run: BlockRun,
        tuple: &[Place],
        requests: &[Requested],
        armed: &[BlockId],
    ) {
        if run.block == BODY {
            let facts = run.rule.guards.patterns.iter().zip(tuple);
            let rows = facts.map(|(pattern, place)| {
                let width = self.store.relations[pattern.relation].width;
                Place::at(place.id, self.store.arena.copy(place.slot(), width))
            });
            self.firings.by_id.insert(
                run.firing,
                Firing::new(run.rule_id, run.rule.heir, tuple.into(), rows.collect()),
            );
        } else {
            let seen = self.awaited(&run.rule.body, run.firing, run.block).map(Cow::into_owned);
            self.firings[run.firing].observed.extend(seen.map(|seen| (run.block, seen)));
            self.disarm(run);
        }
        for request in requests {
            let effect = Effect {
                request: request.clone(),
                firing: run.firing,
                rule: run.rule.name.clone(),
                status: EffectStatus::Queued,
                attempts: 0,
                reported: false,
                cancel_requested: false,
                notices: BTreeMap::new(),
            };
            self.add_effect(compiled, run.rule_id, effect);
        }
        self.arm(&run.rule.body, run.firing, armed);
    }

    /// Acts on an unhandled failure.
    pub(super) fn report(&mut self, compiled: &Compiled, id: EffectId) -> Unhandled {
        self.effects[id].reported = true;
        let rule = self.rule_of(compiled, id).heir;
        self.matcher.list(rule, Move::Report(id), false);
        if !self.store.active().service {
            self.status = Some(InstanceStatus::Failed);
        }
        let (effect, binding) = (&self.effects[id], &self.site_of(compiled, id).request.binding);
        let (EffectStatus::Settled(outcome), Some(binding)) = (&effect.status, binding) else {
            unreachable!("an unhandled failure is settled and bound");
        };
        Unhandled {
            effect: id,
            rule: effect.rule.clone(),
            binding: binding.clone(),
            status: outcome.status,
        }
    }
}

impl Instance {
    pub(super) fn arm(&mut self, body: &Body, firing: FiringId, blocks: &[BlockId]) {
        self.firings[firing].armed.extend(blocks);
        blocks.iter().for_each(|block| self.reconsider(body, firing, *block));
        self.find_stranded(body, firing);
    }

    /// Whether committed or discarded, a block is not tried again.
    pub(super) fn disarm(&mut self, run: BlockRun) {
        if let Some(firing) = self.firings.by_id.get_mut(&run.firing) {
            firing.armed.remove(&run.block);
            self.reconsider(&run.rule.body, run.firing, run.block);
            self.find_stranded(&run.rule.body, run.firing);
        }
    }

    /// Updates the firing and the list of moves for an effect that is new, has just settled or is
    /// retried.
    pub(super) fn follow_effect(&mut self, body: &Body, id: EffectId) {
        let effect = &self.effects[id];
        let (firing, site) = (effect.firing, &body.sites[effect.request.site as usize]);
        self.firings[firing].effects.insert(effect.request.site, id);
        let failure = self.uncovered_failure(body, id);
        self.set_unmatched(body, id, failure.filter(|_| site.late_handlers.is_empty()));
        for blocks in [&site.dependents, &site.readers] {
            self.reconsider_all(body, firing, blocks);
        }
        self.find_stranded(body, firing);
    }

    /// Notes how an effect has ended badly with no block for that, or else that it has not.
    pub(super) fn set_unmatched(&mut self, body: &Body, id: EffectId, failure: Option<Settled>) {
        let effect = &self.effects[id];
        let (firing_id, at) = (effect.firing, effect.request.site);
        let (firing, site) = (&mut self.firings[firing_id], &body.sites[at as usize]);
        let is_unanswered = site.request.binding.is_some()
            && failure.is_some_and(|status| status != Settled::Cancelled);
        if failure.is_some() {
            firing.unmatched.insert(at);
            if is_unanswered
                && body.failure_handlers.is_empty()
                && !effect.reported
                && !firing.is_cancelled
            {
                self.matcher.list(firing.heir, Move::Report(id), true);
            }
        } else if firing.unmatched.remove(&at) {
            self.matcher.list(firing.heir, Move::Report(id), false);
        }
        if !site.scopes.is_empty() {
            let is_pending = !matches!(effect.status, EffectStatus::Settled(_));
            firing.set_outstanding(Outstanding::Site(at), is_pending || is_unanswered);
        }
        for blocks in [&site.scopes, &body.failure_handlers] {
            self.reconsider_all(body, firing_id, blocks);
        }
    }

    /// Applies `notice`. Gives false if the notice is late or a repeat, so that no event is
    /// written.
    pub(super) fn notify(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        name: &Text,
        value: &Value,
    ) -> Result<bool, Refusal> {
        self.require_unfinished()?;
        let effect = self.effects.get(id)?;
        if !value.within_limits() {
            return Err(Refusal::InvalidValue);
        }
        if !self.effects.is_unsettled(id) || effect.notices.contains_key(name) {
            return Ok(false);
        }
        let (body, firing) = (&self.rule_of(compiled, id).body, effect.firing);
        self.effects[id].notices.insert(name.clone(), value.clone());
        for block in &self.site_of(compiled, id).dependents {
            if matches!(body.blocks[*block as usize].trigger, Some(Trigger::Notice { .. })) {
                self.reconsider(body, firing, *block);
            }
        }
        Ok(true)
    }

    pub(super) fn reconsider_all(&mut self, body: &Body, firing: FiringId, blocks: &[BlockId]) {
        blocks.iter().for_each(|block| self.reconsider(body, firing, *block));
    }

    /// Puts a block on the list of moves if it is ready, and takes it off if not. A ready block can
    /// stop being so, for example when an earlier one of the sites that it waits for is requested.
    fn reconsider(&mut self, body: &Body, id: FiringId, block: BlockId) {
        let (firing, own) = (&self.firings[id], &body.blocks[block as usize]);
        let (heir, is_armed) = (firing.heir, firing.armed.contains(&block));
        let is_ready = match &own.trigger {
            Some(Trigger::Outcome { sites, .. } | Trigger::Notice { sites, .. }) => {
                let is_ready = is_armed && self.awaited(body, id, block).is_some();
                if !own.scopes.is_empty() {
                    let is_due = is_ready || (is_armed && self.is_pending(id, sites));
                    if self.firings[id].set_outstanding(Outstanding::Block(block), is_due) {
                        self.reconsider_all(body, id, &own.scopes);
                    }
                }
                is_ready
            }
            Some(Trigger::UnhandledFailure) => is_armed && !firing.unmatched.is_empty(),
            Some(Trigger::Quiet { sites, blocks }) => is_armed && firing.is_quiet(sites, blocks),
            Some(Trigger::Broken { site, .. }) => {
                let region = self.region(id, block);
                self.matcher.unwatch(region);
                if is_armed && self.is_pending(id, &[*site]) {
                    self.watch(body, region);
                }
                return;
            }
            None => return,
        };
        self.matcher.list(heir, Move::Continue(id, own.rank(), block), is_ready);
    }

    pub(super) fn is_pending(&self, firing: FiringId, sites: &[Site]) -> bool {
        self.firings[firing].effect_of(sites).is_some_and(|id| self.effects.is_unsettled(id))
    }

    /// The outcome that an `after` or notice block waits for, once it has come.
    pub(super) fn awaited(
        &self,
        body: &Body,
        firing: FiringId,
        block: BlockId,
    ) -> Option<Cow<'_, Outcome>> {
        let effect = |sites| self.firings[firing].effect_of(sites).map(|id| &self.effects[id]);
        match body.blocks[block as usize].trigger.as_ref()? {
            Trigger::Outcome { sites, predicate } => match &effect(sites)?.status {
                EffectStatus::Settled(outcome) if Body::takes(*predicate, outcome.status) => {
                    Some(Cow::Borrowed(outcome))
                }
                _ => None,
            },
            Trigger::Notice { sites, name } => {
                let value = effect(sites)?.notices.get(name)?.clone();
                Some(Cow::Owned(Outcome {
                    status: Settled::Completed,
                    summary: name.clone(),
                    value,
                }))
            }
            Trigger::UnhandledFailure | Trigger::Quiet { .. } | Trigger::Broken { .. } => None,
        }
    }

    fn region(&self, firing: FiringId, block: BlockId) -> Region {
        let kept = &self.firings[firing];
        Region { rule: kept.rule, heir: kept.heir, firing, block }
    }

    fn watch(&mut self, body: &Body, region: Region) {
        let inputs = self.read_in(body, (region.firing, region.block), None, |scope| {
            let inputs = |part: &Part| scope.key(&part.inputs).expect("a path never faults");
            body.blocks[region.block as usize].parts.iter().map(inputs).collect()
        });
        self.matcher.watch(region, inputs);
    }

    /// Whether a block is ready. A `broken` block is tested here, and leaves the list if it is not.
    pub(super) fn confirm(&mut self, run: BlockRun) -> bool {
        let Some(own) = run.rule.body.blocks.get(run.block as usize) else { return false };
        if !matches!(own.trigger, Some(Trigger::Broken { .. })) {
            let wanted = Move::Continue(run.firing, own.rank(), run.block);
            return self.matcher.is_listed(run.rule.heir, wanted);
        }
        let region = self.region(run.firing, run.block);
        let holding = self.read_in(&run.rule.body, (run.firing, run.block), None, |scope| {
            let test = |part: usize| {
                let (holds, signals) = scope.verdict(&own.parts[part].condition);
                holds.then_some((part, signals))
            };
            self.matcher.untested_parts(region).map(test).collect::<Option<_>>()
        });
        let Some(parts) = holding else { return true };
        self.matcher.mark_holding(region, parts);
        false
    }
}

/// The outcomes and effects that the expressions of one block can read.
struct KeptFiring<'a> {
    outcomes: Vec<(BlockId, Value)>,
    firing: &'a Firing,
    effects: &'a Effects,
}

impl FiringView for KeptFiring<'_> {
    fn outcome(&self, block: BlockId) -> &Value {
        let seen = self.outcomes.iter().find(|(each, _)| *each == block);
        seen.map_or(&Value::Null, |(_, outcome)| outcome)
    }

    /// Applies `effect-state`: gives the effect's status, and its outcome once it has settled.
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

impl Instance {
    /// Calls `read` with the scope that a statement of this block has. If the block has not
    /// committed yet, `own` is the outcome that made it ready.
    pub(super) fn read_in<T>(
        &self,
        body: &Body,
        (firing, block): (FiringId, BlockId),
        own: Option<&Outcome>,
        read: impl FnOnce(Scope) -> T,
    ) -> T {
        let firing = &self.firings[firing];
        let observed = body.blocks[block as usize].outcomes.iter().filter_map(|at| {
            let seen = firing.observed.iter().rev().find(|(each, _)| each == at);
            seen.map(|(_, outcome)| (*at, outcome))
        });
        let outcomes = own.map(|outcome| (block, outcome)).into_iter().chain(observed);
        let outcomes = outcomes.map(|(at, outcome)| (at, as_seen(outcome))).collect();
        let kept = KeptFiring { outcomes, firing, effects: &self.effects };
        read(Scope::new(&self.store, &firing.rows).with_firing(&kept))
    }

    /// Applies `select`: gives the rows that the request's query matches now.
    pub(super) fn select(&self, compiled: &Compiled, id: EffectId) -> Vec<Value> {
        let site = self.site_of(compiled, id);
        let Some(scan) = &site.rows else { return vec![] };
        let relation = self.store.memories[scan.lookup.memory].relation;
        let place = (self.effects[id].firing, site.block);
        self.read_in(&self.rule_of(compiled, id).body, place, None, |scope| {
            scan.rows(&scope).map(|row| self.store.fact(relation, row).value).collect()
        })
    }
}
