//! Commands, file effects and real providers' runs. Each is claimed durably, run, and then settled,
//! so that of any number of workers one runs it, once.

use super::Pass;
use super::asking::WRITES_PER_TURN;
use crate::Error;
use crate::docket::Place;
use crate::driver::Driver;
use crate::instance::{Instance, real_key};
use crate::loaded;
use crate::providers::Provider;
use crate::runs::{Cache, Run, Running, Unstarted, Work, at_capacity};
use crate::topic::Room;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::{Command, Refusal};
use whip_core::kernel::{Kernel, Sink};
use whip_core::state::{InstanceStatus, Outcome, Settled};
use whip_core::time::Millis;
use whip_providers::job::Job;
use whip_providers::thread::continued;

/// How often a pass looks at the clock and the log while it waits for a run.
const WATCH_EVERY: Millis = 25;

/// The local runs of all instances together, unless one instance alone may have more.
const MOST_RUNS: usize = 32;

/// The longest wait before a result is offered again to a store that is out.
const OUTAGE_REST: Millis = 1000;

/// How an attempt to start a run came out.
enum Start {
    Started,
    AtCapacity,
    /// Another process got there first, or has paused it.
    Unwanted,
}

impl Driver<'_> {
    /// Runs the jobs that are in line to their ends. A signal is passed on to the commands, and ends
    /// the process once they have settled.
    pub(super) fn run_outside(
        &mut self,
        instance: &mut Instance,
        pass: &mut Pass,
    ) -> Result<(), Error> {
        if instance.docket().heads().is_empty() {
            return Ok(());
        }
        self.providers.signals.defer();
        self.worker.kept = Some(Cache::default());
        // The children that were open when a write failed, until they are open again.
        let mut outage: Option<Vec<Text>> = None;
        let seen_through = loop {
            self.providers.signals.noted().inspect(|signal| self.worker.interrupt(*signal));
            let children = self.worker.kept.as_ref().map(Cache::ids).unwrap_or_default();
            let mut turn = || {
                if let Some(children) = &outage {
                    instance.forget_unwritten()?;
                    for id in children.iter().chain(&self.worker.awaited()) {
                        self.open(id).map(|child| self.keep_open(child))?;
                    }
                }
                self.tend(instance)?;
                self.start_runs(instance, pass)?;
                Ok(!self.worker.running.is_empty() && self.serve_children()?)
            };
            match turn() {
                Ok(_) if self.worker.running.is_empty() => break Ok(()),
                Ok(moved) => {
                    outage = None;
                    (!moved).then(|| self.worker.runner.rest(WATCH_EVERY));
                }
                // A result is kept until the store takes it.
                Err(Error::Store(error))
                    if error.is_outage()
                        && !self.worker.running.is_empty()
                        && self.providers.signals.noted().is_none() =>
                {
                    outage.is_none().then(|| (self.worker.on_outage)(&error));
                    outage.get_or_insert(children);
                    // Its lease must be renewed within a sixth of its length from the outage's end.
                    self.worker.runner.rest(OUTAGE_REST.min(self.providers.lease / 12).max(1));
                }
                Err(error) => break Err(error),
            }
        };
        self.worker.running.clear();
        self.worker.kept = None;
        self.providers.signals.resume();
        seen_through
    }

    /// Claims and starts the jobs that are in line, while there is room.
    pub(super) fn start_runs(
        &mut self,
        instance: &mut Instance,
        pass: &mut Pass,
    ) -> Result<(), Error> {
        let (mut stuck, mut claims) = (vec![], 0);
        while let Some((id, place, room)) = (instance.docket().heads().into_iter())
            .find(|(_, place, room)| self.has_room(room) && !stuck.contains(place))
        {
            if self.worker.is_follower && claims >= WRITES_PER_TURN {
                pass.has_more = true;
                break;
            }
            let paths = self.providers.lazy_paths(&instance.provenance);
            let job =
                instance.kernel().pending_among(&[id]).pop().map(|it| instance.job(it, &paths));
            let is_real =
                self.store().load(real_key(&instance.lifecycle().id, &instance.provenance))?;
            let provider = job.as_ref().and_then(|job| self.provider_for(job, is_real).ok());
            let Some((job, provider)) = job.zip(provider.filter(|it| it.claims_first())) else {
                instance.docket().ask_again(id);
                continue;
            };
            if !self.may_start(&room, &job, provider) {
                stuck.push(place);
                continue;
            }
            let full = Place::Capacity(job.target().into(), room);
            claims += usize::from(place != full);
            match self.start_run(instance, job, provider, is_real)? {
                Start::Started => pass.ran_effects += 1,
                Start::Unwanted => instance.docket().ask_again(id),
                Start::AtCapacity if !self.worker.is_follower => {
                    instance.docket().put(id, Some(Place::Obstacle), None);
                }
                Start::AtCapacity => {
                    instance.docket().put(id, Some(full.clone()), None);
                    stuck.push(full);
                }
            }
        }
        Ok(())
    }

    fn may_start(&self, room: &Room, job: &Job, provider: Provider) -> bool {
        let siblings = || self.worker.runs_of(&job.instance).filter(|it| it.room == Room::Local);
        // File effects keep their order, since two may name one file.
        let files = |provider| provider == Provider::Files;
        self.providers.signals.noted().is_none()
            && (*room != Room::Local || siblings().count() < self.providers.concurrency.get())
            && !(files(provider) && siblings().any(|sibling| files(sibling.provider)))
    }

    pub(super) fn has_room(&self, room: &Room) -> bool {
        let most = match room {
            Room::Local => MOST_RUNS.max(self.providers.concurrency.get()),
            Room::Endpoint { most, .. } => *most,
        };
        // Otherwise the turns could take all the room that their tools need.
        let busy = self.worker.running.iter().filter(|it| it.children.awaited.is_none());
        busy.filter(|it| it.room == *room).count() < most
    }

    fn start_run(
        &mut self,
        instance: &mut Instance,
        job: Job,
        provider: Provider,
        is_real: Option<bool>,
    ) -> Result<Start, Error> {
        if self.paused_ancestor(instance)?.is_some() {
            return Ok(Start::Unwanted);
        }
        if job.continues_thread() {
            instance.recall()?;
        }
        if provider == Provider::Real && is_real.is_none() {
            self.store().save(real_key(&job.instance, &job.provenance), &true)?;
        }
        self.keep_lease()?;
        instance.catch_up()?;
        let (began, now, name) = (self.environment().clock.now(), self.now(), &self.worker.name);
        let claimed = instance.transact_seeing(|kernel, sink, lifecycle| {
            if !lifecycle.wants(&job) {
                return Ok(Err(Start::Unwanted));
            }
            let effect = job.id();
            let (run, rows) =
                match Run::claim(kernel, sink, effect, provider.name_for(&job).into(), name, now) {
                    Err(Refusal::AtCapacity) => {
                        kernel
                            .execute(&Command::Block { effect, obstacle: at_capacity() }, sink)?;
                        return Ok(Err(Start::AtCapacity));
                    }
                    claimed => claimed?,
                };
            let state = job.continues_thread().then(|| kernel.export()).flatten();
            Ok(Ok((run, rows, state.map(|state| continued(&state, &job)).unwrap_or_default())))
        })?;
        let (run, rows, link) = match claimed {
            Ok(claimed) => claimed,
            Err(start) => return Ok(start),
        };
        let (job, link, providers) = (Arc::new(job), Arc::new(link), self.providers.clone());
        let work = Work { job: job.clone(), provider, link: link.clone(), rows, providers };
        let began_work = match self.ready_files(&job) {
            Err(Error::Store(error)) => {
                self.warn(error.to_string());
                Err(None)
            }
            Err(error) => Err(Some(error.to_string())),
            Ok(()) => (self.worker.runner.start(work))
                .map_err(|why| Some(format!("cannot start a thread: {why}"))),
        };
        // One that did not begin is in hand like any other, until the store has taken its end.
        let (is_unstarted, task) = match began_work {
            Ok(task) => (false, task),
            Err(why) => (why.is_none(), Unstarted::task(why.unwrap_or_default())),
        };
        let (stopped, result, notes, children) = Default::default();
        self.worker.running.push(Running {
            room: Room::of(&job, provider, &self.providers),
            job,
            provider,
            run,
            began,
            task,
            link,
            notes,
            children,
            stopped,
            is_unstarted,
            result,
        });
        Ok(Start::Started)
    }

    /// Settles the instance's runs that are over, and watches the others.
    pub(super) fn tend(&mut self, instance: &mut Instance) -> Result<(), Error> {
        if !self.worker.running.is_empty() {
            self.keep_lease()?;
        }
        instance.catch_up()?;
        let id = instance.lifecycle().id.clone();
        let is_over = |it: &mut Running| it.job.instance == id && it.is_over();
        while let Some(at) = self.worker.running.iter_mut().position(&is_over) {
            if let Some(child) = self.worker.running[at].children.awaited.clone() {
                self.abandon(&child)?;
            }
            settle(instance, &self.worker.running[at], &self.worker.name, self.now())?;
            let ran = self.worker.running.remove(at).result.take();
            ran.into_iter().flat_map(|ran| ran.warnings).for_each(|warning| self.warn(warning));
        }
        self.watch(instance)?;
        self.serve_tools(&id)
    }

    /// Times out what is overdue, and stops each run whose result no one wants.
    fn watch(&mut self, instance: &mut Instance) -> Result<(), Error> {
        let (clock, id) = (self.environment().clock, instance.lifecycle().id.clone());
        for Running { job, began, task, .. } in self.worker.runs_of(&id) {
            let reached = began.saturating_add(task.elapsed());
            if let Some(deadline) = job.effect.request.deadline.filter(|it| *it <= reached) {
                clock.sleep_until(deadline);
            }
        }
        let now = clock.now().max(self.now());
        for running in self.worker.running.iter_mut().filter(|it| it.job.instance == id) {
            running.save_notes(instance, &self.worker.name, now)?;
        }
        instance.execute(&Command::Tick { now })?;
        let lifecycle = instance.lifecycle();
        for running in self.worker.running.iter_mut().filter(|it| it.job.instance == id) {
            let wanted = running.is_current(lifecycle, &self.worker.name)
                && lifecycle.timeline.effect(running.job.id()).is_ok_and(|it| !it.cancel_requested);
            // On a paused or finished instance `tick` does nothing, and the run must still end.
            if running.is_overdue(now) {
                running.stop(Settled::TimedOut);
            } else if !wanted || lifecycle.status == InstanceStatus::Cancelled {
                running.stop(Settled::Cancelled);
            }
        }
        Ok(())
    }
}

/// Says whether the outcome was taken.
fn end(
    kernel: &mut dyn Kernel,
    sink: &mut dyn Sink,
    run: Run,
    outcome: &Outcome,
) -> Result<bool, Refusal> {
    match run.settle(kernel, sink, outcome) {
        // The run was lost, and a restore may since have gone back to before its request.
        Err(Refusal::StaleRun | Refusal::UnknownEffect) => Ok(false),
        taken => taken,
    }
}

/// Ends the run, with its transcript, its part of a thread and its rows, all or none.
fn settle(
    instance: &mut Instance,
    running: &Running,
    worker: &Text,
    now: Millis,
) -> Result<(), Error> {
    let (job, ran) = (&running.job, running.result.as_ref().expect("it is over"));
    instance.settle_and_step(|kernel, sink, lifecycle| {
        running.write_notes(kernel, sink, lifecycle, worker)?;
        // Stopping a worker ends no workflow that killing it would have let go on.
        let is_interrupted = running.stopped.is_none() && running.link.stop().is_some();
        let has_failed = ran.outcome.status == Settled::Failed;
        if running.is_unstarted || is_interrupted && job.is_repeatable() && has_failed {
            let is_wanted =
                lifecycle.timeline.effect(job.id()).is_ok_and(|it| !it.cancel_requested);
            running.run.hand_back(kernel, sink, is_wanted, now)?;
            return Ok(());
        }
        let outcome = running.write_thread(kernel, sink, (lifecycle, worker), &ran.outcome)?;
        let taken = end(kernel, sink, running.run, &outcome)?;
        if !taken || lifecycle.is_finished() {
            return Ok(());
        }
        loaded::admit_listed(kernel, sink, job, &outcome)?;
        Ok(loaded::admit_rows(kernel, sink, job, &ran.facts)?)
    })
}
