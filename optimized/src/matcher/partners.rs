//! Lets a rule sleep through a new fact that has nothing to join.
//!
//! The last fact of a tuple to arrive finds all the others there, so that one still wakes the rule.

use super::Tuple;
use crate::compile::Guards;
use crate::evaluate::Scope;
use crate::node::Link;
use crate::store::{Lookup, Place, World};

#[derive(Default)]
pub(super) struct Partners {
    /// How often in a row the rule has gone to sleep on all its patterns, with no tuple in between.
    vain_searches: u32,
    /// For each pattern, the way from its fact to each pattern that an index joins to it alone.
    lookups: Vec<Vec<Lookup>>,
}

impl Partners {
    /// A rule that fires when it is woken would only look up each partner twice.
    const PATIENCE: u32 = 2;

    /// From now on any fact wakes the rule.
    #[inline]
    pub(super) fn trust(&mut self) {
        self.vain_searches = 0;
    }

    /// The rule has no ready tuple, and will hear of the new facts for all of its patterns.
    #[inline]
    pub(super) fn doubt(&mut self, guards: &Guards, world: &World) {
        self.vain_searches = self.vain_searches.saturating_add(1);
        if self.vain_searches > Self::PATIENCE && self.lookups.is_empty() {
            self.lookups = (0..guards.patterns.len()).map(|at| from(at, guards, world)).collect();
        }
    }

    /// True only if the fact is in no tuple at that pattern.
    #[inline]
    pub(super) fn lacks_one(&self, pattern: usize, fact: Place, world: &World) -> bool {
        self.vain_searches > Self::PATIENCE && {
            // The lookups read no other variable.
            let (few, many);
            let rows: &[Place] = if pattern < 2 {
                few = [fact; 2];
                &few
            } else {
                many = Tuple::from_elem(fact, pattern + 1);
                &many
            };
            let is_empty = |to: &Lookup| to.next(&Scope::new(world, rows), Place::START).is_none();
            self.lookups[pattern].iter().any(is_empty)
        }
    }
}

#[cold]
fn from(pattern: usize, guards: &Guards, world: &World) -> Vec<Lookup> {
    let is_direct = |link: &&Link| link.needs == [pattern] && Lookup::can_use(link, world.switches);
    let others = guards.patterns.iter().filter(|to| to.links.iter().any(|link| is_direct(&link)));
    others.map(|to| Lookup::new(world, to.memory, to.links.iter().filter(is_direct))).collect()
}
