//! Field labels: which records a value may hold, and which of their fields an expression reads.

use super::rule::RuleTracer;
use super::value::Value;
use crate::graph::{Node, SourceKind};
use crate::{Policy, Premise};
use std::collections::{BTreeSet, HashMap, HashSet};
use whip_core::Text;
use whip_core::ir::{Field, Program, Type};

/// A type, and the workflow whose names it uses.
type Typed = (usize, Type);

#[derive(Clone, Default)]
pub(super) struct Shape {
    /// The types that the value may have.
    own: Vec<Typed>,
    /// Those of values somewhere inside an object or array that the rule put together.
    nested: Vec<Typed>,
}

fn unite(known: &mut Vec<Typed>, more: impl IntoIterator<Item = Typed>) {
    for typed in more {
        if !known.contains(&typed) {
            known.push(typed);
        }
    }
}

fn members(ty: &Type) -> Vec<&Type> {
    if let Type::Union(all) = ty { all.iter().flat_map(members).collect() } else { vec![ty] }
}

/// The fields of a class, or of any variant of an enum.
fn fields_of<'p>(program: &'p Program, ty: &'p Type) -> Vec<(&'p Text, &'p Field)> {
    match ty {
        Type::Class(name) => {
            let fields = program.classes.get(name).into_iter().flat_map(|class| &class.fields);
            fields.map(|field| (name, field)).collect()
        }
        Type::Enum(name) => {
            let variants = program.enums.get(name).into_iter().flatten();
            let fields = variants.flat_map(|variant| variant.fields.iter().flatten());
            fields.map(|field| (name, field)).collect()
        }
        _ => Vec::new(),
    }
}

/// The name by which a policy knows a class. The runtime's facts have those of their types.
pub(crate) fn labelled_as(class: &str) -> &str {
    match class.rsplit_once('.') {
        Some(("message", _)) => "Message",
        Some(("tracker.issue", _)) => "WorkItem",
        _ => class,
    }
}

/// Whether two versions give a field somewhere in a type different types.
fn is_retyped(ty: &Type, one: &Program, other: &Program) -> bool {
    let (mut pending, mut seen) = (vec![ty], HashSet::new());
    while let Some(ty) = pending.pop() {
        match ty {
            Type::Array(item) | Type::Map(item) => pending.push(item),
            Type::Union(all) => pending.extend(all),
            _ if !seen.insert(ty) => {}
            _ => {
                let others = fields_of(other, ty);
                for (_, field) in fields_of(one, ty) {
                    if others.iter().any(|(_, it)| it.name == field.name && it.ty != field.ty) {
                        return true;
                    }
                    pending.push(&field.ty);
                }
            }
        }
    }
    false
}

impl Shape {
    pub fn of(unit: usize, ty: &Type) -> Self {
        Self { own: vec![(unit, ty.clone())], nested: Vec::new() }
    }

    pub fn add(&mut self, other: Self) {
        unite(&mut self.own, other.own);
        unite(&mut self.nested, other.nested);
    }

    pub fn nest(&mut self, part: Self) {
        unite(&mut self.nested, part.own.into_iter().chain(part.nested));
    }

    /// What is known of any part of the value, before its own types are looked at.
    fn any_part(&self) -> Self {
        Self { own: self.nested.clone(), nested: self.nested.clone() }
    }

    /// The names that it can be, if its type lists them.
    pub fn literals(&self) -> Option<BTreeSet<&Text>> {
        let all = self.own.iter().flat_map(|(_, ty)| members(ty)).filter(|ty| **ty != Type::Null);
        let names = all.map(|ty| if let Type::Literal(name) = ty { Some(name) } else { None });
        names.collect::<Option<BTreeSet<_>>>().filter(|names| !names.is_empty())
    }
}

pub(super) struct LabelledFields<'a> {
    /// Each as its class and its name.
    labelled: HashSet<(&'a str, &'a str)>,
    /// The addresses of those at any depth of a type.
    within: HashMap<Typed, BTreeSet<Text>>,
}

impl<'a> LabelledFields<'a> {
    pub fn of(policy: &'a Policy, without: Option<Premise>) -> Self {
        let secret = policy.resources.iter().filter(|(_, it)| !it.label.readers.is_empty());
        let labelled = secret.filter_map(|(address, _)| address.rsplit_once('.'));
        let labelled = labelled.filter(|_| without != Some(Premise::FieldLabels)).collect();
        Self { labelled, within: HashMap::new() }
    }

    fn address(&self, class: &str, field: &str) -> Option<Text> {
        let class = labelled_as(class);
        self.labelled.contains(&(class, field)).then(|| format!("{class}.{field}").into())
    }

    fn within(&mut self, program: &Program, typed: Typed) -> &BTreeSet<Text> {
        if !self.within.contains_key(&typed) {
            let (mut found, mut seen) = (BTreeSet::new(), HashSet::new());
            let mut pending = vec![&typed.1];
            while let Some(ty) = pending.pop() {
                match ty {
                    Type::Array(item) | Type::Map(item) => pending.push(item),
                    Type::Union(all) => pending.extend(all),
                    _ if !seen.insert(ty) => {}
                    _ => {
                        for (owner, field) in fields_of(program, ty) {
                            found.extend(self.address(owner, &field.name));
                            pending.push(&field.ty);
                        }
                    }
                }
            }
            self.within.insert(typed.clone(), found);
        }
        &self.within[&typed]
    }
}

impl RuleTracer<'_, '_> {
    fn read_field(&mut self, verb: &'static str, address: &Text) -> Option<Node> {
        self.touch(&super::rule::Handle::new("field", address.clone()));
        let (kind, verb) = if self.is_projecting {
            (SourceKind::KeptField, "keeps")
        } else {
            (SourceKind::Field, verb)
        };
        let label = self.graph().source(kind, address);
        Some(self.take_in(verb, address.clone(), &[Some(label)]))
    }

    pub fn field(&mut self, holder: Value, name: &Text) -> Value {
        let (mut shape, mut nodes) = (holder.shape.any_part(), vec![holder.node]);
        for (unit, ty) in &holder.shape.own {
            let program = &self.all.units[*unit].workflow.program;
            for member in members(ty) {
                if let Type::Map(item) = member {
                    shape.add(Shape::of(*unit, item));
                }
                let fields = fields_of(program, member);
                for (owner, field) in fields.into_iter().filter(|(_, field)| field.name == *name) {
                    shape.add(Shape::of(*unit, &field.ty));
                    // A conditional field is there only for one value of its tag.
                    for name in [name].into_iter().chain(field.when.as_ref().map(|it| &it.field)) {
                        let address = self.all.fields.address(owner, name);
                        nodes.extend(address.map(|address| self.read_field("names", &address)));
                    }
                }
            }
        }
        Value { node: self.graph().join(nodes), shape }
    }

    /// The labelled fields that a value of this type had in a version that typed it otherwise.
    pub fn retyped(&mut self, ty: &Type) -> Option<Node> {
        let mut shape = Shape::default();
        for unit in self.all.versions[self.workflow].iter().filter(|it| **it != self.unit) {
            if is_retyped(ty, &self.all.units[*unit].workflow.program, self.program) {
                shape.add(Shape::of(*unit, ty));
            }
        }
        self.hand_on(Value { node: None, shape }).node
    }

    /// The label of a class's `@key`, which decides which rows of an import are kept.
    pub fn key_of(&mut self, class: &Text) -> Option<Node> {
        let key = self.program.classes.get(class)?.fields.iter().find(|field| field.key)?;
        let address = self.all.fields.address(class, &key.name)?;
        self.read_field("compares", &address)
    }

    /// The labelled fields in a shape, for what holds them whether or not the rule looks.
    pub fn fields_within(&mut self, shape: Shape) -> Option<Node> {
        let unread = self.graph().empty();
        let everything = std::mem::replace(&mut self.everything, unread);
        let fields = self.hand_on(Value { shape, node: None }).node;
        self.everything = everything;
        fields
    }

    /// `map[key]`. Anything but a map could give any of its fields.
    pub fn item(&mut self, map: Value) -> Value {
        let (mut shape, mut records) = (map.shape.any_part(), Shape::default());
        for (unit, ty) in &map.shape.own {
            for member in members(ty) {
                match member {
                    Type::Map(item) => shape.add(Shape::of(*unit, item)),
                    other => records.add(Shape::of(*unit, other)),
                }
            }
        }
        Value { shape, ..self.hand_on(Value { shape: records, ..map }) }
    }

    /// Reads every labelled field that the value holds.
    pub fn hand_on(&mut self, Value { node, shape }: Value) -> Value {
        let mut addresses = BTreeSet::new();
        if !self.all.fields.labelled.is_empty() {
            for typed in shape.own.into_iter().chain(shape.nested) {
                let program = &self.all.units[typed.0].workflow.program;
                addresses.extend(self.all.fields.within(program, typed).iter().cloned());
            }
        }
        let read = addresses.iter().map(|address| self.read_field("hands on", address));
        let nodes: Vec<_> = read.chain([node]).collect();
        Value::of(self.graph().join(nodes))
    }
}
