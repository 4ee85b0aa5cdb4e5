//! Expressions, paths and templates.

use super::{Name, Payload};
use crate::diagnostic::Span;
use whip_core::Text;
use whip_core::ir::{ArithmeticOp, CompareOp};
use whip_core::value::Value;

#[derive(Default)]
pub(crate) struct Prompt {
    pub parts: Vec<TemplatePart>,
    pub content_type: Option<Text>,
}

pub(crate) enum TemplatePart {
    Text(Text),
    Placeholder(Path),
}

pub(crate) struct Path {
    pub root: Name,
    pub fields: Vec<Name>,
}

impl Path {
    pub(crate) fn span(&self) -> Span {
        self.root.span.through(self.fields.last().unwrap_or(&self.root).span)
    }

    /// The whole path as one name, such as `agent.turn.failed`.
    pub(crate) fn dotted(&self) -> Name {
        let names: Vec<&str> =
            [&self.root].into_iter().chain(&self.fields).map(|name| &*name.text).collect();
        Name { text: names.join(".").into(), span: self.span() }
    }
}

pub(crate) struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    /// The levels of nesting inside it.
    pub height: usize,
}

pub(crate) enum ExprKind {
    Literal(Value),
    /// A string with at least one placeholder.
    Template(Vec<TemplatePart>),
    Path(Path),
    Array(Vec<Expr>),
    /// `{ … }`, or `Name { … }` for a variant or a class.
    Object(Option<Name>, Box<Payload>),
    Index(Box<Expr>, Box<Expr>),
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Arithmetic(ArithmeticOp, Box<Expr>, Box<Expr>),
    Compare(CompareOp, Box<Expr>, Box<Expr>),
    In {
        item: Box<Expr>,
        collection: Box<Expr>,
        negated: bool,
    },
    /// `exists x` is a call too. `count(Class)` is one until its name is resolved.
    Call(Name, Vec<Expr>),
    Query(Name, Box<Query>),
    /// `sum(value for Class where …)`.
    Aggregate(Name, Box<Expr>, Box<Query>),
}

impl Expr {
    /// The name, if that is the whole expression.
    pub(crate) fn lone_name(&self) -> Option<&Name> {
        match &self.kind {
            ExprKind::Path(path) if path.fields.is_empty() => Some(&path.root),
            _ => None,
        }
    }
}

pub(crate) struct Query {
    pub source: QuerySource,
    pub filter: Option<Expr>,
}

pub(crate) enum QuerySource {
    Class(Name),
    Effects(Name),
}
