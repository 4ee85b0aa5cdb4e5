//! A pending effect: claimed, blocked or given a notice.

use crate::state::outcome_of;
use crate::{Reference, Written};
use whip_core::Text;
use whip_core::command::{Refusal, Reply};
use whip_core::event::{Event, Fault};
use whip_core::ir::{Agent, Expr, Program, Request, Target};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, EffectId, EffectStatus, Obstacle};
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
        let (generation, rows) = (self.state.timeline().generation, self.select(effect));
        Ok((vec![started], Reply::Claimed { attempt, generation, rows }))
    }

    /// `select`: a run is handed the facts that its request's query counts as it starts.
    fn select(&self, effect: &Effect) -> Vec<Value> {
        let Some(Expr::Count(query)) = &self.request_of(effect).rows else { return vec![] };
        self.note(SemanticRule::Select);
        self.rows(query, self.scope_of(effect.firing))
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
            self.turns(name).filter(|it| it.status == EffectStatus::Running).count() as u64;
        self.refuse(SemanticRule::Capacity, running >= agent.capacity, Refusal::AtCapacity)
    }

    /// `block`: an obstacle is written once.
    pub(crate) fn block(&self, id: EffectId, obstacle: &Obstacle) -> Written {
        if self.claim_taken(id)?.status == EffectStatus::Blocked(obstacle.clone()) {
            return Ok(vec![]);
        }
        self.note(SemanticRule::Block);
        Ok(vec![Event::Blocked { effect: id, obstacle: obstacle.clone() }])
    }

    /// `notice`: a pending effect takes one value under each name.
    pub(crate) fn notice(&self, id: EffectId, name: &Text, value: &Value) -> Written {
        self.unfinished()?;
        let effect = self.effect(id)?;
        self.refuse(SemanticRule::Notice, !value.within_limits(), Refusal::InvalidValue)?;
        let news = outcome_of(effect).is_none() && !effect.notices.contains_key(name);
        let noticed = Event::Noticed { effect: id, name: name.clone(), value: value.clone() };
        Ok(Vec::from_iter(self.noting(SemanticRule::Notice, news).then_some(noticed)))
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
    pub(crate) fn turns(&self, agent: &Text) -> impl Iterator<Item = &Effect> {
        self.state
            .unsettled()
            .filter(move |it| self.agent_of(it).is_some_and(|(of, _)| of == agent))
    }
}

pub fn agent_named<'a>(program: &'a Program, name: &Value) -> Result<(&'a Text, &'a Agent), Fault> {
    name.as_str().and_then(|name| program.agents.get_key_value(name)).ok_or(Fault::WrongOperand)
}

pub fn deadline_from(now: Millis, request: &Request) -> Option<Millis> {
    let deadline = i128::from(now) + i128::from(request.timeout_seconds?) * 1000;
    Some(deadline.try_into().unwrap_or(Millis::MAX))
}
