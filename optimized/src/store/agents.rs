//! How busy each agent is.

use super::{Observer, Signal};
use crate::Switches;
use crate::value::compare::hash;
use hashbrown::HashMap;
use whip_core::Text;
use whip_core::ir::Program;
use whip_core::state::EffectStatus;
use whip_core::value::Value;

pub(crate) struct Agents(HashMap<Text, Load>);

pub(crate) struct Load {
    capacity: u64,
    unsettled: u64,
    running: u64,
    /// Raised when the agent becomes available, or stops being so.
    pub signal: Signal,
}

impl Load {
    pub(crate) fn is_available(&self) -> bool {
        self.unsettled < self.capacity
    }
}

impl Agents {
    pub(crate) fn new(program: &Program, switches: Switches) -> Self {
        let loads = program.agents.iter().map(|(name, agent)| {
            let signal =
                if switches.keyed_wakes { hash(0, &Value::string(name.clone())) } else { 0 };
            (name.clone(), Load { capacity: agent.capacity, unsettled: 0, running: 0, signal })
        });
        Self(loads.collect())
    }

    /// `None` unless the value is the name of a declared agent.
    pub(crate) fn load(&self, agent: &Value) -> Option<&Load> {
        self.0.get(agent.as_str()?)
    }

    pub(crate) fn is_at_capacity(&self, agent: &str) -> bool {
        self.0.get(agent).is_some_and(|load| load.running >= load.capacity)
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
        let was_available = load.is_available();
        load.unsettled = load.unsettled + unsettled(to) - from.map_or(0, unsettled);
        load.running = load.running + running(to) - from.map_or(0, running);
        if load.is_available() != was_available {
            observer.raised(load.signal);
        }
    }
}
