//! The facts that pass one filter, oldest first. Patterns with the same filter share a memory.

use super::lookup::{Index, Keys, Probe};
use super::{Arena, RelationId, Slot, World};
use crate::node::signature;
use crate::sweep::{Sweep, room_for};
use hashbrown::HashMap;
use std::cell::{Cell, RefCell};
use whip_core::state::FactId;

/// A fact in a memory or, if there is no such live fact, the lowest ordinal still to be tried.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub id: FactId,
    /// The slot and the position. As one word they are stored and loaded at the same width, which spares the CPU a stall.
    whereabouts: u64,
}

impl Place {
    /// Before every fact.
    pub(crate) const START: Self = Self::gone(0);

    pub(crate) const fn gone(id: FactId) -> Self {
        Self::at(id, Slot::MAX)
    }

    pub(crate) const fn at(id: FactId, slot: Slot) -> Self {
        Self::seen(id, slot, 0)
    }

    const fn seen(id: FactId, slot: Slot, position: usize) -> Self {
        Self { id, whereabouts: (position as u64) << Slot::BITS | slot as u64 }
    }

    #[inline(always)]
    pub(crate) fn slot(self) -> Slot {
        self.whereabouts as Slot
    }

    /// Where in the memory this was last seen. Only a hint, as compaction moves the members.
    #[inline(always)]
    fn position(self) -> usize {
        (self.whereabouts >> Slot::BITS) as usize
    }

    /// Just after this fact.
    pub(crate) fn past(self) -> Self {
        Self::seen(self.id + 1, Slot::MAX, self.position() + 1)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub id: FactId,
    pub slot: Slot,
    /// Zero until the member is found dead. Then a later position, with only the dead in between.
    skip: u32,
}

impl Member {
    #[inline]
    pub(super) fn is_live(&self, arena: &Arena) -> bool {
        self.skip == 0 && arena.holds(self.slot, self.id)
    }
}

/// Reading a memory also tidies it and extends its indexes, hence the cell.
pub(crate) struct Memory {
    pub relation: RelationId,
    /// The oldest live fact, if it still is live.
    oldest: Cell<Place>,
    /// The last to arrive, live or not.
    newest: Cell<Place>,
    contents: RefCell<Contents>,
}

#[derive(Default)]
struct Contents {
    members: Vec<Member>,
    known_dead: usize,
    sweep: Sweep,
    indexes: Vec<Index>,
    index_by_keys: HashMap<String, usize>,
}

impl Memory {
    pub(crate) fn new(relation: RelationId) -> Self {
        let none = Cell::new(Place::START);
        Self { relation, oldest: none.clone(), newest: none, contents: RefCell::default() }
    }

    /// The members, of which some may be dead.
    pub(crate) fn size(&self) -> usize {
        self.contents.borrow().members.len()
    }

    #[inline(always)]
    pub(super) fn push(&self, id: FactId, slot: Slot, arena: &Arena) {
        let contents = &mut *self.contents.borrow_mut();
        if contents.sweep.is_due(contents.members.len()) {
            contents.sweep(arena);
        }
        self.newest.set(Place::seen(id, slot, contents.members.len()));
        contents.members.push(Member { id, slot, skip: 0 });
    }

    pub(super) fn find(&self, id: FactId) -> Option<Place> {
        let contents = self.contents.borrow();
        let position = contents.members.binary_search_by_key(&id, |member| member.id).ok()?;
        contents.place(position)
    }

    /// The oldest live fact.
    #[inline]
    pub(crate) fn first(&self, arena: &Arena) -> Option<Place> {
        Some(self.oldest.get()).filter(|place| arena.is_live(*place)).or_else(|| self.refind(arena))
    }

    #[inline(never)]
    fn refind(&self, arena: &Arena) -> Option<Place> {
        let contents = &mut *self.contents.borrow_mut();
        let mut end = 0;
        while let Some(member) = contents.members.get(end)
            && !member.is_live(arena)
        {
            end = (end + 1).max(member.skip as usize);
        }
        if end > 0 {
            contents.members[0].skip = end as u32;
        }
        let first = contents.place(end);
        if contents.known_dead.max(end) > contents.members.len() / 2 + 8 {
            if first.is_none() {
                contents.members.clear();
            }
            contents.compact(arena);
        }
        first.inspect(|place| self.oldest.set(*place))
    }

    /// The oldest live fact at or after `from`.
    #[inline(always)]
    pub(crate) fn next(&self, from: Place, arena: &Arena) -> Option<Place> {
        let contents = &mut *self.contents.borrow_mut();
        let position = contents.position(from);
        if contents.members.get(position)?.is_live(arena) {
            contents.place(position)
        } else {
            contents.live_from(position, arena)
        }
    }

    /// The last fact to arrive, live or not, or [`Place::START`].
    #[inline]
    pub(crate) fn newest(&self) -> Place {
        self.newest.get()
    }

    /// An index costs nothing until it is first read.
    pub(super) fn index_on(&self, keys: Keys) -> usize {
        let Contents { indexes, index_by_keys, .. } = &mut *self.contents.borrow_mut();
        *index_by_keys.entry(signature(&keys)).or_insert_with(|| {
            indexes.push(Index::new(keys));
            indexes.len() - 1
        })
    }

    pub(super) fn keys_of(&self, index: usize) -> Keys {
        self.contents.borrow().indexes[index].keys.clone()
    }

    /// Like [`Self::next`], but skips facts that the index shows cannot meet the probe.
    #[inline(always)]
    pub(super) fn search(
        &self,
        index: usize,
        probe: Probe,
        from: Place,
        world: &World,
    ) -> Option<Place> {
        let contents = &mut *self.contents.borrow_mut();
        let (from, arena) = (contents.position(from), &world.arena);
        let index = &mut contents.indexes[index];
        index.catch_up(&contents.members, world);
        let is_live = |position: usize| contents.members[position].is_live(arena);
        let position = index.next(probe, from, &is_live)?;
        contents.place(position)
    }
}

impl Contents {
    #[inline]
    fn place(&self, position: usize) -> Option<Place> {
        let member = self.members.get(position)?;
        Some(Place::seen(member.id, member.slot, position))
    }

    /// The position of the first member whose ordinal is at least the place's.
    #[inline(always)]
    fn position(&self, place: Place) -> usize {
        let hint = place.position();
        match self.members.get(hint.wrapping_sub(1)) {
            // A walk that goes on stands just past its last find.
            Some(before) if before.id + 1 == place.id => hint,
            _ if place.id == Place::START.id => 0,
            _ => self.look_for(place),
        }
    }

    #[inline(never)]
    fn look_for(&self, place: Place) -> usize {
        match self.members.get(place.position()) {
            Some(member) if member.id == place.id => place.position(),
            _ => self.members.partition_point(|member| member.id < place.id),
        }
    }

    /// Leaves shortcuts over the dead members that it passes.
    #[inline(never)]
    fn live_from(&mut self, from: usize, arena: &Arena) -> Option<Place> {
        let mut end = from;
        while let Some(member) = self.members.get_mut(end)
            && !member.is_live(arena)
        {
            if member.skip == 0 {
                member.skip = end as u32 + 1;
                self.known_dead += 1;
            }
            end = member.skip as usize;
        }
        let mut passed = from;
        while passed < end {
            passed = std::mem::replace(&mut self.members[passed].skip, end as u32) as usize;
        }
        self.place(end)
    }

    /// A sample spares a growing memory the count. At worst it keeps seven members for each live one.
    #[cold]
    fn sweep(&mut self, arena: &Arena) {
        if self.members.iter().step_by(7).all(|member| member.is_live(arena)) {
            self.sweep.done(self.members.len());
        } else {
            self.compact(arena);
        }
    }

    /// Indexes go by position and must start again, so a few dead members are not worth dropping.
    #[cold]
    fn compact(&mut self, arena: &Arena) {
        let live = self.members.iter().filter(|member| member.is_live(arena)).count();
        if live == 0 || 4 * live < 3 * self.members.len() {
            self.members.retain(|member| member.is_live(arena));
            // Shrinking in place would leave a hole too small for the next list of this size.
            if self.members.capacity() > room_for(live) {
                self.members = self.members.clone();
            }
            self.indexes.iter_mut().for_each(|index| index.clear(room_for(live)));
            self.known_dead = 0;
        }
        self.sweep.done(self.members.len());
    }
}
