//! Lockstep stops at the first difference, shows it, and lets no event through.

use whip_core::command::{Command, Refusal};
use whip_core::kernel::Kernel;
use whip_core::value::Value;
use whip_engine::lockstep::Lockstep;
use whip_optimized::Optimized;
use whip_reference::Reference;

#[test]
fn the_first_differing_event_is_shown() {
    let program = |result: u32| {
        crate::compile(&format!(
            "workflow Main() -> int
             class Num {{ n int }}
             rule first when started => {{ record Num {{ n 1 }} }}
             rule second when started => {{ complete result {result} }}"
        ))
    };
    let mut both =
        Lockstep { reference: Reference::new(program(3)), optimized: Optimized::new(program(4)) };
    let input = Value::Object(Default::default());
    let start = Command::Start { instance: "i".into(), version: "v".into(), input };
    both.execute(&start, &mut vec![]).unwrap();

    let mut events = vec![];
    let answer = both.execute(&Command::Step { now: 0, limit: 10 }, &mut events);
    let Err(Refusal::Diverged { report }) = answer else { panic!("no divergence: {answer:?}") };
    assert!(report.contains("event 2 of this command differs"), "{report}");
    let place = "first at .committed.terminal.payload\n  reference: 3\n  optimized: 4";
    assert!(report.ends_with(place), "{report}");
    assert_eq!(events, []);
}
