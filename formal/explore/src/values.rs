//! The values that a typed result ranges over.

use whip_core::ir::{Condition, Expr, Field, Program, Type};
use whip_core::limits;
use whip_core::value::Value;
use whip_providers::sample::sample;

/// For one result. A few fields multiply to more than any search could use.
pub const MOST_VALUES: usize = 256;

/// Any string that is not varied.
pub const TEXT: &str = "fixture";

pub struct Values<'a> {
    program: &'a Program,
    /// The field lists being filled in, outermost first.
    open: Vec<&'a [Field]>,
    /// Types may nest so that one value is exponentially large.
    budget: usize,
    /// Whether some value was left out.
    pub cut: bool,
}

impl<'a> Values<'a> {
    pub fn of(program: &'a Program) -> Self {
        Self { program, open: vec![], budget: 1 << 16, cut: false }
    }

    /// Each variant, member and truth; no item or one; and the fixture's value for all else. Where
    /// a type contains itself, the inner optional, array or map is left empty.
    pub fn all(&mut self, ty: &Type) -> Vec<Value> {
        let Some(left) = self.budget.checked_sub(1) else {
            self.cut = true;
            return vec![];
        };
        self.budget = left;
        let all = match ty {
            Type::Bool => vec![Value::Bool(true), Value::Bool(false)],
            Type::Class(name) => self.objects(&self.program.classes[name].fields, Value::Null),
            Type::Enum(name) => (self.program.enums[name].iter())
                .flat_map(|variant| match (&variant.fields, Value::String(variant.name.clone())) {
                    (Some(fields), name) => self.objects(fields, name),
                    (None, name) => vec![name],
                })
                .collect(),
            Type::Array(item) => {
                self.one_or_none(item).map(|it| Value::Array(it.into_iter().collect())).collect()
            }
            Type::Map(item) => {
                self.one_or_none(item).map(|it| Value::object(it.map(|it| (TEXT, it)))).collect()
            }
            Type::Union(members) => members.iter().flat_map(|member| self.all(member)).collect(),
            _ => Vec::from_iter(sample(self.program, ty, None)),
        };
        self.first(all.into_iter())
    }

    fn one_or_none(&mut self, item: &Type) -> impl Iterator<Item = Option<Value>> + use<> {
        self.all(item).into_iter().map(Some).chain([None])
    }

    fn objects(&mut self, fields: &'a [Field], variant: Value) -> Vec<Value> {
        let endless = self.open.iter().any(|outer| std::ptr::eq(*outer, fields));
        if endless || self.open.len() == limits::NESTING / 2 {
            self.cut |= !endless;
            return vec![];
        }
        self.open.push(fields);
        let mut objects = vec![vec![("variant", variant)]];
        for field in fields {
            let mut values = self.all(&field.ty);
            if field.when.is_some() && !values.contains(&Value::Null) {
                values.push(Value::Null);
            }
            let longer = objects.iter().flat_map(|object| {
                values.iter().map(|value| [&object[..], &[(&*field.name, value.clone())]].concat())
            });
            objects = self.first(longer);
        }
        self.open.pop();
        let objects = objects.into_iter().map(Value::object);
        objects.filter(|object| fields.iter().all(|field| is_as_needed(field, object))).collect()
    }

    fn first<T>(&mut self, mut all: impl Iterator<Item = T>) -> Vec<T> {
        let first = all.by_ref().take(MOST_VALUES).collect();
        self.cut |= all.next().is_some();
        first
    }
}

/// A conditional field is absent only if its condition does not hold, or its type allows that.
fn is_as_needed(field: &Field, object: &Value) -> bool {
    let optional = matches!(&field.ty, Type::Union(members) if members.contains(&Type::Null));
    let needed = |it: &Condition| object.field(&it.field).as_str() == Some(&it.literal);
    optional || !object.field(&field.name).is_null() || !field.when.as_ref().is_some_and(needed)
}

/// An expression's value, with a string for each part that is not constant.
pub fn guess(expr: &Expr) -> Value {
    match expr {
        Expr::Constant(value) => value.clone(),
        Expr::Object(fields) => Value::object(fields.iter().map(|(k, v)| (k.clone(), guess(v)))),
        _ => Value::string(TEXT),
    }
}
