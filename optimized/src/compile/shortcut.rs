//! Recognizes the bodies that need no draft: they only record scalars and consume facts.

use super::guards::Pattern;
use super::{Record, Rule, Statement};
use crate::node::Node;
use crate::store::{Column, MAX_CELLS, RelationId, Route, Routes, Store, Update};
use crate::value::word::Word;
use whip_core::ir::{BODY, Type};

pub(crate) enum Shortcut {
    Update(Update),
    Plain(Plain),
    None,
}

/// A body that only records scalars and consumes facts of other classes. Since it never records a
/// class that it consumes, `keep` cannot apply.
#[derive(Default)]
pub(crate) struct Plain {
    pub records: Vec<NewRow>,
    pub consumes: Vec<OldRow>,
}

pub(crate) struct NewRow {
    pub relation: RelationId,
    pub columns: Vec<Column>,
    pub bytes_left: usize,
    pub arrival: Routes,
}

pub(crate) struct OldRow {
    pub pattern: usize,
    pub relation: RelationId,
    pub departure: Route,
}

impl Shortcut {
    #[cold]
    pub(crate) fn of(rule: &Rule, store: &Store) -> Self {
        let (mut records, mut consumed) = (vec![], vec![]);
        for statement in &rule.body.blocks[BODY as usize].statements {
            match statement {
                Statement::Record(record) => records.push(record),
                Statement::Consume(at) => consumed.push((*at, &rule.guards.patterns[*at])),
                _ => return Self::None,
            }
        }
        let shortcut = match (&*records, &*consumed) {
            ([record], &[(at, pattern)]) if record.relation == pattern.relation => {
                Update::of(record, at, pattern, store).map(Self::Update)
            }
            _ => Plain::of(&records, &consumed, store).map(Self::Plain),
        };
        shortcut.unwrap_or(Self::None)
    }
}

impl Update {
    fn of(record: &Record, pattern: usize, old: &Pattern, store: &Store) -> Option<Self> {
        let Record { relation, bytes_left, .. } = *record;
        // A new row can take over from a witness only while both are live, which an update in place
        // does not allow.
        if !store.switches.updates || store.relations[relation].has_witnesses {
            return None;
        }
        let (mut changes, mut kept, mut sized) = (vec![], 0, vec![]);
        for (at, own) in simple_columns(record)?.iter().enumerate() {
            let is_copy = matches!(own.value,
                Node::Cell { variable, column } if (variable, column) == (pattern, at));
            if !is_copy || !own.is_proven {
                changes.push((at, own.clone()));
                continue;
            }
            kept |= bit(at);
            if !matches!(own.ty, Type::Int | Type::Float | Type::Bool) {
                sized.push(at);
            }
        }
        let is_kept = |column| kept & bit(column) != 0;
        let mut known = constants(record.direct.as_ref()?);
        known.extend(old.constants.iter().filter(|(column, _)| is_kept(*column)));
        let mut arrival = Routes::of(relation, &known, store);
        let mut departure = store.to_tallies[relation].route_for(&old.constants, store);
        departure.cancel(&mut arrival.tallies, |tally| store.tallies[tally].reads_only(is_kept));
        // A mask of all ones means the whole row, which would wrongly include any columns past the
        // 64th.
        let is_short = changes.len() <= MAX_CELLS && kept != u64::MAX;
        is_short.then_some(Self {
            pattern,
            relation,
            changes,
            kept,
            sized,
            bytes_left,
            arrival,
            departure,
        })
    }
}

impl Plain {
    fn of(records: &[&Record], consumed: &[(usize, &Pattern)], store: &Store) -> Option<Self> {
        let (mut plain, mut cells) = (Self::default(), 0);
        for record in records {
            let (relation, bytes_left, columns) =
                (record.relation, record.bytes_left, simple_columns(record)?);
            cells += columns.len().max(1);
            if cells > MAX_CELLS || consumed.iter().any(|(_, old)| old.relation == relation) {
                return None;
            }
            let arrival = Routes::of(relation, &constants(columns), store);
            plain.records.push(NewRow { relation, columns: columns.to_vec(), bytes_left, arrival });
        }
        for &(pattern, Pattern { relation, constants, .. }) in consumed {
            let departure = store.to_tallies[*relation].route_for(constants, store);
            plain.consumes.push(OldRow { pattern, relation: *relation, departure });
        }
        store.switches.plain_bodies.then_some(plain)
    }
}

/// The record's columns, if the fast path can evaluate all of them.
fn simple_columns(record: &Record) -> Option<&[Column]> {
    let is_simple = |column: &Column| {
        matches!(column.value, Node::Cell { .. } | Node::Scalar(_) | Node::Arithmetic(..))
    };
    record.direct.as_deref().filter(|columns| columns.iter().all(is_simple))
}

fn constants(columns: &[Column]) -> Vec<(usize, Word)> {
    let constant = |(at, column): (usize, &Column)| match column.value {
        Node::Scalar(word) => Some((at, word)),
        _ => None,
    };
    columns.iter().enumerate().filter_map(constant).collect()
}

/// The column's bit in a mask. Columns past the 64th have none.
fn bit(column: usize) -> u64 {
    1u64.unbounded_shl(column.min(64) as u32)
}
