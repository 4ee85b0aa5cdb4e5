//! Expressions. Every name is resolved to a position, so a kernel keeps no environment of names.

use super::{BlockId, Site, Type};
use crate::Text;
use crate::value::Value;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Expr {
    Constant(Value),
    /// The value of the fact that the rule's nth pattern matched.
    Fact(usize),
    /// What the start gave the input of this name. One of a class type is a fact instead.
    Input(Text),
    /// The row that an enclosing query is looking at; the outermost query is 0.
    Row(usize),
    /// The outcome that an await saw, which must have run by now: `{tag, status, summary, value}`.
    Outcome(BlockId),
    /// The firing's effect from the first of these sites that it has requested, as it stands now.
    Effect(Vec<Site>),
    /// A field of an object. Null if it is absent, or if the value is no object.
    Field(Box<Expr>, Text),
    /// `map[key]`.
    Index(Box<Expr>, Box<Expr>),
    Array(Vec<Expr>),
    Object(Vec<(Text, Expr)>),
    /// The parts' texts, joined.
    Template(Vec<Expr>),
    Not(Box<Expr>),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    Arithmetic(ArithmeticOp, Box<Expr>, Box<Expr>),
    /// A number, made an int.
    Round(Rounding, Box<Expr>),
    Compare(CompareOp, Box<Expr>, Box<Expr>),
    /// `item in collection`.
    In(Box<Expr>, Box<Expr>),
    /// The items of an array or map, the code points of a string, or 0 for null.
    Length(Box<Expr>),
    /// The rows that a query matches. `exists` is `count > 0`, and `empty` is `count == 0`.
    Count(Box<Query>),
    /// Folds a value of each fact that a query matches, oldest first. The value reads the fact as
    /// the filter does.
    Aggregate(Fold, Box<Query>, Box<Expr>),
    /// Whether the agent of that name has fewer unsettled turns than its capacity.
    Available(Box<Expr>),
    /// The value, validated against a type.
    Fit(Box<Expr>, Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArithmeticOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Of two ints, with the sign of the divisor.
    Remainder,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rounding {
    Floor,
    /// Halves go away from zero.
    Nearest,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fold {
    /// Holds the sum of no values, which is the zero of their type.
    Sum(Value),
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CompareOp {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub source: Source,
    pub filter: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The live facts of this name.
    Facts(Text),
    /// The instance's effects of this kind, as rows `{kind, status, target, profile}`.
    Effects(Text),
}

impl Expr {
    /// The query, if this is a count or an aggregate. Its operands then have one more row in scope.
    pub fn query(&self) -> Option<&Query> {
        match self {
            Self::Count(query) | Self::Aggregate(_, query, _) => Some(query),
            _ => None,
        }
    }

    /// The expressions directly inside this one, a query's filter among them.
    pub fn operands(&self) -> Vec<&Expr> {
        match self {
            Self::Constant(_)
            | Self::Fact(_)
            | Self::Input(_)
            | Self::Row(_)
            | Self::Outcome(_)
            | Self::Effect(_) => vec![],
            Self::Field(inner, _)
            | Self::Not(inner)
            | Self::Round(_, inner)
            | Self::Length(inner)
            | Self::Available(inner)
            | Self::Fit(inner, _) => vec![inner],
            Self::Index(left, right)
            | Self::Arithmetic(_, left, right)
            | Self::Compare(_, left, right)
            | Self::In(left, right) => vec![left, right],
            Self::Array(parts) | Self::Template(parts) | Self::And(parts) | Self::Or(parts) => {
                parts.iter().collect()
            }
            Self::Object(fields) => fields.iter().map(|(_, value)| value).collect(),
            Self::Count(query) => query.filter.iter().collect(),
            Self::Aggregate(_, query, value) => query.filter.iter().chain([&**value]).collect(),
        }
    }
}
