//! A worker that reports after an operator has moved the instance on.

use crate::World;
use std::cell::RefCell;
use whip_core::command::Command;
use whip_core::state::Settled;
use whip_core::value::Value;
use whip_engine::driver::Driver;
use whip_engine::instance::Stepped;
use whip_engine::providers::Providers;
use whip_engine::worker::{Runner, Task, Work, Worker};
use whip_process::Signal;
use whip_providers::exec::Policy;
use whip_providers::ran::Ran;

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
        Some(Ran::ended(Settled::Failed, "late".into(), Value::Null))
    }

    fn stop(&self, _: Signal) {}

    fn elapsed(&self) -> i64 {
        0
    }
}

#[test]
fn a_report_on_an_effect_that_a_restore_took_away_is_dropped() {
    let world = World::new();
    let operator = Rewinding(RefCell::new(world.driver()));
    let providers = Providers { exec: Policy::allowing_all(), ..Providers::default() };
    let mut driver = Driver::new(world.environment(), &world.workspace, providers);
    driver.worker = Worker::new("slow".into(), &operator);
    let source = r#"use std.script  @service workflow Main  rule go when started => { exec "a" }"#;
    let mut instance = world.start(source);
    instance.execute(&Command::Checkpoint { cut: "before".into() }).unwrap();
    driver.step(&mut instance, &mut Stepped::default()).unwrap();
    let pass = driver.work(&mut instance).unwrap();
    assert_eq!((pass.ran_effects, pass.settled.len()), (1, 0));
    assert_eq!(instance.lifecycle().timeline.effects().count(), 0);
}
