//! Compiles arithmetic. Where the types show that a result is a float, it is passed on as one.

use super::Compiler;
use super::expression::{Kind, specialize};
use crate::store::{Code, Store};
use crate::value::arithmetic::{Trap, on_floats};
use crate::value::compare::exact_int;
use crate::value::{Pool, View, Word};
use whip_core::ir::{ArithmeticOp, Type};

/// An expression that is compiled as far as it can be before its use is known.
pub(super) enum Typed {
    Word(Code, Kind),
    Float(Chain),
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
                store.pool.magnitude(word)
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
            Self::Float(chain) => boxed(chain, Pool::float),
        }
    }

    /// Code for a number that goes in a field of this type. It gives true if the value is sure to fit.
    pub(super) fn into_field(self, ty: &Type, pool: &Pool) -> (Code, bool) {
        let whole = |pool: &mut Pool, float| {
            exact_int(float).and_then(Word::int).unwrap_or_else(|| pool.float(float))
        };
        match (self, ty) {
            (Self::Float(chain), Type::Int) => (boxed(chain, whole), false),
            (number @ (Self::Float(_) | Self::Quotient(_)), Type::Float) => {
                // Adding zero turns -0.0 into 0.0.
                (boxed(number.into_chain(pool), |pool, float| pool.float(float + 0.0)), true)
            }
            (other, _) => {
                let is_sure = matches!(
                    (other.kind(), ty),
                    (Kind::Int, Type::Int) | (Kind::Text, Type::String)
                );
                (other.into_code(), is_sure)
            }
        }
    }

    fn into_chain(self, pool: &Pool) -> Chain {
        match self {
            Self::Float(chain) => chain,
            other => (other.into_real(pool), vec![]),
        }
    }

    /// Its kind is a number.
    fn into_real(self, pool: &Pool) -> Real {
        /// Ints up to this are floats exactly, so a division of them rounds only once.
        const EXACT: u64 = 1 << f64::MANTISSA_DIGITS;
        match self {
            Self::Word(Code::Constant(word), _) => Real::Constant(pool.magnitude(word)),
            Self::Word(code, _) => Real::Word(code),
            Self::Float((real, steps)) if steps.is_empty() => real,
            Self::Float(chain) => Real::Call(Box::new(move |store| run_chain(&chain, store))),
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

/// A float, and then operations with constants, none of which divides by zero.
type Chain = (Real, Vec<(ArithmeticOp, f64)>);

/// An overflow is looked for only at the end, since no such operation undoes one.
#[inline(always)]
fn run_chain((first, steps): &Chain, store: &mut Store) -> f64 {
    let first = first.run(store);
    let last = steps.iter().fold(first, |float, (op, constant)| match op {
        ArithmeticOp::Add => float + constant,
        ArithmeticOp::Multiply => float * constant,
        _ => float / constant,
    });
    if last.is_finite() || first.is_nan() {
        return last;
    }
    store.fail(Trap::Overflow);
    f64::NAN
}

fn boxed(chain: Chain, word: impl Fn(&mut Pool, f64) -> Word + Send + Sync + 'static) -> Code {
    Code::call(move |store| match run_chain(&chain, store) {
        float if float.is_nan() => Word::FAULT,
        float => word(&mut store.pool, float),
    })
}

fn calculation(op: ArithmeticOp, operands: [Code; 2]) -> Code {
    specialize!(op: ArithmeticOp [Add Subtract Multiply Divide Remainder] => Code::binary(operands, #[inline(always)] |store, [left, right]| {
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
            let ([left, right], pool) = (operands, &self.store.pool);
            let step = match (op, right.into_real(pool)) {
                (ArithmeticOp::Add | ArithmeticOp::Multiply, Real::Constant(it)) => (op, it),
                (ArithmeticOp::Subtract, Real::Constant(it)) => (ArithmeticOp::Add, -it),
                (ArithmeticOp::Divide, Real::Constant(it)) if it != 0.0 => (op, it),
                (_, right) => {
                    return Typed::Float((
                        float_calculation(op, [left.into_real(pool), right]),
                        vec![],
                    ));
                }
            };
            let (real, mut steps) = left.into_chain(pool);
            steps.push(step);
            return Typed::Float((real, steps));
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
