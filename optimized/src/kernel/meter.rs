//! Charges the work of a step to the rules that it was done for.

use super::Instance;
use crate::compile::{Compiled, GUARDIAN, RuleId};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use whip_core::profile::Profile;

#[derive(Default)]
pub(super) struct Meter {
    /// The rule in hand, and the count of candidates and the time when its turn began.
    turn: Option<(RuleId, u64, Instant)>,
    spent: BTreeMap<RuleId, (u64, Duration)>,
}

impl Meter {
    /// The clock is read only when the turn passes to another rule.
    #[cold]
    pub(super) fn turn_to(&mut self, next: Option<RuleId>, tried: u64) {
        if self.turn.map(|(rule, ..)| rule) != next {
            let now = Instant::now();
            if let Some((rule, before, began)) = self.turn {
                let spent = self.spent.entry(rule).or_default();
                *spent = (spent.0 + tried - before, spent.1 + (now - began));
            }
            self.turn = next.map(|rule| (rule, tried, now));
        }
    }

    /// The instance still has the step's counts of firings.
    pub(super) fn report(mut self, profile: &Profile, instance: &Instance, compiled: &Compiled) {
        self.turn_to(None, instance.world.tried.get());
        let mut profile = profile.lock().expect("nobody panics while adding to it");
        for (id, (tried, time)) in self.spent {
            let rule = &compiled.rules[id];
            if id != GUARDIAN && !rule.is_table {
                let cost =
                    profile.entry((rule.program.workflow.clone(), rule.name.clone())).or_default();
                cost.firings += instance.fired_in_step[id];
                cost.tried += tried;
                cost.time += time;
                cost.reads.extend(instance.matcher.reads(id, &rule.guards, &instance.world));
                cost.reads.extend(rule.queries.iter().cloned());
            }
        }
    }
}
