//! `stranded`: follows the failures whose only handlers may never be armed.

use super::Instance;
use super::step::BlockRun;
use crate::compile::Body;
use whip_core::ir::{Site, Trigger};
use whip_core::state::{EffectId, EffectStatus, FiringId, Settled};

impl Instance {
    /// How the effect has ended badly, unless a block that covers its site takes that.
    pub(super) fn uncovered_failure(&self, body: &Body, id: EffectId) -> Option<Settled> {
        let effect = &self.effects[id];
        let EffectStatus::Settled(outcome) = &effect.status else { return None };
        let site = &body.sites[effect.request.site as usize];
        site.is_uncovered_failure(outcome.status).then_some(outcome.status)
    }

    /// Decides again which of the firing's failures with late handlers are unmatched. Any change to
    /// the firing can alter that, in either direction.
    pub(super) fn find_stranded(&mut self, body: &Body, id: FiringId) {
        let mut can_run = None;
        for site in &body.exposed {
            let firing = &self.firings[id];
            let Some(effect) = firing.effect_of(&[*site]) else { continue };
            let Some(status) = self.uncovered_failure(body, effect) else { continue };
            let can_run = can_run.get_or_insert_with(|| self.blocks_that_can_run(body, id));
            let handlers = body.sites[*site as usize].late_handlers.iter();
            let is_matched = handlers.filter(|it| Body::takes(it.0, status)).any(|(_, block)| {
                can_run[body.blocks[*block as usize].parent as usize]
                    || firing.armed.has(block)
                    || firing.observed.iter().any(|(seen_by, _)| seen_by == block)
            });
            if is_matched == firing.unmatched.has(site) {
                self.set_unmatched(body, effect, (!is_matched).then_some(status));
            }
        }
    }

    fn blocks_that_can_run(&self, body: &Body, id: FiringId) -> Vec<bool> {
        let mut can_run = vec![false; body.blocks.len()];
        for (block, own) in (0..).zip(&body.blocks) {
            if !can_run[own.parent as usize] && !self.firings[id].armed.has(&block) {
                continue;
            }
            let is_unsettled = |sites: &[Site]| {
                let may_request = |site: &Site| can_run[body.sites[*site as usize].block as usize];
                self.is_pending(id, sites) || sites.iter().any(may_request)
            };
            can_run[block as usize] = match &own.trigger {
                Some(Trigger::Outcome { sites, .. } | Trigger::Notice { sites, .. }) => {
                    is_unsettled(sites) || self.awaited(body, id, block).is_some()
                }
                Some(Trigger::Broken { site, .. }) => is_unsettled(&[*site]),
                Some(Trigger::Quiet { .. }) => true,
                Some(Trigger::UnhandledFailure) | None => false,
            };
        }
        can_run
    }

    /// Whether it is an armed `quiet` block with a stranded failure inside. A stored log may have
    /// been written by a release in which such a failure did not hold the block back.
    pub(super) fn is_held_by_stranded(&self, run: BlockRun) -> bool {
        let (body, firing) = (&run.rule.body, &self.firings[run.firing]);
        let mut stranded = firing.unmatched.iter().filter(|site| body.exposed.contains(site));
        firing.armed.has(&run.block)
            && stranded.any(|site| body.sites[*site as usize].scopes.contains(&run.block))
    }
}
