//! What matching or querying a kind of fact brings in.

use super::Shared;
use super::fields::Shape;
use super::rule::{Handle, Matched, RuleTracer};
use super::value::Value;
use crate::Premise;
use crate::graph::{Gate, Node, Part};
use crate::order::Consumption;
use whip_core::Text;
use whip_core::catalogue::Kind;
use whip_core::ir::resources::Watched;
use whip_core::ir::{CompareOp, Expr, Type};

const TURNS: &str = "agent.turn";
/// The prefix of `effect.cancelled` and `effect.timed_out`, which any effect can leave.
pub(super) const INTERRUPTIONS: &str = "effect";

/// The text that `condition` needs `subject.field` to be.
fn required<'e>(condition: &'e Expr, subject: &Expr, field: &str) -> Option<&'e str> {
    match condition {
        Expr::And(operands) => operands.iter().find_map(|part| required(part, subject, field)),
        Expr::Compare(CompareOp::Equal, left, right) => match (&**left, &**right) {
            (Expr::Field(holder, name), Expr::Constant(value))
                if **holder == *subject && &**name == field =>
            {
                value.as_str()
            }
            _ => None,
        },
        _ => None,
    }
}

/// Like `required`. A condition that says only this is taken out: it is part of the trigger, as
/// in `when jobs has ready issue`.
fn narrow(conditions: &mut Vec<&Expr>, subject: &Expr, field: &str) -> Option<Text> {
    let mut found = conditions.iter().map(|condition| required(condition, subject, field));
    let at = found.position(|text| text.is_some())?;
    let text = required(conditions[at], subject, field).map(Text::from);
    if matches!(conditions[at], Expr::Compare(..)) {
        conditions.remove(at);
    }
    text
}

impl RuleTracer<'_, '_> {
    pub fn match_facts(&mut self, at: usize, guards: &mut Vec<&Expr>) -> Matched {
        let class = &self.rule.patterns[at].fact;
        let gone = self.gone(class, self.order.before_pattern(self.id, at));
        let gone = self.or_absence(gone);
        // The lines that wait on a channel go to the next instance that starts, and to no later one.
        // A line waits only if no listener was alive when it came.
        if let Some(channel) = class.strip_prefix("message.") {
            let life = [Shared::Start(self.workflow), Shared::Ending(self.workflow, None)];
            let life = life.map(|key| Some(self.all.shared(key)));
            let life = self.graph().add(Part::Plain, life);
            self.demand(
                "takes or leaves the waiting messages of",
                channel.into(),
                life,
                super::Need::Readers,
            );
        }
        self.read_facts("matches", class, &Expr::Fact(at), guards, gone)
    }

    /// `node`, for a reader that can tell when nothing has come of it.
    pub fn or_absence(&mut self, node: Option<Node>) -> Option<Node> {
        self.graph().gate(Gate::Absence, node)
    }

    /// What decides these `done`s of a class, or with `None` any of them.
    pub fn gone(&mut self, class: &Text, some: Option<Vec<Consumption>>) -> Option<Node> {
        let keys = some.map_or(vec![None], |some| some.into_iter().map(Some).collect());
        let node = |key| Some(self.all.shared(Shared::Gone(self.workflow, class.clone(), key)));
        let nodes: Vec<_> = keys.into_iter().map(node).collect();
        self.graph().join(nodes)
    }

    /// `subject` is how `conditions` name the fact.
    pub fn read_facts(
        &mut self,
        verb: &'static str,
        name: &Text,
        subject: &Expr,
        conditions: &mut Vec<&Expr>,
        gone: Option<Node>,
    ) -> Matched {
        let (prefix, workflow) = (name.rsplit_once('.').unwrap_or_default().0, self.workflow);
        let mut trackers = Vec::new();
        if prefix == "tracker.issue" {
            trackers = match narrow(conditions, subject, "queue") {
                Some(tracker) => vec![tracker],
                None => self.program.resources.watched_trackers.iter().cloned().collect(),
            };
        }
        let mut outcomes = None;
        if !prefix.is_empty() && self.all.has(Premise::OutcomeFacts) {
            let agent = (prefix == TURNS).then(|| narrow(conditions, subject, "agent")).flatten();
            outcomes = Some(self.all.shared(match agent {
                Some(agent) => Shared::Turns(workflow, agent),
                None => Shared::Family(workflow, prefix.into()),
            }));
        }
        let handles = self.origins(name, &trackers);
        let shown = handles.first().cloned().unwrap_or(Handle::class(name)).name;
        let mut labels: Vec<_> = handles.iter().map(|handle| self.label_of(handle)).collect();
        labels.push(self.given_with(name));
        let labels = self.graph().join(labels);
        let arrival = labels.filter(|_| !self.order.is_sole_input(name));
        let arrival = self.graph().gate(Gate::Arrival, arrival);
        let [made, filled] = [Shared::Presence, Shared::Content]
            .map(|key| Some(self.all.shared(key(workflow, name.clone()))));
        let status = (!trackers.is_empty()).then(|| self.tested(name, "status")).flatten();
        // To record a guess and count the facts would test every field at once.
        let shape = self.order.can_collide(name).then(|| self.colliding(name));
        let fields = shape.and_then(|shape| self.hand_on(Value { node: None, shape }).node);
        let presence =
            self.take_in(verb, shown.clone(), &[arrival, made, outcomes, gone, fields, status]);
        let retyped = self.retyped(&Type::Class(name.clone()));
        let content = self.take_in(verb, shown, &[labels, filled, outcomes, retyped]);
        if self.is_judged {
            let key = (self.program.workflow.clone(), name.clone());
            self.all.flows.provenance.entry(key).or_default().extend([presence, content]);
        }
        Matched { fact: name.clone(), presence, content, trackers }
    }

    /// The handles whose labels the facts of a class have, whatever the rules do.
    fn origins(&mut self, name: &Text, trackers: &[Text]) -> Vec<Handle> {
        let (program, class) = (self.program, Handle::class(name));
        let (prefix, last) = name.rsplit_once('.').unwrap_or_default();
        let mut handles: Vec<_> =
            trackers.iter().map(|it| Handle::new("tracker", it.clone())).collect();
        if prefix == "message" && program.resources.channels.contains_key(last) {
            handles.push(Handle::new("channel", last));
        } else if &**name == "human.answer.received" {
            handles.push(Handle::human());
        }
        if program.resources.signals.contains(name) {
            handles.push(Handle::new("signal", format!("signal:{name}")));
            handles.extend(self.watched_folders(name));
        }
        let is_input = |ty: &Type| matches!(ty, Type::Class(class) if class == name);
        if self.is_child() && program.inputs.iter().any(|input| is_input(&input.ty)) {
            handles.push(Handle::door(&program.workflow));
        }
        // What is given from outside is trusted only as far as the policy says.
        let is_given = self.order.is_given(name) && self.all.has(Premise::Inputs);
        let is_unlabelled_input = prefix.is_empty() && is_given && handles.is_empty();
        if is_unlabelled_input || self.all.policy.bindings.contains_key(&*class.name) {
            handles.push(class);
        } else if prefix.is_empty() {
            self.touch(&class);
        }
        handles
    }

    /// The readers that a fact from outside has for the classes in it, and for its input's name.
    /// It may have come in any version.
    fn given_with(&mut self, class: &Text) -> Option<Node> {
        self.order.is_given(class).then_some(())?;
        let (ty, units) = (Type::Class(class.clone()), self.all.units);
        let versions = self.all.versions[self.workflow].clone();
        let types = Vec::from_iter(versions.iter().map(|unit| (*unit, &ty)));
        let mut labels = vec![self.held_classes(&types, Some(class))];
        let inputs = versions.iter().flat_map(|unit| &units[*unit].workflow.program.inputs);
        for input in inputs.filter(|input| input.ty == ty) {
            labels.push(self.readers_of(&Handle::new("input", format!("input:{}", input.name))));
        }
        self.graph().join(labels)
    }

    /// An input that is no fact. In a child it comes through the door, as one of a class does.
    pub fn read_input(&mut self, name: &Text) -> Value {
        let (program, own) = (self.program, Handle::new("input", format!("input:{name}")));
        let is_labelled = self.all.policy.bindings.contains_key(&*own.name);
        let door = self.is_child().then(|| Handle::door(&program.workflow));
        let is_own = is_labelled || door.is_none() && self.all.has(Premise::Inputs);
        let handles = door.into_iter().chain(is_own.then_some(own));
        let mut read: Vec<_> = handles.map(|handle| self.read("reads", &handle)).collect();
        let declared = program.inputs.iter().find(|input| input.name == *name);
        read.push(declared.and_then(|input| self.retyped(&input.ty)));
        // A revision may give the value another class of the same shape.
        let (units, mut types) = (self.all.units, Vec::new());
        for unit in &self.all.versions[self.workflow] {
            let inputs = units[*unit].workflow.program.inputs.iter();
            types.extend(inputs.filter(|it| it.name == *name).map(|it| (*unit, &it.ty)));
        }
        read.push(self.held_classes(&types, None));
        let shape = declared.map(|input| Shape::of(self.unit, &input.ty)).unwrap_or_default();
        Value { node: self.graph().join(read), shape }
    }

    /// A `source` needs no store to read a file. Its signal is no better than that file.
    fn watched_folders(&self, signal: &Text) -> Vec<Handle> {
        let mut handles = Vec::new();
        for (name, source) in &self.program.resources.sources {
            let reads_files = !matches!(source.watches, Watched::Clock { .. });
            if source.signal == *signal && reads_files && self.all.has(Premise::Folders) {
                let folders = self.all.folders.of_source(&source.watches);
                // A grant on the source labels a place, and says nothing of any other.
                let mut own = format!("source:{name}");
                if self.all.policy.bindings.contains_key(&own) {
                    own += ":elsewhere";
                }
                let unlabelled = Handle::new("source", own);
                handles
                    .extend(self.all.folders.source_strays(&source.watches).then_some(unlabelled));
                handles.extend(folders.into_iter().map(Handle::folder));
            }
        }
        handles
    }

    /// An `effect kind` query.
    pub fn read_effects(&mut self, kind: &Text) -> Option<Node> {
        self.all.has(Premise::OutcomeFacts).then_some(())?;
        let effects = self.all.shared(Shared::Effects(self.workflow, kind.clone()));
        let is_answer = Kind::of(kind, None) == Some(Kind::Answer);
        let human = is_answer.then(|| self.label_of(&Handle::human())).flatten();
        Some(self.take_in("queries", format!("effect:{kind}").into(), &[Some(effects), human]))
    }
}
