//! The `traces` tier of `whip conform`: a few of the models' traces, written as cases of the suite.

use crate::corpus::{self, is_of_workspace};
use crate::graph::{Edge, Graph};
use crate::model::{State, Step};
use crate::programs::Programs;
use crate::transcript::Transcript;
use anyhow::Result;
use serde_json::json;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The folder of the crate that embeds them.
pub fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../conformance/kit/traces")
}

/// The text of each file, by its name.
pub fn files() -> Result<BTreeMap<String, String>> {
    let (programs, mut files) = (Programs::compile(&corpus::programs())?, BTreeMap::new());
    for model in corpus::models()?.iter().filter(|model| !is_of_workspace(model)) {
        let graph = corpus::graph(model)?;
        let decoded = graph.decode()?;
        let paths = covering(&graph, |path| decoded.steps(path));
        for (number, path) in (1..).zip(paths) {
            let case = Transcript::of(&decoded.steps(&path), &programs)?.files(model);
            files.extend(case.map(|(end, text)| (format!("{model}-{number}.{end}"), text)));
        }
    }
    Ok(files)
}

/// Paths that take an edge of every kind, the one that takes the most new kinds first.
fn covering(graph: &Graph, steps: impl Fn(&[Edge]) -> Vec<Step>) -> Vec<Vec<Edge>> {
    let (mut numbers, mut known) = (BTreeMap::new(), BTreeMap::new());
    let mut with_kinds = |path: Vec<Edge>| -> Vec<(Edge, usize)> {
        let (states, mut from) = (steps(&path), 0);
        let kinds = path.iter().zip(states.windows(2)).map(|(edge, pair)| {
            let number = known.entry((std::mem::replace(&mut from, edge.to), *edge));
            let kind = || kind(graph, edge, &pair[0].world.kernel, &pair[1].world.kernel);
            let fresh = numbers.len();
            (*edge, *number.or_insert_with(|| *numbers.entry(kind()).or_insert(fresh)))
        });
        kinds.collect()
    };
    let paths: Vec<_> = graph.cover().into_iter().map(&mut with_kinds).collect();
    let (mut taken, mut chosen) = (BTreeSet::new(), vec![]);
    loop {
        let gain = |path: &[(Edge, usize)]| {
            let new = path.iter().map(|(_, kind)| kind).filter(|kind| !taken.contains(*kind));
            new.collect::<BTreeSet<_>>().len()
        };
        match paths.iter().min_by_key(|path| (Reverse(gain(path)), path.len())) {
            Some(best) if gain(best) > 0 => chosen.push(trimmed(best, &mut taken)),
            _ => return chosen,
        }
    }
}

/// Without the loops that are of no new kind, and without all that follows the last new kind.
fn trimmed(path: &[(Edge, usize)], taken: &mut BTreeSet<usize>) -> Vec<Edge> {
    let (mut kept, mut needed, mut from) = (vec![], 0, 0);
    for (edge, kind) in path {
        let is_new = taken.insert(*kind);
        if is_new || edge.to != from {
            kept.push(*edge);
        }
        needed = if is_new { kept.len() } else { needed };
        from = edge.to;
    }
    kept.truncate(needed);
    kept
}

/// Edges are of one kind if the same command, whoever gives it for whichever effect, gets the same
/// answer and makes the same changes of status.
fn kind(graph: &Graph, edge: &Edge, before: &State, after: &State) -> String {
    let mut label = graph.labels[edge.label].clone();
    if let Some(command) = label["command"].as_object_mut() {
        command.retain(|key, _| !["effect", "firing", "run", "worker"].contains(&key.as_str()));
    }
    let places = 0..before.effects.len().max(after.effects.len());
    let statuses = places.map(|at| [before, after].map(|it| Some(&it.effects.get(at)?.status)));
    let changes: BTreeSet<_> = statuses.filter(|[before, after]| before != after).collect();
    json!([label, before.status, after.status, changes]).to_string()
}
