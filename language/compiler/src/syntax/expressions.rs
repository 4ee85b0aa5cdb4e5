//! Builds the tree of an expression, giving the operators their precedence.

use super::parser::{Built, Node, Rule};
use super::template::prompt;
use super::tree::{Expr, ExprKind, Payload, Query, QuerySource, TemplatePart};
use crate::diagnostic::{Code, Diagnostic, Span};
use std::iter::Peekable;
use whip_core::ir::{ArithmeticOp, CompareOp};
use whip_core::limits::NESTING;
use whip_core::time::{Duration, NANOS_PER_SECOND};
use whip_core::value::Value;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Or,
    And,
    Comparison,
    Sum,
    Product,
    Unary,
}

#[derive(Clone, Copy)]
enum Operator {
    Or,
    And,
    Compare(CompareOp),
    In { negated: bool },
    Arithmetic(ArithmeticOp),
}

impl Operator {
    fn of(node: &Node) -> Self {
        match node.text() {
            "or" | "||" => Self::Or,
            "and" | "&&" => Self::And,
            "==" => Self::Compare(CompareOp::Equal),
            "!=" => Self::Compare(CompareOp::NotEqual),
            "<" => Self::Compare(CompareOp::Less),
            "<=" => Self::Compare(CompareOp::LessOrEqual),
            ">" => Self::Compare(CompareOp::Greater),
            ">=" => Self::Compare(CompareOp::GreaterOrEqual),
            "+" => Self::Arithmetic(ArithmeticOp::Add),
            "-" => Self::Arithmetic(ArithmeticOp::Subtract),
            "*" => Self::Arithmetic(ArithmeticOp::Multiply),
            "/" => Self::Arithmetic(ArithmeticOp::Divide),
            "%" => Self::Arithmetic(ArithmeticOp::Remainder),
            membership => Self::In { negated: membership != "in" },
        }
    }

    /// Its own precedence, and the least that its right operand may have.
    fn precedences(self) -> (Precedence, Precedence) {
        match self {
            Self::Or => (Precedence::Or, Precedence::And),
            Self::And => (Precedence::And, Precedence::Comparison),
            Self::Compare(_) | Self::In { .. } => (Precedence::Comparison, Precedence::Sum),
            Self::Arithmetic(ArithmeticOp::Add | ArithmeticOp::Subtract) => {
                (Precedence::Sum, Precedence::Product)
            }
            Self::Arithmetic(_) => (Precedence::Product, Precedence::Unary),
        }
    }

    fn apply(self, left: Expr, right: Expr) -> Built<Expr> {
        let span = left.span.through(right.span);
        let kind = match (self, left.kind) {
            // A chain of `and` or of `or` stays one level, however long.
            (Self::Or, ExprKind::Or(mut operands)) | (Self::And, ExprKind::And(mut operands)) => {
                let inner_height = right.height.max(left.height - 1);
                operands.push(right);
                let is_or = matches!(self, Self::Or);
                let kind = if is_or { ExprKind::Or(operands) } else { ExprKind::And(operands) };
                return nest(kind, span, inner_height);
            }
            (_, kind) => kind,
        };
        let inner_height = left.height.max(right.height);
        let left = Expr { kind, ..left };
        let kind = match self {
            Self::Or => ExprKind::Or(vec![left, right]),
            Self::And => ExprKind::And(vec![left, right]),
            Self::Compare(op) => ExprKind::Compare(op, left.into(), right.into()),
            Self::Arithmetic(op) => ExprKind::Arithmetic(op, left.into(), right.into()),
            Self::In { negated } => {
                ExprKind::In { item: left.into(), collection: right.into(), negated }
            }
        };
        nest(kind, span, inner_height)
    }
}

/// `depth` counts the brackets and prefixes around the expression.
pub(super) fn expr(node: &Node, depth: usize) -> Built<Expr> {
    binary(&mut node.children().peekable(), Precedence::Or, depth)
}

/// The expression after a `where` directly inside `node`.
pub(super) fn guard(node: &Node, depth: usize) -> Built<Option<Expr>> {
    node.find(Rule::guard)
        .or_else(|| node.find(Rule::head_guard))
        .map(|guard| expr(&guard.last(), depth))
        .transpose()
}

fn binary<'s>(
    parts: &mut Peekable<impl Iterator<Item = Node<'s>>>,
    least: Precedence,
    depth: usize,
) -> Built<Expr> {
    let mut left = unary(parts, depth)?;
    while let Some(infix) = parts.next_if(|infix| Operator::of(infix).precedences().0 >= least) {
        let operator = Operator::of(&infix);
        left = operator.apply(left, binary(parts, operator.precedences().1, depth)?)?;
    }
    Ok(left)
}

fn unary<'s>(parts: &mut Peekable<impl Iterator<Item = Node<'s>>>, depth: usize) -> Built<Expr> {
    let first = parts.next().expect("the grammar requires an operand");
    if depth > NESTING {
        let span = Span::new(first.span().start, first.text().trim_end().len());
        return Err(Diagnostic::too_deep("expressions", span));
    }
    if first.rule() == Rule::prefix {
        let covers = if first.text() == "not" { Precedence::Comparison } else { Precedence::Unary };
        let operand = binary(parts, covers, depth + 1)?;
        let (span, height) = (first.span().through(operand.span), operand.height);
        let kind = match first.text() {
            "exists" => ExprKind::Call(first.to_name(), vec![operand]),
            _ => ExprKind::Not(operand.into()),
        };
        return nest(kind, span, height);
    }
    let mut operand = atom(&first, depth)?;
    while let Some(index) = parts.next_if(|next| next.rule() == Rule::index) {
        let key = expr(&index.first(), depth + 1)?;
        let (span, height) = (operand.span.through(index.span()), operand.height.max(key.height));
        operand = nest(ExprKind::Index(operand.into(), key.into()), span, height)?;
    }
    Ok(operand)
}

pub(super) fn atom(node: &Node, depth: usize) -> Built<Expr> {
    let (span, text) = (node.span(), node.text());
    let leaf = |kind, span| Ok(Expr { kind, span, height: 0 });
    let number = |value: Option<Value>, range: &str| match value {
        Some(value) => leaf(ExprKind::Literal(value), span),
        None => Err(Diagnostic::new(Code::InvalidLiteral, span, "this number is too large", range)),
    };
    let inner = || -> Built<Vec<Expr>> {
        node.all(Rule::expr).map(|inner| expr(&inner, depth + 1)).collect()
    };
    match node.rule() {
        Rule::int => number(text.parse().ok().map(Value::Int), "an int has 64 bits"),
        Rule::float => {
            let finite = text.parse().ok().filter(|float: &f64| float.is_finite());
            number(finite.map(Value::Float), "a float is a finite double")
        }
        Rule::duration => {
            number(duration(text).map(Value::from), "a duration is under 19,000 years")
        }
        Rule::string => {
            let parts = prompt(node).parts;
            match parts.as_slice() {
                [TemplatePart::Text(text)] => {
                    leaf(ExprKind::Literal(Value::String(text.clone())), span)
                }
                _ => leaf(ExprKind::Template(parts), span),
            }
        }
        Rule::path => {
            let path = node.to_path();
            let span = path.span();
            match (&*path.root.text, path.fields.len()) {
                ("true", 0) => leaf(ExprKind::Literal(Value::Bool(true)), span),
                ("false", 0) => leaf(ExprKind::Literal(Value::Bool(false)), span),
                ("null", 0) => leaf(ExprKind::Literal(Value::Null), span),
                (_, 0) => leaf(ExprKind::Path(path), span),
                (_, fields) => nest(ExprKind::Path(path), span, fields - 1),
            }
        }
        Rule::group => Ok(Expr { span, ..expr(&node.first(), depth + 1)? }),
        Rule::array => {
            let items = inner()?;
            let height = tallest(&items);
            nest(ExprKind::Array(items), span, height)
        }
        Rule::object => object(node, depth),
        _ => match node.find(Rule::query).or_else(|| node.find(Rule::over)) {
            Some(written) if written.rule() == Rule::over => {
                let (value, query) = (inner()?.remove(0), query(&written, depth)?);
                let height = tallest(query.filter.iter().chain([&value]));
                nest(ExprKind::Aggregate(node.name(), value.into(), query.into()), span, height)
            }
            Some(written) => {
                let query = query(&written, depth)?;
                let height = tallest(&query.filter);
                nest(ExprKind::Query(node.name(), query.into()), span, height)
            }
            None => {
                let arguments = inner()?;
                let height = tallest(&arguments);
                nest(ExprKind::Call(node.name(), arguments), span, height)
            }
        },
    }
}

fn object(node: &Node, depth: usize) -> Built<Expr> {
    let member =
        |member: Node| Ok((member.first().to_name(), Some(expr(&member.last(), depth + 1)?)));
    let fields = node.all(Rule::member).map(member).collect::<Built<Vec<_>>>()?;
    let height = tallest(fields.iter().flat_map(|(_, value)| value));
    let payload = Payload { from: None, fields, span: node.span() };
    let name = node.find(Rule::name).map(|name| name.to_name());
    nest(ExprKind::Object(name, payload.into()), node.span(), height)
}

fn query(node: &Node, depth: usize) -> Built<Query> {
    let name = node.one(Rule::path).to_name();
    let source = match node.find(Rule::kw_effect) {
        Some(_) => QuerySource::Effects(name),
        None => QuerySource::Class(name),
    };
    Ok(Query { source, filter: guard(node, depth + 1)? })
}

fn tallest<'e>(operands: impl IntoIterator<Item = &'e Expr>) -> usize {
    operands.into_iter().map(|operand| operand.height).max().unwrap_or(0)
}

/// An expression around operands of at most `inner_height`.
fn nest(kind: ExprKind, span: Span, inner_height: usize) -> Built<Expr> {
    if inner_height >= NESTING {
        return Err(Diagnostic::too_deep("expressions", span));
    }
    Ok(Expr { kind, span, height: inner_height + 1 })
}

/// Reads digits and a unit, such as `90m`.
pub(super) fn duration(text: &str) -> Option<Duration> {
    let (count, unit) = text.split_at(text.len() - 1);
    let seconds = match unit {
        "s" => 1,
        "m" => 60,
        "h" => 60 * 60,
        "d" => 24 * 60 * 60,
        _ => return None,
    };
    Duration::from_nanos(count.parse::<i128>().ok()?.checked_mul(seconds * NANOS_PER_SECOND)?)
}
