//! Makes a row into a new fact where it lies, by changing some of its cells.

use super::{Observer, Place, World};
use crate::compile::{Column, MOST_CELLS, Update};
use crate::evaluate::Scope;
use crate::value::fit::payload;
use crate::value::word::Word;
use whip_core::state::FactId;

impl World {
    /// Gives the new fact. At any doubt, and if the new content may be live, it changes nothing and
    /// leaves the firing to the general way.
    #[inline(always)]
    pub(crate) fn update(
        &mut self,
        update: &Update,
        tuple: &[Place],
        id: FactId,
        observer: &mut impl Observer,
    ) -> Option<Place> {
        match &*update.changes {
            // The usual case, without its loops.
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
        self.change::<MOST_CELLS>(&update.changes, update, tuple, id, observer)
    }

    #[inline(always)]
    fn change<const MOST: usize>(
        &mut self,
        changes: &[(usize, Column)],
        update: &Update,
        tuple: &[Place],
        id: FactId,
        observer: &mut impl Observer,
    ) -> Option<Place> {
        let (old, relation) = (tuple[update.pattern], update.relation);
        let (mut words, mut room, mut differs) = ([Word(0); MOST], update.room, false);
        for ((at, column), word) in changes.iter().zip(&mut words) {
            (*word, room) = column.word(&Scope::new(self, tuple), room)?;
            differs |= !self.arena.pool.equal(*word, self.arena.cell(old.slot(), *at));
        }
        for at in &update.sized {
            let value = self.arena.pool.pooled(self.arena.cell(old.slot(), *at));
            room = room.checked_sub(value.map_or(0, payload))?;
        }
        if !differs || !self.relations[relation].begin_update(update.kept, &self.arena) {
            return None;
        }
        self.discount(relation, &update.departure, old, observer);
        let (own, arena) = (&mut self.relations[relation], &mut self.arena);
        for ((at, _), word) in changes.iter().zip(&mut words) {
            *word = own.change_cell(old.slot(), *at, *word, arena);
        }
        // Only now, since one cell may have taken over another's word.
        words.iter().take(changes.len()).for_each(|word| arena.pool.release(*word));
        arena.set_id(old.slot(), id);
        let new = Place::at(id, old.slot());
        self.announce(relation, &update.arrival, new, observer);
        Some(new)
    }
}
