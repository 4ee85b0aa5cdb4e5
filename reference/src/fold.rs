//! How each event changes the state.

use crate::awaits::awaited;
use crate::state::{State, await_at, heir, rule_named};
use whip_core::Text;
use whip_core::event::{Block, Commit, Event, Origin};
use whip_core::ir::{BODY, Ending};
use whip_core::state::{
    Effect, EffectId, EffectStatus, Fact, FactId, Firing, InstanceStatus, Revision, Timeline, Tuple,
};

impl State {
    /// Folds in one event. `None` if it names something that does not exist.
    pub fn apply(&mut self, event: &Event) -> Option<()> {
        match event {
            Event::Created { instance, version } if self.status.is_none() => {
                let (instance, version) = (instance.clone(), version.clone());
                self.timeline = Some(Timeline { instance, generation: 0, version, epoch: 0 });
                self.status = Some(InstanceStatus::Running);
            }
            Event::Created { .. } => return None,
            _ if self.status.is_none() => return None,
            Event::Started { .. } | Event::AssertionFailed { .. } => {}
            Event::Derived { fact, origin } => {
                if let Origin::Admitted(key) = origin {
                    self.admit(key, fact.id);
                }
                self.add(fact)?;
            }
            Event::Withdrawn { key, fact } => {
                self.withdrawn.insert(key.clone(), self.facts.remove(fact)?);
            }
            Event::Noticed { effect, name, value } => {
                self.effects.get_mut(effect)?.notices.insert(name.clone(), value.clone());
            }
            Event::Committed(commit) => self.commit(commit)?,
            Event::Discarded { block, .. } => self.spend(block)?,
            Event::RunStarted { effect, attempt, .. } => {
                let effect = self.effects.get_mut(effect)?;
                (effect.status, effect.attempts) = (EffectStatus::Running, *attempt);
            }
            Event::Blocked { effect, obstacle } => {
                self.effects.get_mut(effect)?.status = EffectStatus::Blocked(obstacle.clone());
            }
            Event::Settled { effect, outcome, .. } => {
                self.effects.get_mut(effect)?.status = EffectStatus::Settled(outcome.clone());
            }
            Event::Ended { terminal, .. } => {
                self.terminal = Some(terminal.clone());
                self.status = Some(match terminal.ending {
                    Ending::Complete => InstanceStatus::Completed,
                    Ending::Fail => InstanceStatus::Failed,
                });
            }
            Event::AutoFailed(unhandled) => {
                self.effects.get_mut(&unhandled.effect)?.reported = true;
                self.status = Some(InstanceStatus::Failed);
            }
            Event::FailureReported(unhandled) => {
                self.effects.get_mut(&unhandled.effect)?.reported = true;
            }
            Event::RunLost { effect, requeued, .. } => {
                let status = if *requeued { EffectStatus::Queued } else { EffectStatus::Running };
                self.effects.get_mut(effect)?.status = status;
            }
            Event::Retried { effect, key, deadline } => {
                let effect = self.effects.get_mut(effect)?;
                (effect.request.key, effect.request.deadline) = (key.clone(), *deadline);
                (effect.reported, effect.cancel_requested) = (false, false);
                effect.status = EffectStatus::Queued;
            }
            Event::CancelRequested { effect } => {
                self.effects.get_mut(effect)?.cancel_requested = true
            }
            Event::Paused => self.status = Some(InstanceStatus::Paused),
            Event::Resumed => self.status = Some(InstanceStatus::Running),
            Event::Cancelled => self.status = Some(InstanceStatus::Cancelled),
            Event::FiringCancelled { firing, .. } => {
                let firing = self.firings.get_mut(firing)?;
                (firing.cancelled, firing.armed) = (true, vec![]);
            }
            Event::Checkpointed { cut } => {
                drop(self.cuts.insert(cut.clone(), self.without_cuts().into()))
            }
            Event::Restored { cut, generation, keys } => self.rewind(cut, *generation, keys)?,
            Event::Forked { state, .. } => *self = self.import(state).ok()?,
            Event::Revised(revision) => self.activate(revision)?,
        }
        Some(())
    }

    /// A fact takes the place of the one that was withdrawn under its key.
    fn admit(&mut self, key: &Text, new: FactId) {
        self.admitted.insert(key.clone(), new);
        let Some(old) = self.withdrawn.remove(key) else { return };
        let renewed = |mut tuple: Tuple| {
            tuple.facts.iter_mut().filter(|id| **id == old.id).for_each(|id| *id = new);
            tuple
        };
        self.fired = self.fired.iter().cloned().map(renewed).collect();
    }

    fn rewind(&mut self, cut: &str, generation: u32, keys: &[(EffectId, Text)]) -> Option<()> {
        let then = State::clone(self.cuts.get(cut)?);
        let timeline = Some(Timeline { generation, ..then.timeline().clone() });
        let Self { status, terminal, cuts, .. } = self.clone();
        *self = Self { timeline, status, terminal, cuts, ..then };
        for (effect, key) in keys {
            self.effects.get_mut(effect)?.request.key = key.clone();
        }
        Some(())
    }

    fn activate(&mut self, revision: &Revision) -> Option<()> {
        revision.program.validate().ok()?;
        let inherited = |tuple: &Tuple| {
            let heir = heir(revision, &tuple.rule)?;
            let withdrawn = |id| self.withdrawn.values().find(|fact| fact.id == id);
            let facts = tuple.facts.iter().map(|id| self.facts.get(id).or_else(|| withdrawn(*id)));
            let names = facts.map(|fact| Some(&fact?.name));
            let matches = names.eq(heir.patterns.iter().map(|pattern| Some(&pattern.fact)));
            matches.then(|| Tuple { rule: heir.name.clone(), facts: tuple.facts.clone() })
        };
        self.fired = self.fired.iter().filter_map(inherited).collect();
        self.revisions.push_back(revision.clone());
        let timeline = self.timeline.as_mut()?;
        timeline.epoch += 1;
        let replaced = std::mem::replace(&mut timeline.version, revision.version.clone());
        (replaced == revision.replaces).then_some(())
    }

    fn add(&mut self, fact: &Fact) -> Option<()> {
        self.last_fact += 1;
        self.facts.insert(fact.id, fact.clone());
        (fact.id == self.last_fact).then_some(())
    }

    /// Marks a block as tried, whether it committed or not.
    fn spend(&mut self, block: &Block) -> Option<()> {
        if block.id == BODY {
            let patterns = rule_named(self.program(), &block.rule)?.patterns.len();
            self.last_firing += 1;
            self.fired.insert(Tuple { rule: block.rule.clone(), facts: block.facts.clone() });
            let live = block.facts.iter().all(|fact| self.facts.contains_key(fact));
            let whole = block.facts.len() == patterns;
            return (live && whole && block.firing == self.last_firing).then_some(());
        }
        let firing = self.firings.get_mut(&block.firing)?;
        firing.armed.remove(firing.armed.iter().position(|armed| *armed == block.id)?);
        (firing.rule == block.rule).then_some(())
    }

    fn commit(&mut self, commit: &Commit) -> Option<()> {
        let Commit { block, .. } = commit;
        self.spend(block)?;
        if block.id == BODY && !commit.requested.is_empty() {
            let (id, rule, epoch) = (block.firing, block.rule.clone(), self.timeline().epoch);
            let facts = block.facts.iter().map(|fact| self.facts[fact].clone()).collect();
            let (armed, observed, cancelled) = (vec![], vec![], false);
            self.firings.insert(id, Firing { id, rule, epoch, facts, armed, observed, cancelled });
        }
        let inner = self.rule_of(block.firing).and_then(|rule| await_at(rule, block.id));
        if let Some(inner) = inner.filter(|inner| !awaited(&inner.trigger).is_empty()) {
            let seen = self.sighting(block.firing, &inner.trigger)?;
            let observed = &mut self.firings.get_mut(&block.firing)?.observed;
            observed.push((block.id, seen));
            observed.sort_by_key(|(block, _)| *block);
        }
        if let Some(firing) = self.firings.get_mut(&block.firing) {
            firing.armed.extend(&commit.armed);
            firing.armed.sort();
        }
        for fact in &commit.consumed {
            self.facts.remove(fact)?;
            self.fired = self.fired.iter().filter(|t| !t.facts.contains(fact)).cloned().collect();
        }
        for fact in &commit.recorded {
            self.add(fact)?;
        }
        for request in &commit.requested {
            let effect = Effect {
                request: request.clone(),
                firing: block.firing,
                rule: block.rule.clone(),
                status: EffectStatus::Queued,
                attempts: 0,
                reported: false,
                cancel_requested: false,
                notices: Default::default(),
            };
            self.request_of(&effect)?;
            self.effects.insert(request.id, effect);
        }
        Some(())
    }
}
