//! An instance's state, what can be read from it, and what each event does to it.

use crate::Reference;
use crate::trigger::awaited;
use imbl::{OrdMap, OrdSet, Vector};
use std::collections::BTreeMap;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::{Block, Commit, Event, Fault, Origin};
use whip_core::ir::{Agent, Await, BODY, BlockId, Ending, Program, Request, Rule, Site, Target};
use whip_core::keys::effect_key;
use whip_core::state::{
    Effect, EffectId, EffectStatus, Fact, FactId, Firing, FiringId, InstanceStatus, Outcome,
    Revision, Terminal, Timeline, Tuple,
};
use whip_core::value::Value;

/// The fields mean what they do in a snapshot. Before the start there is no timeline or status.
#[derive(Clone)]
pub struct State {
    /// The program of epoch 0.
    pub first: Arc<Program>,
    pub timeline: Option<Timeline>,
    pub status: Option<InstanceStatus>,
    pub terminal: Option<Terminal>,
    pub input: BTreeMap<Text, Value>,
    pub last_fact: FactId,
    pub last_firing: FiringId,
    pub facts: OrdMap<FactId, Fact>,
    pub admitted: OrdMap<Text, FactId>,
    pub withdrawn: OrdMap<Text, Fact>,
    pub fired: OrdSet<Tuple>,
    pub firings: OrdMap<FiringId, Firing>,
    pub effects: OrdMap<EffectId, Effect>,
    pub effects_left_out: u64,
    pub revisions: Vector<Revision>,
    pub cuts: OrdMap<Text, Arc<State>>,
}

pub fn rule_named<'a>(program: &'a Program, name: &str) -> Option<&'a Rule> {
    program.rules.iter().find(|rule| *rule.name == *name)
}

pub fn await_at(rule: &Rule, block: BlockId) -> Option<&Await> {
    rule.awaits().find(|inner| inner.block == block)
}

/// The rule that takes over from one of the version before.
pub fn heir<'a>(revision: &'a Revision, rule: &str) -> Option<&'a Rule> {
    rule_named(&revision.program, revision.carry.get(rule).map_or(rule, |carried| carried))
}

pub fn outcome_of(effect: &Effect) -> Option<&Outcome> {
    match &effect.status {
        EffectStatus::Settled(outcome) => Some(outcome),
        _ => None,
    }
}

impl State {
    pub fn new(first: Arc<Program>) -> Self {
        Self {
            first,
            timeline: None,
            status: None,
            terminal: None,
            input: BTreeMap::new(),
            last_fact: 0,
            last_firing: 0,
            facts: OrdMap::new(),
            admitted: OrdMap::new(),
            withdrawn: OrdMap::new(),
            fired: OrdSet::new(),
            firings: OrdMap::new(),
            effects: OrdMap::new(),
            effects_left_out: 0,
            revisions: Vector::new(),
            cuts: OrdMap::new(),
        }
    }

    pub fn timeline(&self) -> &Timeline {
        self.timeline.as_ref().expect("the instance has started")
    }

    /// The active program.
    pub fn program(&self) -> &Program {
        self.program_at(self.revisions.len() as u32)
    }

    pub fn program_at(&self, epoch: u32) -> &Program {
        epoch.checked_sub(1).map_or(&self.first, |nth| &self.revisions[nth as usize].program)
    }

    pub fn version_at(&self, epoch: u32) -> Text {
        let next = self.revisions.get(epoch as usize);
        next.map_or(&self.timeline().version, |next| &next.replaces).clone()
    }

    /// A firing whose body is still being committed is not in the state yet. It is of the present
    /// epoch.
    pub fn epoch_of(&self, firing: FiringId) -> u32 {
        self.firings.get(&firing).map_or(self.timeline().epoch, |firing| firing.epoch)
    }

    pub fn rule_of(&self, firing: FiringId) -> Option<&Rule> {
        let firing = self.firings.get(&firing)?;
        rule_named(self.program_at(firing.epoch), &firing.rule)
    }

    /// The statement that requested an effect.
    pub fn request_of(&self, effect: &Effect) -> Option<&Request> {
        self.rule_of(effect.firing)?.requests().nth(effect.request.site as usize)
    }

    /// The key of a firing's effect: of this instance and generation, and of the firing's epoch.
    pub fn key(&self, firing: FiringId, rule: &str, facts: &[FactId], site: Site) -> Text {
        let epoch = self.epoch_of(firing);
        let timeline =
            Timeline { version: self.version_at(epoch), epoch, ..self.timeline().clone() };
        effect_key(&timeline, rule, facts, site)
    }

    pub fn fresh_key(&self, effect: &Effect) -> Text {
        let facts: Vec<FactId> = self.firings[&effect.firing].facts.iter().map(|f| f.id).collect();
        self.key(effect.firing, &effect.rule, &facts, effect.request.site)
    }

    /// The state as a checkpoint keeps it, which is without the earlier checkpoints.
    pub fn without_cuts(&self) -> Self {
        Self { cuts: OrdMap::new(), ..self.clone() }
    }

    pub fn facts_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Fact> {
        self.facts.values().filter(move |fact| *fact.name == *name)
    }

    pub fn unsettled(&self) -> impl Iterator<Item = &Effect> {
        self.effects.values().filter(|effect| outcome_of(effect).is_none())
    }

    pub fn effects_of(&self, firing: FiringId) -> impl Iterator<Item = &Effect> {
        self.effects.values().filter(move |effect| effect.firing == firing)
    }

    /// The firing's effect from the first of these sites that it has requested.
    pub fn effect_at(&self, firing: FiringId, sites: &[Site]) -> Option<&Effect> {
        sites.iter().find_map(|site| self.effects_of(firing).find(|e| e.request.site == *site))
    }

    pub fn pending_at(&self, firing: FiringId, sites: &[Site]) -> Option<&Effect> {
        self.effect_at(firing, sites).filter(|effect| outcome_of(effect).is_none())
    }
}

impl State {
    /// Folds one event into the state. Gives `None` if the event names something that does not
    /// exist.
    pub fn apply_event(&mut self, event: &Event) -> Option<()> {
        match event {
            Event::Created { instance, version } if self.status.is_none() => {
                let (instance, version) = (instance.clone(), version.clone());
                self.timeline = Some(Timeline { instance, generation: 0, version, epoch: 0 });
                self.status = Some(InstanceStatus::Running);
            }
            Event::Created { .. } => return None,
            _ if self.status.is_none() => return None,
            Event::Started { input } => {
                let kept = self.first.inputs.iter().filter(|contract| !contract.is_fact());
                let kept = kept.map(|it| (it.name.clone(), input.field(&it.name).clone()));
                self.input = kept.filter(|(_, value)| !value.is_null()).collect();
            }
            Event::AssertionFailed { .. } => {}
            Event::Derived { fact, origin } => {
                if let Origin::Admitted(key) = origin {
                    self.record_admission(key, fact.id);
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
    fn record_admission(&mut self, key: &Text, new: FactId) {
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
            let seen = self.observation(block.firing, &inner.trigger)?;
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

impl Reference {
    pub(crate) fn rule_of(&self, firing: FiringId) -> &Rule {
        self.state.rule_of(firing).expect("the fold takes in only its programs' firings")
    }

    pub(crate) fn effect(&self, id: EffectId) -> Result<&Effect, Refusal> {
        self.state.effects.get(&id).ok_or(Refusal::UnknownEffect)
    }

    pub(crate) fn request_of(&self, effect: &Effect) -> &Request {
        self.state.request_of(effect).expect("the fold takes in only its programs' effects")
    }

    /// The effect's agent, if it is a turn.
    pub(crate) fn agent_of(&self, effect: &Effect) -> Option<(&Text, &Agent)> {
        let Target::Agent(_) = self.request_of(effect).target else { return None };
        self.keep_version(effect.firing).agents.get_key_value(effect.request.target.as_ref()?)
    }

    /// The agent's pending turns.
    pub(crate) fn turns_of(&self, agent: &Text) -> impl Iterator<Item = &Effect> {
        self.state
            .unsettled()
            .filter(move |it| self.agent_of(it).is_some_and(|(of, _)| of == agent))
    }
}

pub fn declared_agent<'a>(
    program: &'a Program,
    name: &Value,
) -> Result<(&'a Text, &'a Agent), Fault> {
    name.as_str().and_then(|name| program.agents.get_key_value(name)).ok_or(Fault::WrongOperand)
}
