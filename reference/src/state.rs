//! The state, as a fold of events.

use im::{OrdMap, OrdSet};
use whip_core::Text;
use whip_core::event::{Block, Commit, Event, Origin};
use whip_core::ir::{Await, BODY, BlockId, Ending, Program, Request, Rule, Site, Trigger};
use whip_core::kernel::Inconsistent;
use whip_core::state::{
    Effect, EffectId, EffectStatus, Fact, FactId, Firing, FiringId, InstanceStatus, Outcome,
    SNAPSHOT_VERSION, Snapshot, Terminal, Timeline, Tuple,
};

/// The fields mean what they do in [`Snapshot`]. Before the start there is no timeline or status.
#[derive(Clone, Default)]
pub struct State {
    pub timeline: Option<Timeline>,
    pub status: Option<InstanceStatus>,
    pub terminal: Option<Terminal>,
    pub last_fact: FactId,
    pub last_firing: FiringId,
    pub facts: OrdMap<FactId, Fact>,
    pub admitted: OrdSet<Text>,
    pub fired: OrdSet<Tuple>,
    pub firings: OrdMap<FiringId, Firing>,
    pub effects: OrdMap<EffectId, Effect>,
}

pub fn rule_named<'a>(program: &'a Program, name: &str) -> Option<&'a Rule> {
    program.rules.iter().find(|rule| *rule.name == *name)
}

pub fn await_at(rule: &Rule, block: BlockId) -> Option<&Await> {
    rule.awaits().find(|inner| inner.block == block)
}

/// The statement that requested an effect.
pub fn request_of<'a>(program: &'a Program, effect: &Effect) -> Option<&'a Request> {
    rule_named(program, &effect.rule)?.requests().nth(effect.request.site as usize)
}

pub fn outcome_of(effect: &Effect) -> Option<&Outcome> {
    match &effect.status {
        EffectStatus::Settled(outcome) => Some(outcome),
        _ => None,
    }
}

impl State {
    pub fn facts_named<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Fact> {
        self.facts.values().filter(move |fact| *fact.name == *name)
    }

    pub fn unsettled(&self) -> impl Iterator<Item = &Effect> {
        self.effects.values().filter(|effect| outcome_of(effect).is_none())
    }

    /// The firing's effect from the first of these sites that it has requested.
    pub fn effect_at(&self, firing: FiringId, sites: &[Site]) -> Option<&Effect> {
        sites.iter().find_map(|site| {
            self.effects.values().find(|e| e.firing == firing && e.request.site == *site)
        })
    }

    /// Folds in one event. `None` if it names something that does not exist.
    pub fn apply(&mut self, program: &Program, event: &Event) -> Option<()> {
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
                    self.admitted.insert(key.clone());
                }
                self.add(fact)?;
            }
            Event::Committed(commit) => self.commit(program, commit)?,
            Event::Discarded { block, .. } => self.spend(program, block)?,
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
        }
        Some(())
    }

    fn add(&mut self, fact: &Fact) -> Option<()> {
        self.last_fact += 1;
        self.facts.insert(fact.id, fact.clone());
        (fact.id == self.last_fact).then_some(())
    }

    /// Marks a block as tried, whether it committed or not.
    fn spend(&mut self, program: &Program, block: &Block) -> Option<()> {
        if block.id == BODY {
            let rule = rule_named(program, &block.rule)?;
            self.last_firing += 1;
            self.fired.insert(Tuple { rule: block.rule.clone(), facts: block.facts.clone() });
            let live = block.facts.iter().all(|fact| self.facts.contains_key(fact));
            let whole = block.facts.len() == rule.patterns.len();
            return (live && whole && block.firing == self.last_firing).then_some(());
        }
        let firing = self.firings.get_mut(&block.firing)?;
        firing.armed.remove(firing.armed.iter().position(|armed| *armed == block.id)?);
        (firing.rule == block.rule).then_some(())
    }

    fn commit(&mut self, program: &Program, commit: &Commit) -> Option<()> {
        let Commit { block, .. } = commit;
        let rule = rule_named(program, &block.rule)?;
        self.spend(program, block)?;
        if block.id == BODY && !commit.requested.is_empty() {
            let (id, rule) = (block.firing, block.rule.clone());
            let facts = block.facts.iter().map(|fact| self.facts[fact].clone()).collect();
            self.firings.insert(id, Firing { id, rule, facts, armed: vec![], observed: vec![] });
        }
        if let Some(Trigger::Outcome { sites, .. }) = await_at(rule, block.id).map(|a| &a.trigger) {
            let seen = outcome_of(self.effect_at(block.firing, sites)?)?.clone();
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
            };
            request_of(program, &effect)?;
            self.effects.insert(request.id, effect);
        }
        Some(())
    }

    pub fn export(&self) -> Option<Snapshot> {
        Some(Snapshot {
            snapshot_version: SNAPSHOT_VERSION,
            timeline: self.timeline.clone()?,
            status: self.status?,
            terminal: self.terminal.clone(),
            last_fact: self.last_fact,
            last_firing: self.last_firing,
            facts: self.facts.values().cloned().collect(),
            admitted: self.admitted.iter().cloned().collect(),
            fired: self.fired.iter().cloned().collect(),
            firings: self.firings.values().cloned().collect(),
            effects: self.effects.values().cloned().collect(),
        })
    }

    pub fn import(program: &Program, snapshot: &Snapshot) -> Result<Self, Inconsistent> {
        let version = snapshot.snapshot_version;
        if version != SNAPSHOT_VERSION {
            return Err(Inconsistent(format!("snapshot version {version} is unknown")));
        }
        let known = |firing: &Firing| {
            rule_named(program, &firing.rule)
                .is_some_and(|r| r.patterns.len() == firing.facts.len())
        };
        let requested = |effect| request_of(program, effect).is_some();
        if !snapshot.firings.iter().all(known) || !snapshot.effects.iter().all(requested) {
            return Err(Inconsistent("the snapshot is of another program".into()));
        }
        Ok(Self {
            timeline: Some(snapshot.timeline.clone()),
            status: Some(snapshot.status),
            terminal: snapshot.terminal.clone(),
            last_fact: snapshot.last_fact,
            last_firing: snapshot.last_firing,
            facts: snapshot.facts.iter().map(|fact| (fact.id, fact.clone())).collect(),
            admitted: snapshot.admitted.iter().cloned().collect(),
            fired: snapshot.fired.iter().cloned().collect(),
            firings: snapshot.firings.iter().map(|firing| (firing.id, firing.clone())).collect(),
            effects: snapshot.effects.iter().map(|e| (e.request.id, e.clone())).collect(),
        })
    }
}
