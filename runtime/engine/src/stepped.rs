//! The tally of rule passes.

use foldhash::HashMap;
use whip_core::Text;
use whip_core::command::Progress;

/// What one or more steps did.
#[derive(Debug, Default)]
pub struct Stepped {
    pub commits: u64,
    pub firings: u64,
    pub facts_created: u64,
    pub facts_consumed: u64,
    pub effects_created: u64,
    /// Whether the firing limit held back a rule that was ready.
    pub limited: bool,
    /// Whether the last step found no move left.
    pub(crate) is_at_rest: bool,
    /// Whether an ancestor's pause kept the last step from being made.
    pub(crate) was_held: bool,
    firings_by_rule: HashMap<Text, u64>,
}

impl Stepped {
    pub(crate) fn add(&mut self, progress: &Progress) {
        self.commits += progress.commits;
        self.facts_created += progress.facts_created;
        self.facts_consumed += progress.facts_consumed;
        for (rule, firings) in &progress.firings {
            self.firings += firings;
            *self.firings_by_rule.entry(rule.clone()).or_default() += firings;
        }
    }

    pub fn firings_of(&self, rule: &str) -> u64 {
        self.firings_by_rule.get(rule).copied().unwrap_or(0)
    }

    /// The rule that fired most, and how often. Of equals, the first by name.
    pub fn busiest_rule(&self) -> Option<(&str, u64)> {
        let rules = self.firings_by_rule.iter().map(|(rule, firings)| (&**rule, *firings));
        rules.min_by_key(|(rule, firings)| (std::cmp::Reverse(*firings), *rule))
    }
}

/// What an instance had fired when a follower let go of it.
pub(crate) struct LoopSoFar {
    pub stepped: Stepped,
    /// Whether all that it waited for was a child that never waited, which is no real wait.
    pub goes_on: bool,
}
