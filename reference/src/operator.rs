//! The operators, on operands that are already evaluated.

use crate::value::equal;
use std::cmp::Ordering;
use whip_core::event::Fault;
use whip_core::ir::ArithmeticOp::{self, Add, Divide, Multiply, Remainder, Subtract};
use whip_core::ir::{Fold, Rounding};
use whip_core::time::Duration;
use whip_core::value::Value;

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

/// Converting the int to a float could round it, so the whole parts are compared first and then the
/// fraction. The cast to `i128` is exact, or saturates far beyond any int.
fn int_against_float(int: i64, float: f64) -> Option<Ordering> {
    Some(i128::from(int).cmp(&(float.trunc() as i128)).then(0.0.partial_cmp(&float.fract())?))
}

pub fn index(map: &Value, key: &Value) -> Option<Value> {
    match (map, key) {
        (Value::Object(map), Value::String(key)) => Some(map.get(key).clone()),
        (Value::Null, _) | (Value::Object(_), Value::Null) => Some(Value::Null),
        _ => None,
    }
}

pub fn contains(item: &Value, within: &Value) -> Option<Value> {
    Some(Value::Bool(match within {
        Value::Array(items) => items.iter().any(|each| equal(each, item)),
        Value::Object(map) => item.as_str().is_some_and(|key| !map.get(key).is_null()),
        Value::Null => false,
        _ => return None,
    }))
}

/// `arithmetic`: exact on ints and durations, in doubles once a float takes part.
pub fn arithmetic(op: ArithmeticOp, left: &Value, right: &Value) -> Result<Value, Fault> {
    match (op, left, right) {
        (_, Value::Int(left), Value::Int(right)) => on_ints(op, (*left).into(), (*right).into()),
        (Remainder, ..) => Err(Fault::WrongOperand),
        (Add, Value::Duration(a), Value::Duration(b)) => duration(a.nanos() + b.nanos()),
        (Subtract, Value::Duration(a), Value::Duration(b)) => duration(a.nanos() - b.nanos()),
        (Multiply, Value::Duration(length), factor)
        | (Multiply, factor, Value::Duration(length)) => duration(match factor {
            Value::Int(factor) => length.nanos().saturating_mul((*factor).into()),
            factor => (length.nanos() as f64 * double(factor)?).round() as i128,
        }),
        _ => on_doubles(op, double(left)?, double(right)?),
    }
}

/// No operation on two 64-bit ints overflows 128 bits.
fn on_ints(op: ArithmeticOp, left: i128, right: i128) -> Result<Value, Fault> {
    let exact = match op {
        Add => left + right,
        Subtract => left - right,
        Multiply => left * right,
        Divide if right != 0 && left % right == 0 => left / right,
        Divide => return on_doubles(op, left as f64, right as f64),
        Remainder if right == 0 => return Err(Fault::DivisionByZero),
        Remainder => (left % right + right) % right,
    };
    exact.try_into().map(Value::Int).map_err(|_| Fault::Overflow)
}

fn on_doubles(op: ArithmeticOp, left: f64, right: f64) -> Result<Value, Fault> {
    let result = match op {
        Add => left + right,
        Subtract => left - right,
        Multiply => left * right,
        Divide if right == 0.0 => return Err(Fault::DivisionByZero),
        Divide => left / right,
        Remainder => unreachable!("it takes only ints"),
    };
    if result.is_finite() { Ok(Value::Float(result)) } else { Err(Fault::Overflow) }
}

/// `round`: a number becomes an int. The cast to `i128` is exact, or saturates far beyond any int.
pub fn round(rounding: Rounding, number: &Value) -> Result<Value, Fault> {
    let whole = match (rounding, number) {
        (_, Value::Int(_)) => return Ok(number.clone()),
        (Rounding::Floor, _) => double(number)?.floor(),
        (Rounding::Nearest, _) => double(number)?.round(),
    };
    (whole as i128).try_into().map(Value::Int).map_err(|_| Fault::Overflow)
}

/// One step of an aggregate. The first value of a `min` or `max` is compared with itself.
pub fn fold_in(fold: &Fold, so_far: Value, next: Value) -> Result<Value, Fault> {
    let better = match fold {
        _ if next.is_null() => return Ok(so_far),
        Fold::Sum(_) => return arithmetic(Add, &so_far, &next),
        Fold::Min => Ordering::Less,
        Fold::Max => Ordering::Greater,
    };
    let best = if so_far.is_null() { next.clone() } else { so_far };
    Ok(if order(&next, &best)? == Some(better) { next } else { best })
}

fn double(number: &Value) -> Result<f64, Fault> {
    match number {
        Value::Int(int) => Ok(*int as f64),
        Value::Float(float) => Ok(*float),
        _ => Err(Fault::WrongOperand),
    }
}

fn duration(nanos: i128) -> Result<Value, Fault> {
    Duration::from_nanos(nanos).map(Value::from).ok_or(Fault::Overflow)
}
