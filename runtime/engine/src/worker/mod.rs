//! The worker: one pass over the effects that can run now.

mod ask;
mod asking;
mod channel;
mod child;
mod follow;
mod leases;
mod outside;
mod setup;
mod signal;
mod tidy;
mod tools;

pub use crate::runs::{Configure, Runner, Setup, Task, Work, Worker};
pub use follow::{Follower, News};

use crate::docket::Place;
use crate::driver::Driver;
use crate::instance::Instance;
use crate::topic::{Room, Topic};
use crate::{Error, ingress};
use whip_core::Text;
use whip_core::command::Command;
use whip_core::state::InstanceStatus;
use whip_core::time::Millis;

/// How often a worker that waits asks whether another one is still alive.
const CHECK_LEASES_EVERY: Millis = 1000;

/// How often a worker that is no follower asks whether the pause that holds a child is over.
const CHECK_HOLD_EVERY: Millis = 1000;

/// What one pass did.
#[derive(Debug, Default)]
pub struct Pass {
    pub ran_effects: u64,
    /// The sequence of each event that settled an effect.
    pub settled: Vec<u64>,
    /// Whether the rules have anything new to see, from this process or another. A descendant's
    /// work counts too, since it may have changed the workspace.
    pub moved: bool,
    /// The next moment at which the clock alone gives a pass something to do.
    pub wake: Option<Millis>,
    /// All else that could, each with its stamp.
    watches: Vec<(Topic, String)>,
    /// The full rooms for which a follower left jobs.
    crowded: Vec<Room>,
    /// Whether a follower left effects for its next turn.
    has_more: bool,
    /// Whether a source or a channel gave anything.
    took_input: bool,
    /// Whether an effect that had an obstacle no longer has one.
    cleared_obstacle: bool,
}

impl Pass {
    fn wake_at(&mut self, moment: Option<Millis>) {
        self.wake = self.wake.into_iter().chain(moment).min();
    }
}

impl<'a> Driver<'a> {
    /// Opens an instance, unless a follower has it open.
    pub(crate) fn take_open(&mut self, id: &str) -> Result<Instance<'a>, Error> {
        match self.worker.kept.as_mut().and_then(|kept| kept.take(id)) {
            Some(mut instance) => instance.catch_up().map(|()| instance),
            None => self.open(id),
        }
    }

    pub(crate) fn keep_open(&mut self, instance: Instance<'a>) {
        if let Some(kept) = &mut self.worker.kept {
            kept.put(instance);
        }
    }

    /// Ends the runs of dead workers, times out what is overdue, polls the sources, and runs each
    /// effect that is due: first those of the built-in providers, oldest first, and then commands,
    /// file effects and real providers' runs.
    pub fn work(&mut self, instance: &mut Instance) -> Result<Pass, Error> {
        // An error may have left effects in no place.
        self.pass(instance).inspect_err(|_| instance.own.docket = None)
    }

    fn pass(&mut self, instance: &mut Instance) -> Result<Pass, Error> {
        let before = instance.lifecycle().movements + self.descendant_movements;
        let (mut pass, now) = (Pass::default(), self.now());
        instance.catch_up()?;
        self.note_answerer(instance)?;
        instance.own.settlements.clear();
        if self.lose_expired(instance)? {
            pass.wake_at(Some(now + CHECK_LEASES_EVERY));
        }
        let held_by = self.paused_ancestor(instance)?;
        match held_by.clone() {
            Some(it) if self.worker.is_follower => {
                pass.watches.push((Topic::Pause(it), true.to_string()));
            }
            Some(_) => pass.wake_at(Some(now + CHECK_HOLD_EVERY)),
            None => drop(instance.execute(&Command::Tick { now })?),
        }
        self.tidy(instance)?;
        if instance.lifecycle().status == InstanceStatus::Running && held_by.is_none() {
            self.set_up_for(instance)?;
            let unpolled = instance.sequence();
            ingress::poll(instance, self)?;
            pass.took_input = instance.sequence() > unpolled;
            self.ask_providers(instance, now, &mut pass)?;
            match self.worker.follows() {
                true => self.start_runs(instance, &mut pass)?,
                false => self.run_outside(instance, &mut pass)?,
            }
            self.tidy(instance)?;
            self.note_waits(instance, now, &mut pass)?;
        } else if !self.worker.follows() {
            self.lose_expired_below(instance)?;
        }
        pass.settled = std::mem::take(&mut instance.own.settlements);
        pass.moved = instance.lifecycle().movements + self.descendant_movements > before;
        Ok(pass)
    }

    /// What the instance waits for at the end of a pass that began at `now`.
    fn note_waits(
        &self,
        instance: &mut Instance,
        now: Millis,
        pass: &mut Pass,
    ) -> Result<(), Error> {
        let is_unplaced = instance.provenance.is_unplaced;
        let docket = instance.docket();
        pass.wake_at(docket.wake(now));
        if !self.worker.is_follower {
            return Ok(());
        }
        pass.has_more |= docket.has_unasked();
        let rooms = docket.heads().into_iter().map(|(.., room)| room);
        pass.crowded = rooms.filter(|room| !self.has_room(room)).collect();
        let rooms = pass.crowded.iter().cloned().map(Topic::Room);
        let has_obstacle = is_unplaced || docket.first_in(&Place::Obstacle).is_some();
        let unstamped = rooms.chain(has_obstacle.then_some(Topic::Obstacle));
        pass.watches.extend(unstamped.map(|topic| (topic, String::new())));
        pass.watches.extend(docket.polled.values().flat_map(|it| it.stamps.iter().cloned()));
        if let Some(issues) = &docket.issues {
            let watch = |(name, at): (&Text, &i64)| (Topic::Tracker(name.clone()), at.to_string());
            pass.watches.extend(issues.revisions.iter().map(watch));
            pass.wake_at(ingress::next_expiry(issues, self.workspace, self.now())?);
        } else if !instance.lifecycle().program().resources.watched_trackers.is_empty() {
            pass.wake_at(Some(now + ingress::POLL_EVERY));
        }
        Ok(())
    }
}
