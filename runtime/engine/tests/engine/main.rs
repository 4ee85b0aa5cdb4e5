//! The engine on the oracle, with a clock that the test moves.

mod aging;
mod clocks;
mod driver;
mod loading;
mod lockstep;
mod recording;
mod stale;
mod store;
mod timelines;

use std::cell::Cell;
use std::sync::Arc;
use whip_core::Program;
use whip_core::time::Millis;
use whip_core::value::Value;
use whip_engine::clock::Clock;
use whip_engine::driver::Driver;
use whip_engine::instance::{Environment, Instance, Stepped};
use whip_engine::providers::Providers;
use whip_reference::Reference;
use whip_store::workspace::Workspace;
use whip_store::{SqlStore, Store};

struct World {
    store: Box<dyn Store>,
    now: Cell<Millis>,
    workspace: Workspace,
}

impl Clock for World {
    fn now(&self) -> Millis {
        self.now.get()
    }

    fn sleep_until(&self, moment: Millis) {
        self.now.update(|now| now.max(moment));
    }
}

impl World {
    fn new() -> Self {
        Self::on(SqlStore::in_memory())
    }

    fn on(store: impl Store + 'static) -> Self {
        Self { store: Box::new(store), now: Cell::new(0), workspace: Workspace::default() }
    }

    fn environment(&self) -> Environment<'_> {
        let kernel = &|program| Box::new(Reference::new(program)) as _;
        Environment { store: Some(&*self.store), clock: self, kernel }
    }

    fn driver(&self) -> Driver<'_> {
        Driver::new(self.environment(), &self.workspace, Providers::default())
    }

    fn start(&self, source: &str) -> Instance<'_> {
        let input = Value::Object(Default::default());
        Instance::start(self.environment(), compile(source), source, input).unwrap()
    }
}

/// Every source here names its root `Main`.
fn compile(source: &str) -> Arc<Program> {
    let compiled = whip_compiler::compile(source, Some("Main"));
    Arc::new(compiled.program.unwrap_or_else(|| panic!("{:?}", compiled.diagnostics)))
}

/// Gives the number of commits.
fn step(instance: &mut Instance) -> u64 {
    let mut stepped = Stepped::default();
    instance.step(100, &mut stepped).unwrap();
    stepped.commits
}
