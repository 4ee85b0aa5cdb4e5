//! Compiles a `record` into code that writes a row, and fits only the cells that may need it.

use super::Compiler;
use super::expression::{Kind, Variables};
use crate::hash::Map;
use crate::store::{Code, RelationId, Store};
use crate::value::fit::fit;
use crate::value::shape::Shape;
use crate::value::{Pool, Word};
use std::collections::BTreeSet;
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
    width: usize,
    /// Whether some cells are not given.
    is_partial: bool,
    /// While the pool has no larger value, a row is within the limit on size.
    largest: usize,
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
            if let Code::Constant(word) = code {
                let constants = self.constants.entry((relation, layout.fields[at].at)).or_default();
                constants.insert(self.store.pool.fingerprint(word));
            }
            (layout.fields[at].at, code, at)
        });
        let given: Vec<_> = given.collect();
        let unproven = (0..declared.len()).filter(|at| !is_proven[*at]).collect();
        let largest = limits::VALUE_BYTES.saturating_sub(layout.overhead) / layout.width.max(1);
        let (width, is_partial) =
            (layout.width, BTreeSet::from_iter(given.iter().map(|it| it.0)).len() < layout.width);
        Record { relation, given, unproven, width, is_partial, largest, layout }
    }

    /// Takes the column in which a relation gets the most constants for the state of its facts.
    pub(super) fn divide_contents(&mut self) {
        let columns = Vec::from_iter(self.constants.iter().filter(|(_, states)| states.len() > 1));
        for columns in columns.chunk_by(|left, right| left.0.0 == right.0.0) {
            let ((relation, column), states) =
                columns.iter().max_by_key(|it| it.1.len()).expect("it has one");
            let relation = &mut self.store.relations[*relation];
            if relation.columns.is_some() {
                relation.contents.divide(*column, states.iter().copied());
            }
        }
    }
}

impl Record {
    /// Writes the cells of its row from `start` on, and gives where they end.
    #[inline(always)]
    pub(crate) fn evaluate(
        &self,
        store: &mut Store,
        words: &mut Vec<Word>,
        start: usize,
    ) -> Result<usize, Box<Fault>> {
        if words.len() < start + self.width {
            words.resize(start + self.width, Word::NULL);
        }
        let cells = &mut words[start..start + self.width];
        if self.is_partial {
            cells.fill(Word::NULL);
        }
        for (column, code, at) in &self.given {
            cells[*column] = match code.run(store) {
                Word::FAULT => return Err(self.fault_in(*at, store)),
                value => value,
            };
        }
        let fits =
            self.layout.is_typed && (self.unproven.is_empty() || self.fit(cells, &mut store.pool));
        if fits && store.pool.largest <= self.largest && store.pool.deepest < limits::NESTING {
            return Ok(start + self.width);
        }
        Ok(start + self.measure_and_fit(store, cells, fits)?)
    }

    #[cold]
    fn fault_in(&self, field: usize, store: &Store) -> Box<Fault> {
        store.fault.clone().in_field(&self.layout.fields[field].name).into()
    }

    /// After false, the row may still fit.
    #[inline(never)]
    fn fit(&self, cells: &mut [Word], pool: &mut Pool) -> bool {
        self.unproven.iter().all(|at| {
            let Column { at, shape, required_by, .. } = &self.layout.fields[*at];
            let fitted = shape.fit(cells[*at], pool).map(|fitted| cells[*at] = fitted);
            fitted.is_some()
                || (cells[*at] == Word::NULL && required_by.is_some_and(|(at, it)| cells[at] != it))
        })
    }

    /// Gives the width of the row.
    #[cold]
    fn measure_and_fit(
        &self,
        store: &mut Store,
        cells: &mut [Word],
        fits: bool,
    ) -> Result<usize, Box<Fault>> {
        let (layout, pool) = (&*self.layout, &store.pool);
        let named = layout.fields.iter().map(|field| (&field.name, cells[field.at]));
        let present = named.filter(|(_, cell)| *cell != Word::NULL);
        let size =
            8 + present.clone().map(|(name, cell)| name.len() + pool.size(cell)).sum::<usize>();
        if size > limits::VALUE_BYTES
            || present.clone().any(|(_, it)| pool.depth(it) >= limits::NESTING)
        {
            return Err(Fault::TooLarge.into());
        }
        let relation = &store.relations[self.relation];
        if !fits {
            let object =
                Value::object(present.map(|(name, cell)| (name.clone(), pool.value(cell))));
            let fitted = fit(&layout.program, &Type::Class(layout.class.clone()), &object)?;
            cells[..relation.width].copy_from_slice(&relation.to_cells(&fitted, &mut store.pool));
        }
        Ok(relation.width)
    }
}
