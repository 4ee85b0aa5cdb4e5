//! The ways in which an effect settles: by a report, a deadline, `cancel` or `resolve`.

use super::Instance;
use crate::compile::{Compiled, Site, kernel_family, outcome_name};
use crate::value::fit::fit;
use std::sync::OnceLock;
use whip_core::Text;
use whip_core::command::Refusal;
use whip_core::event::{Event, Origin};
use whip_core::kernel::Sink;
use whip_core::keys::run_key;
use whip_core::state::{Effect, EffectId, EffectStatus, Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::{Object, Value};

/// A field's name, which all outcomes share.
macro_rules! name {
    ($name:literal) => {{
        static NAME: OnceLock<Text> = OnceLock::new();
        NAME.get_or_init(|| $name.into()).clone()
    }};
}

impl Instance {
    /// Settles a running effect as its run reports.
    pub(super) fn settle(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        report: &Outcome,
        sink: &mut dyn Sink,
    ) -> Result<(), Refusal> {
        if !report.value.within_limits() {
            return Err(Refusal::InvalidValue);
        }
        let (effect, program) = (&self.effects[id], &self.rule_of(compiled, id).program);
        let Site { request, outcome_names, .. } = self.site_of(compiled, id);
        let settling = Settling::new(effect, report.status, report.summary.clone());
        let agent = self.agent_of(compiled, id);
        let provider = agent.as_ref().map(|agent| &program.agents[agent].provider);
        let turn = agent.zip(provider).map(|(agent, it)| settling.turn_record(&agent, it));
        let alias = match (report.status, &turn, &report.value) {
            (Settled::Completed, Some(turn), _) => turn.clone(),
            (Settled::Completed, None, value) => {
                fit(program, &request.output, value).map_err(|_| Refusal::InvalidValue)?
            }
            (Settled::Failed, _, Value::Null) => settling.failure(&effect.request.kind, &[]),
            (Settled::Failed, _, Value::Object(details)) => {
                settling.failure(&effect.request.kind, details.fields())
            }
            (Settled::Failed, ..) => return Err(Refusal::InvalidValue),
            (Settled::TimedOut | Settled::Cancelled, ..) => settling.interruption(),
        };
        let fact = turn.unwrap_or_else(|| settling.fact(alias.clone()));
        self.conclude(
            compiled,
            settling,
            alias,
            (outcome_names[report.status as usize].clone(), fact),
            sink,
        );
        if let Some(provider) = provider.filter(|_| report.status == Settled::Completed) {
            self.effects.note_provider(id, provider.clone());
            if self.firings[self.effects[id].firing].armed.is_empty() {
                self.effects.drop_record(id);
            }
            let turn = self.unread.pop_if(|fact| !request.internal && fact.id == self.last_fact);
            self.unread_turns.extend(turn.map(|fact| (fact.id, id)));
        }
        Ok(())
    }

    pub(super) fn tick(&mut self, compiled: &Compiled, now: Millis, sink: &mut dyn Sink) {
        if self.is_running() {
            for id in self.effects.overdue(now) {
                self.interrupt(compiled, id, (Settled::TimedOut, "deadline exceeded"), sink);
            }
        }
    }

    /// Settles an effect on the kernel's own account, unless it has settled.
    pub(super) fn interrupt(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        (status, summary): (Settled, &str),
        sink: &mut dyn Sink,
    ) {
        if self.effects.is_unsettled(id) {
            let settling = Settling::new(&self.effects[id], status, summary.into());
            let alias = settling.interruption();
            let fact = (outcome_name(&kernel_family(), status), settling.fact(alias.clone()));
            self.conclude(compiled, settling, alias, fact, sink);
        }
    }

    /// Applies `resolve`: a rule settles its own effect, unless that has settled already.
    pub(super) fn resolve(
        &mut self,
        compiled: &Compiled,
        id: EffectId,
        (fails, value): (bool, Value),
        sink: &mut dyn Sink,
    ) {
        if !self.effects.is_unsettled(id) {
            return;
        }
        let effect = &self.effects[id];
        let (settling, alias) = if fails {
            let summary = value.field("summary").as_str().unwrap_or("failed by rule");
            let settling = Settling::new(effect, Settled::Failed, summary.into());
            let details = if let Value::Object(object) = &value { object.fields() } else { &[] };
            let alias = settling.failure(&effect.request.kind, details);
            (settling, alias)
        } else {
            (Settling::new(effect, Settled::Completed, "resolved by rule".into()), value)
        };
        let name = self.site_of(compiled, id).outcome_names[settling.status as usize].clone();
        let fact = (name, settling.fact(alias.clone()));
        self.conclude(compiled, settling, alias, fact, sink);
    }

    fn conclude(
        &mut self,
        compiled: &Compiled,
        Settling { effect, attempt, status, summary, .. }: Settling,
        alias: Value,
        (name, fact): (Text, Value),
        sink: &mut dyn Sink,
    ) {
        let outcome = Outcome { status, summary, value: alias };
        self.set_status(compiled, effect, EffectStatus::Settled(outcome.clone()));
        sink.event(Event::Settled { effect, attempt, outcome });
        if !self.site_of(compiled, effect).request.internal {
            self.derive(compiled, name, fact, Origin::Outcome(effect), sink);
        }
    }
}

/// The record of a turn that was completed by its last run.
pub(super) fn completed_turn(effect: &Effect, outcome: &Outcome, provider: &Text) -> Value {
    let run_key = run_key(&effect.request.key, effect.attempts);
    let settling =
        Settling { run_key, ..Settling::new(effect, outcome.status, outcome.summary.clone()) };
    settling.turn_record(effect.request.target.as_ref().expect("a turn has an agent"), provider)
}

/// An effect that is about to settle.
struct Settling {
    effect: EffectId,
    /// The run that ends with it.
    attempt: Option<u32>,
    status: Settled,
    summary: Text,
    effect_key: Text,
    run_key: Text,
}

impl Settling {
    fn new(effect: &Effect, status: Settled, summary: Text) -> Self {
        let attempt = (effect.status == EffectStatus::Running).then_some(effect.attempts);
        let effect_key = effect.request.key.clone();
        let run_key = attempt.map(|attempt| run_key(&effect_key, attempt)).unwrap_or_default();
        Self { effect: effect.request.id, attempt, status, summary, effect_key, run_key }
    }

    /// The alias of an effect that timed out or was cancelled.
    fn interruption(&self) -> Value {
        self.object([], &[])
    }

    /// The alias of an effect that failed.
    fn failure(&self, kind: &Text, details: &[(Text, Value)]) -> Value {
        self.object([(name!("reason"), &self.summary), (name!("kind"), kind)], details)
    }

    fn turn_record(&self, agent: &Text, provider: &Text) -> Value {
        let texts = [
            (name!("agent"), agent),
            (name!("effect_id"), &self.effect_key),
            (name!("id"), &self.run_key),
            (name!("provider"), provider),
            (name!("run_id"), &self.run_key),
            (name!("status"), self.status_name()),
            (name!("summary"), &self.summary),
            (name!("text"), &self.summary),
        ];
        Value::Object(Object::from_sorted(
            texts.map(|(name, text)| (name, Value::String(text.clone()))),
        ))
    }

    /// The outcome fact, where that is not a turn record.
    fn fact(&self, alias: Value) -> Value {
        self.object([(name!("status"), self.status_name())], &[(name!("value"), alias)])
    }

    fn status_name(&self) -> &'static Text {
        static NAMES: [OnceLock<Text>; 4] = [const { OnceLock::new() }; 4];
        NAMES[self.status as usize].get_or_init(|| self.status.name().into())
    }

    /// The fields that all of these values have, then `texts`, overlaid with `others`.
    fn object<const N: usize>(&self, texts: [(Text, &Text); N], others: &[(Text, Value)]) -> Value {
        let common = [
            (name!("effect_id"), &self.effect_key),
            (name!("run_id"), &self.run_key),
            (name!("summary"), &self.summary),
        ];
        let texts =
            common.into_iter().chain(texts).map(|(name, text)| (name, Value::String(text.clone())));
        Value::object(texts.chain(others.iter().cloned()))
    }
}
