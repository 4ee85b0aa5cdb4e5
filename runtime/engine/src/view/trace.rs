//! All that is known of an instance in one document, with the changes of status on their own.

use super::{EventView, Lifecycle, LiveFacts, narrate};
use crate::Error;
use crate::log::Log;
use serde_json::{Value as Json, json};
use std::ops::ControlFlow;

pub fn trace(log: &Log) -> Result<Json, Error> {
    let mut events = vec![];
    narrate(log, |event| {
        events.push(event);
        ControlFlow::Continue(())
    })?;
    let steps = events.iter().flat_map(|event| steps(event).into_iter().map(move |it| (event, it)));
    let steps: Vec<_> = (1..)
        .zip(steps)
        .map(|(number, (of, step))| json!({"sequence": number, "event_id": of.event_id, "event": step}))
        .collect();
    let lifecycle = Lifecycle::read(log)?;
    Ok(json!({
        "events": events,
        "facts": LiveFacts::read(log)?.iter().collect::<Vec<_>>(),
        "effects": lifecycle.timeline.effects().collect::<Vec<_>>(),
        "runs": lifecycle.runs,
        "abstract_trace": steps,
    }))
}

/// What an event does to the status of effects and of the instance, without any values.
fn steps(event: &EventView) -> Vec<Json> {
    let payload = &event.payload;
    let step = |name: &str, from: &Json, status: Option<&str>| {
        let mut step = json!({"type": name});
        for field in ["effect_id", "run_id", "cut_id", "firing_id", "status"] {
            from.get(field).into_iter().for_each(|value| step[field] = value.clone());
        }
        status.into_iter().for_each(|status| step["status"] = json!(status));
        step
    };
    let (name, status) = match &*event.event_type {
        "rule.committed" => {
            let requested = payload["effects"].as_array().into_iter().flatten();
            return requested
                .map(|effect| step("effect_created", effect, Some("queued")))
                .collect();
        }
        "effect.run_started" => ("run_started", Some("running")),
        "effect.blocked" => ("effect_blocked", None),
        "effect.terminal" => ("effect_terminal", None),
        "effect.run_lost" => ("run_lost", (payload["requeued"] == true).then_some("queued")),
        "effect.retried" => ("effect_retried", Some("queued")),
        "effect.cancellation_requested" => ("cancellation_requested", None),
        "progression.cancelled" => ("progression_cancelled", None),
        "instance.transitioned" => ("instance_transitioned", None),
        "workflow.completed" => ("instance_transitioned", Some("completed")),
        "workflow.failed" => ("instance_transitioned", Some("failed")),
        "workflow.revision_activated" => ("revision_activated", None),
        "context.restored" => ("context_restored", None),
        "instance.forked" => ("instance_forked", None),
        _ => return vec![],
    };
    vec![step(name, payload, status)]
}
