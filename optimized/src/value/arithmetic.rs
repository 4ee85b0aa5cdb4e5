//! Arithmetic on numbers and durations.

use super::compare::exact_int;
use whip_core::event::Fault;
use whip_core::ir::ArithmeticOp::{self, Add, Divide, Multiply, Remainder, Subtract};
use whip_core::ir::Rounding;
use whip_core::time::Duration;
use whip_core::value::Value;

#[inline]
pub(crate) fn calculate(op: ArithmeticOp, left: &Value, right: &Value) -> Result<Value, Fault> {
    match (left, right) {
        (Value::Int(left), Value::Int(right)) => on_ints(op, *left, *right),
        (Value::Duration(_), _) | (_, Value::Duration(_)) => on_durations(op, left, right),
        _ => on_floats(op, double(left)?, double(right)?),
    }
}

/// Applies `round`.
pub(crate) fn to_int(rounding: Rounding, number: &Value) -> Result<i64, Fault> {
    match (number, rounding) {
        (Value::Int(int), _) => Some(*int),
        (Value::Float(float), Rounding::Floor) => exact_int(float.floor()),
        (Value::Float(float), Rounding::Nearest) => exact_int(float.round()),
        _ => return Err(Fault::WrongOperand),
    }
    .ok_or(Fault::Overflow)
}

fn double(number: &Value) -> Result<f64, Fault> {
    match number {
        Value::Int(int) => Ok(*int as f64),
        Value::Float(float) => Ok(*float),
        _ => Err(Fault::WrongOperand),
    }
}

fn on_ints(op: ArithmeticOp, left: i64, right: i64) -> Result<Value, Fault> {
    match exactly(op, left, right) {
        Some(int) => Ok(Value::Int(int)),
        None if op == Divide && (left, right) != (i64::MIN, -1) => {
            on_floats(op, left as f64, right as f64)
        }
        None if op == Remainder => Err(Fault::DivisionByZero),
        None => Err(Fault::Overflow),
    }
}

/// `None` unless the result is an int.
#[inline]
pub(crate) fn exactly(op: ArithmeticOp, left: i64, right: i64) -> Option<i64> {
    match op {
        Add => left.checked_add(right),
        Subtract => left.checked_sub(right),
        Multiply => left.checked_mul(right),
        Divide => left.checked_div(right).filter(|quotient| quotient * right == left),
        Remainder if right == 0 => None,
        Remainder => match left.wrapping_rem(right) {
            rest if rest != 0 && (rest < 0) != (right < 0) => Some(rest + right),
            rest => Some(rest),
        },
    }
}

fn on_floats(op: ArithmeticOp, left: f64, right: f64) -> Result<Value, Fault> {
    let result = match op {
        Add => left + right,
        Subtract => left - right,
        Multiply => left * right,
        Divide if right == 0.0 => return Err(Fault::DivisionByZero),
        Divide => left / right,
        Remainder => return Err(Fault::WrongOperand),
    };
    if result.is_finite() { Ok(Value::Float(result)) } else { Err(Fault::Overflow) }
}

/// The products saturate, far past the longest duration.
fn on_durations(op: ArithmeticOp, left: &Value, right: &Value) -> Result<Value, Fault> {
    let nanos = match (op, left, right) {
        (Add, Value::Duration(left), Value::Duration(right)) => left.nanos() + right.nanos(),
        (Subtract, Value::Duration(left), Value::Duration(right)) => left.nanos() - right.nanos(),
        (Multiply, Value::Duration(length), factor)
        | (Multiply, factor, Value::Duration(length)) => match factor {
            Value::Int(int) => length.nanos().saturating_mul(i128::from(*int)),
            _ => (length.nanos() as f64 * double(factor)?).round() as i128,
        },
        _ => return Err(Fault::WrongOperand),
    };
    Duration::from_nanos(nanos).map(Value::from).ok_or(Fault::Overflow)
}
