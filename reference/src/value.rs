//! What makes two values the same content.

use crate::operator::order;
use std::cmp::Ordering;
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
