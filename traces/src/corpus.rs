//! The committed graphs and counterexamples, and the replay of each.

use crate::graph::Graph;
use crate::itf;
use crate::replay::Replayer;
use crate::trace::Replay;
use crate::workspace::WorkspaceReplayer;
use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const GRAPH: (&str, &str) = ("graphs", ".jsonl");
const COUNTEREXAMPLE: (&str, &str) = ("counterexamples", ".itf.json");

/// A file's path within the crate, and an account of its replay.
pub type Verdict = (String, Result<String>);

fn names((folder, suffix): (&str, &str)) -> Result<Vec<String>> {
    let mut names = vec![];
    for entry in Path::new(ROOT).join(folder).read_dir().context(folder.to_owned())? {
        let file = entry?.file_name().to_string_lossy().into_owned();
        let name = file.strip_suffix(suffix).with_context(|| format!("{folder}/{file} is stray"));
        names.push(name?.to_owned());
    }
    ensure!(!names.is_empty(), "{folder} is empty");
    names.sort();
    Ok(names)
}

fn file((folder, suffix): (&str, &str), name: &str) -> String {
    format!("{folder}/{name}{suffix}")
}

fn read(file: &str) -> Result<String> {
    std::fs::read_to_string(Path::new(ROOT).join(file)).context(file.to_owned())
}

pub fn models() -> Result<Vec<String>> {
    names(GRAPH)
}

pub fn graph(model: &str) -> Result<Graph> {
    Graph::read(&read(&file(GRAPH, model))?)
}

pub(crate) fn programs() -> PathBuf {
    PathBuf::from_iter([ROOT, "../formal/tla/programs"])
}

pub fn replayer() -> Result<Replayer> {
    Replayer::new(&programs())
}

pub(crate) fn is_of_workspace(model: &str) -> bool {
    model.starts_with("workspace-")
}

/// Replays an ITF trace of any model. Its variables say whether it is one of the workspace.
pub fn replay_trace(text: &str) -> Result<String> {
    fn on(replayer: &impl Replay, text: &str) -> Result<String> {
        let trace = itf::read(text)?;
        replayer.conforms(&trace).map(|()| format!("{} steps", trace.len() - 1))
    }
    match serde_json::from_str::<itf::Json>(text)?["states"][0].get("workspace") {
        Some(_) => on(&WorkspaceReplayer, text),
        None => on(&replayer()?, text),
    }
}

/// Replays the traces that cover each graph.
pub fn replay_graphs() -> Result<Vec<Verdict>> {
    let models = models()?;
    let replay = |model: &str| match is_of_workspace(model) {
        true => replay_graph(&WorkspaceReplayer, model),
        false => replay_graph(&replayer()?, model),
    };
    Ok(models.par_iter().map(|model| (file(GRAPH, model), replay(model))).collect())
}

fn replay_graph(replayer: &impl Replay, model: &str) -> Result<String> {
    let graph = graph(model)?;
    let (decoded, paths) = (graph.decode()?, graph.cover());
    for (number, path) in paths.iter().enumerate() {
        replayer.conforms(&decoded.steps(path)).with_context(|| format!("trace {number}"))?;
    }
    let (states, edges, traces) = (graph.state_count(), graph.edge_count(), paths.len());
    let steps: usize = paths.iter().map(Vec::len).sum();
    Ok(format!("{states} states, {edges} edges, {traces} traces, {steps} steps"))
}

/// Replays each counterexample. Its name is its bite: `PROPERTY.MECHANISM.MODEL`.
pub fn replay_counterexamples() -> Result<Vec<Verdict>> {
    let mut by_model = BTreeMap::<_, Vec<_>>::new();
    for name in names(COUNTEREXAMPLE)? {
        let model = name.rsplit('.').next().unwrap_or_default().to_owned();
        by_model.entry(model).or_default().push(file(COUNTEREXAMPLE, &name));
    }
    let (replayer, mut verdicts) = (replayer()?, vec![]);
    for (model, files) in by_model {
        verdicts.extend(match is_of_workspace(&model) {
            true => avoid(&WorkspaceReplayer, &model, files)?,
            false => avoid(&replayer, &model, files)?,
        });
    }
    Ok(verdicts)
}

fn avoid(
    replayer: &impl Replay,
    model: &str,
    counterexamples: Vec<String>,
) -> Result<Vec<Verdict>> {
    let graph = graph(model)?;
    let decoded = graph.decode()?;
    let replay = |file: &str| {
        let bad = itf::read(&read(file)?)?;
        let refusal = replayer.avoids(&bad, &decoded.follow(&bad))?;
        let fate = refusal.map_or("does not reach the bad state".into(), |refusal| {
            format!("is refused with {refusal}")
        });
        Ok(format!("step {} {fate}", bad.len() - 1))
    };
    Ok(counterexamples.into_iter().map(|file| (file.clone(), replay(&file))).collect())
}
