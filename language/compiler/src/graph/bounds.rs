//! What a rule's guards and records say about single fields of the facts that it matches.

use std::collections::HashMap;
use whip_core::ir::{ArithmeticOp, CompareOp, Expr, Rule};
use whip_core::value::Value;

/// A field of the fact that the nth pattern matched.
pub(super) type Slot<'p> = (usize, &'p str);

/// A constant that a field can be told apart by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum State<'p> {
    Name(&'p str),
    Truth(bool),
    Int(i64),
}

#[derive(Default)]
pub(super) struct Guards<'p> {
    /// The fields that must equal a constant, for each pattern.
    pub states: HashMap<usize, Vec<(&'p str, State<'p>)>>,
    /// The fields that have a limit: 1 for an upper one, -1 for a lower one.
    pub limits: Vec<(Slot<'p>, i64)>,
}

impl<'p> Guards<'p> {
    pub fn of(rule: &'p Rule) -> Self {
        let mut guards = Self::default();
        rule.guards.iter().for_each(|guard| guards.read(guard));
        guards
    }

    fn read(&mut self, guard: &'p Expr) {
        match guard {
            Expr::And(operands) => operands.iter().for_each(|operand| self.read(operand)),
            Expr::Not(inner) => self.require(inner, Some(State::Truth(false))),
            Expr::Compare(CompareOp::Equal, left, right) => {
                self.require(left, state(right));
                self.require(right, state(left));
            }
            Expr::Compare(CompareOp::Less | CompareOp::LessOrEqual, low, high)
            | Expr::Compare(CompareOp::Greater | CompareOp::GreaterOrEqual, high, low) => {
                for (value, limit, direction) in [(low, high, 1), (high, low, -1)] {
                    let slot = stepped(value).map(|(slot, _)| slot);
                    self.limits.extend(
                        slot.filter(|slot| !reads(limit, *slot)).map(|slot| (slot, direction)),
                    );
                }
            }
            _ => self.require(guard, Some(State::Truth(true))),
        }
    }

    fn require(&mut self, path: &'p Expr, state: Option<State<'p>>) {
        if let (Some((pattern, field)), Some(state)) = (slot(path), state) {
            self.states.entry(pattern).or_default().push((field, state));
        }
    }

    pub fn state_of(&self, (pattern, field): Slot) -> Option<State<'p>> {
        self.states.get(&pattern)?.iter().find(|(name, _)| *name == field).map(|(_, state)| *state)
    }

    /// The constant that `value` is, or is copied from.
    pub fn known(&self, value: &'p Expr) -> Option<State<'p>> {
        state(value).or_else(|| self.state_of(slot(value)?))
    }
}

fn slot(path: &Expr) -> Option<Slot<'_>> {
    match path {
        Expr::Field(holder, field) => match **holder {
            Expr::Fact(pattern) => Some((pattern, field)),
            _ => None,
        },
        _ => None,
    }
}

fn state(value: &Expr) -> Option<State<'_>> {
    match value {
        Expr::Constant(Value::String(name)) => Some(State::Name(name)),
        Expr::Constant(Value::Bool(truth)) => Some(State::Truth(*truth)),
        Expr::Constant(Value::Int(int)) => Some(State::Int(*int)),
        _ => None,
    }
}

fn reads(expr: &Expr, wanted: Slot) -> bool {
    slot(expr) == Some(wanted) || expr.operands().into_iter().any(|operand| reads(operand, wanted))
}

/// Reads `x.n`, `x.n + 2` or `x.n - 1` as a field and a step.
pub(super) fn stepped(value: &Expr) -> Option<(Slot<'_>, i64)> {
    let Expr::Arithmetic(op, left, right) = value else { return Some((slot(value)?, 0)) };
    match (op, state(left), state(right)) {
        (ArithmeticOp::Add, _, Some(State::Int(step))) => Some((slot(left)?, step)),
        (ArithmeticOp::Add, Some(State::Int(step)), _) => Some((slot(right)?, step)),
        (ArithmeticOp::Subtract, _, Some(State::Int(step))) => Some((slot(left)?, -step)),
        _ => None,
    }
}
