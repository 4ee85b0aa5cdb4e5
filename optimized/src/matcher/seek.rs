//! A resumable walk, oldest first, over the tuples that agree with some pinned facts.

use super::fired::Fired;
use super::gates::GateId;
use super::plan::{Plan, PlanId, Step};
use crate::arena::Place;
use crate::compile::Guards;
use crate::store::{Scope, Store};
use smallvec::SmallVec;
use std::cmp::Ordering;

/// A place for each pattern.
pub(crate) type Tuple = SmallVec<[Place; 3]>;

pub(super) struct Seek {
    /// The pinned facts, and how far the walk has come. Every tuple that the seek has yet to visit
    /// is at or after this one.
    pub cursor: Tuple,
    pub plan: PlanId,
    /// The gate that released this seek. It releases its next one when this one has run.
    pub released_from: Option<GateId>,
    /// Whether it last stopped at a ready tuple that had to wait for an older one.
    pub was_overtaken: bool,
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

/// The rule's guards, and the store against which they are matched.
#[derive(Clone, Copy)]
pub(super) struct MatchContext<'a> {
    pub guards: &'a Guards,
    pub store: &'a Store,
}

impl MatchContext<'_> {
    #[inline(always)]
    #[expect(
        clippy::manual_find,
        reason = "`find` is not inlined here, and the call costs more than a test"
    )]
    fn first_failing(&self, tests: &[usize], cursor: &[Place]) -> Option<usize> {
        for &test in tests {
            if !Scope::new(self.store, cursor).holds(&self.guards.tests[test].condition) {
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
        Self { cursor, plan, released_from: None, was_overtaken: false }
    }

    pub(super) fn has_live_pins(&self, plan: &Plan, context: MatchContext) -> bool {
        plan.pinned.iter().all(|pattern| context.store.arena.is_live(self.cursor[*pattern]))
    }

    /// Copies out the ready tuple that the seek stands on, and moves past it. Gives false if the
    /// seek has nothing more to visit.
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
        context: MatchContext,
        fired: &Fired,
        end: Option<&[Place]>,
    ) -> Stop {
        if !self.has_live_pins(plan, context) {
            return Stop::Exhausted;
        }
        let cursor = self.cursor.as_mut_slice();
        // The first `depth` steps have their facts, and these tests of them are still to be made.
        let (mut depth, mut tests) = (0, plan.tests.as_slice());
        // The facts that the cursor was left on have passed their tests.
        while plan.is_stable
            && let Some(step) = plan.steps.get(depth)
            && context.store.arena.is_live(cursor[step.pattern])
        {
            (depth, tests) = (depth + 1, &[]);
        }
        loop {
            if end.is_some_and(|end| compare(cursor, end).is_ge()) {
                return Stop::Exhausted;
            }
            match (context.first_failing(tests, cursor), plan.steps.get(depth)) {
                (Some(test), _) if context.may_pass_later(test) => {
                    return Stop::Blocked { depth, test };
                }
                (Some(_), _) => {}
                (None, None) if plan.fork.is_some() => return Stop::Fork,
                (None, None) if !fired.contains(cursor) => return Stop::Ready,
                (None, None) => {}
                (None, Some(step)) => {
                    let place = cursor[step.pattern];
                    let is_filled = context.store.arena.is_live(place) || {
                        let next = step.lookup.next(&Scope::new(context.store, cursor), place);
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

/// Moves the cursor to the first ready tuple at or after it, by plain nested loops. This is the
/// short join, which serves the frontier of a rule whose tests never change their verdicts. `steps`
/// has one step for each pattern, in order.
#[inline(always)]
pub(super) fn join_next(
    cursor: &mut [Place],
    steps: &[Step],
    context: MatchContext,
    fired: &Fired,
) -> bool {
    let (store, steps) = (context.store, &steps[..cursor.len()]);
    // The facts that the cursor was left on have passed their tests.
    let mut depth = 0;
    while depth + 1 < cursor.len() && store.arena.is_live(cursor[depth]) {
        depth += 1;
    }
    if depth + 1 < cursor.len() {
        cursor[depth + 1..].fill(Place::START);
    }
    loop {
        let step = &steps[depth];
        let Some(place) = step.lookup.next(&Scope::new(store, cursor), cursor[depth]) else {
            if depth == 0 {
                return false;
            }
            cursor[depth] = Place::START;
            depth -= 1;
            cursor[depth] = cursor[depth].past();
            continue;
        };
        cursor[depth] = place;
        if passes(step, cursor, context) {
            if depth + 1 < cursor.len() {
                depth += 1;
                continue;
            }
            if !fired.contains(cursor) {
                return true;
            }
        }
        cursor[depth] = place.past();
    }
}

/// [`join_next`], for a rule with one pattern and no test.
#[inline(always)]
pub(super) fn walk(
    cursor: &mut Place,
    MatchContext { guards, store }: MatchContext,
    fired: &Fired,
) -> bool {
    let memory = &store.memories[guards.patterns[0].memory];
    while let Some(place) = memory.next(*cursor, &store.arena) {
        store.tried.update(|tried| tried + 1);
        if !fired.contains(&[place]) {
            *cursor = place;
            return true;
        }
        *cursor = place.past();
    }
    false
}

#[inline(always)]
fn passes(step: &Step, cursor: &[Place], MatchContext { guards, store }: MatchContext) -> bool {
    for test in &step.tests {
        let guard = &guards.tests[*test];
        let holds = match guard.equated {
            Some(cells) => {
                let [left, right] =
                    cells.map(|(at, column)| store.arena.cell(cursor[at].slot(), column));
                store.arena.pool.equal(left, right)
            }
            None => Scope::new(store, cursor).holds(&guard.condition),
        };
        if !holds {
            return false;
        }
    }
    true
}

/// Moves the cursor past the tuple that it stands on.
#[inline(always)]
pub(crate) fn pass(cursor: &mut [Place]) {
    if let Some(last) = cursor.last_mut() {
        *last = last.past();
    }
}
