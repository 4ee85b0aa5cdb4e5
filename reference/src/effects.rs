//! The life of an effect: claimed, blocked, settled or timed out.

use crate::Reference;
use crate::state::outcome_of;
use whip_core::Text;
use whip_core::command::{Refusal, Reply};
use whip_core::event::{Event, Fault, Origin};
use whip_core::ir::{Agent, Program, Request, Target};
use whip_core::keys::run_key;
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, EffectId, EffectStatus, Fact, Obstacle, Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;

impl Reference {
    /// `claim`: starts the effect's next run.
    pub(crate) fn claim(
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
        Ok((
            vec![started],
            Reply::Claimed { attempt, generation: self.state.timeline().generation },
        ))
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
        let turns = self.state.unsettled().filter(|other| self.is_turn_of(other, name));
        let running = turns.filter(|turn| turn.status == EffectStatus::Running).count() as u64;
        self.refuse(SemanticRule::Capacity, running >= agent.capacity, Refusal::AtCapacity)
    }

    /// `block`: an obstacle is written once.
    pub(crate) fn block(&self, id: EffectId, obstacle: &Obstacle) -> Result<Vec<Event>, Refusal> {
        if self.claim_taken(id)?.status == EffectStatus::Blocked(obstacle.clone()) {
            return Ok(vec![]);
        }
        self.note(SemanticRule::Block);
        Ok(vec![Event::Blocked { effect: id, obstacle: obstacle.clone() }])
    }

    /// `settle`: the current run ends, and its outcome becomes a fact.
    pub(crate) fn settle(&self, effect: &Effect, report: &Outcome) -> Result<Vec<Event>, Refusal> {
        let turn = self.turn_record(effect, report);
        let alias = self.settle_invalid(self.alias(effect, report, &turn))?;
        self.note(SemanticRule::Settle);
        let family = &self.request_of(effect).family;
        let name = match report.status {
            Settled::Completed => format!("{}.{}", family.prefix, family.success),
            other => format!("{}.{}", family.prefix, other.name()),
        };
        Ok(self.ending(effect, Outcome { value: alias, ..report.clone() }, name, turn))
    }

    /// `settle-stale`: only an effect's current run may report its outcome.
    pub(crate) fn settle_stale(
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

    /// `settle-invalid`: a report from which no alias can be made is refused.
    fn settle_invalid(&self, alias: Option<Value>) -> Result<Value, Refusal> {
        self.noting(SemanticRule::SettleInvalid, alias.is_none());
        alias.ok_or(Refusal::InvalidValue)
    }

    /// `deadline`: a timeout counts from the request, unless the effect was due first.
    pub(crate) fn deadline(&self, now: Millis) -> Vec<Event> {
        let mut events = vec![];
        for effect in self.state.unsettled() {
            if let Some(deadline) = effect.request.deadline
                && deadline <= now
                && effect.request.due.is_none_or(|due| deadline < due)
                && self.hold().is_ok()
            {
                self.note(SemanticRule::Deadline);
                let so_far = self.after(&events);
                events.extend(so_far.interrupt(effect, Settled::TimedOut, "deadline exceeded"));
            }
        }
        events
    }

    /// Settles an effect with no report from a run. A settled one is left alone.
    pub(crate) fn interrupt(&self, effect: &Effect, status: Settled, summary: &str) -> Vec<Event> {
        if outcome_of(effect).is_some() {
            return vec![];
        }
        let value = Value::object(common_fields(effect, summary));
        let outcome = Outcome { status, summary: summary.into(), value };
        self.ending(effect, outcome, format!("effect.{}", status.name()), None)
    }

    /// The two events of every settlement. The fact holds `record`, or else the general form.
    fn ending(
        &self,
        effect: &Effect,
        outcome: Outcome,
        name: String,
        record: Option<Value>,
    ) -> Vec<Event> {
        let value = record.unwrap_or_else(|| {
            let status = Value::string(outcome.status.name());
            let own = [("status", status), ("value", outcome.value.clone())];
            Value::object(common_fields(effect, &outcome.summary).into_iter().chain(own))
        });
        let fact = Fact { id: self.state.last_fact + 1, name: name.into(), value };
        vec![
            Event::Settled { effect: effect.request.id, attempt: current_run(effect), outcome },
            Event::Derived { fact, origin: Origin::Outcome(effect.request.id) },
        ]
    }

    fn alias(&self, effect: &Effect, report: &Outcome, turn: &Option<Value>) -> Option<Value> {
        let common = common_fields(effect, &report.summary);
        let failure = |details: &[(Text, Value)]| {
            let reason = ("reason", Value::String(report.summary.clone()));
            let kind = ("kind", Value::String(effect.request.kind.clone()));
            let details = details.iter().map(|(name, value)| (&**name, value.clone()));
            Some(Value::object(common.iter().cloned().chain([reason, kind]).chain(details)))
        };
        match (report.status, &report.value) {
            (_, value) if !value.within_limits() => None,
            (Settled::Completed, _) if turn.is_some() => turn.clone(),
            (Settled::Completed, value) => self
                .fit(self.keep_version(effect.firing), value, &self.request_of(effect).output)
                .ok(),
            (Settled::Failed, Value::Null) => failure(&[]),
            (Settled::Failed, Value::Object(details)) => failure(details.fields()),
            (Settled::Failed, _) => None,
            (Settled::TimedOut | Settled::Cancelled, _) => Some(Value::object(common)),
        }
    }

    fn turn_record(&self, effect: &Effect, report: &Outcome) -> Option<Value> {
        let (name, agent) = self.agent_of(effect)?;
        let own = [
            ("text", report.summary.clone()),
            ("agent", name.clone()),
            ("provider", agent.provider.clone()),
            ("status", report.status.name().into()),
            ("id", run_key(&effect.request.key, effect.attempts)),
        ];
        let own = own.map(|(field, text)| (field, Value::String(text)));
        Some(Value::object(common_fields(effect, &report.summary).into_iter().chain(own)))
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

    pub(crate) fn is_turn_of(&self, effect: &Effect, agent: &Text) -> bool {
        self.agent_of(effect).is_some_and(|(name, _)| name == agent)
    }
}

pub fn agent_named<'a>(program: &'a Program, name: &Value) -> Result<(&'a Text, &'a Agent), Fault> {
    name.as_str().and_then(|name| program.agents.get_key_value(name)).ok_or(Fault::WrongOperand)
}

pub fn deadline_from(now: Millis, request: &Request) -> Option<Millis> {
    let deadline = i128::from(now) + i128::from(request.timeout_seconds?) * 1000;
    Some(deadline.try_into().unwrap_or(Millis::MAX))
}

fn current_run(effect: &Effect) -> Option<u32> {
    (effect.status == EffectStatus::Running).then_some(effect.attempts)
}

fn common_fields(effect: &Effect, summary: &str) -> [(&'static str, Value); 3] {
    let key = &effect.request.key;
    let run = current_run(effect).map_or("".into(), |attempt| run_key(key, attempt));
    [
        ("summary", Value::string(summary)),
        ("effect_id", Value::String(key.clone())),
        ("run_id", Value::String(run)),
    ]
}
