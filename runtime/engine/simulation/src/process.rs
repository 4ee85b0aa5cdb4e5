//! One simulated process: its clock, and what befalls its calls to the store.

use super::history::Seen;
use super::world::{Fault, Planted, World};
use corosensei::Yielder;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use whip_core::Text;
use whip_core::time::Millis;
use whip_engine::clock::Clock;
use whip_store::{SqlStore, StoreError};

pub(super) const LEASE: Millis = 1000;

/// The cause of every error that the simulation makes.
pub(super) const SIMULATED: &str = "simulated";

/// Why a process hands control back.
pub(super) enum Pause {
    Until(Millis),
    Crash,
}

/// How a call uses the store.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    /// It is made all the time, and writes only now and then.
    Poll,
    Write,
}

pub(super) struct Process<'a> {
    pub world: &'a Rc<World>,
    pub name: Text,
    yielder: &'a Yielder<(), Pause>,
    can_crash: bool,
    /// What strikes the call that is under way.
    fault: Cell<Option<Fault>>,
    /// Whether it has a transaction open, so that no one else may move.
    is_alone: Cell<bool>,
    pub is_pick_unanswered: Cell<bool>,
    /// When each of its commands ends.
    pub ends: RefCell<Vec<Weak<Cell<Millis>>>>,
}

type Answer<T> = Result<T, StoreError>;

impl<'a> Process<'a> {
    pub fn new(
        world: &'a Rc<World>,
        name: Text,
        yielder: &'a Yielder<(), Pause>,
        can_crash: bool,
    ) -> Self {
        let (fault, is_alone, is_pick_unanswered, ends) = Default::default();
        Self { world, name, yielder, can_crash, fault, is_alone, is_pick_unanswered, ends }
    }

    pub fn sleep(&self, length: Millis) {
        self.sleep_until(self.now() + length);
    }

    pub fn observe(&self, seen: impl FnOnce() -> Seen) {
        self.world.observe(&self.name, seen);
    }

    pub fn read<T>(&self, call: impl FnMut(&SqlStore) -> Answer<T>) -> Answer<T> {
        self.call(Access::Read, call)
    }

    pub fn poll<T>(&self, call: impl FnMut(&SqlStore) -> Answer<T>) -> Answer<T> {
        self.call(Access::Poll, call)
    }

    pub fn write<T>(&self, call: impl FnMut(&SqlStore) -> Answer<T>) -> Answer<T> {
        self.call(Access::Write, call).inspect(|_| self.world.ring_others(&self.name))
    }

    pub fn alone<T>(&self, work: impl FnOnce() -> T) -> T {
        let was = self.is_alone.replace(true);
        (work(), self.is_alone.set(was)).0
    }

    /// Whether the answer to the call that is under way will reach its caller.
    pub fn will_hear(&self) -> bool {
        !matches!(self.fault.get(), Some(Fault::FailAfter | Fault::CrashAfter))
    }

    /// Any other process may move before a call, and a fault may strike before or after it.
    fn call<T>(&self, access: Access, mut call: impl FnMut(&SqlStore) -> Answer<T>) -> Answer<T> {
        let world = self.world;
        if self.is_alone.get() {
            return call(&world.store);
        }
        self.sleep(world.pick(&[0, 0, 0, 1, 4]));
        let fault = world.fault(access, self.next_end().is_some());
        self.suffer(fault.filter(|fault| !fault.is_after()))?;
        let result = loop {
            self.fault.set(fault);
            match (call(&world.store), world.outage()) {
                (Err(StoreError::Unusable { .. }), Some(outage)) if access != Access::Read => {
                    world.count("writes_in_outages");
                    if !outage.is_lock {
                        break Err(made(world.plan.planted != Some(Planted::FullDiskIsFatal)));
                    }
                    self.sleep_until(outage.end);
                }
                (result, _) => break result,
            }
        };
        self.suffer(fault.filter(|fault| fault.is_after())).and(result)
    }

    fn suffer(&self, fault: Option<Fault>) -> Answer<()> {
        let Some(fault) = fault else { return Ok(()) };
        self.world.monitor.borrow_mut().troubled.insert(self.name.clone());
        self.observe(|| Seen::Stall);
        self.world.narrate(&self.name, || format!("{fault:?}"));
        match fault {
            Fault::StallBefore | Fault::StallAfter => {
                self.world.count("stalls");
                self.sleep(self.world.pick(&[LEASE / 3, LEASE * 3 / 2, LEASE * 2, LEASE * 3]));
                Ok(())
            }
            Fault::CrashBefore | Fault::CrashAfter if self.can_crash => {
                self.world.count("crashes");
                self.yielder.suspend(Pause::Crash);
                unreachable!("a process that crashed is not resumed")
            }
            _ => {
                self.world.count("store_errors");
                Err(made(self.world.chance(50)))
            }
        }
    }

    pub fn next_end(&self) -> Option<Millis> {
        self.ends.borrow().iter().filter_map(|end| Some(end.upgrade()?.get())).min()
    }
}

fn made(may_pass: bool) -> StoreError {
    let (location, cause) = ("store".into(), SIMULATED.into());
    match may_pass {
        true => StoreError::Unavailable { location, cause },
        false => StoreError::Unusable { location, cause },
    }
}

impl Clock for Process<'_> {
    fn now(&self) -> Millis {
        self.world.now.get()
    }

    fn sleep_until(&self, moment: Millis) {
        self.yielder.suspend(Pause::Until(moment));
    }
}
