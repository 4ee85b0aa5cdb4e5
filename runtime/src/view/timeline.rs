//! The part of a lifecycle that a restore rewinds: the program versions, effects and admissions.

use super::{Catalog, EffectView, unknown};
use crate::store::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use whip_core::Text;
use whip_core::event::{Block, Commit};
use whip_core::ir::{BODY, Program, Site};
use whip_core::kernel::Inconsistent;
use whip_core::state::{EffectId, FiringId, Requested, Snapshot};
use whip_core::time::Millis;

#[derive(Clone)]
pub struct Version {
    pub id: Text,
    pub catalog: Arc<Catalog>,
}

#[derive(Clone)]
pub struct Timeline {
    /// By epoch. Never empty.
    pub versions: Vec<Version>,
    /// By ordinal, the internal ones too.
    effects: Vec<EffectView>,
    /// Each admission key, and the sequence of the event that last admitted it.
    pub admitted: BTreeMap<Text, u64>,
    /// The epoch of each firing that can continue.
    epochs: HashMap<FiringId, u32>,
    sites: HashMap<(FiringId, Site), EffectId>,
}

impl Timeline {
    pub(super) fn new(version: Text, program: Arc<Program>) -> Self {
        let (versions, effects, admitted, epochs, sites) = Default::default();
        let mut timeline = Self { versions, effects, admitted, epochs, sites };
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
        let begun = self.epochs.get(&block.firing).filter(|_| block.id != BODY);
        begun.copied().unwrap_or(self.epoch())
    }

    /// The program that a block belongs to.
    pub(super) fn catalog_of(&self, block: &Block) -> &Catalog {
        &self.versions[self.epoch_of(block) as usize].catalog
    }

    /// The effects that users see, oldest first.
    pub fn effects(&self) -> impl Iterator<Item = &EffectView> {
        self.effects.iter().filter(|effect| !effect.internal)
    }

    /// The `human.answer` effects that wait for a person.
    pub fn open_questions(&self) -> impl Iterator<Item = &EffectView> {
        self.effects.iter().filter(|effect| &*effect.kind == "human.answer" && effect.is_pending())
    }

    pub fn effect(&self, id: EffectId) -> Result<&EffectView, Inconsistent> {
        self.effects.get(position(id)).ok_or_else(|| unknown("an effect"))
    }

    pub(super) fn effect_mut(&mut self, id: EffectId) -> Result<&mut EffectView, Inconsistent> {
        self.effects.get_mut(position(id)).ok_or_else(|| unknown("an effect"))
    }

    pub(super) fn effect_at(&self, firing: FiringId, site: Site) -> Option<&EffectView> {
        self.effect(*self.sites.get(&(firing, site))?).ok()
    }

    pub(super) fn activate(&mut self, id: Text, program: Arc<Program>) {
        self.versions.push(Version { id, catalog: Arc::new(Catalog::new(program)) });
    }

    pub(super) fn commit(&mut self, Commit { block, requested, .. }: &Commit, at: Millis) {
        for request in requested {
            self.request(request, block.firing, &block.rule, self.epoch_of(block), at);
        }
    }

    /// Takes over the state that a fork began with.
    pub(super) fn inherit(&mut self, state: &Snapshot, entry: &Entry) -> Result<(), Inconsistent> {
        self.admitted.extend(state.admitted.keys().map(|key| (key.clone(), entry.sequence)));
        for revision in &state.revisions {
            self.activate(revision.version.clone(), revision.program.clone());
        }
        let epochs: HashMap<_, _> = state.firings.iter().map(|it| (it.id, it.epoch)).collect();
        for effect in &state.effects {
            let epoch = epochs.get(&effect.firing).filter(|epoch| **epoch <= self.epoch());
            let epoch = *epoch.ok_or_else(|| unknown("a firing"))?;
            self.request(&effect.request, effect.firing, &effect.rule, epoch, entry.occurred_at);
            let view = self.effect_mut(effect.request.id)?;
            view.set_status(&effect.status);
            view.cancel_requested = effect.cancel_requested;
            view.has_notice = !effect.notices.is_empty();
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
        let statement = self.versions[epoch as usize].catalog.request(rule, request.site);
        let internal = statement.is_some_and(|statement| statement.internal);
        self.epochs.insert(firing, epoch);
        self.sites.insert((firing, request.site), request.id);
        self.effects.push(EffectView::queued(request, rule, epoch, internal, at));
    }
}

/// Ordinals count from 1, so 0 has no position.
fn position(id: EffectId) -> usize {
    (id as usize).wrapping_sub(1)
}
