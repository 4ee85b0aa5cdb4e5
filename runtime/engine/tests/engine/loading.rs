//! Loaded rows reach the store already encoded, and the log must not show it.

use crate::World;
use crate::store::on_each_store;
use std::cell::Cell;
use std::ops::ControlFlow;
use std::rc::Rc;
use whip_core::command::Command;
use whip_core::event::{Event, Origin};
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_engine::clock::Clock;
use whip_engine::dev::Bounds;
use whip_engine::driver::Driver;
use whip_engine::instance::{Environment, Instance};
use whip_engine::providers::Providers;
use whip_engine::worker::{Runner, Task, Work, Worker};
use whip_process::Signal;
use whip_providers::ran::Ran;
use whip_store::Entry;

pub fn log(world: &World, instance: &str) -> Vec<(u64, Event)> {
    let mut seen = vec![];
    let mut visit = |entry: &Entry| {
        seen.push((entry.sequence, entry.event.clone()));
        ControlFlow::Continue(())
    };
    world.store.read(instance, &mut visit).unwrap();
    seen
}

const ROWS: i64 = 300;

const IMPORT: &str = r#"use std.files
    workflow Main() -> int
    class Row { n int }
    file store here { root "." }
    rule load when started => {
      then rows <- import csv Row from here at "rows.csv"
      complete result count(Row)
    }"#;

/// Appends to the log after a run's result has been taken, and before it is written.
struct Rival<'a> {
    world: &'a World,
    instance: &'a str,
    is_due: Rc<Cell<bool>>,
}

struct Done(Option<Ran>, Rc<Cell<bool>>);

impl Clock for Rival<'_> {
    fn now(&self) -> Millis {
        if self.is_due.take() {
            let mut instance = self.world.driver().open(self.instance).unwrap();
            instance.execute(&Command::Pause).unwrap();
            instance.execute(&Command::Resume).unwrap();
        }
        0
    }

    fn sleep_until(&self, _: Millis) {}
}

impl Runner for Rival<'_> {
    fn start(&self, work: Work) -> std::io::Result<Box<dyn Task>> {
        Ok(Box::new(Done(Some(work.perform()), self.is_due.clone())))
    }

    fn rest(&self, _: Millis) {}
}

impl Task for Done {
    fn poll(&mut self) -> Option<Ran> {
        self.1.set(true);
        self.0.take()
    }

    fn stop(&self, _: Signal) {}

    fn elapsed(&self) -> Millis {
        0
    }
}

#[test]
fn an_import_that_loses_a_race_admits_each_row_once() {
    let folder = tempfile::tempdir().unwrap();
    let rows: String = (0..ROWS).map(|n| format!("{n}\n")).collect();
    std::fs::write(folder.path().join("rows.csv"), format!("n\n{rows}")).unwrap();
    on_each_store(|world| {
        let id = world.start(IMPORT).lifecycle().id.clone();
        let rival = Rival { world, instance: &id, is_due: Rc::default() };
        let environment = Environment { clock: &rival, ..world.environment() };
        let providers = Providers { directory: folder.path().into(), ..Providers::default() };
        let mut driver = Driver::new(environment, &world.workspace, providers);
        driver.worker = Worker::new("slow".into(), &rival);
        let mut instance = driver.open(&id).unwrap();
        driver.develop(&mut instance, &Bounds::default()).unwrap();

        let log = log(world, &id);
        let rows = log.iter().skip_while(|(_, event)| *event != Event::Resumed);
        let rows = rows.filter_map(|(_, event)| match event {
            Event::Derived { fact, origin: Origin::Admitted(_) } => Some(fact.value.field("n")),
            _ => None,
        });
        assert!(rows.cloned().eq((0..ROWS).map(Value::Int)), "{log:?}");
        let reopened = Instance::open(environment, &id).unwrap();
        for instance in [&instance, &reopened] {
            let lifecycle = instance.lifecycle();
            assert_eq!(lifecycle.terminal.as_ref().unwrap().payload, Value::Int(ROWS));
            assert_eq!(instance.sequence(), log.len() as u64);
            assert_eq!(lifecycle.movements, ROWS as u64 + 1);
        }
    });
}

#[test]
fn with_no_store_settled_effects_are_only_counted() {
    let source = r#"workflow Main() -> int
        class Next { n int }
        agent clerk { provider fixture }
        rule begin when started => { record Next { n 0 } }
        rule turn when Next as it where it.n < 20 => {
          then reply <- tell clerk "Go on"
          done it -> record Next { n it.n + 1 }
        }
        rule finish when Next as it where it.n == 20 => { complete result it.n }"#;
    let world = World::new();
    let unstored = Environment { store: None, ..world.environment() };
    let input = Value::Object(Default::default());
    let mut instance = Instance::start(unstored, crate::compile(source), source, input).unwrap();
    world.driver().develop(&mut instance, &Bounds::default()).unwrap();
    let lifecycle = instance.lifecycle();
    assert_eq!(lifecycle.terminal.as_ref().unwrap().payload, Value::Int(20));
    assert_eq!(lifecycle.timeline.effect_counts(), [("completed".into(), 20)].into());
    assert_eq!((lifecycle.timeline.effects().count(), lifecycle.runs.len()), (0, 0));
}
