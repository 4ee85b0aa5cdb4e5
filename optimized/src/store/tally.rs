//! The count of a query, kept up to date for each value of its key.

use super::counter::Counter;
use super::{Observer, Signal};
use crate::evaluate::Scope;
use crate::node::Node;
use crate::value::compare::hash;
use std::cell::RefCell;
use whip_core::state::FactId;
use whip_core::value::Value;

/// What a tally's readers ask, and so which changes they must hear of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interest {
    /// Every change to a key's count.
    Count,
    /// A key's first row arriving, and its last leaving.
    Presence,
    /// They look for a row themselves. One who found none must hear of each arrival under its key,
    /// and one who found a row must hear only of that row leaving.
    Witness,
}

pub(crate) struct Tally {
    /// Reads the counted row as variable 0.
    key: Vec<Node>,
    interest: Interest,
    /// Sets this tally's signals apart. Without one, all tallies and keys share a signal.
    seed: Option<u64>,
    counts: RefCell<Counter>,
}

impl Tally {
    pub(crate) fn new(key: Vec<Node>, interest: Interest, seed: Option<u64>) -> Self {
        Self { key, interest, seed, counts: RefCell::default() }
    }

    pub(crate) fn count(&self, key: &[Value]) -> u64 {
        self.counts.borrow().count(key)
    }

    pub(crate) fn signal(&self, key: &[Value]) -> Signal {
        self.seed.map_or(0, |seed| key.iter().fold(seed, hash))
    }

    pub(crate) fn loss_of(&self, witness: FactId) -> Signal {
        self.seed.map_or(0, |seed| hash(!seed, &Value::Int(witness as i64)))
    }

    pub(super) fn enter(&self, row: &Scope, observer: &mut impl Observer) {
        self.change(row, Counter::add, observer);
    }

    pub(super) fn leave(&self, id: FactId, row: &Scope, observer: &mut impl Observer) {
        match self.interest {
            Interest::Witness => observer.raised(self.loss_of(id)),
            Interest::Count | Interest::Presence => self.change(row, Counter::subtract, observer),
        }
    }

    /// `apply` gives the number of other rows with the key.
    fn change(
        &self,
        row: &Scope,
        apply: impl Fn(&mut Counter, &[Value]) -> u64,
        observer: &mut impl Observer,
    ) {
        let Some(key) = row.key(&self.key) else { return };
        let is_counted = self.interest != Interest::Witness;
        let others = if is_counted { apply(&mut self.counts.borrow_mut(), &key) } else { 0 };
        if others == 0 || self.interest == Interest::Count {
            observer.raised(self.signal(&key));
        }
    }
}
