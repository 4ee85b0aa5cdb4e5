//! Compiles a `record` into code that writes a row, and fits only the cells that may need it.

use super::Compiler;
use super::expression::Variables;
use crate::hash::Map;
use crate::store::{Cell, Code, RelationId, Row, Store};
use crate::value::fit::fit;
use crate::value::shape::Shape;
use crate::value::{Pool, Word};
use std::sync::Arc;
use whip_core::event::Fault;
use whip_core::ir::{self, Program, Source, Type};
use whip_core::value::Value;
use whip_core::{Text, limits};

pub(crate) struct Record {
    pub relation: RelationId,
    /// The fields that can fault, in the order of evaluation: each one's column, code and position in the class.
    computed: Vec<(usize, Code, usize)>,
    /// Each of the other columns, with the cell or the constant that it gets.
    copied: Vec<(usize, Cell)>,
    constant: Vec<(usize, Word)>,
    /// The positions in the class of the fields that may not fit as they are.
    unproven: Vec<usize>,
    width: usize,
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
            let ty = &declared[at].ty;
            let (code, is_sure) = typed.into_field(ty, &self.store.pool);
            is_proven[at] = match code {
                Code::Constant(word) => is_kept(at, word, self.store),
                _ if is_sure => true,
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
        let (mut computed, mut copied, mut constant) = (Vec::from_iter(given), vec![], vec![]);
        let last: Map<_, _> = computed.iter().map(|(column, code, _)| (*column, code)).collect();
        for at in 0..layout.width {
            match last.get(&at) {
                None => constant.push((at, Word::NULL)),
                Some(Code::Constant(word)) => constant.push((at, *word)),
                Some(Code::Cell(cell)) => copied.push((at, *cell)),
                Some(Code::Call(_)) => {}
            }
        }
        drop(last);
        computed.retain(|(_, code, _)| matches!(code, Code::Call(_)));
        let unproven = (0..declared.len()).filter(|at| !is_proven[*at]).collect();
        let largest = limits::VALUE_BYTES.saturating_sub(layout.overhead) / layout.width.max(1);
        Record {
            relation,
            computed,
            copied,
            constant,
            unproven,
            width: layout.width,
            largest,
            layout,
        }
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
    /// Writes its row, which is not live yet.
    #[inline(always)]
    pub(crate) fn evaluate(&self, store: &mut Store) -> Result<Row, Box<Fault>> {
        let row = store.arena.allot(self.width);
        for (column, code, at) in &self.computed {
            match code.run(store) {
                Word::FAULT => return Err(self.fault_in(*at, store)),
                value => store.arena.set(row, *column, value),
            }
        }
        self.copied
            .iter()
            .for_each(|(column, cell)| store.arena.set(row, *column, cell.read(store)));
        let Store { arena, pool, .. } = store;
        self.constant.iter().for_each(|(column, word)| arena.set(row, *column, *word));
        let fits = self.layout.is_typed
            && (self.unproven.is_empty() || self.fit(arena.cells_mut(row, self.width), pool));
        if !fits || pool.largest > self.largest || pool.deepest >= limits::NESTING {
            self.measure_and_fit(store, row, fits)?;
        }
        Ok(row)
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

    #[cold]
    fn measure_and_fit(&self, store: &mut Store, row: Row, fits: bool) -> Result<(), Box<Fault>> {
        let (layout, pool, cells) =
            (&*self.layout, &store.pool, store.arena.cells_mut(row, self.width));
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
        Ok(())
    }
}
