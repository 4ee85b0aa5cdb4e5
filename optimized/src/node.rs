//! Compiled expressions: fields are columns, and queries know their tallies and indexes.

use crate::history::Epoch;
use crate::store::{Lookup, TallyId};
use crate::value::word::Word;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{ArithmeticOp, BlockId, CompareOp, Field, Site, Type};
use whip_core::value::Value;

/// A row that an expression can read: the patterns' facts, then the enclosing queries' rows.
pub(crate) type Variable = usize;

/// The other variants are those of [`whip_core::ir::Expr`].
#[derive(Clone, Debug)]
// A tag of its own is quicker to match on than one that is folded into a `Value`.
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
    Compare(CompareOp, Box<[Node; 2]>),
    In(Box<[Node; 2]>),
    Length(Box<Node>),
    Count(Box<Query>),
    /// `count > 0`, which can stop at the first row.
    Exists(Box<Query>),
    /// These two name the epoch whose agents and types they mean.
    Available(Box<Node>, Epoch),
    Fit(Box<Node>, Box<Type>, Epoch),
}

#[derive(Clone, Debug)]
pub(crate) struct Query {
    pub tally: TallyId,
    /// What the tally's keys must equal.
    pub key: Vec<Node>,
    /// Set when the filter says more than the tally knows. The tally then only tells of changes.
    pub scan: Option<Scan>,
}

#[derive(Clone, Debug)]
pub(crate) struct Scan {
    pub lookup: Lookup,
    pub tests: Vec<Node>,
}

/// A comparison between something of one row and something known before that row is chosen.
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

/// A text that two compiled things share only if they mean the same, so that one can serve for both.
pub(crate) fn signature(compiled: impl std::fmt::Debug) -> String {
    format!("{compiled:?}")
}
