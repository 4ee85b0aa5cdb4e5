//! Compiled expressions: fields are columns, and queries know their tallies and indexes.

use crate::history::Epoch;
use crate::value::word::Word;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{ArithmeticOp, BlockId, CompareOp, Field, Rounding, Site, Type};
use whip_core::value::Value;

/// A row that an expression can read: the patterns' facts, then the enclosing queries' rows.
pub(crate) type Variable = usize;

/// A position in the store's list of queries.
pub(crate) type QueryId = usize;

/// A position in the store's list of aggregates.
pub(crate) type AggregateId = usize;

/// A compiled expression. A variant with no comment means what it does in [`whip_core::ir::Expr`].
#[derive(Clone, Debug)]
// An explicit tag is quicker to match on than one that the compiler packs into the spare values of
// a `Value`.
#[repr(u8)]
pub(crate) enum Node {
    /// A constant, unless it is an array or object.
    Scalar(Word),
    Constant(Value),
    Cell {
        variable: Variable,
        column: usize,
    },
    /// A whole row, as an object.
    Row {
        variable: Variable,
        columns: Arc<[Field]>,
    },
    Outcome(BlockId),
    Effect(Box<[Site]>),
    Field(Box<Node>, Text),
    Index(Box<[Node; 2]>),
    Array(Vec<Node>),
    Object(Vec<(Text, Node)>),
    Template(Vec<Node>),
    Not(Box<Node>),
    And(Vec<Node>),
    Or(Vec<Node>),
    Arithmetic(ArithmeticOp, Box<[Node; 2]>),
    Round(Rounding, Box<Node>),
    Compare(CompareOp, Box<[Node; 2]>),
    In(Box<[Node; 2]>),
    Length(Box<Node>),
    Count(QueryId),
    /// `count > 0`, which can stop at the first row.
    Exists(QueryId),
    Aggregate(AggregateId),
    /// These two name the epoch whose agents and types they mean.
    Available(Box<Node>, Epoch),
    Fit(Box<Node>, Box<Type>, Epoch),
}

/// A comparison that an index can serve: one side reads only the candidate row, and the other is
/// known before that row is chosen.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    /// Reads only the row, as variable 0.
    pub key: Node,
    /// How `key` stands to `probe`. Never `NotEqual`.
    pub op: CompareOp,
    pub probe: Node,
    /// The variables that `probe` reads.
    pub needs: Vec<Variable>,
}

/// A text that two compiled things share only if they mean the same. It lets equal filters and keys
/// share one memory, tally or index.
pub(crate) fn signature(compiled: impl std::fmt::Debug) -> String {
    format!("{compiled:?}")
}
