//! Finds the tests that pass the more easily the higher, or the lower, one value of the tuple is.

use super::Compiler;
use super::analysis::{conjuncts, given_paths, sides};
use super::expression::Variables;
use crate::node::Node;
use whip_core::ir::{CompareOp, Expr};
use whip_core::value::Value;

pub(crate) struct Slope {
    pub bound: Node,
    /// Whether a higher bound is the easier.
    pub is_rising: bool,
    /// All else that the test takes from the tuple.
    pub inputs: Vec<Node>,
}

/// A bound, whether a higher one is the easier, and the rest of the test.
type Found<'a> = (&'a Expr, bool, Vec<&'a Expr>);

impl Compiler<'_> {
    pub(super) fn slope(&mut self, test: &Expr, variables: &mut Variables) -> Option<Slope> {
        let (bound, is_rising, rest) = find(test, variables)?;
        let paths: Vec<_> = rest.into_iter().flat_map(given_paths).collect();
        // Gates with the same inputs would then have the same bound.
        if given_paths(bound).iter().all(|path| paths.contains(path)) {
            return None;
        }
        let inputs = paths.into_iter().map(|path| self.node(path, variables)).collect();
        Some(Slope { bound: self.node(bound, variables), is_rising, inputs })
    }
}

fn find<'a>(test: &'a Expr, variables: &Variables) -> Option<Found<'a>> {
    if let Expr::Not(inner) = test {
        return find(inner, variables).map(|(bound, is_rising, rest)| (bound, !is_rising, rest));
    }
    let sides = sides(test)?;
    let in_query = sides.iter().find_map(|side| range_of_count(*side, variables));
    in_query.or_else(|| threshold(test, variables))
}

/// `x < bound`, or the like.
fn threshold<'a>(test: &'a Expr, variables: &Variables) -> Option<Found<'a>> {
    sides(test)?.into_iter().find_map(|(other, op, bound)| {
        let reads = variables.reads(bound);
        let is_given = reads.variables.last().is_some_and(|last| *last < variables.patterns);
        (is_given && !reads.is_volatile && op != CompareOp::Equal)
            .then(|| (bound, matches!(op, CompareOp::Less | CompareOp::LessOrEqual), vec![other]))
    })
}

/// A test that wants few or many rows, of a query with one threshold among its conditions.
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
        match threshold(conjunct, variables) {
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
