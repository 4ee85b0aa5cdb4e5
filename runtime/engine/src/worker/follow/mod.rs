//! A worker that steps and works every instance of a store, a turn at a time.
//!
//! No turn waits for a command or fires many rules, and a child takes turns of its own. So one
//! thread serves them all, and keeps its lease between turns.

mod serving;

use crate::Error;
use crate::driver::Driver;
use crate::instance::{Instance, Stepped};
use crate::runs::Lines;
use crate::view::Salvage;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;
use whip_core::Text;
use whip_core::retry::Backoff;
use whip_core::state::InstanceStatus;
use whip_core::time::Millis;
use whip_store::StoreError;

/// The least and the most time between two looks at the store.
const LOOK_EVERY: (Millis, Millis) = (100, 2000);

/// With many instances a look takes long, and the wait for the next is this many times as long.
const REST_PER_LOOK: Millis = 20;

/// The wait after an instance's first error in a row. It doubles with each.
const BACKOFF: Backoff =
    Backoff { first: Duration::from_secs(1), longest: Duration::from_secs(64) };

/// The errors in a row after which an instance's results are not kept for another try.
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
    /// The instances that are unfinished or still have a run.
    served: BTreeMap<Text, Served>,
    /// Those that wait for a turn, in order.
    ready: VecDeque<Text>,
    /// Those whose jobs found no room, in order.
    crowded: Lines<Text>,
    parents: BTreeMap<Text, Text>,
    /// How many of the store's instances it has come across.
    seen: usize,
    /// From the last look until the next.
    resting: std::ops::Range<Millis>,
    stopping: bool,
    pub ran_effects: u64,
    pub news: Vec<News>,
}

#[derive(Default)]
struct Served {
    /// How long its log was when its last turn ended.
    sequence: u64,
    is_ready: bool,
    wake: Option<Millis>,
    /// What has fired since its rules were last at rest.
    stepped: Stepped,
    is_limited: bool,
    failures: u32,
}

impl<'a> Follower<'a> {
    pub fn new(mut driver: Driver<'a>) -> Self {
        driver.providers.signals.defer();
        driver.worker.kept = Some(BTreeMap::new());
        let (served, ready, crowded, parents, seen, resting, stopping, ran_effects, news) =
            Default::default();
        let max_firings = driver.max_firings;
        Self {
            driver,
            max_firings,
            served,
            ready,
            crowded,
            parents,
            seen,
            resting,
            stopping,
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
        let looks = !self.resting.contains(&self.now());
        self.tend(looks);
        if looks {
            self.look();
        }
        if self.stopping {
            if self.driver.worker.running.is_empty() {
                return false;
            }
        }
        match self.next() {
            Some(id) => self.attempt(&id, Self::serve),
            None => self.driver.worker.runner.rest(LOOK_EVERY.0.min(self.resting.end - self.now())),
        }
        self.news.extend(self.driver.warnings.drain(..).map(News::Warning));
        true
    }

    fn next(&mut self) -> Option<Text> {
        if self.stopping {
            // A turn that is to settle needs its tool to end.
            let at = self.ready.iter().position(|id| self.driver.worker.is_awaited(id))?;
            self.ready.swap(0, at);
            self.crowded.clear();
        }
        if let Some(id) = self.crowded.admit(|room, _| self.driver.has_room(room)) {
            return Some(id);
        }
        let id = self.ready.pop_front()?;
        self.served.entry(id.clone()).and_modify(|served| served.is_ready = false);
        Some(id)
    }

    /// Settles the runs that are over, and with `all` watches the rest.
    fn tend(&mut self, all: bool) {
        let (now, served) = (self.now(), &self.served);
        let backs_off = |id: &Text| served[id].failures > 0 && served[id].wake > Some(now);
        let runs = self.driver.worker.running.iter_mut();
        let due = runs.filter_map(|run| {
            (all || run.is_over() || run.link.has_tool_request()).then(|| run.job.instance.clone())
        });
        for id in due.filter(|id| !backs_off(id)).collect::<BTreeSet<_>>() {
            self.attempt(&id, |follower, instance| {
                let before = follower.driver.worker.running.len();
                follower.driver.tend(instance)?;
                // A run that was stale leaves no event, but it does leave room.
                if follower.driver.worker.running.len() < before {
                    follower.wake(&instance.lifecycle().id);
                }
                Ok(())
            });
        }
    }

    /// Wakes the instances that are new, that are due, and whose logs have grown.
    fn look(&mut self) {
        let began = self.now();
        let has_runs = !self.driver.worker.running.is_empty();
        let renewed = if has_runs { self.driver.keep_lease() } else { Ok(()) };
        let store = self.driver.store();
        let looked = renewed.and_then(|()| self.take_on_all());
        self.news.extend(looked.err().map(|error| News::Failed(None, error)));
        let has_grown = |id: &str, served: &Served| {
            let mut grown = false;
            let read = store.read_after(id, served.sequence, &mut |_| {
                grown = true;
                std::ops::ControlFlow::Break(())
            });
            grown || read.is_err()
        };
        let due = self.served.iter().filter(|(id, served)| {
            let is_due = served.wake.is_some_and(|wake| wake <= began);
            let is_watched = served.failures == 0;
            !served.is_ready && (is_due || is_watched && has_grown(id, served))
        });
        due.map(|(id, _)| id.clone()).collect::<Vec<_>>().iter().for_each(|id| self.wake(id));
        let now = self.now();
        let longest = LOOK_EVERY.1.min(self.driver.providers.lease / 4).max(LOOK_EVERY.0);
        let rest = (now - began) * REST_PER_LOOK;
        self.resting = now..now + rest.clamp(LOOK_EVERY.0, longest);
    }

    fn take_on_all(&mut self) -> Result<(), Error> {
        for id in self.driver.store().instances()?.into_iter().skip(self.seen).map(Text::from) {
            self.seen += 1;
            self.served.insert(id.clone(), Served::default());
            self.wake(&id);
        }
        Ok(())
    }

    fn wake(&mut self, id: &Text) {
        if let Some(served) = self.served.get_mut(id).filter(|served| !served.is_ready) {
            served.is_ready = true;
            self.ready.push_back(id.clone());
        }
    }

    /// Does `work` on the open instance. After an error, that is opened afresh and not at once.
    fn attempt(&mut self, id: &Text, work: fn(&mut Self, &mut Instance<'a>) -> Result<(), Error>) {
        if !self.served.contains_key(id) {
            return;
        }
        let done = self.driver.take_open(id).and_then(|mut instance| {
            work(self, &mut instance)?;
            if self.served.contains_key(id) || !instance.lifecycle().is_finished() {
                self.driver.keep_open(instance);
            }
            Ok(())
        });
        if let Err(Error::Unreadable { .. }) = done
            && Salvage::read(self.driver.store(), id).is_ok_and(|it| it.ending.is_some())
        {
            return self.give_up(id);
        }
        let now = self.now();
        let next_try = |retries| Some(now + BACKOFF.wait(retries).as_millis() as Millis);
        if let (Err(error), Some(served)) = (done, self.served.get_mut(id)) {
            // An outage is no fault of the instance, whose results wait for its end.
            if matches!(error, Error::Store(StoreError::Unreachable { .. })) && !self.stopping {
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
    }

    /// Lets go for good of an instance that is damaged and has ended.
    fn give_up(&mut self, id: &Text) {
        self.driver.worker.running.retain(|run| run.job.instance != *id);
        self.served.remove(id);
        self.ready.retain(|other| other != id);
        self.crowded.remove(id);
    }

    fn now(&self) -> Millis {
        self.driver.environment().clock.now()
    }
}
