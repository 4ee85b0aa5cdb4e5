//! The rows that a block would record.

use crate::compile::{Column, Record};
use crate::evaluate::Scope;
use crate::store::RelationId;
use crate::value::fit::{assemble, conform, fit_row, is_plainly, payload};
use crate::value::word::{Pool, Word};
use std::ops::Range;
use whip_core::event::Fault;
use whip_core::ir::Program;
use whip_core::value::Value;

#[derive(Default)]
pub(super) struct Records {
    pub rows: Vec<(RelationId, Range<usize>)>,
    /// The cells of all rows, end to end.
    pub words: Vec<Word>,
    /// The values of the cells that have no word until [`Self::add_to`] gives them one.
    computed: Vec<(usize, Value)>,
}

impl Records {
    #[inline]
    pub(super) fn clear(&mut self) {
        self.rows.clear();
        self.words.clear();
        if !self.computed.is_empty() {
            self.computed.clear();
        }
    }

    #[inline(always)]
    pub(super) fn add(
        &mut self,
        record: &Record,
        program: &Program,
        scope: &Scope,
    ) -> Result<(), Fault> {
        let start = self.words.len();
        if self.add_directly(record, program, scope).is_none() {
            self.add_fitted(start, record, program, scope)?;
        }
        self.rows.push((record.relation, start..self.words.len()));
        Ok(())
    }

    /// Gives up at any doubt, and leaves it to [`Self::add_fitted`] to name the fault.
    #[inline(always)]
    fn add_directly(&mut self, record: &Record, program: &Program, scope: &Scope) -> Option<()> {
        let mut room = record.room;
        for column in record.direct.as_ref()? {
            room = match column.word(scope, room) {
                Some((word, left)) => {
                    self.words.push(word);
                    left
                }
                None => self.compute(column, program, room, scope)?,
            };
        }
        Some(())
    }

    /// Gives the room that is left.
    #[inline(never)]
    fn compute(
        &mut self,
        column: &Column,
        program: &Program,
        room: usize,
        scope: &Scope,
    ) -> Option<usize> {
        let (value, ty) = (scope.owned(&column.value).ok()?, &column.ty);
        let left = room.checked_sub(payload(&value))?;
        self.push(if is_plainly(ty, &value) { value } else { conform(program, ty, &value)? });
        Some(left)
    }

    /// Replaces whatever there is from `start` on.
    #[inline(never)]
    fn add_fitted(
        &mut self,
        start: usize,
        record: &Record,
        program: &Program,
        scope: &Scope,
    ) -> Result<(), Fault> {
        self.words.truncate(start);
        self.computed.truncate(self.computed.partition_point(|(at, _)| *at < start));
        let mut row = vec![Value::Null; record.declared.len()];
        for (column, value) in &record.given {
            row[*column] = scope.owned(value)?;
        }
        fit_row(program, &record.declared, &mut row)?;
        if !record.is_in_place {
            let whole = Value::Object(assemble(&record.declared, row));
            row = scope.world.relations[record.relation].to_row(&whole);
        }
        row.into_iter().for_each(|value| self.push(value));
        Ok(())
    }

    fn push(&mut self, value: Value) {
        self.computed.push((self.words.len(), value));
        self.words.push(Word::NULL);
    }

    /// Completes `words`, which then hold the computed values until [`Self::release_from`].
    #[inline]
    pub(super) fn add_to(&mut self, pool: &mut Pool) {
        for (at, value) in &mut self.computed {
            self.words[*at] = pool.add(std::mem::take(value));
        }
    }

    #[inline]
    pub(super) fn release_from(&self, pool: &mut Pool) {
        self.computed.iter().for_each(|(at, _)| pool.release(self.words[*at]));
    }
}
