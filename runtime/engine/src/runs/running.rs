//! The runs that a worker has in hand.

use super::notes::Notes;
use super::runner::Threads;
use super::{Cache, Run, Runner, Task};
use crate::providers::Provider;
use crate::topic::Room;
use crate::view::Lifecycle;
use std::collections::BTreeMap;
use std::sync::Arc;
use whip_core::Text;
use whip_core::state::{Outcome, Settled};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_process::Signal;
use whip_providers::job::{Job, Paths};
use whip_providers::link::Link;
use whip_providers::ran::Ran;
use whip_providers::{exec, provider};
use whip_store::{StoreError, fresh_id};

/// What a driver has as one worker among others.
pub struct Worker<'a> {
    /// On its claims and its lease. No other worker ever has it.
    pub(crate) name: Text,
    pub(crate) runner: &'a dyn Runner,
    pub(crate) running: Vec<Running>,
    pub(crate) renewed_at: Option<Millis>,
    /// A follower's open instances, or the children of the runs that a pass waits for.
    pub(crate) kept: Option<Cache<'a>>,
    /// Whether the agenda tells it of changes, so that a pass need not look for them.
    pub(crate) is_follower: bool,
    /// Told when a result must wait for the store.
    pub on_outage: fn(&StoreError),
    /// With none, the driver's own providers serve every folder.
    pub configure: Option<Configure<'a>>,
    pub(crate) setups: BTreeMap<Paths, Setup>,
}

impl Default for Worker<'_> {
    fn default() -> Self {
        Self::new(fresh_id("wrk").into(), &Threads)
    }
}

impl<'a> Worker<'a> {
    pub fn new(name: Text, runner: &'a dyn Runner) -> Self {
        let (running, renewed_at, kept, is_follower, configure, setups) = Default::default();
        let on_outage = |_: &_| {};
        Self { name, runner, running, renewed_at, kept, is_follower, on_outage, configure, setups }
    }

    /// Whether its passes wait for no run and drive no child: it is a follower's, or it is in a
    /// pass that waits already.
    pub(crate) fn follows(&self) -> bool {
        self.kept.is_some()
    }

    pub(crate) fn runs_of(&self, instance: &str) -> impl Iterator<Item = &Running> {
        self.running.iter().filter(move |running| *running.job.instance == *instance)
    }

    pub(crate) fn is_running(&self, job: &Job) -> bool {
        self.runs_of(&job.instance).any(|running| running.job.key == job.key)
    }

    /// The children that its runs wait for.
    pub(crate) fn awaited(&self) -> Vec<Text> {
        self.running.iter().filter_map(|it| it.children.awaited.clone()).collect()
    }

    pub(crate) fn interrupt(&self, signal: Signal) {
        self.running.iter().for_each(|running| running.signal(signal));
    }
}

/// The providers that a configuration sets up.
#[derive(Clone)]
pub struct Setup {
    pub real: Option<Arc<dyn provider::Provider>>,
    pub exec: exec::Policy,
}

/// Reads the configuration of an instance's folder.
pub type Configure<'a> = Box<dyn Fn(&Paths) -> Result<Setup, String> + 'a>;

pub(crate) struct Running {
    pub job: Arc<Job>,
    pub provider: Provider,
    pub room: Room,
    pub run: Run,
    pub began: Millis,
    pub task: Box<dyn Task>,
    pub link: Arc<Link>,
    pub notes: Notes,
    pub children: Children,
    /// How it ends, if it was stopped because no one wants its result.
    pub stopped: Option<Settled>,
    /// Whether the store failed between its claim and its start, so that its effect is queued again.
    pub is_unstarted: bool,
    /// Kept until it is in the log.
    pub result: Option<Ran>,
}

impl Running {
    pub fn is_over(&mut self) -> bool {
        if let Some(mut ran) = self.task.poll() {
            if let (Some(status), Settled::Failed) = (self.stopped, ran.outcome.status) {
                let summary = "the run was stopped".into();
                ran.outcome = Outcome { status, summary, value: Value::Null };
            }
            self.gather_notes();
            self.result = Some(ran);
        }
        self.result.is_some()
    }

    pub fn stop(&mut self, status: Settled) {
        self.stopped.get_or_insert(status);
        self.signal(Signal::KILL);
    }

    pub fn signal(&self, signal: Signal) {
        self.link.ask_to_stop(signal);
        self.task.stop(signal);
    }

    pub fn is_overdue(&self, now: Millis) -> bool {
        self.job.effect.request.deadline.is_some_and(|deadline| deadline <= now)
    }

    /// Whether its effect still waits for this very run.
    pub fn is_current(&self, lifecycle: &Lifecycle, worker: &Text) -> bool {
        lifecycle.timeline.effect(self.job.id()).is_ok_and(|effect| {
            effect.worker.as_ref() == Some(worker) && effect.work_key() == self.job.key
        })
    }
}

/// The `@tool` workflows of one run.
#[derive(Default)]
pub(crate) struct Children {
    pub started: u32,
    /// The latest, until the turn has its result.
    pub awaited: Option<Text>,
}
