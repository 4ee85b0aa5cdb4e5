//! A worker that reports after an operator has moved the instance on.

use std::cell::RefCell;
use std::sync::Arc;
use whip_core::command::Command;
use whip_core::state::{Outcome, Settled};
use whip_core::value::Value;
use whip_engine::clock::VirtualClock;
use whip_engine::driver::Driver;
use whip_engine::instance::{Environment, Instance, Stepped};
use whip_engine::providers::Providers;
use whip_engine::worker::{Runner, Task, Work, Worker};
use whip_process::Signal;
use whip_providers::exec::Policy;
use whip_providers::ran::Ran;
use whip_reference::Reference;
use whip_store::MemoryStore;
use whip_store::workspace::Workspace;

/// While a command runs, its run is recovered and the instance restored.
struct Rewinding<'a>(RefCell<Driver<'a>>);

struct Failed;

impl Runner for Rewinding<'_> {
    fn start(&self, work: Work) -> std::io::Result<Box<dyn Task>> {
        let mut instance = self.0.borrow().open(work.instance()).unwrap();
        assert_eq!(self.0.borrow_mut().recover(&mut instance).unwrap(), 1);
        instance.execute(&Command::Restore { cut: "before".into() }).unwrap();
        Ok(Box::new(Failed))
    }

    fn rest(&self, _: i64) {}
}

impl Task for Failed {
    fn poll(&mut self) -> Option<Ran> {
        let outcome =
            Outcome { status: Settled::Failed, summary: "late".into(), value: Value::Null };
        Some(Ran { outcome, facts: vec![], warnings: vec![] })
    }

    fn stop(&self, _: Signal) {}

    fn elapsed(&self) -> i64 {
        0
    }
}

#[test]
fn a_report_on_an_effect_that_a_restore_took_away_is_dropped() {
    let (store, clock, workspace) =
        (MemoryStore::default(), VirtualClock::starting_at(0), Workspace::default());
    let kernel = &|program| Box::new(Reference::new(program)) as _;
    let environment = Environment { store: Some(&store), clock: &clock, kernel };
    let exec = Policy::allowing_all();
    let providers = Providers { exec, ..Providers::default() };
    let operator = Rewinding(RefCell::new(Driver::new(environment, &workspace, providers.clone())));
    let mut driver = Driver::new(environment, &workspace, providers);
    driver.worker = Worker::new("slow".into(), &operator);

    let source = r#"use std.script  @service workflow Main  rule go when started => { exec "a" }"#;
    let program = Arc::new(whip_compiler::compile(source, None).program.unwrap());
    let input = Value::Object(Default::default());
    let mut instance = Instance::start(environment, program, source, input).unwrap();
    instance.execute(&Command::Checkpoint { cut: "before".into() }).unwrap();
    driver.step(&mut instance, &mut Stepped::default()).unwrap();
    let pass = driver.work(&mut instance).unwrap();
    assert_eq!((pass.ran_effects, pass.settled.len()), (1, 0));
    assert_eq!(instance.lifecycle().timeline.effects().count(), 0);
}
