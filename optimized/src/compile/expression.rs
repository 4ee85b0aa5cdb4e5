//! Compiles expressions into closures.

use super::Compiler;
use super::analysis::{Reads, sides};
use super::numbers::Typed;
use crate::store::{Cell, Code, FIRST_PATTERN, RelationId, SUBJECT, Store, Variable};
use crate::value::arithmetic::Trap;
use crate::value::fit::fit;
use crate::value::shape::Shape;
use crate::value::{Pool, Word};
use smallvec::SmallVec;
use std::collections::BTreeMap;
use whip_core::ir::{BlockId, CompareOp, Expr, Site, Type};
use whip_core::value::Value;
use whip_core::{Text, limits};

/// The rows in scope.
#[derive(Default)]
pub(super) struct Variables {
    pub relations: Vec<RelationId>,
    pub patterns: usize,
    /// Whether the expression reads a single row, which it will be given as [`SUBJECT`].
    pub is_alone: bool,
}

impl Variables {
    pub(super) fn of_patterns(relations: Vec<RelationId>) -> Self {
        Self { patterns: relations.len(), relations, is_alone: false }
    }

    pub(super) fn reads(&self, expr: &Expr) -> Reads {
        Reads::of(expr, self.patterns)
    }

    pub(super) fn relation(&self, variable: Variable) -> RelationId {
        self.relations[variable - FIRST_PATTERN]
    }

    /// The variable and the relation of an expression that names a row.
    fn row(&self, expr: &Expr) -> Option<(Variable, RelationId)> {
        let variable = match expr {
            Expr::Fact(pattern) => FIRST_PATTERN + pattern,
            Expr::Row(level) => FIRST_PATTERN + self.patterns + level,
            _ => return None,
        };
        Some((if self.is_alone { SUBJECT } else { variable }, self.relation(variable)))
    }
}

/// What an expression's value is sure to be, unless it faults.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Int,
    Float,
    /// An int or a float.
    Number,
    Text,
    /// A time or a duration.
    Temporal,
    Any,
}

/// A value that a block reads of its firing. The kernel works it out before it runs the block.
#[derive(PartialEq)]
pub(crate) enum Given {
    Outcome(BlockId, Vec<Text>),
    Effect(Vec<Site>, Vec<Text>),
}

/// Runs an operand, and returns from the closure if it faults.
macro_rules! value {
    ($code:expr, $store:expr) => {
        match $code.run($store) {
            Word::FAULT => return Word::FAULT,
            word => word,
        }
    };
}

/// Makes a closure for each operator, in which that operator is a constant.
macro_rules! specialize {
    ($op:ident: $ty:ident [$($name:ident)*] => $make:expr) => {
        match $op {
            $($ty::$name => {
                #[expect(non_upper_case_globals)]
                const $op: $ty = $ty::$name;
                $make
            })*
        }
    };
}
pub(super) use specialize;

impl Compiler<'_> {
    pub(super) fn make_registers(&mut self, variables: &Variables) {
        let count = self.store.rows.len().max(FIRST_PATTERN + variables.relations.len());
        self.store.rows.resize(count, 0);
    }

    pub(super) fn code(&mut self, expr: &Expr, variables: &mut Variables) -> Code {
        self.typed(expr, variables).into_code()
    }

    pub(super) fn codes<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        variables: &mut Variables,
    ) -> Vec<Code> {
        exprs.into_iter().map(|expr| self.code(expr, variables)).collect()
    }

    pub(super) fn typed(&mut self, expr: &Expr, variables: &mut Variables) -> Typed {
        let (code, kind) = match expr {
            Expr::Constant(value) => return self.constant(value),
            Expr::Input(name) => {
                return self.constant(&self.store.input.get(name).cloned().unwrap_or_default());
            }
            Expr::Arithmetic(op, left, right) => {
                let operands = [left, right].map(|operand| self.typed(operand, variables));
                return self.arithmetic(*op, operands);
            }
            Expr::Fact(_) | Expr::Row(_) | Expr::Outcome(_) | Expr::Effect(_) | Expr::Field(..) => {
                (self.path(expr, variables), self.kind_of_cell(expr, variables))
            }
            Expr::Round(rounding, number) => {
                let (rounding, number) = (*rounding, self.code(number, variables));
                let round = move |store: &mut Store| {
                    let number = value!(number, store);
                    let rounded = store.pool.round(rounding, number);
                    store.or_fail(rounded)
                };
                (Code::call(round), Kind::Int)
            }
            Expr::Length(inner) => {
                let length =
                    |pool: &mut Pool, [word]: [Word; 1]| Word::int(pool.length(word)? as i64);
                (self.apply([inner], variables, length), Kind::Int)
            }
            Expr::Index(map, key) => (
                self.apply([map, key], variables, |pool, [map, key]| pool.item(map, key)),
                Kind::Any,
            ),
            Expr::In(item, all) => {
                let test = |pool: &mut Pool, [item, all]: [Word; 2]| {
                    pool.contains(all, item).map(Word::bool)
                };
                (self.apply([item, all], variables, test), Kind::Any)
            }
            Expr::Not(inner) => {
                let not = |_: &mut Pool, [word]: [Word; 1]| match word {
                    Word::TRUE | Word::FALSE => Some(Word::bool(word == Word::FALSE)),
                    _ => None,
                };
                (self.apply([inner], variables, not), Kind::Any)
            }
            Expr::And(parts) => (logic(self.codes(parts, variables), false), Kind::Any),
            Expr::Or(parts) => (logic(self.codes(parts, variables), true), Kind::Any),
            Expr::Compare(op, left, right) => {
                let counted = self.counted(expr, None, variables);
                (counted.unwrap_or_else(|| self.compare(*op, [left, right], variables)), Kind::Any)
            }
            Expr::Array(items) => (self.array(items, variables), Kind::Any),
            Expr::Object(fields) => (self.object(fields, variables), Kind::Any),
            Expr::Template(parts) => (self.template(parts, variables), Kind::Text),
            Expr::Count(query) => {
                let query = self.query(query, variables);
                let count = move |store: &mut Store| {
                    let count = query.count(store);
                    store.pool.int(count as i64)
                };
                (Code::call(count), Kind::Int)
            }
            Expr::Aggregate(fold, query, value) => {
                let aggregate = self.aggregate(fold, query, value, variables);
                (Code::call(move |store| aggregate.evaluate(store)), Kind::Any)
            }
            Expr::Available(agent) => {
                let (agent, epoch) = (self.code(agent, variables), self.epoch);
                let test = move |store: &mut Store| {
                    let agent = value!(agent, store);
                    let verdict = store.is_available(agent, epoch);
                    verdict.map_or_else(|| store.fail(Trap::WrongOperand), Word::bool)
                };
                (Code::call(test), Kind::Any)
            }
            Expr::Fit(inner, ty) => (self.fit(inner, ty, variables), Kind::of(ty)),
        };
        Typed::Word(code, kind)
    }

    fn constant(&mut self, value: &Value) -> Typed {
        let word = self.store.pool.add(value);
        Typed::constant(word, &self.store.pool)
    }

    /// Runs code whose operands are all constants now, unless that faults. This matters because the
    /// IR spells -1 as `0 - 1`, and because an index can serve only a list that is a constant.
    pub(super) fn fold(&mut self, code: Code, is_constant: bool) -> Code {
        let word = is_constant.then(|| code.run(self.store));
        word.filter(|word| *word != Word::FAULT).map_or(code, Code::Constant)
    }

    /// An operator whose only fault of its own is `wrong_operand`.
    fn apply<const N: usize>(
        &mut self,
        operands: [&Expr; N],
        variables: &mut Variables,
        apply: impl Fn(&mut Pool, [Word; N]) -> Option<Word> + Send + Sync + 'static,
    ) -> Code {
        let operands = operands.map(|operand| self.code(operand, variables));
        Code::call(move |store| {
            let mut values = [Word::NULL; N];
            for (value, operand) in values.iter_mut().zip(&operands) {
                *value = value!(operand, store);
            }
            apply(&mut store.pool, values).unwrap_or_else(|| store.fail(Trap::WrongOperand))
        })
    }

    /// The column that an expression reads, if it is a field of a typed row.
    pub(super) fn cell(
        &self,
        expr: &Expr,
        variables: &Variables,
    ) -> Option<(Variable, RelationId, Option<usize>)> {
        let Expr::Field(row, name) = expr else { return None };
        let (variable, relation) = variables.row(row)?;
        let own = &self.store.relations[relation];
        own.columns.as_ref().map(|_| (variable, relation, own.column(name)))
    }

    pub(super) fn type_of_cell(&self, expr: &Expr, variables: &Variables) -> Option<&Type> {
        let (_, relation, column) = self.cell(expr, variables)?;
        self.column_types[relation][column?].as_ref()
    }

    pub(super) fn kind_of_cell(&self, expr: &Expr, variables: &Variables) -> Kind {
        self.type_of_cell(expr, variables).map_or(Kind::Any, Kind::of)
    }

    /// Compiles a row, an outcome, an effect, or a field of anything.
    fn path(&mut self, expr: &Expr, variables: &mut Variables) -> Code {
        let cell = |variable, column| {
            Code::Cell(Cell { variable: variable as u32, column: column as u32 })
        };
        if let Some((variable, _, column)) = self.cell(expr, variables) {
            return column.map_or(Code::Constant(Word::NULL), |column| cell(variable, column));
        }
        if let Some(given) = Given::of(expr) {
            let at = self.given.iter().rev().take(16).position(|each| *each == given);
            let at = at.map_or(self.given.len(), |back| self.given.len() - 1 - back);
            self.given.extend((at == self.given.len()).then_some(given));
            return Code::call(move |store| store.given.get(at).copied().unwrap_or(Word::NULL));
        }
        if let Expr::Field(object, name) = expr {
            let name = self.store.pool.text(name);
            return self
                .apply([object], variables, move |pool, [object]| Some(pool.field(object, name)));
        }
        let (variable, relation) = variables.row(expr).expect("only a row is left");
        let Some(columns) = self.store.relations[relation].columns.clone() else {
            return cell(variable, 0);
        };
        let fields = columns.into_iter().map(|(name, column)| (name, cell(variable, column)));
        self.object_of(fields.collect())
    }

    fn compare(&mut self, op: CompareOp, operands: [&Expr; 2], variables: &mut Variables) -> Code {
        let mut operands = operands.map(|operand| self.typed(operand, variables));
        // Two floats are compared more quickly than a float and an int.
        for (own, other) in [(0, 1), (1, 0)] {
            if let Typed::Word(Code::Constant(word), _) = operands[own]
                && let Some(int) = word.as_int().filter(|int| i32::try_from(*int).is_ok())
                && operands[other].kind() == Kind::Float
            {
                operands[own] = self.constant(&Value::Float(int as f64));
            }
        }
        let operands = operands.map(Typed::into_code);
        specialize!(op: CompareOp [Equal NotEqual Less LessOrEqual Greater GreaterOrEqual] => {
            Code::binary(operands, #[inline(always)] |store, [left, right]| {
                let verdict = store.pool.compare(op, left, right);
                verdict.map_or_else(|| store.fail(Trap::WrongOperand), Word::bool)
            })
        })
    }

    /// Compiles a comparison of a count with a constant so that it stops at the row which decides it.
    /// For a whole test of a guard, `passing` is the verdict that it needs, and the code tells if it has that.
    pub(super) fn counted(
        &mut self,
        test: &Expr,
        passing: Option<bool>,
        variables: &mut Variables,
    ) -> Option<Code> {
        if let (Expr::Not(inner), Some(passing)) = (test, passing) {
            return self.counted(inner, Some(!passing), variables);
        }
        let (query, wanted, verdict) = sides(test)?.into_iter().find_map(|side| {
            let (Expr::Count(query), op, Expr::Constant(Value::Int(limit))) = side else {
                return None;
            };
            Some(match (op, usize::try_from(*limit).ok()?) {
                (CompareOp::Greater, limit) | (CompareOp::NotEqual, limit @ 0) => {
                    (query, limit + 1, true)
                }
                (CompareOp::LessOrEqual, limit) | (CompareOp::Equal, limit @ 0) => {
                    (query, limit + 1, false)
                }
                (CompareOp::GreaterOrEqual, limit @ 1..) => (query, limit, true),
                (CompareOp::Less, limit @ 1..) => (query, limit, false),
                _ => return None,
            })
        })?;
        let (query, verdict) = (self.query(query, variables), verdict == passing.unwrap_or(true));
        let welcome = passing.map(|_| verdict);
        Some(Code::call(move |store| {
            Word::bool(query.has_at_least(store, wanted, welcome) == verdict)
        }))
    }

    fn array(&mut self, items: &[Expr], variables: &mut Variables) -> Code {
        let items = self.codes(items, variables);
        let is_constant = items.iter().all(|item| matches!(item, Code::Constant(_)));
        let code = Code::call(move |store| {
            let mut words = SmallVec::<[Word; 8]>::new();
            for item in &items {
                words.push(value!(item, store));
            }
            store.pool.array(&words)
        });
        self.fold(code, is_constant)
    }

    fn object(&mut self, fields: &[(Text, Expr)], variables: &mut Variables) -> Code {
        let fields = fields.iter().map(|(name, value)| (name.clone(), self.code(value, variables)));
        let fields = fields.collect();
        self.object_of(fields)
    }

    /// The fields are run in the given order, and each value is put where its name belongs.
    fn object_of(&mut self, fields: Vec<(Text, Code)>) -> Code {
        let mut places: BTreeMap<_, _> = fields.iter().map(|(name, _)| (name.clone(), 0)).collect();
        places.values_mut().zip(0..).for_each(|(place, at)| *place = at);
        let blank: Vec<_> =
            places.keys().map(|name| [self.store.pool.text(name), Word::NULL]).collect();
        let is_constant = fields.iter().all(|(_, code)| matches!(code, Code::Constant(_)));
        let fields: Vec<_> =
            fields.into_iter().map(|(name, code)| (places[&name], code, name)).collect();
        let code = Code::call(move |store| {
            let mut object = SmallVec::<[[Word; 2]; 8]>::from_slice(&blank);
            for (place, code, name) in &fields {
                object[*place][1] = match code.run(store) {
                    Word::FAULT => return store.fail(store.fault.clone().in_field(name)),
                    value => value,
                };
            }
            object.retain(|[_, value]| *value != Word::NULL);
            store.pool.object(&object)
        });
        self.fold(code, is_constant)
    }

    fn template(&mut self, parts: &[Expr], variables: &mut Variables) -> Code {
        let parts = self.codes(parts, variables);
        Code::call(move |store| {
            // A part may be a template too, whose text then follows this one's for a while.
            let start = store.scratch.len();
            let mut join = || {
                for part in &parts {
                    let part = value!(part, store);
                    store.pool.spell(part, &mut store.scratch);
                    if store.scratch.len() - start > limits::VALUE_BYTES {
                        return store.fail(Trap::TooLarge);
                    }
                }
                store.pool.text(&store.scratch[start..])
            };
            let text = join();
            store.scratch.truncate(start);
            text
        })
    }

    fn fit(&mut self, inner: &Expr, ty: &Type, variables: &mut Variables) -> Code {
        let (inner, shape) = (self.code(inner, variables), self.shape(ty));
        let is_constant = matches!(inner, Code::Constant(_));
        let (program, ty) = (self.program.clone(), ty.clone());
        let code = Code::call(move |store| {
            let word = value!(inner, store);
            if !store.pool.within_limits(word) {
                return store.fail(Trap::TooLarge);
            }
            shape.fit(word, &mut store.pool).unwrap_or_else(|| {
                match fit(&program, &ty, &store.pool.value(word)) {
                    Ok(fitted) => store.pool.add(&fitted),
                    Err(fault) => store.fail(fault),
                }
            })
        });
        self.fold(code, is_constant)
    }

    pub(super) fn shape(&mut self, ty: &Type) -> Shape {
        Shape::new(
            ty,
            self.program,
            self.shapes.entry(self.epoch).or_default(),
            &mut self.store.pool,
        )
    }
}

/// `and` or `or`, which stops at the first operand that is `decisive`.
fn logic(parts: Vec<Code>, decisive: bool) -> Code {
    let (decisive, other) = (Word::bool(decisive), Word::bool(!decisive));
    Code::call(move |store| {
        for part in &parts {
            match value!(part, store) {
                word if word == other => {}
                word if word == decisive => return decisive,
                _ => return store.fail(Trap::WrongOperand),
            }
        }
        other
    })
}

impl Kind {
    fn of(ty: &Type) -> Self {
        match ty {
            Type::Int => Self::Int,
            Type::Float => Self::Float,
            Type::String | Type::Literal(_) => Self::Text,
            Type::Time | Type::Duration => Self::Temporal,
            _ => Self::Any,
        }
    }
}

impl Given {
    fn of(expr: &Expr) -> Option<Self> {
        match expr {
            Expr::Outcome(block) => Some(Self::Outcome(*block, vec![])),
            Expr::Effect(sites) => Some(Self::Effect(sites.clone(), vec![])),
            Expr::Field(object, name) => {
                let mut given = Self::of(object)?;
                let (Self::Outcome(_, path) | Self::Effect(_, path)) = &mut given;
                path.push(name.clone());
                Some(given)
            }
            _ => None,
        }
    }
}
