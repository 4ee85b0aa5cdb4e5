//! The JSON Schema of a type: as the language writes its values, or in the form for strict modes.

mod ordered;
mod strict;
#[cfg(test)]
mod tests;

pub use ordered::Ordered;
pub use strict::plain_answer;

use serde_json::{Value as Json, json};
use std::collections::HashMap;
use whip_core::Text;
use whip_core::ir::{Field, Program, Type, Variant};
use whip_core::limits::NESTING;

/// The one field of a strict root, when the type is no class.
const WRAPPER: &str = "value";

/// [`Schema::plain`] as JSON. For a type that nests too deep it allows anything.
pub fn json_schema(program: &Program, ty: &Type) -> Json {
    Schema::plain(program, ty).map_or(json!({}), |schema| json!(schema.document))
}

pub struct Schema {
    pub document: Ordered,
    pub demands: Demands,
}

/// What an endpoint must support to enforce a schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demands {
    /// Somewhere, any value will do.
    pub is_open: bool,
    pub is_recursive: bool,
    /// Of objects and arrays.
    pub depth: usize,
    pub properties: usize,
    pub literals: usize,
    pub unions: usize,
}

impl Schema {
    /// Of the JSON that `decode::typed` reads.
    pub fn plain(program: &Program, ty: &Type) -> Result<Self, String> {
        Self::build(program, false, |builder| match ty {
            Type::Class(name) => builder.object(&program.classes[name].fields),
            _ => builder.schema(ty),
        })
    }

    /// The root is an object, every field is required, and no other is allowed. So a map is a list
    /// of its entries. [`plain_answer`] undoes all that.
    pub fn strict(program: &Program, ty: &Type) -> Result<Self, String> {
        Self::build(program, true, |builder| match ty {
            Type::Class(name) => builder.object(&program.classes[name].fields),
            _ => builder.object(&[field(WRAPPER, ty)]),
        })
    }

    /// Of the JSON that `decode::input` reads.
    pub fn of_inputs(program: &Program) -> Result<Self, String> {
        let inputs: Vec<_> = program.inputs.iter().map(|it| field(&it.name, &it.ty)).collect();
        Self::build(program, false, |builder| builder.object(&inputs))
    }

    fn build(
        program: &Program,
        is_strict: bool,
        root: impl FnOnce(&mut Builder) -> Built,
    ) -> Result<Self, String> {
        let (demands, named, definitions) = Default::default();
        let mut builder = Builder { program, is_strict, demands, named, definitions, below: 0 };
        let (mut document, depth) = root(&mut builder)?;
        if let (Ordered::Object(root), false) = (&mut document, builder.definitions.is_empty()) {
            root.push(("$defs".into(), Ordered::Object(builder.definitions)));
        }
        Ok(Self { document, demands: Demands { depth, ..builder.demands } })
    }
}

fn field(name: &str, ty: &Type) -> Field {
    Field { name: name.into(), ty: ty.clone(), key: false, when: None }
}

/// A schema, and its depth.
type Built = Result<(Ordered, usize), String>;

struct Builder<'a> {
    program: &'a Program,
    is_strict: bool,
    demands: Demands,
    /// Each class and enum met so far: its label, and its depth once it is defined.
    named: HashMap<Text, (String, Option<usize>)>,
    definitions: Vec<(String, Ordered)>,
    /// How many types are being built, one inside another.
    below: usize,
}

impl Builder<'_> {
    fn schema(&mut self, ty: &Type) -> Built {
        if self.below == NESTING {
            return Err(format!("its type nests more than {NESTING} deep"));
        }
        self.below += 1;
        let (program, leaf) = (self.program, |json| (Ordered::Plain(json), 0));
        let built = match ty {
            Type::Null => leaf(json!({"type": "null"})),
            Type::Bool => leaf(json!({"type": "boolean"})),
            Type::Int => leaf(json!({"type": "integer"})),
            Type::Float => leaf(json!({"type": "number"})),
            Type::String => leaf(json!({"type": "string"})),
            Type::Time => leaf(json!({"type": "string", "format": "date-time"})),
            // The format `duration` would allow weeks, months and years.
            Type::Duration => leaf(json!({
                "type": "string",
                "description": "An ISO 8601 duration in whole days, hours, minutes and seconds, such as \
                    P1DT2H or PT1.5S, with no weeks, months or years",
            })),
            Type::Json => {
                self.demands.is_open = true;
                leaf(json!({}))
            }
            Type::Literal(text) => self.choice(vec![text], vec![])?,
            Type::Array(item) => array(self.schema(item)?),
            Type::Map(item) if self.is_strict => {
                array(self.object(&[field("key", &Type::String), field("value", item)])?)
            }
            Type::Map(item) => collection("object", "additionalProperties", self.schema(item)?),
            Type::Class(name) => {
                self.reference(name, |this| this.object(&program.classes[name].fields))?
            }
            Type::Enum(name) => self.reference(name, |this| this.variants(&program.enums[name]))?,
            Type::Union(members) => self.union(members)?,
        };
        self.below -= 1;
        Ok(built)
    }

    fn object(&mut self, fields: &[Field]) -> Built {
        let (mut properties, mut depth) = (vec![], 0);
        for Field { name, ty, when, .. } in fields {
            let (mut schema, own_depth) = match when {
                None => self.schema(ty)?,
                Some(_) => self.union(&[ty.clone(), Type::Null])?,
            };
            if let (Some(when), Ordered::Object(entries)) = (when, &mut schema) {
                let note = format!("Null unless `{}` is \"{}\"", when.field, when.literal);
                entries.push(("description".into(), Ordered::plain(note)));
            }
            properties.push((&**name, schema));
            depth = depth.max(own_depth);
        }
        self.demands.properties += fields.len();
        let is_optional = |Field { ty, when, .. }: &Field| {
            when.is_some() || matches!(ty, Type::Union(members) if members.contains(&Type::Null))
        };
        let required = fields.iter().filter(|field| self.is_strict || !is_optional(field));
        let required = Ordered::Plain(required.map(|field| &*field.name).collect());
        Ok((Ordered::closed_object(Ordered::object(properties), required), depth + 1))
    }

    fn variants(&mut self, variants: &[Variant]) -> Built {
        let (mut bare, mut others) = (vec![], vec![]);
        for Variant { name, fields } in variants {
            match fields {
                None => bare.push(&**name),
                Some(fields) => {
                    let tag = field("variant", &Type::Literal(name.clone()));
                    others.push(self.object(&[&[tag], &fields[..]].concat())?);
                }
            }
        }
        self.choice(bare, others)
    }

    fn union(&mut self, members: &[Type]) -> Built {
        let (mut literals, mut others, mut is_nullable) = (vec![], vec![], false);
        let mut unseen: Vec<&Type> = members.iter().rev().collect();
        while let Some(member) = unseen.pop() {
            match member {
                Type::Union(inner) => unseen.extend(inner.iter().rev()),
                Type::Literal(text) => literals.push(&**text),
                Type::Null => is_nullable = true,
                _ => others.push(self.schema(member)?),
            }
        }
        others.extend(is_nullable.then(|| self.schema(&Type::Null)).transpose()?);
        self.choice(literals, others)
    }

    fn choice(&mut self, literals: Vec<&str>, mut members: Vec<(Ordered, usize)>) -> Built {
        self.demands.literals += literals.len();
        if !literals.is_empty() {
            members.insert(0, (Ordered::Plain(json!({"type": "string", "enum": literals})), 0));
        }
        let depth = members.iter().map(|(_, depth)| *depth).max().ok_or("its type has no value")?;
        if members.len() == 1 {
            return Ok(members.remove(0));
        }
        self.demands.unions += 1;
        let members = members.into_iter().map(|(schema, _)| schema).collect();
        Ok((Ordered::object([("anyOf", Ordered::Array(members))]), depth))
    }

    fn reference(&mut self, name: &Text, define: impl FnOnce(&mut Self) -> Built) -> Built {
        if !self.named.contains_key(name) {
            // The compiler's own names have characters that mean something in a `$ref`.
            let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
            let label = if is_plain { name.to_string() } else { format!("T-{}", self.named.len()) };
            self.named.insert(name.clone(), (label.clone(), None));
            let (definition, depth) = define(self)?;
            self.named.insert(name.clone(), (label.clone(), Some(depth)));
            self.definitions.push((label, definition));
        }
        let (label, depth) = &self.named[name];
        self.demands.is_recursive |= depth.is_none();
        let place = Ordered::plain(format!("#/$defs/{label}"));
        Ok((Ordered::object([("$ref", place)]), depth.unwrap_or(0)))
    }
}

fn array(items: (Ordered, usize)) -> (Ordered, usize) {
    collection("array", "items", items)
}

fn collection(kind: &str, keyword: &str, (items, depth): (Ordered, usize)) -> (Ordered, usize) {
    (Ordered::object([("type", Ordered::plain(kind)), (keyword, items)]), depth + 1)
}
