//! Reads what TLC prints: values, the edges of `PrintingSpec`, and counterexamples.

use crate::graph::Graph;
use crate::itf::{self, Json};
use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexSet;

/// TLA+ punctuation and its JSON, longest first. A set is marked, and sorted afterwards.
const PUNCTUATION: [(&str, &str); 10] = [
    ("FALSE", "false"),
    ("TRUE", "true"),
    ("|->", ":"),
    ("<<", "["),
    (">>", "]"),
    ("[", "{"),
    ("]", "}"),
    ("{", r##"{"#set":["##),
    ("}", "]}"),
    (",", ","),
];

/// A TLA+ value in ITF's form. The models use no function but sequences and records.
pub fn value(text: &str) -> Result<Json> {
    let (mut json, mut rest) = (String::new(), text.trim_start());
    while !rest.is_empty() {
        let word = rest.find(|c: char| !c.is_alphanumeric() && !"_.-".contains(c));
        let (word, after) = rest.split_at(word.unwrap_or(rest.len()));
        rest = if let Some((tla, same)) = PUNCTUATION.iter().find(|(tla, _)| rest.starts_with(tla))
        {
            json += same;
            &rest[tla.len()..]
        } else if let Some((string, after)) = rest.strip_prefix('"').and_then(|r| r.split_once('"'))
        {
            json.extend(["\"", string, "\""]);
            after
        } else if let Some((low, high)) = word.split_once("..") {
            json += &itf::set((low.parse()?..=high.parse()?).map(itf::int)).to_string();
            after
        } else if let Ok(number) = word.parse() {
            json += &itf::int(number).to_string();
            after
        } else if !word.is_empty() && after.trim_start().starts_with("|->") {
            json.extend(["\"", word, "\""]);
            after
        } else {
            bail!("cannot read the TLA+ value at `{rest}`")
        }
        .trim_start();
    }
    let parsed = serde_json::from_str(&json).with_context(|| format!("cannot read `{text}`"))?;
    Ok(canonical(parsed))
}

/// TLC's order of fields and members depends on its history, so both are sorted.
fn canonical(value: Json) -> Json {
    match value {
        Json::Array(items) => items.into_iter().map(canonical).collect(),
        Json::Object(mut fields) => match fields.remove(itf::SET) {
            Some(Json::Array(members)) => itf::set(members.into_iter().map(canonical)),
            _ => {
                fields.sort_keys();
                fields.into_iter().map(|(name, field)| (name, canonical(field))).collect()
            }
        },
        scalar => scalar,
    }
}

/// The graph of the lines `"EDGE;world;last;world"`. The first leaves the initial state.
pub fn graph(output: &str) -> Result<Graph> {
    let (mut worlds, mut labels, mut edges) = (IndexSet::new(), IndexSet::new(), vec![]);
    for line in output.lines().filter_map(|line| line.strip_prefix("\"EDGE;")) {
        let parts = line.strip_suffix('"').unwrap_or_default().split(';').collect::<Vec<_>>();
        let [from, label, to] = parts[..] else { bail!("an edge is cut short: {line}") };
        let (from, to) = (worlds.insert_full(from).0, worlds.insert_full(to).0);
        edges.push((from, labels.insert_full(label).0, to));
    }
    ensure!(!edges.is_empty(), "TLC printed no edge");
    let read = |texts: IndexSet<&str>| -> Result<Vec<Json>> {
        texts.iter().map(|text| value(&text.replace("\\\"", "\""))).collect()
    };
    Ok(Graph::canonical(read(worlds)?, read(labels)?, &edges))
}

/// The behaviour that TLC prints after an error, as an ITF trace.
pub fn counterexample(output: &str) -> Result<Json> {
    let mut states = vec![];
    for state in output.split("\nState ").skip(1) {
        let state = state.split("\n\n").next().unwrap_or_default();
        let assignments = state.split("\n/\\ ").filter_map(|part| part.split_once(" = "));
        let variables = assignments.filter(|(name, _)| *name != "history");
        let read = variables.map(|(name, text)| Ok((name.to_owned(), value(text)?)));
        states.push(canonical(read.collect::<Result<_>>()?));
    }
    ensure!(states.len() > 1, "TLC printed no counterexample");
    Ok(itf::document(states))
}
