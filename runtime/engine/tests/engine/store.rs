//! All stores keep the same contract, and an instance is the same whichever process drives it.

use crate::{World, step};
use std::ops::ControlFlow;
use whip_core::event::Event;
use whip_engine::clock::Clock;
use whip_engine::dev::{Bounds, Stop};
use whip_engine::instance::Instance;
use whip_postgres::testing;
use whip_store::{Append, SqlStore, StoreError};

/// PostgreSQL is among them under `scripts/check-postgres.sh`.
pub fn on_each_store(test: impl Fn(&World)) {
    test(&World::new());
    let folder = tempfile::tempdir().unwrap();
    test(&World::on(SqlStore::open(&folder.path().join("new/store.sqlite")).unwrap()));
    testing::new_address().inspect(|address| test(&World::on(testing::store(address))));
}

#[test]
fn an_append_lands_only_at_the_expected_sequence() {
    on_each_store(|World { store, .. }| {
        let append = |instance, expected, assertions: &[usize]| {
            let event = |assertion: &usize| Event::AssertionFailed { assertion: *assertion };
            let events: Vec<_> = assertions.iter().map(event).collect();
            store.append(&Append {
                instance,
                expected,
                occurred_at: 7,
                programs: &[],
                events: &events,
                ..Append::default()
            })
        };
        append("b", 0, &[10, 11]).unwrap();
        append("a", 0, &[20]).unwrap();
        for (instance, expected) in [("b", 0), ("b", 1), ("b", 3), ("c", 1)] {
            assert!(matches!(append(instance, expected, &[99]), Err(StoreError::Conflict)));
        }
        append("b", 2, &[12]).unwrap();

        let mut seen = vec![];
        let mut visit = |entry: &whip_store::Entry| {
            seen.push((entry.sequence, entry.occurred_at, entry.event.clone()));
            ControlFlow::Continue(())
        };
        store.read("b", &mut visit).unwrap();
        let entry = |sequence, assertion| (sequence, 7, Event::AssertionFailed { assertion });
        assert_eq!(seen, [entry(1, 10), entry(2, 11), entry(3, 12)]);
        assert_eq!(store.instances().unwrap(), ["b", "a"]);
    });
}

const TIMER: &str = "workflow Main() -> bool
    rule go when started => { then nap <- timer 60s  complete result nap.fired }";

#[test]
fn a_driver_that_falls_behind_repeats_nothing() {
    on_each_store(|world| {
        let mut first = world.start(TIMER);
        let mut second = world.driver().open(&first.lifecycle().id).unwrap();
        assert_eq!((step(&mut first), step(&mut second)), (1, 0));
        world.sleep_until(60_000);
        let ran = |instance: &mut Instance| world.driver().work(instance).unwrap();
        assert_eq!(ran(&mut second).settled.len(), 1);
        let late = ran(&mut first);
        assert_eq!((late.ran_effects, late.settled.len()), (0, 0));
        assert_eq!(first.lifecycle().runs.len(), 1);
    });
}

#[test]
fn reopening_does_not_reset_a_timer() {
    on_each_store(|world| {
        let mut instance = world.start(TIMER);
        step(&mut instance);
        let ran = [55_000, 59_999, 60_000, 61_000].map(|now| {
            world.sleep_until(now);
            let reopened = world.driver().open(&instance.lifecycle().id);
            world.driver().work(&mut reopened.unwrap()).unwrap().ran_effects
        });
        assert_eq!(ran, [0, 0, 1, 0]);
    });
}

#[test]
fn dev_sleeps_for_a_timer_only_when_asked() {
    for (wait, status, now) in [(false, "running", 0), (true, "completed", 60_000)] {
        let world = World::new();
        let mut instance = world.start(TIMER);
        let done = world.driver().develop(&mut instance, &Bounds { wait, ..Bounds::default() });
        assert_eq!(done.unwrap().stop, Stop::Idle);
        assert_eq!((instance.lifecycle().status.name(), world.now()), (status, now));
    }
}
