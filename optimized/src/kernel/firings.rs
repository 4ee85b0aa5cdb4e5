//! The firings that have effects: their state, and which of their blocks are ready.

use super::Instance;
use super::sorted::Sorted;
use super::step::BlockRun;
use crate::compile::{Body, Compiled, RuleId};
use crate::hash::Map;
use crate::matcher::{Move, Region};
use crate::store::Row;
use smallvec::SmallVec;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::Unhandled;
use whip_core::ir::{BODY, BlockId, Site, Trigger};
use whip_core::state::{
    Effect, EffectId, EffectStatus, FiringId, InstanceStatus, Outcome, Requested, Settled,
};
use whip_core::value::Value;

pub(super) type Tuple = SmallVec<[Row; 4]>;

#[derive(Default)]
pub(super) struct Firings {
    pub all: Vec<Firing>,
    positions: Map<FiringId, u32>,
    /// The last position that was looked up. A move asks for its firing many times.
    last: Cell<usize>,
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

/// An outcome that has made a block ready.
pub(super) enum Seen {
    /// That of an effect which has completed, and so cannot be retried.
    Final(EffectId),
    Copy(Box<Outcome>),
}

pub(super) struct Firing {
    pub id: FiringId,
    pub rule: RuleId,
    pub heir: RuleId,
    /// A collection keeps these rows, even after their facts are consumed.
    pub tuple: Tuple,
    pub armed: Sorted<BlockId>,
    pub observed: SmallVec<[(BlockId, Seen); 1]>,
    pub effects: Sorted<(Site, EffectId)>,
    /// The sites whose effects have ended badly, with no block for that.
    pub unmatched: Sorted<Site>,
    pub is_cancelled: bool,
    /// Only sites and blocks that lie within some `quiet` block are tracked here.
    outstanding: Sorted<Outstanding>,
}

impl Firing {
    /// The effect from the first of these sites that has been requested.
    pub(super) fn effect_of(&self, sites: &[Site]) -> Option<EffectId> {
        sites
            .iter()
            .find_map(|site| self.effects.ceiling(&(*site, 0)).filter(|it| it.0 == *site))
            .map(|it| it.1)
    }

    /// Applies `quiet`: a block is ready when nothing in its ranges is outstanding.
    pub(super) fn is_quiet(&self, sites: &Range<Site>, blocks: &Range<BlockId>) -> bool {
        let is_clear =
            |start, end| self.outstanding.ceiling(&start).is_none_or(|next| *next >= end);
        is_clear(Outstanding::Site(sites.start), Outstanding::Site(sites.end))
            && is_clear(Outstanding::Block(blocks.start), Outstanding::Block(blocks.end))
    }
}

impl Firings {
    pub(super) fn add(&mut self, id: FiringId, (rule, heir): (RuleId, RuleId), tuple: Tuple) {
        let (armed, observed, effects, unmatched, outstanding) = Default::default();
        self.positions.insert(id, self.all.len() as u32);
        self.all.push(Firing {
            id,
            rule,
            heir,
            tuple,
            armed,
            observed,
            effects,
            unmatched,
            is_cancelled: false,
            outstanding,
        });
    }

    #[inline(always)]
    fn position(&self, id: FiringId) -> Option<usize> {
        if self.all.get(self.last.get())?.id != id {
            self.last.set(*self.positions.get(&id)? as usize);
        }
        Some(self.last.get())
    }

    pub(super) fn get(&self, id: FiringId) -> Option<&Firing> {
        self.position(id).map(|at| &self.all[at])
    }
}

impl std::ops::Index<FiringId> for Firings {
    type Output = Firing;

    fn index(&self, id: FiringId) -> &Firing {
        self.get(id).expect("a firing with effects is kept")
    }
}

impl std::ops::IndexMut<FiringId> for Firings {
    fn index_mut(&mut self, id: FiringId) -> &mut Firing {
        let position = self.position(id).expect("a firing with effects is kept");
        &mut self.all[position]
    }
}

impl Instance {
    /// Notes what a commit means for its firing. Its rows are in the store's registers.
    pub(super) fn track(
        &mut self,
        compiled: &Compiled,
        run: BlockRun,
        requests: impl Iterator<Item = Requested>,
        armed: &[BlockId],
    ) {
        if run.block == BODY {
            let tuple = self.tuple(run.rule.guards.patterns.len()).into();
            self.firings.add(run.firing, (run.rule_id, run.rule.heir), tuple);
        } else {
            let seen = self.awaited(&run.rule.body, run.firing, run.block);
            if let Some(Seen::Final(effect)) = seen {
                self.effects.drop_record(effect);
            }
            self.firings[run.firing].observed.extend(seen.map(|seen| (run.block, seen)));
            self.disarm(run);
        }
        for request in requests {
            let effect = Effect {
                request,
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
        let armed = &mut self.firings[firing].armed;
        blocks.iter().for_each(|block| _ = armed.set(*block, true));
        blocks.iter().for_each(|block| self.reconsider(body, firing, *block));
        self.find_stranded(body, firing);
    }

    /// Whether committed or discarded, a block is not tried again.
    pub(super) fn disarm(&mut self, run: BlockRun) {
        if self.firings.get(run.firing).is_some() {
            self.firings[run.firing].armed.set(run.block, false);
            self.reconsider(&run.rule.body, run.firing, run.block);
            self.find_stranded(&run.rule.body, run.firing);
        }
    }

    /// Updates the firing and the list of moves for an effect that is new, has just settled or is
    /// retried.
    pub(super) fn follow_effect(&mut self, body: &Body, id: EffectId) {
        let effect = &self.effects[id];
        let (firing, site) = (effect.firing, &body.sites[effect.request.site as usize]);
        self.firings[firing].effects.set((effect.request.site, id), true);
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
            firing.unmatched.set(at, true);
            if is_unanswered
                && body.failure_handlers.is_empty()
                && !effect.reported
                && !firing.is_cancelled
            {
                self.matcher.list(firing.heir, Move::Report(id), true);
            }
        } else if firing.unmatched.set(at, false) {
            self.matcher.list(firing.heir, Move::Report(id), false);
        }
        if !site.scopes.is_empty() {
            let is_pending = !matches!(effect.status, EffectStatus::Settled(_));
            firing.outstanding.set(Outstanding::Site(at), is_pending || is_unanswered);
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
        let (heir, is_armed) = (firing.heir, firing.armed.has(&block));
        let is_ready = match &own.trigger {
            Some(Trigger::Outcome { sites, .. } | Trigger::Notice { sites, .. }) => {
                let is_ready = is_armed && self.awaited(body, id, block).is_some();
                if !own.scopes.is_empty() {
                    let is_due = is_ready || (is_armed && self.is_pending(id, sites));
                    if self.firings[id].outstanding.set(Outstanding::Block(block), is_due) {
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
    pub(super) fn awaited(&self, body: &Body, firing: FiringId, block: BlockId) -> Option<Seen> {
        let effect = |sites| self.firings[firing].effect_of(sites).map(|id| &self.effects[id]);
        match body.blocks[block as usize].trigger.as_ref()? {
            Trigger::Outcome { sites, predicate } => {
                let effect = effect(sites)?;
                let EffectStatus::Settled(outcome) = &effect.status else { return None };
                Body::takes(*predicate, outcome.status).then(|| match outcome.status {
                    Settled::Completed => Seen::Final(effect.request.id),
                    _ => Seen::Copy(outcome.clone().into()),
                })
            }
            Trigger::Notice { sites, name } => {
                let value = effect(sites)?.notices.get(name)?.clone();
                Some(Seen::Copy(
                    Outcome { status: Settled::Completed, summary: name.clone(), value }.into(),
                ))
            }
            Trigger::UnhandledFailure | Trigger::Quiet { .. } | Trigger::Broken { .. } => None,
        }
    }

    fn region(&self, firing: FiringId, block: BlockId) -> Region {
        let kept = &self.firings[firing];
        Region { rule: kept.rule, heir: kept.heir, firing, block }
    }

    fn watch(&mut self, body: &Body, region: Region) {
        self.enter_block(body, (region.firing, region.block), false);
        let parts = body.blocks[region.block as usize].parts.iter();
        let inputs = parts
            .map(|part| part.inputs.iter().map(|it| it.run(&mut self.store)).collect())
            .collect();
        self.store.given.clear();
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
        self.enter_block(&run.rule.body, (run.firing, run.block), false);
        let store = &mut self.store;
        let test = |part: usize| {
            store
                .trace(|store| own.parts[part].condition.holds(store))
                .then(|| (part, store.needs.clone()))
        };
        let holding: Option<_> = self.matcher.untested_parts(region).map(test).collect();
        store.given.clear();
        let Some(parts) = holding else { return true };
        self.matcher.mark_holding(region, parts);
        false
    }
}
