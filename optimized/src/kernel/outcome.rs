//! The values that tell a program how an effect ended.

use whip_core::Text;
use whip_core::keys::run_key;
use whip_core::state::{Effect, EffectId, EffectStatus, Outcome, Settled};
use whip_core::value::Value;

/// An effect that is about to settle.
pub(super) struct Ending {
    pub effect: EffectId,
    /// The run that ends with it.
    pub attempt: Option<u32>,
    pub status: Settled,
    pub summary: Text,
    effect_key: Text,
    run_key: Text,
}

impl Ending {
    pub(super) fn new(effect: &Effect, status: Settled, summary: Text) -> Self {
        let attempt = (effect.status == EffectStatus::Running).then_some(effect.attempts);
        let effect_key = effect.request.key.clone();
        let run_key = attempt.map(|attempt| run_key(&effect_key, attempt)).unwrap_or_default();
        Self { effect: effect.request.id, attempt, status, summary, effect_key, run_key }
    }

    /// The alias of an effect that timed out or was cancelled.
    pub(super) fn interruption(&self) -> Value {
        self.object(&[], &[])
    }

    /// The alias of an effect that failed.
    pub(super) fn failure(&self, kind: &Text, details: &[(Text, Value)]) -> Value {
        self.object(&[("reason", &self.summary), ("kind", kind)], details)
    }

    pub(super) fn turn_record(&self, agent: &Text, provider: &Text) -> Value {
        let texts = [
            ("text", &self.summary),
            ("agent", agent),
            ("provider", provider),
            ("status", &self.status.name().into()),
            ("id", &self.run_key),
        ];
        self.object(&texts, &[])
    }

    /// The outcome fact, where that is not a turn record.
    pub(super) fn fact(&self, alias: Value) -> Value {
        self.object(&[("status", &self.status.name().into())], &[("value".into(), alias)])
    }

    /// The fields that all of these values have, then `texts`, overlaid with `others`.
    fn object(&self, texts: &[(&str, &Text)], others: &[(Text, Value)]) -> Value {
        let common = [
            ("summary", &self.summary),
            ("effect_id", &self.effect_key),
            ("run_id", &self.run_key),
        ];
        let texts = common.iter().chain(texts);
        let texts = texts.map(|(name, text)| (Text::from(*name), Value::String((*text).clone())));
        Value::object(texts.chain(others.iter().cloned()))
    }
}

/// An outcome as a continuation reads it.
pub(super) fn as_seen(outcome: &Outcome) -> Value {
    Value::object([
        ("tag", Value::string(outcome.status.tag())),
        ("status", Value::string(outcome.status.name())),
        ("summary", Value::String(outcome.summary.clone())),
        ("value", outcome.value.clone()),
    ])
}
