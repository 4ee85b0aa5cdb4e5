//! Commands and file effects. Each is claimed durably, run, and then settled, so that of any number
//! of workers one runs it, once.

use super::{Run, Signal, Task, Work};
use crate::Error;
use crate::driver::Driver;
use crate::instance::Instance;
use crate::providers::{Job, Provider};
use crate::ran::Ran;
use std::collections::VecDeque;
use std::sync::Arc;
use whip_core::command::{Command, Refusal};
use whip_core::state::{InstanceStatus, Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;

/// How often a pass looks at the clock and the log while it waits for a run.
const WATCH_EVERY: Millis = 25;

/// The runs of all instances together, unless one instance alone may have more.
const MOST_RUNS: usize = 32;

/// Jobs to claim, in order.
pub(super) type Queue = VecDeque<(Job, Provider)>;

pub(super) struct Running {
    pub job: Arc<Job>,
    provider: Provider,
    run: Run,
    began: Millis,
    pub task: Box<dyn Task>,
    /// How it ends, if it was stopped because no one wants its result.
    stopped: Option<Settled>,
    /// Kept until it is in the log.
    result: Option<Ran>,
}

impl Running {
    pub fn is_over(&mut self) -> bool {
        if let Some(mut ran) = self.task.poll() {
            if let (Some(status), Settled::Failed) = (self.stopped, ran.outcome.status) {
                let summary = "the run was stopped".into();
                ran.outcome = Outcome { status, summary, value: Value::Null };
            }
            self.result = Some(ran);
        }
        self.result.is_some()
    }

    fn stop(&mut self, status: Settled) {
        self.stopped.get_or_insert(status);
        self.task.stop(Signal::KILL);
    }
}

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
            self.worker.runner.rest(WATCH_EVERY);
        };
        let seen_through = see_through();
        self.worker.running.clear();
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
        while queue.front().is_some_and(|(job, provider)| self.may_start(job, *provider)) {
            let (job, provider) = queue.pop_front().expect("it has a front");
            self.keep_lease()?;
            instance.catch_up()?;
            let (began, now, name) =
                (self.environment().clock.now(), self.now(), &self.worker.name);
            let claimed = instance.transact_seeing(|kernel, sink, lifecycle| {
                let claim = || Run::claim(kernel, sink, job.id(), provider, name, now);
                Ok(job.is_wanted(lifecycle).then(claim).transpose()?)
            })?;
            // Otherwise another process got there first.
            let Some((run, rows)) = claimed else { continue };
            let job = Arc::new(job);
            let work = Work { job: job.clone(), rows, providers: self.providers.clone() };
            let task = self.ready_files(&job).map_err(|error| error.to_string()).and_then(|()| {
                self.worker
                    .runner
                    .start(work)
                    .map_err(|why| format!("cannot start a thread: {why}"))
            });
            match task {
                Ok(task) => {
                    let (stopped, result) = (None, None);
                    let running = Running { job, provider, run, began, task, stopped, result };
                    self.worker.running.push(running);
                }
                Err(summary) => {
                    settle(instance, &job, run, &Ran::ended(Settled::Failed, summary, Value::Null))?
                }
            }
            started += 1;
        }
        Ok(started)
    }

    fn may_start(&self, job: &Job, provider: Provider) -> bool {
        let siblings = || self.worker.runs_of(&job.instance);
        // File effects keep their order, since two may name one file.
        let files = |provider| provider == Provider::Files;
        self.has_room()
            && self.providers.signals.noted().is_none()
            && siblings().count() < self.providers.concurrency.get()
            && !(files(provider) && siblings().any(|sibling| files(sibling.provider)))
    }

    pub(super) fn has_room(&self) -> bool {
        self.worker.running.len() < MOST_RUNS.max(self.providers.concurrency.get())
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
            let Running { job, run, result, .. } = &self.worker.running[at];
            settle(instance, job, *run, result.as_ref().expect("it is over"))?;
            let ran = self.worker.running.remove(at).result;
            ran.into_iter().flat_map(|ran| ran.warnings).for_each(|warning| self.warn(warning));
        }
        self.watch(instance)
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
        instance.execute(&Command::Tick { now })?;
        let lifecycle = instance.lifecycle();
        for running in self.worker.running.iter_mut().filter(|it| it.job.instance == id) {
            let job = &running.job;
            let wanted = lifecycle.timeline.effect(job.id()).is_ok_and(|effect| {
                effect.worker.as_ref() == Some(&self.worker.name)
                    && effect.work_key() == job.key
                    && !effect.cancel_requested
            });
            // On a paused or finished instance `tick` does nothing, and the run must still end.
            if job.effect.request.deadline.is_some_and(|deadline| deadline <= now) {
                running.stop(Settled::TimedOut);
            } else if !wanted || lifecycle.status == InstanceStatus::Cancelled {
                running.stop(Settled::Cancelled);
            }
        }
        Ok(())
    }
}

/// Ends the run and admits its rows, all or none.
fn settle(instance: &mut Instance, job: &Job, run: Run, ran: &Ran) -> Result<(), Error> {
    instance.transact_seeing(|kernel, sink, lifecycle| {
        let taken = match run.settle(kernel, sink, &ran.outcome) {
            // The run was lost, and a restore may since have gone back to before its request.
            Err(Refusal::StaleRun | Refusal::UnknownEffect) => false,
            taken => taken?,
        };
        if taken && !lifecycle.is_finished() {
            for (number, (class, value)) in ran.facts.iter().cloned().enumerate() {
                let key = format!("row:{}:{number}", job.key).into();
                match kernel.execute(&Command::Admit { class, value, key }, sink) {
                    // A revision has dropped or changed the class since the run began.
                    Err(Refusal::InvalidValue) => {}
                    admitted => drop(admitted?),
                }
            }
        }
        Ok(())
    })
}
