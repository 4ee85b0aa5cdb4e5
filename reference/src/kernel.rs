//! The commands. Each either writes events and replies, or refuses and changes nothing.

use crate::commit::has_content;
use crate::evaluate::Scope;
use crate::fit::fit_fields;
use crate::r#move::Move;
use crate::outcome::current_run;
use crate::state::outcome_of;
use crate::{Reference, Written};
use whip_core::Text;
use whip_core::command::{Command, Progress, Refusal, Reply};
use whip_core::event::{Event, Origin};
use whip_core::ir::{Contract, Expr, Field, Type};
use whip_core::kernel::{Inconsistent, Kernel, Sink};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{
    Effect, EffectId, EffectStatus, Fact, InstanceStatus, Obstacle, Settled, Snapshot,
};
use whip_core::time::Millis;
use whip_core::value::Value;

impl Kernel for Reference {
    fn execute(&mut self, command: &Command, sink: &mut dyn Sink) -> Result<Reply, Refusal> {
        let done = |events| (events, Reply::Done);
        let (events, reply) = match command {
            Command::Start { .. } | Command::Fork { .. } if self.state.status.is_some() => {
                return Err(Refusal::AlreadyStarted);
            }
            Command::Fork { instance, source, cut } => done(self.fork(instance, source, cut)?),
            Command::Start { instance, version, input } => {
                done(self.start(instance, version, input)?)
            }
            _ if self.state.status.is_none() => return Err(Refusal::NotStarted),
            Command::Admit { class, value, key } => done(self.admit(class, value, key)?),
            Command::Withdraw { key } => done(self.withdraw(key)?),
            Command::Notify { effect, name, value } => done(self.notice(*effect, name, value)?),
            Command::Step { now, limit } => (vec![], Reply::Stepped(self.step(*now, *limit, sink))),
            Command::Claim { effect, now, provider, worker } => {
                self.claim(*effect, *now, provider, worker)?
            }
            Command::Block { effect, obstacle } => done(self.block(*effect, obstacle)?),
            Command::Settle { effect, attempt, generation, outcome } => {
                done(self.settle(self.settle_stale(*effect, *attempt, *generation)?, outcome)?)
            }
            Command::Lose { effect, attempt, generation, repeatable } => {
                done(self.lose(self.settle_stale(*effect, *attempt, *generation)?, *repeatable))
            }
            Command::Retry { effect, now } => done(self.retry(*effect, *now)?),
            Command::Tick { now } => done(self.deadline(*now)),
            Command::Assert => self.assert(),
            Command::Pause => done(self.pause()?),
            Command::Resume => done(self.resume()?),
            Command::Cancel => done(self.cancel_instance()?),
            Command::CancelFiring { firing, reason } => done(self.cancel_firing(*firing, reason)?),
            Command::Checkpoint { cut } => done(self.checkpoint(cut)?),
            Command::Restore { cut } => done(self.restore(cut)?),
            Command::Revise { version, program, carry, cancel } => {
                done(self.revise(version, program, carry, *cancel)?)
            }
        };
        self.write(events, sink);
        Ok(reply)
    }

    fn replay(&mut self, event: &Event) -> Result<(), Inconsistent> {
        let impossible = || Inconsistent("the event does not follow from those before it".into());
        self.state.apply_event(event).ok_or_else(impossible)
    }

    fn status(&self) -> Option<InstanceStatus> {
        self.state.status
    }

    fn pending(&self) -> Vec<Effect> {
        self.state.unsettled().cloned().collect()
    }

    fn export(&self) -> Option<Snapshot> {
        self.state.export()
    }

    fn import(&mut self, snapshot: &Snapshot) -> Result<(), Inconsistent> {
        self.state = self.state.import(snapshot)?;
        Ok(())
    }
}

impl Reference {
    /// `start`: the input fits the contract, and each class input becomes a fact.
    fn start(&self, instance: &Text, version: &Text, input: &Value) -> Written {
        let input = self.fit_input(input).ok_or(Refusal::InvalidValue)?;
        self.note(SemanticRule::Start);
        let mut events = vec![
            Event::Created { instance: instance.clone(), version: version.clone() },
            Event::Started { input: input.clone() },
        ];
        let mut facts: Vec<Fact> = vec![];
        for Contract { name, ty } in &self.state.program().inputs {
            let value = input.field(name).clone();
            if let Type::Class(class) = ty
                && !facts.iter().any(|fact| has_content(fact, class, &value))
            {
                let fact = Fact { id: facts.len() as u64 + 1, name: class.clone(), value };
                facts.push(fact.clone());
                events.push(Event::Derived { fact, origin: Origin::Input(name.clone()) });
            }
        }
        Ok(events)
    }

    fn fit_input(&self, input: &Value) -> Option<Value> {
        let as_field = |Contract { name, ty }| Field { name, ty, key: false, when: None };
        let fields: Vec<Field> =
            self.state.program().inputs.iter().cloned().map(as_field).collect();
        match input {
            Value::Object(given) if input.within_limits() => {
                fit_fields(self.state.program(), given, &fields)
            }
            _ => None,
        }
    }

    /// `admit`: an outside fact is identified by its key, not by its content.
    fn admit(&self, class: &Text, value: &Value, key: &Text) -> Written {
        self.unfinished()?;
        if self.admit_repeat(key) {
            return Ok(vec![]);
        }
        if !self.state.program().classes.contains_key(class) || !self.readmit(class, key) {
            return Err(Refusal::InvalidValue);
        }
        let value = self
            .fit(self.state.program(), value, &Type::Class(class.clone()))
            .or(Err(Refusal::InvalidValue))?;
        self.note(SemanticRule::Admit);
        let fact = Fact { id: self.state.last_fact + 1, name: class.clone(), value };
        Ok(vec![Event::Derived { fact, origin: Origin::Admitted(key.clone()) }])
    }

    /// `admit-repeat`: a key admits once, until it is withdrawn.
    fn admit_repeat(&self, key: &Text) -> bool {
        let taken =
            self.state.admitted.contains_key(key) && !self.state.withdrawn.contains_key(key);
        self.noting(SemanticRule::AdmitRepeat, taken)
    }

    /// `withdraw`: takes back a key's fact, if that is live.
    fn withdraw(&self, key: &Text) -> Written {
        self.unfinished()?;
        let live = self.state.admitted.get(key).filter(|id| self.state.facts.contains_key(*id));
        self.noting(SemanticRule::Withdraw, live.is_some());
        Ok(Vec::from_iter(live.map(|fact| Event::Withdrawn { key: key.clone(), fact: *fact })))
    }

    /// `readmit`: a withdrawn key takes only its old class, since the fold keeps its fired tuples.
    fn readmit(&self, class: &Text, key: &Text) -> bool {
        let old = self.state.withdrawn.get(key);
        old.is_none_or(|old| self.noting(SemanticRule::Readmit, old.name == *class))
    }

    /// `firing-limit`: moves until none is left, or the next would be one firing too many.
    fn step(&mut self, now: Millis, limit: u64, sink: &mut dyn Sink) -> Progress {
        let mut progress = Progress { at_rest: true, ..Progress::default() };
        let mut firings = vec![0; self.state.program().rules.len()];
        while let Some(next) = self.preferred() {
            if let Move::Fire { rule, .. } = next
                && !self.state.program().rules[rule].table
            {
                if firings.iter().sum::<u64>() == limit {
                    self.note(SemanticRule::FiringLimit);
                    progress.at_rest = false;
                    break;
                }
                firings[rule] += 1;
            }
            let events = self.make(&next, now);
            if let Some(Event::Committed(commit)) = events.first() {
                progress.commits += 1;
                progress.facts_created += commit.recorded.len() as u64;
                progress.facts_consumed += commit.consumed.len() as u64;
                progress.effects_created += commit.requested.len() as u64;
            }
            self.write(events, sink);
        }
        let names = self.state.program().rules.iter().map(|rule| rule.name.clone());
        progress.firings = names.zip(firings).filter(|(_, count)| *count > 0).collect();
        progress
    }

    /// `claim`: starts the effect's next run.
    fn claim(
        &self,
        id: EffectId,
        now: Millis,
        provider: &Text,
        worker: &Text,
    ) -> Result<(Vec<Event>, Reply), Refusal> {
        let effect = self.claim_taken(id)?;
        self.claim_early(effect, now)?;
        self.capacity(effect)?;
        self.note(SemanticRule::Claim);
        let (attempt, provider, worker) = (effect.attempts + 1, provider.clone(), worker.clone());
        let started = Event::RunStarted { effect: id, attempt, provider, worker };
        let (generation, rows) = (self.state.timeline().generation, self.select(effect));
        Ok((vec![started], Reply::Claimed { attempt, generation, rows }))
    }

    /// `select`: a run is handed the facts that its request's query counts as it starts.
    fn select(&self, effect: &Effect) -> Vec<Value> {
        let Some(Expr::Count(query)) = &self.request_of(effect).rows else { return vec![] };
        self.note(SemanticRule::Select);
        self.counted(query, self.scope_of(effect.firing))
    }

    /// `claim-taken`: only an effect that is still waiting can be claimed or blocked.
    fn claim_taken(&self, id: EffectId) -> Result<&Effect, Refusal> {
        self.hold()?;
        let effect = self.effect(id)?;
        let taken = matches!(effect.status, EffectStatus::Running | EffectStatus::Settled(_));
        self.refuse(SemanticRule::ClaimTaken, taken, Refusal::NotWaiting)?;
        Ok(effect)
    }

    /// `claim-early`: not before the effect is due.
    fn claim_early(&self, effect: &Effect, now: Millis) -> Result<(), Refusal> {
        let early = effect.request.due.is_some_and(|due| now < due);
        self.refuse(SemanticRule::ClaimEarly, early, Refusal::NotDue)
    }

    /// `capacity`: an agent runs no more turns at once than it declares.
    fn capacity(&self, effect: &Effect) -> Result<(), Refusal> {
        let Some((name, agent)) = self.agent_of(effect) else { return Ok(()) };
        let running =
            self.turns_of(name).filter(|it| it.status == EffectStatus::Running).count() as u64;
        self.refuse(SemanticRule::Capacity, running >= agent.capacity, Refusal::AtCapacity)
    }

    /// `block`: an obstacle is written once.
    fn block(&self, id: EffectId, obstacle: &Obstacle) -> Written {
        if self.claim_taken(id)?.status == EffectStatus::Blocked(obstacle.clone()) {
            return Ok(vec![]);
        }
        self.note(SemanticRule::Block);
        Ok(vec![Event::Blocked { effect: id, obstacle: obstacle.clone() }])
    }

    /// `notice`: a pending effect takes one value under each name.
    fn notice(&self, id: EffectId, name: &Text, value: &Value) -> Written {
        self.unfinished()?;
        let effect = self.effect(id)?;
        self.refuse(SemanticRule::Notice, !value.within_limits(), Refusal::InvalidValue)?;
        let news = outcome_of(effect).is_none() && !effect.notices.contains_key(name);
        let noticed = Event::Noticed { effect: id, name: name.clone(), value: value.clone() };
        Ok(Vec::from_iter(self.noting(SemanticRule::Notice, news).then_some(noticed)))
    }

    /// `settle-stale`: only an effect's current run may report its outcome.
    fn settle_stale(
        &self,
        id: EffectId,
        attempt: u32,
        generation: u32,
    ) -> Result<&Effect, Refusal> {
        let effect = self.effect(id)?;
        let current =
            current_run(effect) == Some(attempt) && self.state.timeline().generation == generation;
        self.refuse(SemanticRule::SettleStale, !current, Refusal::StaleRun)?;
        Ok(effect)
    }

    /// `deadline`: a timeout counts from the request, unless the effect was due first.
    fn deadline(&self, now: Millis) -> Vec<Event> {
        let mut events = vec![];
        for effect in self.state.unsettled() {
            if let Some(deadline) = effect.request.deadline
                && deadline <= now
                && effect.request.due.is_none_or(|due| deadline < due)
                && self.hold().is_ok()
            {
                self.note(SemanticRule::Deadline);
                self.then(&mut events, |later| {
                    later.interrupt(effect, Settled::TimedOut, "deadline exceeded")
                });
            }
        }
        events
    }

    /// `assert`: an assertion only reads.
    fn assert(&self) -> (Vec<Event>, Reply) {
        let (mut events, mut verdicts) = (vec![], vec![]);
        for (position, assertion) in self.state.program().assertions.iter().enumerate() {
            self.note(SemanticRule::Assert);
            verdicts.push(self.holds(&assertion.condition, Scope::new(self.state.program(), &[])));
            if !verdicts[position] {
                events.push(Event::AssertionFailed { assertion: position });
            }
        }
        (events, Reply::Asserted(verdicts))
    }
}
