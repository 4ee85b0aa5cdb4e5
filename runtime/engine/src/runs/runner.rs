//! Where commands, file effects and real providers' runs happen: on threads, or in a simulation that stands in for them.

use crate::providers::{Provider, Providers};
use crate::topic::Room;
use std::io;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, TryRecvError, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use whip_core::state::{Requested, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_process::Signal;
use whip_providers::job::Job;
use whip_providers::link::Link;
use whip_providers::provider::Claim;
use whip_providers::ran::Ran;

/// Room for a value nested to the limit. A bigger stack for each run would use up a capped memory.
const STACK_BYTES: usize = 16 << 20;

/// A run that waits on the network reads JSON and no more, and there can be hundreds of those.
const WAITING_STACK_BYTES: usize = 4 << 20;

pub trait Runner {
    fn start(&self, work: Work) -> io::Result<Box<dyn Task>>;

    /// Waits that long, or less if one of its tasks ends.
    fn rest(&self, longest: Millis);
}

/// Work that has begun. Dropping it stops it, so that an error leaves no command behind.
pub trait Task {
    /// The result, once, when there is one.
    fn poll(&mut self) -> Option<Ran>;

    /// Sends a command the signal, and kills it soon after. Only the first call counts.
    fn stop(&self, signal: Signal);

    /// How long it has taken in real time, which passes even when the clock is virtual.
    fn elapsed(&self) -> Millis;
}

/// What a claim lets its worker do.
pub struct Work {
    pub job: Arc<Job>,
    pub(crate) provider: Provider,
    pub link: Arc<Link>,
    pub rows: Vec<Value>,
    pub(crate) providers: Providers,
}

impl Work {
    pub fn instance(&self) -> &str {
        &self.job.instance
    }

    pub fn request(&self) -> &Requested {
        &self.job.effect.request
    }

    pub fn perform(self) -> Ran {
        let Self { job, provider, link, rows, providers } = self;
        let folder = providers.folder(&job.provenance);
        providers.perform(provider, &job, &Claim { link, folder, rows })
    }
}

/// Work that could not begin, and so has failed at once.
pub(crate) struct Unstarted(Option<Ran>);

impl Unstarted {
    pub fn task(why: String) -> Box<dyn Task> {
        Box::new(Self(Some(Ran::ended(Settled::Failed, why, Value::Null))))
    }
}

impl Task for Unstarted {
    fn poll(&mut self) -> Option<Ran> {
        self.0.take()
    }

    fn stop(&self, _: Signal) {}

    fn elapsed(&self) -> Millis {
        0
    }
}

/// A thread for each run.
pub(crate) struct Threads;

struct Thread {
    handle: Option<JoinHandle<()>>,
    result: Receiver<Ran>,
    link: Arc<Link>,
    began: Instant,
}

impl Runner for Threads {
    fn start(&self, work: Work) -> io::Result<Box<dyn Task>> {
        let ((report, result), worker, link) = (channel(), thread::current(), work.link.clone());
        let stack_bytes = match Room::of(&work.job, work.provider, &work.providers) {
            Room::Local => STACK_BYTES,
            Room::Endpoint { .. } => WAITING_STACK_BYTES,
        };
        let handle = thread::Builder::new().stack_size(stack_bytes).spawn(move || {
            report.send(work.perform()).ok();
            worker.unpark();
        })?;
        Ok(Box::new(Thread { handle: Some(handle), result, link, began: Instant::now() }))
    }

    fn rest(&self, longest: Millis) {
        thread::park_timeout(Duration::from_millis(longest.try_into().unwrap_or(0)));
    }
}

impl Task for Thread {
    fn poll(&mut self) -> Option<Ran> {
        let result = self.result.try_recv();
        if let Err(TryRecvError::Disconnected) = result
            && let Err(panic) = self.handle.take()?.join()
        {
            std::panic::resume_unwind(panic)
        }
        result.ok()
    }

    fn stop(&self, signal: Signal) {
        self.link.ask_to_stop(signal);
    }

    fn elapsed(&self) -> Millis {
        self.began.elapsed().as_millis() as Millis
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.stop(Signal::KILL);
        // Otherwise the process could exit before the thread has killed its command.
        self.handle.take().map(JoinHandle::join);
    }
}
