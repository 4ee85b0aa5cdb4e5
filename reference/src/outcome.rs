//! What is written when an effect settles: its alias, and its outcome fact.

use crate::{Reference, Written};
use whip_core::command::Refusal;
use whip_core::event::{Event, Origin};
use whip_core::ir::{Family, Resolve};
use whip_core::keys::run_key;
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, EffectStatus, Fact, FiringId, Outcome, Settled};
use whip_core::value::Value;

impl Reference {
    /// `settle`: the current run ends, and its outcome becomes a fact.
    pub(crate) fn settle(&self, effect: &Effect, report: &Outcome) -> Written {
        let turn = self.turn_record(effect, report);
        let alias = self.settle_invalid(self.alias(effect, report, &turn))?;
        self.note(SemanticRule::Settle);
        let name = self.fact_name(effect, report.status);
        Ok(self.conclude(effect, Outcome { value: alias, ..report.clone() }, name, turn))
    }

    /// `settle-invalid`: a report from which no alias can be made is refused.
    fn settle_invalid(&self, alias: Option<Value>) -> Result<Value, Refusal> {
        self.noting(SemanticRule::SettleInvalid, alias.is_none());
        alias.ok_or(Refusal::InvalidValue)
    }

    /// `resolve`: a rule reports the outcome of its own effect, if that is pending.
    pub(crate) fn resolve(&self, firing: FiringId, resolve: &Resolve, value: Value) -> Vec<Event> {
        let Some(effect) = self.state.pending_at(firing, &[resolve.site]) else { return vec![] };
        self.note(SemanticRule::Resolve);
        let outcome = if resolve.fails {
            let summary = value.field("summary").as_str().unwrap_or("failed by rule");
            let value = failure(effect, summary, &value);
            Outcome { status: Settled::Failed, summary: summary.into(), value }
        } else {
            Outcome { status: Settled::Completed, summary: "resolved by rule".into(), value }
        };
        let name = self.fact_name(effect, outcome.status);
        self.conclude(effect, outcome, name, None)
    }

    /// Settles a pending effect with no report.
    pub(crate) fn interrupt(&self, effect: &Effect, status: Settled, summary: &str) -> Vec<Event> {
        let value = Value::object(common_fields(effect, summary));
        let outcome = Outcome { status, summary: summary.into(), value };
        self.conclude(effect, outcome, format!("effect.{}", status.name()), None)
    }

    fn fact_name(&self, effect: &Effect, status: Settled) -> String {
        let Family { prefix, success } = &self.request_of(effect).family;
        format!("{prefix}.{}", if status == Settled::Completed { success } else { status.name() })
    }

    /// `internal`: such an effect leaves no outcome fact.
    fn internal(&self, effect: &Effect) -> bool {
        self.noting(SemanticRule::Internal, self.request_of(effect).internal)
    }

    /// The events of a settlement. The outcome fact holds `record` if one is given, and otherwise
    /// the status, the alias and the common fields.
    fn conclude(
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
        let settled =
            Event::Settled { effect: effect.request.id, attempt: current_run(effect), outcome };
        let derived = Event::Derived { fact, origin: Origin::Outcome(effect.request.id) };
        if self.internal(effect) { vec![settled] } else { vec![settled, derived] }
    }

    fn alias(&self, effect: &Effect, report: &Outcome, turn: &Option<Value>) -> Option<Value> {
        match (report.status, &report.value) {
            (_, value) if !value.within_limits() => None,
            (Settled::Completed, _) if turn.is_some() => turn.clone(),
            (Settled::Completed, value) => self
                .fit(self.keep_version(effect.firing), value, &self.request_of(effect).output)
                .ok(),
            (Settled::Failed, Value::Null | Value::Object(_)) => {
                Some(failure(effect, &report.summary, &report.value))
            }
            (Settled::Failed, _) => None,
            (Settled::TimedOut | Settled::Cancelled, _) => {
                Some(Value::object(common_fields(effect, &report.summary)))
            }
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
}

pub fn current_run(effect: &Effect) -> Option<u32> {
    (effect.status == EffectStatus::Running).then_some(effect.attempts)
}

/// The alias of a failure, overlaid with the fields of `details` if that is an object.
fn failure(effect: &Effect, summary: &str, details: &Value) -> Value {
    let own = [("reason", Value::string(summary)), ("kind", Value::string(&*effect.request.kind))];
    let details = if let Value::Object(details) = details { details.fields() } else { &[] };
    let details = details.iter().map(|(name, value)| (&**name, value.clone()));
    Value::object(common_fields(effect, summary).into_iter().chain(own).chain(details))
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
