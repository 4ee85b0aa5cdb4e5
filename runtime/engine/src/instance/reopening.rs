//! Rebuilding an instance from its snapshots and its log, and keeping those snapshots fresh.

use super::{Environment, Instance, Own};
use crate::Error;
use crate::log::{Log, fold_after};
use crate::snapshot::{ISSUE_FACTS, Mark, Part, fold_tail, trim};
use crate::view::Lifecycle;
use std::ops::ControlFlow;
use std::sync::Arc;
use whip_core::event::{Event, Origin};
use whip_core::state::{InstanceStatus, Snapshot};
use whip_store::Snapshots;

/// How much of the past an instance holds.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Held {
    #[default]
    Whole,
    /// Whole, and it must stay so until the next step.
    Recalled,
    /// What a snapshot keeps, and all since.
    Recent,
}

/// The last snapshot of each part that this process has read or written.
#[derive(Default)]
pub(super) struct Marks {
    pub kernel: Mark,
    lifecycle: Mark,
}

impl<'a> Instance<'a> {
    /// Rebuilds a stored instance, from its snapshots if they will do.
    pub fn open(environment: Environment<'a>, id: &str) -> Result<Self, Error> {
        let log = open_log(environment, id)?;
        let instance = Self::from_snapshots(environment, &log)
            .map_or_else(|| Self::from_log(environment, &log), Ok)?;
        Ok(Self { provenance: Arc::new(super::provenance_of(log.store, id)?), ..instance })
    }

    fn from_log(environment: Environment<'a>, log: &Log) -> Result<Self, Error> {
        let Log { instance: id, version, program, .. } = log;
        let mut instance = Self::blank(environment, id.clone(), version.clone(), program.clone());
        instance.catch_up()?;
        Ok(instance)
    }

    fn from_snapshots(environment: Environment<'a>, log: &Log) -> Option<Self> {
        let (state, mut kernel_mark) = Part::Kernel.load::<Snapshot>(log)?;
        let (mut lifecycle, lifecycle_mark) = Lifecycle::from_snapshot(log)?;
        let mut kernel = (environment.kernel)(log.program.clone());
        kernel.import(&state).ok()?;
        drop(state);
        let mut sequence = kernel_mark.sequence.min(lifecycle_mark.sequence);
        let is_enough = fold_tail(log.store, &log.instance, sequence, false, |entry| {
            sequence = entry.sequence;
            if sequence > kernel_mark.sequence {
                kernel.replay(&entry.event)?;
                kernel_mark.note(&entry.event);
            }
            if sequence > lifecycle_mark.sequence {
                lifecycle.apply(entry)?;
            }
            Ok(())
        });
        let marks = Marks { kernel: kernel_mark, lifecycle: lifecycle_mark };
        let (held, own, provenance) = (Held::Recent, Own::default(), Arc::default());
        is_enough.ok()?.then_some(Self {
            environment,
            kernel,
            lifecycle,
            sequence,
            held,
            marks,
            own,
            provenance,
        })
    }

    /// Brings back the whole history, until the next step: settled effects, their firings and the
    /// cuts. An instance that was opened from a snapshot lacks those.
    pub fn recall(&mut self) -> Result<(), Error> {
        if self.held == Held::Recent {
            return self.reopen(Held::Recalled);
        }
        self.held = Held::Recalled;
        self.catch_up()
    }

    /// After a write that failed.
    pub(crate) fn forget_unwritten(&mut self) -> Result<(), Error> {
        self.reopen(self.held)
    }

    /// About what it would cost to open again, in events.
    pub(crate) fn weight(&self) -> u64 {
        self.marks.kernel.cost(self.sequence) + self.marks.lifecycle.cost(self.sequence)
    }

    /// Drops whatever the kernel did that the log does not have.
    pub(super) fn reopen(&mut self, wanted: Held) -> Result<(), Error> {
        let (environment, id) = (self.environment, &*self.lifecycle.id);
        let rebuilt = match wanted {
            Held::Recalled => {
                Self { held: wanted, ..Self::from_log(environment, &open_log(environment, id)?)? }
            }
            Held::Whole | Held::Recent => Self::open(environment, id)?,
        };
        if self.own.docket.is_some() {
            fold_after(open_log(environment, id)?.store, id, self.sequence, |entry| {
                if entry.sequence > rebuilt.sequence {
                    return Ok(ControlFlow::Break(()));
                }
                self.own.hear_of(&entry.event);
                self.own.docket.take_if(|docket| !docket.follow(&entry.event));
                Ok(ControlFlow::Continue(()))
            })?;
        }
        let own = Own { children_cancelled: 0, ..std::mem::take(&mut self.own) };
        *self = Self { own, provenance: self.provenance.clone(), ..rebuilt };
        Ok(())
    }

    /// Takes in what others have appended.
    pub fn catch_up(&mut self) -> Result<(), Error> {
        let Some(store) = self.environment.store else { return Ok(()) };
        let (id, has_history) = (self.lifecycle.id.clone(), self.held != Held::Recent);
        let is_enough = fold_tail(store, &id, self.sequence, has_history, |entry| {
            self.kernel.replay(&entry.event)?;
            self.own.hear_of(&entry.event);
            self.observe(entry)
        })?;
        if is_enough { Ok(()) } else { self.reopen(Held::Recent) }
    }

    /// Lets an instance that has no store drop its history too, since no command could read it later.
    pub(crate) fn forget_if_unstored(&mut self) {
        self.own.is_forgetful = self.environment.store.is_none();
    }

    /// After a step: saves each part that is due, and lets go of what its snapshot leaves out.
    pub(super) fn keep_snapshots(&mut self, at_rest: bool) {
        if self.held == Held::Recalled {
            self.held = Held::Whole;
        }
        // A paused instance rests whether or not a move is ready.
        if self.lifecycle.status == InstanceStatus::Paused {
            return;
        }
        if self.own.is_forgetful && at_rest {
            self.lifecycle.forget_settled();
        }
        let Some(snapshots) = self.environment.store.map(|store| store.snapshots()) else {
            return;
        };
        // A finished instance takes no more steps, and `status` reads only its lifecycle.
        if !self.lifecycle.is_finished() && self.marks.kernel.is_due(self.sequence, snapshots) {
            self.save_kernel(snapshots, at_rest);
        }
        if self.marks.lifecycle.is_due(self.sequence, snapshots) {
            self.held = Held::Recent;
            let cancelled = std::mem::take(&mut self.own.children_cancelled);
            self.lifecycle.trim(at_rest, cancelled);
            self.environment.store.inspect(|store| self.lifecycle.archive_admissions(*store));
            let Self { lifecycle, sequence, .. } = self;
            self.marks.lifecycle =
                Part::Lifecycle.save(snapshots, &lifecycle.id, *sequence, lifecycle);
        }
    }

    fn save_kernel(&mut self, snapshots: &dyn Snapshots, at_rest: bool) {
        let first = self.lifecycle.timeline.versions[0].index.program.clone();
        let mut state = self.kernel.export().expect("an instance has started");
        let size = |state: &Snapshot| {
            state.facts.len() + state.fired.len() + state.effects.len() + state.admitted.len()
        };
        let before = size(&state);
        trim(&mut state, &first, at_rest);
        self.marks.kernel = Part::Kernel.save(snapshots, &self.lifecycle.id, self.sequence, &state);
        // An import begins every search afresh, which is worth it once history is most of the state.
        if 2 * size(&state) < before {
            self.kernel = (self.environment.kernel)(first);
            self.kernel.import(&state).expect("a kernel takes its own state, trimmed");
            self.held = Held::Recent;
        }
    }
}

impl Own {
    /// Another process has written this event, and may have seen the trackers as this one has not.
    fn hear_of(&mut self, event: &Event) {
        if let Event::Withdrawn { key, .. } | Event::Derived { origin: Origin::Admitted(key), .. } =
            event
            && let Some(docket) = self.docket.as_mut().filter(|_| key.starts_with(ISSUE_FACTS))
        {
            docket.issues = None;
        }
    }
}

pub(super) fn open_log<'a>(environment: Environment<'a>, id: &str) -> Result<Log<'a>, Error> {
    Log::open(environment.store.ok_or_else(|| Error::UnknownInstance(id.into()))?, id)
}
