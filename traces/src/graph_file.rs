//! A graph's file: JSON Lines in which each distinct value, at any depth, is written once.

use crate::graph::{Edge, Graph};
use crate::itf::{self, Json};
use anyhow::{Context, Result, ensure};
use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use serde_json::json;

const GRAPH_VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    graph_version: u64,
    values: usize,
    states: usize,
    labels: Vec<usize>,
}

/// A value whose parts are the numbers of earlier values.
#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Node {
    Bool(bool),
    Int(i64),
    Text(String),
    Set(Vec<usize>),
    Seq(Vec<usize>),
    /// The sequence of the fields' names, and their values.
    Rec(usize, Vec<usize>),
}

/// A state's world, and the label and target of each edge that leaves it.
type StateLine = (usize, Vec<(usize, usize)>);

fn intern(pool: &mut IndexSet<Node>, value: &Json) -> Result<usize> {
    let mut all = |items: &[Json]| items.iter().map(|v| intern(pool, v)).collect::<Result<_>>();
    let node = match (value.get(itf::SET), value) {
        (Some(Json::Array(members)), _) => Node::Set(all(members)?),
        (_, Json::Bool(truth)) => Node::Bool(*truth),
        (_, Json::String(text)) => Node::Text(text.clone()),
        (_, Json::Array(items)) => Node::Seq(all(items)?),
        (_, Json::Object(fields)) if !fields.contains_key(itf::INT) => {
            let names = intern(pool, &fields.keys().map(String::as_str).collect())?;
            Node::Rec(names, fields.values().map(|v| intern(pool, v)).collect::<Result<_>>()?)
        }
        _ => Node::Int(itf::decode(value)?),
    };
    Ok(pool.insert_full(node).0)
}

fn look_up(pool: &[Json], number: usize) -> Result<Json> {
    pool.get(number).cloned().with_context(|| format!("value {number} is not defined"))
}

fn expand(pool: &[Json], node: Node) -> Result<Json> {
    let all = |parts: Vec<usize>| -> Result<Vec<Json>> {
        parts.into_iter().map(|part| look_up(pool, part)).collect()
    };
    Ok(match node {
        Node::Bool(truth) => truth.into(),
        Node::Int(number) => itf::int(number),
        Node::Text(text) => text.into(),
        Node::Set(members) => Json::from_iter([(itf::SET, all(members)?)]),
        Node::Seq(items) => all(items)?.into(),
        Node::Rec(names, fields) => {
            let names: Vec<String> = serde_json::from_value(look_up(pool, names)?)?;
            ensure!(names.len() == fields.len(), "a record lacks a name or a value");
            names.into_iter().zip(all(fields)?).collect()
        }
    })
}

impl Graph {
    pub fn write(&self) -> Result<String> {
        let mut pool = IndexSet::new();
        let mut all = |values: &[Json]| -> Result<Vec<usize>> {
            values.iter().map(|value| intern(&mut pool, value)).collect()
        };
        let (labels, worlds) = (all(&self.labels)?, all(&self.worlds)?);
        let (values, states) = (pool.len(), worlds.len());
        let header = Header { graph_version: GRAPH_VERSION, values, states, labels };
        let states = worlds.into_iter().zip(&self.edges).map(|(world, edges)| {
            let line: StateLine = (world, edges.iter().map(|e| (e.label, e.to)).collect());
            json!(line)
        });
        let lines = [json!(header)].into_iter().chain(pool.iter().map(|node| json!(node)));
        Ok(lines.chain(states).map(|line| line.to_string() + "\n").collect())
    }

    pub fn read(text: &str) -> Result<Self> {
        let mut lines = text.lines();
        let header: Json = serde_json::from_str(lines.next().context("the graph is empty")?)?;
        let version = &header["graph_version"];
        ensure!(
            version == GRAPH_VERSION,
            "the graph has version {version}, and this release reads version {GRAPH_VERSION}"
        );
        let header: Header = serde_json::from_value(header)?;
        let mut pool = vec![];
        for line in lines.by_ref().take(header.values) {
            pool.push(expand(&pool, serde_json::from_str(line)?)?);
        }
        let labels = header.labels.iter().map(|&label| look_up(&pool, label));
        let labels = labels.collect::<Result<_>>()?;
        let mut graph = Self { worlds: vec![], labels, edges: vec![] };
        let mut reached = 0;
        for (state, line) in lines.enumerate() {
            let (world, edges): StateLine = serde_json::from_str(line)?;
            ensure!(state <= reached, "no earlier state leads to state {state}");
            for &(label, to) in &edges {
                ensure!(label < graph.labels.len(), "label {label} is not defined");
                ensure!(to <= reached + 1, "state {to} is not numbered breadth first");
                reached = reached.max(to);
            }
            graph.worlds.push(look_up(&pool, world)?);
            graph.edges.push(edges.into_iter().map(|(label, to)| Edge { label, to }).collect());
        }
        let found = graph.state_count();
        ensure!(
            found == header.states && found == reached + 1,
            "the graph has {found} of its {} states",
            header.states.max(reached + 1)
        );
        Ok(graph)
    }
}
