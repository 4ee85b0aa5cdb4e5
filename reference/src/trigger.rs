//! When an armed block is ready, and what it then sees.

use crate::Reference;
use crate::state::{State, outcome_of};
use std::ops::Range;
use whip_core::ir::{Await, BlockId, Expr, Predicate, Site, Trigger};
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
        let mut causes = self.state.effects_of(firing).filter_map(|effect| self.unmatched(effect));
        self.noting(SemanticRule::OnFailure, causes.any(|status| status != Settled::Completed))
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

    /// How the effect settled, if no `after` in its rule's text takes that outcome.
    fn unmatched(&self, effect: &Effect) -> Option<Settled> {
        let status = outcome_of(effect)?.status;
        let matched = self.rule_of(effect.firing).awaits().any(|inner| {
            matches!(&inner.trigger, Trigger::Outcome { sites, predicate }
                if sites.contains(&effect.request.site) && takes(*predicate, status))
        });
        (!matched).then_some(status)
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
        let effect = self.effect_at(firing, awaited(trigger))?;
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
