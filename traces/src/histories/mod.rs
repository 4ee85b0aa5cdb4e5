//! Histories of real processes, as the TLA+ module that `Histories.tla` holds against the protocol.

mod steps;
mod tampering;
pub mod trial;

use serde_json::Value as Json;
use std::collections::BTreeSet;
use std::fmt::Write;
use whip_simulation::history::{Observation, Seen};

/// How many histories of each source get each kind of tampering.
const TAMPERED: usize = 3;

/// What befell one instance. A step is a record that `Takes` of `Histories.tla` reads.
#[derive(Clone)]
pub struct History {
    pub name: String,
    processes: usize,
    steps: Vec<Json>,
}

/// One for each instance.
pub fn of(name: &str, observations: &[Observation]) -> Vec<History> {
    let appended = observations.iter().filter_map(|it| match &it.seen {
        Seen::Append { instance, .. } => Some(instance),
        _ => None,
    });
    let history = |id| steps::of(format!("{name} {id}"), id, observations);
    appended.map(|id| &**id).collect::<BTreeSet<_>>().into_iter().map(history).collect()
}

/// Copies with one thing changed that the protocol forbids. Their names begin with `tampered`.
pub fn tampered(histories: &[History]) -> Vec<History> {
    let copies = |(kind, tamper): &(&'static str, tampering::Tamper)| {
        let (kind, tamper) = (*kind, *tamper);
        let copy = move |history: &History| {
            let mut copy =
                History { name: format!("tampered {kind} {}", history.name), ..history.clone() };
            tamper(&mut copy.steps).map(|()| copy)
        };
        histories.iter().filter_map(copy).take(TAMPERED)
    };
    tampering::KINDS.iter().flat_map(copies).collect()
}

/// The module `Recorded`, with a step on each line.
pub fn module(histories: &[History]) -> String {
    let mut text = String::from("---- MODULE Recorded ----\nRecorded == <<");
    for (number, History { name, processes, steps }) in histories.iter().enumerate() {
        let (comma, name) = (if number > 0 { "," } else { "" }, tla(&name.as_str().into()));
        let steps = Vec::from_iter(steps.iter().map(tla)).join(",\n");
        write!(
            text,
            "{comma}\n[name |-> {name}, processes |-> {processes}, steps |-> <<\n{steps}>>]"
        )
        .expect("a string takes any text");
    }
    text + ">>\n====\n"
}

fn tla(value: &Json) -> String {
    match value {
        Json::Bool(it) => it.to_string().to_uppercase(),
        Json::Array(items) => format!("<<{}>>", Vec::from_iter(items.iter().map(tla)).join(", ")),
        Json::Object(fields) => {
            let fields = fields.iter().map(|(name, value)| format!("{name} |-> {}", tla(value)));
            format!("[{}]", Vec::from_iter(fields).join(", "))
        }
        // TLA+ has fewer escapes than JSON.
        Json::String(text) => {
            let plain = |it: char| it.is_ascii_alphanumeric() || " _-./".contains(it);
            let escaped =
                |it: char| if plain(it) { it.to_string() } else { format!("%{:x}%", it as u32) };
            format!("\"{}\"", text.chars().map(escaped).collect::<String>())
        }
        number => number.to_string(),
    }
}
