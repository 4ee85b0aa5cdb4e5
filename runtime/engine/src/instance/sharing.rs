//! A follower's steps, which must leave time for other instances.
//!
//! The kernel stops between two tuples once it has done its share of work. It cannot stop within one
//! guard, so a step whose queries go on and on is abandoned, and made afresh on a thread of its own.

use super::Instance;
use crate::Error;
use crate::view::Lifecycle;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use whip_core::command::{Command, Progress, Refusal, Reply};
use whip_core::event::Event;
use whip_core::kernel::{Abandoned, Kernel, Sink};
use whip_core::limits::STACK_BYTES;
use whip_core::state::InstanceStatus;
use whip_optimized::Optimized;

/// How many facts its rules may try in one turn, which takes some milliseconds.
const WORK_PER_TURN: u64 = 1 << 19;

/// A step on a copy of the state after the event `sequence`. Dropping it stops it.
pub(crate) struct Aside {
    sequence: u64,
    thread: Option<JoinHandle<(Vec<Event>, Progress)>>,
    abandon: Arc<AtomicBool>,
    /// Once its events are in the log: whether it came to rest.
    at_rest: bool,
}

impl Drop for Aside {
    fn drop(&mut self) {
        self.abandon.store(true, Ordering::Relaxed);
    }
}

pub(super) fn progress_of(reply: Reply) -> Progress {
    let Reply::Stepped(progress) = reply else { unreachable!("a step replies with its progress") };
    progress
}

fn bounded(
    kernel: &mut dyn Kernel,
    sink: &mut dyn Sink,
    step: &Command,
) -> Result<Progress, Refusal> {
    kernel.limit_work(WORK_PER_TURN, Some(Arc::new(AtomicBool::new(true))));
    kernel.execute(step, sink).map(progress_of)
}

impl Instance<'_> {
    /// Whether a thread is making its step.
    pub(crate) fn steps_aside(&self) -> bool {
        self.own.aside.as_ref().is_some_and(|aside| aside.thread.is_some())
    }

    /// For work that settles effects. If the follower has allowed that, the step that would follow
    /// is in the same transaction, which saves a wait for the disk.
    pub(crate) fn settle_and_step<T>(
        &mut self,
        work: impl Fn(&mut dyn Kernel, &mut dyn Sink, &Lifecycle) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let Some(limit) = self.own.may_fire_early.take().filter(|_| self.own.aside.is_none())
        else {
            return self.transact_seeing(work);
        };
        let (now, epoch) = (self.clock().now(), self.lifecycle.timeline.epoch());
        let both = self.unless_abandoned(|instance| {
            instance.transact_seeing(|kernel, sink, lifecycle| {
                let result = work(kernel, sink, lifecycle)?;
                // Another process's revision may have changed what must come before a step.
                let is_same = lifecycle.timeline.epoch() == epoch;
                let step = || bounded(kernel, sink, &Command::Step { now, limit });
                Ok((result, is_same.then(step).transpose()?))
            })
        })?;
        let Some((result, progress)) = both else { return self.transact_seeing(work) };
        if let Some(progress) = progress {
            self.marks.kernel.grow(progress.facts_created, progress.facts_consumed);
            self.own.stepped_early = Some(progress);
        }
        Ok(result)
    }

    fn unless_abandoned<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        match catch_unwind(AssertUnwindSafe(|| work(self))) {
            Ok(done) => done.map(Some),
            Err(cause) if cause.is::<Abandoned>() => self.forget_unwritten().map(|()| None),
            Err(panic) => resume_unwind(panic),
        }
    }

    /// One turn's part of a step.
    pub(super) fn step_in_turn(
        &mut self,
        step: &Command,
        may_fire: bool,
    ) -> Result<Progress, Error> {
        if let Some(mut aside) = self.own.aside.take().filter(|it| it.sequence == self.sequence) {
            match aside.thread.take_if(|thread| thread.is_finished()) {
                Some(thread) => return self.take_over(aside, thread),
                None if aside.thread.is_some() || aside.at_rest || !may_fire => {
                    let at_rest = self.own.aside.insert(aside).at_rest;
                    return Ok(Progress { at_rest, ..Progress::default() });
                }
                None => {}
            }
        }
        match self.unless_abandoned(|it| it.transact(|kernel, sink| bounded(kernel, sink, step)))? {
            Some(progress) => Ok(progress),
            None => self.step_aside(step.clone()).map(|()| Progress::default()),
        }
    }

    fn step_aside(&mut self, step: Command) -> Result<(), Error> {
        let first = self.lifecycle.timeline.versions[0].index.program.clone();
        let state = self.kernel.export().expect("an instance has started");
        let (abandon, follower) = (Arc::new(AtomicBool::new(false)), thread::current());
        let flag = abandon.clone();
        let work = move || {
            let (mut kernel, mut events) = (Optimized::new(first), vec![]);
            kernel.import(&state).expect("a kernel takes its own state");
            kernel.limit_work(u64::MAX, Some(flag));
            let reply = kernel.execute(&step, &mut events).expect("a step is never refused");
            follower.unpark();
            (events, progress_of(reply))
        };
        let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
        let thread =
            thread.map_err(|why| Error::Declined(format!("cannot start a thread: {why}")))?;
        self.own.aside =
            Some(Aside { sequence: self.sequence, thread: Some(thread), abandon, at_rest: false });
        Ok(())
    }

    /// Appends what the thread has made, unless another process appends first.
    fn take_over(
        &mut self,
        mut aside: Aside,
        thread: JoinHandle<(Vec<Event>, Progress)>,
    ) -> Result<Progress, Error> {
        let (events, progress) = thread.join().unwrap_or_else(|panic| resume_unwind(panic));
        let is_first_try = Cell::new(true);
        let is_taken = self.transact(|kernel, sink| {
            let is_taken = is_first_try.replace(false);
            for event in events.iter().filter(|_| is_taken) {
                kernel.replay(event).expect("a kernel's events follow from its state");
                sink.event(event.clone());
            }
            Ok(is_taken)
        })?;
        if is_taken && self.lifecycle.status == InstanceStatus::Running {
            (aside.sequence, aside.at_rest) = (self.sequence, progress.at_rest);
            self.own.aside = Some(aside);
        }
        Ok(if is_taken { progress } else { Progress::default() })
    }
}
