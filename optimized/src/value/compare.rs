//! `equal` and `order`, and the total order that indexes need to agree with them.

use std::cmp::Ordering;
use whip_core::value::Value;

/// 2^63: the ints are the whole numbers from its negative up to, but not including, it.
const INT_BOUND: f64 = -(i64::MIN as f64);

/// The int with exactly this value, if there is one.
pub(crate) fn exact_int(float: f64) -> Option<i64> {
    (float.fract() == 0.0 && (-INT_BOUND..INT_BOUND).contains(&float)).then_some(float as i64)
}

#[inline]
pub(crate) fn equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => left == right,
        (Value::String(left), Value::String(right)) => left == right,
        _ => alike(left, right, |left, right| match (left, right) {
            (Value::Null, Value::Null) => true,
            (Value::Bool(left), Value::Bool(right)) => left == right,
            _ => order(left, right) == Some(Ordering::Equal),
        }),
    }
}

pub(crate) fn equal_rows(left: &[Value], right: &[Value]) -> bool {
    left.iter().zip(right).all(|(left, right)| equal(left, right))
}

/// Whether no expression can tell the two apart. A template tells `2` from `2.0`, and `-0.0` from `0.0`.
pub(crate) fn identical(left: &Value, right: &Value) -> bool {
    alike(left, right, |left, right| match (left, right) {
        (Value::Float(left), Value::Float(right)) => left.to_bits() == right.to_bits(),
        _ => left == right,
    })
}

/// Whether the two have one shape, with leaves that are the same by `same`.
fn alike(left: &Value, right: &Value, same: fn(&Value, &Value) -> bool) -> bool {
    match (left, right) {
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(&**right).all(|(l, r)| alike(l, r, same))
        }
        (Value::Object(left), Value::Object(right)) => {
            let (left, right) = (left.fields(), right.fields());
            left.len() == right.len()
                && left.iter().zip(right).all(|(l, r)| l.0 == r.0 && alike(&l.1, &r.1, same))
        }
        _ => same(left, right),
    }
}

/// `None` unless both are numbers, strings, times or durations.
#[inline]
pub(crate) fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        (Value::Float(left), Value::Float(right)) => left.partial_cmp(right),
        (Value::Int(int), Value::Float(float)) => order_mixed(*int, *float),
        (Value::Float(float), Value::Int(int)) => order_mixed(*int, *float).map(Ordering::reverse),
        // UTF-8 sorts by code point.
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Time(left), Value::Time(right)) => Some(left.nanos().cmp(&right.nanos())),
        (Value::Duration(left), Value::Duration(right)) => Some(left.nanos().cmp(&right.nanos())),
        _ => None,
    }
}

/// Rounding the int would be wrong past 2^53, so the float is split at its point instead.
fn order_mixed(int: i64, float: f64) -> Option<Ordering> {
    match exact_int(float.trunc()) {
        Some(whole) => Some(int.cmp(&whole).then(0.0.partial_cmp(&float.fract())?)),
        None => 0.0.partial_cmp(&float),
    }
}

/// Extends [`order`] to all values: by kind first, with all that has no order lowest and tied.
#[inline]
pub(crate) fn total_order(left: &Value, right: &Value) -> Ordering {
    let rank = |value: &Value| match value {
        Value::Null | Value::Bool(_) | Value::Array(_) | Value::Object(_) => 0,
        Value::Int(_) | Value::Float(_) => 1,
        Value::String(_) => 2,
        Value::Time(_) => 3,
        Value::Duration(_) => 4,
    };
    order(left, right).unwrap_or_else(|| rank(left).cmp(&rank(right)))
}
