//! The live facts of one name. Their rows are in the arena.

use super::contents::{Arrival, Contents};
use crate::arena::{Arena, Slot, VACANT};
use crate::node::Node;
use crate::switches::Switches;
use crate::value::fit::assemble;
use crate::value::word::Word;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::Field;
use whip_core::profile::{Method, Read};
use whip_core::state::{Fact, FactId};
use whip_core::value::Value;

pub(crate) struct Relation {
    pub name: Text,
    /// A row has a cell for each of these, whatever its type says. Untyped facts have none, and one
    /// cell for the whole value.
    pub columns: Option<Arc<[Field]>>,
    pub width: usize,
    /// Every slot that the relation owns, whether live or vacant.
    slots: Vec<Slot>,
    vacant: Vec<Slot>,
    contents: Contents,
    /// How many rows have been removed so far.
    pub removals: u64,
    /// Whether a query waits for one of its rows to leave.
    pub has_witnesses: bool,
    /// Whether its slots can be passed to other relations. That is safe only for facts, whose
    /// ordinals are unique. The rows of effects are numbered apart, so a stale place could mistake
    /// one for its fact.
    pub shares_slots: bool,
    has_ceilings: bool,
}

impl Relation {
    /// A relation with fewer slots than this keeps them when it is emptied, since that may happen
    /// at every firing.
    const MIN_SLOTS_TO_SHARE: usize = 8;

    pub(crate) fn new(name: Text, columns: Option<Arc<[Field]>>, switches: Switches) -> Self {
        let width = columns.as_ref().map_or(1, |columns| columns.len());
        Self {
            name,
            width,
            columns,
            slots: vec![],
            vacant: vec![],
            contents: Contents::new(width, switches.ceilings),
            removals: 0,
            has_witnesses: false,
            shares_slots: false,
            has_ceilings: switches.ceilings,
        }
    }

    pub(crate) fn to_row(&self, value: &Value) -> Vec<Value> {
        match &self.columns {
            Some(columns) => columns.iter().map(|field| value.field(&field.name).clone()).collect(),
            None => vec![value.clone()],
        }
    }

    pub(crate) fn to_fact(&self, id: FactId, slot: Slot, arena: &Arena) -> Fact {
        let value = match &self.columns {
            Some(columns) => Value::Object(assemble(columns, arena.values(slot, self.width))),
            None => arena.pool.value(arena.cell(slot, 0)).into_owned(),
        };
        Fact { id, name: self.name.clone(), value }
    }

    pub(crate) fn facts(&self, arena: &Arena) -> impl Iterator<Item = Fact> {
        let live = self.slots.iter().filter(|slot| arena.id(**slot) != VACANT);
        live.map(|slot| self.to_fact(arena.id(*slot), *slot, arena))
    }

    /// Describes for the profile how a pattern finds these facts. Each key reads one row.
    pub(crate) fn read<'a>(
        &self,
        method: Method,
        keys: impl IntoIterator<Item = &'a Node>,
    ) -> Read {
        let mut keys: Vec<_> = keys.into_iter().map(|key| self.key_name(key)).collect();
        keys.dedup();
        Read { query: false, facts: self.name.clone(), method, keys }
    }

    fn key_name(&self, key: &Node) -> String {
        match (key, &self.columns) {
            (Node::Cell { column, .. }, Some(columns)) => columns[*column].name.to_string(),
            (Node::Field(row, name), None) if matches!(**row, Node::Cell { .. }) => {
                name.to_string()
            }
            (Node::Field(object, name), _) => format!("{}.{name}", self.key_name(object)),
            _ => "(expression)".into(),
        }
    }

    pub(super) fn insert(&mut self, id: FactId, row: &[Word], arena: &mut Arena) -> Slot {
        self.insert_new(id, row.into(), arena).unwrap_or_else(|| {
            self.contents.add_duplicate(row, &self.slots, arena);
            self.fill(id, row, arena)
        })
    }

    /// `None` if its content is live.
    #[inline(always)]
    pub(super) fn insert_new(
        &mut self,
        id: FactId,
        arrival: Arrival,
        arena: &mut Arena,
    ) -> Option<Slot> {
        if self.vacant.is_empty()
            && self.shares_slots
            && let Some(spare) = arena.take_spare(self.width)
        {
            self.slots.push(spare);
            self.vacant.push(spare);
        }
        let slot = self.vacant.last().copied().unwrap_or_else(|| arena.end());
        if !self.contents.add(arrival, slot, &self.slots, arena) {
            return None;
        }
        Some(self.fill(id, arrival.row, arena))
    }

    #[inline(always)]
    fn fill(&mut self, id: FactId, row: &[Word], arena: &mut Arena) -> Slot {
        let Some(slot) = self.vacant.pop() else {
            let slot = arena.end();
            self.slots.push(slot);
            arena.append(id, row);
            return slot;
        };
        arena.refill(slot, id, row);
        slot
    }

    /// Gives whether a row that keeps the `kept` columns and changes another cannot be a duplicate.
    /// If so, the old row is counted as removed.
    #[inline(always)]
    pub(super) fn begin_update(&mut self, kept: u64, arena: &Arena) -> bool {
        let is_new = self.contents.narrow_to(kept, self.width, &self.slots, arena);
        self.removals += u64::from(is_new);
        is_new
    }

    /// Gives the old word, which the caller must release.
    #[inline(always)]
    pub(super) fn change_cell(
        &mut self,
        slot: Slot,
        column: usize,
        word: Word,
        arena: &mut Arena,
    ) -> Word {
        if let Some(ceilings) = &mut self.contents.ceilings {
            ceilings.note_cell(column, word);
        }
        arena.exchange(slot, column, word)
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: Slot, arena: &mut Arena) {
        self.contents.remove(slot, self.width, arena);
        arena.vacate(slot, self.width);
        self.vacant.push(slot);
        debug_assert!(
            self.vacant.len() <= self.slots.len(),
            "a relation vacates only its own slots"
        );

        self.removals += 1;
        if self.vacant.len() == self.slots.len() && self.slots.len() >= Self::MIN_SLOTS_TO_SHARE {
            self.release_slots(arena);
        }
    }

    /// Hands the slots of an empty relation back to the arena, so that the next stage of a pipeline
    /// reuses the memory of the last.
    #[cold]
    fn release_slots(&mut self, arena: &mut Arena) {
        if self.shares_slots {
            arena.spare(self.width, std::mem::take(&mut self.slots));
            (self.vacant, self.contents) = (vec![], Contents::new(self.width, self.has_ceilings));
        }
    }
}
