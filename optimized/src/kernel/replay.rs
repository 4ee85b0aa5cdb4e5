//! Folds in logged events, after checking that each could have happened.

use super::firings::Move;
use super::step::Run;
use super::{Instance, new_timeline};
use crate::compile::{Compiled, Rule, RuleId};
use crate::matcher::Tuple;
use crate::store::RelationId;
use hashbrown::HashSet;
use whip_core::Text;
use whip_core::event::{Block, Commit, Event, Origin};
use whip_core::ir::{BODY, BlockId};
use whip_core::kernel::Inconsistent;
use whip_core::state::{EffectId, EffectStatus, Fact, FactId, InstanceStatus, Requested};

pub(super) type Checked<T = ()> = Result<T, Inconsistent>;

/// Gives `Inconsistent`, with a formatted reason, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($reason:tt)*) => {
        if !$condition {
            return Err(Inconsistent(format!($($reason)*)));
        }
    };
}
pub(super) use ensure;

pub(super) fn rule_named<'a>(compiled: &'a Compiled, name: &Text) -> Checked<(RuleId, &'a Rule)> {
    let id = compiled.rule_ids.get(name);
    let id = *id.ok_or_else(|| Inconsistent(format!("the program has no rule `{name}`")))?;
    Ok((id, &compiled.rules[id]))
}

pub(super) fn check_awaits(rule: &Rule, blocks: impl IntoIterator<Item = BlockId>) -> Checked {
    for block in blocks {
        let is_await = block != BODY && (block as usize) < rule.body.blocks.len();
        ensure!(is_await, "rule `{}` has no block {block} to wait", rule.name);
    }
    Ok(())
}

impl Instance {
    pub(super) fn replay(&mut self, compiled: &Compiled, event: &Event) -> Checked {
        let is_first = matches!(event, Event::Created { .. });
        ensure!(is_first == self.status.is_none(), "an instance is created once, before all else");
        match event {
            Event::Created { instance, version } => {
                self.timeline = new_timeline(instance, version);
                self.status = Some(InstanceStatus::Running);
            }
            Event::Started { .. } | Event::AssertionFailed { .. } => {}
            Event::Derived { fact, origin } => {
                match origin {
                    Origin::Admitted(key) => {
                        ensure!(self.admitted.insert(key.clone()), "`{key}` is admitted twice");
                    }
                    Origin::Outcome(effect) => self.check_effect(*effect)?,
                    Origin::Input(_) => {}
                }
                self.replay_fact(compiled, fact)?;
            }
            Event::Committed(commit) => self.replay_commit(compiled, commit)?,
            Event::Discarded { block, .. } => {
                let (run, tuple) = self.enter(compiled, block)?;
                self.firings.disarm(run);
                self.leave(run, &tuple);
            }
            Event::RunStarted { effect, attempt, .. } => {
                self.replay_status(compiled, *effect, EffectStatus::Running)?;
                ensure!(self.effects[*effect].attempts == *attempt, "run {attempt} is out of turn");
            }
            Event::Blocked { effect, obstacle } => {
                self.replay_status(compiled, *effect, EffectStatus::Blocked(obstacle.clone()))?;
            }
            Event::Settled { effect, outcome, .. } => {
                ensure!(self.effects.is_unsettled(*effect), "effect {effect} is not pending");
                self.set_status(compiled, *effect, EffectStatus::Settled(outcome.clone()));
            }
            Event::Ended { rule, terminal } => {
                rule_named(compiled, rule)?;
                ensure!(self.is_running(), "the instance ends twice");
                self.end(terminal.clone());
            }
            Event::AutoFailed(unhandled) | Event::FailureReported(unhandled) => {
                let ((rule, _), effect) =
                    (rule_named(compiled, &unhandled.rule)?, unhandled.effect);
                let is_unhandled = self.firings.is_ready(rule, Move::Report(effect));
                ensure!(is_unhandled, "effect {effect} is no unhandled failure");
                self.report(compiled, effect);
            }
        }
        Ok(())
    }

    fn check_effect(&self, id: EffectId) -> Checked {
        ensure!(self.effects.get(id).is_ok(), "there is no effect {id}");
        Ok(())
    }

    fn replay_status(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        status: EffectStatus,
    ) -> Checked {
        self.check_effect(id)?;
        ensure!(self.effects.waiting(id).is_ok(), "effect {id} is running or has settled");
        self.set_status(compiled, id, status);
        Ok(())
    }

    /// The relation of a fact that the program could have made.
    pub(super) fn check_fact(&self, compiled: &Compiled, fact: &Fact) -> Checked<RelationId> {
        let Fact { id, name, value } = fact;
        let fits = compiled.outcome_names.contains(name)
            || self.fit_class(name, value).as_ref() == Some(value);
        let relation = compiled.facts_named(name).filter(|_| fits);
        relation.ok_or_else(|| Inconsistent(format!("fact {id} is no `{name}` of this program")))
    }

    fn replay_fact(&mut self, compiled: &Compiled, fact: &Fact) -> Checked {
        ensure!(fact.id == self.last_fact + 1, "fact {} is out of turn", fact.id);
        self.add_fact(self.check_fact(compiled, fact)?, fact);
        Ok(())
    }

    /// The places of a tuple that is live and has not fired.
    pub(super) fn unfired(&self, rule_id: RuleId, rule: &Rule, facts: &[FactId]) -> Checked<Tuple> {
        let patterns = &rule.guards.patterns;
        let places = patterns.iter().zip(facts).map(|(each, id)| self.world.find(each.memory, *id));
        let tuple = places.collect::<Option<Tuple>>().filter(|_| facts.len() == patterns.len());
        let tuple = tuple.filter(|tuple| !self.matcher.has_fired(rule_id, tuple));
        tuple.ok_or_else(|| {
            Inconsistent(format!("rule `{}` cannot fire on facts {facts:?}", rule.name))
        })
    }

    /// Checks that the request could be the effect of this ordinal, made by this rule.
    pub(super) fn check_request(&self, rule: &Rule, request: &Requested, id: EffectId) -> Checked {
        ensure!(request.id == id, "effect {} is out of turn", request.id);
        let agents = &self.world.program.agents;
        let is_agent = request.target.as_ref().is_some_and(|target| agents.contains_key(target));
        let fits = rule.body.sites.get(request.site as usize).is_some_and(|site| {
            site.request.kind == request.kind && (site.agent.is_none() || is_agent)
        });
        ensure!(fits, "rule `{}` has no such request as effect {id}", rule.name);
        Ok(())
    }

    /// Begins a block, which must be a new firing's body or a ready continuation.
    fn enter<'a>(&mut self, compiled: &'a Compiled, block: &Block) -> Checked<(Run<'a>, Tuple)> {
        let (rule_id, rule) = rule_named(compiled, &block.rule)?;
        let run = Run { rule_id, rule, firing: block.firing, block: block.id };
        if block.id == BODY {
            ensure!(block.firing == self.last_firing + 1, "firing {} is out of turn", block.firing);
            self.last_firing = block.firing;
            return Ok((run, self.unfired(rule_id, rule, &block.facts)?));
        }
        let is_ready = self.firings.is_ready(rule_id, Move::Continue(block.firing, block.id));
        ensure!(is_ready, "block {} of firing {} is not ready", block.id, block.firing);
        Ok((run, self.firings[block.firing].tuple.clone()))
    }

    fn leave(&mut self, run: Run, tuple: &Tuple) {
        if run.block == BODY {
            self.matcher.mark_fired(run.rule_id, &run.rule.guards, &self.world, tuple);
        }
    }

    fn replay_commit(&mut self, compiled: &Compiled, commit: &Commit) -> Checked {
        let (run, tuple) = self.enter(compiled, &commit.block)?;
        check_awaits(run.rule, commit.armed.iter().copied())?;
        let (firing, mut sites) = (self.firings.by_id.get(&run.firing), HashSet::new());
        for (request, id) in commit.requested.iter().zip(self.effects.last() + 1..) {
            self.check_request(run.rule, request, id)?;
            let earlier = firing.and_then(|firing| firing.effect_of(&[request.site]));
            ensure!(
                earlier.is_none() && sites.insert(request.site),
                "effect {id} repeats a request"
            );
        }
        if run.block != BODY || !commit.requested.is_empty() {
            self.track(compiled, run, &tuple, &commit.requested, &commit.armed);
        }
        commit.recorded.iter().try_for_each(|fact| self.replay_fact(compiled, fact))?;
        for id in &commit.consumed {
            let relations = run.rule.guards.patterns.iter().map(|pattern| pattern.relation);
            let matched = relations.zip(&tuple).find(|(relation, place)| {
                place.id == *id && self.world.relations[*relation].is_live(**place)
            });
            let gone = || Inconsistent(format!("firing {} has no live fact {id}", run.firing));
            let (relation, place) = matched.ok_or_else(gone)?;
            self.world.remove(relation, place.slot, &mut self.matcher);
        }
        self.leave(run, &tuple);
        Ok(())
    }
}
