//! Compiles arithmetic. Where the types show that a result is a float, it is passed on as one.

use super::Compiler;
use super::expression::{Kind, specialize, value};
use crate::store::{Code, Store};
use crate::value::arithmetic::on_floats;
use crate::value::{Pool, View, Word};
use whip_core::ir::ArithmeticOp;

/// An expression that is compiled as far as it can be before its use is known.
pub(super) enum Typed {
    Word(Code, Kind),
    Float(Real),
    /// Of two ints. It may be an int or a float, which does not matter if it is wanted as a float.
    Quotient([Code; 2]),
}

/// Code that gives a number as a float, or NaN for a fault.
pub(super) enum Real {
    Constant(f64),
    Word(Code),
    Call(Box<dyn Fn(&mut Store) -> f64 + Send + Sync>),
}

impl Real {
    #[inline(always)]
    fn run(&self, store: &mut Store) -> f64 {
        match self {
            Self::Constant(float) => *float,
            Self::Call(run) => run(store),
            Self::Word(code) => {
                let word = code.run(store);
                word.as_float().unwrap_or_else(|| store.pool.magnitude(word))
            }
        }
    }
}

impl Typed {
    pub(super) fn constant(word: Word, pool: &Pool) -> Self {
        let kind = match pool.view(word) {
            View::Int(_) => Kind::Int,
            View::Float(_) => Kind::Float,
            View::Text(_) => Kind::Text,
            _ => Kind::Any,
        };
        Self::Word(Code::Constant(word), kind)
    }

    pub(super) fn kind(&self) -> Kind {
        match self {
            Self::Word(_, kind) => *kind,
            Self::Float(_) => Kind::Float,
            Self::Quotient(_) => Kind::Number,
        }
    }

    pub(super) fn into_code(self) -> Code {
        match self {
            Self::Word(code, _) => code,
            Self::Quotient(operands) => calculation(ArithmeticOp::Divide, operands),
            Self::Float(real) => Code::call(move |store| match real.run(store) {
                float if float.is_nan() => Word::FAULT,
                float => store.pool.float(float),
            }),
        }
    }

    /// Its kind is a number.
    fn into_real(self, pool: &Pool) -> Real {
        /// Ints up to this are floats exactly, so a division of them rounds only once.
        const EXACT: u64 = 1 << f64::MANTISSA_DIGITS;
        match self {
            Self::Word(Code::Constant(word), _) => Real::Constant(pool.magnitude(word)),
            Self::Word(code, _) => Real::Word(code),
            Self::Float(real) => real,
            Self::Quotient([left, right]) => Real::Call(Box::new(move |store| {
                let left = left.run(store);
                let right = if left == Word::FAULT { left } else { right.run(store) };
                match (left.as_int(), right.as_int()) {
                    (Some(left), Some(right))
                        if right > 0 && left.unsigned_abs().max(right as u64) <= EXACT =>
                    {
                        left as f64 / right as f64
                    }
                    _ if right == Word::FAULT => f64::NAN,
                    _ => {
                        let quotient = store.pool.calculate(ArithmeticOp::Divide, left, right);
                        let quotient = store.or_fail(quotient);
                        store.pool.magnitude(quotient)
                    }
                }
            })),
        }
    }
}

fn calculation(op: ArithmeticOp, [left, right]: [Code; 2]) -> Code {
    specialize!(op: ArithmeticOp [Add Subtract Multiply Divide Remainder] => Code::call(move |store| {
        let (left, right) = (value!(left, store), value!(right, store));
        let result = store.pool.calculate(op, left, right);
        store.or_fail(result)
    }))
}

fn float_calculation(op: ArithmeticOp, [left, right]: [Real; 2]) -> Real {
    specialize!(op: ArithmeticOp [Add Subtract Multiply Divide Remainder] => Real::Call(Box::new(move |store| {
        let left = left.run(store);
        let right = if left.is_nan() { return left } else { right.run(store) };
        on_floats(op, left, right).unwrap_or_else(|trap| {
            if !right.is_nan() {
                store.fail(trap);
            }
            f64::NAN
        })
    })))
}

impl Compiler<'_> {
    pub(super) fn arithmetic(&mut self, op: ArithmeticOp, operands: [Typed; 2]) -> Typed {
        let kinds = operands.each_ref().map(Typed::kind);
        let are_numbers =
            kinds.iter().all(|it| matches!(it, Kind::Int | Kind::Float | Kind::Number));
        if operands.iter().all(|operand| matches!(operand, Typed::Word(Code::Constant(_), _))) {
            return match self.fold(calculation(op, operands.map(Typed::into_code)), true) {
                Code::Constant(word) => Typed::constant(word, &self.store.pool),
                faulty => Typed::Word(faulty, Kind::Any),
            };
        }
        if are_numbers && kinds.contains(&Kind::Float) {
            return Typed::Float(float_calculation(
                op,
                operands.map(|it| it.into_real(&self.store.pool)),
            ));
        }
        let operands = operands.map(Typed::into_code);
        match (kinds, op) {
            ([Kind::Int, Kind::Int], ArithmeticOp::Divide) => Typed::Quotient(operands),
            ([Kind::Int, Kind::Int], _) | (_, ArithmeticOp::Remainder) => {
                Typed::Word(calculation(op, operands), Kind::Int)
            }
            _ => Typed::Word(
                calculation(op, operands),
                if are_numbers { Kind::Number } else { Kind::Any },
            ),
        }
    }
}
