//! How busy each agent is.

use super::Store;
use super::signals::{Need, Raised};
use crate::hash::{Map, hash_of};
use crate::history::Epoch;
use crate::value::{Pool, Word};
use std::sync::Arc;
use whip_core::ir::Program;
use whip_core::state::EffectStatus;

/// By the word of the agent's name.
pub(crate) struct Agents(Map<Word, Load>);

struct Load {
    /// The agent's capacity in each epoch whose program declares it. The turns of all epochs count
    /// against each capacity.
    capacities: Vec<Option<u64>>,
    unsettled: u64,
    running: u64,
}

impl Agents {
    pub(super) fn new(programs: &[Arc<Program>], pool: &mut Pool) -> Self {
        let mut loads = Map::default();
        for name in programs.iter().flat_map(|program| program.agents.keys()) {
            loads.entry(pool.text(name)).or_insert_with(|| {
                let declared = programs.iter().map(|program| program.agents.get(name));
                let capacities = declared.map(|agent| Some(agent?.capacity)).collect();
                Load { capacities, unsettled: 0, running: 0 }
            });
        }
        Self(loads)
    }
}

impl Store {
    /// `None` unless the value is the name of an agent of that epoch's program.
    pub(crate) fn is_available(&mut self, agent: Word, epoch: Epoch) -> Option<bool> {
        let load = self.agents.0.get(&agent)?;
        if self.is_tracing {
            self.needs.push(Need::any(hash_of(agent)));
        }
        Some(load.unsettled < load.capacities[epoch as usize]?)
    }

    pub(crate) fn is_at_capacity(&mut self, agent: &str, epoch: Epoch) -> bool {
        self.agents.0.get(&self.pool.text(agent)).is_some_and(|load| {
            load.capacities[epoch as usize].is_some_and(|capacity| load.running >= capacity)
        })
    }

    /// Follows a turn from one status to the next. A new turn comes from none.
    pub(crate) fn shift_turn(
        &mut self,
        agent: &str,
        from: Option<&EffectStatus>,
        to: &EffectStatus,
    ) {
        let unsettled = |status| u64::from(!matches!(status, &EffectStatus::Settled(_)));
        let running = |status| u64::from(matches!(status, &EffectStatus::Running));
        let agent = self.pool.text(agent);
        let Some(load) = self.agents.0.get_mut(&agent) else { return };
        let before = load.unsettled;
        load.unsettled = load.unsettled + unsettled(to) - from.map_or(0, unsettled);
        load.running = load.running + running(to) - from.map_or(0, running);
        debug_assert!(load.running <= load.unsettled, "a running turn is unsettled");

        // An open region tests availability against the capacity of its own epoch, so crossing any
        // epoch's capacity raises the signal.
        if load.unsettled != before && load.capacities.contains(&Some(load.unsettled.max(before))) {
            self.raised.push(Raised::plain(hash_of(agent)));
        }
    }
}
