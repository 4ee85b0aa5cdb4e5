//! The changes that a guard can wait for.
//!
//! While a guard is *traced*, each query in it notes which changes could alter its answer. The store
//! raises a kind of change only once some guard has noted that kind. Many kinds never happen. Until one
//! has, guards wait for its *first* change, to any group, and so can all wait together.

use super::{IndexId, Key, RelationId, Row, Store};
use crate::hash::{hash_of, mix_near};
use crate::value::Word;

/// Names a change. It is a hash, and a collision only causes a guard to be tested needlessly.
pub(crate) type Signal = u64;

/// What happens to a group of an index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Change {
    Arrival,
    Departure,
    /// Its last row has left.
    Emptied,
}

/// A kind of change, and the key whose value on the row is raised with it.
pub(super) struct Awaited {
    change: Change,
    key: Option<Key>,
    has_happened: bool,
}

/// No two kinds have the same one.
fn first_change(id: IndexId, kind: usize) -> Signal {
    (kind as u64) << 32 | id as u64
}

/// A change matters if it has this signal, and its magnitude is not outside this range.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Need {
    pub signal: Signal,
    pub low: f64,
    pub high: f64,
    pub is_first: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Raised {
    pub signal: Signal,
    /// NaN is outside no range.
    pub magnitude: f64,
}

impl Need {
    pub(super) fn any(signal: Signal) -> Self {
        Self { signal, low: f64::NEG_INFINITY, high: f64::INFINITY, is_first: false }
    }
}

impl Raised {
    pub(super) fn plain(signal: Signal) -> Self {
        Self { signal, magnitude: f64::NAN }
    }
}

impl Store {
    /// Runs a test. Its result cannot change until one of [`Store::needs`] is raised.
    #[inline(always)]
    pub(crate) fn trace<T>(&mut self, test: impl FnOnce(&mut Self) -> T) -> T {
        self.needs.clear();
        self.is_tracing = true;
        let result = test(self);
        self.is_tracing = false;
        result
    }

    fn signal(&self, id: IndexId, kind: usize, probe: &[Word]) -> Signal {
        probe.iter().fold(hash_of((id, kind)), |hash, value| mix_near(hash, self.pool.hash(*value)))
    }

    /// Notes that the verdict depends on such a change to a group, by a row whose key is in a range.
    pub(super) fn need(
        &mut self,
        (id, probe): (IndexId, &[Word]),
        change: Change,
        range: Option<(&Key, f64, f64)>,
    ) {
        self.keep_counts(id);
        let (awaited, key) = (&mut self.indexes[id].awaited, range.map(|(key, ..)| key));
        let is_same = |own: &Awaited| {
            own.change == change && own.key.as_ref().map(|it| it.id) == key.map(|it| it.id)
        };
        let kind = awaited.iter().position(is_same).unwrap_or_else(|| {
            awaited.push(Awaited { change, key: key.cloned(), has_happened: false });
            awaited.len() - 1
        });
        if !awaited[kind].has_happened {
            return self.needs.push(Need { is_first: true, ..Need::any(first_change(id, kind)) });
        }
        let any = Need::any(self.signal(id, kind, probe));
        self.needs.push(range.map_or(any, |(_, low, high)| Need { low, high, ..any }));
    }

    #[inline(always)]
    pub(super) fn raise(&mut self, id: IndexId, change: Change, probe: &[Word], row: Row) {
        if self.indexes[id].awaited.iter().any(|own| own.change == change) {
            self.raise_awaited(id, change, probe, row);
        }
    }

    #[inline(never)]
    fn raise_awaited(&mut self, id: IndexId, change: Change, probe: &[Word], row: Row) {
        for kind in 0..self.indexes[id].awaited.len() {
            let Awaited { change: own, key, has_happened } = &mut self.indexes[id].awaited[kind];
            if *own == change && !std::mem::replace(has_happened, true) {
                self.raised.push(Raised::plain(first_change(id, kind)));
            } else if *own == change {
                let key = key.as_ref().map(|key| key.code.clone());
                let value = key.map_or(Word::NULL, |key| key.run_on(row, self));
                let (signal, magnitude) =
                    (self.signal(id, kind, probe), self.pool.magnitude(value));
                self.raised.push(Raised { signal, magnitude });
            }
        }
    }

    /// Notes that the verdict stands for as long as this row, its *witness*, is live.
    pub(super) fn need_loss(&mut self, relation: RelationId, row: Row) {
        if self.is_tracing && self.relations[relation].can_shrink {
            let own = &mut self.relations[relation];
            (own.has_witnesses, own.is_counted) = (true, true);
            self.needs.push(Need::any(self.loss(relation, row)));
        }
    }

    #[inline(always)]
    pub(super) fn raise_loss(&mut self, relation: RelationId, row: Row) {
        if self.relations[relation].has_witnesses {
            self.raised.push(Raised::plain(self.loss(relation, row)));
        }
    }

    fn loss(&self, relation: RelationId, row: Row) -> Signal {
        mix_near(!relation as u64, self.arena.id(row) << 1 | 1)
    }
}
