//! The rows of all relations, end to end in one array: each is its ordinal, then its cells.

use super::Place;
use crate::value::word::{Pool, Word};
use smallvec::SmallVec;
use whip_core::state::FactId;
use whip_core::value::Value;

/// Where a row begins. The slot of a removed row is used again, for a row of the same width.
pub(crate) type Slot = u32;

/// The ordinal in a slot that holds no live row.
pub(super) const VACANT: FactId = 0;

#[derive(Default)]
pub(crate) struct Arena {
    words: Vec<Word>,
    /// Each cell holds its word.
    pub pool: Pool,
    /// By width, the vacant slots that no relation has.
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
    pub(super) fn id(&self, slot: Slot) -> FactId {
        self.words[slot as usize].0 as FactId
    }

    #[inline]
    pub(crate) fn is_live(&self, place: Place) -> bool {
        self.holds(place.slot(), place.id)
    }

    #[inline]
    pub(super) fn holds(&self, slot: Slot, id: FactId) -> bool {
        self.words.get(slot as usize).is_some_and(|word| word.0 as FactId == id)
    }

    /// The slot that [`Self::append`] will fill.
    #[inline]
    pub(super) fn end(&self) -> Slot {
        self.words.len().try_into().expect("the live facts take less than 32 GiB")
    }

    #[inline]
    pub(super) fn append(&mut self, id: FactId, row: &[Word]) {
        self.words.push(Word(id as i64));
        row.iter().for_each(|word| self.words.push(self.pool.hold(*word)));
    }

    #[inline]
    pub(super) fn refill(&mut self, slot: Slot, id: FactId, row: &[Word]) {
        let words = &mut self.words[slot as usize..][..=row.len()];
        words[0] = Word(id as i64);
        words[1..].iter_mut().zip(row).for_each(|(cell, word)| *cell = self.pool.hold(*word));
    }

    #[inline]
    pub(super) fn vacate(&mut self, slot: Slot, width: usize) {
        let words = &mut self.words[slot as usize..][..=width];
        words[0] = Word(VACANT as i64);
        words[1..].iter().for_each(|word| self.pool.release(*word));
    }

    pub(super) fn spare(&mut self, width: usize, slots: Vec<Slot>) {
        self.spare.resize_with(self.spare.len().max(width + 1), Vec::new);
        self.spare[width].extend(slots.into_iter().rev());
    }

    #[inline]
    pub(super) fn take_spare(&mut self, width: usize) -> Option<Slot> {
        self.spare.get_mut(width)?.pop()
    }

    /// Gives the word that the cell had, which the caller then holds.
    #[inline]
    pub(super) fn exchange(&mut self, slot: Slot, column: usize, word: Word) -> Word {
        std::mem::replace(&mut self.words[slot as usize + 1 + column], self.pool.hold(word))
    }

    #[inline]
    pub(super) fn set_id(&mut self, slot: Slot, id: FactId) {
        self.words[slot as usize] = Word(id as i64);
    }

    /// Makes a row that is no fact, and stays for good.
    pub(crate) fn keep(&mut self, row: &[Word]) -> Slot {
        let slot = self.end();
        self.append(VACANT, row);
        slot
    }

    /// The same, from a row that is here.
    pub(crate) fn copy(&mut self, slot: Slot, width: usize) -> Slot {
        self.keep(&SmallVec::<[Word; 8]>::from_slice(self.row(slot, width)))
    }
}
