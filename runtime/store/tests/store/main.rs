//! The store keeps one contract in memory, in a file, and on the server of `scripts/check-postgres.sh`.

mod agenda;
mod costs;
mod leases;
mod logs;

use std::ops::ControlFlow;
use whip_core::event::Event;
use whip_core::time::Millis;
use whip_postgres::testing;
use whip_store::{Append, Entry, SqlStore, Store, StoreError};

/// Each goes by the time that it is given.
fn on_each_store(test: impl Fn(&SqlStore)) {
    test(&SqlStore::in_memory());
    on_each_shared_store(|open| test(&open()));
}

/// `test` may open the same store again and again.
fn on_each_shared_store(test: impl Fn(&dyn Fn() -> SqlStore)) {
    let folder = tempfile::tempdir().unwrap();
    test(&|| SqlStore::open(&folder.path().join("store.sqlite")).unwrap());
    testing::new_address().inspect(|address| test(&|| testing::clockless_store(address)));
}

/// One event at the end of the instance's log.
fn next<'a>(store: &SqlStore, instance: &'a str, now: Millis) -> Append<'a> {
    let expected = store.head(instance).unwrap().map_or(0, |head| head.sequence);
    Append { instance, expected, occurred_at: now, events: &[Event::Paused], ..Append::default() }
}

fn append(store: &SqlStore, instance: &str, now: Millis) {
    store.append(&next(store, instance, now)).unwrap();
}

fn read(store: &SqlStore, instance: &str, seen: u64) -> Result<Vec<Entry>, StoreError> {
    let mut entries = vec![];
    let mut visit = |entry: &Entry| {
        entries.push(entry.clone());
        ControlFlow::Continue(())
    };
    store.read_after(instance, seen, &mut visit).map(|()| entries)
}
