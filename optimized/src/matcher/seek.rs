//! A resumable walk, oldest first, over the tuples that agree with some pinned facts.

use super::fired::Fired;
use super::gates::GateId;
use super::plan::{Plan, PlanId};
use crate::compile::Guards;
use crate::evaluate::{Rows, Scope};
use crate::store::{Place, World};
use smallvec::SmallVec;
use std::cmp::Ordering;

/// A place for each pattern.
pub(crate) type Tuple = SmallVec<[Place; 3]>;

pub(super) struct Seek {
    /// The pinned facts, and how far the walk has come. No tuple that is left is older than this.
    pub cursor: Tuple,
    pub plan: PlanId,
    /// The gate that let this seek out, and will let out another once this one has had its turn.
    pub scout_of: Option<GateId>,
    /// Whether it last stopped at a ready tuple that had to wait for an older one.
    pub was_outrun: bool,
}

pub(super) enum Stop {
    /// The cursor is a ready tuple.
    Ready,
    /// The facts of the first `depth` steps fail a test that they may pass later.
    Blocked {
        depth: usize,
        test: usize,
    },
    /// The steps have their facts, and the plan forks.
    Fork,
    Exhausted,
}

/// What a seek reads.
#[derive(Clone, Copy)]
pub(super) struct Terrain<'a> {
    pub guards: &'a Guards,
    pub world: &'a World,
}

impl<'a> Terrain<'a> {
    #[inline]
    fn row(&self, pattern: usize, place: Place) -> Option<&'a [whip_core::value::Value]> {
        let relation = &self.world.relations[self.guards.patterns[pattern].relation];
        relation.is_live(place).then(|| relation.row(place.slot))
    }

    /// A pattern that has no live fact yet gets an empty row.
    pub(super) fn rows(&self, cursor: &[Place]) -> Rows<'a> {
        let places = cursor.iter().enumerate();
        places.map(|(pattern, place)| self.row(pattern, *place).unwrap_or_default()).collect()
    }

    #[inline]
    fn first_failing(&self, tests: &[usize], rows: &Rows) -> Option<usize> {
        let scope = Scope::new(self.world, rows);
        tests.iter().copied().find(|test| !scope.holds(&self.guards.tests[*test].condition))
    }

    fn may_pass_later(&self, test: usize) -> bool {
        self.guards.tests[test].inputs.is_some()
    }
}

impl Seek {
    pub(super) fn new(cursor: Tuple, plan: PlanId) -> Self {
        Self { cursor, plan, scout_of: None, was_outrun: false }
    }

    pub(super) fn has_live_pins(&self, plan: &Plan, terrain: Terrain) -> bool {
        plan.pinned.iter().all(|pattern| terrain.row(*pattern, self.cursor[*pattern]).is_some())
    }

    /// Walks on from the cursor, but not as far as `end`.
    #[inline]
    pub(super) fn run(
        &mut self,
        plan: &Plan,
        terrain: Terrain,
        fired: &Fired,
        end: Option<&[Place]>,
    ) -> Stop {
        let cursor = self.cursor.as_mut_slice();
        let mut rows = Rows::from_elem(&[], cursor.len());
        for &pattern in &plan.pinned {
            let Some(row) = terrain.row(pattern, cursor[pattern]) else { return Stop::Exhausted };
            rows[pattern] = row;
        }
        // The first `depth` steps have their facts, and these tests of them are still to be made.
        let (mut depth, mut tests) = (0, plan.tests.as_slice());
        loop {
            if end.is_some_and(|end| compare(cursor, end).is_ge()) {
                return Stop::Exhausted;
            }
            match (terrain.first_failing(tests, &rows), plan.steps.get(depth)) {
                (Some(test), _) if terrain.may_pass_later(test) => {
                    return Stop::Blocked { depth, test };
                }
                (Some(_), _) => {}
                (None, None) if plan.fork.is_some() => return Stop::Fork,
                (None, None) if !fired.contains(cursor) => return Stop::Ready,
                (None, None) => {}
                (None, Some(step)) => {
                    let mut row = terrain.row(step.pattern, cursor[step.pattern]);
                    if row.is_none() {
                        let scope = Scope::new(terrain.world, &rows);
                        if let Some(next) = step.lookup.next(&scope, cursor[step.pattern]) {
                            move_to(cursor, plan, depth, next);
                            row = terrain.row(step.pattern, next);
                        }
                    }
                    if let Some(row) = row {
                        rows[step.pattern] = row;
                        (depth, tests) = (depth + 1, &step.tests);
                        continue;
                    }
                }
            }
            if !skip(cursor, plan, depth) {
                return Stop::Exhausted;
            }
            (depth, tests) = (depth - 1, &[]);
        }
    }
}

/// Moves past every tuple with the facts of the first `depth` steps. False if that leaves none.
#[inline]
pub(super) fn skip(cursor: &mut [Place], plan: &Plan, depth: usize) -> bool {
    let Some(last) = depth.checked_sub(1) else { return false };
    move_to(cursor, plan, last, cursor[plan.steps[last].pattern].past());
    true
}

/// Gives one step a new place, and starts the steps after it afresh.
#[inline]
fn move_to(cursor: &mut [Place], plan: &Plan, step: usize, place: Place) {
    cursor[plan.steps[step].pattern] = place;
    for later in &plan.steps[step + 1..] {
        if std::mem::replace(&mut cursor[later.pattern], Place::START).id == Place::START.id {
            break;
        }
    }
}

#[inline]
fn compare(left: &[Place], right: &[Place]) -> Ordering {
    left.iter().map(|place| place.id).cmp(right.iter().map(|place| place.id))
}

/// The older cursor is the greater, so that a heap gives it first.
impl Ord for Seek {
    fn cmp(&self, other: &Self) -> Ordering {
        compare(&other.cursor, &self.cursor)
    }
}

impl PartialOrd for Seek {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Seek {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Seek {}
