//! Commands, file effects and real providers' runs. Each is claimed durably, run, and then settled,
//! so that of any number of workers one runs it, once.

use crate::Error;
use crate::driver::Driver;
use crate::instance::Instance;
use crate::loaded;
use crate::providers::Provider;
use crate::runs::{Lines, Room, Run, Running, Work, at_capacity};
use std::collections::BTreeMap;
use std::sync::Arc;
use whip_core::Text;
use whip_core::command::{Command, Refusal};
use whip_core::kernel::{Kernel, Sink};
use whip_core::state::{InstanceStatus, Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_providers::job::Job;
use whip_providers::ran::Ran;
use whip_providers::thread::continued;

/// How often a pass looks at the clock and the log while it waits for a run.
const WATCH_EVERY: Millis = 25;

/// The local runs of all instances together, unless one instance alone may have more.
const MOST_RUNS: usize = 32;

/// Jobs to claim.
pub(super) type Queue = Lines<(Job, Provider)>;

impl Driver<'_> {
    /// Runs the jobs to their ends, and counts them. A signal is passed on to the commands, and ends
    /// the process once they have settled.
    pub(super) fn run_outside(
        &mut self,
        instance: &mut Instance,
        mut queue: Queue,
    ) -> Result<u64, Error> {
        if queue.is_empty() {
            return Ok(0);
        }
        self.providers.signals.defer();
        self.worker.kept = Some(BTreeMap::new());
        let mut ran = 0;
        let mut see_through = || loop {
            if let Some(signal) = self.providers.signals.noted() {
                queue.clear();
                self.worker.interrupt(signal);
            }
            self.tend(instance)?;
            ran += self.start_runs(instance, &mut queue)?;
            if self.worker.running.is_empty() && queue.is_empty() {
                return Ok(ran);
            }
            if !self.serve_children()? {
                self.worker.runner.rest(WATCH_EVERY);
            }
        };
        let seen_through = see_through();
        self.worker.running.clear();
        self.worker.kept = None;
        self.providers.signals.resume();
        seen_through
    }

    /// Claims and starts jobs while there is room, and counts them.
    pub(super) fn start_runs(
        &mut self,
        instance: &mut Instance,
        queue: &mut Queue,
    ) -> Result<u64, Error> {
        let mut started = 0;
        while let Some((job, provider)) =
            queue.admit(|room, (job, provider)| self.may_start(room, job, *provider))
        {
            started += u64::from(self.start_run(instance, job, provider)?);
        }
        Ok(started)
    }

    fn may_start(&self, room: &Room, job: &Job, provider: Provider) -> bool {
        let siblings = || self.worker.runs_of(&job.instance).filter(|it| it.room == Room::Local);
        // File effects keep their order, since two may name one file.
        let files = |provider| provider == Provider::Files;
        self.has_room(room)
            && self.providers.signals.noted().is_none()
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

    /// False if another process got there first, or the agent is at its capacity.
    fn start_run(
        &mut self,
        instance: &mut Instance,
        job: Job,
        provider: Provider,
    ) -> Result<bool, Error> {
        if self.paused_ancestor(instance)?.is_some() {
            return Ok(false);
        }
        if job.continues_thread() {
            instance.recall()?;
        }
        let real_key = crate::instance::real_key(&job.instance, &job.provenance);
        if provider == Provider::Real && self.store().get(&real_key)?.is_none() {
            self.store().save(real_key, &true)?;
        }
        self.keep_lease()?;
        instance.catch_up()?;
        let (began, now, name) = (self.environment().clock.now(), self.now(), &self.worker.name);
        let claimed = instance.transact_seeing(|kernel, sink, lifecycle| {
            if !lifecycle.wants(&job) {
                return Ok(None);
            }
            let effect = job.id();
            let (run, rows) =
                match Run::claim(kernel, sink, effect, provider.name_for(&job).into(), name, now) {
                    Err(Refusal::AtCapacity) => {
                        kernel
                            .execute(&Command::Block { effect, obstacle: at_capacity() }, sink)?;
                        return Ok(None);
                    }
                    claimed => claimed?,
                };
            let state = job.continues_thread().then(|| kernel.export()).flatten();
            Ok(Some((run, rows, state.map(|state| continued(&state, &job)).unwrap_or_default())))
        })?;
        let Some((run, rows, link)) = claimed else { return Ok(false) };
        let (job, link, providers) = (Arc::new(job), Arc::new(link), self.providers.clone());
        let work = Work { job: job.clone(), provider, link: link.clone(), rows, providers };
        let task = self.ready_files(&job).map_err(|error| error.to_string()).and_then(|()| {
            self.worker.runner.start(work).map_err(|why| format!("cannot start a thread: {why}"))
        });
        match task {
            Ok(task) => {
                let (stopped, result, notes, children) = Default::default();
                let running = Running {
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
                    result,
                };
                self.worker.running.push(running);
            }
            Err(summary) => {
                let Ran { outcome, .. } = Ran::ended(Settled::Failed, summary, Value::Null);
                instance.transact(|kernel, sink| end(kernel, sink, run, &outcome))?;
            }
        }
        Ok(true)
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
    instance.transact_loading(|kernel, sink, lifecycle| {
        running.write_notes(kernel, sink, lifecycle, worker)?;
        // Stopping a worker ends no workflow that killing it would have let go on.
        let is_interrupted = running.stopped.is_none() && running.link.stop().is_some();
        if is_interrupted && job.is_repeatable() && ran.outcome.status == Settled::Failed {
            let is_wanted =
                lifecycle.timeline.effect(job.id()).is_ok_and(|it| !it.cancel_requested);
            running.run.hand_back(kernel, sink, is_wanted, now)?;
            return Ok(None);
        }
        let outcome = running.write_thread(kernel, sink, (lifecycle, worker), &ran.outcome)?;
        let taken = end(kernel, sink, running.run, &outcome)?;
        if !taken || lifecycle.is_finished() {
            return Ok(None);
        }
        loaded::admit_listed(kernel, sink, job, &outcome)?;
        Ok(loaded::rows(job, &ran.facts))
    })
}
