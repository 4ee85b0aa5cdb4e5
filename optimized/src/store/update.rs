//! Replaces a row by a copy with some cells changed. The other cells move, and are not fitted,
//! held or released.

use super::{Observer, Place, Slot, World};
use crate::compile::Update;
use crate::evaluate::Scope;
use crate::value::fit::payload;
use whip_core::state::FactId;

impl World {
    /// Gives the slot of the new fact. At any doubt, and if the new content is live, it changes
    /// nothing and leaves the firing to the general way.
    #[inline(always)]
    pub(crate) fn update(
        &mut self,
        update: &Update,
        tuple: &[Place],
        id: FactId,
        observer: &mut impl Observer,
    ) -> Option<Slot> {
        let (old, relation) = (tuple[update.pattern], update.relation);
        let new = self.relations[relation].sketch(old.slot, &mut self.arena);
        let mut room = update.room;
        for (at, column) in &update.changes {
            let word;
            (word, room) = column.word(&Scope::new(self, tuple), room)?;
            self.arena.scribble(new, *at, word);
        }
        for at in &update.sized {
            let value = self.arena.pool.pooled(self.arena.cell(new, *at));
            room = room.checked_sub(value.map_or(0, payload))?;
        }
        if !self.relations[relation].adopt_sketch(id, (old.slot, new), &mut self.arena) {
            return None;
        }
        for (at, _) in &update.changes {
            self.arena.pool.hold(self.arena.cell(new, *at));
        }
        self.announce(relation, id, new, observer);
        self.discount(relation, old, observer);
        self.relations[relation].abandon(old.slot, &mut self.arena);
        for (at, _) in &update.changes {
            self.arena.pool.release(self.arena.cell(old.slot, *at));
        }
        Some(new)
    }
}
