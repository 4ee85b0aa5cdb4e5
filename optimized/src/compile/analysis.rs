//! What an expression reads, and the parts that a guard falls into.

use crate::store::{FIRST_PATTERN, Variable};
use smallvec::SmallVec;
use std::collections::BTreeSet;
use whip_core::ir::{CompareOp, Expr, Site};

/// A pseudo-variable for the firing's outcomes and effects. They are treated like a row because
/// they cannot change while a query runs.
const OUTCOMES: Variable = Variable::MAX;

#[derive(Default)]
pub(super) struct Reads {
    /// In order.
    pub variables: SmallVec<[Variable; 4]>,
    /// Whether the expression reads a query or an agent's availability, so that its value can
    /// change while its rows stay the same.
    pub is_volatile: bool,
}

impl Reads {
    /// `patterns` is the number of variables that come before the queries' rows.
    pub(super) fn of(expr: &Expr, patterns: usize) -> Self {
        let mut reads = Self::default();
        reads.add(expr, patterns);
        reads
    }

    fn add(&mut self, expr: &Expr, patterns: usize) {
        let variable = match expr {
            Expr::Constant(_) => return,
            Expr::Field(object, _) => return self.add(object, patterns),
            Expr::Fact(pattern) => FIRST_PATTERN + pattern,
            Expr::Row(level) => FIRST_PATTERN + patterns + level,
            Expr::Outcome(_) | Expr::Effect(_) => OUTCOMES,
            _ => {
                self.is_volatile |= expr.query().is_some() || matches!(expr, Expr::Available(_));
                return expr.operands().into_iter().for_each(|it| self.add(it, patterns));
            }
        };
        if let Err(at) = self.variables.binary_search(&variable) {
            self.variables.insert(at, variable);
        }
    }

    /// The variable whose row alone decides the value, if there is such a variable.
    pub(super) fn subject(&self) -> Option<Variable> {
        let is_sole = !self.is_volatile && self.variables.len() == 1;
        self.variables.first().copied().filter(|_| is_sole)
    }
}

/// Splits a guard at each `and`. A guard holds exactly when all of its parts do, because a fault in
/// a part counts as false. The parts can therefore be tested in any order, and at different times.
pub(super) fn conjuncts(guard: &Expr) -> Vec<&Expr> {
    match guard {
        Expr::And(parts) => parts.iter().flat_map(conjuncts).collect(),
        _ => vec![guard],
    }
}

/// Like [`conjuncts`], but it also splits `not (a or b)`, which is how `until` is spelled.
pub(super) fn requirements(guard: &Expr) -> Vec<Expr> {
    let split = |conjunct: &Expr| match conjunct {
        Expr::Not(inner) => match &**inner {
            Expr::Or(parts) => parts
                .iter()
                .flat_map(|part| requirements(&Expr::Not(part.clone().into())))
                .collect(),
            _ => vec![conjunct.clone()],
        },
        _ => vec![conjunct.clone()],
    };
    conjuncts(guard).into_iter().flat_map(split).collect()
}

/// The sites whose effects an expression reads.
pub(super) fn sites_read(expr: &Expr) -> BTreeSet<Site> {
    match expr {
        Expr::Effect(sites) => sites.iter().copied().collect(),
        _ => expr.operands().into_iter().flat_map(sites_read).collect(),
    }
}

/// A comparison in both directions: `a < b` and `b > a`.
pub(super) fn sides(conjunct: &Expr) -> Option<[(&Expr, CompareOp, &Expr); 2]> {
    let Expr::Compare(op, left, right) = conjunct else { return None };
    let mirrored = match op {
        CompareOp::Equal | CompareOp::NotEqual => *op,
        CompareOp::Less => CompareOp::Greater,
        CompareOp::LessOrEqual => CompareOp::GreaterOrEqual,
        CompareOp::Greater => CompareOp::Less,
        CompareOp::GreaterOrEqual => CompareOp::LessOrEqual,
    };
    Some([(left, *op, right), (right, mirrored, left)])
}

/// The field paths, such as `job.owner.name`, through which an expression reads the matched facts
/// and the firing's outcomes and effects.
pub(super) fn given_paths(expr: &Expr) -> Vec<&Expr> {
    paths_from(expr, &|root| matches!(root, Expr::Fact(_) | Expr::Outcome(_) | Expr::Effect(_)))
}

/// The longest chains of fields that begin at one of these roots.
pub(super) fn paths_from<'a>(expr: &'a Expr, is_wanted: &impl Fn(&Expr) -> bool) -> Vec<&'a Expr> {
    let mut root = expr;
    while let Expr::Field(inner, _) = root {
        root = inner;
    }
    if is_wanted(root) {
        return vec![expr];
    }
    root.operands().into_iter().flat_map(|operand| paths_from(operand, is_wanted)).collect()
}
