//! Commands and file effects. Each is claimed durably, run on a thread, and then settled, so that
//! of any number of workers one runs it, once.

use super::Run;
use crate::driver::Driver;
use crate::instance::Instance;
use crate::providers::{Job, Provider, Providers};
use crate::ran::Ran;
use crate::{Error, files};
use std::sync::{Arc, OnceLock, mpsc};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};
use whip_core::command::{Command, Refusal};
use whip_core::state::{InstanceStatus, Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;

/// How often a worker looks at the clock and the log while it waits for a run.
const WATCH_EVERY: Duration = Duration::from_millis(25);

/// Room for a value nested to the limit. A bigger stack for each run would use up a capped memory.
const STACK_BYTES: usize = 16 << 20;

struct Running<'scope> {
    job: &'scope Job,
    provider: Provider,
    run: Run,
    began: (Instant, Millis),
    stop: Stop,
    thread: ScopedJoinHandle<'scope, Ran>,
}

/// Why a run should end early. Dropping it stops the run, so an error leaves no command behind.
#[derive(Default)]
struct Stop(Arc<OnceLock<Settled>>);

impl Drop for Stop {
    fn drop(&mut self) {
        self.0.get_or_init(|| Settled::Cancelled);
    }
}

impl Driver<'_> {
    /// Gives the number that it ran.
    pub(super) fn run_outside(
        &mut self,
        instance: &mut Instance,
        jobs: Vec<(Job, Provider)>,
    ) -> Result<u64, Error> {
        if jobs.is_empty() {
            return Ok(0);
        }
        let providers = &self.providers.clone();
        let (ends, ended) = mpsc::channel();
        thread::scope(|scope| {
            let (mut queue, mut ran) = (jobs.iter().peekable(), 0);
            let mut running: Vec<Running> = vec![];
            loop {
                self.watch(instance, &running)?;
                if let Some((job, provider)) = queue.next_if(|(_, provider)| {
                    // File effects keep their order, since two may name one file.
                    let files = |provider| provider == Provider::Files;
                    running.len() < providers.concurrency.get()
                        && !(files(*provider) && running.iter().any(|it| files(it.provider)))
                }) {
                    let began = (Instant::now(), self.environment().clock.now());
                    let Some((run, rows)) = claim(instance, job, *provider, self.now())? else {
                        continue;
                    };
                    let (stop, ends) = (Stop::default(), ends.clone());
                    let stopped = stop.0.clone();
                    let work = move || {
                        let ran = perform(providers, job, &rows, &|| stopped.get().is_some());
                        ends.send(run.effect).ok();
                        ran
                    };
                    match thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work) {
                        Ok(thread) => running.push(Running {
                            job,
                            provider: *provider,
                            run,
                            began,
                            stop,
                            thread,
                        }),
                        Err(error) => {
                            let summary = format!("cannot start a thread: {error}");
                            let failed = Ran::ended(Settled::Failed, summary, Value::Null);
                            self.settle(instance, job, run, failed)?;
                        }
                    }
                    ran += 1;
                    continue;
                }
                if running.is_empty() {
                    return Ok(ran);
                }
                let ended = ended.recv_timeout(WATCH_EVERY).ok();
                let is_over =
                    |it: &mut Running| Some(it.run.effect) == ended || it.thread.is_finished();
                for over in running.extract_if(.., is_over).collect::<Vec<_>>() {
                    self.settle(instance, over.job, over.run, over.result())?;
                }
            }
        })
    }

    /// Times out what is overdue, and stops each run whose result no one wants.
    fn watch(&self, instance: &mut Instance, running: &[Running]) -> Result<(), Error> {
        let clock = self.environment().clock;
        for Running { job, began: (real, read), .. } in running {
            // A command takes real time, even on a clock that is virtual.
            let reached = read.saturating_add(real.elapsed().as_millis() as Millis);
            if let Some(deadline) = job.effect.request.deadline.filter(|it| *it <= reached) {
                clock.sleep_until(deadline);
            }
        }
        let now = clock.now().max(self.now());
        instance.catch_up()?;
        instance.execute(&Command::Tick { now })?;
        let lifecycle = instance.lifecycle();
        for Running { job, stop, .. } in running {
            let wanted = lifecycle.timeline.effect(job.id()).is_ok_and(|effect| {
                effect.status == "running"
                    && effect.work_key() == job.key
                    && !effect.cancel_requested
            });
            // On a paused or finished instance `tick` does nothing, and the run must still end.
            if job.effect.request.deadline.is_some_and(|deadline| deadline <= now) {
                stop.0.get_or_init(|| Settled::TimedOut);
            } else if !wanted || lifecycle.status == InstanceStatus::Cancelled {
                stop.0.get_or_init(|| Settled::Cancelled);
            }
        }
        Ok(())
    }

    /// Ends the run and admits its rows, all or none.
    fn settle(
        &mut self,
        instance: &mut Instance,
        job: &Job,
        run: Run,
        ran: Ran,
    ) -> Result<(), Error> {
        let Ran { outcome, facts, warnings } = ran;
        warnings.into_iter().for_each(|warning| self.warn(warning));
        instance.transact_seeing(|kernel, sink, lifecycle| {
            let taken = match run.settle(kernel, sink, &outcome) {
                Err(Refusal::StaleRun) => false,
                taken => taken?,
            };
            if taken && !lifecycle.is_finished() {
                for (number, (class, value)) in facts.iter().cloned().enumerate() {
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
}

impl Running<'_> {
    fn result(self) -> Ran {
        let mut ran = self.thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        if let (Some(&status), Settled::Failed) = (self.stop.0.get(), ran.outcome.status) {
            let summary = "the run was stopped".into();
            ran.outcome = Outcome { status, summary, value: Value::Null };
        }
        ran
    }
}

/// `None` if another process got there first.
fn claim(
    instance: &mut Instance,
    job: &Job,
    provider: Provider,
    now: Millis,
) -> Result<Option<(Run, Vec<Value>)>, Error> {
    instance.transact_seeing(|kernel, sink, lifecycle| {
        let claim = || Run::claim(kernel, sink, job.id(), provider, now);
        Ok(job.is_wanted(lifecycle).then(claim).transpose()?)
    })
}

fn perform(providers: &Providers, job: &Job, rows: &[Value], stop: &dyn Fn() -> bool) -> Ran {
    let (directory, program, effect) = (&providers.directory, job.program(), &job.effect.request);
    match job.kind() {
        "exec.command" => providers.exec.run(directory, program, job.request(), effect, stop),
        _ => {
            if let Some(store) = program.resources.file_stores.get(job.target()) {
                // With no file to copy, the effect itself says what is wrong.
                providers.originals.fetch(directory, &store.root, job.text("path")).ok();
            }
            files::run(directory, program, effect, rows)
        }
    }
}
