//! How the log tells of internal effects: under types of their own, since no listing has them.

use super::Timeline;
use serde_json::{Value as Json, json};
use whip_core::catalogue::Kind;
use whip_core::event::Event;
use whip_core::kernel::Inconsistent;

/// The type and payload of an event about an internal effect, and `None` for any other event.
pub(super) fn describe(
    timeline: &Timeline,
    event: &Event,
) -> Result<Option<(String, Json)>, Inconsistent> {
    let (id, verb, mut payload) = match event {
        Event::RunStarted { effect, .. } => (effect, "taken", json!({})),
        Event::Noticed { effect, .. } => (effect, "answer_held", json!({})),
        Event::Settled { effect, outcome, .. } => {
            let value = outcome.value.to_plain();
            let told =
                json!({"status": outcome.status, "summary": outcome.summary, "value": value});
            (effect, "settled", told)
        }
        _ => return Ok(None),
    };
    let effect = timeline.effect(*id)?;
    if !effect.internal {
        return Ok(None);
    }
    payload["rule"] = json!(effect.created_by_rule);
    let subject = if effect.is(Kind::Answer) {
        payload["effect_id"] = json!(timeline.effect(id - 1)?.effect_id);
        "question"
    } else {
        payload["scope_id"] = json!(format!("scope_{id}"));
        "scope"
    };
    Ok(Some((format!("{subject}.{verb}"), payload)))
}
