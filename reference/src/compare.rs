//! Equality and order of values.

use std::cmp::Ordering;
use whip_core::event::Fault;
use whip_core::value::Value;

/// `equal`: the same content, however it is spelled.
pub fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Null, Value::Null) => true,
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(l, r)| equal(l, r))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.fields().len() == right.fields().len()
                && left.fields().iter().all(|(name, field)| equal(field, right.get(name)))
        }
        _ => order(left, right) == Ok(Some(Ordering::Equal)),
    }
}

/// `order`: `None` when either side is null, which makes every ordering operator false.
pub fn order(left: &Value, right: &Value) -> Result<Option<Ordering>, Fault> {
    Ok(match (left, right) {
        (Value::Null, _) | (_, Value::Null) => None,
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        (Value::Float(left), Value::Float(right)) => left.partial_cmp(right),
        (Value::Int(int), Value::Float(float)) => int_against_float(*int, *float),
        (Value::Float(float), Value::Int(int)) => {
            int_against_float(*int, *float).map(Ordering::reverse)
        }
        (Value::String(left), Value::String(right)) => Some(left.chars().cmp(right.chars())),
        (Value::Time(left), Value::Time(right)) => Some(left.nanos().cmp(&right.nanos())),
        (Value::Duration(left), Value::Duration(right)) => Some(left.nanos().cmp(&right.nanos())),
        _ => return Err(Fault::WrongOperand),
    })
}

/// Whole parts first, then the fraction. The cast is exact, or saturates far beyond any int.
fn int_against_float(int: i64, float: f64) -> Option<Ordering> {
    Some(i128::from(int).cmp(&(float.trunc() as i128)).then(0.0.partial_cmp(&float.fract())?))
}
