//! The facts of one name, and those of them that pass a filter.

use super::contents::Contents;
use super::list::List;
use super::{IndexId, MemoryId, RelationId, Row, Store};
use crate::value::{Pool, Word};
use smallvec::SmallVec;
use whip_core::Text;
use whip_core::plain::CommitWriter;
use whip_core::state::{Fact, FactId};
use whip_core::value::{Object, Value};

/// How many rows a walk over a memory reads ahead.
const FETCHED: usize = 16;

pub(crate) struct Relation {
    pub name: Text,
    /// The name and column of each field, sorted by name. Untyped facts have none, and one cell for
    /// the whole value.
    pub columns: Option<Vec<(Text, usize)>>,
    pub width: usize,
    /// The memory with no filter.
    pub all: MemoryId,
    /// How many rows are live, and how many have been removed.
    pub live: usize,
    pub removals: u64,
    /// Until a row can be removed, no guard needs to wait for that.
    pub can_shrink: bool,
    /// Whether an index counts some of its rows.
    pub(super) is_counted: bool,
    /// Whether a guard has waited for a particular row to leave.
    pub(super) has_witnesses: bool,
    pub contents: Contents,
}

/// The rows of a relation that pass one filter. Patterns and queries with that filter share it.
#[derive(Default)]
pub(crate) struct Memory {
    pub relation: RelationId,
    pub rows: List,
    /// Just past the last row that has entered.
    pub end: Row,
    /// What `end` was before that, or else any later row.
    pub(super) previous_end: Row,
    /// Its oldest live row, unless this one is dead.
    pub(super) oldest: Row,
    /// Whether the next row to enter is reported in [`Store::filled`].
    pub is_awaited: bool,
    /// The indexes that hear at once of each row that enters or leaves.
    pub(super) counted: Vec<IndexId>,
}

impl Relation {
    pub(crate) fn column(&self, name: &str) -> Option<usize> {
        let columns = self.columns.as_ref()?;
        columns.binary_search_by(|(own, _)| (**own).cmp(name)).ok().map(|at| columns[at].1)
    }

    pub(crate) fn to_cells(&self, value: &Value, pool: &mut Pool) -> SmallVec<[Word; 16]> {
        let mut cells = SmallVec::from_elem(Word::NULL, self.width);
        match &self.columns {
            Some(columns) => {
                columns.iter().for_each(|(name, at)| cells[*at] = pool.add(value.field(name)));
            }
            None => cells[0] = pool.add(value),
        }
        cells
    }
}

impl Store {
    /// Adds a relation with these columns, and its memory with no filter.
    pub(crate) fn add_relation(&mut self, name: Text, columns: Option<Vec<Text>>) -> RelationId {
        let width = columns.as_ref().map_or(1, Vec::len);
        let mut columns = columns.map(|names| names.into_iter().zip(0..).collect::<Vec<_>>());
        columns.iter_mut().for_each(|columns| columns.sort());
        let all = self.add_memory(self.relations.len());
        self.relations.push(Relation {
            name,
            columns,
            width,
            all,
            live: 0,
            removals: 0,
            can_shrink: false,
            is_counted: false,
            has_witnesses: false,
            contents: Contents::new(if self.switches.ceilings { width } else { 0 }),
        });
        self.relations.len() - 1
    }

    pub(crate) fn add_memory(&mut self, relation: RelationId) -> MemoryId {
        self.memories.push(Memory { relation, ..Memory::default() });
        self.memories.len() - 1
    }

    /// The memory's oldest live row.
    #[inline(always)]
    pub(crate) fn first(&mut self, memory: MemoryId) -> Option<Row> {
        let oldest = self.memories[memory].oldest;
        if self.arena.is_live(oldest) { Some(oldest) } else { self.find_oldest(memory) }
    }

    #[inline(never)]
    fn find_oldest(&mut self, memory: MemoryId) -> Option<Row> {
        let Memory { rows, oldest, .. } = &mut self.memories[memory];
        *oldest = rows.next(1, &mut 0, |row| self.arena.is_live(row))?;
        Some(*oldest)
    }

    /// The memory's first live row from this one on, which is before its end.
    #[inline(always)]
    pub(crate) fn first_from(
        &mut self,
        memory: MemoryId,
        from: Row,
        hint: &mut u32,
    ) -> Option<Row> {
        let Memory { rows, end, previous_end, .. } = &mut self.memories[memory];
        if from >= *previous_end {
            return Some(*end - 1).filter(|last| self.arena.is_live(*last));
        }
        if hint.is_multiple_of(FETCHED as u32) {
            self.arena.fetch(rows.ahead(*hint as usize, FETCHED));
        }
        rows.next(from, hint, |row| self.arena.is_live(row))
    }

    /// The memory's live row of this ordinal.
    pub(crate) fn find(&self, memory: MemoryId, id: FactId) -> Option<Row> {
        let row = self.memories[memory].rows.search(|row| self.arena.id(row) < id)?;
        (self.arena.id(row) == id && self.arena.is_live(row)).then_some(row)
    }

    pub(crate) fn find_in(&self, relation: RelationId, id: FactId) -> Option<Row> {
        self.find(self.relations[relation].all, id)
    }

    pub(crate) fn live_rows(&self, memory: MemoryId) -> impl Iterator<Item = Row> {
        self.memories[memory].rows.iter().filter(|row| self.arena.is_live(*row))
    }

    pub(crate) fn fact(&self, relation: RelationId, row: Row) -> Fact {
        let relation = &self.relations[relation];
        let cells = self.arena.cells(row, relation.width);
        let value = match &relation.columns {
            Some(columns) => {
                let present = columns.iter().filter(|(_, at)| cells[*at] != Word::NULL);
                let present: SmallVec<[_; 16]> = present.collect();
                let field =
                    |(name, at): &&(Text, usize)| (name.clone(), self.pool.value(cells[*at]));
                Value::Object(Object::from_sorted(present.iter().map(field)))
            }
            None => self.pool.value(cells[0]),
        };
        Fact { id: self.arena.id(row), name: relation.name.clone(), value }
    }

    /// Gives the writer a fact of a class, as [`Self::fact`] would build it.
    pub(crate) fn describe(&self, relation: RelationId, row: Row, writer: &mut dyn CommitWriter) {
        let relation = &self.relations[relation];
        let cells = self.arena.cells(row, relation.width);
        let mut fields = SmallVec::<[_; 16]>::new();
        for (name, at) in relation.columns.as_ref().expect("only a class is recorded") {
            if cells[*at] != Word::NULL {
                fields.push((name, self.pool.cell(cells[*at])));
            }
        }
        writer.record(self.arena.id(row), &relation.name, &fields);
    }
}
