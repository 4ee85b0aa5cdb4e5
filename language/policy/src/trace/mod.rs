//! Reads the IR into a graph of dependencies, and lists what must be demanded of it.
//!
//! Nothing here compares labels: that is for `judge`.

mod act;
mod control;
mod crossing;
mod effect;
mod ending;
mod facts;
mod fields;
mod model;
mod revision;
mod rule;
mod sink;
mod site;
mod value;
mod workspace;

use crate::graph::{Graph, Node, Step};
use crate::order::{Consumption, MomentId, Order};
use crate::{Access, Act, Folders, Governance, Policy, Premise};
use revision::Refusals;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::{Target, Workflow};
use whip_core::sure;

pub(crate) use fields::labelled_as;

/// One version of one workflow.
#[derive(Clone, Copy)]
pub(crate) struct Unit<'a> {
    pub workflow: &'a Workflow,
    /// The versions of an instance's bundle have one number, and each other program its own.
    pub bundle: usize,
    /// Otherwise it was admitted before, and only matters where it meets one that is judged.
    pub is_judged: bool,
}

/// The ways in which a test can weaken the checker.
#[derive(Clone, Copy, Default)]
pub(crate) struct Variation {
    pub without: Option<Premise>,
    pub ignores_order: bool,
}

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
    /// What decides that the first workflow's instance is still running.
    pub ending: Option<Node>,
    /// What decides the effect of its restores, and of its commands with a number.
    pub steering: Option<Node>,
}

pub(crate) struct Demand {
    /// Its handle is the sink, the provider, the mark or the kind.
    pub step: Step,
    pub judged: Node,
    pub need: Need,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Need {
    Sink,
    /// The handle's readers learn of it, and nobody takes it for the handle's content.
    Readers,
    Seeing,
    Ceiling,
    Trusted,
    /// No read behind it has an untrusted path.
    TrustedPaths,
    KnownKind,
    /// It decides whether a revision is accepted, so it must be public and have every voucher.
    Revision,
}

/// A workflow of one bundle, in all its versions.
type WorkflowId = usize;

/// Something that several rules reach.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Shared {
    /// What decides which facts of a class there are.
    Presence(WorkflowId, Text),
    Content(WorkflowId, Text),
    /// What decides some `done`s of a class, or with `None` any of them.
    Gone(WorkflowId, Text, Option<Consumption>),
    /// What decides which tuples have fired, in any version of a rule.
    Fired(WorkflowId, String),
    /// Outcome facts, by their prefix.
    Family(WorkflowId, Text),
    Turns(WorkflowId, Text),
    Effects(WorkflowId, Text),
    Thread(WorkflowId, Text),
    Capacity(WorkflowId, Text),
    Milestone(WorkflowId, Text),
    /// What decides that a child runs, and for how long.
    Start(WorkflowId),
    /// What decides one ending, or with `None` any of them.
    Ending(WorkflowId, Option<MomentId>),
    AutoFail(WorkflowId),
    /// The folders of the files that a restore would put back.
    KeptFiles(WorkflowId),
    /// What decides the numbers of a bundle's events and firings.
    Course(usize),
    /// A private lease, counter or ledger. The workspace keeps it under its workflow's name.
    Private {
        kind: &'static str,
        workflow: Text,
        name: Text,
    },
}

struct Tracer<'a> {
    units: &'a [Unit<'a>],
    /// For each bundle and name, the workflow and the unit of its present version.
    by_name: HashMap<(usize, &'a str), (WorkflowId, usize)>,
    /// The units of each workflow.
    versions: Vec<Vec<usize>>,
    orders: &'a [Order<'a>],
    policy: &'a Policy,
    folders: Folders<'a>,
    /// The handles that each unit's stores count as.
    stores: HashMap<(usize, Text, bool), Vec<Text>>,
    /// For each unit, the rules and positions of the statements whose values may not fit.
    unsure: Vec<HashSet<(Text, usize)>>,
    without: Option<Premise>,
    /// For each workflow, what operators have tried on its instance.
    acts: &'a [Vec<Act>],
    /// The workflows that are invoked, or are an agent's tools.
    children: HashSet<(usize, &'a str)>,
    trackers: HashMap<usize, BTreeSet<Text>>,
    fields: fields::LabelledFields<'a>,
    shared: HashMap<Shared, Node>,
    flows: Flows,
}

/// Of the units of one bundle that have one name, the first is the present version.
pub(crate) fn trace(units: &[Unit], governance: &Governance, variation: Variation) -> Flows {
    let (mut by_name, mut versions, mut places) = (HashMap::new(), Vec::new(), Vec::new());
    let (mut children, mut trackers) = (HashSet::new(), HashMap::<_, BTreeSet<_>>::new());
    for (at, Unit { workflow, bundle, .. }) in units.iter().enumerate() {
        let name = (*bundle, &*workflow.program.workflow);
        let (id, _) = *by_name.entry(name).or_insert((versions.len(), at));
        versions.resize_with(versions.len().max(id + 1), Vec::new);
        places.push((id, versions[id].len()));
        versions[id].push(at);
        children.extend(children_of(workflow).map(|child| (*bundle, child)));
        trackers.entry(*bundle).or_default().extend(trackers_of(workflow).cloned());
    }
    let tried = |versions: &Vec<usize>| {
        let Unit { workflow, bundle, .. } = units[versions[0]];
        let all = [&governance.acts].into_iter().chain(&governance.others_acts).nth(bundle);
        let own = all.into_iter().flatten().filter(|it| it.0 == workflow.program.workflow);
        let counts = |act: &Act| match act {
            Act::Restore => variation.without != Some(Premise::Restores),
            Act::Count => variation.without != Some(Premise::Numbers),
            Act::Retry(..) => true,
        };
        own.map(|it| it.1.clone()).filter(counts).collect()
    };
    let acts: Vec<Vec<Act>> = versions.iter().map(tried).collect();
    let order = |(versions, acts): (&Vec<usize>, &Vec<Act>)| {
        let programs = Vec::from_iter(versions.iter().map(|at| &units[*at].workflow.program));
        Order::of(&programs, variation, acts.clone())
    };
    let orders: Vec<_> = versions.iter().zip(&acts).map(order).collect();
    let unsure = |Unit { workflow, bundle, .. }: &Unit| {
        let child = |name: &str| Some(&units[by_name.get(&(*bundle, name))?.1].workflow.program);
        let risks = sure::analyse_among(&workflow.program, &child).risks;
        risks.into_iter().map(|risk| (risk.rule, risk.statement)).collect()
    };
    let mut tracer = Tracer {
        units,
        unsure: units.iter().map(unsure).collect(),
        by_name,
        versions,
        orders: &orders,
        policy: &governance.policy,
        folders: governance.folders(units.iter().map(|unit| &unit.workflow.program)),
        stores: HashMap::new(),
        without: variation.without,
        acts: &acts,
        children,
        trackers,
        fields: fields::LabelledFields::of(&governance.policy, variation.without),
        shared: HashMap::new(),
        flows: Flows::default(),
    };
    let refusals = governance.replaced.as_ref().and_then(|old| Refusals::of(&tracer, old));
    refusals.iter().for_each(|refusals| refusals.trace(&mut tracer));
    for (unit, (id, version)) in places.into_iter().enumerate() {
        for position in 0..units[unit].workflow.program.rules.len() {
            let rule = orders[id].rule_id(version, position);
            rule::RuleTracer::trace(&mut tracer, unit, position, id, rule, refusals.as_ref());
        }
        if tracer.is_counted(units[unit].bundle) {
            rule::RuleTracer::new(&mut tracer, unit, &revision::RUNTIME, id, 0).note_arrivals();
        }
    }
    if !units.is_empty() {
        let ending = [Shared::Ending(0, None), Shared::Start(0)].map(|it| Some(tracer.shared(it)));
        let steering = [Act::Restore, Act::Count].map(|act| tracer.steering(0, &act));
        tracer.flows.ending = tracer.flows.graph.join(ending);
        tracer.flows.steering = tracer.flows.graph.join(steering);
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

    /// The handles whose labels hold for what a unit reaches through a file store.
    fn store(&mut self, unit: usize, name: &Text, access: Access) -> Vec<Text> {
        let declared = self.units[unit].workflow.program.resources.file_stores.get(name);
        let Some(store) = declared.filter(|_| self.has(Premise::Folders)) else {
            return vec![name.clone()];
        };
        let known = self.stores.entry((unit, name.clone(), access == Access::Write));
        known.or_insert_with(|| self.folders.of_store(name, store, access)).clone()
    }
}
