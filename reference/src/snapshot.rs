//! The state in the form that belongs to no kernel.

use crate::state::State;
use std::sync::Arc;
use whip_core::Text;
use whip_core::kernel::Inconsistent;
use whip_core::state::{Effect, Firing, SNAPSHOT_VERSION, Snapshot};

impl State {
    pub fn export(&self) -> Option<Snapshot> {
        let cut = |(name, state): (&Text, &Arc<State>)| Some((name.clone(), state.export()?));
        Some(Snapshot {
            snapshot_version: SNAPSHOT_VERSION,
            timeline: self.timeline.clone()?,
            status: self.status?,
            terminal: self.terminal.clone(),
            input: self.input.clone(),
            last_fact: self.last_fact,
            last_firing: self.last_firing,
            facts: self.facts.values().cloned().collect(),
            admitted: self.admitted.clone().into_iter().collect(),
            withdrawn: self.withdrawn.clone().into_iter().collect(),
            fired: self.fired.iter().cloned().collect(),
            firings: self.firings.values().cloned().collect(),
            effects: self.effects.values().cloned().collect(),
            effects_left_out: self.effects_left_out,
            revisions: self.revisions.iter().cloned().collect(),
            cuts: self.cuts.iter().map(cut).collect::<Option<_>>()?,
        })
    }

    /// The state that the snapshot describes. A snapshot lacks the program of epoch 0, so that is
    /// taken from `self`.
    pub fn import(&self, snapshot: &Snapshot) -> Result<Self, Inconsistent> {
        let version = snapshot.snapshot_version;
        if version != SNAPSHOT_VERSION {
            return Err(Inconsistent(format!("snapshot version {version} is unknown")));
        }
        let cut = |(name, cut): (&Text, _)| Ok((name.clone(), Arc::new(self.import(cut)?)));
        let state = Self {
            first: self.first.clone(),
            timeline: Some(snapshot.timeline.clone()),
            status: Some(snapshot.status),
            terminal: snapshot.terminal.clone(),
            input: snapshot.input.clone(),
            last_fact: snapshot.last_fact,
            last_firing: snapshot.last_firing,
            facts: snapshot.facts.iter().map(|fact| (fact.id, fact.clone())).collect(),
            admitted: snapshot.admitted.clone().into(),
            withdrawn: snapshot.withdrawn.clone().into(),
            fired: snapshot.fired.iter().cloned().collect(),
            firings: snapshot.firings.iter().map(|firing| (firing.id, firing.clone())).collect(),
            effects: snapshot.effects.iter().map(|e| (e.request.id, e.clone())).collect(),
            effects_left_out: snapshot.effects_left_out,
            revisions: snapshot.revisions.iter().cloned().collect(),
            cuts: snapshot.cuts.iter().map(cut).collect::<Result<_, Inconsistent>>()?,
        };
        let foreign = || Inconsistent("the snapshot is of another program".into());
        state.fits_its_programs().then_some(state).ok_or_else(foreign)
    }

    fn fits_its_programs(&self) -> bool {
        let epoch = self.timeline().epoch;
        let known = |firing: &Firing| {
            firing.epoch <= epoch
                && self.rule_of(firing.id).is_some_and(|r| r.patterns.len() == firing.facts.len())
        };
        let requested = |effect: &Effect| self.request_of(effect).is_some();
        epoch as usize == self.revisions.len()
            && self.revisions.iter().all(|revision| revision.program.validate().is_ok())
            && self.admitted.values().all(|fact| (1..=self.last_fact).contains(fact))
            && self.firings.values().all(known)
            && self.effects.values().all(requested)
    }
}
