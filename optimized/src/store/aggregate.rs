//! `sum`, `min` and `max`. A fold goes from the oldest row to the newest, so one that is remembered
//! can be taken up again when rows have arrived.

use super::{Scan, Scope, TallyId};
use crate::arena::Place;
use crate::node::Node;
use crate::value::arithmetic::calculate;
use crate::value::compare::order;
use crate::value::hash::ByHash;
use crate::value::key::Inputs;
use smallvec::SmallVec;
use std::cell::RefCell;
use whip_core::event::Fault;
use whip_core::ir::{ArithmeticOp, Fold};
use whip_core::value::Value;

pub(crate) struct Aggregate {
    pub fold: Fold,
    pub scan: Scan,
    /// Reads the row as the last variable.
    pub value: Node,
    /// Signals each arrival and departure under `key`.
    pub tally: TallyId,
    pub key: Vec<Node>,
    /// What the filter and the value read from outside the row. It is `None` if they also hold a
    /// query, since then no fold can be remembered.
    pub inputs: Option<Vec<Node>>,
    pub remembered: RefCell<ByHash<(Inputs, Partial)>>,
}

/// The fold of the rows before `next`.
pub(crate) struct Partial {
    result: Value,
    next: Place,
    /// The row that gave a `min` or `max` its result.
    best: Option<Place>,
    /// The tally's count of departures when the fold began.
    departures: u64,
}

impl Aggregate {
    /// Applies `aggregate`.
    pub(super) fn evaluate(&self, scope: &Scope) -> Result<Value, Fault> {
        let tally = &scope.store.tallies[self.tally];
        let result = if let Fold::Sum(zero) = &self.fold { zero.clone() } else { Value::Null };
        let Some(key) = scope.counted(&self.key) else { return Ok(result) };
        scope.depend_on(|| tally.signal(&key));

        let departures = tally.departures.get();
        let inputs = self.inputs.as_ref().map(|paths| scope.inputs(paths));
        let recalled = inputs.as_ref().and_then(|inputs| self.recall(inputs, departures, scope));
        let mut partial =
            recalled.unwrap_or(Partial { result, next: Place::START, best: None, departures });
        let mut rows = SmallVec::<[Place; 4]>::from_slice(scope.rows);
        for row in self.scan.rows_from(scope, partial.next) {
            rows.truncate(scope.rows.len());
            rows.push(row);
            partial.take(&self.fold, row, scope.with_rows(&rows).owned(&self.value)?)?;
        }
        let result = partial.result.clone();
        if let Some(inputs) = inputs {
            self.remember(inputs, partial, scope);
        }
        Ok(result)
    }

    /// A sum is good until any row leaves, and a `min` or `max` until its own does.
    fn recall(&self, inputs: &Inputs, departures: u64, scope: &Scope) -> Option<Partial> {
        let (own, partial) = self.remembered.borrow_mut().remove(&inputs.hash(0))?;
        let is_good = match self.fold {
            Fold::Sum(_) => partial.departures == departures,
            Fold::Min | Fold::Max => partial.best.is_none_or(|row| scope.store.arena.is_live(row)),
        };
        (own == *inputs && is_good).then_some(partial)
    }

    /// Keeps no more folds than there are rows.
    fn remember(&self, inputs: Inputs, partial: Partial, scope: &Scope) {
        let remembered = &mut *self.remembered.borrow_mut();
        if remembered.len() > scope.store.memories[self.scan.lookup.memory].size() {
            *remembered = ByHash::default();
        }
        remembered.insert(inputs.hash(0), (inputs, partial));
    }
}

impl Partial {
    fn take(&mut self, fold: &Fold, row: Place, value: Value) -> Result<(), Fault> {
        self.next = row.past();
        if value.is_null() {
            return Ok(());
        }
        if let Fold::Sum(_) = fold {
            self.result = calculate(ArithmeticOp::Add, &self.result, &value)?;
            return Ok(());
        }
        let rival = if self.best.is_some() { &self.result } else { &value };
        let ordering = order(&value, rival).ok_or(Fault::WrongOperand)?;
        let wins = if let Fold::Min = fold { ordering.is_lt() } else { ordering.is_gt() };
        if wins || self.best.is_none() {
            (self.result, self.best) = (value, Some(row));
        }
        Ok(())
    }
}
