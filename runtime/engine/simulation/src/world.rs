//! All that the simulated processes share: the store, the clock, the dice and the verdict.

use super::folder::Folder;
use super::gate::Gate;
use super::history::{Observation, Seen};
use super::monitor::Monitor;
use super::process::Access;
use super::trial::Plan;
use super::{Counts, Violation};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::Path;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use whip_conformance::dice::Dice;
use whip_core::Text;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::time::Millis;
use whip_store::workspace::Workspace;
use whip_store::{Append, SqlStore, StoredProgram};

/// What can go wrong at a call to the store. "After" is once a write has taken effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    FailBefore,
    FailAfter,
    CrashBefore,
    CrashAfter,
    StallBefore,
    StallAfter,
}

/// Where faults strike.
#[derive(Clone, Copy)]
pub(super) enum Faults {
    /// By chance, and only those whose bit is set.
    Among(u64),
    /// At the write with this number, from 0.
    #[cfg(test)]
    At(u64, Fault),
}

/// A time in which the store takes no writes.
#[derive(Clone, Copy)]
pub(super) struct Outage {
    pub start: Millis,
    pub end: Millis,
    /// A write waits for a lock that is held, and fails at once on a full disk.
    pub is_lock: bool,
}

/// A fault in the runtime or the store, which a test plants to see that it is found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Planted {
    ClaimsLate,
    EndWakesNoParent,
    WatchesAreLost,
    OfferWakesNoWaiter,
    RestoreIsForgotten,
    NoDoubt,
    FullDiskIsFatal,
}

/// A workflow's source and program, and those of a revision of it.
pub(super) type Versions = Rc<[(String, Arc<Program>); 2]>;

type Bell = Weak<dyn Fn()>;

/// The programs that were read before, by version. Reading one costs more than most of a trial.
pub(super) type Programs = Rc<RefCell<HashMap<String, Arc<Program>>>>;

pub(super) struct World {
    pub plan: Plan,
    pub store: SqlStore,
    pub workspace: Workspace,
    pub folder: RefCell<Folder>,
    pub versions: Versions,
    pub bells: RefCell<Vec<(Text, Bell)>>,
    pub now: Cell<Millis>,
    pub dice: RefCell<Dice>,
    pub monitor: RefCell<Monitor>,
    /// Nothing goes wrong any more.
    pub is_calm: Cell<bool>,
    pub counts: RefCell<Counts>,
    /// The first violation of an invariant.
    pub violation: RefCell<Option<Violation>>,
    pub history: RefCell<Vec<String>>,
    pub observations: RefCell<Vec<Observation>>,
    gate: RefCell<Gate>,
    programs: Programs,
}

impl Fault {
    pub const ALL: [Self; 6] = [
        Self::FailBefore,
        Self::FailAfter,
        Self::CrashBefore,
        Self::CrashAfter,
        Self::StallBefore,
        Self::StallAfter,
    ];

    pub fn is_after(self) -> bool {
        matches!(self, Self::FailAfter | Self::CrashAfter | Self::StallAfter)
    }
}

impl World {
    pub fn new(plan: Plan, versions: Versions, programs: Programs, folder: &Path) -> Self {
        let (workspace, now, monitor, is_calm, counts, violation, history) = Default::default();
        let store = SqlStore::in_memory().with_snapshots_every(plan.snapshot_interval);
        let (dice, folder) = (RefCell::new(plan.dice), RefCell::new(Folder::new(folder.into())));
        let (bells, observations, gate) = Default::default();
        Self {
            plan,
            store,
            workspace,
            folder,
            versions,
            bells,
            gate,
            observations,
            now,
            dice,
            monitor,
            is_calm,
            counts,
            violation,
            history,
            programs,
        }
    }

    pub fn pick<T: Clone>(&self, options: &[T]) -> T {
        self.dice.borrow_mut().pick(options)
    }

    pub fn chance(&self, percent: usize) -> bool {
        self.dice.borrow_mut().chance(percent)
    }

    /// Processes wake on the same beats, so that they often act at once.
    pub fn next_beat(&self, beats: &[Millis]) -> Millis {
        const BEAT: Millis = 100;
        (self.now.get() / BEAT + self.pick(beats)) * BEAT
    }

    /// What strikes this call. Faults favour writes, and workers that have a run.
    pub fn fault(&self, access: Access, has_run: bool) -> Option<Fault> {
        if self.is_calm.get() {
            return None;
        }
        match self.plan.faults {
            Faults::Among(bits) => {
                let per_mille = match access {
                    Access::Write => 80,
                    _ if has_run => 25,
                    Access::Poll => 15,
                    Access::Read => 3,
                };
                let mut dice = self.dice.borrow_mut();
                let (strikes, kind) = (dice.below(1000) < per_mille, dice.below(Fault::ALL.len()));
                let fault = Fault::ALL[kind];
                (strikes && bits >> kind & 1 == 1 && (access != Access::Read || !fault.is_after()))
                    .then_some(fault)
            }
            #[cfg(test)]
            Faults::At(number, fault) => {
                (access == Access::Write && self.count("writes") == number + 1).then_some(fault)
            }
        }
    }

    pub fn outage(&self) -> Option<Outage> {
        self.plan
            .outages
            .into_iter()
            .flatten()
            .find(|it| (it.start..it.end).contains(&self.now.get()))
    }

    /// Moves the clock on, through the start and the end of any outage on the way.
    pub fn advance(&self, until: Millis) {
        let edges = self
            .plan
            .outages
            .into_iter()
            .flatten()
            .flat_map(|it| [(it.start, true), (it.end, false)]);
        for (at, begins) in edges.filter(|(at, _)| (self.now.get() + 1..=until).contains(at)) {
            self.now.set(at);
            self.store
                .tables()
                .run(&format!("PRAGMA query_only = {begins}"), ())
                .expect("it is in memory");
            self.observe(&"store".into(), || Seen::Outage(begins));
            self.narrate("store", || {
                format!("an outage {}", if begins { "begins" } else { "ends" })
            });
        }
        self.now.set(until);
    }

    /// Notifications are hints, so some seeds have none.
    pub fn ring_others(&self, writer: &Text) {
        let bells = self.bells.borrow();
        let others = bells.iter().filter(|(name, _)| self.plan.rings && name != writer);
        others.filter_map(|(_, bell)| bell.upgrade()).for_each(|ring| ring());
    }

    pub fn appended(&self, by: &Text, append: &Append, answered: bool) {
        let Append { instance, events, programs, .. } = *append;
        for event in events {
            self.count("events");
            if let Event::RunLost { requeued, .. } = event {
                self.count(if *requeued { "runs_repeated" } else { "runs_uncertain" });
            }
            self.folder.borrow_mut().follow(event);
            let json = || serde_json::to_string(event).expect("events have only string keys");
            self.narrate(by, || format!("{instance} {}", json()));
        }
        self.observe(by, || Seen::Append {
            instance: instance.into(),
            events: events.into(),
            answered,
        });
        let program = programs.first().map(|stored| self.program(stored));
        self.judge(self.monitor.borrow_mut().appended(by, append, program));
        let looked = self.gate.borrow_mut().look(&self.workspace, self.now.get());
        self.judge(looked.map(|was_taken| _ = was_taken.then(|| self.count("waiters_served"))));
    }

    pub fn observe(&self, by: &Text, seen: impl FnOnce() -> Seen) {
        if self.plan.narrated {
            let (at, by) = (self.now.get(), by.clone());
            self.observations.borrow_mut().push(Observation { at, by, seen: seen() });
        }
    }

    /// Adds one, and gives the sum.
    pub fn count(&self, what: &'static str) -> u64 {
        let mut counts = self.counts.borrow_mut();
        let count = counts.entry(what).or_default();
        *count += 1;
        *count
    }

    pub fn narrate(&self, who: &str, what: impl FnOnce() -> String) {
        if self.plan.narrated {
            self.history.borrow_mut().push(format!("{} ms, {who}: {}", self.now.get(), what()));
        }
    }

    pub fn judge(&self, verdict: Result<(), Violation>) {
        if let Err(violation) = verdict {
            self.violation.borrow_mut().get_or_insert(violation);
        }
    }

    pub fn program(&self, stored: &StoredProgram) -> Arc<Program> {
        let read = || Arc::new(Program::from_json(&stored.ir).expect("the runtime wrote it"));
        self.programs.borrow_mut().entry(stored.version.clone()).or_insert_with(read).clone()
    }
}
