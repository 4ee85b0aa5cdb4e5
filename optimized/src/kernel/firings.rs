//! The firings that have effects, and the moves that those effects make ready.

use super::Instance;
use super::step::Run;
use crate::compile::{Body, Compiled, RuleId};
use crate::matcher::Tuple;
use hashbrown::HashMap;
use std::collections::{BTreeMap, BTreeSet};
use whip_core::event::Unhandled;
use whip_core::ir::{BODY, BlockId, Site, Trigger};
use whip_core::state::{
    Effect, EffectId, EffectStatus, FiringId, InstanceStatus, Outcome, Requested, Settled,
};
use whip_core::value::Value;

/// A move other than a firing. They sort in the order in which a rule makes them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Move {
    Continue(FiringId, BlockId),
    Report(EffectId),
}

pub(super) struct Firings {
    pub by_id: HashMap<FiringId, Firing>,
    /// By the heir of the firing's rule.
    moves: Vec<BTreeSet<Move>>,
}

pub(super) struct Firing {
    pub rule: RuleId,
    heir: RuleId,
    pub tuple: Tuple,
    /// Copies of the tuple's rows, which outlive the facts.
    pub rows: Vec<Vec<Value>>,
    pub armed: BTreeSet<BlockId>,
    pub observed: Vec<(BlockId, Outcome)>,
    pub effects: BTreeMap<Site, EffectId>,
    unmatched_failures: usize,
}

impl Firing {
    pub(super) fn new(rule: RuleId, heir: RuleId, tuple: Tuple, rows: Vec<Vec<Value>>) -> Self {
        Self {
            rule,
            heir,
            tuple,
            rows,
            armed: BTreeSet::new(),
            observed: vec![],
            effects: BTreeMap::new(),
            unmatched_failures: 0,
        }
    }

    /// The effect from the first of these sites that has been requested.
    pub(super) fn effect_of(&self, sites: &[Site]) -> Option<EffectId> {
        sites.iter().find_map(|site| self.effects.get(site).copied())
    }
}

impl std::ops::Index<FiringId> for Firings {
    type Output = Firing;

    fn index(&self, id: FiringId) -> &Firing {
        &self.by_id[&id]
    }
}

impl Firings {
    pub(super) fn new(rules: usize) -> Self {
        Self { by_id: HashMap::new(), moves: vec![BTreeSet::new(); rules] }
    }

    #[inline]
    pub(super) fn first_move(&self, rule: RuleId) -> Option<Move> {
        self.moves[rule].first().copied()
    }

    pub(super) fn is_ready(&self, rule: RuleId, wanted: Move) -> bool {
        self.moves[rule].contains(&wanted)
    }

    /// Whether committed or discarded, a block is not tried again.
    pub(super) fn disarm(&mut self, run: Run) {
        if let Some(firing) = self.by_id.get_mut(&run.firing) {
            firing.armed.remove(&run.block);
            self.moves[firing.heir].remove(&Move::Continue(run.firing, run.block));
        }
    }

    fn get_mut(&mut self, id: FiringId) -> &mut Firing {
        self.by_id.get_mut(&id).expect("a firing with effects is kept")
    }
}

impl Instance {
    /// Notes what a commit means for its firing. The tuple's facts have not been consumed yet.
    pub(super) fn track(
        &mut self,
        compiled: &Compiled,
        run: Run,
        tuple: &Tuple,
        requests: &[Requested],
        armed: &[BlockId],
    ) {
        if run.block == BODY {
            let facts = run.rule.guards.patterns.iter().zip(tuple);
            let rows =
                facts.map(|(p, place)| self.world.relations[p.relation].row(place.slot).to_vec());
            self.firings.by_id.insert(
                run.firing,
                Firing::new(run.rule_id, run.rule.heir, tuple.clone(), rows.collect()),
            );
        } else {
            let seen = self.awaited(&run.rule.body, run.firing, run.block).cloned();
            self.firings.get_mut(run.firing).observed.extend(seen.map(|seen| (run.block, seen)));
            self.firings.disarm(run);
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
            };
            self.add_effect(compiled, run.rule_id, effect);
        }
        self.arm(&run.rule.body, run.firing, armed);
    }

    pub(super) fn arm(&mut self, body: &Body, firing: FiringId, blocks: &[BlockId]) {
        self.firings.get_mut(firing).armed.extend(blocks);
        blocks.iter().for_each(|block| self.reconsider(body, firing, *block));
    }

    /// Brings the moves up to date with an effect that is new, has just settled or is retried.
    pub(super) fn follow_effect(
        &mut self,
        body: &Body,
        id: EffectId,
        before: Option<&EffectStatus>,
    ) {
        let effect = &self.effects[id];
        let (firing_id, site) = (effect.firing, &body.sites[effect.request.site as usize]);
        let firing = self.firings.get_mut(firing_id);
        firing.effects.insert(effect.request.site, id);
        let unmatched = |status: &EffectStatus| match status {
            EffectStatus::Settled(outcome) if site.is_unmatched_failure(outcome.status) => {
                Some(outcome.status)
            }
            _ => None,
        };
        let (heir, failure) = (firing.heir, unmatched(&effect.status));
        if let Some(status) = failure {
            firing.unmatched_failures += 1;
            let is_bound = site.request.binding.is_some();
            if body.rescues.is_empty()
                && is_bound
                && status != Settled::Cancelled
                && !effect.reported
            {
                self.firings.moves[heir].insert(Move::Report(id));
                self.matcher.wake(heir);
            }
        } else if before.and_then(unmatched).is_some() {
            firing.unmatched_failures -= 1;
            self.firings.moves[heir].remove(&Move::Report(id));
        }
        let watchers = site.watchers.iter().map(|(block, _)| block);
        watchers.chain(&body.rescues).for_each(|block| self.reconsider(body, firing_id, *block));
    }

    /// A ready `after` can stop being so, when an earlier one of its sites is requested.
    fn reconsider(&mut self, body: &Body, id: FiringId, block: BlockId) {
        let firing = &self.firings[id];
        let is_ready = firing.armed.contains(&block)
            && match body.blocks[block as usize].trigger {
                Some(Trigger::UnhandledFailure) => firing.unmatched_failures > 0,
                _ => self.awaited(body, id, block).is_some(),
            };
        let rule = firing.heir;
        if is_ready {
            self.firings.moves[rule].insert(Move::Continue(id, block));
            self.matcher.wake(rule);
        } else {
            self.firings.moves[rule].remove(&Move::Continue(id, block));
        }
    }

    /// The outcome that an `after` block waits for, once it has come.
    fn awaited(&self, body: &Body, firing: FiringId, block: BlockId) -> Option<&Outcome> {
        let Some(Trigger::Outcome { sites, predicate }) = &body.blocks[block as usize].trigger
        else {
            return None;
        };
        match &self.effects[self.firings[firing].effect_of(sites)?].status {
            EffectStatus::Settled(outcome) if Body::takes(*predicate, outcome.status) => {
                Some(outcome)
            }
            _ => None,
        }
    }

    /// The outcomes that a ready continuation can read: its own, and those of the blocks around it.
    pub(super) fn outcomes_in(&self, run: Run) -> impl Iterator<Item = (BlockId, &Outcome)> {
        let (body, observed) = (&run.rule.body, &self.firings[run.firing].observed);
        let parent =
            |block: &BlockId| Some(body.blocks[*block as usize].parent).filter(|b| *b != BODY);
        let around = std::iter::successors(parent(&run.block), parent).filter_map(|block| {
            observed.iter().rev().find(|(each, _)| *each == block).map(|(_, seen)| (block, seen))
        });
        let own = self.awaited(body, run.firing, run.block).map(|outcome| (run.block, outcome));
        own.into_iter().chain(around)
    }

    /// Acts on an unhandled failure.
    pub(super) fn report(&mut self, compiled: &Compiled, id: EffectId) -> Unhandled {
        self.effects[id].reported = true;
        let rule = self.rule_of(compiled, id).heir;
        self.firings.moves[rule].remove(&Move::Report(id));
        if !self.world.active().service {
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
