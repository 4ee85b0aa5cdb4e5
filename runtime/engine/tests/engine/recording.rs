//! A step is encoded as the indexed kernel fires, and is cut into transactions and snapshots.

use crate::loading::log;
use crate::{World, compile};
use whip_core::command::{Command, Reply};
use whip_core::dice::Dice;
use whip_core::kernel::Kernel;
use whip_core::value::Value;
use whip_engine::instance::{Environment, Instance, Stepped};
use whip_optimized::Optimized;
use whip_reference::Reference;
use whip_store::SqlStore;

fn start<'a>(world: &'a World, source: &str, input: Value) -> Instance<'a> {
    let kernel = &|program| Box::new(Optimized::new(program)) as _;
    let environment = Environment { kernel, ..world.environment() };
    Instance::start(environment, compile(source), source, input).unwrap()
}

fn given(text: &str) -> Value {
    Value::object([("seed", Value::object([("text", Value::string(text))]))])
}

#[test]
fn the_stored_log_is_the_oracles() {
    let source = r#"workflow Main
        input seed Seed
        output result int
        class Seed { text string }
        class Inner { tags string[]  wait duration }
        class Item { n int  half float  text string  odd bool  note string?  inner Inner }
        class Next { n int }
        rule begin when Seed as seed => { record Next { n 0 } }
        rule ask when Item as it where it.n == 7 or it.n == 400 => { timer 1s as t  after t succeeds { done it } }
        rule make when Next as it when Seed as seed where it.n < 500 => {
          done it -> record Next { n it.n + 1 }
          record Item {
            n it.n  half it.n * 0.5  text "{{ seed.text }}{{ it.n }}"  odd it.n > 9
            inner { tags ["a", "{{ it.n }}"], wait 90s }
          }
        }
        rule end when Next as it where it.n == 500 => { complete result it.n }"#;
    // The texts are on both sides of the size from which the kernel shares them.
    let (world, input) = (World::new(), given(&"é".repeat(511)));
    let mut instance = start(&world, source, input.clone());
    instance.step(u64::MAX, &mut Stepped::default()).unwrap();

    let (mut oracle, mut expected) = (Reference::new(compile(source)), vec![]);
    let view = instance.lifecycle().instance();
    let start = Command::Start { instance: view.instance_id, version: view.version_id, input };
    for command in [start, Command::Step { now: 0, limit: u64::MAX }] {
        oracle.execute(&command, &mut expected).unwrap();
    }
    assert!(expected.len() > 500);
    assert_eq!(instance.sequence(), expected.len() as u64);
    assert!(log(&world, &instance.lifecycle().id) == (1..).zip(expected).collect::<Vec<_>>());
}

#[test]
fn a_step_that_writes_much_takes_several_transactions() {
    let source = "workflow Main
        input seed Seed
        output result int
        class Seed { text string }
        class Copy { n int  text string }
        rule begin when Seed as seed => { record Copy { n 1  text seed.text } }
        rule copy when Copy as it where it.n < 20 => { done it -> record Copy { n it.n + 1  text it.text } }
        rule end when Copy as it where it.n == 20 => { complete result it.n }";
    let mut dice = Dice::new(1);
    let noise: String = (0..1 << 20).map(|_| char::from(dice.below(128) as u8)).collect();
    let world = World::new();
    let mut instance = start(&world, source, given(&noise));
    let first = instance.execute(&Command::Step { now: 0, limit: 100 }).unwrap();
    let Reply::Stepped(first) = first else { panic!("{first:?}") };
    // Each takes 7/8 of a MiB, and a transaction ends at 8 MiB.
    assert_eq!((first.commits, first.at_rest), (10, false));
    let mut rest = Stepped::default();
    instance.step(100, &mut rest).unwrap();
    assert_eq!((rest.firings, rest.limited), (11, false));
    assert!(instance.lifecycle().is_finished());
}

#[test]
fn the_kernel_is_saved_only_if_that_would_spare_much_replaying() {
    let saved = |statement: &str, last: &str| {
        let source = format!(
            "workflow Main() -> int
            class Next {{ n int }}
            rule begin when started => {{ record Next {{ n 0 }} }}
            rule count when Next as it where it.n < 1000 => {{ {statement} Next {{ n it.n + 1 }} }}
            rule end when Next as it where it.n == {last} => {{ complete result it.n }}"
        );
        let world = World::on(SqlStore::in_memory().with_snapshots_every(256));
        let mut instance = start(&world, &source, Value::Object(Default::default()));
        instance.step(u64::MAX, &mut Stepped::default()).unwrap();
        let id = &instance.lifecycle().id;
        ["kernel", "lifecycle"].map(|it| world.store.snapshots().load(id, it).unwrap().is_some())
    };
    assert_eq!(saved("done it -> record", "2000"), [true, true]);
    assert_eq!(saved("record", "2000"), [false, true]);
    assert_eq!(saved("done it -> record", "1000"), [false, true]);
}
