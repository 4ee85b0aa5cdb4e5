//! The commands that only read: `instances`, `status`, `facts`, `effects`, `runs`, `log` and
//! `diagnostics`.

use crate::cli::Context;
use crate::failure::{Exit, Failure};
use crate::output::{abridged, columns, counted, printable, table, word};
use crate::summary;
use clap::Args;
use serde::Serialize;
use serde_json::{Value as Json, json};
use std::io::{self, Write};
use std::ops::ControlFlow;
use whip_core::{Text, clock};
use whip_engine::Error;
use whip_engine::instance::{Outlook, provenance_of};
use whip_engine::log::Log;
use whip_engine::view::{EffectView, EventView, Lifecycle, LiveFacts, Salvage, narrate};
use whip_store::Store;

#[derive(Args)]
pub struct Arguments {
    /// An instance id, as `whip instances` lists them
    id: String,
}

impl Arguments {
    fn lifecycle(&self, context: &Context) -> Result<Lifecycle, Failure> {
        Ok(Lifecycle::read(&Log::open(&*context.host.store()?, &self.id)?)?)
    }
}

fn cells<const N: usize>(texts: [&str; N]) -> [String; N] {
    texts.map(String::from)
}

pub fn instances(context: &mut Context) -> Result<Exit, Failure> {
    let store = context.host.store()?;
    let (mut instances, mut warnings) = (vec![], vec![]);
    for id in store.instances()? {
        instances.push(
            match provenance_of(&*store, &id)
                .and_then(|_| Lifecycle::read_recent(&Log::open_listed(&*store, &id)?))
            {
                Err(damage @ Error::Unreadable { .. }) => {
                    warnings.push(damage.to_string());
                    damaged(&*store, &id, &damage)?
                }
                read => json!(read?.instance()),
            },
        );
    }
    context.output.report(&instances, || {
        let rows = instances.iter().map(|one| {
            let [id, workflow, status] =
                ["instance_id", "workflow", "status"].map(|it| word(&one[it]));
            [id, workflow, status, abridged(&one["input"])]
        });
        table(["INSTANCE", "WORKFLOW", "STATUS", "INPUT"], rows, "No instances.")
    })?;
    context.output.warnings(warnings);
    Ok(Exit::Success)
}

/// The entry of `instances` for one that cannot be read.
pub fn damaged(store: &dyn Store, id: &str, damage: &Error) -> Result<Json, Failure> {
    Ok(json!({
        "instance_id": id,
        "workflow": Log::open(store, id).ok().map(|log| log.program.workflow.clone()),
        "status": Salvage::read(store, id)?.ending.map_or("damaged", |status| status.name()),
        "version_id": null,
        "revision_epoch": null,
        "input": null,
        "damage": damage.to_string(),
    }))
}

pub fn status(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let store = context.host.store()?;
    let lifecycle = Lifecycle::read_recent(&Log::open(&*store, &arguments.id)?)?;
    let outlook = Outlook::read(context.host.environment(Some(&*store)), &lifecycle)?;
    let report = json!({
        "instance": lifecycle.instance(),
        "standing": outlook.standing,
        "stalled_after": outlook.stalled_after,
        "workflow_terminal": lifecycle.terminal,
        "failure_reason": summary::failure(&lifecycle),
    });
    context.output.report(&report, || columns(summary::with_standing(&lifecycle, &outlook)))?;
    Ok(Exit::Success)
}

pub fn facts(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let live = LiveFacts::read(&Log::open(&*context.host.store()?, &arguments.id)?)?;
    let facts: Vec<_> = live.iter().collect();
    context.output.report(&facts, || {
        let rows = facts.iter().map(|f| cells([&f.fact_id, &f.name, &f.value.to_string()]));
        table(["FACT", "NAME", "VALUE"], rows, "No live facts.")
    })?;
    Ok(Exit::Success)
}

pub fn effects(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    #[derive(Serialize)]
    struct Row<'a> {
        #[serde(flatten)]
        effect: &'a EffectView,
        #[serde(skip_serializing_if = "Option::is_none")]
        child_instance_id: Option<Text>,
    }
    let timeline = arguments.lifecycle(context)?.timeline;
    let row = |effect| Row { effect, child_instance_id: effect.child() };
    let effects: Vec<_> = timeline.effects().map(row).collect();
    context.output.report(&effects, || {
        let rows = timeline.effects().map(|effect| {
            let EffectView { effect_id, kind, status, created_by_rule, .. } = effect;
            let target = effect.target.as_deref().unwrap_or("-");
            cells([effect_id, kind, target, &status.to_string(), created_by_rule, &detail(effect)])
        });
        table(["EFFECT", "KIND", "TARGET", "STATUS", "RULE", "DETAIL"], rows, "No effects.")
    })?;
    Ok(Exit::Success)
}

fn detail(effect: &EffectView) -> String {
    let gist = ["prompt", "command"].iter().find_map(|field| effect.input.field(field).as_str());
    match (&effect.policy_block, effect.due_at, gist) {
        (Some(obstacle), _, _) => obstacle.detail.to_string(),
        (_, Some(due), _) => format!("due {}", clock::format(due)),
        (_, _, Some(gist)) => abridged(gist),
        _ => effect.child().map_or_else(|| abridged(effect.input.to_plain()), abridged),
    }
}

pub fn runs(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let runs = arguments.lifecycle(context)?.runs;
    context.output.report(&runs, || {
        let rows = runs.iter().map(|run| {
            let summary = abridged(run.summary.as_deref().unwrap_or_default());
            cells([
                &run.run_id,
                &run.provider,
                &run.status.to_string(),
                &clock::format(run.started_at),
                &summary,
            ])
        });
        table(["RUN", "PROVIDER", "STATUS", "STARTED", "SUMMARY"], rows, "No runs.")
    })?;
    Ok(Exit::Success)
}

pub fn diagnostics(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let diagnostics = arguments.lifecycle(context)?.diagnostics;
    context.output.report(&diagnostics, || {
        let rows = diagnostics.iter().map(|one| {
            cells([&one.severity, &one.code, &one.message, one.effect_id.as_deref().unwrap_or("")])
        });
        table(["SEVERITY", "CODE", "MESSAGE", "EFFECT"], rows, "No diagnostics.")
    })?;
    Ok(Exit::Success)
}

/// Prints each event as it is read, since a log can be far larger than the live state.
pub fn log(arguments: &Arguments, context: &mut Context) -> Result<Exit, Failure> {
    let store = context.host.store()?;
    let log = Log::open(&*store, &arguments.id)?;
    let json = context.output.json;
    let out = context.output.stdout();
    let mut written = if json { write!(out, "[") } else { Ok(()) };
    let read = narrate(&log, |event| {
        written = if json { write_element(out, &event) } else { write_line(out, &event) };
        if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    written.and_then(|()| if json { writeln!(out, "\n]") } else { Ok(()) })?;
    read?;
    Ok(Exit::Success)
}

fn write_element(out: &mut dyn Write, event: &EventView) -> io::Result<()> {
    write!(out, "{}\n  ", if event.sequence == 1 { "" } else { "," })?;
    Ok(serde_json::to_writer(out, event)?)
}

fn write_line(out: &mut dyn Write, event: &EventView) -> io::Result<()> {
    let EventView { sequence, occurred_at, event_type, .. } = event;
    writeln!(out, "{sequence:>4}  {occurred_at}  {event_type:<21}  {}", printable(&gist(event)))
}

/// What an event says, in one line.
fn gist(event: &EventView) -> String {
    let payload = &event.payload;
    let word = |value: &Json| value.as_str().map_or_else(|| abridged(value), String::from);
    let words = |value: &Json, keys: &[&str]| {
        let present = keys.iter().filter_map(|key| value.get(key)).filter(|v| !v.is_null());
        present.map(word).collect::<Vec<_>>().join(" ")
    };
    match &*event.event_type {
        "instance.created" => words(payload, &["version_id"]),
        "fact.derived" => words(payload, &["name", "value"]),
        "rule.committed" => {
            let each = |key: &str| payload[key].as_array().into_iter().flatten();
            let mut line = word(&payload["rule"]);
            line.extend(each("block_path").last().map(|block| format!(", {}", word(block))));
            let consumed =
                each("consumed_facts").map(|fact| format!("done {}", word(&fact["fact_id"])));
            let recorded =
                each("facts").map(|f| format!("record {}", words(f, &["name", "value"])));
            let requested =
                each("effects").map(|e| format!("request {}", words(e, &["kind", "target"])));
            let ended = words(&payload["terminal"], &["workflow_action", "terminal_name"]);
            let changes = consumed.chain(recorded).chain(requested).chain([ended]);
            let changes: Vec<_> = changes.filter(|change| !change.is_empty()).collect();
            format!(
                "{line}: {}",
                if changes.is_empty() { "no change".into() } else { changes.join("; ") }
            )
        }
        "fact.withdrawn" => words(payload, &["fact_id", "key"]),
        "effect.noticed" => words(payload, &["effect_id", "name", "value"]),
        "scope.settled" => words(payload, &["rule", "scope_id", "status", "value"]),
        "question.taken" | "question.answer_held" | "question.settled" => {
            words(payload, &["effect_id", "summary"])
        }
        "rule.discarded" | "instance.transitioned" => words(payload, &["status", "reason"]),
        "effect.run_started" => words(payload, &["run_id", "provider"]),
        "effect.blocked" | "effect.terminal" => {
            format!(
                "{}: {}",
                words(payload, &["effect_id", "status"]),
                words(payload, &["summary", "reason"])
            )
        }
        "workflow.completed" | "workflow.failed" => words(payload, &["terminal_name", "payload"]),
        "effect.retried" | "effect.cancellation_requested" => words(payload, &["effect_id"]),
        "effect.run_lost" => {
            let next = if payload["requeued"] == true { "queued again" } else { "uncertain" };
            format!("{}: {next}", word(&payload["run_id"]))
        }
        "progression.cancelled" => words(payload, &["firing_id", "reason"]),
        "context.checkpoint" => {
            let files = payload["manifest"].as_object().map_or(0, |files| files.len());
            format!("{}, with {}", word(&payload["cut_id"]), counted(files as u64, "file"))
        }
        "context.restored" => {
            format!("{}, at event {}", word(&payload["cut_id"]), payload["restored_to_sequence"])
        }
        "instance.forked" => format!("from {}", words(payload, &["source_instance_id", "cut_id"])),
        "workflow.revision_activated" => {
            format!("epoch {}", words(payload, &["to_epoch", "to_version_id"]))
        }
        "diagnostic.recorded" => words(&payload["diagnostic"], &["message"]),
        _ => abridged(payload),
    }
}
