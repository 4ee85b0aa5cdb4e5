//! The live facts, and all that is derived from them for the sake of matching.

mod agents;
mod aggregate;
mod chains;
mod contents;
mod counter;
mod dispatch;
mod lookup;
mod memory;
mod query;
mod ranges;
mod relation;
mod tally;
mod update;

pub(crate) use agents::Agents;
pub(crate) use aggregate::Aggregate;
pub(crate) use chains::Chains;
pub(crate) use contents::Arrival;
pub(crate) use dispatch::{Dispatch, Route, Routes, equated_cells};
pub(crate) use lookup::Lookup;
pub(crate) use memory::Memory;
pub(crate) use query::{Query, Scan};
pub(crate) use relation::Relation;
pub(crate) use tally::{Interest, Tally, TestedField};
pub(crate) use update::{Column, MAX_CELLS, Update};

use crate::arena::{Arena, Place, Slot};
use crate::evaluate::{Evaluator, Signal};
use crate::switches::Switches;
use crate::value::word::Word;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::Program;
use whip_core::state::{Fact, FactId};
use whip_core::value::Value;

/// An evaluator that reads this store.
pub(crate) type Scope<'a> = Evaluator<'a, Store>;

pub(crate) type RelationId = usize;
pub(crate) type MemoryId = usize;
pub(crate) type TallyId = usize;

/// Is told of the changes that can make a tuple ready.
pub(crate) trait Observer {
    fn arrived(&mut self, memory: MemoryId, fact: Place, store: &Store);
    fn raised(&mut self, signal: Signal);
}

/// The live facts of one instance, with their memories, indexes and tallies.
pub(crate) struct Store {
    /// The program of each epoch.
    pub programs: Vec<Arc<Program>>,
    /// The inputs that are no facts. They are compiled as constants.
    pub input: BTreeMap<Text, Value>,
    pub switches: Switches,
    pub arena: Arena,
    pub relations: Vec<Relation>,
    /// For each relation, the memories that its rows may enter.
    pub to_memories: Vec<Dispatch>,
    /// For each relation, the tallies that may count its rows.
    pub to_tallies: Vec<Dispatch>,
    pub memories: Vec<Memory>,
    pub tallies: Vec<Tally>,
    pub queries: Vec<Query>,
    pub aggregates: Vec<Aggregate>,
    pub agents: Agents,
    /// How many candidates have been looked at, for the profile.
    pub tried: Cell<u64>,
}

impl Store {
    pub(crate) fn new(programs: Vec<Arc<Program>>, switches: Switches) -> Self {
        Self {
            agents: Agents::new(&programs, switches),
            programs,
            input: BTreeMap::new(),
            switches,
            arena: Arena::default(),
            relations: vec![],
            to_memories: vec![],
            to_tallies: vec![],
            memories: vec![],
            tallies: vec![],
            queries: vec![],
            aggregates: vec![],
            tried: Cell::new(0),
        }
    }

    pub(crate) fn active(&self) -> &Arc<Program> {
        self.programs.last().expect("epoch 0 has a program")
    }

    pub(crate) fn fact(&self, relation: RelationId, place: Place) -> Fact {
        self.relations[relation].to_fact(place.id, place.slot(), &self.arena)
    }

    /// The memory's live fact of this ordinal.
    pub(crate) fn find(&self, memory: MemoryId, id: FactId) -> Option<Place> {
        self.memories[memory].find(id).filter(|place| self.arena.is_live(*place))
    }

    /// Converts the values to words, calls `work` with them, and releases them again.
    pub(crate) fn with_words<T>(
        &mut self,
        values: impl IntoIterator<Item = Value>,
        work: impl FnOnce(&mut Self, &[Word]) -> T,
    ) -> T {
        let row: Vec<Word> = values.into_iter().map(|value| self.arena.pool.add(value)).collect();
        let result = work(self, &row);
        row.into_iter().for_each(|word| self.arena.pool.release(word));
        result
    }

    /// Adds a row, even if its content is live. Its ordinal is above all others in the relation.
    pub(crate) fn insert(
        &mut self,
        relation: RelationId,
        id: FactId,
        row: impl IntoIterator<Item = Value>,
        observer: &mut impl Observer,
    ) -> Slot {
        let slot = self.with_words(row, |store, row| {
            store.relations[relation].insert(id, row, &mut store.arena)
        });
        self.distribute(relation, &Routes::default(), Place::at(id, slot), observer);
        slot
    }

    /// Adds a row unless its content is live.
    pub(crate) fn insert_new(
        &mut self,
        relation: RelationId,
        id: FactId,
        arrival: Arrival,
        observer: &mut impl Observer,
    ) -> Option<Slot> {
        self.insert_along(relation, &Routes::default(), id, arrival, observer)
    }

    #[inline(always)]
    pub(crate) fn insert_along(
        &mut self,
        relation: RelationId,
        routes: &Routes,
        id: FactId,
        arrival: Arrival,
        observer: &mut impl Observer,
    ) -> Option<Slot> {
        let slot = self.relations[relation].insert_new(id, arrival, &mut self.arena)?;
        self.distribute(relation, routes, Place::at(id, slot), observer);
        Some(slot)
    }

    /// Removes a row, and updates the tallies. Memories and their indexes are not updated: they
    /// skip the row when they next meet it.
    pub(crate) fn remove(
        &mut self,
        relation: RelationId,
        slot: Slot,
        observer: &mut impl Observer,
    ) {
        let row = Place::at(self.arena.id(slot), slot);
        self.remove_along(relation, &Route::default(), row, observer);
    }

    #[inline(always)]
    pub(crate) fn remove_along(
        &mut self,
        relation: RelationId,
        tallies: &Route,
        row: Place,
        observer: &mut impl Observer,
    ) {
        debug_assert!(self.arena.is_live(row), "only a live row is removed");
        self.leave_tallies(relation, tallies, row, observer);
        self.relations[relation].remove(row.slot(), &mut self.arena);
    }

    #[inline(always)]
    fn leave_tallies(
        &self,
        relation: RelationId,
        route: &Route,
        row: Place,
        observer: &mut impl Observer,
    ) {
        match route.targets() {
            Some(tallies) => {
                for tally in tallies {
                    self.tallies[*tally].leave(row, self, observer);
                }
            }
            None => self.to_tallies[relation]
                .each(self, row.slot(), |tally| self.tallies[tally].leave(row, self, observer)),
        }
    }

    #[inline(always)]
    fn distribute(
        &self,
        relation: RelationId,
        routes: &Routes,
        row: Place,
        observer: &mut impl Observer,
    ) {
        match routes.memories.targets() {
            Some(memories) => {
                for memory in memories {
                    self.enter(*memory, row, observer);
                }
            }
            None => self.to_memories[relation]
                .each(self, row.slot(), |memory| self.enter(memory, row, observer)),
        }
        match routes.tallies.targets() {
            Some(tallies) => {
                for tally in tallies {
                    self.tallies[*tally].enter(row, self, observer);
                }
            }
            None => self.to_tallies[relation]
                .each(self, row.slot(), |tally| self.tallies[tally].enter(row, self, observer)),
        }
    }

    #[inline(always)]
    fn enter(&self, memory: MemoryId, row: Place, observer: &mut impl Observer) {
        self.memories[memory].push(row.id, row.slot(), &self.arena);
        observer.arrived(memory, row, self);
    }
}
