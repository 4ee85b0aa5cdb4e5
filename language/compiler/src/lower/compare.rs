//! Comparisons and `in`.

use super::expr::{advice, join};
use super::{Lowerer, NULL, Typed, compare, constant, field};
use crate::diagnostic::{Code, Span};
use crate::syntax::tree::{self, ExprKind, Name};
use crate::types::{Closed, Type};
use std::collections::HashSet;
use whip_core::ir::{CompareOp, Expr};
use whip_core::value::Value;

fn constant_name(expr: &Expr) -> Option<&str> {
    constant(expr)?.as_str()
}

/// The enum of a value that may be an object, whose name is then in its `variant`.
fn with_payloads(ty: &Type) -> Option<&Closed> {
    ty.as_closed().filter(|closed| !closed.payloads.is_empty())
}

/// Whether it is a constant or a path, and so is cheap to have twice.
fn is_plain(expr: &Expr) -> bool {
    match expr {
        Expr::Field(inner, _) => is_plain(inner),
        Expr::Index(map, key) => is_plain(map) && is_plain(key),
        _ => expr.operands().is_empty() && expr.query().is_none(),
    }
}

/// Applies `test` to the name of an enum's value, whether the variant is bare or has fields.
fn test_name(value: Expr, test: impl Fn(Expr) -> Expr) -> Expr {
    let variant = field(value.clone(), "variant");
    let has_fields = compare(CompareOp::NotEqual, variant.clone(), NULL);
    join(Expr::Or, [test(value), join(Expr::And, [has_fields, test(variant)])])
}

impl Lowerer<'_> {
    pub(super) fn comparison(
        &mut self,
        op: CompareOp,
        left: &tree::Expr,
        right: &tree::Expr,
        span: Span,
    ) -> Expr {
        let is_equality = matches!(op, CompareOp::Equal | CompareOp::NotEqual);
        let (first, second) = if is_equality {
            self.equality_operands(left, right)
        } else {
            (self.expr(left), self.expr(right))
        };
        let wants_text = |side: &Typed| side.ty.is_text() || side.ty.as_closed().is_some();
        let (first, second) = match (wants_text(&first), wants_text(&second)) {
            (true, false) => (first, self.as_text(second)),
            (false, true) => (self.as_text(first), second),
            _ => (first, second),
        };
        let first = self.read_as(first, &second.ty, left.span);
        let second = self.read_as(second, &first.ty, right.span);
        if !is_equality {
            self.check_ordered(&first.ty, &second.ty, span);
            return compare(op, first.ir, second.ir);
        }
        self.check_equatable((&first, left.span), (&second, right.span));
        if op == CompareOp::Equal {
            self.check_overlap(&first.ty, &second.ty, span);
        }
        let by_name =
            equal_by_name(op, &first, &second).or_else(|| equal_by_name(op, &second, &first));
        by_name.unwrap_or_else(|| compare(op, first.ir, second.ir))
    }

    fn equality_operands(&mut self, left: &tree::Expr, right: &tree::Expr) -> (Typed, Typed) {
        let is_variant = |expr: &tree::Expr| matches!(expr.kind, ExprKind::Object(Some(_), _));
        let is_row_field =
            right.lone_name().is_some_and(|name| self.row_with(&name.text).is_some());
        // In a query, a name on the left is more likely a field.
        let is_symbol = self.scope.rows.is_empty() && self.as_symbol(left).is_some();
        if is_variant(left) || is_row_field || is_symbol && self.as_symbol(right).is_none() {
            let second = self.expr(right);
            (self.compared_with(left, &second.ty), second)
        } else {
            let first = self.expr(left);
            let second = self.compared_with(right, &first.ty);
            (first, second)
        }
    }

    /// An operand that takes its meaning from the other one, if it is a variant with fields.
    fn compared_with(&mut self, expr: &tree::Expr, other: &Type) -> Typed {
        match &expr.kind {
            ExprKind::Object(Some(_), _)
                if *other == Type::Any || with_payloads(other).is_some() =>
            {
                Typed::new(self.fit(expr, other), other.clone())
            }
            _ => match self.as_symbol(expr) {
                Some(name) => self.compared_symbol(name, other),
                None => self.comparand(expr),
            },
        }
    }

    fn as_symbol<'e>(&self, expr: &'e tree::Expr) -> Option<&'e Name> {
        expr.lone_name().filter(|name| !self.is_bound(&name.text) && !self.is_leak(&name.text))
    }

    /// Reads a string literal as a time or a duration if that is what it is compared with.
    fn read_as(&mut self, value: Typed, other: &Type, span: Span) -> Typed {
        match (constant_name(&value.ir), other.present()) {
            (Some(text), ty @ (Type::Time | Type::Duration)) => {
                Typed::new(self.fit_literal(&Value::string(text), &ty, span), ty)
            }
            _ => value,
        }
    }

    fn check_ordered(&mut self, left: &Type, right: &Type, span: Span) {
        let families: [fn(&Type) -> bool; 4] =
            [Type::is_number, Type::is_text, |ty| *ty == Type::Time, |ty| *ty == Type::Duration];
        if !families.into_iter().any(|family| left.all(family) && right.all(family)) {
            let culprit = if left.is_optional() { left } else { right };
            let suggestion =
                advice(culprit, "order two numbers, two strings, two times or two durations");
            let message = format!("`{left}` and `{right}` have no order");
            self.report(Code::UnorderableTypes, span, message, suggestion);
        }
    }

    fn check_equatable(
        &mut self,
        (left, left_span): (&Typed, Span),
        (right, right_span): (&Typed, Span),
    ) {
        if !self.declarations.comparable(&left.ty, &right.ty) {
            let message = format!("`{}` is never equal to `{}`", left.ty, right.ty);
            let suggestion = "compare values of one type";
            self.report(
                Code::IncomparableTypes,
                left_span.through(right_span),
                message,
                suggestion,
            );
        }
        self.check_member(right, &left.ty, right_span);
        self.check_member(left, &right.ty, left_span);
    }

    /// A constant that is compared with a closed set must be in it.
    fn check_member(&mut self, value: &Typed, set: &Type, span: Span) {
        if let (Some(text), Some(closed)) = (constant_name(&value.ir), set.as_closed())
            && !closed.names.contains(text)
        {
            let (name, message) =
                (Name { text: text.into(), span }, format!("`{set}` is never `{text}`"));
            self.diagnostics.unknown(Code::InvalidLiteral, &name, message, &closed.names, "");
        }
    }

    fn check_overlap(&mut self, left: &Type, right: &Type, span: Span) {
        if let (Some(first), Some(second)) = (left.as_closed(), right.as_closed())
            && !first.overlaps(second)
            && !(left.is_optional() && right.is_optional())
        {
            let message = format!("`{left}` and `{right}` have no value in common");
            self.report(
                Code::UnsatisfiableComparison,
                span,
                message,
                "compare with a value that can occur",
            );
        }
    }

    pub(super) fn membership(
        &mut self,
        written: &tree::Expr,
        collection: &tree::Expr,
        negated: bool,
    ) -> Expr {
        let span = written.span.through(collection.span);
        let mut item = self.expr(written);
        let collection = match &collection.kind {
            ExprKind::Array(candidates) => {
                self.candidates((&item, written.span), candidates, negated, span)
            }
            _ => {
                let checked = self.expr(collection);
                match checked.ty.present() {
                    Type::Any => {}
                    Type::Map(_) => self.check_key(&item.ty, written.span),
                    Type::Array(element) => {
                        item = self.read_as(item, &element, written.span);
                        let element = Typed::new(NULL, Type::clone(&element));
                        self.check_equatable((&item, written.span), (&element, collection.span));
                        if !negated {
                            self.check_overlap(&item.ty, &element.ty, span);
                        }
                    }
                    other => {
                        let message =
                            format!("`in` looks in an array or a map, and this is `{other}`");
                        self.report(
                            Code::NonCollectionMembership,
                            collection.span,
                            message,
                            "compare with `==` instead",
                        );
                    }
                }
                checked.ir
            }
        };
        let test =
            if with_payloads(&item.ty).is_some() && is_plain(&item.ir) && is_plain(&collection) {
                test_name(item.ir, |name| Expr::In(name.into(), collection.clone().into()))
            } else {
                Expr::In(item.ir.into(), collection.into())
            };
        if negated { Expr::Not(test.into()) } else { test }
    }

    /// The array that is written out on the right of `in`.
    fn candidates(
        &mut self,
        item: (&Typed, Span),
        written: &[tree::Expr],
        negated: bool,
        span: Span,
    ) -> Expr {
        let ty = &item.0.ty;
        let mut candidates = Vec::new();
        for candidate in written {
            let value = self.compared_with(candidate, ty);
            let value = self.read_as(value, ty, candidate.span);
            self.check_member(&value, ty, candidate.span);
            candidates.push((value, candidate.span));
        }
        if let Some(closed) = ty.as_closed() {
            let listed: HashSet<&str> =
                candidates.iter().filter_map(|(value, _)| constant_name(&value.ir)).collect();
            let lists_all =
                !ty.is_optional() && closed.names.iter().all(|name| listed.contains(&**name));
            let is_never_true = if negated { lists_all } else { written.is_empty() };
            if is_never_true {
                let message = format!("this is false for every value of `{ty}`");
                self.report(
                    Code::UnsatisfiableComparison,
                    span,
                    message,
                    "list some of the values, but not all",
                );
            }
        }
        let array = self.array(candidates);
        if let Type::Array(element) = &array.ty {
            self.check_equatable(item, (&Typed::new(NULL, Type::clone(element)), span));
        }
        array.ir
    }
}

/// Compares an enum that has variants with fields to a name, if that is what the operands are.
fn equal_by_name(op: CompareOp, value: &Typed, other: &Typed) -> Option<Expr> {
    let closed = with_payloads(&value.ty)?;
    if let Some(name) = constant_name(&other.ir) {
        let variant = || field(value.ir.clone(), "variant");
        return closed
            .payloads
            .contains_key(name)
            .then(|| compare(op, variant(), other.ir.clone()));
    }
    let is_name =
        other.ty != Type::Any && other.ty.present().is_name() && with_payloads(&other.ty).is_none();
    (is_name && is_plain(&value.ir) && is_plain(&other.ir)).then(|| {
        let equal =
            test_name(value.ir.clone(), |name| compare(CompareOp::Equal, name, other.ir.clone()));
        if op == CompareOp::Equal { equal } else { Expr::Not(equal.into()) }
    })
}
