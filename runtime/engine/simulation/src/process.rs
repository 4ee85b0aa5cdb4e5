//! One simulated process, as the runtime sees it: a store and a clock.

use super::world::{Fault, World};
use corosensei::Yielder;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use whip_core::Text;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::time::Millis;
use whip_engine::clock::Clock;
use whip_store::{
    Append, Cached, Change, Metadata, Question, Snapshots, Store, StoreError, StoredProgram,
    Visitor, Workers,
};

pub(super) const LEASE: Millis = 1000;

/// Why a process hands control back.
pub(super) enum Pause {
    Until(Millis),
    Crash,
}

pub(super) struct Process<'a> {
    pub world: &'a Rc<World>,
    pub name: Text,
    yielder: &'a Yielder<(), Pause>,
    can_crash: bool,
    /// When each of its commands ends.
    pub ends: RefCell<Vec<Weak<Cell<Millis>>>>,
}

impl<'a> Process<'a> {
    pub fn new(
        world: &'a Rc<World>,
        name: Text,
        yielder: &'a Yielder<(), Pause>,
        can_crash: bool,
    ) -> Self {
        Self { world, name, yielder, can_crash, ends: RefCell::default() }
    }

    pub fn sleep(&self, length: Millis) {
        self.sleep_until(self.now() + length);
    }

    /// Any other process may move before a call, and a fault may strike before or after it.
    fn call<T>(
        &self,
        is_write: bool,
        call: impl FnOnce() -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.sleep(self.world.pick(&[0, 0, 0, 1, 4]));
        let fault = self.world.fault(is_write, self.next_end().is_some());
        self.suffer(fault.filter(|fault| !fault.is_after()))?;
        let result = call();
        self.suffer(fault.filter(|fault| fault.is_after())).and(result)
    }

    fn suffer(&self, fault: Option<Fault>) -> Result<(), StoreError> {
        let Some(fault) = fault else { return Ok(()) };
        self.world.monitor.borrow_mut().troubled.insert(self.name.clone());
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
                Err(StoreError::Unusable { location: "store".into(), cause: "simulated".into() })
            }
        }
    }

    pub fn next_end(&self) -> Option<Millis> {
        self.ends.borrow().iter().filter_map(|end| Some(end.upgrade()?.get())).min()
    }

    fn write(&self, append: &Append) -> Result<(), StoreError> {
        let world = self.world;
        #[cfg(test)]
        if world.plan.claims_late && matches!(append.events, [Event::RunStarted { .. }]) {
            return Ok(());
        }
        world.store.append(append).inspect_err(|_| _ = world.count("conflicts"))?;
        for event in append.events {
            world.count("events");
            if let Event::RunLost { requeued, .. } = event {
                world.count(if *requeued { "runs_repeated" } else { "runs_uncertain" });
            }
            let json = || serde_json::to_string(event).expect("events have only string keys");
            world.narrate(&self.name, || format!("{} {}", append.instance, json()));
        }
        let program = append.programs.first().map(|stored| world.program(stored));
        world.judge(world.monitor.borrow_mut().appended(&self.name, append, program));
        Ok(())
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

impl Store for Process<'_> {
    fn append(&self, append: &Append) -> Result<(), StoreError> {
        self.call(true, || self.write(append))
    }

    fn read_after(&self, instance: &str, seen: u64, visit: &mut Visitor) -> Result<(), StoreError> {
        self.call(false, || self.world.store.read_after(instance, seen, visit))
    }

    fn program(&self, instance: &str, version: &str) -> Result<Option<StoredProgram>, StoreError> {
        self.call(false, || self.world.store.program(instance, version))
    }

    fn parse(&self, stored: &StoredProgram) -> Result<Arc<Program>, String> {
        Ok(self.world.program(stored))
    }

    fn post(&self, question: &Question) -> Result<u64, StoreError> {
        self.call(true, || self.world.store.post(question))
    }

    fn questions(&self) -> Result<Vec<Question>, StoreError> {
        self.call(false, || self.world.store.questions())
    }

    fn snapshots(&self) -> Option<&dyn Snapshots> {
        self.world.store.snapshots().map(|_| self as _)
    }
}

impl Snapshots for Process<'_> {
    fn interval(&self) -> u64 {
        self.world.store.interval()
    }

    fn load(&self, instance: &str, part: &str) -> Result<Option<Cached>, StoreError> {
        self.call(false, || self.world.store.load(instance, part))
    }

    fn save(&self, instance: &str, part: &str, cached: &Cached) -> Result<(), StoreError> {
        self.world.count("snapshots");
        self.call(true, || self.world.store.save(instance, part, cached))
    }
}

impl Metadata for Process<'_> {
    fn get(&self, key: &str) -> Result<Option<String>, StoreError> {
        self.call(false, || self.world.store.get(key))
    }

    fn key_after(&self, key: &str) -> Result<Option<String>, StoreError> {
        self.call(false, || self.world.store.key_after(key))
    }

    fn update(&self, changes: &[Change], expected: Option<&Change>) -> Result<bool, StoreError> {
        self.call(true, || self.world.store.update(changes, expected))
    }
}

impl Workers for Process<'_> {
    fn renew_lease(&self, worker: &str, now: Millis, length: Millis) -> Result<(), StoreError> {
        self.call(true, || self.world.store.renew_lease(worker, now, length))
    }

    fn holds_lease(&self, worker: &str, now: Millis) -> Result<bool, StoreError> {
        self.call(false, || self.world.store.holds_lease(worker, now))
    }

    fn instances_after(&self, seen: usize) -> Result<Vec<String>, StoreError> {
        self.call(false, || self.world.store.instances_after(seen))
    }
}
