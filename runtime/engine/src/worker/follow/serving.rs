//! One instance's turn with a follower.

use super::{Follower, News, Served, TEND_EVERY};
use crate::Error;
use crate::driver::Driver;
use crate::ingress::POLL_EVERY;
use crate::instance::{Instance, LoopSoFar, Stepped};
use crate::topic::Topic;
use crate::worker::Pass;
use whip_core::Text;
use whip_core::catalogue::Kind;

const FIRINGS_PER_TURN: u64 = 1024;

impl<'a> Follower<'a> {
    /// A step and a pass.
    pub(super) fn serve(&mut self, instance: &mut Instance<'a>) -> Result<(), Error> {
        let id = instance.lifecycle().id.clone();
        let served = self.in_hand(&id);
        // One that had moved before this follower took it has waited for something.
        served.has_waited |= !served.has_had_turn && instance.lifecycle().movements > 0;
        served.was_live |= !instance.lifecycle().is_finished();
        served.has_had_turn = true;
        if let Some(carried) = instance.own.loop_so_far.take().filter(|it| it.goes_on) {
            served.stepped = carried.stepped;
        }
        let has_moves = self.step(instance)?;
        // A secret decides how long a step is, and so which of its rules would see an outcome.
        if has_moves && self.driver.kept(instance)?.is_some() {
            self.end_turn(instance, Pass::default(), true);
            return Ok(());
        }
        let (stepped_to, was_held) = (instance.sequence(), self.in_hand(&id).stepped.was_held);
        let pass = self.stepping_early(instance, |driver, instance| driver.work(instance))?;
        self.pick_soon();
        self.ran_effects += pass.ran_effects;
        if pass.cleared_obstacle {
            self.watching.note_cleared_obstacle();
        }
        if instance.uses(Kind::AcquireLease)
            && (pass.ran_effects > 0 || instance.lifecycle().is_finished())
        {
            self.or_tell(Self::wake_lease_waiters);
        }
        pass.crowded.iter().for_each(|room| self.crowded.join(room.clone(), &id));
        // A pause that ended between the step and the pass has left no watch.
        let is_held = pass.watches.iter().any(|(topic, _)| matches!(topic, Topic::Pause(_)));
        let missed_step = was_held && !is_held;
        let has_more =
            has_moves || missed_step || pass.has_more || instance.sequence() > stepped_to;
        self.end_turn(instance, pass, has_more);
        Ok(())
    }

    /// Lets the first settlement that `work` makes take the next step with it, unless something
    /// else must come before that step.
    pub(super) fn stepping_early<T>(
        &mut self,
        instance: &mut Instance<'a>,
        work: impl FnOnce(&mut Driver<'a>, &mut Instance<'a>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let id = instance.lifecycle().id.clone();
        let served = &self.served[&id];
        let left = self.max_firings.saturating_sub(served.stepped.firings);
        let is_free = !(self.stopping || served.is_limited)
            && instance.lifecycle().program().resources.watched_trackers.is_empty()
            && self.driver.paused_ancestor(instance)?.is_none()
            && self.driver.kept(instance)?.is_none();
        instance.own.may_fire_early = is_free.then_some(left.min(FIRINGS_PER_TURN));
        let done = work(&mut self.driver, instance);
        instance.own.may_fire_early = None;
        instance.own.stepped_early.take().inspect(|it| self.in_hand(&id).stepped.add(it));
        done
    }

    /// Keeps the instance in hand, or lets go of it.
    fn end_turn(&mut self, instance: &mut Instance<'a>, pass: Pass, has_more: bool) {
        let (lifecycle, now) = (instance.lifecycle(), self.now());
        let id = lifecycle.id.clone();
        let has_runs = self.driver.worker.runs_of(&id).next().is_some();
        let is_over = lifecycle.is_finished() && !has_runs && !lifecycle.timeline.has_running();
        if pass.took_input || has_runs {
            self.has_waited(&id);
        }
        let served = self.in_hand(&id);
        let polls = (!pass.watches.is_empty()).then_some(now + POLL_EVERY);
        let thinks = instance.steps_aside().then_some(now + TEND_EVERY);
        (served.wake, served.failures) =
            ([pass.wake, polls, thinks].into_iter().flatten().min(), 0);
        if is_over {
            let (was_live, was_instant) = (served.was_live, !served.has_waited);
            let firings = served.stepped.firings;
            self.news.extend(was_live.then(|| News::Finished(id.clone(), lifecycle.status)));
            let kept = self.driver.worker.kept.as_mut().expect("a follower keeps instances");
            let parent = instance.provenance.ancestors.last().and_then(|it| kept.get_mut(it));
            if let Some(carried) = parent.and_then(|it| it.own.loop_so_far.as_mut()) {
                carried.goes_on = was_instant && firings > 0;
            }
            self.let_go(&id, None, vec![]);
        } else if has_more || pass.wake.is_some_and(|wake| wake <= now) {
            self.wake(&id);
        } else if !has_runs && thinks.is_none() && !served.is_limited && !served.is_ready {
            // One at the firing limit stays, or the next worker would fire as many again.
            let stepped = std::mem::take(&mut served.stepped);
            instance.own.loop_so_far = Some(LoopSoFar { stepped, goes_on: false });
            self.let_go(&id, pass.wake, pass.watches);
        }
    }

    /// The firing limit is for loops, and an instance that has waited for the world is in none.
    pub(super) fn has_waited(&mut self, id: &Text) {
        let served = self.in_hand(id);
        (served.stepped, served.has_waited) = (Stepped::default(), true);
    }

    fn in_hand(&mut self, id: &Text) -> &mut Served {
        self.served.get_mut(id).expect("it is being served")
    }

    /// Says whether more rules are ready, and may fire.
    fn step(&mut self, instance: &mut Instance<'a>) -> Result<bool, Error> {
        let id = instance.lifecycle().id.clone();
        let served = self.served.get_mut(&id).expect("it is being served");
        self.driver.max_firings = match served.is_limited {
            true => 0,
            false => self.max_firings.min(served.stepped.firings + FIRINGS_PER_TURN),
        };
        // A step that a pause holds back leaves these as they are.
        (served.stepped.is_at_rest, served.stepped.limited) = (true, false);
        instance.own.takes_turns = true;
        self.driver.step(instance, &mut served.stepped)?;
        if instance.steps_aside() {
            return Ok(false);
        } else if served.stepped.is_at_rest {
            served.is_limited = false;
        } else if !served.is_limited && served.stepped.firings >= self.max_firings {
            served.is_limited = true;
            self.news.push(News::Limited(id, std::mem::take(&mut served.stepped)));
            return Ok(false);
        }
        Ok(!served.stepped.is_at_rest && !served.is_limited)
    }
}
