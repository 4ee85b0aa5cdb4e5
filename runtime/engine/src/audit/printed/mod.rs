//! Checks a log in the form that `whip log --json` prints, whichever implementation wrote it.
//!
//! Ids are opaque here. [`laws()`] needs no program, and [`derive()`] follows the log on the oracle.

mod derive;
mod laws;
mod names;

pub use derive::{Underived, derive};
pub use laws::{Breach, laws};

use serde::Deserialize;
use serde_json::Value as Json;
use whip_core::document::{self, Layout, Place, Row};

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Printed {
    pub sequence: u64,
    pub event_type: String,
    pub payload: Json,
    #[serde(default)]
    pub occurred_at: Option<String>,
}

/// The fields without which an event of each type cannot be judged.
const NEEDED_TEXTS: &[(&str, &[&str])] = &[
    ("rule.committed", &["rule"]),
    ("fact.derived", &["name"]),
    ("effect.run_started", &["effect_id"]),
    ("effect.run_lost", &["effect_id"]),
    ("effect.terminal", &["effect_id", "status"]),
    ("effect.retried", &["effect_id"]),
    ("instance.transitioned", &["status"]),
    ("context.checkpoint", &["cut_id"]),
    ("context.restored", &["cut_id"]),
];

/// Reads a JSON array of events, or one event on each line.
pub fn read(bytes: &[u8]) -> Result<Vec<Printed>, String> {
    let text = document::text(bytes)?;
    let layout = if text.trim_start().starts_with('[') { Layout::Array } else { Layout::Lines };
    let mut events = vec![];
    document::rows(text, layout, &[], &mut |place, row| events.push(event(place, row)))?;
    if events.is_empty() {
        return Err("it holds no event".into());
    }
    events.into_iter().collect()
}

fn event(place: Place, row: Row) -> Result<Printed, String> {
    let wrong = |why: String| format!("{place} is not an event of `whip log --json`: {why}");
    let Row::Object(_, entries) = row else { return Err(wrong("it is not an object".into())) };
    let json = Json::Object(entries);
    let event = Printed::deserialize(json).map_err(|error| wrong(error.to_string()))?;
    let needed = NEEDED_TEXTS.iter().filter(|(kind, _)| *kind == event.event_type);
    let mut needed = needed.flat_map(|(_, fields)| *fields);
    if let Some(field) = needed.find(|field| !event.payload[**field].is_string()) {
        return Err(wrong(format!("its payload has no text `{field}`")));
    }
    if event.event_type == "rule.committed" {
        for (list, id) in
            [("effects", "effect_id"), ("facts", "fact_id"), ("consumed_facts", "fact_id")]
        {
            let items = event.payload[list].as_array();
            if !items.is_some_and(|items| items.iter().all(|item| item[id].is_string())) {
                return Err(wrong(format!("its payload has no list `{list}` with each `{id}`")));
            }
        }
    }
    Ok(event)
}

impl Printed {
    /// A field of the payload, which is empty if it is no text.
    pub fn text(&self, field: &str) -> &str {
        text(&self.payload[field])
    }

    pub fn items(&self, field: &str) -> &[Json] {
        items(&self.payload[field])
    }
}

fn text(string: &Json) -> &str {
    string.as_str().unwrap_or_default()
}

fn items(array: &Json) -> &[Json] {
    array.as_array().map_or(&[], Vec::as_slice)
}
