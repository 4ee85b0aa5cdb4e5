//! The facts that pass one filter, oldest first. Patterns with the same filter share a memory.

use super::lookup::{Index, Keys, Probe};
use super::{RelationId, Store};
use crate::arena::{Arena, Place, Slot};
use crate::node::signature;
use crate::sweep::{Sweep, capacity_for};
use hashbrown::HashMap;
use std::cell::{Cell, RefCell};
use whip_core::state::FactId;

#[derive(Clone, Copy)]
pub(super) struct Member {
    pub id: FactId,
    pub slot: Slot,
    /// This is zero until the member is found to be dead. It then points to a later position with
    /// only dead members in between, so that readers can jump over them.
    skip: u32,
}

impl Member {
    #[inline]
    pub(super) fn is_live(&self, arena: &Arena) -> bool {
        self.skip == 0 && arena.holds(self.slot, self.id)
    }
}

/// Reading a memory also drops dead members and extends its indexes, which is why its fields are in
/// cells.
pub(crate) struct Memory {
    pub relation: RelationId,
    /// Caches the oldest live fact. It is stale if that fact has since been removed.
    oldest: Cell<Place>,
    /// The last to arrive, live or not.
    newest: Cell<Place>,
    list: RefCell<MemberList>,
}

#[derive(Default)]
struct MemberList {
    members: Vec<Member>,
    known_dead: usize,
    sweep: Sweep,
    indexes: Vec<Index>,
    index_by_keys: HashMap<String, usize>,
}

impl Memory {
    pub(crate) fn new(relation: RelationId) -> Self {
        let none = Cell::new(Place::START);
        Self { relation, oldest: none.clone(), newest: none, list: RefCell::default() }
    }

    /// The members, of which some may be dead.
    pub(crate) fn size(&self) -> usize {
        self.list.borrow().members.len()
    }

    #[inline(always)]
    pub(super) fn push(&self, id: FactId, slot: Slot, arena: &Arena) {
        debug_assert!(self.newest.get().id < id, "a memory is sorted by ordinal");

        let list = &mut *self.list.borrow_mut();
        if list.sweep.is_due(list.members.len()) {
            list.sweep(arena);
        }
        self.newest.set(Place::seen(id, slot, list.members.len()));
        list.members.push(Member { id, slot, skip: 0 });
    }

    pub(super) fn find(&self, id: FactId) -> Option<Place> {
        let list = self.list.borrow();
        let position = list.members.binary_search_by_key(&id, |member| member.id).ok()?;
        list.place(position)
    }

    /// The oldest live fact.
    #[inline]
    pub(crate) fn first(&self, arena: &Arena) -> Option<Place> {
        Some(self.oldest.get())
            .filter(|place| arena.is_live(*place))
            .or_else(|| self.find_first(arena))
    }

    #[inline(never)]
    fn find_first(&self, arena: &Arena) -> Option<Place> {
        let list = &mut *self.list.borrow_mut();
        let mut end = 0;
        while let Some(member) = list.members.get(end)
            && !member.is_live(arena)
        {
            end = (end + 1).max(member.skip as usize);
        }
        if end > 0 {
            list.members[0].skip = end as u32;
        }
        let first = list.place(end);
        if list.known_dead.max(end) > list.members.len() / 2 + 8 {
            if first.is_none() {
                list.members.clear();
            }
            list.compact(arena);
        }
        first.inspect(|place| self.oldest.set(*place))
    }

    /// The oldest live fact at or after `from`.
    #[inline(always)]
    pub(crate) fn next(&self, from: Place, arena: &Arena) -> Option<Place> {
        let list = &mut *self.list.borrow_mut();
        let position = list.position(from);
        if list.members.get(position)?.is_live(arena) {
            list.place(position)
        } else {
            list.live_from(position, arena)
        }
    }

    /// The last fact to arrive, live or not, or [`Place::START`].
    #[inline]
    pub(crate) fn newest(&self) -> Place {
        self.newest.get()
    }

    /// An index costs nothing until it is first read.
    pub(super) fn index_on(&self, keys: Keys) -> usize {
        let MemberList { indexes, index_by_keys, .. } = &mut *self.list.borrow_mut();
        *index_by_keys.entry(signature(&keys)).or_insert_with(|| {
            indexes.push(Index::new(keys));
            indexes.len() - 1
        })
    }

    pub(super) fn keys_of(&self, index: usize) -> Keys {
        self.list.borrow().indexes[index].keys.clone()
    }

    /// Like [`Self::next`], but skips facts that the index shows cannot meet the probe.
    #[inline(always)]
    pub(super) fn search(
        &self,
        index: usize,
        probe: Probe,
        from: Place,
        store: &Store,
    ) -> Option<Place> {
        let list = &mut *self.list.borrow_mut();
        let (from, arena) = (list.position(from), &store.arena);
        let index = &mut list.indexes[index];
        index.catch_up(&list.members, store);
        let is_live = |position: usize| list.members[position].is_live(arena);
        let position = index.next(probe, from, &is_live)?;
        list.place(position)
    }
}

impl MemberList {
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

    /// Checks every seventh member first, so that a memory which only grows is not counted in full.
    /// At worst, it then keeps seven members for each live one.
    #[cold]
    fn sweep(&mut self, arena: &Arena) {
        if self.members.iter().step_by(7).all(|member| member.is_live(arena)) {
            self.sweep.done(self.members.len());
        } else {
            self.compact(arena);
        }
    }

    /// Drops the dead members, if they are more than a quarter. Fewer are not worth it, because the
    /// indexes refer to positions and must be rebuilt.
    #[cold]
    fn compact(&mut self, arena: &Arena) {
        let live = self.members.iter().filter(|member| member.is_live(arena)).count();
        if live == 0 || 4 * live < 3 * self.members.len() {
            self.members.retain(|member| member.is_live(arena));
            // Shrinking in place would leave a hole too small for the next list of this size.
            if self.members.capacity() > capacity_for(live) {
                self.members = self.members.clone();
            }
            self.indexes.iter_mut().for_each(|index| index.clear(capacity_for(live)));
            self.known_dead = 0;
        }
        self.sweep.done(self.members.len());
    }
}
