//! Sorts the parts of a rule's guards by the patterns that they read.

use super::Compiler;
use super::analysis::{conjuncts, given_paths, sides};
use super::expression::Variables;
use crate::node::{Link, Node};
use crate::store::{MemoryId, RelationId, equated_cells};
use crate::value::word::Word;
use whip_core::ir::{CompareOp, Expr};
use whip_core::value::Value;

pub(crate) struct Guards {
    /// The parts that read no pattern.
    pub preconditions: Vec<Node>,
    /// The parts that are neither preconditions nor the filter of a memory.
    pub tests: Vec<Guard>,
    pub patterns: Vec<Pattern>,
}

pub(crate) struct Pattern {
    pub relation: RelationId,
    pub memory: MemoryId,
    /// The columns that its filter equates with constants.
    pub constants: Vec<(usize, Word)>,
    pub links: Vec<Link>,
    /// The tests that read this pattern.
    pub tests: Vec<usize>,
}

pub(crate) struct Guard {
    pub condition: Node,
    /// If the test is only an equality of two cells, this has the pattern and column of each, so
    /// that a join can compare them without the evaluator.
    pub equated: Option<[(usize, usize); 2]>,
    pub patterns: Vec<usize>,
    /// If the test reads a query or an agent's availability, its verdict can change later. This
    /// then lists the values that it reads from the tuple, which identify its gate.
    pub inputs: Option<Vec<Node>>,
    pub threshold: Option<Threshold>,
}

impl Compiler<'_> {
    pub(super) fn guards(&mut self, guards: &[Expr], variables: &mut Variables) -> Guards {
        let count = variables.patterns;
        let (mut preconditions, mut tests) = (vec![], vec![]);
        let (mut filters, mut links) = (vec![vec![]; count], vec![vec![]; count]);
        for conjunct in guards.iter().flat_map(conjuncts) {
            let reads = variables.reads(conjunct);
            let patterns: Vec<usize> = reads.variables.range(..count).copied().collect();
            if patterns.is_empty() {
                // It is given no facts, so the rows of its queries are numbered from 0.
                preconditions.push(self.node(conjunct, &mut Variables::default()));
            } else if let Some(pattern) = reads.subject().filter(|_| self.store.switches.filters) {
                filters[pattern].push(self.node_of_one_row(conjunct, variables));
            } else {
                for (pattern, link) in self.links(conjunct, variables) {
                    links[pattern].push(link);
                }
                let inputs = reads.is_volatile.then(|| {
                    given_paths(conjunct)
                        .into_iter()
                        .map(|path| self.node(path, variables))
                        .collect()
                });
                let may_have_threshold = reads.is_volatile && self.store.switches.ladders;
                let threshold =
                    may_have_threshold.then(|| self.threshold(conjunct, variables)).flatten();
                let condition = self.node(conjunct, variables);
                tests.push(Guard {
                    equated: equated(&condition),
                    condition,
                    patterns,
                    inputs,
                    threshold,
                });
            }
        }
        let parts = variables.relations.iter().zip(filters).zip(links);
        let mut patterns: Vec<Pattern> = parts
            .map(|((&relation, filter), links)| Pattern {
                relation,
                constants: equated_cells(&filter),
                memory: self.memory(relation, filter),
                links,
                tests: vec![],
            })
            .collect();
        // Tests whose verdict cannot change come first, so that a tuple which can never pass does
        // not wait at a gate.
        tests.sort_by_key(|test| test.inputs.is_some());
        for (id, test) in tests.iter().enumerate() {
            test.patterns.iter().for_each(|pattern| patterns[*pattern].tests.push(id));
        }
        Guards { preconditions, tests, patterns }
    }
}

fn equated(condition: &Node) -> Option<[(usize, usize); 2]> {
    let Node::Compare(CompareOp::Equal, operands) = condition else { return None };
    let cell = |node: &Node| match *node {
        Node::Cell { variable, column } => Some((variable, column)),
        _ => None,
    };
    Some([cell(&operands[0])?, cell(&operands[1])?])
}

/// Describes a test that gets easier to pass as one value of the tuple, its bound, rises or falls.
/// The gates of such a test can form a ladder.
pub(crate) struct Threshold {
    pub bound: Node,
    /// Whether the test is easier to pass with a higher bound.
    pub is_rising: bool,
    /// The other values that the test reads from the tuple.
    pub inputs: Vec<Node>,
}

/// A bound, whether the test is easier to pass with a higher one, and the rest of the test.
type Found<'a> = (&'a Expr, bool, Vec<&'a Expr>);

impl Compiler<'_> {
    pub(super) fn threshold(
        &mut self,
        test: &Expr,
        variables: &mut Variables,
    ) -> Option<Threshold> {
        let (bound, is_rising, rest) = find_threshold(test, variables)?;
        let paths: Vec<_> = rest.into_iter().flat_map(given_paths).collect();
        // If the other inputs already fix the bound, each ladder would have only one gate.
        if given_paths(bound).iter().all(|path| paths.contains(path)) {
            return None;
        }
        let inputs = paths.into_iter().map(|path| self.node(path, variables)).collect();
        Some(Threshold { bound: self.node(bound, variables), is_rising, inputs })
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
        let is_given = reads.variables.last().is_some_and(|last| *last < variables.patterns);
        (is_given && !reads.is_volatile && op != CompareOp::Equal)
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
