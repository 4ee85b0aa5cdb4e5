//! A model's edge graph: each state, and where each command leads from it.

use crate::itf::{self, Json};
use crate::trace::{Label, Step};
use anyhow::Result;
use indexmap::IndexSet;
use serde::de::DeserializeOwned;
use serde_json::json;
use std::rc::Rc;

/// States are numbered breadth first, so 0 is the initial one.
#[derive(Debug, PartialEq)]
pub struct Graph {
    pub(crate) worlds: Vec<Json>,
    /// Each value of `last`: a command and its refusal.
    pub(crate) labels: Vec<Json>,
    /// The edges that leave each state.
    pub(crate) edges: Vec<Vec<Edge>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge {
    pub label: usize,
    pub to: usize,
}

impl Graph {
    /// Renumbers `(from, label, to)` triples, so that the order in which TLC met them is lost.
    pub(crate) fn canonical(
        worlds: Vec<Json>,
        labels: Vec<Json>,
        triples: &[(usize, usize, usize)],
    ) -> Self {
        let (worlds, world_at) = distinct(worlds);
        let (labels, label_at) = distinct(labels);
        let mut leaving = vec![vec![]; worlds.len()];
        for &(from, label, to) in triples {
            leaving[world_at[from]].push(Edge { label: label_at[label], to: world_at[to] });
        }
        let mut order = IndexSet::from([world_at[0]]);
        let mut edges = vec![];
        while let Some(&state) = order.get_index(edges.len()) {
            leaving[state].sort();
            leaving[state].dedup();
            let renumber = |edge: &Edge| Edge { to: order.insert_full(edge.to).0, ..*edge };
            edges.push(leaving[state].iter().map(renumber).collect());
        }
        Self { worlds: order.iter().map(|&state| worlds[state].clone()).collect(), labels, edges }
    }

    pub fn state_count(&self) -> usize {
        self.worlds.len()
    }

    pub fn edge_count(&self) -> usize {
        self.edges.iter().map(Vec::len).sum()
    }

    pub fn edges_from(&self, state: usize) -> &[Edge] {
        &self.edges[state]
    }

    /// A path from the initial state, as an ITF trace.
    pub fn trace(&self, path: &[Edge]) -> Json {
        let start = start();
        let steps = path.iter().map(|edge| (&self.labels[edge.label], edge.to));
        let states = [(&start, 0)].into_iter().chain(steps).map(|(last, to)| {
            let mut state = self.worlds[to].clone();
            state["last"] = last.clone();
            state
        });
        itf::document(states.collect())
    }

    pub fn decode<L: Label, W: DeserializeOwned>(&self) -> Result<Decoded<'_, L, W>> {
        Ok(Decoded {
            graph: self,
            start: itf::decode(&start())?,
            worlds: self.worlds.iter().map(itf::decode).collect::<Result<_>>()?,
            labels: self.labels.iter().map(itf::decode).collect::<Result<_>>()?,
        })
    }
}

/// What `last` is in `Init`.
fn start() -> Json {
    json!({"command": {"do": "start"}, "refusal": ""})
}

/// The values sorted and without repeats, and where each one went.
fn distinct(values: Vec<Json>) -> (Vec<Json>, Vec<usize>) {
    let texts: Vec<_> = values.iter().map(Json::to_string).collect();
    let mut sorted: Vec<_> = texts.iter().zip(values).collect();
    sorted.sort_by_key(|(text, _)| *text);
    sorted.dedup_by_key(|(text, _)| *text);
    let places = texts.iter().map(|text| sorted.partition_point(|(other, _)| *other < text));
    let places = places.collect();
    (sorted.into_iter().map(|(_, value)| value).collect(), places)
}

/// A graph whose values are decoded once, however many traces pass through them.
pub struct Decoded<'a, L, W> {
    graph: &'a Graph,
    start: Rc<L>,
    worlds: Vec<Rc<W>>,
    labels: Vec<Rc<L>>,
}

impl<L: Label, W> Decoded<'_, L, W> {
    /// What [`itf::read`] gives for the path's [`Graph::trace`].
    pub fn steps(&self, path: &[Edge]) -> Vec<Step<L, W>> {
        let steps = path.iter().map(|edge| (&self.labels[edge.label], edge.to));
        let step = |(last, to): (&Rc<L>, usize)| Step {
            last: last.clone(),
            world: self.worlds[to].clone(),
        };
        [(&self.start, 0)].into_iter().chain(steps).map(step).collect()
    }

    /// What the model does with a trace's commands, for as long as it offers them.
    pub fn follow(&self, trace: &[Step<L, W>]) -> Vec<Step<L, W>> {
        let mut state = 0;
        let path = trace.iter().skip(1).map_while(|step| {
            let same = |edge: &&Edge| self.labels[edge.label].has_command_of(&step.last);
            let edge = *self.graph.edges[state].iter().find(same)?;
            state = edge.to;
            Some(edge)
        });
        self.steps(&path.collect::<Vec<_>>())
    }
}
