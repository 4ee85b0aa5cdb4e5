//! `count`, `exists` and `empty`, over a value or a query, and `floor` and `round`.

use super::expr::advice;
use super::scope::Context;
use super::{Lowerer, NULL, Typed, compare};
use crate::declare::builtin;
use crate::diagnostic::{Code, Span};
use crate::syntax::tree::{self, Name, QuerySource};
use crate::types::Type;
use whip_core::Text;
use whip_core::ir::{self, CompareOp, Expr, Rounding};
use whip_core::value::Value;

#[derive(Clone, Copy)]
enum Function {
    Count,
    Exists,
    Empty,
}

impl Function {
    /// The function's result, given how many things there are.
    fn of_size(self, size: Expr) -> Typed {
        let op = match self {
            Self::Count => return Typed::new(size, Type::Int),
            Self::Exists => CompareOp::Greater,
            Self::Empty => CompareOp::Equal,
        };
        Typed::new(compare(op, size, Expr::Constant(Value::Int(0))), Type::Bool)
    }
}

/// An effect's kind as the IR spells it.
pub(super) fn effect_kind(written: &Text) -> Text {
    written.strip_prefix("queue.").map_or(written.clone(), |verb| format!("tracker.{verb}").into())
}

impl Lowerer<'_> {
    fn function(&mut self, name: &Name) -> Option<Function> {
        match &*name.text {
            "count" => return Some(Function::Count),
            "exists" => return Some(Function::Exists),
            "empty" => return Some(Function::Empty),
            _ => {}
        }
        self.refuse_call(name);
        None
    }

    /// Reports a function that does not exist, or is not called in its own form.
    pub(super) fn refuse_call(&mut self, name: &Name) -> Typed {
        let form = match &*name.text {
            "count" | "exists" | "empty" => "Class where …",
            "sum" | "min" | "max" => "field for Class where …",
            "floor" | "round" => "number",
            _ => {
                let message = format!("there is no function `{name}`");
                let known = ["count", "exists", "empty", "sum", "min", "max", "floor", "round"];
                self.diagnostics.unknown(Code::UnsupportedFunction, name, message, known, "");
                return Typed::reported();
            }
        };
        let message = format!("`{name}` does not take these arguments");
        self.report(
            Code::UnsupportedArgumentType,
            name.span,
            message,
            format!("write `{name}({form})`"),
        )
    }

    pub(super) fn call(&mut self, name: &Name, arguments: &[tree::Expr], span: Span) -> Typed {
        match (&*name.text, arguments) {
            ("floor", [number]) => return self.round(name, Rounding::Floor, number),
            ("round", [number]) => return self.round(name, Rounding::Nearest, number),
            _ => {}
        }
        let Some(function) = self.function(name) else { return Typed::reported() };
        let [argument] = arguments else {
            let message = format!("`{name}` takes one argument, and is given {}", arguments.len());
            let suggestion = format!("write `{name}(value)` or `{name}(Class where …)`");
            return self.report(Code::ArityMismatch, span, message, suggestion);
        };
        if let Some(class) = argument.lone_name().filter(|name| self.names_a_class(name)) {
            return self.query(name, &QuerySource::Class(class.clone()), None);
        }
        if let tree::ExprKind::Path(path) = &argument.kind
            && !self.is_bound(&path.root.text)
            && self.declarations.is_admitted(&path.dotted().text)
        {
            return self.query(name, &QuerySource::Class(path.dotted()), None);
        }
        let value = self.expr(argument);
        let Typed { ir, ty, may_be_absent } = self.as_text(value);
        let is_collection = |ty: &Type| matches!(ty, Type::Array(_) | Type::Map(_));
        let has_length = |ty: &Type| is_collection(ty) || matches!(ty, Type::Null) || ty.is_text();
        let (is_allowed, takes) = match function {
            Function::Count => (ty.all(is_collection), "an array or a map"),
            Function::Empty => {
                (ty.all(has_length), "a string, an array, a map, or an optional of those")
            }
            Function::Exists => (
                may_be_absent || ty.is_optional() || ty.all(has_length),
                "a value that can be absent",
            ),
        };
        if !is_allowed {
            let suggestion = format!("give it {takes}, or a query");
            self.report(
                Code::UnsupportedArgumentType,
                argument.span,
                format!("`{name}` does not apply to `{ty}`"),
                suggestion,
            );
        }
        match function {
            Function::Exists => Typed::new(compare(CompareOp::NotEqual, ir, NULL), Type::Bool),
            _ => function.of_size(Expr::Length(ir.into())),
        }
    }

    /// Whether a lone argument is meant as a class, even if there is no such class.
    fn names_a_class(&self, name: &Name) -> bool {
        let looks_like_one =
            self.declarations.is_class(&name.text) || name.text.starts_with(char::is_uppercase);
        looks_like_one && !self.is_bound(&name.text)
    }

    pub(super) fn query(
        &mut self,
        name: &Name,
        source: &QuerySource,
        filter: Option<&tree::Expr>,
    ) -> Typed {
        let Some(function) = self.function(name) else { return Typed::reported() };
        let Some((source, row)) = self.rows_of(name, source) else { return Typed::reported() };
        self.scope.rows.push(row);
        let filter = filter.map(|filter| self.condition(filter));
        self.scope.rows.pop();
        function.of_size(Expr::Count(ir::Query { source, filter }.into()))
    }

    /// What a query reads, and the type of its rows.
    pub(super) fn rows_of(
        &mut self,
        name: &Name,
        source: &QuerySource,
    ) -> Option<(ir::Source, Type)> {
        if self.scope.context == Context::TableRow {
            let message = "the rows of a table are constants, and cannot hold a query";
            let suggestion = "record this fact in a rule instead";
            self.report(Code::InvalidLiteral, name.span, message, suggestion);
            return None;
        }
        Some(match source {
            QuerySource::Effects(kind) => {
                (ir::Source::Effects(effect_kind(&kind.text)), builtin::object(builtin::EFFECT_ROW))
            }
            QuerySource::Class(class)
                if self.declarations.is_admitted(&class.text)
                    || self.declarations.check_class(class, self.diagnostics) =>
            {
                (ir::Source::Facts(class.text.clone()), Type::Object(class.text.clone()))
            }
            QuerySource::Class(_) => return None,
        })
    }

    fn round(&mut self, name: &Name, rounding: Rounding, number: &tree::Expr) -> Typed {
        let Typed { ir, ty, .. } = self.expr(number);
        if !ty.all(Type::is_number) {
            let message = format!("`{name}` does not apply to `{ty}`");
            let suggestion = advice(&ty, "give it a number");
            self.report(Code::UnsupportedArgumentType, number.span, message, suggestion);
        }
        Typed::new(Expr::Round(rounding, ir.into()), Type::Int)
    }
}
