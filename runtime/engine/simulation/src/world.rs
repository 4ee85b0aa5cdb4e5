//! All that the simulated processes share: the store, the clock, the dice and the verdict.

use super::monitor::Monitor;
use super::trial::Plan;
use super::{Counts, Violation};
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use whip_conformance::dice::Dice;
use whip_core::ir::Program;
use whip_core::time::Millis;
use whip_store::workspace::Workspace;
use whip_store::{SqlStore, StoredProgram};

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

/// The programs that were read before, by version. Reading one costs more than most of a trial.
pub(super) type Programs = Rc<RefCell<HashMap<String, Arc<Program>>>>;

pub(super) struct World {
    pub plan: Plan,
    pub store: SqlStore,
    pub workspace: Workspace,
    pub now: Cell<Millis>,
    pub dice: RefCell<Dice>,
    pub monitor: RefCell<Monitor>,
    /// Nothing goes wrong any more.
    pub is_calm: Cell<bool>,
    pub counts: RefCell<Counts>,
    /// The first violation of an invariant.
    pub violation: RefCell<Option<Violation>>,
    pub history: RefCell<Vec<String>>,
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
    pub fn new(plan: Plan, programs: Programs) -> Self {
        let (workspace, now, monitor, is_calm, counts, violation, history) = Default::default();
        let store = SqlStore::in_memory().with_snapshots_every(plan.snapshot_interval);
        let dice = RefCell::new(plan.dice);
        Self {
            plan,
            store,
            workspace,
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
    pub fn fault(&self, is_write: bool, has_run: bool) -> Option<Fault> {
        if self.is_calm.get() {
            return None;
        }
        match self.plan.faults {
            Faults::Among(bits) => {
                let per_mille = if is_write { 120 } else { [3, 80][usize::from(has_run)] };
                let mut dice = self.dice.borrow_mut();
                let (strikes, kind) = (dice.below(1000) < per_mille, dice.below(Fault::ALL.len()));
                let fault = Fault::ALL[kind];
                (strikes && bits >> kind & 1 == 1 && (is_write || !fault.is_after()))
                    .then_some(fault)
            }
            #[cfg(test)]
            Faults::At(number, fault) => {
                (is_write && self.count("writes") == number + 1).then_some(fault)
            }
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
