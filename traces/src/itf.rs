//! Traces in the Informal Trace Format, which Apalache and Quint also write.

use crate::trace::Step;
use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde_json::json;
use std::rc::Rc;

pub type Json = serde_json::Value;

/// The version of the variables' shape, kept in a trace's `#meta`, where readers expect strings.
const TRACE_VERSION: &str = "1";

pub(crate) const SET: &str = "#set";
pub(crate) const INT: &str = "#bigint";

pub(crate) fn int(number: i64) -> Json {
    json!({INT: number.to_string()})
}

/// A set, with its members in one order whatever order they come in.
pub(crate) fn set(members: impl IntoIterator<Item = Json>) -> Json {
    let mut members: Vec<_> = members.into_iter().collect();
    members.sort_by_cached_key(Json::to_string);
    members.dedup();
    Json::from_iter([(SET, Json::Array(members))])
}

pub(crate) fn document(mut states: Vec<Json>) -> Json {
    let first = states.first().and_then(Json::as_object);
    let mut variables: Vec<_> = first.into_iter().flat_map(|state| state.keys()).cloned().collect();
    variables.sort();
    for (index, state) in states.iter_mut().enumerate() {
        state["#meta"] = json!({"index": index});
    }
    let meta = json!({"format": "ITF", "trace_version": TRACE_VERSION});
    json!({"#meta": meta, "vars": variables, "states": states})
}

/// A trace's text, with a line for each state.
pub fn write(trace: &Json) -> String {
    let states = trace["states"].as_array().into_iter().flatten().map(Json::to_string);
    let (meta, vars, states) = (&trace["#meta"], &trace["vars"], states.collect::<Vec<_>>());
    format!("{{\"#meta\":{meta},\"vars\":{vars},\"states\":[\n{}\n]}}\n", states.join(",\n"))
}

pub fn read<L: DeserializeOwned, W: DeserializeOwned>(text: &str) -> Result<Vec<Step<L, W>>> {
    let trace: Json = serde_json::from_str(text)?;
    // Stored traces may have it as a number.
    let version = &trace["#meta"]["trace_version"];
    let version = version.as_str().map_or_else(|| version.to_string(), String::from);
    ensure!(
        version == TRACE_VERSION,
        "the trace has version {version}, and this release reads version {TRACE_VERSION}"
    );
    let step = |state: &Json| {
        let (last, world) = (decode(&state["last"])?, decode(state)?);
        Ok(Step { last: Rc::new(last), world: Rc::new(world) })
    };
    trace["states"].as_array().context("the trace has no states")?.iter().map(step).collect()
}

pub(crate) fn decode<T: DeserializeOwned>(value: &Json) -> Result<T> {
    Ok(serde_json::from_value(plain(value))?)
}

/// With sets as arrays and integers as numbers, as serde expects them.
fn plain(value: &Json) -> Json {
    let number = value.get(INT).and_then(Json::as_str).and_then(|text| text.parse::<i64>().ok());
    match (number, value.get(SET).unwrap_or(value)) {
        (Some(number), _) => number.into(),
        (_, Json::Array(items)) => items.iter().map(plain).collect(),
        (_, Json::Object(fields)) => fields.iter().map(|(name, v)| (name, plain(v))).collect(),
        (_, scalar) => scalar.clone(),
    }
}
