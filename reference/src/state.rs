//! The state, and what can be read from it.

use imbl::{OrdMap, OrdSet, Vector};
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{Await, BlockId, Program, Request, Rule, Site};
use whip_core::keys::effect_key;
use whip_core::state::{
    Effect, EffectId, EffectStatus, Fact, FactId, Firing, FiringId, InstanceStatus, Outcome,
    Revision, Terminal, Timeline, Tuple,
};

/// The fields mean what they do in a snapshot. Before the start there is no timeline or status.
#[derive(Clone)]
pub struct State {
    /// The program of epoch 0.
    pub first: Arc<Program>,
    pub timeline: Option<Timeline>,
    pub status: Option<InstanceStatus>,
    pub terminal: Option<Terminal>,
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

    /// A firing that is not kept yet is of the present epoch.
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

    /// What a checkpoint keeps.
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
