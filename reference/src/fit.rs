//! Validation of values against declared types.

use crate::Reference;
use crate::value::equal;
use whip_core::event::Fault;
use whip_core::ir::{Field, Program, Type, Variant};
use whip_core::semantic_rule::SemanticRule;
use whip_core::value::{Object, Value};

impl Reference {
    /// `fit`: the value in the type's own form, or why it has none.
    pub(crate) fn fit(&self, program: &Program, value: &Value, ty: &Type) -> Result<Value, Fault> {
        self.note(SemanticRule::Fit);
        if !value.within_limits() {
            return Err(Fault::TooLarge);
        }
        conform(program, value, ty).ok_or_else(|| {
            let misfit = match (ty, value) {
                (Type::Class(class), Value::Object(object)) => {
                    let mut fields = program.classes[class].fields.iter();
                    fields.find(|field| fit_field(program, object, field).is_none())
                }
                _ => None,
            };
            match misfit {
                Some(Field { name, ty, .. }) => Fault::misfit(Some(name), value.field(name), ty),
                None => Fault::misfit(None, value, ty),
            }
        })
    }
}

fn conform(program: &Program, value: &Value, ty: &Type) -> Option<Value> {
    match (ty, value) {
        (Type::Null, Value::Null)
        | (Type::Json, _)
        | (Type::Bool, Value::Bool(_))
        | (Type::Int, Value::Int(_))
        | (Type::String, Value::String(_))
        | (Type::Time, Value::Time(_))
        | (Type::Duration, Value::Duration(_)) => Some(value.clone()),
        (Type::Int, Value::Float(float)) => {
            Some(Value::Int(*float as i64)).filter(|int| equal(int, value))
        }
        // Adding zero turns -0.0 into 0.0.
        (Type::Float, Value::Float(float)) => Some(Value::Float(float + 0.0)),
        (Type::Float, Value::Int(int)) => Some(Value::Float(*int as f64)),
        (Type::Literal(literal), Value::String(text)) if literal == text => Some(value.clone()),
        (Type::Class(class), Value::Object(object)) => {
            fit_fields(program, object, &program.classes[class].fields)
        }
        (Type::Enum(name), _) => {
            program.enums[name].iter().find_map(|each| fit_variant(program, value, each))
        }
        (Type::Array(item), Value::Array(items)) => {
            let items = items.iter().map(|value| conform(program, value, item));
            items.collect::<Option<_>>().map(Value::Array)
        }
        (Type::Map(item), Value::Object(entries)) => (entries.fields().iter())
            .map(|(key, value)| Some((key.clone(), conform(program, value, item)?)))
            .collect::<Option<_>>()
            .map(Value::Object),
        (Type::Union(members), _) => members.iter().find_map(|each| conform(program, value, each)),
        _ => None,
    }
}

fn fit_variant(program: &Program, value: &Value, variant: &Variant) -> Option<Value> {
    let name = Type::Literal(variant.name.clone());
    match (&variant.fields, value) {
        (None, _) => conform(program, value, &name),
        (Some(fields), Value::Object(object)) => {
            let tag = Field { name: "variant".into(), ty: name, key: false, when: None };
            fit_fields(program, object, &[&[tag], fields.as_slice()].concat())
        }
        _ => None,
    }
}

pub(crate) fn fit_fields(program: &Program, object: &Object, fields: &[Field]) -> Option<Value> {
    let declared = |name| fields.iter().any(|field| field.name == name);
    if !object.fields().iter().all(|(name, _)| declared(name.clone())) {
        return None;
    }
    let fitted = |field: &Field| Some((field.name.clone(), fit_field(program, object, field)?));
    fields.iter().map(fitted).collect::<Option<_>>().map(Value::Object)
}

fn fit_field(program: &Program, object: &Object, field: &Field) -> Option<Value> {
    let value = object.get(&field.name);
    let optional = (field.when.as_ref())
        .is_some_and(|when| object.get(&when.field).as_str() != Some(&when.literal));
    if optional && value.is_null() { Some(Value::Null) } else { conform(program, value, &field.ty) }
}
