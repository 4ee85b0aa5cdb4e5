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

/// What a type is made of, short of the fields of classes and enums.
fn leaves(ty: &Type) -> Vec<&Type> {
    match ty {
        Type::Array(item) | Type::Map(item) => leaves(item),
        Type::Union(all) => all.iter().flat_map(leaves).collect(),
        _ => vec![ty],
    }
}

/// The fields at any depth of a type.
fn fields_within<'p>(program: &'p Program, ty: &'p Type) -> Vec<(&'p Text, &'p Field)> {
    let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), leaves(ty));
    while let Some(ty) = pending.pop() {
        if seen.insert(ty) {
            let fields = fields_of(program, ty);
            pending.extend(fields.iter().flat_map(|(_, field)| leaves(&field.ty)));
            found.extend(fields);
        }
    }
    found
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
    fields_within(one, ty).into_iter().any(|(owner, field)| {
        let types = [Type::Class(owner.clone()), Type::Enum(owner.clone())];
        let mut others = types.iter().flat_map(|ty| fields_of(other, ty));
        others.any(|(_, it)| it.name == field.name && it.ty != field.ty)
    })
}

impl Policy {
    /// Whether a value of this type holds a field that has readers.
    pub fn labels_a_field_of(&self, program: &Program, ty: &Type) -> bool {
        !LabelledFields::of(self, None).within(program, (0, ty.clone())).is_empty()
    }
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

    pub fn is_int(&self) -> bool {
        matches!(*self.own, [(_, Type::Int)])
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
            let fields = fields_within(program, &typed.1).into_iter();
            let found =
                fields.filter_map(|(owner, field)| self.address(owner, &field.name)).collect();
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

    /// The label of a field that the runtime itself tests.
    pub fn tested(&mut self, class: &str, field: &str) -> Option<Node> {
        let address = self.all.fields.address(class, field)?;
        self.read_field("has the runtime test", &address)
    }

    /// The label of a class's `@key`, which decides which rows of an import are kept.
    pub fn key_of(&mut self, class: &Text) -> Option<Node> {
        let key = self.program.classes.get(class)?.fields.iter().find(|field| field.key)?;
        self.tested(class, &key.name)
    }

    /// The labelled fields in a type that take only some words. Whether a result fits tests those.
    pub fn listed_within(&mut self, ty: &Type) -> Option<Node> {
        let mut tested = Vec::new();
        if self.all.fields.within(self.program, (self.unit, ty.clone())).is_empty() {
            return None;
        }
        for (owner, field) in fields_within(self.program, ty) {
            let is_listed = |ty: &Type| matches!(ty, Type::Literal(_) | Type::Enum(_));
            let inner = fields_within(self.program, &field.ty).into_iter().map(|(_, it)| &it.ty);
            if [&field.ty].into_iter().chain(inner).flat_map(leaves).any(is_listed) {
                tested.push(self.tested(owner, &field.name));
            }
        }
        self.graph().join(tested)
    }

    /// The labelled fields in a shape, for what holds them whether or not the rule looks.
    pub fn held_fields(&mut self, shape: Shape) -> Option<Node> {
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
