//! Changes the type of a program's keys.
//!
//! A *key* is an int or string field that is tested for equality, or ordered against another field.
//! It changes together with the fields that it is compared with or copied to, and every other value
//! that meets one of those is encoded: the int 7 as `"k7"` or 7.5, and the string `"user7"` as 7 or 7.5.

use super::syntax::{alias, child, edited, is_operator, items, name, span, text, within};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::slice::from_ref;
use whip_compiler::Parsed;

#[derive(Clone, Copy, PartialEq)]
pub enum KeyType {
    Int,
    String,
    Float,
}

impl KeyType {
    pub const ALL: [Self; 3] = [Self::Int, Self::String, Self::Float];

    pub fn name(self) -> &'static str {
        match self {
            Self::Int => "int",
            Self::String => "string",
            Self::Float => "float",
        }
    }
}

/// A class, and a field of it.
type Field<'t> = (&'t str, &'t str);

type Edits = Vec<(Range<usize>, String)>;

/// A side of a comparison, or the value of an assignment.
#[derive(Clone, Copy)]
struct Operand<'t> {
    nodes: &'t [Parsed],
    /// The field, if it is no more than a read of one.
    field: Option<Field<'t>>,
}

#[derive(Clone, Copy)]
enum Meeting<'t> {
    Equality,
    Order,
    /// The value goes into the field, in this `record`, or in a table.
    Assignment(Option<&'t Parsed>),
}

/// How a program uses its fields.
#[derive(Default)]
struct Uses<'t> {
    source: &'t str,
    types: BTreeMap<Field<'t>, &'t Parsed>,
    /// The classes of the rule's names, during the walk. That of a query's row is under "".
    scope: BTreeMap<&'t str, &'t str>,
    meetings: Vec<(Field<'t>, Meeting<'t>, Operand<'t>)>,
    reads: Vec<(Field<'t>, Range<usize>)>,
    /// Where each read starts that is a whole operand.
    whole: BTreeSet<usize>,
    /// The span of each `done x -> record`'s arrow, by where the record starts.
    arrows: BTreeMap<usize, Range<usize>>,
}

/// The source with each key that can be so made of this type. The error says why none can.
pub fn retyped(source: &str, to: KeyType) -> Result<String, String> {
    let items = items(source);
    let mut uses = Uses { source, ..Uses::default() };
    items.iter().for_each(|item| uses.walk(item, None));
    let (mut keys, mut obstacles) = (BTreeSet::new(), BTreeSet::new());
    for (field, meeting, other) in &uses.meetings {
        let is_key =
            matches!((meeting, other.field), (Meeting::Equality, _) | (Meeting::Order, Some(_)));
        let from = uses.type_of(*field);
        if is_key && ["int", "string"].contains(&from) && from != to.name() && !keys.contains(field)
        {
            let linked = uses.linked(*field);
            match linked.iter().find_map(|it| uses.obstacle(*it, &linked, from, to)) {
                Some(obstacle) => _ = obstacles.insert(obstacle),
                None => keys.extend(linked),
            }
        }
    }
    if keys.is_empty() {
        let why = Vec::from_iter(obstacles).join("; ");
        let why = if why.is_empty() { "it has none of another type" } else { &why };
        return Err(format!("no key can change: {why}"));
    }
    Ok(uses.rewritten(&keys, to))
}

impl<'t> Uses<'t> {
    fn walk(&mut self, node: &'t Parsed, mut record: Option<&'t Parsed>) {
        let (source, named) = (self.source, name(self.source, node));
        match &*node.rule {
            "class" => {
                for field in within(&node.children, "field") {
                    self.types
                        .extend(child(field, "ty").map(|it| ((named, name(source, field)), it)));
                }
            }
            "rule_item" => {
                let class =
                    |it: &'t Parsed| Some((alias(source, it)?, name(source, &it.children[0])));
                self.scope =
                    within(&node.children, "clause").into_iter().filter_map(class).collect();
            }
            "query" => {
                let outer = self.scope.clone();
                self.scope.insert("", text(source, &node.children[0]));
                node.children[1..].iter().for_each(|it| self.walk(it, record));
                self.scope = outer;
                return;
            }
            "record" | "table" => {
                record = (node.rule == "record").then_some(node);
                let class = node.children.iter().rfind(|it| it.rule == "name");
                let class = class.map_or("", |it| text(source, it));
                for assignment in within(&node.children, "assignment") {
                    let value = self.operand(&assignment.children[1].children);
                    let field = (class, name(source, assignment));
                    self.meetings.push((field, Meeting::Assignment(record), value));
                }
            }
            "done" => {
                if let [_, consumed, recorded] = &node.children[..] {
                    let start = recorded.bytes.start;
                    self.arrows.insert(start, consumed.bytes.end..start);
                }
            }
            "expr" | "head" => {
                let tests =
                    node.children.split(|it| is_operator(source, it, &["and", "or", "&&", "||"]));
                tests.for_each(|test| self.compare(test));
            }
            "path" => {
                let field = self.field(from_ref(node));
                self.reads.extend(field.map(|it| (it, span(source, from_ref(node)))));
            }
            _ => {}
        }
        node.children.iter().for_each(|it| self.walk(it, record));
    }

    fn compare(&mut self, test: &'t [Parsed]) {
        let find = |operators| test.iter().position(|it| is_operator(self.source, it, operators));
        let equality = find(&["==", "!=", "in"]).map(|at| (at, Meeting::Equality));
        let order = find(&["<", "<=", ">", ">="]).map(|at| (at, Meeting::Order));
        let Some((at, meeting)) = equality.or(order) else { return };
        let rights = match &test[at + 1..] {
            [array] if array.rule == "array" => array
                .children
                .iter()
                .filter(|it| it.rule == "expr")
                .map(|it| &*it.children)
                .collect(),
            right => vec![right],
        };
        for right in rights {
            let (left, right) = (self.operand(&test[..at]), self.operand(right));
            self.meetings.extend(left.field.map(|field| (field, meeting, right)));
            self.meetings.extend(right.field.map(|field| (field, meeting, left)));
        }
    }

    fn operand(&mut self, nodes: &'t [Parsed]) -> Operand<'t> {
        let field = self.field(nodes);
        self.whole.extend(field.map(|_| nodes[0].bytes.start));
        Operand { nodes, field }
    }

    fn field(&self, nodes: &'t [Parsed]) -> Option<Field<'t>> {
        let path =
            matches!(nodes, [only] if only.rule == "path").then(|| text(self.source, &nodes[0]));
        path.and_then(|path| {
            let (binding, field) = path.split_once('.').unwrap_or(("", path));
            Some((*self.scope.get(binding)?, field)).filter(|it| self.types.contains_key(it))
        })
    }

    fn type_of(&self, field: Field<'t>) -> &'t str {
        self.types.get(&field).map_or("", |it| text(self.source, it))
    }

    /// The fields that must change if this one does.
    fn linked(&self, first: Field<'t>) -> BTreeSet<Field<'t>> {
        let (mut linked, mut pending) = (BTreeSet::new(), vec![first]);
        while let Some(next) = pending.pop() {
            if linked.insert(next) {
                let reading = self.meetings.iter().filter(|(.., other)| other.field == Some(next));
                pending.extend(reading.map(|(field, ..)| *field));
                // A string is a number only where it is written, so those that it copies change too.
                if self.type_of(next) == "string" {
                    let copied = self.meetings.iter().filter(|(field, ..)| *field == next);
                    pending.extend(copied.filter_map(|(.., other)| other.field));
                }
            }
        }
        linked
    }

    /// Where a field is read other than as a whole side of a comparison, or the whole of a value.
    fn computed(&self, field: Field) -> Vec<Range<usize>> {
        let reads =
            self.reads.iter().filter(|it| it.0 == field && !self.whole.contains(&it.1.start));
        reads.map(|(_, bytes)| bytes.clone()).collect()
    }

    fn obstacle(
        &self,
        field: Field<'t>,
        keys: &BTreeSet<Field>,
        from: &str,
        to: KeyType,
    ) -> Option<String> {
        let is_text = from == "string" || to == KeyType::String;
        let meetings = || self.meetings.iter().filter(|(it, ..)| *it == field);
        let is_foreign = |it: &Operand| it.field.is_none_or(|it| !keys.contains(&it));
        let why = if !meetings().any(|(_, it, _)| matches!(it, Meeting::Assignment(_))) {
            "is an input"
        } else if self.type_of(field) != from {
            "meets a field of another type"
        } else if is_text && meetings().any(|(_, it, _)| matches!(it, Meeting::Order)) {
            "is ordered"
        } else if is_text && !self.computed(field).is_empty() {
            "is computed with"
        } else if from == "string"
            && meetings().any(|(.., it)| is_foreign(it) && self.numbers_in(it).is_empty())
        {
            "holds text with no number in it"
        } else {
            return None;
        };
        Some(format!("`{}.{}` {why}", field.0, field.1))
    }

    /// The placeholders of a string, or else its runs of digits.
    fn numbers_in(&self, operand: &Operand) -> Vec<&'t str> {
        let [string] = operand.nodes else { return vec![] };
        let string = if string.rule == "string" { text(self.source, string) } else { "" };
        let placeholders = string.split("{{").skip(1).filter_map(|it| it.split("}}").next());
        let digits = string.split(|it: char| !it.is_ascii_digit()).filter(|it| !it.is_empty());
        if string.contains("{{") { placeholders.map(str::trim).collect() } else { digits.collect() }
    }

    fn rewritten(&self, keys: &BTreeSet<Field<'t>>, to: KeyType) -> String {
        let (source, mut edits, mut actions) = (self.source, Edits::new(), BTreeMap::new());
        let around = |bytes: Range<usize>, before: &str, after: &str| {
            [(bytes.start..bytes.start, before.into()), (bytes.end..bytes.end, after.into())]
        };
        let mut closing = Edits::new();
        for (field, meeting, other) in self.meetings.iter().filter(|it| keys.contains(&it.0)) {
            if other.field.is_some_and(|it| keys.contains(&it)) {
                continue;
            }
            let bytes = span(source, other.nodes);
            let (value, fraction) =
                (&source[bytes.clone()], if to == KeyType::Float { " + 0.5" } else { "" });
            match (other.nodes, *meeting) {
                _ if self.type_of(*field) == "string" => {
                    let numbers = self.numbers_in(other).into_iter().map(String::from);
                    let number = numbers.reduce(|high, low| format!("({high} * 1000003 + {low})"));
                    edits.push((bytes, number.unwrap_or_default() + fraction));
                }
                ([int], _) if int.rule == "int" && to == KeyType::Float => {
                    edits.push((bytes, format!("{value}.5")))
                }
                ([int], _) if int.rule == "int" => edits.push((bytes, format!("\"k{value}\""))),
                _ if to == KeyType::Float => closing.push((bytes.end..bytes.end, fraction.into())),
                ([_, _, ..], Meeting::Assignment(Some(record))) => {
                    _ = actions.insert(record.bytes.start, record)
                }
                _ => edits.push((bytes, format!("\"k{{{{ {value} }}}}\""))),
            }
        }
        for key in keys {
            edits.push((span(source, from_ref(self.types[key])), to.name().into()));
            edits.extend(self.computed(*key).into_iter().flat_map(|it| around(it, "floor(", ")")));
        }
        edits.extend(closing);
        let mut appended = String::new();
        for record in actions.into_values() {
            edits.retain(|(bytes, _)| !record.bytes.contains(&bytes.start));
            appended += &self.through_action(record, keys, &mut edits);
        }
        edited(source, edits) + &appended
    }

    /// A template takes only a path. So a record with a computed key moves into an action, which the
    /// compiler writes out in place. Gives the action, and adds its call to `edits`.
    fn through_action(&self, record: &Parsed, keys: &BTreeSet<Field>, edits: &mut Edits) -> String {
        let (mut parameters, mut arguments, mut fields) = (vec![], vec![], vec![]);
        for (field, meeting, value) in &self.meetings {
            if matches!(meeting, Meeting::Assignment(Some(it)) if it.bytes == record.bytes) {
                let (name, is_key) = (field.1, value.field.is_some_and(|it| keys.contains(&it)));
                parameters.push(format!(
                    "{name} {}",
                    if is_key { "string" } else { self.type_of(*field) }
                ));
                arguments.push(&self.source[span(self.source, value.nodes)]);
                fields.push(match keys.contains(field) && !is_key {
                    true => format!("{name} \"k{{{{ {name} }}}}\""),
                    false => format!("{name} {name}"),
                });
            }
        }
        let action = format!("record_{}", record.bytes.start);
        edits
            .extend(self.arrows.get(&record.bytes.start).map(|arrow| (arrow.clone(), "  ".into())));
        edits.push((
            span(self.source, from_ref(record)),
            format!("{action}({})", arguments.join(", ")),
        ));
        let (class, parameters, fields) =
            (name(self.source, record), parameters.join(", "), fields.join("  "));
        format!("\naction {action}({parameters}) {{ record {class} {{ {fields} }} }}\n")
    }
}
