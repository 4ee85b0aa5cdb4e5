//! Field labels: which records a value may hold, and which of their fields an expression reads.

use super::rule::{Handle, RuleTracer};
use super::value::Value;
use crate::graph::{Node, Part, SourceKind, Step};
use crate::{Policy, Premise};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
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

/// Whether it is a union in which a value's fields choose the member.
fn is_contested(ty: &Type) -> bool {
    use Type::{Array, Class, Enum, Json, Map};
    let has_parts = |ty: &&Type| matches!(ty, Class(_) | Enum(_) | Map(_) | Array(_) | Json);
    members(ty).into_iter().filter(has_parts).count() > 1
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

/// Whether two versions give a field somewhere in a type different types or conditions.
fn is_retyped(ty: &Type, one: &Program, other: &Program) -> bool {
    fields_within(one, ty).into_iter().any(|(owner, field)| {
        let types = [Type::Class(owner.clone()), Type::Enum(owner.clone())];
        let mut others = types.iter().flat_map(|ty| fields_of(other, ty));
        others.any(|(_, it)| it.name == field.name && (it.ty != field.ty || it.when != field.when))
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

    /// The types that it must have one of. A part of what the rule put together may also be a
    /// constant or a computed value, whose type is not noted.
    fn certain(&self) -> &[Typed] {
        if self.nested.is_empty() { &self.own } else { &[] }
    }

    pub fn is_int(&self) -> bool {
        matches!(self.certain(), [(_, Type::Int)])
    }

    /// The names that it can be, if its type lists them.
    pub fn literals(&self) -> Option<BTreeSet<&Text>> {
        let all =
            self.certain().iter().flat_map(|(_, ty)| members(ty)).filter(|ty| **ty != Type::Null);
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
    /// `declarer` is the unit whose class has the field.
    fn read_field(&mut self, verb: &'static str, address: &Text, declarer: usize) -> Option<Node> {
        self.touch(&Handle::new("field", address.clone()));
        let (kind, verb) = if self.is_projecting {
            (SourceKind::KeptField, "keeps")
        } else {
            (SourceKind::Field, verb)
        };
        let mut label = self.graph().source(kind, address);
        // What an earlier version finds in a later one's field is the later one's doing.
        if !self.is_judged && self.all.units[declarer].is_judged {
            let step = self.step("can meet the new version's", address.clone(), false);
            let step = Step { unit: declarer, place: <_>::default(), ..step };
            label = self.graph().add(Part::SideStep(step), [Some(label)]);
        }
        Some(self.take_in(verb, address.clone(), &[Some(label)]))
    }

    /// An open firing's query sees the facts that later versions make.
    pub fn row_shape(&self, class: &Text) -> Shape {
        let (ty, mut shape) = (Type::Class(class.clone()), Shape::default());
        let others = self.all.versions[self.workflow].iter().filter(|unit| {
            let other = &self.all.units[**unit].workflow.program;
            !self.is_in_guard && fields_within(other, &ty) != fields_within(self.program, &ty)
        });
        [self.unit].iter().chain(others).for_each(|unit| shape.add(Shape::of(*unit, &ty)));
        shape
    }

    /// The labelled fields that choose a union's member. The member decides the form of every part.
    fn choosers(&mut self, shape: &Shape) -> Option<Node> {
        self.all.has(Premise::UnionMembers).then_some(())?;
        let own = shape.own.iter().filter(|(_, ty)| is_contested(ty)).cloned().collect();
        self.hand_on(Value { node: None, shape: Shape { own, nested: Vec::new() } }).node
    }

    /// The length of a record is the number of its fields that are not null.
    pub fn length(&mut self, Value { node, shape }: Value) -> Value {
        let mut records = Shape::default();
        for (unit, ty) in shape.own.iter().filter(|_| self.all.has(Premise::KeyCounts)) {
            let has_fields = |ty: &&Type| matches!(ty, Type::Class(_) | Type::Enum(_));
            let classes = members(ty).into_iter().filter(has_fields);
            classes.for_each(|class| records.add(Shape::of(*unit, class)));
        }
        self.hand_on(Value { node, shape: records })
    }

    pub fn field(&mut self, holder: Value, name: &Text) -> Value {
        let mut shape = holder.shape.any_part();
        let mut nodes = vec![holder.node, self.choosers(&holder.shape)];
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
                        nodes.extend(
                            address.map(|address| self.read_field("names", &address, *unit)),
                        );
                    }
                }
            }
        }
        Value { node: self.graph().join(nodes), shape }
    }

    /// The labelled fields that a value of this type had in a version that typed it otherwise.
    pub fn retyped(&mut self, ty: &Type) -> Option<Node> {
        let mut shape = Shape::default();
        // The first is the present version, whose facts no earlier pattern matches.
        for unit in self.all.versions[self.workflow][1..].iter().filter(|it| **it != self.unit) {
            if is_retyped(ty, &self.all.units[*unit].workflow.program, self.program) {
                shape.add(Shape::of(*unit, ty));
            }
        }
        self.hand_on(Value { node: None, shape }).node
    }

    /// The readers of each class at any depth of what comes from outside, but for its `own`.
    pub fn held_classes(&mut self, types: &[(usize, &Type)], own: Option<&Text>) -> Option<Node> {
        self.all.has(Premise::HeldClasses).then_some(())?;
        let mut classes = BTreeSet::new();
        for (unit, ty) in types {
            let fields = fields_within(&self.all.units[*unit].workflow.program, ty);
            for part in fields.iter().map(|(_, it)| &it.ty).chain([*ty]).flat_map(leaves) {
                if let Type::Class(name) = part {
                    classes.insert(name.clone());
                }
            }
        }
        let others = classes.iter().filter(|name| Some(*name) != own);
        let labels: Vec<_> = others.map(|name| self.readers_of(&Handle::class(name))).collect();
        self.graph().join(labels)
    }

    /// A handle's readers without its vouchers, if the policy gives it any.
    pub fn readers_of(&mut self, handle: &Handle) -> Option<Node> {
        (!self.all.policy.label(&handle.name).readers.is_empty()).then_some(())?;
        self.touch(handle);
        let label = self.graph().source(SourceKind::Observed, &handle.name);
        Some(self.take_in("takes a value of", handle.name.clone(), &[Some(label)]))
    }

    /// The label of a field that the runtime itself tests.
    pub fn tested(&mut self, class: &str, field: &str) -> Option<Node> {
        let address = self.all.fields.address(class, field)?;
        self.read_field("has the runtime test", &address, self.unit)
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
        let choosers = self.choosers(&map.shape);
        let node = self.graph().join([map.node, choosers]);
        Value { shape, ..self.hand_on(Value { shape: records, node }) }
    }

    /// Reads every labelled field that the value holds.
    pub fn hand_on(&mut self, Value { node, shape }: Value) -> Value {
        let mut addresses = BTreeMap::new();
        if !self.all.fields.labelled.is_empty() {
            for typed in shape.own.into_iter().chain(shape.nested) {
                let (unit, program) = (typed.0, &self.all.units[typed.0].workflow.program);
                for address in self.all.fields.within(program, typed) {
                    addresses.entry(address.clone()).or_insert(unit);
                }
            }
        }
        let read =
            addresses.iter().map(|(address, unit)| self.read_field("hands on", address, *unit));
        let nodes: Vec<_> = read.chain([node]).collect();
        Value::of(self.graph().join(nodes))
    }
}
