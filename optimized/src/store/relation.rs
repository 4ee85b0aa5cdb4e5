//! The live facts of one name, as flat rows in one array.

use super::Place;
use super::counter::Counter;
use crate::value::compare::{Digest, equal_rows, hash_row};
use crate::value::fit::assemble;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::Field;
use whip_core::state::{Fact, FactId};
use whip_core::value::Value;

/// Where a row is kept. The slot of a removed row is used again.
pub(crate) type Slot = u32;

/// The ordinal in a slot that holds no row.
const VACANT: FactId = 0;

pub(crate) struct Relation {
    pub name: Text,
    /// A row has a cell for each of these, whatever its type says. Untyped facts have none, and one
    /// cell for the whole value.
    pub columns: Option<Arc<[Field]>>,
    width: usize,
    cells: Vec<Value>,
    headers: Vec<Header>,
    vacant: Vec<Slot>,
    /// One row for each content.
    contents: HashTable<(Digest, Slot)>,
    /// The rows that arrived while `contents` had their like.
    twins: Counter,
    /// How many rows have been removed so far.
    pub removals: u64,
}

#[derive(Clone, Copy)]
struct Header {
    id: FactId,
    digest: Digest,
    is_twin: bool,
}

impl Relation {
    pub(crate) fn new(name: Text, columns: Option<Arc<[Field]>>) -> Self {
        Self {
            name,
            width: columns.as_ref().map_or(1, |columns| columns.len()),
            columns,
            cells: vec![],
            headers: vec![],
            vacant: vec![],
            contents: HashTable::new(),
            twins: Counter::default(),
            removals: 0,
        }
    }

    #[inline]
    pub(crate) fn row(&self, slot: Slot) -> &[Value] {
        &self.cells[slot as usize * self.width..][..self.width]
    }

    pub(super) fn id(&self, slot: Slot) -> FactId {
        self.headers[slot as usize].id
    }

    #[inline]
    pub(crate) fn is_live(&self, place: Place) -> bool {
        self.holds(place.slot, place.id)
    }

    #[inline]
    pub(super) fn holds(&self, slot: Slot, id: FactId) -> bool {
        self.headers.get(slot as usize).is_some_and(|header| header.id == id)
    }

    pub(crate) fn has_content(&self, slot: Slot, row: &[Value], digest: Digest) -> bool {
        self.headers[slot as usize].digest == digest && equal_rows(self.row(slot), row)
    }

    pub(crate) fn to_row(&self, value: &Value) -> Vec<Value> {
        match &self.columns {
            Some(columns) => columns.iter().map(|field| value.field(&field.name).clone()).collect(),
            None => vec![value.clone()],
        }
    }

    pub(crate) fn to_fact(&self, id: FactId, row: &[Value]) -> Fact {
        let value = match &self.columns {
            Some(columns) => Value::Object(assemble(columns, row)),
            None => row[0].clone(),
        };
        Fact { id, name: self.name.clone(), value }
    }

    pub(crate) fn facts(&self) -> impl Iterator<Item = Fact> {
        let live = self.headers.iter().zip(0..).filter(|(header, _)| header.id != VACANT);
        live.map(|(header, slot)| self.to_fact(header.id, self.row(slot)))
    }

    /// Moves the cells out of `row`.
    pub(super) fn insert(&mut self, id: FactId, row: &mut [Value]) -> Slot {
        let digest = Digest::new(hash_row(row));
        self.insert_new(id, row, digest).unwrap_or_else(|| {
            self.twins.add(row);
            self.fill(Header { id, digest, is_twin: true }, row)
        })
    }

    /// Moves the cells out of `row`, unless its content is live.
    #[inline]
    pub(super) fn insert_new(
        &mut self,
        id: FactId,
        row: &mut [Value],
        digest: Digest,
    ) -> Option<Slot> {
        if self.twins.count(row) > 0 {
            return None;
        }
        let slot = self.vacant.last().copied().unwrap_or(self.headers.len() as Slot);
        let is_like = |(each, slot): &(Digest, Slot)| {
            *each == digest && equal_rows(&self.cells[*slot as usize * self.width..], row)
        };
        let entry = self.contents.entry(digest.spread(), is_like, |(each, _)| each.spread());
        let Entry::Vacant(entry) = entry else { return None };
        entry.insert((digest, slot));
        Some(self.fill(Header { id, digest, is_twin: false }, row))
    }

    #[inline]
    fn fill(&mut self, header: Header, row: &mut [Value]) -> Slot {
        let Some(slot) = self.vacant.pop() else {
            self.cells.extend(row.iter_mut().map(std::mem::take));
            self.headers.push(header);
            return (self.headers.len() - 1) as Slot;
        };
        self.cells[slot as usize * self.width..][..self.width].swap_with_slice(row);
        self.headers[slot as usize] = header;
        slot
    }

    pub(super) fn remove(&mut self, slot: Slot) {
        let header = &mut self.headers[slot as usize];
        let row = &mut self.cells[slot as usize * self.width..][..self.width];
        if header.is_twin {
            self.twins.subtract(row);
        } else if let Ok(entry) = self.contents.find_entry(header.digest.spread(), |e| e.1 == slot)
        {
            entry.remove();
        }
        row.fill_with(Value::default);
        header.id = VACANT;
        self.vacant.push(slot);
        self.removals += 1;
    }
}
