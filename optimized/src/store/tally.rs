//! The count of a query, kept up to date for each value of its key.

use super::counter::Counter;
use super::{Observer, Scope, Store};
use crate::arena::Place;
use crate::evaluate::Signal;
use crate::node::Node;
use crate::value::compare::{equal, identical, order};
use crate::value::hash::hash_key;
use crate::value::key::Counted;
use hashbrown::HashMap;
use std::cell::{Cell, RefCell};
use whip_core::ir::CompareOp;
use whip_core::state::FactId;

/// What a tally's readers ask, and so which changes they must hear of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interest {
    /// Every change to a key's count.
    Count,
    /// A key's first row arriving, and its last leaving.
    Presence,
    /// The readers scan for a matching row, which is their *witness*. A reader that found none must
    /// hear of each arrival under its key. One that found a witness must hear only of that row
    /// leaving.
    Witness,
    /// The readers fold the rows, so they must hear of every change, and need no count.
    Rows,
}

pub(crate) struct Tally {
    /// Reads the counted row as variable 0.
    key: Vec<Node>,
    interest: Interest,
    /// Makes this tally's signals differ from those of the others. Without a seed, all tallies and
    /// keys share one signal.
    seed: Option<u64>,
    counts: RefCell<Counter>,
    /// Whether any of its signals has been handed out. Until then nothing can be waiting, so none
    /// is raised.
    has_subscribers: Cell<bool>,
    succession: Option<Succession>,
    /// Whether a reader tests more of a row than the filter and the key do.
    pub is_scanned: bool,
    /// How many rows have left, if its interest is in [`Interest::Rows`].
    pub departures: Cell<u64>,
}

impl Tally {
    /// `tested_fields` lists what the readers test in a witness. Without it, no row can succeed
    /// another.
    pub(crate) fn new(
        key: Vec<Node>,
        interest: Interest,
        seed: Option<u64>,
        tested_fields: Option<Vec<TestedField>>,
    ) -> Self {
        // When all tallies share one signal, a waiter may have got it from another tally.
        let has_subscribers = Cell::new(seed.is_none());
        Self {
            key,
            interest,
            seed,
            counts: RefCell::default(),
            has_subscribers,
            succession: tested_fields.map(Succession::new),
            is_scanned: false,
            departures: Cell::new(0),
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
        self.has_subscribers.set(true);
        self.seed.map_or(0, |seed| seed ^ key.hash())
    }

    pub(crate) fn loss_of(&self, witness: FactId) -> Signal {
        self.has_subscribers.set(true);
        self.loss_of_name(self.succession.as_ref().map_or(witness, |it| it.name_of(witness)))
    }

    fn loss_of_name(&self, name: FactId) -> Signal {
        self.seed.map_or(0, |seed| !seed ^ hash_key([name]))
    }

    #[inline(always)]
    pub(super) fn enter(&self, row: Place, store: &Store, observer: &mut impl Observer) {
        if let Some(succession) = &self.succession {
            succession.enter(row);
        }
        self.change::<true>(row, store, observer);
    }

    #[inline(always)]
    pub(super) fn leave(&self, row: Place, store: &Store, observer: &mut impl Observer) {
        if self.interest != Interest::Witness {
            self.change::<false>(row, store, observer);
        } else if self.has_subscribers.get()
            && let Some(name) =
                self.succession.as_ref().map_or(Some(row.id), |it| it.leave(row, store))
        {
            observer.raised(self.loss_of_name(name));
        }
    }

    #[inline(always)]
    fn change<const ADDS: bool>(&self, row: Place, store: &Store, observer: &mut impl Observer) {
        if self.key.is_empty() {
            self.change_under::<ADDS>(&Counted::All, observer);
        } else {
            self.change_keyed::<ADDS>(row, store, observer);
        }
    }

    #[inline(never)]
    fn change_keyed<const ADDS: bool>(
        &self,
        row: Place,
        store: &Store,
        observer: &mut impl Observer,
    ) {
        if let Some(key) = Scope::new(store, &[row]).counted(&self.key) {
            self.change_under::<ADDS>(&key, observer);
        }
    }

    #[inline(always)]
    fn change_under<const ADDS: bool>(&self, key: &Counted, observer: &mut impl Observer) {
        let others = match self.interest {
            Interest::Witness => 0,
            Interest::Rows => {
                self.departures.update(|count| count + u64::from(!ADDS));
                0
            }
            _ if ADDS => self.counts.borrow_mut().add(key),
            _ => self.counts.borrow_mut().subtract(key),
        };
        if self.has_subscribers.get() && (others == 0 || self.interest == Interest::Count) {
            observer.raised(self.signal(key));
        }
    }
}

/// A value that a query's tests read from a row, as variable 0. If a test only compares it with
/// something from outside the row, the operator is given too.
pub(crate) type TestedField = (Node, Option<CompareOp>);

/// Lets a new row take over the waiters of the witness that it replaces. If the new row passes
/// every test that the old one passed, they would wake only to find the new one, so they are left
/// asleep.
struct Succession {
    tested_fields: Vec<TestedField>,
    /// The last row to arrive, which may become a successor as long as nothing waits for it to
    /// leave.
    candidate: Cell<Option<Place>>,
    /// For each live successor, the ordinal under which its waiters are filed.
    names: RefCell<HashMap<FactId, FactId>>,
}

impl Succession {
    fn new(tested_fields: Vec<TestedField>) -> Self {
        Self { tested_fields, candidate: Cell::new(None), names: RefCell::default() }
    }

    fn enter(&self, row: Place) {
        self.candidate.set(Some(row));
    }

    /// The ordinal under which to wait for a row to leave.
    fn name_of(&self, row: FactId) -> FactId {
        self.candidate.update(|candidate| candidate.filter(|it| it.id != row));
        self.names.borrow().get(&row).copied().unwrap_or(row)
    }

    /// The ordinal whose waiters must wake because this row leaves, or `None` if a successor takes
    /// them over.
    fn leave(&self, row: Place, store: &Store) -> Option<FactId> {
        let names = &mut *self.names.borrow_mut();
        let name = names.remove(&row.id).unwrap_or(row.id);
        let can_succeed = |new: &Place| {
            new.id != row.id && store.arena.is_live(*new) && self.covers(*new, row, store)
        };
        let Some(successor) = self.candidate.get().filter(can_succeed) else { return Some(name) };
        self.candidate.set(None);
        names.insert(successor.id, name);
        None
    }

    fn covers(&self, new: Place, old: Place, store: &Store) -> bool {
        self.tested_fields.iter().all(|(part, op)| {
            let [new, old] = [new, old].map(|row| Scope::new(store, &[row]).owned(part));
            let (Ok(new), Ok(old)) = (new, old) else { return false };
            match op {
                Some(CompareOp::Equal) => equal(&new, &old),
                Some(CompareOp::Less | CompareOp::LessOrEqual) => {
                    order(&new, &old).is_some_and(|ordering| ordering.is_le())
                }
                Some(CompareOp::Greater | CompareOp::GreaterOrEqual) => {
                    order(&new, &old).is_some_and(|ordering| ordering.is_ge())
                }
                Some(CompareOp::NotEqual) | None => identical(&new, &old),
            }
        })
    }
}
