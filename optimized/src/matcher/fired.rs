//! The tuples of one rule that have fired.

use crate::compile::Guards;
use crate::store::{Place, World};
use crate::sweep::{Sweep, room_for};
use hashbrown::HashSet;
use smallvec::SmallVec;
use std::cmp::Ordering;
use whip_core::state::FactId;

type Ids = SmallVec<[FactId; 3]>;

/// Tuples mostly fire in order, so most need only be appended, and a new one is known to be new
/// by one comparison with the last.
#[derive(Default)]
pub(super) struct Fired {
    /// Tuples end to end, each later than the one before.
    ascending: Vec<FactId>,
    others: HashSet<Ids>,
    count: usize,
    sweep: Sweep,
    /// The removals from the rule's relations, as of the last sweep.
    removals: u64,
}

impl Fired {
    pub(super) fn len(&self) -> usize {
        self.count
    }

    #[inline]
    pub(super) fn contains(&self, tuple: &[Place]) -> bool {
        (!self.others.is_empty() && self.others.contains(&ids(tuple).collect::<Ids>()))
            || (!self.is_past_ascending(tuple) && self.ascending_contains(tuple))
    }

    /// The tuple has not fired before.
    #[inline]
    pub(super) fn insert(&mut self, tuple: &[Place], guards: &Guards, world: &World) {
        if !tuple.is_empty() && self.is_past_ascending(tuple) {
            self.ascending.extend(ids(tuple));
        } else {
            self.others.insert(ids(tuple).collect());
        }
        self.count += 1;
        if self.sweep.is_due(self.count) {
            self.prune(guards, world);
        }
    }

    pub(super) fn live(&self, guards: &Guards, world: &World) -> Vec<Vec<FactId>> {
        let ascending = self.ascending.chunks(guards.patterns.len().max(1));
        let all = ascending.chain(self.others.iter().map(Ids::as_slice));
        all.filter(|tuple| is_live(tuple, guards, world)).map(<[FactId]>::to_vec).collect()
    }

    #[inline]
    fn is_past_ascending(&self, tuple: &[Place]) -> bool {
        self.ascending.is_empty() || self.compare(self.ascending.len() - tuple.len(), tuple).is_lt()
    }

    fn ascending_contains(&self, tuple: &[Place]) -> bool {
        let (mut low, mut high) = (0, self.ascending.len() / tuple.len());
        while low < high {
            let middle = low.midpoint(high);
            match self.compare(middle * tuple.len(), tuple) {
                Ordering::Less => low = middle + 1,
                Ordering::Equal => return true,
                Ordering::Greater => high = middle,
            }
        }
        false
    }

    #[inline]
    fn compare(&self, start: usize, tuple: &[Place]) -> Ordering {
        self.ascending[start..][..tuple.len()].iter().copied().cmp(ids(tuple))
    }

    #[cold]
    fn prune(&mut self, guards: &Guards, world: &World) {
        let relations = guards.patterns.iter().map(|pattern| &world.relations[pattern.relation]);
        let removals = relations.map(|relation| relation.removals).sum();
        if std::mem::replace(&mut self.removals, removals) != removals {
            let width = guards.patterns.len();
            let mut kept = 0;
            for start in (0..self.ascending.len()).step_by(width) {
                if is_live(&self.ascending[start..][..width], guards, world) {
                    self.ascending.copy_within(start..start + width, kept * width);
                    kept += 1;
                }
            }
            self.ascending.truncate(kept * width);
            self.others.retain(|tuple| is_live(tuple, guards, world));
            self.others.shrink_to(room_for(self.others.len()));
            self.count = kept + self.others.len();
        }
        self.sweep.done(self.count);
    }
}

fn ids(tuple: &[Place]) -> impl Iterator<Item = FactId> {
    tuple.iter().map(|place| place.id)
}

fn is_live(tuple: &[FactId], guards: &Guards, world: &World) -> bool {
    guards.patterns.iter().zip(tuple).all(|(pattern, id)| world.find(pattern.memory, *id).is_some())
}
