//! Folds in logged events, after checking that each could have happened. Importing a snapshot uses
//! the same checks.

use super::firings::Tuple;
use super::instance::fit_class;
use super::lifecycle::may_run_again;
use super::step::BlockRun;
use super::{Instance, Optimized};
use crate::compile::{Compiled, Rule, RuleId};
use crate::history::{Epoch, History, rule_in};
use crate::matcher::Move;
use crate::store::FIRST_PATTERN;
use hashbrown::HashSet;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::{Block, Commit, Event, Origin, Unhandled};
use whip_core::ir::{BODY, BlockId};
use whip_core::kernel::Inconsistent;
use whip_core::state::{EffectId, EffectStatus, Fact, FactId, InstanceStatus, Requested};

/// An event cannot follow where its command would have been refused.
fn allowed<T>(event: &str, result: Result<T, Refusal>) -> Checked<T> {
    result.map_err(|why| Inconsistent(format!("`{event}` cannot follow: {why}")))
}

impl Optimized {
    pub(super) fn fold(&mut self, event: &Event) -> Checked {
        let Self { compiled, instance, .. } = self;
        let is_first = matches!(event, Event::Created { .. });
        ensure!(
            is_first == instance.status.is_none(),
            "an instance is created once, before all else"
        );
        match event {
            Event::Created { instance: id, version } => {
                instance.history = History::new(id, version);
                instance.status = Some(InstanceStatus::Running);
            }
            Event::Started { input } => {
                let epoch = instance.history.timeline.epoch;
                let is_new = (instance.last_fact, instance.last_firing, epoch) == (0, 0, 0);
                ensure!(is_new, "an instance is started before it holds anything");
                self.take_input(input);
            }
            Event::AssertionFailed { .. } => {}
            Event::Derived { fact, origin: Origin::Admitted(key) } => {
                instance.replay_admission(compiled, key, fact)?;
            }
            Event::Derived { fact, origin } => {
                if let Origin::Outcome(effect) = *origin {
                    instance.check_effect(effect)?;
                    let is_internal = instance.site_of(compiled, effect).request.internal;
                    ensure!(!is_internal, "effect {effect} is internal, and leaves no fact");
                }
                instance.replay_fact(compiled, fact)?;
            }
            Event::Withdrawn { key, fact } => {
                let withdrawn = allowed("withdrawn", instance.withdraw(compiled, key))?;
                ensure!(withdrawn == Some(*fact), "`{key}` has no live fact {fact}");
            }
            Event::Noticed { effect, name, value } => {
                let is_new = allowed("noticed", instance.notify(compiled, *effect, name, value))?;
                ensure!(is_new, "effect {effect} has settled, or has the notice `{name}`");
            }
            Event::Committed(commit) => instance.replay_commit(compiled, commit)?,
            Event::Discarded { block, .. } => {
                let (run, tuple) = instance.enter(compiled, block)?;
                instance.disarm(run);
                instance.leave(run, &tuple);
            }
            Event::RunStarted { effect, attempt, .. } => {
                instance.replay_status(compiled, *effect, EffectStatus::Running)?;
                let is_next = instance.effects[*effect].attempts == *attempt;
                ensure!(is_next, "run {attempt} is out of turn");
            }
            Event::Blocked { effect, obstacle } => {
                instance.replay_status(
                    compiled,
                    *effect,
                    EffectStatus::Blocked(obstacle.clone()),
                )?;
            }
            Event::Settled { effect, outcome, .. } => {
                ensure!(instance.effects.is_unsettled(*effect), "effect {effect} is not pending");
                instance.set_status(compiled, *effect, EffectStatus::Settled(outcome.clone()));
            }
            Event::Ended { rule, terminal } => {
                let is_known = instance.store.programs.iter().any(|p| rule_in(p, rule).is_some());
                ensure!(is_known, "the program has no rule `{rule}`");
                allowed("ended", instance.require_running())?;
                instance.end(terminal.clone());
            }
            Event::AutoFailed(unhandled) | Event::FailureReported(unhandled) => {
                instance.replay_report(compiled, unhandled)?;
            }
            Event::RunLost { effect, attempt, requeued } => {
                let generation = instance.history.timeline.generation;
                allowed("run_lost", instance.require_current_run(*effect, *attempt, generation))?;
                if *requeued {
                    let may_run = may_run_again(&instance.effects[*effect]);
                    ensure!(may_run, "effect {effect} cannot be queued again");
                    instance.set_status(compiled, *effect, EffectStatus::Queued);
                }
            }
            Event::Retried { effect, key, deadline } => {
                allowed("retried", instance.require_retryable(*effect))?;
                instance.requeue(compiled, *effect, key.clone(), *deadline);
            }
            Event::CancelRequested { effect: id } => {
                let effect = allowed("cancel_requested", instance.effects.get(*id))?;
                let is_due = effect.status == EffectStatus::Running && !effect.cancel_requested;
                ensure!(is_due, "effect {id} has no run to ask to stop");
                instance.effects[*id].cancel_requested = true;
            }
            Event::Paused => drop(allowed("paused", instance.pause())?),
            Event::Resumed => drop(allowed("resumed", instance.resume())?),
            Event::Cancelled => drop(allowed("cancelled", instance.cancel())?),
            Event::FiringCancelled { firing, .. } => {
                allowed("firing_cancelled", instance.close(compiled, *firing))?;
            }
            Event::Checkpointed { cut } => {
                let state = allowed("checkpointed", self.idle_state())?;
                self.cuts.insert(cut.clone(), state);
            }
            Event::Restored { cut, generation, keys } => {
                self.replay_restore(cut, *generation, keys)?;
            }
            Event::Forked { state, .. } => self.replay_fork(state)?,
            Event::Revised(revision) => {
                let is_next = revision.replaces == instance.history.timeline.version;
                ensure!(is_next, "version `{}` is not the active one", revision.replaces);
                allowed("revised", self.begin_epoch(revision))?;
            }
        }
        Ok(())
    }
}

impl Instance {
    fn replay_report(&mut self, compiled: &Compiled, unhandled: &Unhandled) -> Checked {
        let id = unhandled.effect;
        self.check_effect(id)?;
        let rule = self.rule_of(compiled, id);
        let is_unhandled = self.is_running()
            && rule.name == unhandled.rule
            && self.matcher.is_listed(rule.heir, Move::Report(id));
        ensure!(is_unhandled, "effect {id} is no unhandled failure of `{}`", unhandled.rule);
        self.report(compiled, id);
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
        ensure!(self.is_running(), "effect {id} is taken up while the instance is not running");
        ensure!(self.effects.waiting(id).is_ok(), "effect {id} is running or has settled");
        self.set_status(compiled, id, status);
        Ok(())
    }

    pub(super) fn replay_fact(&mut self, compiled: &Compiled, fact: &Fact) -> Checked {
        ensure!(fact.id == self.last_fact + 1, "fact {} is out of turn", fact.id);
        self.check_fact(compiled, fact)?;
        self.add_fact(compiled, fact);
        Ok(())
    }

    /// Begins a block, which must be a new firing's body or a ready continuation.
    fn enter<'a>(
        &mut self,
        compiled: &'a Compiled,
        block: &Block,
    ) -> Checked<(BlockRun<'a>, Tuple)> {
        let Block { firing, id, .. } = *block;
        ensure!(self.is_running(), "firing {firing} moves while the instance is not running");
        let kept = self.firings.get(firing).filter(|_| id != BODY);
        let epoch = kept.map_or(self.history.timeline.epoch, |k| compiled.rules[k.rule].epoch);
        let (rule_id, rule) = rule_named(compiled, epoch, &block.rule)?;
        let run = BlockRun { rule_id, rule, firing, block: id };
        if id == BODY {
            ensure!(firing == self.last_firing + 1, "firing {firing} is out of turn");
            self.last_firing = firing;
            return Ok((run, self.unfired(rule_id, rule, &block.facts)?));
        }
        let is_ready = kept.is_some_and(|kept| kept.rule == rule_id)
            && (self.confirm(run) || self.is_held_by_stranded(run));
        ensure!(is_ready, "block {id} of firing {firing} is not ready");
        Ok((run, self.firings[firing].tuple.clone()))
    }

    fn leave(&mut self, run: BlockRun, tuple: &Tuple) {
        if run.block == BODY && tuple.iter().all(|row| self.store.arena.is_live(*row)) {
            self.matcher.mark_fired(run.rule_id, tuple, &mut self.store);
        }
    }

    fn replay_commit(&mut self, compiled: &Compiled, commit: &Commit) -> Checked {
        let (run, tuple) = self.enter(compiled, &commit.block)?;
        check_awaits(run.rule, commit.armed.iter().copied())?;
        let (firing, mut sites) = (self.firings.get(run.firing), HashSet::new());
        for (request, id) in commit.requested.iter().zip(self.effects.last() + 1..) {
            check_request(run.rule, request, id)?;
            let earlier = firing.and_then(|firing| firing.effect_of(&[request.site]));
            ensure!(
                earlier.is_none() && sites.insert(request.site),
                "effect {id} repeats a request"
            );
        }
        if run.block != BODY || !commit.requested.is_empty() {
            self.store.rows[FIRST_PATTERN..][..tuple.len()].copy_from_slice(&tuple);
            self.track(compiled, run, commit.requested.iter().cloned(), &commit.armed);
        }
        commit.recorded.iter().try_for_each(|fact| self.replay_fact(compiled, fact))?;
        for id in &commit.consumed {
            let relations = run.rule.guards.patterns.iter().map(|pattern| pattern.relation);
            let matched = relations.zip(&tuple).find(|(_, row)| {
                self.store.arena.id(**row) == *id && self.store.arena.is_live(**row)
            });
            let gone = || Inconsistent(format!("firing {} has no live fact {id}", run.firing));
            let (relation, row) = matched.ok_or_else(gone)?;
            self.remove_fact(compiled, relation, *row);
        }
        self.leave(run, &tuple);
        Ok(())
    }
}

pub(super) type Checked<T = ()> = Result<T, Inconsistent>;

/// Gives `Inconsistent`, with a formatted reason, unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($reason:tt)*) => {
        if !$condition {
            return Err(whip_core::kernel::Inconsistent(format!($($reason)*)));
        }
    };
}
pub(super) use ensure;

pub(super) fn rule_named<'a>(
    compiled: &'a Compiled,
    epoch: Epoch,
    name: &Text,
) -> Checked<(RuleId, &'a Rule)> {
    let id = compiled.rule_ids.get(&(epoch, name.clone()));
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
    /// Checks that some epoch's program could have made the fact.
    pub(super) fn check_fact(&self, compiled: &Compiled, fact: &Fact) -> Checked {
        let Fact { id, name, value } = fact;
        let mut programs = self.store.programs.iter().rev();
        let fits = compiled.outcome_names.contains(name)
            || programs.any(|program| fit_class(program, name, value).as_ref() == Some(value));
        ensure!(fits, "fact {id} is no `{name}` of this program");
        Ok(())
    }

    /// The rows of these facts, if they are live and pass the rule's filters.
    pub(super) fn matched(&self, rule: &Rule, facts: &[FactId]) -> Option<Tuple> {
        let patterns = &rule.guards.patterns;
        let rows = patterns.iter().zip(facts).map(|(each, id)| self.store.find(each.memory, *id));
        rows.collect::<Option<_>>().filter(|_| facts.len() == patterns.len())
    }

    /// The rows of a tuple that is live and has not fired.
    pub(super) fn unfired(
        &mut self,
        rule_id: RuleId,
        rule: &Rule,
        facts: &[FactId],
    ) -> Checked<Tuple> {
        let tuple =
            self.matched(rule, facts).filter(|tuple| !self.matcher.has_fired(rule_id, tuple));
        tuple.ok_or_else(|| {
            Inconsistent(format!("rule `{}` cannot fire on facts {facts:?}", rule.name))
        })
    }
}

/// Checks that the request could be the effect of this ordinal, made by this rule.
pub(super) fn check_request(rule: &Rule, request: &Requested, id: EffectId) -> Checked {
    ensure!(request.id == id, "effect {} is out of turn", request.id);
    let agents = &rule.program.agents;
    let is_agent = request.target.as_ref().is_some_and(|target| agents.contains_key(target));
    let fits = rule.body.sites.get(request.site as usize).is_some_and(|site| {
        site.request.kind == request.kind && (site.agent.is_none() || is_agent)
    });
    ensure!(fits, "rule `{}` has no such request as effect {id}", rule.name);
    Ok(())
}
