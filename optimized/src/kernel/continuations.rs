//! Keeps the list of moves up to date with each firing's effects and armed blocks.

use super::Instance;
use super::firings::Unrest;
use super::step::Run;
use crate::compile::{Body, Compiled, Part};
use crate::matcher::{Move, Region};
use std::borrow::Cow;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::ir::{BlockId, Site, Trigger};
use whip_core::state::{EffectId, EffectStatus, FiringId, Outcome, Settled};
use whip_core::value::Value;

impl Instance {
    pub(super) fn arm(&mut self, body: &Body, firing: FiringId, blocks: &[BlockId]) {
        self.firings[firing].armed.extend(blocks);
        blocks.iter().for_each(|block| self.reconsider(body, firing, *block));
    }

    /// Whether committed or discarded, a block is not tried again.
    pub(super) fn disarm(&mut self, run: Run) {
        if let Some(firing) = self.firings.by_id.get_mut(&run.firing) {
            firing.armed.remove(&run.block);
            self.reconsider(&run.rule.body, run.firing, run.block);
        }
    }

    /// Follows an effect that is new, has just settled or is retried.
    pub(super) fn follow_effect(
        &mut self,
        body: &Body,
        id: EffectId,
        before: Option<&EffectStatus>,
    ) {
        let effect = &self.effects[id];
        let (firing_id, site) = (effect.firing, &body.sites[effect.request.site as usize]);
        let firing = &mut self.firings[firing_id];
        firing.effects.insert(effect.request.site, id);
        let unmatched = |status: &EffectStatus| match status {
            EffectStatus::Settled(outcome) if site.is_unmatched_failure(outcome.status) => {
                Some(outcome.status)
            }
            _ => None,
        };
        let failure = unmatched(&effect.status);
        let is_grave = site.request.binding.is_some()
            && failure.is_some_and(|status| status != Settled::Cancelled);
        if failure.is_some() {
            firing.unmatched_failures += 1;
            if is_grave && body.rescues.is_empty() && !effect.reported && !firing.is_cancelled {
                self.matcher.list(firing.heir, Move::Report(id), true);
            }
        } else if before.and_then(unmatched).is_some() {
            firing.unmatched_failures -= 1;
            self.matcher.list(firing.heir, Move::Report(id), false);
        }
        if !site.scopes.is_empty() {
            let is_pending = !matches!(effect.status, EffectStatus::Settled(_));
            firing.set_unrest(Unrest::Site(effect.request.site), is_pending || is_grave);
        }
        for blocks in [&site.dependents, &site.readers, &site.scopes, &body.rescues] {
            self.reconsider_all(body, firing_id, blocks);
        }
    }

    /// `notice`. False if nothing is to be written.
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

    /// A ready block can stop being so, as when an earlier one of its sites is requested.
    fn reconsider(&mut self, body: &Body, id: FiringId, block: BlockId) {
        let (firing, own) = (&self.firings[id], &body.blocks[block as usize]);
        let (heir, is_armed) = (firing.heir, firing.armed.contains(&block));
        let is_ready = match &own.trigger {
            Some(Trigger::Outcome { sites, .. } | Trigger::Notice { sites, .. }) => {
                let is_ready = is_armed && self.awaited(body, id, block).is_some();
                if !own.scopes.is_empty() {
                    let is_due = is_ready || (is_armed && self.is_pending(id, sites));
                    if self.firings[id].set_unrest(Unrest::Block(block), is_due) {
                        self.reconsider_all(body, id, &own.scopes);
                    }
                }
                is_ready
            }
            Some(Trigger::UnhandledFailure) => is_armed && firing.unmatched_failures > 0,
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

    fn is_pending(&self, firing: FiringId, sites: &[Site]) -> bool {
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
    pub(super) fn confirm(&mut self, run: Run) -> bool {
        let Some(own) = run.rule.body.blocks.get(run.block as usize) else { return false };
        if !matches!(own.trigger, Some(Trigger::Broken { .. })) {
            let wanted = Move::Continue(run.firing, own.rank(), run.block);
            return self.matcher.is_listed(run.rule.heir, wanted);
        }
        let region = self.region(run.firing, run.block);
        let upheld = self.read_in(&run.rule.body, (run.firing, run.block), None, |scope| {
            let test = |part: usize| {
                let (holds, signals) = scope.verdict(&own.parts[part].condition);
                holds.then_some((part, signals))
            };
            self.matcher.doubts(region).map(test).collect::<Option<_>>()
        });
        let Some(parts) = upheld else { return true };
        self.matcher.uphold(region, parts);
        false
    }
}
