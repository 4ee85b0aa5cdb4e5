//! One rule: its triggers, its guards and its statements.

use super::control::{Frame, FrameId, Ways};
use super::revision::Refusals;
use super::site::SiteFlow;
use super::value::Awaited;
use super::{Demand, Need, Shared, Tracer, Unit, WorkflowId};
use crate::Premise;
use crate::graph::{Graph, Node, Part, SourceKind, Step};
use crate::order::{MomentId, Order, RuleId};
use std::collections::HashMap;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::notes::{Place, StatementNotes};
use whip_core::ir::{BlockId, Expr, Program, Rule, Statement};

/// Something that a rule touches, and the word that a policy's grant would use for it.
#[derive(Clone)]
pub(super) struct Handle {
    pub kind: &'static str,
    pub name: Text,
}

impl Handle {
    pub fn new(kind: &'static str, name: impl Into<Text>) -> Self {
        Self { kind, name: name.into() }
    }

    pub fn class(name: &str) -> Self {
        Self::new("factbase", format!("fact:{name}"))
    }

    pub fn door(child: &str) -> Self {
        Self::new("invoke", format!("invoke:{child}"))
    }

    pub fn folder(name: Text) -> Self {
        Self::new(if name.starts_with("source:") { "source" } else { "file_store" }, name)
    }

    pub fn human() -> Self {
        Self::new("human", "human")
    }
}

/// What a pattern or a query matched.
pub(super) struct Matched {
    pub fact: Text,
    /// What decides that there is such a fact.
    pub presence: Node,
    /// What decides its fields.
    pub content: Node,
    pub trackers: Vec<Text>,
}

pub(super) struct RuleTracer<'t, 'a> {
    pub all: &'t mut Tracer<'a>,
    pub unit: usize,
    pub workflow: WorkflowId,
    pub program: &'a Program,
    pub order: &'a Order<'a>,
    pub rule: &'a Rule,
    pub id: RuleId,
    pub is_judged: bool,
    /// All that the rule learns.
    pub everything: Node,
    pub matched: Vec<Matched>,
    pub sites: Vec<SiteFlow>,
    pub blocks: HashMap<BlockId, Awaited<'a>>,
    /// The classes of the enclosing queries' rows, the outermost first, with what they depend on.
    pub rows: Vec<(Text, Option<Node>)>,
    pub frames: Vec<Frame>,
    pub frame: FrameId,
    pub ways: Vec<Ways>,
    statements_begun: usize,
    notes: std::slice::Iter<'a, StatementNotes>,
    pub place: Place,
    /// Those of the present statement.
    pub projections: &'a [Arc<[Expr]>],
    /// The labelled fields that are read now are kept by a `redact` or copied by a `from`.
    pub is_projecting: bool,
    pub is_in_guard: bool,
    /// While a request is traced, what decides that it is cancelled or retried.
    pub cancelling: Option<Node>,
    /// While a statement is traced, what decides that the instance ends before it takes effect.
    pub cutting: Option<Node>,
}

impl<'t, 'a> RuleTracer<'t, 'a> {
    pub fn new(
        all: &'t mut Tracer<'a>,
        unit: usize,
        rule: &'a Rule,
        workflow: WorkflowId,
        id: RuleId,
    ) -> Self {
        let Unit { workflow: version, is_judged, .. } = all.units[unit];
        let (everything, order) = (all.flows.graph.empty(), &all.orders[workflow]);
        Self {
            all,
            unit,
            workflow,
            program: &version.program,
            order,
            rule,
            id,
            is_judged,
            everything,
            matched: Vec::new(),
            sites: Vec::new(),
            blocks: HashMap::new(),
            rows: Vec::new(),
            frames: Vec::new(),
            frame: 0,
            ways: Vec::new(),
            statements_begun: 0,
            notes: [].iter(),
            place: Place::default(),
            projections: &[],
            is_projecting: false,
            is_in_guard: true,
            cancelling: None,
            cutting: None,
        }
    }

    pub fn trace(
        all: &'t mut Tracer<'a>,
        unit: usize,
        position: usize,
        workflow: WorkflowId,
        id: RuleId,
        refusals: Option<&Refusals>,
    ) {
        let version = all.units[unit].workflow;
        let (rule, notes) = (&version.program.rules[position], version.notes.rules.get(position));
        let head = notes.map(|notes| notes.name).unwrap_or_default();
        let mut this = Self::new(all, unit, rule, workflow, id);
        this.notes = notes.map(|notes| notes.statements.iter()).unwrap_or_default();
        let mut guards: Vec<&Expr> = rule.guards.iter().collect();
        for at in 0..rule.patterns.len() {
            this.place = notes.and_then(|notes| notes.patterns.get(at)).copied().unwrap_or(head);
            let matched = this.match_facts(at, &mut guards);
            this.matched.push(matched);
        }
        this.place = head;
        let mut trigger: Vec<_> = guards.into_iter().map(|guard| this.whole(guard).node).collect();
        trigger.extend(this.matched.iter().map(|matched| Some(matched.presence)));
        this.is_in_guard = false;
        this.begin(trigger);
        this.declare_sites();
        this.block(&rule.body);
        this.settle_scopes();
        this.place = head;
        this.note_course();
        this.demand("runs for", "the principal".into(), this.everything, Need::Ceiling);
        refusals.inspect(|refusals| this.note_open_firings(refusals));
    }

    pub fn graph(&mut self) -> &mut Graph {
        &mut self.all.flows.graph
    }

    /// The order counts the same arms and awaits as the frames do.
    pub fn moment(&self) -> MomentId {
        self.order.rule(self.id).body + self.frame
    }

    pub fn block(&mut self, statements: &'a [Statement]) {
        for statement in statements {
            self.projections = &[];
            self.statements_begun += 1;
            match statement {
                Statement::Await(inner) => self.continuation(inner),
                Statement::Branch(arms) => self.branch(arms),
                Statement::Record { class, fields } => self.noted(statement).record(class, fields),
                Statement::Consume(at) => self.noted(statement).consume(*at),
                Statement::Request(request) => self.noted(statement).request(request),
                Statement::Cancel(sites) => self.noted(statement).cancel(sites),
                Statement::Resolve(resolve) => self.noted(statement).resolve(resolve),
                Statement::Terminal { name, payload, .. } => {
                    self.noted(statement).terminal(name, payload)
                }
            }
            (self.cancelling, self.cutting) = (None, None);
        }
    }

    /// Begins a statement that holds no other.
    fn noted(&mut self, statement: &Statement) -> &mut Self {
        if let Some(notes) = self.notes.next() {
            (self.place, self.projections) = (notes.place, &notes.projections);
        }
        self.note_faults(statement, self.statements_begun - 1);
        self
    }

    /// A branch has no place of its own, so it takes that of its first statement.
    pub fn look_ahead(&mut self) {
        self.place = self.notes.as_slice().first().map_or(self.place, |notes| notes.place);
    }

    pub fn step(&self, verb: &'static str, handle: Text, is_write: bool) -> Step {
        let (unit, rule) = (self.unit, self.rule.name.clone());
        Step { unit, rule, verb, handle, is_write, place: self.place }
    }

    pub fn touch(&mut self, handle: &Handle) {
        if self.is_judged {
            self.all.flows.surface.entry(handle.name.clone()).or_default().insert(handle.kind);
        }
    }

    pub fn demand(&mut self, verb: &'static str, handle: Text, judged: Node, need: Need) {
        let step = self.step(verb, handle, true);
        self.all.flows.demands.push(Demand { step, judged, need });
    }

    /// The rule reads `inputs`. Gives what stands for them in it.
    pub fn take_in(&mut self, verb: &'static str, shown: Text, inputs: &[Option<Node>]) -> Node {
        let (step, everything) = (self.step(verb, shown, false), self.everything);
        let node = self.graph().add(Part::Step(step), inputs.iter().copied());
        self.graph().feed(everything, [Some(node)]);
        node
    }

    /// Like `take_in`, for what the rule learns only if it looks at an outcome.
    pub fn learn(&mut self, verb: &'static str, shown: Text, inputs: &[Option<Node>]) -> Node {
        let step = self.step(verb, shown, false);
        self.graph().add(Part::SideStep(step), inputs.iter().copied())
    }

    /// The leaf of a handle's own label.
    pub fn label_of(&mut self, handle: &Handle) -> Option<Node> {
        self.touch(handle);
        Some(self.graph().source(SourceKind::Handle, &handle.name))
    }

    pub fn read(&mut self, verb: &'static str, handle: &Handle) -> Option<Node> {
        let label = self.label_of(handle);
        Some(self.take_in(verb, handle.name.clone(), &[label]))
    }

    /// Passes `node` on to the rules that read `shared`.
    pub fn pass_on(&mut self, verb: &'static str, shown: Text, node: Node, shared: &[Shared]) {
        let step = Part::Step(self.step(verb, shown, true));
        self.pass(step, node, shared);
    }

    /// Like `pass_on`, for a trace that a statement leaves in passing.
    pub fn leave(&mut self, verb: &'static str, shown: Text, node: Node, shared: &[Shared]) {
        let step = Part::SideStep(self.step(verb, shown, true));
        self.pass(step, node, shared);
    }

    fn pass(&mut self, step: Part, node: Node, shared: &[Shared]) {
        let step = self.graph().add(step, [Some(node)]);
        for key in shared {
            let target = self.all.shared(key.clone());
            self.graph().feed(target, [Some(step)]);
        }
    }

    pub fn bundle(&self) -> usize {
        self.all.units[self.unit].bundle
    }

    /// A workflow of the same bundle, and the unit of its present version.
    pub fn sibling(&self, name: &str) -> Option<(WorkflowId, usize)> {
        self.all.by_name.get(&(self.bundle(), name)).copied()
    }

    pub fn is_child(&self) -> bool {
        let name = (self.bundle(), &*self.program.workflow);
        self.all.has(Premise::Children) && self.all.children.contains(&name)
    }
}
