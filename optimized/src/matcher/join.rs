//! The short way for the frontier of a rule whose tests never change their verdicts: plain nested loops.

use super::fired::Fired;
use super::plan::Step;
use super::seek::Terrain;
use crate::evaluate::Scope;
use crate::store::Place;

/// Moves the cursor to the first ready tuple from it on. There is a step for each pattern, in order.
#[inline(always)]
pub(super) fn next(cursor: &mut [Place], steps: &[Step], terrain: Terrain, fired: &Fired) -> bool {
    let (world, steps) = (terrain.world, &steps[..cursor.len()]);
    // The facts that the cursor was left on have passed their tests.
    let mut depth = 0;
    while depth + 1 < cursor.len() && world.arena.is_live(cursor[depth]) {
        depth += 1;
    }
    if depth + 1 < cursor.len() {
        cursor[depth + 1..].fill(Place::START);
    }
    loop {
        let step = &steps[depth];
        let Some(place) = step.lookup.next(&Scope::new(world, cursor), cursor[depth]) else {
            if depth == 0 {
                return false;
            }
            cursor[depth] = Place::START;
            depth -= 1;
            cursor[depth] = cursor[depth].past();
            continue;
        };
        cursor[depth] = place;
        if passes(step, cursor, terrain) {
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

/// [`next`], for a rule with one pattern and no test.
#[inline(always)]
pub(super) fn walk(cursor: &mut Place, Terrain { guards, world }: Terrain, fired: &Fired) -> bool {
    let memory = &world.memories[guards.patterns[0].memory];
    while let Some(place) = memory.next(*cursor, &world.arena) {
        world.tried.update(|tried| tried + 1);
        if !fired.contains(&[place]) {
            *cursor = place;
            return true;
        }
        *cursor = place.past();
    }
    false
}

#[inline(always)]
fn passes(step: &Step, cursor: &[Place], Terrain { guards, world }: Terrain) -> bool {
    for test in &step.tests {
        let guard = &guards.tests[*test];
        let holds = match guard.equated {
            Some(cells) => {
                let [left, right] =
                    cells.map(|(at, column)| world.arena.cell(cursor[at].slot(), column));
                world.arena.pool.equal(left, right)
            }
            None => Scope::new(world, cursor).holds(&guard.condition),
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
