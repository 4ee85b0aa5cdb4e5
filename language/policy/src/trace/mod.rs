//! Reads the IR into a graph of dependencies, and lists what must be demanded of it.
//!
//! Nothing here compares labels: that is for `judge`.

mod control;
mod effect;
mod facts;
mod fields;
mod model;
mod rule;
mod sink;
mod site;
mod value;

use crate::graph::{Graph, Node, Step};
use crate::{Policy, Premise};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{Target, Workflow};

pub(crate) use facts::lies_within;

/// What a program does, whatever the labels are.
#[derive(Default)]
pub(crate) struct Flows {
    pub graph: Graph,
    pub demands: Vec<Demand>,
    /// Each handle that it touches, with the kinds of thing that have that name.
    pub surface: BTreeMap<Text, BTreeSet<&'static str>>,
    /// The facts that each workflow reads, by name.
    pub provenance: BTreeMap<(Text, Text), Vec<Node>>,
    /// Each workflow's `result.field` or `milestone:NAME.field`.
    pub signature: BTreeMap<(Text, String), Vec<Node>>,
    /// Each marked coercion, and its arguments.
    pub marked: Vec<(Step, Vec<Text>, Option<Node>)>,
}

pub(crate) struct Demand {
    /// Its handle is the sink, the provider, the mark or the kind.
    pub step: Step,
    pub judged: Node,
    pub need: Need,
}

pub(crate) enum Need {
    Sink(Option<Crossing>),
    Seeing,
    Ceiling,
    Trusted,
    /// No read behind it has an untrusted path.
    TrustedPaths,
    KnownKind,
}

/// What is judged in place of the whole rule, when a payload is a marked output.
#[derive(Clone)]
pub(crate) struct Crossing {
    pub is_declassified: bool,
    pub is_endorsed: bool,
    pub carried: Option<Node>,
    pub selectors: Option<Node>,
    /// The providers of the marked coercion.
    pub endorsers: BTreeSet<Text>,
    /// Those that the rule has asked so far.
    pub providers: BTreeSet<Text>,
}

/// Something that several rules reach. The first name is a workflow's, so that versions share it.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Shared {
    Class(Text, Text),
    /// Outcome facts, by their prefix.
    Family(Text, Text),
    Turns(Text, Text),
    Effects(Text, Text),
    Thread(Text, Text),
    Milestone(Text, Text),
    /// What decides that a child runs at all.
    Start(Text),
    Signal(Text),
}

struct Tracer<'a> {
    workflows: &'a [&'a Workflow],
    by_name: HashMap<&'a str, usize>,
    policy: &'a Policy,
    without: Option<Premise>,
    /// The workflows that are invoked, or are an agent's tools.
    children: HashSet<&'a str>,
    trackers: BTreeSet<Text>,
    fields: fields::LabelledFields<'a>,
    shared: HashMap<Shared, Node>,
    flows: Flows,
}

/// Only the first `judged` workflows make demands. The others are earlier versions, whose facts remain.
pub(crate) fn trace(
    workflows: &[&Workflow],
    judged: usize,
    policy: &Policy,
    without: Option<Premise>,
) -> Flows {
    let names = workflows.iter().enumerate().map(|(at, unit)| (&*unit.program.workflow, at));
    let mut tracer = Tracer {
        workflows,
        by_name: names.rev().collect(),
        policy,
        without,
        children: workflows[..judged].iter().flat_map(|unit| children_of(unit)).collect(),
        trackers: workflows.iter().flat_map(|unit| trackers_of(unit)).cloned().collect(),
        fields: fields::LabelledFields::of(policy, without),
        shared: HashMap::new(),
        flows: Flows::default(),
    };
    for (unit, workflow) in workflows.iter().enumerate() {
        for position in 0..workflow.program.rules.len() {
            rule::RuleTracer::trace(&mut tracer, unit, position, unit < judged);
        }
    }
    tracer.flows
}

fn targets(workflow: &Workflow, kind: Kind) -> impl Iterator<Item = &Text> {
    let requests = workflow.program.rules.iter().flat_map(|rule| rule.requests());
    requests.filter_map(move |request| match &request.target {
        Target::Named(name) if request.is(kind) => Some(name),
        _ => None,
    })
}

fn children_of(workflow: &Workflow) -> impl Iterator<Item = &str> {
    let tools = workflow.program.agents.values().flat_map(|agent| &agent.tools);
    targets(workflow, Kind::Invoke).chain(tools).map(|name| &**name)
}

fn trackers_of(workflow: &Workflow) -> impl Iterator<Item = &Text> {
    let watched = &workflow.program.resources.watched_trackers;
    targets(workflow, Kind::FileIssue).chain(watched).chain(&workflow.notes.trackers)
}

impl Tracer<'_> {
    fn has(&self, premise: Premise) -> bool {
        self.without != Some(premise)
    }

    fn shared(&mut self, key: Shared) -> Node {
        *self.shared.entry(key).or_insert_with(|| self.flows.graph.empty())
    }
}
