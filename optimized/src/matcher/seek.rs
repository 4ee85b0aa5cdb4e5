//! A resumable walk, oldest first, over the tuples that agree with some pinned facts.

use super::fired::Fired;
use super::gates::GateId;
use super::plan::{Plan, PlanId};
use crate::compile::Guards;
use crate::evaluate::Scope;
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

impl Terrain<'_> {
    #[inline(always)]
    #[expect(
        clippy::manual_find,
        reason = "`find` is not inlined here, and the call costs more than a test"
    )]
    fn first_failing(&self, tests: &[usize], cursor: &[Place]) -> Option<usize> {
        for &test in tests {
            if !Scope::new(self.world, cursor).holds(&self.guards.tests[test].condition) {
                return Some(test);
            }
        }
        None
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
        plan.pinned.iter().all(|pattern| terrain.world.arena.is_live(self.cursor[*pattern]))
    }

    /// Copies out the ready tuple that it stands on, and moves past it. False if it has no more.
    #[inline(always)]
    pub(super) fn hand_over(&mut self, plan: &Plan, tuple: &mut Vec<Place>) -> bool {
        let cursor = self.cursor.as_mut_slice();
        cursor.iter().for_each(|place| tuple.push(*place));
        skip(cursor, plan, plan.steps.len())
    }

    /// Walks on from the cursor, but not as far as `end`.
    #[inline(always)]
    pub(super) fn run(
        &mut self,
        plan: &Plan,
        terrain: Terrain,
        fired: &Fired,
        end: Option<&[Place]>,
    ) -> Stop {
        if !self.has_live_pins(plan, terrain) {
            return Stop::Exhausted;
        }
        let cursor = self.cursor.as_mut_slice();
        // The first `depth` steps have their facts, and these tests of them are still to be made.
        let (mut depth, mut tests) = (0, plan.tests.as_slice());
        // The facts that the cursor was left on have passed their tests.
        while plan.is_stable
            && let Some(step) = plan.steps.get(depth)
            && terrain.world.arena.is_live(cursor[step.pattern])
        {
            (depth, tests) = (depth + 1, &[]);
        }
        loop {
            if end.is_some_and(|end| compare(cursor, end).is_ge()) {
                return Stop::Exhausted;
            }
            match (terrain.first_failing(tests, cursor), plan.steps.get(depth)) {
                (Some(test), _) if terrain.may_pass_later(test) => {
                    return Stop::Blocked { depth, test };
                }
                (Some(_), _) => {}
                (None, None) if plan.fork.is_some() => return Stop::Fork,
                (None, None) if !fired.contains(cursor) => return Stop::Ready,
                (None, None) => {}
                (None, Some(step)) => {
                    let place = cursor[step.pattern];
                    let is_filled = terrain.world.arena.is_live(place) || {
                        let next = step.lookup.next(&Scope::new(terrain.world, cursor), place);
                        next.map(|next| move_to(cursor, plan, depth, next)).is_some()
                    };
                    if is_filled {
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
