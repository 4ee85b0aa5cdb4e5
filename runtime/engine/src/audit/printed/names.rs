//! Compares a printed event with the oracle's. Each implementation has its own ids and wording.

use super::Printed;
use crate::view::EventView;
use serde_json::Value as Json;
use std::cmp::Reverse;
use std::collections::HashMap;
use whip_core::state::FactId;

const IDS: &[&str] = &["fact_id", "effect_id", "run_id", "firing_id", "scope_id"];

/// The runtime's own words, which a program can read in an outcome.
const WORDING: &[&str] = &["summary", "reason"];

/// What is only for display, or follows from what is compared.
const FREE: &[&str] = &[
    "key",
    "identity",
    "idempotency_key",
    "dependencies",
    "diagnostic",
    "profile",
    "manifest",
    "exact_value",
    "restored_to_sequence",
];

/// Below these fields the names are the program's.
const VALUES: &[&str] = &["value", "input", "payload"];

/// The log's name for each of the oracle's, and back. An id goes with the name of its field.
#[derive(Clone, Default)]
struct Pairs {
    theirs: HashMap<(&'static str, String), String>,
    ours: HashMap<(&'static str, String), String>,
}

#[derive(Default)]
pub(super) struct Names {
    present: Pairs,
    /// A restore gives out ordinals again.
    cuts: HashMap<String, Pairs>,
}

/// The path, what the oracle has there, and what the log has.
type Difference<'a> = (String, &'a Json, &'a Json);

impl Names {
    pub fn ours(&self, field: &'static str, theirs: &str) -> Option<&str> {
        self.present.ours.get(&(field, theirs.into())).map(String::as_str)
    }

    pub fn fact(&self, theirs: &str) -> Result<FactId, String> {
        let ordinal =
            self.ours("fact_id", theirs).and_then(|it| it.strip_prefix("fact_")?.parse().ok());
        ordinal.ok_or_else(|| format!("no event has made the fact `{theirs}`"))
    }

    pub fn compare(&mut self, derived: &EventView, logged: &Printed) -> Result<(), String> {
        let cut = logged.text("cut_id");
        match &*logged.event_type {
            // The oracle's input was read from this very event.
            "external.started" => return Ok(()),
            "context.checkpoint" => drop(self.cuts.insert(cut.into(), self.present.clone())),
            "context.restored" => self.present = self.cuts.get(cut).cloned().unwrap_or_default(),
            // The ids of an internal effect show nowhere but in its outcome.
            "scope.settled" | "question.settled" => {
                let (ours, theirs) = (&derived.payload["value"], &logged.payload["value"]);
                for field in ["effect_id", "run_id"] {
                    if ours[field].as_str().is_some_and(|id| id.starts_with("eff_")) {
                        self.field(field, &ours[field], &theirs[field]);
                    }
                }
            }
            _ => {}
        }
        let Some((path, ours, theirs)) = self.field("", &derived.payload, &logged.payload) else {
            return Ok(());
        };
        let [ours, theirs] = [ours, theirs].map(|it| it.to_string());
        let (name, path, ours) =
            (&logged.event_type, path.trim_start_matches('.'), self.translate(&ours));
        Err(format!(
            "`{name}` is wrong at `{path}`: the log has {theirs:.200}, and the oracle derives {ours:.200}"
        ))
    }

    /// The log may have fields that the oracle's event lacks.
    fn field<'a>(
        &mut self,
        name: &str,
        ours: &'a Json,
        theirs: &'a Json,
    ) -> Option<Difference<'a>> {
        let among = |names: &[&'static str]| names.iter().copied().find(|it| *it == name);
        match (ours, theirs, among(IDS), among(WORDING)) {
            _ if among(FREE).is_some() => None,
            _ if among(VALUES).is_some() => self.value(ours, theirs),
            (Json::String(own), Json::String(other), Some(field), _) => {
                let known =
                    self.present.theirs.entry((field, own.clone())).or_insert(other.clone());
                self.present.ours.insert((field, other.clone()), own.clone());
                (known != other).then(|| (String::new(), ours, theirs))
            }
            (Json::String(own), Json::String(other), _, Some(_)) if !own.is_empty() => {
                self.present.theirs.insert(("summary", own.clone()), other.clone());
                None
            }
            (.., Some(_)) => None,
            (Json::Object(fields), Json::Object(_), ..) => {
                // A value may hold the ids beside it.
                let (ids, rest): (Vec<_>, Vec<_>) =
                    fields.iter().partition(|it| IDS.contains(&&**it.0));
                ids.into_iter().chain(rest).find_map(|(name, own)| {
                    self.field(name, own, &theirs[name]).map(|it| below(&format!(".{name}"), it))
                })
            }
            (Json::Array(own), Json::Array(other), ..) => {
                (0..own.len().max(other.len())).find_map(|at| {
                    self.field("", &ours[at], &theirs[at]).map(|it| below(&format!("[{at}]"), it))
                })
            }
            (Json::Array(own), Json::Null, ..) if own.is_empty() => None,
            _ => (ours != theirs).then(|| (String::new(), ours, theirs)),
        }
    }

    fn value<'a>(&self, ours: &'a Json, theirs: &'a Json) -> Option<Difference<'a>> {
        let is_same = match (ours, theirs) {
            _ if ours == theirs => true,
            (Json::Object(own), Json::Object(other)) => {
                return own.keys().chain(other.keys()).find_map(|name| {
                    self.value(&ours[name], &theirs[name]).map(|it| below(&format!(".{name}"), it))
                });
            }
            (Json::Array(own), Json::Array(other)) if own.len() == other.len() => {
                return (0..own.len()).find_map(|at| {
                    self.value(&own[at], &other[at]).map(|it| below(&format!("[{at}]"), it))
                });
            }
            (Json::String(own), Json::String(other)) => self.translate(own) == *other,
            // Many JSON writers cannot tell 2.0 from 2.
            (Json::Number(own), Json::Number(other)) => {
                own.is_f64() && own.as_f64() == other.as_f64()
            }
            _ => false,
        };
        (!is_same).then(|| (String::new(), ours, theirs))
    }

    /// A text with the log's names in place of those that a program can read. The longest go
    /// first, since a run's id begins with its effect's.
    fn translate(&self, text: &str) -> String {
        let readable = ["effect_id", "run_id", "summary"];
        let pairs = self.present.theirs.iter().filter(|((field, own), other)| {
            readable.contains(field) && own != *other && text.contains(own)
        });
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort_by_key(|((_, own), _)| Reverse(own.len()));
        pairs.into_iter().fold(text.into(), |text, ((_, own), other)| text.replace(own, other))
    }
}

fn below<'a>(step: &str, (path, ours, theirs): Difference<'a>) -> Difference<'a> {
    (format!("{step}{path}"), ours, theirs)
}
