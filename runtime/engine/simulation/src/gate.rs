//! The one lease of the workflows, which has one slot, and the line for it.

use super::Violation;
use super::monitor::ensure;
use whip_core::time::Millis;
use whip_store::workspace::{OFFER_LASTS, Resource, Workspace};

const GATE: Resource = Resource { owner: Resource::SHARED, name: "gate", key: "north" };

/// How the lease stood at the last look.
#[derive(Default)]
pub(super) struct Gate {
    holder: Option<String>,
    /// First to last, each with the soonest that its place can lapse.
    waiters: Vec<(String, Millis)>,
}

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
        let waiters = line.into_iter().flatten().map(lapses).collect();
        let before = std::mem::replace(self, Self { holder: holders.first().cloned(), waiters });
        let Some(taker) = self.holder.as_ref().filter(|_| self.holder != before.holder) else {
            return Ok(false);
        };
        let still_waits = |waiter: &String| self.waiters.iter().any(|(it, _)| it == waiter);
        let mut ahead = before.waiters.iter().take_while(|(it, _)| it != taker);
        let passed = ahead.find(|(it, lapses)| now < *lapses && still_waits(it));
        ensure(passed.is_none(), "WaitersKeepOrder", || format!("{taker} passed {passed:?}"))?;
        Ok(before.waiters.iter().any(|(it, _)| it == taker))
    }
}

pub(super) fn holders(workspace: &Workspace, now: Millis) -> Vec<String> {
    let coordination = workspace.existing_coordination().expect("it is in memory");
    let holds = coordination.map(|it| it.holds(now).expect("it is in memory"));
    holds.into_iter().flatten().map(|hold| hold.holder).collect()
}
