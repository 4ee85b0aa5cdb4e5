//! `trace`: all that is known of an instance in one document, and whether its log is lawful.

use crate::cli::Context;
use crate::failure::{Exit, Failure, Kind};
use crate::output::{table, word};
use clap::Args;
use serde_json::json;
use whip_engine::Error;
use whip_engine::audit::{Violation, audit};
use whip_engine::log::Log;
use whip_engine::view::trace;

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
    let mut report = match trace(&log) {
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
