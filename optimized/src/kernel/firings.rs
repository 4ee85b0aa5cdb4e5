//! The firings that have effects.

use super::Instance;
use super::step::Run;
use crate::compile::{Compiled, RuleId};
use crate::matcher::{Move, Tuple};
use crate::store::Place;
use hashbrown::HashMap;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use whip_core::event::Unhandled;
use whip_core::ir::{BODY, BlockId, Site};
use whip_core::state::{
    Effect, EffectId, EffectStatus, FiringId, InstanceStatus, Outcome, Requested,
};

#[derive(Default)]
pub(super) struct Firings {
    pub by_id: HashMap<FiringId, Firing>,
}

/// What keeps the `quiet` blocks around it from being ready.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Unrest {
    /// Its effect is pending, or is a bound one that has failed or timed out, unmatched.
    Site(Site),
    /// It is armed, and is ready or about a pending effect.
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
    pub unmatched_failures: usize,
    pub is_cancelled: bool,
    /// Only of the sites and blocks in the range of some `quiet` block.
    unrest: BTreeSet<Unrest>,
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
            unmatched_failures: 0,
            is_cancelled: false,
            unrest: BTreeSet::new(),
        }
    }

    /// The effect from the first of these sites that has been requested.
    pub(super) fn effect_of(&self, sites: &[Site]) -> Option<EffectId> {
        sites.iter().find_map(|site| self.effects.get(site).copied())
    }

    /// True if that is a change.
    pub(super) fn set_unrest(&mut self, source: Unrest, is_present: bool) -> bool {
        if is_present { self.unrest.insert(source) } else { self.unrest.remove(&source) }
    }

    /// `quiet`.
    pub(super) fn is_quiet(&self, sites: &Range<Site>, blocks: &Range<BlockId>) -> bool {
        let is_clear =
            |start, end| self.unrest.range(start..).next().is_none_or(|next| *next >= end);
        is_clear(Unrest::Site(sites.start), Unrest::Site(sites.end))
            && is_clear(Unrest::Block(blocks.start), Unrest::Block(blocks.end))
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
        run: Run,
        tuple: &[Place],
        requests: &[Requested],
        armed: &[BlockId],
    ) {
        if run.block == BODY {
            let facts = run.rule.guards.patterns.iter().zip(tuple);
            let rows = facts.map(|(pattern, place)| {
                let width = self.world.relations[pattern.relation].width;
                Place::at(place.id, self.world.arena.copy(place.slot(), width))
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
