//! All stores keep the same contract, and an instance is the same whichever process drives it.

use std::ops::ControlFlow;
use std::sync::Arc;
use whip_core::event::Event;
use whip_core::value::Value;
use whip_engine::clock::{Clock, VirtualClock};
use whip_engine::dev::{Bounds, Stop};
use whip_engine::driver::Driver;
use whip_engine::instance::{Environment, Instance, Stepped};
use whip_engine::providers::Providers;
use whip_engine::worker::Pass;
use whip_postgres::testing;
use whip_reference::Reference;
use whip_store::workspace::Workspace;
use whip_store::{Append, MemoryStore, SqliteStore, Store, StoreError};

/// PostgreSQL is among them under `scripts/check-postgres.sh`.
fn on_each_store(test: impl Fn(&dyn Store)) {
    test(&MemoryStore::default());
    let folder = tempfile::tempdir().unwrap();
    test(&SqliteStore::open(&folder.path().join("new/store.sqlite")).unwrap());
    testing::new_address().inspect(|address| test(&testing::store(address)));
}

fn environment<'a>(store: &'a dyn Store, clock: &'a dyn Clock) -> Environment<'a> {
    Environment { store: Some(store), clock, kernel: &|program| Box::new(Reference::new(program)) }
}

fn start<'a>(environment: Environment<'a>, source: &str) -> Instance<'a> {
    let program = Arc::new(whip_compiler::compile(source, None).program.unwrap());
    Instance::start(environment, program, source, Value::Object(Default::default())).unwrap()
}

fn step(instance: &mut Instance) -> u64 {
    let mut stepped = Stepped::default();
    instance.step(100, &mut stepped).unwrap();
    stepped.commits
}

fn work(environment: Environment, instance: &mut Instance) -> Pass {
    Driver::new(environment, &Workspace::default(), Providers::default()).work(instance).unwrap()
}

#[test]
fn an_append_lands_only_at_the_expected_sequence() {
    on_each_store(|store| {
        let append = |instance, expected, assertions: &[usize]| {
            let event = |assertion: &usize| Event::AssertionFailed { assertion: *assertion };
            let events: Vec<_> = assertions.iter().map(event).collect();
            store.append(&Append {
                metadata: &[],
                instance,
                expected,
                occurred_at: 7,
                programs: &[],
                events: &events,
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

const TIMER: &str = "workflow Nap() -> bool
    rule go when started => { then nap <- timer 60s  complete result nap.fired }";

#[test]
fn a_driver_that_falls_behind_repeats_nothing() {
    on_each_store(|store| {
        let clock = VirtualClock::starting_at(0);
        let mut first = start(environment(store, &clock), TIMER);
        let mut second = Instance::open(environment(store, &clock), &first.lifecycle().id).unwrap();
        assert_eq!((step(&mut first), step(&mut second)), (1, 0));
        clock.sleep_until(60_000);
        let ran = |instance: &mut Instance| work(environment(store, &clock), instance);
        assert_eq!(ran(&mut second).settled.len(), 1);
        let late = ran(&mut first);
        assert_eq!((late.ran_effects, late.settled.len()), (0, 0));
        assert_eq!(first.lifecycle().runs.len(), 1);
    });
}

#[test]
fn reopening_does_not_reset_a_timer() {
    on_each_store(|store| {
        let clock = VirtualClock::starting_at(0);
        let mut instance = start(environment(store, &clock), TIMER);
        step(&mut instance);
        let ran = [55_000, 59_999, 60_000, 61_000].map(|now| {
            clock.sleep_until(now);
            let reopened = Instance::open(environment(store, &clock), &instance.lifecycle().id);
            work(environment(store, &clock), &mut reopened.unwrap()).ran_effects
        });
        assert_eq!(ran, [0, 0, 1, 0]);
    });
}

#[test]
fn dev_sleeps_for_a_timer_only_when_asked() {
    for (wait, status, now) in [(false, "running", 0), (true, "completed", 60_000)] {
        let (store, clock) = (MemoryStore::default(), VirtualClock::starting_at(0));
        let mut instance = start(environment(&store, &clock), TIMER);
        let workspace = Workspace::default();
        let mut driver = Driver::new(environment(&store, &clock), &workspace, Providers::default());
        let done = driver.develop(&mut instance, &Bounds { wait, ..Bounds::default() });
        assert_eq!(done.unwrap().stop, Stop::Idle);
        assert_eq!((instance.lifecycle().status.name(), clock.now()), (status, now));
    }
}
