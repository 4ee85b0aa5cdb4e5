//! The count of a query, kept up to date for each value of its key.

use super::counter::Counter;
use super::{Observer, Signal};
use crate::evaluate::Scope;
use crate::node::Node;
use crate::value::compare::hash;
use std::cell::RefCell;
use whip_core::value::Value;

pub(crate) struct Tally {
    /// Reads the counted row as variable 0.
    key: Vec<Node>,
    /// Whether its readers ask only if a count is zero, so that other changes need wake no one.
    presence_only: bool,
    /// Sets this tally's signals apart. Without one, all tallies and keys share a signal.
    seed: Option<u64>,
    counts: RefCell<Counter>,
}

impl Tally {
    pub(crate) fn new(key: Vec<Node>, presence_only: bool, seed: Option<u64>) -> Self {
        Self { key, presence_only, seed, counts: RefCell::default() }
    }

    pub(crate) fn count(&self, key: &[Value]) -> u64 {
        self.counts.borrow().count(key)
    }

    pub(crate) fn signal(&self, key: &[Value]) -> Signal {
        self.seed.map_or(0, |seed| key.iter().fold(seed, hash))
    }

    pub(super) fn enter(&self, row: &Scope, observer: &mut impl Observer) {
        self.change(row, Counter::add, observer);
    }

    pub(super) fn leave(&self, row: &Scope, observer: &mut impl Observer) {
        self.change(row, Counter::subtract, observer);
    }

    /// `apply` gives the number of other rows with the key.
    fn change(
        &self,
        row: &Scope,
        apply: impl Fn(&mut Counter, &[Value]) -> u64,
        observer: &mut impl Observer,
    ) {
        let Some(key) = row.key(&self.key) else { return };
        let others = apply(&mut self.counts.borrow_mut(), &key);
        if others == 0 || !self.presence_only {
            observer.raised(self.signal(&key));
        }
    }
}
