//! `fit`: validates a value against a type, and gives it in that type's form.

use super::compare::exact_int;
use whip_core::Text;
use whip_core::event::Fault;
use whip_core::ir::{Field, Program, Type};
use whip_core::value::{Object, Value};

/// The key that holds the name of a variant with fields.
const TAG: &str = "variant";

pub(crate) fn fit(program: &Program, ty: &Type, value: &Value) -> Result<Value, Fault> {
    match (ty, value) {
        _ if !value.within_limits() => Err(Fault::TooLarge),
        (Type::Class(name), Value::Object(object)) => {
            let fitted = fit_object(program, &program.classes[name].fields, object)?;
            fitted.map(Value::Object).ok_or_else(|| Fault::misfit(None, value, ty))
        }
        _ => conform(program, ty, value).ok_or_else(|| Fault::misfit(None, value, ty)),
    }
}

fn assemble(fields: &[Field], row: impl IntoIterator<Item = Value>) -> Object {
    fields.iter().map(|field| field.name.clone()).zip(row).collect()
}

fn fit_cells(program: &Program, fields: &[Field], row: &mut [Value]) -> Result<(), Fault> {
    for (column, field) in fields.iter().enumerate() {
        let cell = &row[column];
        if cell.is_null() && is_waived(field, fields, row) {
            continue;
        }
        let misfit = || Fault::misfit(Some(&field.name), cell, &field.ty);
        row[column] = conform(program, &field.ty, cell).ok_or_else(misfit)?;
    }
    Ok(())
}

fn is_waived(field: &Field, fields: &[Field], row: &[Value]) -> bool {
    field.when.as_ref().is_some_and(|when| {
        let mut cells = fields.iter().zip(row);
        !cells.any(|(other, cell)| other.name == when.field && cell.as_str() == Some(&when.literal))
    })
}

/// Gives `None` if the declared fields fit, and the object has others too.
fn fit_object(
    program: &Program,
    fields: &[Field],
    object: &Object,
) -> Result<Option<Object>, Fault> {
    let (mut present, mut is_unchanged) = (0, true);
    for field in fields {
        let cell = object.get(&field.name);
        present += usize::from(!cell.is_null());
        is_unchanged &= is_scalar_of(&field.ty, cell);
    }
    if is_unchanged {
        return Ok((present == object.fields().len()).then(|| object.clone()));
    }
    let mut row: Vec<Value> = fields.iter().map(|field| object.get(&field.name).clone()).collect();
    fit_cells(program, fields, &mut row)?;
    let fitted = assemble(fields, row);
    let all_declared = fitted.fields().len() == object.fields().len();
    Ok(all_declared.then_some(fitted))
}

/// Whether the value is a scalar that the type takes unchanged.
#[inline]
fn is_scalar_of(ty: &Type, value: &Value) -> bool {
    match (ty, value) {
        (Type::Null, Value::Null)
        | (Type::Bool, Value::Bool(_))
        | (Type::Int, Value::Int(_))
        | (Type::String, Value::String(_))
        | (Type::Time, Value::Time(_))
        | (Type::Duration, Value::Duration(_)) => true,
        (Type::Float, Value::Float(float)) => *float != 0.0 || float.is_sign_positive(),
        (Type::Literal(literal), Value::String(text)) => literal == text,
        _ => false,
    }
}

/// Like [`fit`], for a value that is known to be within the limits.
fn conform(program: &Program, ty: &Type, value: &Value) -> Option<Value> {
    match (ty, value) {
        _ if is_scalar_of(ty, value) => Some(value.clone()),
        (Type::Json, _) => Some(value.clone()),
        (Type::Int, Value::Float(float)) => exact_int(*float).map(Value::Int),
        // Only -0.0 is left.
        (Type::Float, Value::Float(_)) => Some(Value::Float(0.0)),
        (Type::Float, Value::Int(int)) => Some(Value::Float(*int as f64)),
        (Type::Class(name), Value::Object(object)) => {
            fit_object(program, &program.classes[name].fields, object).ok()?.map(Value::Object)
        }
        (Type::Enum(name), Value::String(text)) => {
            let mut bare = program.enums[name].iter().filter(|variant| variant.fields.is_none());
            bare.any(|variant| variant.name == *text).then(|| value.clone())
        }
        (Type::Enum(name), Value::Object(object)) => conform_variant(program, name, object),
        (Type::Array(item), Value::Array(items)) => (items.iter())
            .map(|value| conform(program, item, value))
            .collect::<Option<_>>()
            .map(Value::Array),
        (Type::Map(item), Value::Object(object)) => (object.fields().iter())
            .map(|(key, value)| Some((key.clone(), conform(program, item, value)?)))
            .collect::<Option<_>>()
            .map(Value::Object),
        (Type::Union(members), _) => members.iter().find_map(|ty| conform(program, ty, value)),
        _ => None,
    }
}

fn conform_variant(program: &Program, name: &Text, object: &Object) -> Option<Value> {
    let tag = object.get(TAG);
    let mut named = program.enums[name].iter().filter(|each| tag.as_str() == Some(&each.name));
    let fields = named.find_map(|variant| variant.fields.as_ref())?;
    let others = object.fields().iter().filter(|(key, _)| &**key != TAG).cloned().collect();
    let fitted = fit_object(program, fields, &others).ok()??;
    Some(Value::object(fitted.fields().iter().cloned().chain([(TAG.into(), tag.clone())])))
}
