//! What matching or querying a kind of fact brings in.

use super::Shared;
use super::fields::Shape;
use super::rule::{Handle, Matched, RuleTracer};
use super::value::Value;
use crate::Premise;
use crate::graph::{Node, SourceKind};
use std::path::{Component, Path};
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

/// Whether a path or a glob is in the folder `root`, as far as their spelling shows.
pub(crate) fn lies_within(path: &str, root: &str) -> bool {
    let parts = |text| {
        let mut parts = Vec::new();
        for part in Path::new(text).components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir if matches!(parts.last(), Some(Component::Normal(_))) => {
                    parts.pop();
                }
                other => parts.push(other),
            }
        }
        parts
    };
    let (path, root) = (parts(path), parts(root));
    let leaves = |part: &Component| !matches!(part, Component::Normal(_));
    path.starts_with(&root) && !path.get(root.len()).is_some_and(leaves)
}

impl RuleTracer<'_, '_> {
    pub fn match_facts(&mut self, name: &Text, at: usize, guards: &mut Vec<&Expr>) -> Matched {
        self.read_facts("matches", name, &Expr::Fact(at), guards)
    }

    /// `subject` is how `conditions` name the fact.
    pub fn read_facts(
        &mut self,
        verb: &'static str,
        name: &Text,
        subject: &Expr,
        conditions: &mut Vec<&Expr>,
    ) -> Matched {
        let (resources, workflow) = (&self.program.resources, self.workflow());
        let (prefix, last) = name.rsplit_once('.').unwrap_or_default();
        let (mut handles, mut trackers, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
        if prefix == "tracker.issue" {
            trackers = match narrow(conditions, subject, "queue") {
                Some(tracker) => vec![tracker],
                None => resources.watched_trackers.iter().cloned().collect(),
            };
            handles.extend(trackers.iter().map(|name| Handle::new("tracker", name.clone())));
        } else if prefix == "message" && resources.channels.contains_key(last) {
            handles.push(Handle::new("channel", last));
        } else if &**name == "human.answer.received" {
            handles.push(Handle::human());
        }
        if resources.signals.contains(name) {
            handles.push(Handle::new("signal", format!("signal:{name}")));
            inputs.push(Some(self.all.shared(Shared::Signal(name.clone()))));
            inputs.extend(self.observed_stores(name));
        }
        if !prefix.is_empty() && self.all.has(Premise::OutcomeFacts) {
            let agent = (prefix == TURNS).then(|| narrow(conditions, subject, "agent")).flatten();
            inputs.push(Some(self.all.shared(match agent {
                Some(agent) => Shared::Turns(workflow.clone(), agent),
                None => Shared::Family(workflow.clone(), prefix.into()),
            })));
        }
        let class = Handle::class(name);
        let shown = if let [only] = handles.as_slice() { &only.name } else { &class.name }.clone();
        if self.all.policy.bindings.contains_key(&*class.name) {
            handles.push(class);
        } else if prefix.is_empty() {
            self.touch(&class);
        }
        let is_input = |ty: &Type| matches!(ty, Type::Class(class) if class == name);
        if self.is_child() && self.program.inputs.iter().any(|input| is_input(&input.ty)) {
            handles.push(Handle::door(&workflow));
        }
        inputs.push(Some(self.all.shared(Shared::Class(workflow.clone(), name.clone()))));
        inputs.extend(handles.iter().map(|handle| self.label_of(handle)).collect::<Vec<_>>());
        let node = self.take_in(verb, shown, &inputs);
        if self.is_judged {
            self.all.flows.provenance.entry((workflow, name.clone())).or_default().push(node);
        }
        Matched { fact: name.clone(), node: Some(node), trackers }
    }

    /// An input that is no fact. It comes through a child's door, as one of a class does.
    pub fn read_input(&mut self, name: &Text) -> Value {
        let door = self.is_child().then(|| Handle::door(&self.workflow()));
        let label = door.and_then(|door| self.label_of(&door));
        let node = self.take_in("reads", format!("input:{name}").into(), &[label]);
        let mut declared = self.program.inputs.iter().filter(|input| input.name == *name);
        let shape = declared.next().map(|input| Shape::of(self.unit, &input.ty));
        Value { shape: shape.unwrap_or_default(), ..Value::opaque(Some(node)) }
    }

    /// A `source` needs no store to read a file, so it could go round the label of one.
    fn observed_stores(&mut self, signal: &Text) -> Vec<Option<Node>> {
        let resources = &self.program.resources;
        let sources = resources.sources.values().filter(|source| source.signal == *signal);
        let paths = sources.filter_map(|source| match &source.watches {
            Watched::Lines { path, .. } | Watched::Files { glob: path, .. } => Some(path),
            Watched::Clock { .. } => None,
        });
        let stores = paths.flat_map(|path| {
            resources.file_stores.iter().filter(|(_, store)| lies_within(path, &store.root))
        });
        stores.map(|(name, _)| Some(self.graph().source(SourceKind::Observed, name))).collect()
    }

    /// An `effect kind` query.
    pub fn read_effects(&mut self, kind: &Text) -> Option<Node> {
        self.all.has(Premise::OutcomeFacts).then_some(())?;
        let effects = self.all.shared(Shared::Effects(self.workflow(), kind.clone()));
        let is_answer = Kind::of(kind, None) == Some(Kind::Answer);
        let human = is_answer.then(|| self.label_of(&Handle::human())).flatten();
        Some(self.take_in("queries", format!("effect:{kind}").into(), &[Some(effects), human]))
    }
}
