//! Works out which filters, keys and links a condition has, and compiles queries from them.

use super::Compiler;
use super::analysis::{conjuncts, paths_from, sides};
use super::expression::{Kind, Variables};
use crate::store::{
    Aggregate, Code, Condition, FIRST_PATTERN, Join, Key, Link, LinkOp, Lookup, MemoryId, Query,
    Restriction, Test, Variable,
};
use std::hash::{Hash, Hasher};
use whip_core::ir::{self, CompareOp, Expr, Fold};
use whip_core::value::Value;

/// The bytes of what is hashed into it, which two expressions share only if they mean the same.
#[derive(Default)]
struct Signature(Vec<u8>);

impl Hasher for Signature {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        unreachable!("the bytes are used whole")
    }
}

/// The ways to read a condition as a key, how that stands to a probe, and the probe.
fn readings(condition: &Expr) -> Vec<(&Expr, LinkOp, &Expr)> {
    if let Expr::In(item, all) = condition {
        return vec![(item, LinkOp::In, all), (all, LinkOp::Contains, item)];
    }
    let sides = sides(condition).into_iter().flatten().filter(|it| it.1 != CompareOp::NotEqual);
    sides.map(|(key, op, probe)| (key, LinkOp::Compare(op), probe)).collect()
}

fn name_of(key: &Expr) -> String {
    match key {
        Expr::Field(row, name) if matches!(**row, Expr::Fact(_) | Expr::Row(_)) => name.to_string(),
        Expr::Field(object, name) => format!("{}.{name}", name_of(object)),
        _ => "(expression)".into(),
    }
}

impl Compiler<'_> {
    /// The expression reads one row, and nothing that can change.
    fn signature(&mut self, expr: &Expr) -> Vec<u8> {
        let (mut signature, mut pending) = (Signature(Vec::with_capacity(64)), vec![expr]);
        let bytes = &mut signature;
        while let Some(expr) = pending.pop() {
            if matches!(expr, Expr::Fact(_) | Expr::Row(_)) {
                u64::MAX.hash(bytes);
                continue;
            }
            let operands = expr.operands();
            (std::mem::discriminant(expr), operands.len()).hash(bytes);
            match expr {
                Expr::Constant(value) => self.store.pool.add(value).hash(bytes),
                Expr::Input(name) | Expr::Field(_, name) => name.hash(bytes),
                Expr::Object(fields) => fields.iter().for_each(|(name, _)| name.hash(bytes)),
                Expr::Arithmetic(op, ..) => op.hash(bytes),
                Expr::Round(rounding, _) => rounding.hash(bytes),
                Expr::Compare(op, ..) => op.hash(bytes),
                Expr::Fit(_, ty) => (format!("{ty:?}"), self.epoch).hash(bytes),
                _ => {}
            }
            pending.extend(operands);
        }
        signature.0
    }

    /// Compiles an expression that reads one row, to be given that row alone.
    fn code_of_one_row(&mut self, expr: &Expr, variables: &mut Variables) -> Code {
        variables.is_alone = true;
        let code = self.code(expr, variables);
        variables.is_alone = false;
        code
    }

    /// `None` unless the expression reads this variable and nothing else.
    pub(super) fn key(
        &mut self,
        expr: &Expr,
        subject: Variable,
        variables: &mut Variables,
    ) -> Option<Key> {
        (variables.reads(expr).subject() == Some(subject)).then_some(())?;
        let signature = (variables.relation(subject), self.signature(expr));
        if !self.keys.contains_key(&signature) {
            let (code, name) = (self.code_of_one_row(expr, variables), name_of(expr).into());
            self.keys.insert(signature.clone(), Key { id: self.keys.len(), code, name });
        }
        Some(self.keys[&signature].clone())
    }

    /// How an index could find the rows of a variable for which a condition holds.
    fn link(
        &mut self,
        condition: &Expr,
        subject: Variable,
        variables: &mut Variables,
    ) -> Option<Link> {
        readings(condition).into_iter().find_map(|(key, op, probe)| {
            let needs = variables.reads(probe);
            (!needs.is_volatile && !needs.variables.contains(&subject)).then_some(())?;
            let (key, probe) = (self.key(key, subject, variables)?, self.code(probe, variables));
            Some(Link { key, op, probe })
        })
    }

    pub(super) fn join(
        &mut self,
        (condition, test): (&Expr, Code),
        subject: Variable,
        variables: &mut Variables,
    ) -> Join {
        if let Some(link) = self.link(condition, subject, variables) {
            return Join {
                test,
                alternatives: vec![vec![link]],
                is_link: true,
                is_plain_union: false,
            };
        }
        let (mut alternatives, mut pending) = (vec![], vec![condition]);
        let mut is_plain_union = true;
        while let Some(alternative) = pending.pop() {
            match alternative {
                Expr::Or(parts) => pending.extend(parts.iter().rev()),
                _ => {
                    is_plain_union &= matches!(alternative, Expr::Compare(CompareOp::Equal, left, right)
                        if [left, right].iter().all(|it| self.cell(it, variables).is_some()));
                    let links = |part| match self.link(part, subject, variables) {
                        Some(link) => vec![link],
                        None => self.solved(part, subject, variables),
                    };
                    alternatives.push(conjuncts(alternative).into_iter().flat_map(links).collect());
                }
            }
        }
        Join { test, alternatives, is_link: false, is_plain_union }
    }

    /// The memory of a variable's rows that pass a filter.
    pub(super) fn memory(
        &mut self,
        subject: Variable,
        filter: &[&Expr],
        variables: &mut Variables,
    ) -> MemoryId {
        let relation = variables.relation(subject);
        if filter.is_empty() {
            return self.store.relations[relation].all;
        }
        let mut signatures: Vec<_> = filter.iter().map(|part| self.signature(part)).collect();
        signatures.sort_unstable();
        let known = self.memory_ids.len();
        let id = *self
            .memory_ids
            .entry((relation, signatures))
            .or_insert_with(|| self.store.add_memory(relation));
        if self.memory_ids.len() > known {
            let conditions =
                filter.iter().map(|part| self.condition(part, subject, variables)).collect();
            self.filters[relation].push((id, conditions));
        }
        id
    }

    fn condition(
        &mut self,
        part: &Expr,
        subject: Variable,
        variables: &mut Variables,
    ) -> Condition {
        let restriction =
            self.link(part, subject, variables).and_then(|Link { key, op, probe }| {
                let Code::Constant(value) = probe else { return None };
                Some((
                    key,
                    match op {
                        LinkOp::Compare(CompareOp::Equal) => Restriction::OneOf(vec![value]),
                        LinkOp::Compare(op) => Restriction::Bound(op, value),
                        LinkOp::In => Restriction::OneOf(self.store.pool.members(value).collect()),
                        LinkOp::Contains => return None,
                    },
                ))
            });
        let test = self.word_test(part, variables);
        Condition {
            test: test.unwrap_or_else(|| Test::Other(self.code_of_one_row(part, variables))),
            restriction,
        }
    }

    /// Recognizes a test of a cell against a constant that only one word can equal.
    fn word_test(&mut self, part: &Expr, variables: &mut Variables) -> Option<Test> {
        sides(part)?.into_iter().find_map(|(cell, op, constant)| {
            let (Expr::Constant(constant), (_, _, Some(column))) =
                (constant, self.cell(cell, variables)?)
            else {
                return None;
            };
            let is_unique = match constant {
                Value::Int(_) => self.kind_of_cell(cell, variables) == Kind::Int,
                other => matches!(other, Value::Null | Value::Bool(_) | Value::String(_)),
            };
            let (value, verdict) = (self.store.pool.add(constant), op == CompareOp::Equal);
            (is_unique && (verdict || op == CompareOp::NotEqual)).then_some(Test::Is {
                column,
                value,
                verdict,
            })
        })
    }

    /// Compiles a query's filter. It leaves the query's row in scope, and gives its variable.
    fn enter(&mut self, query: &ir::Query, variables: &mut Variables) -> (Lookup, Variable) {
        let row = FIRST_PATTERN + variables.relations.len();
        variables.relations.push(self.relation(&query.source));
        self.make_registers(variables);
        let parts = query.filter.iter().flat_map(conjuncts);
        let (filter, others): (Vec<_>, Vec<_>) =
            parts.partition(|part| variables.reads(part).subject() == Some(row));
        let memory = self.memory(row, &filter, variables);
        let joins = others.into_iter().map(|part| {
            let test = self.code(part, variables);
            self.join((part, test), row, variables)
        });
        let joins: Vec<_> = joins.collect();
        (Lookup::new(self.store, (row, memory, None), &Vec::from_iter(&joins), true), row)
    }

    pub(super) fn query(&mut self, query: &ir::Query, variables: &mut Variables) -> Query {
        let (lookup, _) = self.enter(query, variables);
        variables.relations.pop();
        let query = Query::new(self.store, lookup);
        self.queries.extend(query.reads(self.store));
        query
    }

    pub(super) fn aggregate(
        &mut self,
        fold: &Fold,
        query: &ir::Query,
        value: &Expr,
        variables: &mut Variables,
    ) -> Aggregate {
        let parts = || query.filter.iter().chain([value]);
        let own = variables.relations.len() - variables.patterns;
        let is_outer = |root: &Expr| match root {
            Expr::Row(level) => *level < own,
            _ => matches!(root, Expr::Fact(_) | Expr::Outcome(_) | Expr::Effect(_)),
        };
        let is_stable = parts().all(|part| !variables.reads(part).is_volatile);
        let paths = parts().flat_map(|part| paths_from(part, &is_outer));
        let inputs = is_stable.then(|| self.codes(paths, variables));

        let (lookup, row) = self.enter(query, variables);
        let value = (self.code(value, variables), self.key(value, row, variables));
        variables.relations.pop();
        let aggregate = Aggregate::new(self.store, (fold, lookup), value, inputs);
        self.queries.extend(aggregate.query.reads(self.store));
        aggregate
    }
}
