//! `sum`, `min` and `max` over a query.

use super::{Lowerer, Typed};
use crate::diagnostic::Code;
use crate::syntax::tree::{self, Name};
use crate::types::Type;
use whip_core::ir::{self, Expr, Fold};
use whip_core::time::Duration;
use whip_core::value::Value;

impl Lowerer<'_> {
    pub(super) fn aggregate(
        &mut self,
        name: &Name,
        written: &tree::Expr,
        query: &tree::Query,
    ) -> Typed {
        let extreme = match &*name.text {
            "sum" => None,
            "min" => Some(Fold::Min),
            "max" => Some(Fold::Max),
            _ => return self.refuse_call(name),
        };
        let Some((source, row)) = self.rows_of(name, &query.source) else {
            return Typed::reported();
        };
        self.scope.rows.push(row);
        let filter = query.filter.as_ref().map(|filter| self.condition(filter));
        // What the filter proves present is so in each row that is folded.
        let value = self.scoped(|this| {
            filter.iter().for_each(|filter| this.scope.assume(filter));
            this.expr(written)
        });
        self.scope.rows.pop();

        let each = value.ty.present();
        let (folded, takes) = match extreme {
            None => (zero_of(&each).map(|zero| (Fold::Sum(zero), each)), "numbers or durations"),
            Some(fold) => (
                is_ordered(&each).then(|| (fold, each.optional())),
                "numbers, strings, times or durations",
            ),
        };
        let Some((fold, ty)) = folded else {
            let message = format!("`{name}` does not apply to `{}`", value.ty);
            let suggestion = format!("give it {takes}");
            return self.report(Code::UnsupportedArgumentType, written.span, message, suggestion);
        };
        Typed::new(Expr::Aggregate(fold, ir::Query { source, filter }.into(), value.ir.into()), ty)
    }
}

fn zero_of(ty: &Type) -> Option<Value> {
    match ty {
        Type::Int | Type::Any => Some(Value::Int(0)),
        _ if ty.is_number() => Some(Value::Float(0.0)),
        Type::Duration => Duration::from_nanos(0).map(Value::from),
        _ => None,
    }
}

fn is_ordered(ty: &Type) -> bool {
    ty.is_number() || ty.is_text() || matches!(ty, Type::Time | Type::Duration)
}
