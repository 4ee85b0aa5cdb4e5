//! Compiled expressions.

use super::{Row, Store};
use crate::value::Word;
use std::sync::Arc;

/// A register that holds a row: [`SUBJECT`], then the patterns' facts, then the enclosing queries' rows.
pub(crate) type Variable = usize;

/// The row that a filter or a key is about.
pub(crate) const SUBJECT: Variable = 0;
pub(crate) const FIRST_PATTERN: Variable = 1;
/// A tuple of a fixed size is copied without a loop.
pub(crate) const LEAST_REGISTERS: usize = FIRST_PATTERN + 8;

/// The two commonest expressions are run in place, and every other is a closure over its operands.
#[derive(Clone)]
pub(crate) enum Code {
    Constant(Word),
    Cell(Cell),
    Call(Arc<Closure>),
}

#[derive(Clone, Copy)]
pub(crate) struct Cell {
    pub variable: u32,
    pub column: u32,
}

impl Cell {
    #[inline(always)]
    pub(crate) fn read(self, store: &Store) -> Word {
        store.arena.cell(store.rows[self.variable as usize], self.column as usize)
    }
}

/// The box spares each call the work of finding the closure within an `Arc`.
type Closure = Box<dyn Fn(&mut Store) -> Word + Send + Sync>;

impl Code {
    pub(crate) fn call(run: impl Fn(&mut Store) -> Word + Send + Sync + 'static) -> Self {
        Self::Call(Arc::new(Box::new(run)))
    }

    /// Applies an operator, unless an operand faults. Cells and constants never do, and need no call.
    pub(crate) fn binary(
        operands: [Self; 2],
        apply: impl Fn(&mut Store, [Word; 2]) -> Word + Send + Sync + 'static,
    ) -> Self {
        match operands {
            [Self::Cell(left), Self::Cell(right)] => {
                Self::call(move |store| apply(store, [left.read(store), right.read(store)]))
            }
            [Self::Cell(left), Self::Constant(right)] => {
                Self::call(move |store| apply(store, [left.read(store), right]))
            }
            [left, right] => Self::call(move |store| {
                let left = left.run(store);
                let right = if left == Word::FAULT { left } else { right.run(store) };
                if right == Word::FAULT { right } else { apply(store, [left, right]) }
            }),
        }
    }

    /// Gives the value, or [`Word::FAULT`].
    #[inline(always)]
    pub(crate) fn run(&self, store: &mut Store) -> Word {
        match self {
            Self::Cell(cell) => cell.read(store),
            Self::Constant(word) => *word,
            Self::Call(run) => run(store),
        }
    }

    /// Runs an expression that reads only [`SUBJECT`].
    #[inline(always)]
    pub(crate) fn run_on(&self, row: Row, store: &mut Store) -> Word {
        if let Self::Cell(Cell { column, .. }) = self {
            return store.arena.cell(row, *column as usize);
        }
        store.rows[SUBJECT] = row;
        self.run(store)
    }

    /// `guard-error`: a fault means no.
    #[inline(always)]
    pub(crate) fn holds(&self, store: &mut Store) -> bool {
        self.run(store) == Word::TRUE
    }

    #[inline(always)]
    pub(crate) fn all_hold(tests: &[Self], store: &mut Store) -> bool {
        for test in tests {
            if !test.holds(store) {
                return false;
            }
        }
        true
    }
}

/// An expression that reads only [`SUBJECT`], so that rows can be filed under its value.
#[derive(Clone)]
pub(crate) struct Key {
    /// Keys with one number mean the same.
    pub id: usize,
    pub code: Code,
    /// For the profile.
    pub name: Arc<str>,
}
