//! Recognizes a body that only replaces one of its facts: `done x -> record` of the same class.

use super::{Body, Column, Guards, Statement};
use crate::node::Node;
use crate::store::RelationId;
use whip_core::ir::{BODY, Type};

pub(crate) struct Update {
    pub pattern: usize,
    pub relation: RelationId,
    /// The columns that are not copied from the old row.
    pub changes: Vec<(usize, Column)>,
    /// The copied columns that can have a payload.
    pub sized: Vec<usize>,
    /// What the size limit leaves for payloads.
    pub room: usize,
}

impl Update {
    pub(super) fn of(guards: &Guards, body: &Body) -> Option<Self> {
        let ([Statement::Consume(pattern), Statement::Record(record)]
        | [Statement::Record(record), Statement::Consume(pattern)]) =
            &body.blocks[BODY as usize].statements[..]
        else {
            return None;
        };
        let (pattern, relation) = (*pattern, record.relation);
        let columns =
            record.direct.as_ref().filter(|_| guards.patterns[pattern].relation == relation)?;
        let mut update =
            Self { pattern, relation, changes: vec![], sized: vec![], room: record.room };
        for (at, own) in columns.iter().enumerate() {
            match own.value {
                Node::Cell { variable, column }
                    if (variable, column) == (pattern, at) && own.is_proven =>
                {
                    if !matches!(own.ty, Type::Int | Type::Float | Type::Bool) {
                        update.sized.push(at);
                    }
                }
                Node::Cell { .. } | Node::Scalar(_) | Node::Arithmetic(..) => {
                    update.changes.push((at, own.clone()));
                }
                _ => return None,
            }
        }
        Some(update)
    }
}
