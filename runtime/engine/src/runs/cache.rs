//! The instances that a worker keeps open between turns.

use crate::instance::Instance;
use std::collections::BTreeMap;
use whip_core::Text;

/// How many stay open that are not being served, and their most weight together.
const SPARE: (usize, u64) = (128, 2_000_000);

#[derive(Default)]
pub(crate) struct Cache<'a> {
    /// Each with its worth: its weight, on top of that of the last to be closed before it was used.
    /// So a parent of thousands outlasts them, and still goes in the end. This is GreedyDual.
    open: BTreeMap<Text, (Box<Instance<'a>>, u64)>,
    floor: u64,
}

impl<'a> Cache<'a> {
    pub fn take(&mut self, id: &str) -> Option<Instance<'a>> {
        self.open.remove(id).map(|(instance, _)| *instance)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Instance<'a>> {
        self.open.get_mut(id).map(|(instance, _)| &mut **instance)
    }

    pub fn put(&mut self, instance: Instance<'a>) {
        let worth = self.floor + instance.weight();
        self.open.insert(instance.lifecycle().id.clone(), (Box::new(instance), worth));
    }

    pub fn ids(&self) -> Vec<Text> {
        self.open.keys().cloned().collect()
    }

    pub fn is_crowded(&self, served: usize) -> bool {
        self.open.len() > 2 * (served + SPARE.0)
    }

    /// Closes the least worthy of those that are not served. The worthiest stays whatever its weight.
    pub fn trim(&mut self, is_served: impl Fn(&Text) -> bool) {
        let spare = self.open.iter().filter(|(id, _)| !is_served(id));
        let mut spare: Vec<_> =
            spare.map(|(id, (it, worth))| (*worth, it.weight(), id.clone())).collect();
        spare.sort_unstable();
        let mut total = 0;
        for (rank, (worth, weight, id)) in spare.into_iter().rev().enumerate() {
            total += weight;
            if rank >= SPARE.0 || rank > 0 && total > SPARE.1 {
                self.floor = self.floor.max(worth);
                self.open.remove(&id);
            }
        }
    }
}
