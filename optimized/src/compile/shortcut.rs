//! Recognizes the bodies that need no draft: they only record scalars and consume facts.

use super::guards::Pattern;
use super::{Column, Record, Rule, Statement};
use crate::node::Node;
use crate::store::{RelationId, Route, World};
use crate::value::word::Word;
use whip_core::ir::{BODY, Type};

/// The most cells that a shortcut works out, so that they fit in an array.
pub(crate) const MOST_CELLS: usize = 8;

pub(crate) enum Shortcut {
    Update(Update),
    Plain(Plain),
    None,
}

/// `done x -> record` of the same class, and nothing else.
pub(crate) struct Update {
    pub pattern: usize,
    pub relation: RelationId,
    /// The columns that are not copied from the old row.
    pub changes: Vec<(usize, Column)>,
    /// A bit for each of the others.
    pub kept: u64,
    /// The copied columns that can have a payload.
    pub sized: Vec<usize>,
    /// What the size limit leaves for payloads.
    pub room: usize,
    pub arrival: Routes,
    /// The tallies that the old row leaves.
    pub departure: Route,
}

/// It consumes no fact of a class that it records, so no record can keep one.
#[derive(Default)]
pub(crate) struct Plain {
    pub records: Vec<NewRow>,
    pub consumes: Vec<OldRow>,
}

pub(crate) struct NewRow {
    pub relation: RelationId,
    pub columns: Vec<Column>,
    pub room: usize,
    pub arrival: Routes,
}

pub(crate) struct OldRow {
    pub pattern: usize,
    pub relation: RelationId,
    pub departure: Route,
}

/// Where a new row goes.
#[derive(Default)]
pub(crate) struct Routes {
    pub memories: Route,
    pub tallies: Route,
}

impl Shortcut {
    #[cold]
    pub(crate) fn of(rule: &Rule, world: &World) -> Self {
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
                Update::of(record, at, pattern, world).map(Self::Update)
            }
            _ => Plain::of(&records, &consumed, world).map(Self::Plain),
        };
        shortcut.unwrap_or(Self::None)
    }
}

impl Update {
    fn of(record: &Record, pattern: usize, old: &Pattern, world: &World) -> Option<Self> {
        let Record { relation, room, .. } = *record;
        // A row can only succeed a witness that is still there.
        if !world.switches.updates || world.relations[relation].has_witnesses {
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
        let mut arrival = Routes::of(relation, &known, world);
        let mut departure = world.to_tallies[relation].foresee(&old.constants, world);
        departure.cancel(&mut arrival.tallies, |tally| world.tallies[tally].reads_only(is_kept));
        // A mask of all ones would stand for the columns past it too.
        let is_short = changes.len() <= MOST_CELLS && kept != u64::MAX;
        is_short.then_some(Self {
            pattern,
            relation,
            changes,
            kept,
            sized,
            room,
            arrival,
            departure,
        })
    }
}

impl Plain {
    fn of(records: &[&Record], consumed: &[(usize, &Pattern)], world: &World) -> Option<Self> {
        let (mut plain, mut cells) = (Self::default(), 0);
        for record in records {
            let (relation, room, columns) = (record.relation, record.room, simple_columns(record)?);
            cells += columns.len().max(1);
            if cells > MOST_CELLS || consumed.iter().any(|(_, old)| old.relation == relation) {
                return None;
            }
            let arrival = Routes::of(relation, &constants(columns), world);
            plain.records.push(NewRow { relation, columns: columns.to_vec(), room, arrival });
        }
        for &(pattern, Pattern { relation, constants, .. }) in consumed {
            let departure = world.to_tallies[*relation].foresee(constants, world);
            plain.consumes.push(OldRow { pattern, relation: *relation, departure });
        }
        world.switches.plain_bodies.then_some(plain)
    }
}

impl Routes {
    fn of(relation: RelationId, known: &[(usize, Word)], world: &World) -> Self {
        let [memories, tallies] =
            [&world.to_memories, &world.to_tallies].map(|all| all[relation].foresee(known, world));
        Self { memories, tallies }
    }
}

/// `None` unless each of them may have a word by the short way.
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

/// Columns past the width of the mask have none.
fn bit(column: usize) -> u64 {
    1u64.unbounded_shl(column.min(64) as u32)
}
