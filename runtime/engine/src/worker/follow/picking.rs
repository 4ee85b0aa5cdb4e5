//! A follower on a store with an agenda. It holds an instance while that has rules to fire or runs
//! here, and then puts it back, so what it costs does not grow with the instances that wait.

use super::{Follower, LOOK_EVERY, News, Served};
use crate::Error;
use crate::instance::Instance;
use whip_core::Text;
use whip_core::state::{EffectStatus, InstanceStatus};
use whip_core::time::Millis;
use whip_store::{Agenda, Standing};

/// Few, so that other workers get a share of a short queue.
const AT_ONCE: usize = 4;

/// The most time between two looks of a follower that has nothing to do.
const IDLE_REST: Millis = 500;

/// The wait for an instance whose effect this worker cannot run now, and another one may.
const OFFER_AGAIN: Millis = 2000;

/// How many instances stay open after they are put back, in case this worker picks them again.
const SPARE: usize = 256;

#[derive(Default)]
pub(super) struct Picking {
    /// Whether the last pick found any.
    found: bool,
    /// The least time until the next look.
    pub rest: Millis,
}

impl Follower<'_> {
    /// A look: keeps its holds, wakes those that have moved, and picks others.
    pub(super) fn consult(&mut self, agenda: &dyn Agenda) -> Result<(), Error> {
        let held: Vec<&str> = self.served.keys().map(|id| &**id).collect();
        if !held.is_empty() {
            let (worker, length) = (&self.driver.worker.name, self.driver.providers.lease);
            agenda.hold(worker, &held, length)?.into_iter().for_each(|it| self.note(it));
        }
        // Even with no room and turns to give, or a timer elsewhere could wait for ever.
        let has_unseen = self.served.values().any(|it| it.is_ready && it.sequence == 0);
        if !self.stopping && !has_unseen {
            self.pick(agenda)?;
        }
        let longer = (self.picking.rest + LOOK_EVERY.0).min(IDLE_REST);
        self.picking.rest = if self.served.is_empty() { longer } else { 0 };
        let kept = self.driver.worker.kept.as_mut().expect("a follower keeps instances");
        if kept.len() > self.served.len() + SPARE {
            kept.retain(|id, _| self.served.contains_key(id));
        }
        Ok(())
    }

    /// Between looks, for as long as the agenda has more.
    pub(super) fn pick_more(&mut self) {
        if let Some(agenda) = self.driver.store().agenda().filter(|_| self.picking.found)
            && let Err(error) = self.pick(agenda)
        {
            self.news.push(News::Failed(None, error));
        }
    }

    fn pick(&mut self, agenda: &dyn Agenda) -> Result<(), Error> {
        self.picking.found = false;
        let (worker, length) = (&self.driver.worker.name, self.driver.providers.lease);
        for standing in agenda.pick(worker, AT_ONCE, length)? {
            self.picking.found = true;
            self.served.entry(standing.instance.clone()).or_default();
            self.note(standing);
        }
        Ok(())
    }

    fn note(&mut self, Standing { instance, sequence, notifications }: Standing) {
        let Some(served) = self.served.get_mut(&instance) else { return };
        if served.failures == 0
            && (served.sequence, served.notifications) != (sequence, notifications)
        {
            served.notifications = notifications;
            self.wake(&instance);
        }
    }

    /// After a turn, since a parent and its children may be with different workers.
    pub(super) fn tell_family(
        &self,
        agenda: &dyn Agenda,
        instance: &Instance,
        children: &[Text],
    ) -> Result<(), Error> {
        let id = &instance.lifecycle().id;
        if !children.is_empty() {
            agenda.adopt(id, children)?;
        }
        if self.served[id].sequence < instance.sequence() {
            agenda.notify_parent(id)?;
        }
        Ok(())
    }

    /// After a turn. One at the firing limit stays, or the next worker would fire as many again.
    pub(super) fn put_back_if_idle(
        &mut self,
        agenda: &dyn Agenda,
        instance: &Instance,
        is_over: bool,
    ) -> Result<(), Error> {
        let (id, now) = (&instance.lifecycle().id, self.now());
        let (served, worker) = (&self.served[id], &self.driver.worker);
        let is_busy = served.is_ready || served.is_limited || worker.runs_of(id).next().is_some();
        if is_busy && !is_over {
            return Ok(());
        }
        let is_blocked = |status: &_| matches!(status, EffectStatus::Blocked(_));
        let is_left = self.crowded.contains(id)
            || instance.lifecycle().status == InstanceStatus::Running
                && instance.kernel().pending().iter().any(|effect| is_blocked(&effect.status));
        let waits = served.wake.map(|wake| wake.saturating_sub(now).max(0));
        let wait = waits.into_iter().chain(is_left.then_some(OFFER_AGAIN)).min();
        agenda.put_back(&worker.name, &standing(id, served), wait.filter(|_| !is_over))?;
        self.forget(id);
        Ok(())
    }

    /// When it stops, so that others need not wait for its holds to end.
    pub(super) fn put_back_idle(&mut self) {
        let Some(agenda) = self.driver.store().agenda() else { return };
        let worker = &self.driver.worker;
        let idle = self.served.keys().filter(|id| worker.runs_of(id).next().is_none());
        let idle: Vec<Text> = idle.cloned().collect();
        let put_back = |id| agenda.put_back(&worker.name, &standing(id, &self.served[id]), Some(0));
        let failure = idle.iter().try_for_each(put_back).err();
        self.news.extend(failure.map(|error| News::Failed(None, error.into())));
        idle.iter().for_each(|id| self.forget(id));
    }

    /// Lets go for good of an instance that is damaged and has ended.
    pub(super) fn give_up(&mut self, id: &Text) {
        self.driver.worker.running.retain(|run| run.job.instance != *id);
        if let Some(agenda) = self.driver.store().agenda() {
            let (worker, length) = (&self.driver.worker.name, self.driver.providers.lease);
            let put_back =
                |found: Vec<_>| found.iter().try_for_each(|it| agenda.put_back(worker, it, None));
            let failure = agenda.hold(worker, &[id], length).and_then(put_back).err();
            self.news.extend(failure.map(|error| News::Failed(None, error.into())));
        }
        self.forget(id);
    }

    fn forget(&mut self, id: &Text) {
        self.served.remove(id);
        self.ready.retain(|other| other != id);
        self.crowded.remove(id);
    }
}

fn standing(id: &Text, served: &Served) -> Standing {
    Standing {
        instance: id.clone(),
        sequence: served.sequence,
        notifications: served.notifications,
    }
}
