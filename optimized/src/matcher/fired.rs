//! The tuples of one rule that have fired.

use super::Tuple;
use super::scattered::Scattered;
use crate::compile::Guards;
use crate::store::{Place, World};
use crate::sweep::Sweep;
use hashbrown::HashMap;
use smallvec::SmallVec;
use std::cmp::Ordering;
use whip_core::state::FactId;

pub(crate) type Ids = SmallVec<[FactId; 3]>;

/// Tuples mostly fire in order, so most need only be appended, and a new one is known to be new
/// by one comparison with the last.
#[derive(Default)]
pub(super) struct Fired {
    /// Tuples end to end, each later than the one before. Those with a larger ordinal are `others`.
    ascending: Vec<u32>,
    others: Scattered,
    /// No fact in `ascending` is younger.
    youngest: FactId,
    count: usize,
    sweep: Sweep,
    /// The removals from the rule's relations, as of the last sweep.
    removals: u64,
    /// Made at the first withdrawal, and again after each sweep that moves tuples.
    index: Option<Box<Index>>,
}

/// The tuples that each fact is in. It catches up with `ascending` only when it is read.
#[derive(Default)]
struct Index {
    by_fact: HashMap<FactId, Vec<Ids>>,
    /// How much of `ascending` it has.
    covered: usize,
}

impl Index {
    fn add(&mut self, tuple: &[FactId]) {
        for (at, id) in tuple.iter().enumerate() {
            if !tuple[..at].contains(id) {
                self.by_fact.entry(*id).or_default().push(tuple.into());
            }
        }
    }
}

impl Fired {
    pub(super) fn len(&self) -> usize {
        self.count
    }

    #[inline(always)]
    pub(super) fn contains(&self, tuple: &[Place]) -> bool {
        (!self.others.is_empty() && self.others_contain(tuple))
            || (!self.is_past_ascending(tuple) && self.ascending_contains(tuple))
    }

    #[inline(never)]
    fn others_contain(&self, tuple: &[Place]) -> bool {
        with_ids(tuple, |ids| self.others.contains(ids))
    }

    /// The tuple has not fired before.
    #[inline(always)]
    pub(super) fn insert(&mut self, tuple: &[Place], guards: &Guards, world: &World) {
        let youngest = youngest(tuple);
        if !tuple.is_empty() && u32::try_from(youngest).is_ok() && self.is_past_ascending(tuple) {
            self.youngest = self.youngest.max(youngest);
            for place in tuple {
                self.ascending.push(place.id as u32);
            }
        } else {
            self.insert_other(tuple);
        }
        self.count += 1;
        if self.sweep.is_due(self.count) {
            self.prune(guards, world);
        }
    }

    #[inline(never)]
    fn insert_other(&mut self, tuple: &[Place]) {
        with_ids(tuple, |ids| {
            if let Some(index) = &mut self.index {
                index.add(ids);
            }
            self.others.insert(ids);
        });
    }

    /// The live tuples with a fact that is about to go. A sweep drops them once it has.
    pub(super) fn with(&mut self, fact: FactId, guards: &Guards, world: &World) -> Vec<Tuple> {
        let index = self.index.get_or_insert_with(|| {
            let mut index = Box::<Index>::default();
            self.others.tuples(guards.patterns.len()).for_each(|tuple| index.add(tuple));
            index
        });
        let from = std::mem::replace(&mut index.covered, self.ascending.len());
        self.ascending[from..]
            .chunks(guards.patterns.len())
            .for_each(|tuple| index.add(&widened(tuple)));
        let places = |tuple: Ids| {
            let facts = guards.patterns.iter().zip(tuple);
            facts.map(|(pattern, id)| world.find(pattern.memory, id)).collect()
        };
        index.by_fact.remove(&fact).into_iter().flatten().filter_map(places).collect()
    }

    pub(super) fn live(&self, guards: &Guards, world: &World) -> Vec<Vec<FactId>> {
        let ascending = self.ascending.chunks(guards.patterns.len().max(1));
        let all =
            ascending.map(widened).chain(self.others.tuples(guards.patterns.len()).map(Ids::from));
        all.filter(|tuple| is_live(tuple, guards, world)).map(Ids::into_vec).collect()
    }

    #[inline(always)]
    fn is_past_ascending(&self, tuple: &[Place]) -> bool {
        self.ascending.is_empty() || self.compare(self.ascending.len() - tuple.len(), tuple).is_lt()
    }

    #[inline(never)]
    fn ascending_contains(&self, tuple: &[Place]) -> bool {
        if youngest(tuple) > self.youngest {
            return false;
        }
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

    #[inline(always)]
    fn compare(&self, start: usize, tuple: &[Place]) -> Ordering {
        for (own, place) in self.ascending[start..].iter().zip(tuple) {
            if FactId::from(*own) != place.id {
                return FactId::from(*own).cmp(&place.id);
            }
        }
        Ordering::Equal
    }

    #[cold]
    fn prune(&mut self, guards: &Guards, world: &World) {
        let relations = guards.patterns.iter().map(|pattern| &world.relations[pattern.relation]);
        let removals = relations.map(|relation| relation.removals).sum();
        if std::mem::replace(&mut self.removals, removals) != removals {
            let width = guards.patterns.len();
            let mut kept = 0;
            for start in (0..self.ascending.len()).step_by(width) {
                if is_live(&widened(&self.ascending[start..][..width]), guards, world) {
                    self.ascending.copy_within(start..start + width, kept * width);
                    kept += 1;
                }
            }
            self.ascending.truncate(kept * width);
            self.others.retain(width, |tuple| is_live(tuple, guards, world));
            self.count = kept + self.others.len();
            self.index = None;
        }
        self.sweep.done(self.count);
    }
}

#[inline(always)]
fn youngest(tuple: &[Place]) -> FactId {
    tuple.iter().fold(0, |youngest, place| youngest.max(place.id))
}

/// A pair, which is the commonest, gets code of its own with no loops.
#[inline(always)]
fn with_ids<T>(tuple: &[Place], work: impl FnOnce(&[FactId]) -> T) -> T {
    match tuple {
        [first, second] => work(&[first.id, second.id]),
        _ => work(&tuple.iter().map(|place| place.id).collect::<Ids>()),
    }
}

fn widened(tuple: &[u32]) -> Ids {
    tuple.iter().copied().map(FactId::from).collect()
}

fn is_live(tuple: &[FactId], guards: &Guards, world: &World) -> bool {
    guards.patterns.iter().zip(tuple).all(|(pattern, id)| world.find(pattern.memory, *id).is_some())
}
