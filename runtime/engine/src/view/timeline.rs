//! The part of a lifecycle that a restore rewinds: the program versions, effects and admissions.

use super::{EffectView, Status, stored, unknown};
use crate::snapshot::ISSUE_FACTS;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::event::{Block, Commit};
use whip_core::ir::{BODY, Index, Program, Site};
use whip_core::kernel::Inconsistent;
use whip_core::keys::is_row_key;
use whip_core::standing::{Cause, label};
use whip_core::state::{
    EffectId, EffectStatus, FiringId, Obstacle, Requested, Revision, Settled, Snapshot,
};
use whip_core::time::Millis;
use whip_store::Entry;

#[derive(Clone)]
pub struct Version {
    pub id: Text,
    pub index: Arc<Index>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Timeline {
    /// By epoch. Never empty.
    #[serde(serialize_with = "stored::write_versions", deserialize_with = "stored::read_versions")]
    pub versions: Vec<Version>,
    /// By ordinal, the internal ones too.
    effects: BTreeMap<EffectId, stored::Effect>,
    /// How many listed effects of each status are no longer among those.
    left_out: BTreeMap<Status, u64>,
    pub(crate) running: BTreeSet<EffectId>,
    /// The admission keys that are at hand, each with the sequence of the event that admitted it.
    /// Those of loaded rows and of issues are left out, since nothing looks one up.
    pub admitted: BTreeMap<Text, u64>,
    /// For each [stream](stream_of), the sequence of its last admission.
    pub(crate) streams: BTreeMap<Text, u64>,
    /// When each epoch after the first began.
    pub(crate) revised_at: Vec<Millis>,
    /// The firings that have effects.
    firings: BTreeMap<FiringId, Begun>,
    /// The rule and the subject of the last commit that was discarded.
    pub(super) last_discard: Option<(Text, Text)>,
    /// The epoch, rule, site and status of the last effect that a run or a deadline settled.
    last_outcome: Option<(u32, Text, Site, Settled)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Begun {
    epoch: u32,
    effects: BTreeMap<Site, EffectId>,
}

/// A firing whose effects have all settled, apart from its timeline.
#[derive(Serialize, Deserialize)]
pub(super) struct SettledFiring {
    begun: Begun,
    pub effects: Vec<(EffectId, stored::Effect)>,
}

/// `source:NAME` or `message:CHANNEL`, if the key is of what a worker found by polling.
pub(crate) fn stream_of(key: &str) -> Option<&str> {
    let (end, _) = key.match_indices(':').nth(1)?;
    let is_polled = key.starts_with("source:")
        || key.starts_with("message:") && !key[end..].starts_with(":given_");
    is_polled.then(|| &key[..end])
}

impl Timeline {
    pub(super) fn new(version: Text, program: Arc<Program>) -> Self {
        let mut timeline = Self::default();
        timeline.activate(version, program);
        timeline
    }

    pub fn epoch(&self) -> u32 {
        self.versions.len() as u32 - 1
    }

    pub fn active(&self) -> &Version {
        &self.versions[self.epoch() as usize]
    }

    /// The epoch in which a block's firing began.
    pub(super) fn epoch_of(&self, block: &Block) -> u32 {
        let begun = self.firings.get(&block.firing).filter(|_| block.id != BODY);
        begun.map_or(self.epoch(), |begun| begun.epoch)
    }

    /// The program that a block belongs to.
    pub(super) fn catalog_of(&self, block: &Block) -> &Index {
        &self.versions[self.epoch_of(block) as usize].index
    }

    /// The effects that users see, oldest first.
    pub fn effects(&self) -> impl Iterator<Item = &EffectView> {
        self.all_effects().filter(|effect| !effect.internal)
    }

    fn all_effects(&self) -> impl Iterator<Item = &EffectView> {
        self.effects.values().map(|effect| &effect.0)
    }

    /// How many listed effects have each status, over the whole history.
    pub fn effect_counts(&self) -> BTreeMap<String, u64> {
        let mut counts = self.left_out.clone();
        self.effects().for_each(|effect| *counts.entry(effect.status).or_default() += 1);
        counts.into_iter().map(|(status, count)| (status.to_string(), count)).collect()
    }

    pub(crate) fn has_running(&self) -> bool {
        !self.running.is_empty()
    }

    pub(super) fn set_status(
        &mut self,
        id: EffectId,
        status: Status,
        obstacle: Option<&Obstacle>,
    ) -> Result<&mut EffectView, Inconsistent> {
        let effect = &mut self.effects.get_mut(&id).ok_or_else(|| unknown("an effect"))?.0;
        match status {
            Status::Running => self.running.insert(id),
            _ => self.running.remove(&id),
        };
        (effect.status, effect.worker, effect.policy_block) = (status, None, obstacle.cloned());
        Ok(effect)
    }

    pub(crate) fn pending(&self) -> impl Iterator<Item = EffectId> {
        self.effects.iter().filter(|(_, effect)| effect.0.is_pending()).map(|(id, _)| *id)
    }

    /// The pending effects that someone other than their own rule will settle.
    pub(crate) fn work(&self) -> impl Iterator<Item = &EffectView> {
        self.all_effects().filter(|effect| effect.is_pending() && !effect.is(Kind::Scope))
    }

    /// What the instance has stalled after, if it has.
    pub(crate) fn cause(&self) -> Cause {
        let outcome = self.last_outcome.as_ref().and_then(|(epoch, rule, site, status)| {
            let request = self.versions[*epoch as usize].index.request(rule, *site)?;
            Some((label(rule, request), *status))
        });
        match (self.last_discard.clone(), outcome) {
            (Some((rule, subject)), _) => Cause::Discard { rule, subject },
            (None, Some((effect, status))) => Cause::Outcome { effect, status },
            (None, None) => Cause::Start,
        }
    }

    pub(super) fn note_outcome(&mut self, id: EffectId, status: Settled) {
        let Ok(effect) = self.effect(id) else { return };
        let rule = effect.created_by_rule.clone();
        self.last_outcome = Some((effect.revision_epoch, rule, effect.site, status));
    }

    /// The `human.answer` effects that wait for a person.
    pub fn open_questions(&self) -> impl Iterator<Item = &EffectView> {
        self.all_effects().filter(|effect| effect.is(Kind::Answer) && effect.is_pending())
    }

    pub fn effect(&self, id: EffectId) -> Result<&EffectView, Inconsistent> {
        self.effects.get(&id).map(|effect| &effect.0).ok_or_else(|| unknown("an effect"))
    }

    /// The listed effect with this id, and its ordinal.
    pub(crate) fn effect_named(&self, id: &str) -> Option<(EffectId, &EffectView)> {
        let mut all = self.effects.iter().map(|(ordinal, effect)| (*ordinal, &effect.0));
        all.find(|(_, effect)| !effect.internal && *effect.effect_id == *id)
    }

    pub(super) fn effect_mut(&mut self, id: EffectId) -> Result<&mut EffectView, Inconsistent> {
        self.effects.get_mut(&id).map(|effect| &mut effect.0).ok_or_else(|| unknown("an effect"))
    }

    pub(super) fn effect_at(&self, firing: FiringId, site: Site) -> Option<&EffectView> {
        self.effect(*self.firings.get(&firing)?.effects.get(&site)?).ok()
    }

    /// The position in a lifecycle's runs of each that is going on.
    pub(super) fn current_runs(&mut self) -> impl Iterator<Item = &mut usize> {
        self.effects.values_mut().filter_map(|effect| effect.0.current_run.as_mut())
    }

    pub(super) fn drop_settled_firings(&mut self) {
        self.remove_settled_firings(|_, _, _| {});
    }

    pub(super) fn take_settled_firings(&mut self) -> Vec<(FiringId, SettledFiring)> {
        let mut taken = vec![];
        self.remove_settled_firings(|firing, begun, effects| {
            taken.push((
                firing,
                SettledFiring { begun: begun.clone(), effects: std::mem::take(effects) },
            ));
        });
        taken
    }

    fn remove_settled_firings(
        &mut self,
        mut each: impl FnMut(FiringId, &Begun, &mut Vec<(EffectId, stored::Effect)>),
    ) {
        let mut effects = vec![];
        self.firings.retain(|firing, begun| {
            if begun.effects.values().any(|id| self.effects[id].0.is_pending()) {
                return true;
            }
            effects.clear();
            effects.extend(begun.effects.values().filter_map(|id| self.effects.remove_entry(id)));
            for (_, effect) in effects.iter().filter(|(_, effect)| !effect.0.internal) {
                *self.left_out.entry(effect.0.status).or_default() += 1;
            }
            each(*firing, begun, &mut effects);
            false
        });
    }

    pub(super) fn put_back(
        &mut self,
        id: FiringId,
        SettledFiring { begun, effects }: SettledFiring,
    ) {
        for (_, effect) in effects.iter().filter(|(_, effect)| !effect.0.internal) {
            *self.left_out.entry(effect.0.status).or_default() -= 1;
        }
        self.firings.insert(id, begun);
        self.effects.extend(effects);
    }

    pub(super) fn admit(&mut self, key: &Text, sequence: u64) {
        if !is_row_key(key) && !key.starts_with(ISSUE_FACTS) {
            self.admitted.insert(key.clone(), sequence);
        }
        self.streams.extend(stream_of(key).map(|stream| (stream.into(), sequence)));
    }

    pub(super) fn revise(&mut self, revision: &Revision, at: Millis) {
        self.activate(revision.version.clone(), revision.program.clone());
        self.revised_at.push(at);
    }

    fn activate(&mut self, id: Text, program: Arc<Program>) {
        self.versions.push(Version { id, index: Arc::new(Index::new(program)) });
    }

    pub(super) fn commit(&mut self, Commit { block, requested, .. }: &Commit, at: Millis) {
        for request in requested {
            self.request(request, block.firing, &block.rule, self.epoch_of(block), at);
        }
    }

    /// Takes over the state that a fork began with.
    pub(super) fn inherit(&mut self, state: &Snapshot, entry: &Entry) -> Result<(), Inconsistent> {
        state.admitted.keys().for_each(|key| self.admit(key, entry.sequence));
        state.revisions.iter().for_each(|revision| self.revise(revision, entry.occurred_at));
        let epochs: HashMap<_, _> = state.firings.iter().map(|it| (it.id, it.epoch)).collect();
        for effect in &state.effects {
            let epoch = epochs.get(&effect.firing).filter(|epoch| **epoch <= self.epoch());
            let epoch = *epoch.ok_or_else(|| unknown("a firing"))?;
            self.request(&effect.request, effect.firing, &effect.rule, epoch, entry.occurred_at);
            let obstacle = match &effect.status {
                EffectStatus::Blocked(obstacle) => Some(obstacle),
                _ => None,
            };
            let view = self.set_status(effect.request.id, (&effect.status).into(), obstacle)?;
            view.cancel_requested = effect.cancel_requested;
            view.has_notice = !effect.notices.is_empty();
            if let (EffectStatus::Settled(outcome), 1..) = (&effect.status, effect.attempts) {
                self.note_outcome(effect.request.id, outcome.status);
            }
        }
        Ok(())
    }

    fn request(
        &mut self,
        request: &Requested,
        firing: FiringId,
        rule: &Text,
        epoch: u32,
        at: Millis,
    ) {
        let statement = self.versions[epoch as usize].index.request(rule, request.site);
        let internal = statement.is_some_and(|statement| statement.internal);
        let begun = self.firings.entry(firing).or_insert(Begun { epoch, effects: BTreeMap::new() });
        begun.effects.insert(request.site, request.id);
        let effect = EffectView::queued(request, rule, epoch, internal, at);
        self.effects.insert(request.id, stored::Effect(effect));
    }
}
