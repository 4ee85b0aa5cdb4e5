//! The count of a query, kept up to date for each value of its key.

use super::counter::{Counted, Counter};
use super::succession::{Succession, Trait};
use super::{Observer, Place, Signal, World};
use crate::evaluate::Scope;
use crate::node::Node;
use crate::value::hash::hash_key;
use std::cell::{Cell, RefCell};
use whip_core::state::FactId;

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
    /// Until someone has asked for one of its signals, nobody can be waiting for it.
    is_heeded: Cell<bool>,
    succession: Option<Succession>,
    /// Whether a reader tests more of a row than the filter and the key do.
    pub is_scanned: bool,
}

impl Tally {
    /// `traits` is all that the readers of a witness test in it, if another row may succeed it.
    pub(crate) fn new(
        key: Vec<Node>,
        interest: Interest,
        seed: Option<u64>,
        traits: Option<Vec<Trait>>,
    ) -> Self {
        // Where all share a signal, it may have been asked of another.
        let is_heeded = Cell::new(seed.is_none());
        Self {
            key,
            interest,
            seed,
            counts: RefCell::default(),
            is_heeded,
            succession: traits.map(Succession::new),
            is_scanned: false,
        }
    }

    /// Whether these columns are all that its readers see of a row that passes its filter.
    pub(crate) fn reads_only(&self, is_among: impl Fn(usize) -> bool) -> bool {
        let is_cell = |part: &Node| matches!(*part, Node::Cell { column, .. } if is_among(column));
        !self.is_scanned && self.key.iter().all(is_cell)
    }

    pub(crate) fn count(&self, key: &Counted) -> u64 {
        self.counts.borrow().count(key)
    }

    pub(crate) fn signal(&self, key: &Counted) -> Signal {
        self.is_heeded.set(true);
        self.seed.map_or(0, |seed| seed ^ key.hash())
    }

    pub(crate) fn loss_of(&self, witness: FactId) -> Signal {
        self.is_heeded.set(true);
        self.loss_of_name(self.succession.as_ref().map_or(witness, |it| it.name_of(witness)))
    }

    fn loss_of_name(&self, name: FactId) -> Signal {
        self.seed.map_or(0, |seed| !seed ^ hash_key([name]))
    }

    #[inline(always)]
    pub(super) fn enter(&self, row: Place, world: &World, observer: &mut impl Observer) {
        if let Some(succession) = &self.succession {
            succession.enter(row);
        }
        self.change::<true>(row, world, observer);
    }

    #[inline(always)]
    pub(super) fn leave(&self, row: Place, world: &World, observer: &mut impl Observer) {
        if self.interest != Interest::Witness {
            self.change::<false>(row, world, observer);
        } else if self.is_heeded.get()
            && let Some(name) =
                self.succession.as_ref().map_or(Some(row.id), |it| it.leave(row, world))
        {
            observer.raised(self.loss_of_name(name));
        }
    }

    #[inline(always)]
    fn change<const ADDS: bool>(&self, row: Place, world: &World, observer: &mut impl Observer) {
        if self.key.is_empty() {
            self.change_under::<ADDS>(&Counted::All, observer);
        } else {
            self.change_keyed::<ADDS>(row, world, observer);
        }
    }

    #[inline(never)]
    fn change_keyed<const ADDS: bool>(
        &self,
        row: Place,
        world: &World,
        observer: &mut impl Observer,
    ) {
        if let Some(key) = Scope::new(world, &[row]).counted(&self.key) {
            self.change_under::<ADDS>(&key, observer);
        }
    }

    #[inline(always)]
    fn change_under<const ADDS: bool>(&self, key: &Counted, observer: &mut impl Observer) {
        let others = match self.interest {
            Interest::Witness => 0,
            _ if ADDS => self.counts.borrow_mut().add(key),
            _ => self.counts.borrow_mut().subtract(key),
        };
        if self.is_heeded.get() && (others == 0 || self.interest == Interest::Count) {
            observer.raised(self.signal(key));
        }
    }
}
