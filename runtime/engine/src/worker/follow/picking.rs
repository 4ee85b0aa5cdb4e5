//! Taking instances from the agenda, and putting them back.

use super::{Follower, Served};
use crate::Error;
use crate::ingress::POLL_EVERY;
use crate::topic::Topic;
use std::any::Any;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use whip_core::Text;
use whip_core::time::Millis;
use whip_store::{Resting, Watch};

/// Few, so that other workers get a share of a short queue.
const AT_ONCE: usize = 8;

/// How long a hold lasts. It only saves work, so it is short: what a dead follower held is soon free.
const HOLD: Millis = 2000;

#[derive(Default)]
pub(super) struct Picking {
    /// When it next asks the agenda, unless it is told of a change first.
    pub due_at: Option<Millis>,
    /// Set when another process has made an instance due.
    bell: Arc<AtomicBool>,
    listening: Option<Box<dyn Any>>,
    /// The turns until all that it last picked have had one. So a busy follower takes on new
    /// instances as fast as it serves the others.
    turns_owed: usize,
    /// Those that it has let go of, and that the agenda still has as held.
    resting: Vec<Resting>,
    /// From when it last extended its holds until it next does.
    held: Range<Millis>,
}

impl Follower<'_> {
    /// Without it, what another process does is found only at the next look.
    pub(super) fn listen(&mut self) -> Result<(), Error> {
        if self.picking.listening.is_none() {
            // A failure is told once.
            self.picking.listening = Some(Box::new(()));
            let (bell, follower) = (self.picking.bell.clone(), std::thread::current());
            self.picking.listening = Some(self.driver.store().listen(Box::new(move || {
                bell.store(true, Ordering::Release);
                follower.unpark();
            }))?);
        }
        Ok(())
    }

    /// This follower's own doing may have made an instance due.
    pub(super) fn pick_soon(&mut self) {
        self.picking.due_at = Some(Millis::MIN);
    }

    pub(super) fn pick(&mut self) -> Result<(), Error> {
        let (now, picking) = (self.now(), &mut self.picking);
        picking.turns_owed = picking.turns_owed.saturating_sub(1).min(self.ready.len());
        let is_due = || {
            picking.bell.swap(false, Ordering::Acquire)
                || picking.due_at.is_some_and(|at| at <= now)
        };
        if picking.turns_owed > 0 || !is_due() {
            return Ok(());
        }
        self.picking.due_at = None;
        self.put_back()?;
        let picked = self.driver.store().pick(&self.driver.worker.name, now, AT_ONCE, HOLD)?;
        if self.served.is_empty() {
            self.picking.held = now..now + HOLD / 4;
        }
        self.picking.due_at = picked.next.map(|wait| now.saturating_add(wait));
        for id in &picked.instances {
            if self.take_in_hand(id).failures == 0 {
                self.wake(id);
            }
            self.picking.turns_owed = self.ready.len();
        }
        Ok(())
    }

    pub(super) fn take_in_hand(&mut self, id: &Text) -> &mut Served {
        self.picking.resting.retain(|it| it.instance != *id);
        self.served.entry(id.clone()).or_default()
    }

    /// Extends its holds, and its lease if it has runs.
    pub(super) fn keep_holds(&mut self) -> Result<(), Error> {
        let now = self.now();
        if !self.driver.worker.running.is_empty() {
            self.driver.keep_lease()?;
        }
        if !self.served.is_empty() && !self.picking.held.contains(&now) {
            self.picking.held = now..now + HOLD / 4;
            self.driver.store().hold(&self.driver.worker.name, now, HOLD)?;
        }
        Ok(())
    }

    /// The instance is due again at `wake`, or when one of the topics no longer has its stamp.
    pub(super) fn let_go(
        &mut self,
        id: &Text,
        mut wake: Option<Millis>,
        topics: Vec<(Topic, String)>,
    ) {
        let (now, mut watches) = (self.now(), vec![]);
        for (topic, stamp) in topics {
            match topic.name() {
                Some(topic) => watches.push(Watch { topic, stamp }),
                None => wake = wake.into_iter().chain([now + POLL_EVERY]).min(),
            }
        }
        watches.sort();
        watches.dedup_by(|a, b| a.topic == b.topic && a.stamp == b.stamp);
        let wait = wake.map(|wake| wake.saturating_sub(now).max(0));
        if self.served.remove(id).is_some_and(|it| it.is_ready) {
            self.ready.retain(|other| other != id);
        }
        self.picking.resting.push(Resting { instance: id.clone(), wait, watches });
        self.pick_soon();
    }

    /// Tells the agenda of those that it has let go of. That must come before the next pick.
    pub(super) fn put_back(&mut self) -> Result<(), Error> {
        self.driver.store().put_back(
            &self.driver.worker.name,
            self.now(),
            &self.picking.resting,
        )?;
        self.picking.resting.clear();
        Ok(())
    }

    /// When it stops, so that others need not wait for its holds to end.
    pub(super) fn put_back_idle(&mut self) {
        let (worker, awaited) = (&self.driver.worker, self.driver.worker.awaited());
        let is_idle = |id: &&Text| worker.runs_of(id).next().is_none() && !awaited.contains(id);
        let idle: Vec<Text> = self.served.keys().filter(is_idle).cloned().collect();
        idle.iter().for_each(|id| self.let_go(id, Some(Millis::MIN), vec![]));
        self.ready.retain(|id| awaited.contains(id));
    }
}
