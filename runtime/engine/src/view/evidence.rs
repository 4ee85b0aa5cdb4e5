//! What the log can show for each commit and each run, on every timeline.

use super::{EventView, narrate};
use crate::Error;
use crate::log::Log;
use serde::Serialize;
use serde_json::{Value as Json, json};
use std::collections::HashMap;
use std::ops::ControlFlow;
use whip_providers::link::TRANSCRIPT;

#[derive(Debug, Serialize)]
pub struct EvidenceView {
    pub evidence_id: String,
    pub kind: &'static str,
    /// `rule_commit` or `run`.
    pub subject_type: &'static str,
    /// The commit's event id, or the run's id.
    pub subject_id: String,
    pub summary: String,
    /// The event's payload, with its `event_id`.
    pub metadata: Json,
    pub created_at: String,
}

/// Oldest first.
pub fn evidence(log: &Log) -> Result<Vec<EvidenceView>, Error> {
    let (mut all, mut transcripts) = (vec![], HashMap::new());
    narrate(log, |mut event| {
        match transcribed_run(&event) {
            None => all.extend(EvidenceView::of(event)),
            Some(run) => {
                let at = *transcripts.entry(run).or_insert_with_key(|run| {
                    all.push(EvidenceView::transcript(run, &event));
                    all.len() - 1
                });
                all[at].add_entries(event.payload["value"].take());
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(all)
}

/// The run, if the event holds a part of a transcript.
fn transcribed_run(event: &EventView) -> Option<String> {
    let name = event.payload["name"].as_str().filter(|_| event.event_type == "effect.noticed")?;
    let (run, _part) = name.strip_prefix(TRANSCRIPT)?.split_once(' ')?;
    // A child's milestone may have any name.
    run.starts_with(event.payload["effect_id"].as_str()?).then(|| run.into())
}

impl EvidenceView {
    fn transcript(run: &str, first: &EventView) -> Self {
        let (effect, event) = (&first.payload["effect_id"], &first.event_id);
        Self {
            evidence_id: format!("evd_{}", first.sequence),
            kind: "run.transcript",
            subject_type: "run",
            subject_id: run.into(),
            summary: String::new(),
            metadata: json!({"effect_id": effect, "run_id": run, "event_id": event, "entries": []}),
            created_at: first.occurred_at.clone(),
        }
    }

    fn add_entries(&mut self, more: Json) {
        if let (Json::Array(entries), Json::Array(more)) = (&mut self.metadata["entries"], more) {
            entries.extend(more);
            self.summary = format!("entries: {}; --json shows them", entries.len());
        }
    }

    fn of(event: EventView) -> Option<Self> {
        let EventView { sequence, event_id, event_type, mut payload, occurred_at, .. } = event;
        let text = |field: &str| payload[field].as_str().unwrap_or_default();
        let count = |field: &str| payload[field].as_array().map_or(0, Vec::len);
        let run = payload["run_id"].as_str();
        let (kind, summary) = match (&*event_type, run) {
            ("rule.committed", _) => {
                let [recorded, consumed, requested] =
                    ["facts", "consumed_facts", "effects"].map(count);
                let changes =
                    format!("{recorded} recorded, {consumed} consumed, {requested} requested");
                ("rule.committed", format!("{}: {changes}", text("rule")))
            }
            ("rule.discarded", _) => ("rule.discarded", text("reason").into()),
            ("effect.run_started", _) => ("run.started", format!("on {}", text("provider"))),
            ("effect.run_lost", _) => ("run.lost", "its worker is gone".into()),
            ("effect.terminal", Some(_)) => {
                ("run.ended", format!("{}: {}", text("status"), text("summary")))
            }
            _ => return None,
        };
        let (subject_type, subject_id) =
            run.map_or(("rule_commit", &*event_id), |run| ("run", run));
        let (evidence_id, subject_id) = (format!("evd_{sequence}"), subject_id.into());
        payload["event_id"] = event_id.into();
        let (metadata, created_at) = (payload, occurred_at);
        Some(Self { evidence_id, kind, subject_type, subject_id, summary, metadata, created_at })
    }
}
