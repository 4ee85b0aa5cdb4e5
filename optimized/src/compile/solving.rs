//! Solves a comparison such as `q.at - p.at < 4` for one row, so that an index can narrow the choice.
//!
//! The solved form may let through more rows than the comparison does, which is still tested.

use super::Compiler;
use super::analysis::sides;
use super::expression::{Kind, Variables};
use crate::store::{Code, Link, LinkOp, Variable};
use crate::value::compare::accepts;
use crate::value::{View, Word};
use std::cmp::Ordering;
use whip_core::ir::{ArithmeticOp, CompareOp, Expr};

/// Far more than the error of a few roundings, as a share of the operands.
const SLACK: f64 = 1e-12;

impl Compiler<'_> {
    pub(super) fn solved(
        &mut self,
        condition: &Expr,
        subject: Variable,
        variables: &mut Variables,
    ) -> Vec<Link> {
        let forms =
            sides(condition).into_iter().flatten().filter_map(|(sum, op, limit)| match sum {
                Expr::Arithmetic(ArithmeticOp::Add, a, b) => {
                    Some([(a, 1, b, 1), (b, 1, a, 1)].map(|it| (it, op, limit)))
                }
                Expr::Arithmetic(ArithmeticOp::Subtract, a, b) => {
                    Some([(a, 1, b, -1), (b, -1, a, 1)].map(|it| (it, op, limit)))
                }
                _ => None,
            });
        for ((own, own_sign, other, sign), op, limit) in forms.flatten() {
            let mut reads = [other, limit].into_iter().map(|it| variables.reads(it));
            if op == CompareOp::NotEqual
                || reads.any(|it| it.is_volatile || it.variables.contains(&subject))
            {
                continue;
            }
            let Some(key) = self.key(own, subject, variables) else { continue };
            let typed = [own, other, limit].map(|it| self.typed(it, variables));
            let kinds = typed.each_ref().map(|it| it.kind());
            if !kinds.iter().all(|kind| matches!(kind, Kind::Int | Kind::Float | Kind::Number)) {
                continue;
            }
            let [_, other, limit] = typed.map(|it| it.into_code());
            let is_exact = kinds == [Kind::Int; 3];
            let link = |op, side| {
                let terms = [(limit.clone(), own_sign), (other.clone(), -sign * own_sign)];
                Link {
                    key: key.clone(),
                    op: LinkOp::Compare(op),
                    probe: bound(terms, is_exact, side),
                }
            };
            if is_exact && op == CompareOp::Equal {
                return vec![link(op, 0.0)];
            }
            let may_be =
                |side: Ordering| accepts(op, if own_sign > 0 { side } else { side.reverse() });
            let upper = (!may_be(Ordering::Greater)).then(|| link(CompareOp::LessOrEqual, 1.0));
            let lower = (!may_be(Ordering::Less)).then(|| link(CompareOp::GreaterOrEqual, -1.0));
            return upper.into_iter().chain(lower).collect();
        }
        vec![]
    }
}

/// The sum of two signed terms. Unless it is exact, it errs to one side. It never overflows.
fn bound(terms: [(Code, i8); 2], is_exact: bool, side: f64) -> Code {
    Code::call(move |store| {
        let [left, right] = terms.each_ref().map(|(code, _)| code.run(store));
        if left == Word::FAULT || right == Word::FAULT {
            return Word::FAULT;
        }
        if is_exact
            && let (View::Int(left), View::Int(right)) =
                (store.pool.view(left), store.pool.view(right))
        {
            let sum = i128::from(left) * i128::from(terms[0].1)
                + i128::from(right) * i128::from(terms[1].1);
            return store.pool.int(sum.clamp(i64::MIN.into(), i64::MAX.into()) as i64);
        }
        let [left, right] = [left, right].map(|word| store.pool.magnitude(word));
        let sum = left * f64::from(terms[0].1) + right * f64::from(terms[1].1);
        let slack = side * (SLACK * left.abs() + SLACK * right.abs());
        store.pool.float((sum + slack).clamp(f64::MIN, f64::MAX))
    })
}
