//! `trace`: all that is known of an instance in one document, and whether its log is lawful.

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{table, word};
use clap::Args;
use serde_json::{Value as Json, json};
use std::ops::ControlFlow;
use whip_engine::Error;
use whip_engine::audit::{Violation, audit};
use whip_engine::log::Log;
use whip_engine::view::{EventView, Lifecycle, LiveFacts, narrate};

#[derive(Args)]
pub struct Arguments {
    /// An instance id, as `whip instances` lists them
    id: String,
    /// Derive every event again on the oracle, and exit 1 at the first that differs
    #[arg(long)]
    check: bool,
}

pub fn run(Arguments { id, check }: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let store = context.host.store()?;
    let log = Log::open(&*store, id)?;
    let violation = if *check { audit(&log)? } else { None };
    let mut report = match describe(&log) {
        // The verdict says more about such a log.
        Err(Error::Unreadable { .. }) if violation.is_some() => json!({}),
        described => described?,
    };
    report["instance_id"] = json!(id);
    if *check {
        report["conformance"] = json!({"ok": violation.is_none(), "violation": violation});
    }
    context.output.report(&report, || {
        let steps = report["abstract_trace"].as_array().into_iter().flatten().map(|step| {
            let cell = |field| word(&step["event"][field]);
            let subject = ["run_id", "effect_id", "cut_id", "firing_id"].map(cell);
            let subject = subject.into_iter().find(|it| !it.is_empty()).unwrap_or("-".into());
            [word(&step["event_id"]), cell("type"), subject, cell("status")]
        });
        let steps = table(["EVENT", "STEP", "SUBJECT", "STATUS"], steps, "No status has changed.");
        match report["events"].as_array().filter(|_| *check && violation.is_none()) {
            Some(events) => format!("{steps}ok: the oracle derives all {} events\n", events.len()),
            None => steps,
        }
    })?;
    violation.map_or(Ok(Exit::Success), |Violation { sequence, message }| {
        let message = crate::output::printable(&message);
        Err(Failure::new(
            Kind::Divergence,
            format!("the log goes wrong at event {sequence}: {message}"),
        ))
    })
}

fn describe(log: &Log) -> Result<Json, Error> {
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
