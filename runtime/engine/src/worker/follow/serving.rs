//! One instance's turn with a follower.

use super::{Follower, News};
use crate::Error;
use crate::instance::Instance;
use whip_core::time::Millis;

/// How often an instance is served whose sources, channels or trackers change with no event.
const POLL_EVERY: Millis = 1000;

const FIRINGS_PER_TURN: u64 = 1024;

impl<'a> Follower<'a> {
    /// A step and a pass.
    pub(super) fn serve(&mut self, instance: &mut Instance<'a>) -> Result<(), Error> {
        let (id, was_finished) =
            (instance.lifecycle().id.clone(), instance.lifecycle().is_finished());
        let has_more = self.step(instance)?;
        let stepped_to = instance.sequence();
        let pass = self.driver.work(instance)?;
        self.ran_effects += pass.ran_effects;
        let (lifecycle, now) = (instance.lifecycle(), self.now());
        self.parents
            .extend(instance.awaited_children().into_iter().map(|child| (child, id.clone())));
        pass.crowded.into_iter().for_each(|room| self.crowded.join(room, &id));

        let resources = &lifecycle.program().resources;
        let polls = !resources.sources.is_empty()
            || !resources.channels.is_empty()
            || !resources.watched_trackers.is_empty();
        let served = self.served.get_mut(&id).expect("it is being served");
        let has_grown = served.sequence < instance.sequence();
        let is_first_turn = served.sequence == 0;
        served.wake = pass.wake.into_iter().chain(polls.then_some(now + POLL_EVERY)).min();
        (served.sequence, served.failures) = (instance.sequence(), 0);
        if has_more || instance.sequence() > stepped_to {
            self.wake(&id);
        }
        if let Some(parent) = self.parents.get(&id).filter(|_| has_grown).cloned() {
            self.wake(&parent);
        }
        let has_runs = || {
            self.driver.worker.runs_of(&id).next().is_some()
                || lifecycle.timeline.effects().any(|effect| effect.worker.is_some())
        };
        let is_over = lifecycle.is_finished() && !has_runs();
        if is_over {
            self.served.remove(&id);
            self.parents.remove(&id);
            if !(is_first_turn && was_finished) {
                self.news.push(News::Finished(id, lifecycle.status));
            }
        }
        Ok(())
    }

    /// Says whether more rules are ready, and may fire.
    fn step(&mut self, instance: &mut Instance<'a>) -> Result<bool, Error> {
        let id = instance.lifecycle().id.clone();
        let served = self.served.get_mut(&id).expect("it is being served");
        self.driver.max_firings = match served.is_limited {
            true => 0,
            false => self.max_firings.min(served.stepped.firings + FIRINGS_PER_TURN),
        };
        self.driver.step(instance, &mut served.stepped)?;
        if !served.stepped.limited {
            (served.stepped, served.is_limited) = Default::default();
        } else if !served.is_limited && served.stepped.firings >= self.max_firings {
            served.is_limited = true;
            self.news.push(News::Limited(id, std::mem::take(&mut served.stepped)));
        }
        Ok(served.stepped.limited && !served.is_limited)
    }
}
