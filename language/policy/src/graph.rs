//! The graph of what depends on what. Sources are its leaves, and no node holds a set of them, so
//! that a question about any number of rules is one walk.

use petgraph::Direction::Incoming;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{VisitMap, Visitable};
use serde::Serialize;
use std::collections::{HashMap, VecDeque};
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
    /// The state of something that takes whatever it is given. It has readers and no vouchers.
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
    /// A step that most statements take and few programs mean. A picture shows it only if it is denied.
    SideStep(Step),
    Gate(Gate),
    /// A read whose path is the value of that node.
    ReadAt(Node),
}

/// A place that some sources do not pass.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Gate {
    /// Waiting for a model's answer does not use it. The provider can withhold one, which is only a
    /// long wait.
    Waiting,
    /// What is missing shows here. Every source passes, and so does an output from behind a wait, if
    /// something [queues](Graph::note_queue).
    Absence,
    /// That something came at all, and not what it says. Anyone may set off a crossing in that way.
    Arrival,
    Declassified,
    Endorsed {
        carried: Node,
    },
}

type Nodes = <DiGraph<Part, ()> as Visitable>::Map;

pub(crate) struct Marked {
    nodes: Nodes,
    /// With those that only wait for the seeds, if their absence can be seen.
    waiting: Option<Nodes>,
}

impl Marked {
    pub fn has(&self, node: Node) -> bool {
        self.nodes.is_visited(&node)
    }
}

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
    has_crossing: bool,
    has_queue: bool,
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

    pub fn gate(&mut self, gate: Gate, input: Option<Node>) -> Option<Node> {
        self.has_crossing |= matches!(gate, Gate::Declassified | Gate::Endorsed { .. });
        input.map(|_| self.add(Part::Gate(gate), [input]))
    }

    pub fn has_crossing(&self) -> bool {
        self.has_crossing
    }

    /// Whoever is next in a queue knows that a model's call is over. If its answer is missing
    /// then, it has failed.
    pub fn note_queue(&mut self) {
        self.has_queue = true;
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

    pub fn is_output(&self, node: Node) -> bool {
        self.source_at(node).is_some_and(|source| source.kind == SourceKind::Output)
    }

    /// Goes forward from `start` through each gate that is open and each node that `enter` accepts.
    fn flood(
        &self,
        start: Node,
        is_shut: impl Fn(Gate) -> bool,
        mut enter: impl FnMut(Node) -> bool,
    ) {
        let mut pending = vec![start];
        while let Some(node) = pending.pop() {
            if !matches!(self.parts[node], Part::Gate(gate) if is_shut(gate)) && enter(node) {
                pending.extend(self.parts.neighbors(node));
            }
        }
    }

    /// The nodes that depend on any of `seeds`.
    pub fn spread(&self, seeds: &[Node], is_shut: impl Fn(Gate) -> bool) -> Marked {
        let flood = |seeds: &[Node], is_shut: &dyn Fn(Gate) -> bool| {
            let mut marked = self.parts.visit_map();
            seeds.iter().for_each(|seed| self.flood(*seed, is_shut, |node| marked.visit(node)));
            marked
        };
        let waiting = (self.has_queue && is_shut(Gate::Waiting))
            .then(|| flood(seeds, &|gate| gate != Gate::Waiting && is_shut(gate)));
        let missed = waiting.iter().flat_map(|it| it.ones().map(Node::new));
        let missed = missed.filter(|node| self.shows_absence(*node));
        let seeds = Vec::from_iter(seeds.iter().copied().chain(missed));
        Marked { nodes: flood(&seeds, &is_shut), waiting }
    }

    fn shows_absence(&self, node: Node) -> bool {
        matches!(self.parts[node], Part::Gate(Gate::Absence))
    }

    /// Up to `most` of the seeds that marked `end`, the nearest first, each with the steps from it.
    pub fn origins(&self, end: Node, marked: &Marked, most: usize) -> Vec<(Node, Vec<Step>)> {
        // Each node that is reached and whether an absence comes after it, with the one that follows.
        let end = (end, false);
        let mut trail = HashMap::from([(end, None)]);
        let (mut pending, mut found) = (VecDeque::from([end]), Vec::new());
        while let Some(at @ (node, is_missed)) = pending.pop_front().filter(|_| found.len() < most)
        {
            if matches!(self.parts[node], Part::Source(_) | Part::ReadAt(_)) {
                let way = std::iter::successors(Some(at), |at| trail[at]);
                let steps = way.filter_map(|(node, _)| match &self.parts[node] {
                    Part::Step(step) | Part::SideStep(step) => Some(step.clone()),
                    _ => None,
                });
                found.push((node, steps.collect()));
            }
            let waiting = marked.waiting.as_ref().filter(|_| is_missed || self.shows_absence(node));
            for input in self.parts.neighbors_directed(node, Incoming) {
                let next = (input, waiting.is_some());
                if waiting.unwrap_or(&marked.nodes).is_visited(&input) && !trail.contains_key(&next)
                {
                    trail.insert(next, Some(at));
                    pending.push_back(next);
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
            let is_shut = |gate| gate == Gate::Waiting && self.is_output(source);
            self.flood(source, is_shut, |node| {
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
