//! Expressions whose type comes from their parts: logic, arithmetic, arrays and indexing.

use super::scope::Context;
use super::{Lowerer, Typed, array};
use crate::diagnostic::{Code, Span};
use crate::syntax::tree::{self, ExprKind};
use crate::types::Type;
use whip_core::ir::{ArithmeticOp, Expr};

/// Joins conditions with `Expr::And` or `Expr::Or`, flattening those that are joined the same way.
pub(super) fn join(
    junction: fn(Vec<Expr>) -> Expr,
    conditions: impl IntoIterator<Item = Expr>,
) -> Expr {
    let kind = junction(Vec::new());
    let flatten = |condition| match (&kind, condition) {
        (Expr::And(_), Expr::And(operands)) | (Expr::Or(_), Expr::Or(operands)) => operands,
        (_, single) => vec![single],
    };
    junction(conditions.into_iter().flat_map(flatten).collect())
}

/// What to do about an operand of type `ty`: `otherwise`, unless the trouble is that it is
/// optional.
pub(super) fn advice(ty: &Type, otherwise: &'static str) -> &'static str {
    if ty.is_optional() {
        "compare an optional with `==`, or unwrap it with `case` and `Some v`"
    } else {
        otherwise
    }
}

impl Lowerer<'_> {
    pub(super) fn expr(&mut self, expr: &tree::Expr) -> Typed {
        let value = self.expr_by_kind(expr);
        self.note_value(&value.ir, expr.span);
        value
    }

    /// A guard discards nothing, so no warning needs the places of its values.
    pub(super) fn note_value(&mut self, value: &Expr, span: Span) {
        if self.scope.context == Context::Body {
            self.scope.noted.value(value, None, span);
        }
    }

    fn expr_by_kind(&mut self, expr: &tree::Expr) -> Typed {
        let truth = |ir| Typed::new(ir, Type::Bool);
        match &expr.kind {
            ExprKind::Literal(value) => Typed::literal(value.clone()),
            ExprKind::Template(parts) => Typed::new(self.template(parts), Type::String),
            ExprKind::Path(path) if path.fields.is_empty() => self.lone_name(&path.root),
            ExprKind::Path(path) => self.path(path),
            ExprKind::Array(items) => {
                let items = items.iter().map(|item| (self.comparand(item), item.span)).collect();
                self.array(items)
            }
            ExprKind::Object(..) => {
                let message = "nothing says what type this object has";
                let suggestion = "an object can only be a field's or a parameter's value; here, \
                                  use its fields one by one";
                self.report(Code::UntypedObjectLiteral, expr.span, message, suggestion)
            }
            ExprKind::Index(map, key) => self.index(map, key),
            ExprKind::Not(operand) => {
                truth(Expr::Not(self.boolean(operand, Code::NonBooleanOperand).into()))
            }
            ExprKind::And(operands) => truth(self.scoped(|this| {
                join(
                    Expr::And,
                    operands.iter().map(|operand| {
                        let operand = this.boolean(operand, Code::NonBooleanOperand);
                        this.scope.assume(&operand);
                        operand
                    }),
                )
            })),
            ExprKind::Or(operands) => truth(join(
                Expr::Or,
                operands.iter().map(|operand| self.boolean(operand, Code::NonBooleanOperand)),
            )),
            ExprKind::Arithmetic(op, left, right) => self.arithmetic(*op, left, right, expr.span),
            ExprKind::Compare(op, left, right) => {
                truth(self.comparison(*op, left, right, expr.span))
            }
            ExprKind::In { item, collection, negated } => {
                truth(self.membership(item, collection, *negated))
            }
            ExprKind::Call(function, arguments) => self.call(function, arguments, expr.span),
            ExprKind::Query(function, query) => {
                self.query(function, &query.source, query.filter.as_ref())
            }
            ExprKind::Aggregate(function, value, query) => self.aggregate(function, value, query),
        }
    }

    /// An expression in a place where symbols are at home, such as the right of `==`.
    pub(super) fn comparand(&mut self, expr: &tree::Expr) -> Typed {
        match expr.lone_name() {
            Some(name) => self.name_or_symbol(name),
            None => self.expr(expr),
        }
    }

    pub(super) fn condition(&mut self, expr: &tree::Expr) -> Expr {
        self.boolean(expr, Code::NonBooleanCondition)
    }

    fn boolean(&mut self, expr: &tree::Expr, code: Code) -> Expr {
        let Typed { ir, ty, .. } = self.expr(expr);
        if !ty.all(|member| *member == Type::Bool) {
            let suggestion = advice(&ty, "compare it with something, as in `x.n > 0`");
            self.report(code, expr.span, format!("expected a `bool`, found `{ty}`"), suggestion);
        }
        ir
    }

    fn arithmetic(
        &mut self,
        op: ArithmeticOp,
        left: &tree::Expr,
        right: &tree::Expr,
        span: Span,
    ) -> Typed {
        use ArithmeticOp::{Add, Divide, Multiply, Remainder, Subtract};
        let (left, right) = (self.expr(left), self.expr(right));
        let is_quantity = |ty: &Type| ty.is_number() || *ty == Type::Duration;
        let ty = match (&left.ty, op, &right.ty) {
            (Type::Int, Remainder, Type::Int) => Type::Int,
            (Type::Int | Type::Any, Remainder, Type::Int | Type::Any) => Type::Any,
            (left, Remainder, right) => {
                let culprit = if *left == Type::Int { right } else { left };
                let suggestion = advice(culprit, "make a float an int with `floor` or `round`");
                let message = format!("`%` takes two ints, and these are `{left}` and `{right}`");
                self.report(Code::NonNumericOperand, span, message, suggestion).ty
            }
            (Type::Any, _, other) | (other, _, Type::Any) if is_quantity(other) => Type::Any,
            (Type::Int, Add | Subtract | Multiply, Type::Int) => Type::Int,
            (left, _, right) if left.is_number() && right.is_number() => Type::Float,
            (Type::Duration, Add | Subtract, Type::Duration) => Type::Duration,
            (Type::Duration, Multiply, factor) | (factor, Multiply, Type::Duration)
                if factor.is_number() =>
            {
                Type::Duration
            }
            (left, _, right) => {
                let verb = match op {
                    Add => "added",
                    Subtract => "subtracted",
                    Multiply => "multiplied",
                    Divide | Remainder => "divided",
                };
                let culprit = if is_quantity(left) { right } else { left };
                let suggestion = match culprit {
                    Type::String => {
                        "strings have no arithmetic; join them in a template: \"{{ a }}{{ b }}\""
                    }
                    _ => advice(
                        culprit,
                        "arithmetic takes numbers; durations add, subtract and multiply \
                         by a number",
                    ),
                };
                let message = format!("`{left}` and `{right}` cannot be {verb}");
                self.report(Code::NonNumericOperand, span, message, suggestion).ty
            }
        };
        Typed::new(Expr::Arithmetic(op, left.ir.into(), right.ir.into()), ty)
    }

    /// Whether the items are of one type. Reports it if not.
    pub(super) fn check_unmixed(&mut self, items: &[(Typed, Span)]) -> bool {
        let mut present =
            items.iter().filter(|(item, _)| !matches!(item.ty, Type::Null | Type::Any));
        let Some((first, _)) = present.next() else { return true };
        let odd = present.find(|(item, _)| !self.declarations.comparable(&first.ty, &item.ty));
        if let Some((odd, span)) = odd {
            let message =
                format!("this item is `{}`, and an earlier one is `{}`", odd.ty, first.ty);
            self.report(Code::MixedArrayTypes, *span, message, "give all the items one type");
        }
        odd.is_none()
    }

    pub(super) fn array(&mut self, items: Vec<(Typed, Span)>) -> Typed {
        if !self.check_unmixed(&items) {
            return Typed::reported();
        }
        let (items, mut types): (Vec<_>, Vec<_>) =
            items.into_iter().map(|(item, _)| (item.ir, item.ty)).unzip();
        types.dedup();
        Typed::new(array(items), Type::Array(Type::union(types).into()))
    }

    fn index(&mut self, written_map: &tree::Expr, written_key: &tree::Expr) -> Typed {
        let (map, key) = (self.expr(written_map), self.comparand(written_key));
        let ty = match map.ty.present() {
            Type::Any => Type::Any,
            Type::Map(item) => Type::clone(&item),
            other => {
                let message = format!("`{other}` cannot be indexed");
                let suggestion =
                    "only a map has an index; test an array with `in`, and read a field with `.`";
                self.report(Code::NonMapIndex, written_map.span, message, suggestion);
                return Typed::new(Expr::Index(map.ir.into(), key.ir.into()), Type::Any);
            }
        };
        self.check_present(&map, written_map.span);
        self.check_key(&key.ty, written_key.span);
        Typed { ir: Expr::Index(map.ir.into(), key.ir.into()), ty, may_be_absent: true }
    }

    pub(super) fn check_key(&mut self, key: &Type, span: Span) {
        if !key.present().is_name() {
            let message = format!("the keys of a map are strings, and this is `{key}`");
            self.report(
                Code::NonStringMapKey,
                span,
                message,
                "use a string, such as \"{{ x.n }}\"",
            );
        }
    }
}
