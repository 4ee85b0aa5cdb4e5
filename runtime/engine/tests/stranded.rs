//! A log that was written without the rule `stranded`.

use std::sync::Arc;
use whip_core::state::Settled;
use whip_core::value::Value;
use whip_engine::audit::audit;
use whip_engine::clock::VirtualClock;
use whip_engine::dev::Bounds;
use whip_engine::driver::Driver;
use whip_engine::instance::{Environment, Instance, Stepped};
use whip_engine::log::Log;
use whip_engine::providers::Providers;
use whip_optimized::Optimized;
use whip_reference::Reference;
use whip_store::SqlStore;
use whip_store::workspace::Workspace;

const SOURCE: &str = r#"@service workflow Main
    class Left { n int }
    agent scribe { provider fixture }
    rule go when started => {
      during true {
        tell scribe as turn "work"
        after turn succeeds { after turn fails { } }
      } on lapse { }
      record Left { n 1 }
    }"#;

#[test]
fn a_log_whose_region_exits_past_a_stranded_failure_replays_and_goes_on() {
    let (store, clock, workspace) =
        (SqlStore::in_memory(), VirtualClock::starting_at(0), Workspace::default());
    let kernel = &|program| {
        let mut kernel = Reference::new(program);
        kernel.matches_by_text = true;
        Box::new(kernel) as _
    };
    let environment = Environment { store: Some(&store), clock: &clock, kernel };
    let mut providers = Providers::default();
    providers.fixture.status = Settled::Failed;
    let program = Arc::new(whip_compiler::compile(SOURCE, None).program.unwrap());
    let input = Value::Object(Default::default());
    let mut old = Instance::start(environment, program, SOURCE, input).unwrap();
    Driver::new(environment, &workspace, providers).develop(&mut old, &Bounds::default()).unwrap();
    assert!(old.kernel().export().unwrap().facts.iter().any(|fact| &*fact.name == "Left"));

    let id = &old.lifecycle().id;
    let violation = || audit(&Log::open(&store, id).unwrap()).unwrap().map(|it| it.message);
    assert_eq!(violation(), None);
    let kernel = &|program| Box::new(Optimized::new(program)) as _;
    let mut new = Instance::open(Environment { kernel, ..environment }, id).unwrap();
    new.step(100, &mut Stepped::default()).unwrap();
    assert_eq!(&*new.lifecycle().diagnostics.last().unwrap().code, "workflow.unhandled_failure");
    assert_eq!(violation(), None);
}
