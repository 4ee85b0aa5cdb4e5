//! What the compiler knows and the IR leaves out. It is never stored, and no kernel sees it.

use super::{Expr, Program};
use crate::Text;
use std::sync::Arc;

/// One workflow of a bundle. Its program lists no children.
#[derive(Clone, Debug)]
pub struct Workflow {
    pub program: Program,
    pub notes: Notes,
}

#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// In the order of the program's rules.
    pub rules: Vec<RuleNotes>,
    pub trackers: Vec<Text>,
}

#[derive(Clone, Debug, Default)]
pub struct RuleNotes {
    pub name: Place,
    pub patterns: Vec<Place>,
    /// One for each statement that holds no other, in source order. A table has none.
    pub statements: Vec<StatementNotes>,
}

#[derive(Clone, Debug, Default)]
pub struct StatementNotes {
    pub place: Place,
    /// The fields of each `redact` that it reads, used or not, and of each `from` copy.
    pub projections: Vec<Arc<[Expr]>>,
}

/// Offsets that only the bundle can turn into a file and a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub start: usize,
    pub end: usize,
}
