//! Makes a row into a new fact where it lies, by changing some of its cells.

use super::{Observer, RelationId, Route, Routes, Scope, Store};
use crate::arena::Place;
use crate::node::Node;
use crate::value::fit::{fits_unchanged, payload_bytes};
use crate::value::word::Word;
use whip_core::ir::Type;
use whip_core::state::FactId;

/// A commit without a draft computes at most this many cells, so that they fit in an array on the
/// stack.
pub(crate) const MAX_CELLS: usize = 8;

/// How one field of a recorded row is computed.
#[derive(Clone)]
pub(crate) struct Column {
    pub value: Node,
    pub ty: Type,
    /// Whether any int fits the field's type unchanged.
    pub takes_ints: bool,
    /// Whether the compiler has shown that every result of `value` fits the type unchanged.
    pub is_proven: bool,
}

impl Column {
    /// Evaluates the field on the fast path, and gives its word and the bytes that are left after
    /// it. Gives `None` if the value needs the general evaluator, needs fitting or is too large.
    #[inline(always)]
    pub(crate) fn word(&self, scope: &Scope, bytes_left: usize) -> Option<(Word, usize)> {
        let word = scope.word(&self.value)?;
        match scope.store.arena.pool.pooled(word) {
            None if self.takes_ints => Some((word, bytes_left)),
            Some(value) if self.is_proven || fits_unchanged(&self.ty, value) => {
                Some((word, bytes_left.checked_sub(payload_bytes(value))?))
            }
            _ => None,
        }
    }
}

/// A body that only replaces a matched fact with another of the same class, as `done x -> record`
/// does. The row is changed where it lies.
pub(crate) struct Update {
    pub pattern: usize,
    pub relation: RelationId,
    /// The columns that are not copied from the old row.
    pub changes: Vec<(usize, Column)>,
    /// Has a bit set for each column that is copied.
    pub kept: u64,
    /// The copied columns that can hold text, and so count against the size limit.
    pub sized: Vec<usize>,
    /// How many bytes the size limit leaves for the text in the row's fields.
    pub bytes_left: usize,
    pub arrival: Routes,
    /// The tallies that the old row leaves.
    pub departure: Route,
}

impl Store {
    /// Applies an update, and gives the new fact. If the fast path cannot evaluate a field, or the
    /// new content may be live already, it changes nothing and gives `None`. The firing is then
    /// drafted.
    #[inline(always)]
    pub(crate) fn update(
        &mut self,
        update: &Update,
        tuple: &[Place],
        id: FactId,
        observer: &mut impl Observer,
    ) -> Option<Place> {
        match &*update.changes {
            // Most updates change one cell, and get a copy of the code with no loops.
            changes @ [_] => self.change::<1>(changes, update, tuple, id, observer),
            _ => self.change_several(update, tuple, id, observer),
        }
    }

    #[inline(never)]
    fn change_several(
        &mut self,
        update: &Update,
        tuple: &[Place],
        id: FactId,
        observer: &mut impl Observer,
    ) -> Option<Place> {
        self.change::<MAX_CELLS>(&update.changes, update, tuple, id, observer)
    }

    #[inline(always)]
    fn change<const MAX: usize>(
        &mut self,
        changes: &[(usize, Column)],
        update: &Update,
        tuple: &[Place],
        id: FactId,
        observer: &mut impl Observer,
    ) -> Option<Place> {
        let (old, relation) = (tuple[update.pattern], update.relation);
        let (mut words, mut bytes_left, mut differs) = ([Word(0); MAX], update.bytes_left, false);
        for ((at, column), word) in changes.iter().zip(&mut words) {
            (*word, bytes_left) = column.word(&Scope::new(self, tuple), bytes_left)?;
            differs |= !self.arena.pool.equal(*word, self.arena.cell(old.slot(), *at));
        }
        for at in &update.sized {
            let value = self.arena.pool.pooled(self.arena.cell(old.slot(), *at));
            bytes_left = bytes_left.checked_sub(value.map_or(0, payload_bytes))?;
        }
        if !differs || !self.relations[relation].begin_update(update.kept, &self.arena) {
            return None;
        }
        self.leave_tallies(relation, &update.departure, old, observer);
        let (own, arena) = (&mut self.relations[relation], &mut self.arena);
        for ((at, _), word) in changes.iter().zip(&mut words) {
            *word = own.change_cell(old.slot(), *at, *word, arena);
        }
        // The old words are released only now, because one cell may have been given another cell's
        // old word.
        words.iter().take(changes.len()).for_each(|word| arena.pool.release(*word));
        arena.set_id(old.slot(), id);
        let new = Place::at(id, old.slot());
        self.distribute(relation, &update.arrival, new, observer);
        Some(new)
    }
}
