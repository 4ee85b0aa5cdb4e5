//! The store as a simulated process has it: each call is a point at which others move, and faults
//! strike.

use super::history::Seen;
use super::process::Process;
use super::world::Planted;
use std::any::Any;
use std::rc::Rc;
use std::sync::Arc;
use whip_core::event::Event;
use whip_core::ir::Program;
use whip_core::time::Millis;
use whip_engine::clock::Clock;
use whip_store::{
    Agenda, Append, BlobStore, Cached, Change, Head, KeptFile, Lease, Metadata, Picked, Question,
    Resting, Snapshots, Store, StoreError, StoredProgram, Visitor, Watch, Workers, batch,
};

/// Methods that are the store's own, as a read or a write.
macro_rules! forward {
    ($($call:ident $name:ident($($given:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($given: $type),*) -> Result<$result, StoreError> {
            self.$call(|store| store.$name($($given),*))
        }
    )*};
}

impl Store for Process<'_> {
    fn append(&self, append: &Append) -> Result<(), StoreError> {
        let world = self.world;
        let plants = |fault| world.plan.planted == Some(fault);
        // The monitor judges what is stored.
        let decoded = append.batches.iter().map(|it| batch::decode(&it.bytes).expect("it is new"));
        let decoded = Vec::from_iter(decoded.flatten());
        let events = if decoded.is_empty() { append.events } else { &decoded };
        if plants(Planted::ClaimsLate) && matches!(events, [Event::RunStarted { .. }]) {
            return Ok(());
        }
        let wakes = if plants(Planted::EndWakesNoParent) { &[] } else { append.wakes };
        let append = &Append { wakes, ..*append };
        self.write(|store| {
            let landed = store.append(append);
            if matches!(landed, Err(StoreError::Conflict)) {
                world.count("conflicts");
            }
            landed.map(|()| {
                world.appended(&self.name, &Append { events, ..*append }, self.will_hear())
            })
        })
    }

    fn read_after(&self, instance: &str, seen: u64, visit: &mut Visitor) -> Result<(), StoreError> {
        self.read(|store| {
            self.observe(|| Seen::Read(instance.into()));
            store.read_after(instance, seen, visit)
        })
    }

    fn parsed_program(
        &self,
        instance: &str,
        version: &str,
    ) -> Result<Result<Arc<Program>, String>, StoreError> {
        let stored = self.program(instance, version)?;
        Ok(stored.map(|it| self.world.program(&it)).ok_or_else(|| "its program is missing".into()))
    }

    forward! {
        read program(instance: &str, version: &str) -> Option<StoredProgram>;
        read head(instance: &str) -> Option<Head>;
        read instances() -> Vec<String>;
        write post(question: &Question) -> u64;
        read question(number: u64) -> Option<Question>;
        read questions(instance: Option<&str>) -> Vec<(u64, Question)>;
        read check_identity() -> ();
    }

    fn snapshots(&self) -> &dyn Snapshots {
        self
    }

    fn blobs(&self) -> &dyn BlobStore {
        self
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
        // The store cannot see that an answer was lost here, as it does on a real connection.
        let picked = self.poll(|store| {
            if self.is_pick_unanswered.get() {
                store.hold(worker, now, 0)?;
            }
            store.pick(worker, now, most, hold).inspect(|_| self.is_pick_unanswered.set(true))
        });
        picked.inspect(|_| self.is_pick_unanswered.set(false))
    }

    fn put_back(&self, worker: &str, now: Millis, resting: &[Resting]) -> Result<(), StoreError> {
        let mut resting = resting.to_vec();
        if self.world.plan.planted == Some(Planted::WatchesAreLost) {
            resting.iter_mut().for_each(|it| it.watches.clear());
        }
        match resting.is_empty() {
            true => Ok(()),
            false => self.write(|store| store.put_back(worker, now, &resting)),
        }
    }

    fn wake(&self, instance: &str, now: Millis) -> Result<(), StoreError> {
        let is_heard = self.world.plan.planted != Some(Planted::OfferWakesNoWaiter);
        self.write(|store| if is_heard { store.wake(instance, now) } else { Ok(()) })
    }

    forward! {
        write hold(worker: &str, now: Millis, hold: Millis) -> ();
        read watched() -> Vec<Watch>;
        write wake_watchers(topic: &str, stamp: Option<&str>, now: Millis, most: usize) -> usize;
    }

    fn listen(&self, ring: Box<dyn Fn() + Send>) -> Result<Box<dyn Any>, StoreError> {
        let bell: Rc<dyn Fn()> = Rc::new(ring);
        self.world.bells.borrow_mut().push((self.name.clone(), Rc::downgrade(&bell)));
        Ok(Box::new(bell))
    }
}

impl Snapshots for Process<'_> {
    fn interval(&self) -> u64 {
        self.world.store.interval()
    }

    fn load(&self, instance: &str, part: &str) -> Result<Option<Cached>, StoreError> {
        self.read(|store| Snapshots::load(store, instance, part))
    }

    fn save(&self, instance: &str, part: &str, cached: &Cached) -> Result<(), StoreError> {
        self.world.count("snapshots");
        self.write(|store| Snapshots::save(store, instance, part, cached))
    }
}

impl Metadata for Process<'_> {
    forward! {
        read get(key: &str) -> Option<String>;
        read key_after(key: &str) -> Option<String>;
        read keys_under(prefix: &str) -> Vec<String>;
        write update(changes: &[Change], expected: Option<&Change>) -> bool;
    }
}

impl BlobStore for Process<'_> {
    forward! {
        write keep_content(sha256: &str, content: &[u8]) -> ();
        read content(sha256: &str) -> Option<Vec<u8>>;
        write keep_manifest(instance: &str, sequence: u64, files: &[KeptFile], restoring: bool) -> ();
        read manifest(instance: &str, sequence: u64) -> Vec<KeptFile>;
        read lacks_original(instance: &str, root: &str, path: &str) -> bool;
        write keep_original(instance: &str, file: &KeptFile) -> ();
        read originals(instance: &str) -> Vec<KeptFile>;
    }

    fn unfinished_restore(&self, instance: &str) -> Result<Option<u64>, StoreError> {
        let is_noted = self.world.plan.planted != Some(Planted::RestoreIsForgotten);
        self.read(|store| Ok(store.unfinished_restore(instance)?.filter(|_| is_noted)))
    }

    fn finish_restore(
        &self,
        instance: &str,
        sequence: u64,
        work: &mut dyn FnMut() -> bool,
    ) -> Result<(), StoreError> {
        self.write(|store| self.alone(|| store.finish_restore(instance, sequence, work)))
    }
}

/// A real store adds to the caller's time for how long it waited, or has a clock of its own.
impl Workers for Process<'_> {
    fn renew_lease(&self, worker: &str, _: Millis, length: Millis) -> Result<(), StoreError> {
        self.write(|store| {
            let renewed = store.renew_lease(worker, self.now(), length);
            renewed.inspect(|()| self.observe(|| Seen::Renew(length)))
        })
    }

    fn lease(&self, worker: &str, _: Millis) -> Result<Lease, StoreError> {
        self.poll(|store| {
            let lease = store.lease(worker, self.now())?;
            self.observe(|| Seen::Ask(worker.into(), lease));
            let is_hasty = self.world.plan.planted == Some(Planted::NoDoubt);
            Ok(if is_hasty && lease != Lease::Held { Lease::Lapsed } else { lease })
        })
    }
}
