//! The one lease of the workflows, which has one slot, and the line for it.

use super::Violation;
use super::monitor::ensure;
use whip_core::time::Millis;
use whip_store::workspace::{OFFER_LASTS, Resource, Workspace};

const GATE: Resource = Resource { owner: Resource::SHARED, name: "gate", key: "north" };

/// The waiters at the last look, first to last, each with the soonest that its place can lapse.
#[derive(Default)]
pub(super) struct Gate(Vec<(String, Millis)>);

impl Gate {
    /// Says whether a waiter has got the slot since the last look.
    pub fn look(&mut self, workspace: &Workspace, now: Millis) -> Result<bool, Violation> {
        let holders = holders(workspace, 0);
        ensure(holders.len() <= 1, "SlotsHold", || format!("{holders:?} hold one slot"))?;
        let coordination = workspace.existing_coordination().expect("it is in memory");
        let line = coordination.map(|it| it.waiters(&GATE.line()).expect("it is in memory"));
        let lapses = |(waiter, offered_at): (_, Option<_>)| {
            (waiter, offered_at.unwrap_or(now) + OFFER_LASTS)
        };
        let before =
            std::mem::replace(&mut self.0, line.into_iter().flatten().map(lapses).collect());
        let Some(place) = before.iter().position(|(it, _)| holders.contains(it)) else {
            return Ok(false);
        };
        let still_waits = |waiter: &String| self.0.iter().any(|(it, _)| it == waiter);
        let passed = before[..place].iter().find(|(it, lapses)| now < *lapses && still_waits(it));
        ensure(passed.is_none(), "WaitersKeepOrder", || format!("{holders:?} passed {passed:?}"))
            .map(|()| true)
    }
}

pub(super) fn holders(workspace: &Workspace, now: Millis) -> Vec<String> {
    let coordination = workspace.existing_coordination().expect("it is in memory");
    let holds = coordination.map(|it| it.holds(now).expect("it is in memory"));
    holds.into_iter().flatten().map(|hold| hold.holder).collect()
}
