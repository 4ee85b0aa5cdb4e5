//! Compiles a `record` into code that writes a row, and fits only the cells that may need it.

use super::Compiler;
use super::expression::{Kind, Variables};
use crate::hash::Map;
use crate::store::{Code, RelationId, Store};
use crate::value::Word;
use crate::value::fit::fit;
use crate::value::shape::Shape;
use std::sync::Arc;
use whip_core::event::Fault;
use whip_core::ir::{self, Program, Source, Type};
use whip_core::value::Value;
use whip_core::{Text, limits};

pub(crate) struct Record {
    pub relation: RelationId,
    /// The given fields in the order of evaluation: each one's column, code and position in the class.
    given: Vec<(usize, Code, usize)>,
    /// The positions in the class of the fields that may not fit as they are.
    unproven: Vec<usize>,
    layout: Arc<Layout>,
}

/// Where the fields of one epoch's class lie in a row.
pub(super) struct Layout {
    program: Arc<Program>,
    class: Text,
    fields: Vec<Column>,
    positions: Map<Text, usize>,
    width: usize,
    /// False for a class with the name of an outcome fact, whose relation keeps each value whole.
    is_typed: bool,
    /// What an object with these fields takes of the limit on size, apart from their values.
    overhead: usize,
}

struct Column {
    name: Text,
    at: usize,
    shape: Shape,
    /// For a conditional field, the column and the value that make it required.
    required_by: Option<(usize, Word)>,
}

impl Compiler<'_> {
    fn layout(&mut self, relation: RelationId, class: &Text) -> Arc<Layout> {
        if let Some(layout) = self.layouts.get(&(self.epoch, class.clone())) {
            return layout.clone();
        }
        let declared = &self.program.classes[class].fields;
        let positions: Map<_, _> =
            declared.iter().map(|field| field.name.clone()).zip(0..).collect();
        let own = &self.store.relations[relation];
        let (is_typed, width) = (own.columns.is_some(), own.width.max(declared.len()));
        let columns =
            declared.iter().zip(0..).map(|(field, at)| own.column(&field.name).unwrap_or(at));
        let columns: Vec<_> = columns.collect();
        let fields = declared.iter().zip(&columns).map(|(field, at)| Column {
            name: field.name.clone(),
            at: *at,
            shape: self.shape(&field.ty),
            required_by: field.when.as_ref().and_then(|when| {
                Some((columns[*positions.get(&when.field)?], self.store.pool.text(&when.literal)))
            }),
        });
        let layout = Arc::new(Layout {
            fields: fields.collect(),
            program: self.program.clone(),
            class: class.clone(),
            positions,
            width,
            is_typed,
            overhead: 8 + declared.iter().map(|field| field.name.len()).sum::<usize>(),
        });
        self.layouts.insert((self.epoch, class.clone()), layout.clone());
        layout
    }

    pub(super) fn record(
        &mut self,
        class: &Text,
        fields: &[(Text, ir::Expr)],
        variables: &mut Variables,
    ) -> Record {
        let relation = self.relation(&Source::Facts(class.clone()));
        let (layout, declared) =
            (self.layout(relation, class), &self.program.classes[class].fields);
        let is_kept = |at: usize, word, store: &mut Store| {
            layout.fields[at].shape.fit(word, &mut store.pool) == Some(word)
        };
        let mut is_proven: Vec<_> =
            (0..declared.len()).map(|at| is_kept(at, Word::NULL, self.store)).collect();
        let given = fields.iter().map(|(name, value)| {
            let (at, typed) = (layout.positions[name], self.typed(value, variables));
            let (ty, kind, code) = (&declared[at].ty, typed.kind(), typed.into_code());
            is_proven[at] = match (&code, ty, kind) {
                (Code::Constant(word), ..) => is_kept(at, *word, self.store),
                (_, Type::Int, Kind::Int) | (_, Type::String, Kind::Text) => true,
                // After a revision, a type of the same name may be another one.
                _ => {
                    self.store.programs.len() == 1
                        && self.type_of_cell(value, variables) == Some(ty)
                }
            };
            (layout.fields[at].at, code, at)
        });
        let given = given.collect();
        let unproven = (0..declared.len()).filter(|at| !is_proven[*at]).collect();
        Record { relation, given, unproven, layout }
    }
}

impl Record {
    /// Appends the cells of its row to `words`.
    #[inline(always)]
    pub(crate) fn evaluate(
        &self,
        store: &mut Store,
        words: &mut Vec<Word>,
    ) -> Result<(), Box<Fault>> {
        let (start, layout) = (words.len(), &*self.layout);
        words.resize(start + layout.width, Word::NULL);
        let cells = &mut words[start..];
        for (column, code, at) in &self.given {
            cells[*column] = match code.run(store) {
                Word::FAULT => {
                    return Err(store.fault.clone().in_field(&layout.fields[*at].name).into());
                }
                value => value,
            };
        }
        let mut fits = layout.is_typed;
        for at in &self.unproven {
            let Column { at, shape, required_by, .. } = &layout.fields[*at];
            match shape.fit(cells[*at], &mut store.pool) {
                Some(fitted) => cells[*at] = fitted,
                None => {
                    fits &= cells[*at] == Word::NULL
                        && required_by.is_some_and(|(at, it)| cells[at] != it);
                }
            }
        }
        let pool = &store.pool;
        let is_small = layout.overhead + pool.largest * layout.width <= limits::VALUE_BYTES;
        if fits && is_small && pool.deepest < limits::NESTING {
            return Ok(());
        }
        self.measure_and_fit(store, words, start, fits)
    }

    #[cold]
    fn measure_and_fit(
        &self,
        store: &mut Store,
        words: &mut Vec<Word>,
        start: usize,
        fits: bool,
    ) -> Result<(), Box<Fault>> {
        let (layout, pool) = (&*self.layout, &store.pool);
        let cells = layout.fields.iter().map(|field| (&field.name, words[start + field.at]));
        let present = cells.filter(|(_, cell)| *cell != Word::NULL);
        let size =
            8 + present.clone().map(|(name, cell)| name.len() + pool.size(cell)).sum::<usize>();
        if size > limits::VALUE_BYTES
            || present.clone().any(|(_, it)| pool.depth(it) >= limits::NESTING)
        {
            return Err(Fault::TooLarge.into());
        }
        if !fits {
            let object =
                Value::object(present.map(|(name, cell)| (name.clone(), pool.value(cell))));
            let fitted = fit(&layout.program, &Type::Class(layout.class.clone()), &object)?;
            words.truncate(start);
            words.extend(store.relations[self.relation].to_cells(&fitted, &mut store.pool));
        }
        Ok(())
    }
}
