//! The rows of all relations, end to end in one array: each is its ordinal, then its cells.

use crate::value::word::{Pool, Word};
use smallvec::SmallVec;
use whip_core::state::FactId;
use whip_core::value::Value;

/// Where a row begins. The slot of a removed row is used again, for a row of the same width.
pub(crate) type Slot = u32;

/// The ordinal in a slot that holds no live row.
pub(crate) const VACANT: FactId = 0;

/// A position in a walk over facts. It names either a live fact, or the lowest ordinal that is
/// still to be tried.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    pub id: FactId,
    /// The row's slot and its position in a memory. They are packed into one word because storing
    /// two halves and then loading the whole stalls the CPU.
    slot_and_position: u64,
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

    pub(crate) const fn seen(id: FactId, slot: Slot, position: usize) -> Self {
        Self { id, slot_and_position: (position as u64) << Slot::BITS | slot as u64 }
    }

    #[inline(always)]
    pub(crate) fn slot(self) -> Slot {
        self.slot_and_position as Slot
    }

    /// Where in the memory this was last seen. Only a hint, as compaction moves the members.
    #[inline(always)]
    pub(crate) fn position(self) -> usize {
        (self.slot_and_position >> Slot::BITS) as usize
    }

    /// Just after this fact.
    pub(crate) fn past(self) -> Self {
        Self::seen(self.id + 1, Slot::MAX, self.position() + 1)
    }
}

#[derive(Default)]
pub(crate) struct Arena {
    words: Vec<Word>,
    /// The values that do not fit in a word. Each cell counts as one holder of its value.
    pub pool: Pool,
    /// For each width, the vacant slots that no relation owns.
    spare: Vec<Vec<Slot>>,
}

impl Arena {
    #[inline]
    pub(crate) fn cell(&self, slot: Slot, column: usize) -> Word {
        self.words[slot as usize + 1 + column]
    }

    #[inline]
    pub(crate) fn row(&self, slot: Slot, width: usize) -> &[Word] {
        &self.words[slot as usize + 1..][..width]
    }

    pub(crate) fn values(&self, slot: Slot, width: usize) -> impl Iterator<Item = Value> {
        self.pool.values(self.row(slot, width))
    }

    #[inline]
    pub(crate) fn id(&self, slot: Slot) -> FactId {
        self.words[slot as usize].0 as FactId
    }

    #[inline]
    pub(crate) fn is_live(&self, place: Place) -> bool {
        self.holds(place.slot(), place.id)
    }

    #[inline]
    pub(crate) fn holds(&self, slot: Slot, id: FactId) -> bool {
        self.words.get(slot as usize).is_some_and(|word| word.0 as FactId == id)
    }

    /// The slot that [`Self::append`] will fill.
    #[inline]
    pub(crate) fn end(&self) -> Slot {
        self.words.len().try_into().expect("the live facts take less than 32 GiB")
    }

    #[inline]
    pub(crate) fn append(&mut self, id: FactId, row: &[Word]) {
        self.words.push(Word(id as i64));
        row.iter().for_each(|word| self.words.push(self.pool.hold(*word)));
    }

    #[inline]
    pub(crate) fn refill(&mut self, slot: Slot, id: FactId, row: &[Word]) {
        debug_assert!(self.id(slot) == VACANT, "only a vacant slot is reused");
        let words = &mut self.words[slot as usize..][..=row.len()];
        words[0] = Word(id as i64);
        words[1..].iter_mut().zip(row).for_each(|(cell, word)| *cell = self.pool.hold(*word));
    }

    #[inline]
    pub(crate) fn vacate(&mut self, slot: Slot, width: usize) {
        debug_assert!(self.id(slot) != VACANT, "a row is removed only once");
        let words = &mut self.words[slot as usize..][..=width];
        words[0] = Word(VACANT as i64);
        words[1..].iter().for_each(|word| self.pool.release(*word));
    }

    pub(crate) fn spare(&mut self, width: usize, slots: Vec<Slot>) {
        self.spare.resize_with(self.spare.len().max(width + 1), Vec::new);
        self.spare[width].extend(slots.into_iter().rev());
    }

    #[inline]
    pub(crate) fn take_spare(&mut self, width: usize) -> Option<Slot> {
        self.spare.get_mut(width)?.pop()
    }

    /// Replaces a cell. The caller must release the old word, which is returned.
    #[inline]
    pub(crate) fn exchange(&mut self, slot: Slot, column: usize, word: Word) -> Word {
        std::mem::replace(&mut self.words[slot as usize + 1 + column], self.pool.hold(word))
    }

    #[inline]
    pub(crate) fn set_id(&mut self, slot: Slot, id: FactId) {
        self.words[slot as usize] = Word(id as i64);
    }

    /// Stores a row that is not a fact and is never removed, such as a firing's copy of a matched
    /// fact.
    pub(crate) fn keep(&mut self, row: &[Word]) -> Slot {
        let slot = self.end();
        self.append(VACANT, row);
        slot
    }

    /// Like [`Self::keep`], for a copy of a row that is in the arena.
    pub(crate) fn copy(&mut self, slot: Slot, width: usize) -> Slot {
        self.keep(&SmallVec::<[Word; 8]>::from_slice(self.row(slot, width)))
    }
}
