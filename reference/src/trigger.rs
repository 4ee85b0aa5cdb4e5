//! When an armed block is ready, and what it then sees.

use crate::Reference;
use crate::state::{State, outcome_of};
use std::ops::Range;
use whip_core::ir::{Await, BlockId, Expr, Nested, Nesting, Predicate, Rule, Site, Trigger};
use whip_core::semantic_rule::SemanticRule;
use whip_core::state::{Effect, Firing, FiringId, Outcome, Settled};

impl Reference {
    pub(crate) fn is_ready(&self, firing: &Firing, trigger: &Trigger) -> bool {
        match trigger {
            Trigger::Outcome { .. } | Trigger::Notice { .. } => {
                self.state.observation(firing.id, trigger).is_some()
            }
            Trigger::UnhandledFailure => self.on_failure(firing.id),
            Trigger::Quiet { sites, blocks } => self.quiet(firing, sites, blocks),
            Trigger::Broken { site, condition } => self.lapse(firing.id, *site, condition),
        }
    }

    pub(crate) fn armed(&self, firing: &Firing) -> impl Iterator<Item = &Await> {
        self.rule_of(firing.id).awaits().filter(|inner| firing.armed.contains(&inner.block))
    }

    /// `on-failure`: ready once an effect of the firing has ended badly with no block for that.
    fn on_failure(&self, firing: FiringId) -> bool {
        let mut effects = self.state.effects_of(firing);
        self.noting(SemanticRule::OnFailure, effects.any(|it| self.unmatched(it).is_some()))
    }

    /// `quiet`: ready once nothing more is to come from these sites and blocks.
    fn quiet(&self, firing: &Firing, sites: &Range<Site>, blocks: &Range<BlockId>) -> bool {
        let busy = self.state.effects_of(firing.id).any(|effect| {
            sites.contains(&effect.request.site)
                && (outcome_of(effect).is_none() || self.unanswered(effect).is_some())
        });
        let expecting = self.armed(firing).any(|Await { block, trigger, .. }| {
            blocks.contains(block)
                && (self.state.observation(firing.id, trigger).is_some()
                    || self.state.pending_at(firing.id, awaited(trigger)).is_some())
        });
        self.noting(SemanticRule::Quiet, !busy && !expecting)
    }

    /// `lapse`: ready while the region is open and its condition does not hold.
    fn lapse(&self, firing: FiringId, site: Site, condition: &Expr) -> bool {
        let open = self.state.pending_at(firing, &[site]).is_some();
        self.noting(SemanticRule::Lapse, open && !self.holds(condition, self.scope_of(firing)))
    }

    /// How the effect ended badly, if each `after` that takes that outcome is stranded.
    fn unmatched(&self, effect: &Effect) -> Option<Settled> {
        let status = Some(outcome_of(effect)?.status).filter(|it| *it != Settled::Completed)?;
        let mut handlers = self.rule_of(effect.firing).nesting().awaits;
        handlers.retain(|it| {
            matches!(&it.inner.trigger, Trigger::Outcome { sites, predicate }
                if sites.contains(&effect.request.site) && takes(*predicate, status))
        });
        (handlers.is_empty() || self.stranded(effect, &handlers)).then_some(status)
    }

    /// `stranded`: none of these blocks covers the effect, is armed, has run or can still be armed.
    fn stranded(&self, effect: &Effect, handlers: &[Nested]) -> bool {
        let (firing, rule) = (&self.state.firings[&effect.firing], self.rule_of(effect.firing));
        let effects = || self.state.effects_of(firing.id).collect::<Vec<_>>();
        let stands = |Nested { inner, holder, covers }: &Nested| {
            covers.contains(&effect.request.site)
                || firing.armed.contains(&inner.block)
                || firing.observed.iter().any(|(block, _)| *block == inner.block)
                || prospects(rule, firing, &effects(), false).contains(holder)
        };
        self.noting(SemanticRule::Stranded, !self.matches_by_text && !handlers.iter().any(stands))
    }

    /// How a bound effect failed or timed out, if that is unmatched.
    pub(crate) fn unanswered(&self, effect: &Effect) -> Option<Settled> {
        outcome_of(effect).filter(|it| matches!(it.status, Settled::Failed | Settled::TimedOut))?;
        self.unmatched(effect).filter(|_| self.request_of(effect).binding.is_some())
    }
}

impl State {
    /// The outcome that an `after` or notice block reads, once it is ready.
    pub fn observation(&self, firing: FiringId, trigger: &Trigger) -> Option<Outcome> {
        seen(self.effect_at(firing, awaited(trigger))?, trigger)
    }
}

fn seen(effect: &Effect, trigger: &Trigger) -> Option<Outcome> {
    match trigger {
        Trigger::Outcome { predicate, .. } => {
            outcome_of(effect).filter(|outcome| takes(*predicate, outcome.status)).cloned()
        }
        Trigger::Notice { name, .. } => {
            let value = effect.notices.get(name)?.clone();
            Some(Outcome { status: Settled::Completed, summary: name.clone(), value })
        }
        _ => None,
    }
}

/// The blocks of a firing that can still run, given its effects and whether `on failure` counts.
pub fn prospects(rule: &Rule, firing: &Firing, effects: &[&Effect], fails: bool) -> Vec<BlockId> {
    let (Nesting { awaits, requesters }, mut found) = (rule.nesting(), vec![]);
    for Nested { inner: Await { block, trigger, .. }, holder, .. } in awaits {
        let is_to_come = |sites: &[Site]| {
            let first = sites.iter().find_map(|at| effects.iter().find(|e| e.request.site == *at));
            first.is_some_and(|it| outcome_of(it).is_none() || seen(it, trigger).is_some())
                || sites.iter().any(|site| found.contains(&requesters[*site as usize]))
        };
        let can_come = match trigger {
            Trigger::Outcome { sites, .. } | Trigger::Notice { sites, .. } => is_to_come(sites),
            Trigger::Broken { site, .. } => is_to_come(&[*site]),
            Trigger::Quiet { .. } => true,
            Trigger::UnhandledFailure => fails,
        };
        if can_come && (firing.armed.contains(block) || found.contains(&holder)) {
            found.push(*block);
        }
    }
    found
}

/// The sites that an `after` or notice block is about.
pub fn awaited(trigger: &Trigger) -> &[Site] {
    match trigger {
        Trigger::Outcome { sites, .. } | Trigger::Notice { sites, .. } => sites,
        _ => &[],
    }
}

fn takes(predicate: Predicate, status: Settled) -> bool {
    match predicate {
        Predicate::Succeeds => status == Settled::Completed,
        Predicate::Fails => status == Settled::Failed,
        Predicate::TimesOut => status == Settled::TimedOut,
        Predicate::Cancelled => status == Settled::Cancelled,
        Predicate::Completes => true,
    }
}
