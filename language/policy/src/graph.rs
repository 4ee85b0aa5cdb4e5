//! The graph of what depends on what. Sources are its leaves, and no node holds a set of them, so
//! that a question about any number of rules is one walk.

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{VisitMap, Visitable};
use serde::Serialize;
use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt;
use whip_core::Text;
use whip_core::ir::notes::Place;

pub(crate) type Node = NodeIndex;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Source {
    /// A handle, or a field's `Class.field`.
    pub name: Text,
    pub kind: SourceKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SourceKind {
    Handle,
    Field,
    /// A field that a `redact` keeps or a `from` copies.
    KeptField,
    /// What a provider's model says. It has vouchers and no readers.
    Output,
    /// A file store in whose folder a `source` watches files. The signal has its own vouchers.
    Observed,
}

impl fmt::Display for Source {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let lead = if self.kind == SourceKind::Output { "the output of " } else { "" };
        write!(out, "{lead}`{}`", self.name)
    }
}

/// What a rule does with a handle.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The position of its workflow among those that were checked.
    pub unit: usize,
    pub rule: Text,
    /// Such as "reads" or "records".
    pub verb: &'static str,
    pub handle: Text,
    pub is_write: bool,
    pub place: Place,
}

pub(crate) enum Part {
    Plain,
    Source(Source),
    Step(Step),
    /// Waiting for an effect does not use its output, so none passes here.
    Waiting,
    /// A read whose path is the value of that node.
    ReadAt(Node),
}

pub(crate) type Marked = <DiGraph<Part, ()> as Visitable>::Map;

/// The first of a node's sources, by name.
#[derive(Clone, Default)]
pub(crate) struct Reach {
    pub sources: Vec<Node>,
    pub has_more: bool,
}

#[derive(Default)]
pub(crate) struct Graph {
    parts: DiGraph<Part, ()>,
    sources: HashMap<Source, Node>,
}

impl Graph {
    pub fn add(&mut self, part: Part, inputs: impl IntoIterator<Item = Option<Node>>) -> Node {
        let node = self.parts.add_node(part);
        self.feed(node, inputs);
        node
    }

    pub fn empty(&mut self) -> Node {
        self.parts.add_node(Part::Plain)
    }

    pub fn feed(&mut self, node: Node, inputs: impl IntoIterator<Item = Option<Node>>) {
        for input in inputs.into_iter().flatten() {
            self.parts.add_edge(input, node, ());
        }
    }

    /// What depends on all of `inputs` and nothing else. It must not be fed later.
    pub fn join(&mut self, inputs: impl IntoIterator<Item = Option<Node>>) -> Option<Node> {
        let mut inputs: Vec<_> = inputs.into_iter().filter(Option::is_some).collect();
        inputs.dedup();
        if inputs.len() > 1 { Some(self.add(Part::Plain, inputs)) } else { inputs.pop().flatten() }
    }

    pub fn source(&mut self, kind: SourceKind, name: &Text) -> Node {
        let entry = self.sources.entry(Source { name: name.clone(), kind });
        *entry.or_insert_with_key(|source| self.parts.add_node(Part::Source(source.clone())))
    }

    pub fn sources(&self) -> impl Iterator<Item = (&Source, Node)> {
        self.sources.iter().map(|(source, node)| (source, *node))
    }

    pub fn parts(&self) -> impl Iterator<Item = (Node, &Part)> {
        self.parts.node_indices().zip(self.parts.node_weights())
    }

    pub fn source_at(&self, node: Node) -> Option<&Source> {
        if let Part::Source(source) = &self.parts[node] { Some(source) } else { None }
    }

    fn is_output(&self, node: Node) -> bool {
        self.source_at(node).is_some_and(|source| source.kind == SourceKind::Output)
    }

    /// Goes forward from `start` through each node that `enter` accepts.
    fn flood(&self, start: Node, mut enter: impl FnMut(Node) -> bool) {
        let (is_output, mut pending) = (self.is_output(start), vec![start]);
        while let Some(node) = pending.pop() {
            if !(is_output && matches!(self.parts[node], Part::Waiting)) && enter(node) {
                pending.extend(self.parts.neighbors(node));
            }
        }
    }

    /// The nodes that depend on any of `seeds`.
    pub fn spread(&self, mut seeds: Vec<Node>) -> Marked {
        // Outputs go last, as a node that they mark might not pass the mark on.
        seeds.sort_by_key(|seed| self.is_output(*seed));
        let mut marked = self.parts.visit_map();
        seeds.into_iter().for_each(|seed| self.flood(seed, |node| marked.visit(node)));
        marked
    }

    /// Up to `most` of the seeds that marked `end`, the nearest first, each with the steps from it.
    pub fn origins(&self, end: Node, marked: &Marked, most: usize) -> Vec<(Node, Vec<Step>)> {
        // Each entry is a node, whether a wait lies after it, and the entry that follows it.
        let mut trail = vec![(end, false, None)];
        let (mut pending, mut seen) = (VecDeque::from([0]), HashSet::from([(end, false)]));
        let mut found: Vec<(Node, Vec<Step>)> = Vec::new();
        while let Some(at) = pending.pop_front().filter(|_| found.len() < most) {
            let (node, is_waited, _) = trail[at];
            let is_seed = matches!(self.parts[node], Part::Source(_) | Part::ReadAt(_));
            let is_stopped = is_waited && self.is_output(node);
            if is_seed && !is_stopped && found.iter().all(|(known, _)| *known != node) {
                let way = std::iter::successors(Some(at), |at| trail[*at].2);
                let steps = way.filter_map(|at| match &self.parts[trail[at].0] {
                    Part::Step(step) => Some(step.clone()),
                    _ => None,
                });
                found.push((node, steps.collect()));
            }
            let is_waited = is_waited || matches!(self.parts[node], Part::Waiting);
            for input in self.parts.neighbors_directed(node, Incoming) {
                if marked.is_visited(&input) && seen.insert((input, is_waited)) {
                    pending.push_back(trail.len());
                    trail.push((input, is_waited, Some(at)));
                }
            }
        }
        found
    }

    pub fn path_of_read(&self, node: Node) -> Option<Node> {
        if let Part::ReadAt(path) = self.parts[node] { Some(path) } else { None }
    }

    /// The sources of every node, by its index: at most `most` each, which keeps this linear.
    pub fn reaches(&self, most: usize) -> Vec<Reach> {
        let mut sources: Vec<_> = self.sources().collect();
        sources.sort_by_key(|(source, node)| (self.is_output(*node), *source));
        let mut reaches = vec![Reach::default(); self.parts.node_count()];
        for (_, source) in sources {
            self.flood(source, |node| {
                let reach = &mut reaches[node.index()];
                if reach.has_more || reach.sources.last() == Some(&source) {
                    return false;
                }
                reach.has_more = reach.sources.len() == most;
                reach.sources.extend(Some(source).filter(|_| !reach.has_more));
                true
            });
        }
        reaches
    }
}
