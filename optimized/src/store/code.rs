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
    Cell { variable: u32, column: u32 },
    Call(Arc<Closure>),
}

/// The box spares each call the work of finding the closure within an `Arc`.
type Closure = Box<dyn Fn(&mut Store) -> Word + Send + Sync>;

impl Code {
    pub(crate) fn call(run: impl Fn(&mut Store) -> Word + Send + Sync + 'static) -> Self {
        Self::Call(Arc::new(Box::new(run)))
    }

    /// Gives the value, or [`Word::FAULT`].
    #[inline(always)]
    pub(crate) fn run(&self, store: &mut Store) -> Word {
        match self {
            Self::Cell { variable, column } => {
                store.arena.cell(store.rows[*variable as usize], *column as usize)
            }
            Self::Constant(word) => *word,
            Self::Call(run) => run(store),
        }
    }

    /// Runs an expression that reads only [`SUBJECT`].
    #[inline(always)]
    pub(crate) fn run_on(&self, row: Row, store: &mut Store) -> Word {
        if let Self::Cell { column, .. } = self {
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
