//! A worker that steps and works every instance of a store, a turn at a time.
//!
//! It picks from the store's agenda the instances that are due. It holds each while that has rules
//! to fire or runs here, and then puts it back with what it waits for. So an instance that waits
//! costs no time and no memory. No turn waits for a command or does much work, and a child takes
//! turns of its own, so one thread serves them all.

mod picking;
mod serving;
mod watching;

use crate::Error;
use crate::driver::Driver;
use crate::instance::{Instance, Stepped};
use crate::runs::{Cache, Lines};
use crate::view::Salvage;
use picking::Picking;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::time::Duration;
use watching::Watching;
use whip_core::Text;
use whip_core::retry::Backoff;
use whip_core::state::InstanceStatus;
use whip_core::time::Millis;

/// How often it watches its runs, and the longest that it rests, so that it hears a signal.
const TEND_EVERY: Millis = 100;

/// The wait after an instance's first error in a row. It doubles with each.
const BACKOFF: Backoff =
    Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(64) };

/// The errors in a row, other than outages, after which an instance's results are given up.
const TRIES_TO_SETTLE: u32 = 3;

/// What a follower has to tell.
pub enum News {
    Finished(Text, InstanceStatus),
    /// It fires no more of that instance's rules until another process has brought them to rest.
    Limited(Text, Stepped),
    /// With the instance, unless it is the store as a whole that failed. It will try again.
    Failed(Option<Text>, Error),
    Warning(String),
    /// It has had a signal, and waits for this many runs.
    Stopping(usize),
}

pub struct Follower<'a> {
    driver: Driver<'a>,
    max_firings: u64,
    /// The instances that it has in hand.
    served: BTreeMap<Text, Served>,
    /// Those of them that wait for a turn, in order.
    ready: VecDeque<Text>,
    /// Those whose jobs found no room, in order, in hand or not.
    crowded: Lines,
    picking: Picking,
    watching: Watching,
    /// From when it last watched its runs until it next does.
    tended: Range<Millis>,
    stopping: bool,
    /// Why it has ended, if its store is no longer the one at its address.
    pub lost_store: Option<Error>,
    pub ran_effects: u64,
    pub news: Vec<News>,
}

#[derive(Default)]
struct Served {
    is_ready: bool,
    /// Whether a turn has found it unfinished.
    was_live: bool,
    has_had_turn: bool,
    /// Whether it has ever really waited.
    has_waited: bool,
    wake: Option<Millis>,
    /// What has fired since it last really waited.
    stepped: Stepped,
    is_limited: bool,
    failures: u32,
}

impl<'a> Follower<'a> {
    pub fn new(mut driver: Driver<'a>) -> Self {
        driver.providers.signals.defer();
        (driver.worker.kept, driver.worker.is_follower) = (Some(Cache::default()), true);
        let (served, ready, crowded, picking, watching, tended) = Default::default();
        let (stopping, lost_store, ran_effects, news) = Default::default();
        let max_firings = driver.max_firings;
        Self {
            driver,
            max_firings,
            served,
            ready,
            crowded,
            picking,
            watching,
            tended,
            stopping,
            lost_store,
            ran_effects,
            news,
        }
    }

    /// It starts nothing more, and ends when its runs have settled.
    pub fn stop(&mut self) {
        self.stopping = true;
        self.news.push(News::Stopping(self.driver.worker.running.len()));
    }

    /// Serves one instance, or rests a moment. False once it has stopped.
    pub fn turn(&mut self) -> bool {
        if self.stopping {
            self.driver.providers.signals.noted().inspect(|it| self.driver.worker.interrupt(*it));
        } else if self.driver.providers.signals.take() {
            self.stop();
        }
        self.tend();
        if self.stopping {
            self.put_back_idle();
        } else {
            self.or_tell(Self::look_at_watches);
            self.or_tell(Self::pick);
        }
        let has_ended =
            self.lost_store.is_some() || self.stopping && self.driver.worker.running.is_empty();
        match self.next().filter(|_| !has_ended) {
            Some(id) => self.attempt(&id, Self::serve),
            None => {
                self.or_tell(Self::put_back);
                (!has_ended).then(|| self.rest());
            }
        }
        self.news.extend(self.driver.warnings.drain(..).map(News::Warning));
        !has_ended
    }

    fn or_tell(&mut self, work: fn(&mut Self) -> Result<(), Error>) {
        let failure = work(self).err();
        self.news.extend(failure.map(|error| News::Failed(None, error)));
    }

    fn rest(&mut self) {
        let wakes = self.served.values().filter_map(|served| served.wake);
        let until = wakes.chain(self.picking.due_at.filter(|_| !self.stopping)).min();
        let wait = until.map_or(TEND_EVERY, |until| until.saturating_sub(self.now()));
        self.driver.worker.runner.rest(wait.clamp(1, TEND_EVERY));
    }

    fn next(&mut self) -> Option<Text> {
        // Its hold is not needed for a turn, and may be another's by now.
        while let Some(id) = self.crowded.admit(|room| !self.stopping && self.driver.has_room(room))
        {
            if self.take_in_hand(&id).failures == 0 {
                return Some(id);
            }
        }
        let id = self.ready.pop_front()?;
        self.served.entry(id.clone()).and_modify(|served| served.is_ready = false);
        Some(id)
    }

    /// Settles the runs that are over, wakes what is due, and now and then watches the other runs.
    fn tend(&mut self) {
        let now = self.now();
        let watches_all = !self.tended.contains(&now);
        let served = &self.served;
        let backs_off =
            |id: &Text| served.get(id).is_some_and(|it| it.failures > 0 && it.wake > Some(now));
        let runs = self.driver.worker.running.iter_mut();
        let due = runs.filter_map(|run| {
            (watches_all || run.is_over() || run.link.has_tool_request())
                .then(|| run.job.instance.clone())
        });
        for id in due.filter(|id| !backs_off(id)).collect::<BTreeSet<_>>() {
            self.attempt(&id, |follower, instance| {
                let id = instance.lifecycle().id.clone();
                let before = (follower.driver.worker.running.len(), instance.lifecycle().movements);
                follower.stepping_early(instance, |driver, instance| driver.tend(instance))?;
                // A run that was stale leaves no event, but it does leave room.
                if (follower.driver.worker.running.len(), instance.lifecycle().movements) != before
                {
                    follower.wake(&id);
                }
                Ok(())
            });
        }
        if watches_all || self.ready.is_empty() {
            let due = self
                .served
                .iter()
                .filter(|(_, it)| !it.is_ready && it.wake.is_some_and(|at| at <= now));
            due.map(|(id, _)| id.clone()).collect::<Vec<_>>().iter().for_each(|id| self.wake(id));
        }
        if watches_all {
            self.tended = now..now + TEND_EVERY;
            self.or_tell(Self::keep_holds);
            // A turn that is to settle needs its tool to end.
            for id in self
                .driver
                .worker
                .awaited()
                .iter()
                .filter(|_| self.stopping)
                .cloned()
                .collect::<Vec<_>>()
            {
                self.take_in_hand(&id);
                self.wake(&id);
            }
        }
    }

    fn wake(&mut self, id: &Text) {
        let may_move = !self.stopping || self.driver.worker.awaited().contains(id);
        if let Some(served) = self.served.get_mut(id).filter(|it| may_move && !it.is_ready) {
            served.is_ready = true;
            self.ready.push_back(id.clone());
        }
    }

    /// Does `work` on the open instance. After an error, that is opened afresh and not at once.
    fn attempt(&mut self, id: &Text, work: fn(&mut Self, &mut Instance<'a>) -> Result<(), Error>) {
        let Some(served) = self.served.get_mut(id) else { return };
        let kept = self.driver.worker.kept.as_mut().expect("a follower keeps instances");
        let seen = kept.get_mut(id).map(|it| (it.sequence(), !it.lifecycle().is_finished()));
        served.was_live |= seen.is_some_and(|(_, is_live)| is_live);
        let done = self.driver.take_open(id).and_then(|mut instance| {
            // What another process has done is no part of a loop.
            if seen.is_some_and(|(sequence, _)| sequence < instance.sequence()) {
                self.has_waited(id);
                instance.own.loop_so_far = None;
                self.wake(id);
            }
            instance.own.holder = Some(self.driver.worker.name.clone());
            work(self, &mut instance)?;
            instance.own.holder = None;
            // Its parent will want its result.
            if self.served.contains_key(id)
                || !instance.lifecycle().is_finished()
                || !instance.provenance.ancestors.is_empty()
            {
                self.driver.keep_open(instance);
            }
            Ok(())
        });
        self.close_spare(false);
        let Err(error) = done else { return };
        if matches!(error, Error::UnknownInstance(_))
            || matches!(error, Error::Unreadable { .. })
                && Salvage::read(self.driver.store(), id).is_ok_and(|it| it.ending.is_some())
        {
            self.driver.worker.running.retain(|run| run.job.instance != *id);
            return self.let_go(id, None, vec![]);
        }
        let (now, is_interrupted) =
            (self.now(), self.stopping && self.driver.providers.signals.noted().is_some());
        let next_try = |retries| Some(now + BACKOFF.wait(retries).as_millis() as Millis);
        let served = self.take_in_hand(id);
        // An outage is no fault of the instance, whose results wait for its end.
        if matches!(&error, Error::Store(it) if it.is_outage()) && !is_interrupted {
            (served.wake, served.failures) = (next_try(0), 1);
            return self.news.push(News::Failed(None, error));
        }
        served.wake = next_try(served.failures);
        served.failures += 1;
        if served.failures >= TRIES_TO_SETTLE {
            self.driver.worker.running.retain(|run| run.job.instance != *id);
        }
        self.news.push(News::Failed(Some(id.clone()), error));
    }

    fn close_spare(&mut self, even_if_few: bool) {
        let kept = self.driver.worker.kept.as_mut().expect("a follower keeps instances");
        if even_if_few || kept.is_crowded(self.served.len()) {
            kept.trim(|id| self.served.contains_key(id));
        }
    }

    fn now(&self) -> Millis {
        self.driver.environment().clock.now()
    }
}
