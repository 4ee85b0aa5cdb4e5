//! The fixture's one value for each type.

use whip_core::ir::{Field, Program, Type, Variant};
use whip_core::limits;
use whip_core::time::{Duration, Time};
use whip_core::value::Value;

/// A value of type `ty`, or `None` if the type has none within the limits. Where a type contains
/// itself, the inner optional, array or map is left empty.
pub fn sample(program: &Program, ty: &Type, variant: Option<&str>) -> Option<Value> {
    let mut sampler = Sampler { program, open: vec![], budget: limits::VALUE_BYTES / 8 };
    sampler.value(ty, variant).filter(Value::within_limits)
}

struct Sampler<'a> {
    program: &'a Program,
    /// The field lists being filled in, outermost first.
    open: Vec<&'a [Field]>,
    /// Types may nest so that one value is exponentially large.
    budget: usize,
}

impl<'a> Sampler<'a> {
    fn value(&mut self, ty: &Type, preferred: Option<&str>) -> Option<Value> {
        self.budget = self.budget.checked_sub(1)?;
        Some(match ty {
            Type::Null => Value::Null,
            Type::Json => Value::string("fixture"),
            Type::Bool => Value::Bool(true),
            Type::Int => Value::Int(1),
            Type::Float => Value::Float(0.5),
            Type::String => Value::string("fixture"),
            Type::Time => Time::parse("2026-01-01T00:00:00Z")?.into(),
            Type::Duration => Duration::parse("PT1S")?.into(),
            Type::Literal(text) => Value::String(text.clone()),
            Type::Class(name) => self.object(&self.program.classes[name].fields, Value::Null)?,
            Type::Enum(name) => {
                let variants = &self.program.enums[name];
                let chosen = variants.iter().filter(|variant| Some(&*variant.name) == preferred);
                chosen.chain(variants).find_map(|variant| self.variant(variant))?
            }
            Type::Array(item) => Value::Array(self.value(item, None).into_iter().collect()),
            Type::Map(item) => Value::object(self.value(item, None).map(|one| ("fixture", one))),
            Type::Union(members) => {
                let (absent, present): (Vec<_>, Vec<_>) =
                    members.iter().partition(|member| **member == Type::Null);
                present
                    .into_iter()
                    .chain(absent)
                    .find_map(|member| self.value(member, preferred))?
            }
        })
    }

    fn variant(&mut self, variant: &'a Variant) -> Option<Value> {
        let name = Value::String(variant.name.clone());
        match &variant.fields {
            Some(fields) => self.object(fields, name),
            None => Some(name),
        }
    }

    fn object(&mut self, fields: &'a [Field], variant: Value) -> Option<Value> {
        let endless = self.open.iter().any(|outer| std::ptr::eq(*outer, fields));
        if endless || self.open.len() == limits::NESTING {
            return None;
        }
        self.open.push(fields);
        let filled = fields.iter().map(|field| Some((&*field.name, self.value(&field.ty, None)?)));
        let object =
            std::iter::once(Some(("variant", variant))).chain(filled).collect::<Option<_>>();
        self.open.pop();
        object.map(Value::Object)
    }
}
