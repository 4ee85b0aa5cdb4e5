//! One simulated process, as the runtime sees it: a store and a clock.

use super::world::{Fault, World};
use corosensei::Yielder;
use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::sync::Arc;
use whip_core::Text;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::time::Millis;
use whip_engine::clock::Clock;
use whip_store::{
    Agenda, Append, BlobStore, Cached, Change, Head, Lease, Metadata, Picked, Question, Resting,
    Snapshots, Store, StoreError, StoredProgram, Visitor, Watch, Workers, batch,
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
    is_pick_unanswered: Cell<bool>,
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
        Self {
            world,
            name,
            yielder,
            can_crash,
            is_pick_unanswered: false.into(),
            ends: RefCell::default(),
        }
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
        // The monitor judges what was stored.
        let decoded = append.batches.iter().map(|it| batch::decode(&it.bytes).expect("it is new"));
        let events = Vec::from_iter(decoded.flatten());
        let append =
            if events.is_empty() { append } else { &Append { events: &events, ..*append } };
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

    fn parsed_program(
        &self,
        instance: &str,
        version: &str,
    ) -> Result<Result<Arc<Program>, String>, StoreError> {
        let stored = self.program(instance, version)?;
        Ok(stored.map(|it| self.world.program(&it)).ok_or_else(|| "its program is missing".into()))
    }

    fn head(&self, instance: &str) -> Result<Option<Head>, StoreError> {
        self.call(false, || self.world.store.head(instance))
    }

    fn instances(&self) -> Result<Vec<String>, StoreError> {
        self.call(false, || self.world.store.instances())
    }

    fn post(&self, question: &Question) -> Result<u64, StoreError> {
        self.call(true, || self.world.store.post(question))
    }

    fn question(&self, number: u64) -> Result<Option<Question>, StoreError> {
        self.call(false, || self.world.store.question(number))
    }

    fn questions(&self, instance: Option<&str>) -> Result<Vec<(u64, Question)>, StoreError> {
        self.call(false, || self.world.store.questions(instance))
    }

    fn check_identity(&self) -> Result<(), StoreError> {
        self.call(false, || self.world.store.check_identity())
    }

    fn snapshots(&self) -> &dyn Snapshots {
        self
    }

    fn blobs(&self) -> &dyn BlobStore {
        self.world.store.blobs()
    }
}

impl Agenda for Process<'_> {
    fn pick(
        &self,
        worker: &str,
        now: Millis,
        most: usize,
        hold: Millis,
    ) -> Result<Picked, StoreError> {
        let picked = self.call(true, || {
            // The store cannot see that an answer was lost here, as it does on a real connection.
            if self.is_pick_unanswered.replace(true) {
                self.world.store.hold(worker, now, 0)?;
            }
            self.world.store.pick(worker, now, most, hold)
        });
        picked.inspect(|_| self.is_pick_unanswered.set(false))
    }

    fn hold(&self, worker: &str, now: Millis, hold: Millis) -> Result<(), StoreError> {
        self.call(true, || self.world.store.hold(worker, now, hold))
    }

    fn put_back(&self, worker: &str, now: Millis, resting: &[Resting]) -> Result<(), StoreError> {
        self.call(true, || self.world.store.put_back(worker, now, resting))
    }

    fn watched(&self) -> Result<Vec<Watch>, StoreError> {
        self.call(false, || self.world.store.watched())
    }

    fn wake_watchers(
        &self,
        topic: &str,
        stamp: Option<&str>,
        now: Millis,
        most: usize,
    ) -> Result<usize, StoreError> {
        self.call(true, || self.world.store.wake_watchers(topic, stamp, now, most))
    }

    fn wake(&self, instance: &str, now: Millis) -> Result<(), StoreError> {
        self.call(true, || self.world.store.wake(instance, now))
    }

    fn listen(&self, ring: Box<dyn Fn() + Send>) -> Result<Box<dyn Any>, StoreError> {
        self.world.store.listen(ring)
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

    fn keys_under(&self, prefix: &str) -> Result<Vec<String>, StoreError> {
        self.call(false, || self.world.store.keys_under(prefix))
    }

    fn update(&self, changes: &[Change], expected: Option<&Change>) -> Result<bool, StoreError> {
        self.call(true, || self.world.store.update(changes, expected))
    }
}

impl Workers for Process<'_> {
    fn renew_lease(&self, worker: &str, now: Millis, length: Millis) -> Result<(), StoreError> {
        self.call(true, || self.world.store.renew_lease(worker, now, length))
    }

    fn lease(&self, worker: &str, now: Millis) -> Result<Lease, StoreError> {
        self.call(false, || self.world.store.lease(worker, now))
    }
}
