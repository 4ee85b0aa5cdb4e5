//! Arithmetic on numbers and durations.

use super::compare::exact_int;
use super::{Pool, View, Word};
use whip_core::event::Fault;
use whip_core::ir::ArithmeticOp::{self, Add, Divide, Multiply, Remainder, Subtract};
use whip_core::ir::Rounding;
use whip_core::time::Duration;

/// A [`Fault`] that says no more than its name, and so can be returned in a register.
#[derive(Clone, Copy)]
pub(crate) enum Trap {
    DivisionByZero,
    Overflow,
    WrongOperand,
    TooLarge,
}

impl From<Trap> for Fault {
    fn from(trap: Trap) -> Self {
        match trap {
            Trap::DivisionByZero => Self::DivisionByZero,
            Trap::Overflow => Self::Overflow,
            Trap::WrongOperand => Self::WrongOperand,
            Trap::TooLarge => Self::TooLarge,
        }
    }
}

impl Pool {
    #[inline(always)]
    pub(crate) fn calculate(
        &mut self,
        op: ArithmeticOp,
        left: Word,
        right: Word,
    ) -> Result<Word, Trap> {
        match (left.as_int(), right.as_int()) {
            (Some(left), Some(right)) => self.on_ints(op, left, right),
            _ => self.calculate_any(op, left, right),
        }
    }

    #[inline(never)]
    fn calculate_any(&mut self, op: ArithmeticOp, left: Word, right: Word) -> Result<Word, Trap> {
        match (self.view(left), self.view(right)) {
            (View::Int(left), View::Int(right)) => self.on_ints(op, left, right),
            (left @ View::Duration(_), right) | (left, right @ View::Duration(_)) => {
                let duration = on_durations(op, left, right)?;
                Ok(self.add(&duration.into()))
            }
            (left, right) => {
                let float = on_floats(op, double(left)?, double(right)?)?;
                Ok(self.float(float))
            }
        }
    }

    #[inline(always)]
    fn on_ints(&mut self, op: ArithmeticOp, left: i64, right: i64) -> Result<Word, Trap> {
        let exact = match op {
            Add => left.checked_add(right),
            Subtract => left.checked_sub(right),
            Multiply => left.checked_mul(right),
            Divide | Remainder if right == 0 => return Err(Trap::DivisionByZero),
            Divide if left.wrapping_rem(right) != 0 => {
                return Ok(self.float(left as f64 / right as f64));
            }
            Divide => left.checked_div(right),
            Remainder => match left.wrapping_rem(right) {
                rest if rest != 0 && (rest < 0) != (right < 0) => Some(rest + right),
                rest => Some(rest),
            },
        };
        Ok(self.int(exact.ok_or(Trap::Overflow)?))
    }

    /// Applies `round`.
    #[inline]
    pub(crate) fn round(&mut self, rounding: Rounding, number: Word) -> Result<Word, Trap> {
        let whole = match (self.view(number), rounding) {
            (View::Int(_), _) => return Ok(number),
            (View::Float(float), Rounding::Floor) => float.floor(),
            (View::Float(float), Rounding::Nearest) => float.round(),
            _ => return Err(Trap::WrongOperand),
        };
        Ok(self.int(exact_int(whole).ok_or(Trap::Overflow)?))
    }
}

fn double(number: View) -> Result<f64, Trap> {
    match number {
        View::Int(int) => Ok(int as f64),
        View::Float(float) => Ok(float),
        _ => Err(Trap::WrongOperand),
    }
}

#[inline(always)]
pub(crate) fn on_floats(op: ArithmeticOp, left: f64, right: f64) -> Result<f64, Trap> {
    let result = match op {
        Add => left + right,
        Subtract => left - right,
        Multiply => left * right,
        Divide if right == 0.0 => return Err(Trap::DivisionByZero),
        Divide => left / right,
        Remainder => return Err(Trap::WrongOperand),
    };
    if result.is_finite() { Ok(result) } else { Err(Trap::Overflow) }
}

/// The products saturate, far past the longest duration.
fn on_durations(op: ArithmeticOp, left: View, right: View) -> Result<Duration, Trap> {
    let nanos = match (op, left, right) {
        (Add, View::Duration(left), View::Duration(right)) => left.nanos() + right.nanos(),
        (Subtract, View::Duration(left), View::Duration(right)) => left.nanos() - right.nanos(),
        (Multiply, View::Duration(length), factor) | (Multiply, factor, View::Duration(length)) => {
            match factor {
                View::Int(int) => length.nanos().saturating_mul(i128::from(int)),
                _ => (length.nanos() as f64 * double(factor)?).round() as i128,
            }
        }
        _ => return Err(Trap::WrongOperand),
    };
    Duration::from_nanos(nanos).ok_or(Trap::Overflow)
}
