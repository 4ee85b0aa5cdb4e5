//! How busy each agent is.

use super::Observer;
use crate::evaluate::Signal;
use crate::history::Epoch;
use crate::switches::Switches;
use crate::value::hash::hash;
use hashbrown::HashMap;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::Program;
use whip_core::state::EffectStatus;
use whip_core::value::Value;

pub(crate) struct Agents(HashMap<Text, Load>);

pub(crate) struct Load {
    /// The agent's capacity in each epoch whose program declares it. The turns of all epochs count
    /// against each capacity.
    capacities: Vec<Option<u64>>,
    unsettled: u64,
    running: u64,
    /// Raised when the agent becomes available to the program of any epoch, or stops being so.
    pub signal: Signal,
}

impl Load {
    /// `None` if that epoch's program has no such agent.
    pub(crate) fn is_available(&self, epoch: Epoch) -> Option<bool> {
        Some(self.unsettled < self.capacities[epoch as usize]?)
    }
}

impl Agents {
    pub(crate) fn new(programs: &[Arc<Program>], switches: Switches) -> Self {
        let mut loads = HashMap::new();
        for name in programs.iter().flat_map(|program| program.agents.keys()) {
            loads.entry(name.clone()).or_insert_with(|| {
                let declared = programs.iter().map(|program| program.agents.get(name));
                let capacities = declared.map(|agent| Some(agent?.capacity)).collect();
                let signal =
                    if switches.keyed_wakes { hash(0, &Value::string(name.clone())) } else { 0 };
                Load { capacities, unsettled: 0, running: 0, signal }
            });
        }
        Self(loads)
    }

    /// `None` unless the value is the name of an agent of some epoch.
    pub(crate) fn load(&self, agent: &Value) -> Option<&Load> {
        self.0.get(agent.as_str()?)
    }

    pub(crate) fn is_at_capacity(&self, agent: &str, epoch: Epoch) -> bool {
        self.0.get(agent).is_some_and(|load| {
            load.capacities[epoch as usize].is_some_and(|capacity| load.running >= capacity)
        })
    }

    /// Follows a turn from one status to the next. A new turn comes from none.
    pub(crate) fn shift(
        &mut self,
        agent: &str,
        (from, to): (Option<&EffectStatus>, &EffectStatus),
        observer: &mut impl Observer,
    ) {
        let unsettled = |status| u64::from(!matches!(status, &EffectStatus::Settled(_)));
        let running = |status| u64::from(matches!(status, &EffectStatus::Running));
        let Some(load) = self.0.get_mut(agent) else { return };
        let before = load.unsettled;
        load.unsettled = load.unsettled + unsettled(to) - from.map_or(0, unsettled);
        load.running = load.running + running(to) - from.map_or(0, running);
        debug_assert!(load.running <= load.unsettled, "a running turn is unsettled");

        // An open region tests availability against the capacity of its own epoch, so crossing any
        // epoch's capacity raises the signal.
        if load.unsettled != before && load.capacities.contains(&Some(load.unsettled.max(before))) {
            observer.raised(load.signal);
        }
    }
}
