//! Sorts the parts of a rule's guards by the patterns that they read.

use super::Compiler;
use super::analysis::{conjuncts, given_paths, sides};
use super::expression::{Kind, Variables};
use crate::store::{Code, FIRST_PATTERN, Join, MemoryId, RelationId};
use std::borrow::Cow;
use whip_core::ir::{CompareOp, Expr};
use whip_core::value::Value;

pub(crate) struct Guards {
    /// The parts that read no pattern.
    pub preconditions: Vec<Code>,
    /// The parts that are neither preconditions nor the filter of a memory.
    pub tests: Vec<Guard>,
    pub patterns: Vec<Pattern>,
}

pub(crate) struct Pattern {
    pub relation: RelationId,
    pub memory: MemoryId,
    /// The tests that read this pattern and whose verdict cannot change, each as it bears on the pattern.
    pub joins: Vec<(usize, Join)>,
    /// The other tests that read this pattern.
    pub volatile: Vec<usize>,
}

pub(crate) struct Guard {
    pub condition: Code,
    pub patterns: Vec<usize>,
    /// If the test reads a query or an agent's availability, its verdict can change later. This
    /// then lists the values that it reads from the tuple, which identify its gate.
    pub inputs: Option<Vec<Code>>,
    pub threshold: Option<Threshold>,
}

impl Compiler<'_> {
    pub(super) fn guards(&mut self, guards: &[Expr], variables: &mut Variables) -> Guards {
        let count = variables.patterns;
        let (mut preconditions, mut tests, mut filters) = (vec![], vec![], vec![vec![]; count]);
        let (mut joins, mut volatile) = (vec![vec![]; count], vec![vec![]; count]);
        let parts = guards.iter().flat_map(conjuncts);
        let parts: Vec<_> = parts.flat_map(|part| self.as_bounds(part, variables)).collect();
        for conjunct in &parts {
            let reads = variables.reads(conjunct);
            let read = reads.variables.iter().map(|variable| variable - FIRST_PATTERN);
            let patterns: Vec<usize> = read.filter(|pattern| *pattern < count).collect();
            if patterns.is_empty() {
                preconditions.push(self.code(conjunct, variables));
                continue;
            }
            if reads.subject().is_some() {
                filters[patterns[0]].push(&**conjunct);
                continue;
            }
            let counted = self.counted(conjunct, Some(true), variables);
            let condition = counted.unwrap_or_else(|| self.code(conjunct, variables));
            let mut guard = Guard { condition, patterns, inputs: None, threshold: None };
            if reads.is_volatile {
                guard.patterns.iter().for_each(|pattern| volatile[*pattern].push(tests.len()));
                guard.inputs = Some(self.codes(given_paths(conjunct), variables));
                guard.threshold = self.threshold(conjunct, variables);
            } else {
                for &pattern in &guard.patterns {
                    let test = (&**conjunct, guard.condition.clone());
                    joins[pattern]
                        .push((tests.len(), self.join(test, FIRST_PATTERN + pattern, variables)));
                }
            }
            tests.push(guard);
        }
        let parts = filters.into_iter().zip(joins).zip(volatile).enumerate();
        let patterns = parts.map(|(pattern, ((filter, joins), volatile))| Pattern {
            relation: variables.relations[pattern],
            memory: self.memory(FIRST_PATTERN + pattern, &filter, variables),
            joins,
            volatile,
        });
        Guards { preconditions, tests, patterns: patterns.collect() }
    }

    /// Spells `job.rank == max(..)` as `<=` and `>=`, each of which can have a ladder. That means the
    /// same, unless both sides are null.
    fn as_bounds<'e>(&self, test: &'e Expr, variables: &Variables) -> Vec<Cow<'e, Expr>> {
        let is_split = |(own, op, bound): &(&Expr, CompareOp, &Expr)| {
            let is_ordered = || {
                matches!(own, Expr::Count(_)) || self.kind_of_cell(bound, variables) != Kind::Any
            };
            *op == CompareOp::Equal
                && own.query().is_some()
                && given_paths(bound).iter().any(|path| !given_paths(own).contains(path))
                && is_ordered()
        };
        let Some((own, _, bound)) = sides(test).into_iter().flatten().find(is_split) else {
            return vec![Cow::Borrowed(test)];
        };
        let compare = |op| Cow::Owned(Expr::Compare(op, own.clone().into(), bound.clone().into()));
        [CompareOp::LessOrEqual, CompareOp::GreaterOrEqual].map(compare).into()
    }
}

/// Describes a test that gets easier to pass as one value of the tuple, its bound, rises or falls.
/// The gates of such a test can form a ladder.
pub(crate) struct Threshold {
    pub bound: Code,
    /// Whether the test is easier to pass with a higher bound.
    pub is_rising: bool,
    /// The other values that the test reads from the tuple.
    pub inputs: Vec<Code>,
}

/// A bound, whether the test is easier to pass with a higher one, and the rest of the test.
type Found<'a> = (&'a Expr, bool, Vec<&'a Expr>);

impl Compiler<'_> {
    fn threshold(&mut self, test: &Expr, variables: &mut Variables) -> Option<Threshold> {
        let found = find_threshold(test, variables).filter(|_| self.store.switches.ladders);
        let (bound, is_rising, rest) = found?;
        let paths: Vec<_> = rest.into_iter().flat_map(given_paths).collect();
        // If the other inputs already fix the bound, each ladder would have only one gate.
        if given_paths(bound).iter().all(|path| paths.contains(path)) {
            return None;
        }
        let inputs = self.codes(paths, variables);
        Some(Threshold { bound: self.code(bound, variables), is_rising, inputs })
    }
}

fn find_threshold<'a>(test: &'a Expr, variables: &Variables) -> Option<Found<'a>> {
    if let Expr::Not(inner) = test {
        return find_threshold(inner, variables)
            .map(|(bound, is_rising, rest)| (bound, !is_rising, rest));
    }
    let sides = sides(test)?;
    let in_query = sides.iter().find_map(|side| range_of_count(*side, variables));
    in_query.or_else(|| bounded_comparison(test, variables))
}

/// Recognizes a comparison such as `x < bound`, where the tuple alone decides the bound.
fn bounded_comparison<'a>(test: &'a Expr, variables: &Variables) -> Option<Found<'a>> {
    sides(test)?.into_iter().find_map(|(other, op, bound)| {
        let reads = variables.reads(bound);
        let is_given =
            reads.variables.last().is_some_and(|last| *last < FIRST_PATTERN + variables.patterns);
        (is_given && !reads.is_volatile && !matches!(op, CompareOp::Equal | CompareOp::NotEqual))
            .then(|| (bound, matches!(op, CompareOp::Less | CompareOp::LessOrEqual), vec![other]))
    })
}

/// Recognizes a test that wants few or many rows from a query, where exactly one of the query's
/// conditions compares with a bound.
fn range_of_count<'a>(
    (count, op, limit): (&'a Expr, CompareOp, &'a Expr),
    variables: &Variables,
) -> Option<Found<'a>> {
    let Expr::Count(query) = count else { return None };
    let wants_many = match op {
        CompareOp::Greater | CompareOp::GreaterOrEqual => true,
        CompareOp::Less | CompareOp::LessOrEqual => false,
        CompareOp::Equal if *limit == Expr::Constant(Value::Int(0)) => false,
        CompareOp::Equal | CompareOp::NotEqual => return None,
    };
    let (mut found, mut rest) = (None, vec![limit]);
    for conjunct in query.filter.iter().flat_map(conjuncts) {
        match bounded_comparison(conjunct, variables) {
            Some(_) if found.is_some() => return None,
            Some((bound, admits_more, others)) => {
                found = Some((bound, admits_more == wants_many));
                rest.extend(others);
            }
            None => rest.push(conjunct),
        }
    }
    found.map(|(bound, is_rising)| (bound, is_rising, rest))
}
