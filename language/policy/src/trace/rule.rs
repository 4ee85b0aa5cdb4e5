//! One rule: its triggers, its guards and its statements.

use super::control::{Frame, FrameId};
use super::site::SiteFlow;
use super::value::Awaited;
use super::{Demand, Need, Shared, Tracer};
use crate::Premise;
use crate::graph::{Graph, Node, Part, SourceKind, Step};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::notes::{Place, StatementNotes};
use whip_core::ir::{BlockId, Expr, Program, Statement};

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

    pub fn human() -> Self {
        Self::new("human", "human")
    }
}

/// What a pattern matched.
pub(super) struct Matched {
    pub fact: Text,
    pub node: Option<Node>,
    pub trackers: Vec<Text>,
}

pub(super) struct RuleTracer<'t, 'a> {
    pub all: &'t mut Tracer<'a>,
    pub unit: usize,
    pub program: &'a Program,
    name: Text,
    pub is_judged: bool,
    /// Every source of the rule, each of which is taken to flow to each of its sinks.
    pub sources: Node,
    /// Those, and the fields that count only where they are fed.
    pub everything: Node,
    pub matched: Vec<Matched>,
    pub guards: Option<Node>,
    pub sites: Vec<SiteFlow>,
    pub blocks: HashMap<BlockId, Awaited<'a>>,
    /// The classes of the enclosing queries' rows, the outermost first, with what they depend on.
    pub rows: Vec<(Text, Option<Node>)>,
    pub frames: Vec<Frame>,
    pub frame: FrameId,
    pub providers: BTreeSet<Text>,
    notes: std::slice::Iter<'a, StatementNotes>,
    pub place: Place,
    /// Those of the present statement.
    pub projections: &'a [Arc<[Expr]>],
    /// A labelled field counts only where its value goes.
    pub is_projecting: bool,
    pub is_in_guard: bool,
    /// While a request is traced, what decides that it is cancelled.
    pub cancelling: Option<Node>,
}

impl<'t, 'a> RuleTracer<'t, 'a> {
    pub fn trace(all: &'t mut Tracer<'a>, unit: usize, position: usize, is_judged: bool) {
        let workflow = all.workflows[unit];
        let (rule, notes) = (&workflow.program.rules[position], workflow.notes.rules.get(position));
        let sources = all.flows.graph.empty();
        let everything = all.flows.graph.add(Part::Plain, [Some(sources)]);
        let head = notes.map(|notes| notes.name).unwrap_or_default();
        let mut this = Self {
            all,
            unit,
            program: &workflow.program,
            name: rule.name.clone(),
            is_judged,
            sources,
            everything,
            matched: Vec::new(),
            guards: None,
            sites: Vec::new(),
            blocks: HashMap::new(),
            rows: Vec::new(),
            frames: vec![Frame::default()],
            frame: 0,
            providers: BTreeSet::new(),
            notes: notes.map(|notes| notes.statements.iter()).unwrap_or_default(),
            place: head,
            projections: &[],
            // A stored version has lost the notes that tell a redaction from a named field.
            is_projecting: !is_judged,
            is_in_guard: true,
            cancelling: None,
        };
        let mut guards: Vec<&Expr> = rule.guards.iter().collect();
        for (at, pattern) in rule.patterns.iter().enumerate() {
            this.place = notes.and_then(|notes| notes.patterns.get(at)).copied().unwrap_or(head);
            let matched = this.match_facts(&pattern.fact, at, &mut guards);
            this.matched.push(matched);
        }
        this.place = head;
        let guards: Vec<_> = guards.into_iter().map(|guard| this.whole(guard).node).collect();
        (this.guards, this.is_in_guard) = (this.graph().join(guards), false);
        this.sites = rule.requests().map(|request| this.site(request)).collect();
        this.block(&rule.body);
        this.place = head;
        this.demand("runs for", "the principal".into(), everything, Need::Ceiling);
    }

    pub fn graph(&mut self) -> &mut Graph {
        &mut self.all.flows.graph
    }

    pub fn block(&mut self, statements: &'a [Statement]) {
        for statement in statements {
            self.projections = &[];
            match statement {
                Statement::Await(inner) => self.continuation(inner),
                Statement::Branch(arms) => self.branch(arms),
                Statement::Record { class, fields } => self.noted().record(class, fields),
                Statement::Consume(_) => _ = self.noted(),
                Statement::Request(request) => self.noted().request(request),
                Statement::Cancel(sites) => self.noted().cancel(sites),
                Statement::Resolve(resolve) => self.noted().resolve(resolve),
                Statement::Terminal { name, payload, .. } => self.noted().terminal(name, payload),
            }
        }
        if self.frame == 0 {
            self.settle_scopes();
        }
    }

    /// Moves on to the notes of the next statement.
    fn noted(&mut self) -> &mut Self {
        if let Some(notes) = self.notes.next() {
            (self.place, self.projections) = (notes.place, &notes.projections);
        }
        self
    }

    /// A branch has no place of its own, so it takes that of its first statement.
    pub fn look_ahead(&mut self) {
        self.place = self.notes.as_slice().first().map_or(self.place, |notes| notes.place);
    }

    pub fn step(&self, verb: &'static str, handle: Text, is_write: bool) -> Step {
        Step { unit: self.unit, rule: self.name.clone(), verb, handle, is_write, place: self.place }
    }

    pub fn touch(&mut self, handle: &Handle) {
        if self.is_judged {
            self.all.flows.surface.entry(handle.name.clone()).or_default().insert(handle.kind);
        }
    }

    pub fn demand(&mut self, verb: &'static str, handle: Text, judged: Node, need: Need) {
        if self.is_judged {
            let step = self.step(verb, handle, true);
            self.all.flows.demands.push(Demand { step, judged, need });
        }
    }

    /// Makes `inputs` sources of the rule, and gives what stands for them in it.
    pub fn take_in(&mut self, verb: &'static str, shown: Text, inputs: &[Option<Node>]) -> Node {
        let (step, sources) = (self.step(verb, shown, false), self.sources);
        let node = self.graph().add(Part::Step(step), inputs.iter().copied());
        self.graph().feed(sources, [Some(node)]);
        node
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
        let step = self.graph().add(step, [Some(node)]);
        for key in shared {
            let target = self.all.shared(key.clone());
            self.graph().feed(target, [Some(step)]);
        }
    }

    pub fn workflow(&self) -> Text {
        self.program.workflow.clone()
    }

    pub fn is_child(&self) -> bool {
        self.all.has(Premise::Children) && self.all.children.contains(&*self.program.workflow)
    }
}
