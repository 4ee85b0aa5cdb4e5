//! The oracle lists the moves that the language allows, and follows any one of them.

use std::sync::Arc;
use whip_core::command::Command;
use whip_core::kernel::Kernel;
use whip_core::value::Value;
use whip_reference::{Move, Reference};

const PROGRAM: &str = "
workflow Pick() -> int
class Num { n int }
table nums as Num [ { n 10 } { n 20 } ]
rule first when Num as x => { complete result x.n }
rule second when Num as x => { complete result 0 }";

fn seeded() -> Reference {
    let program = whip_compiler::compile(PROGRAM, None).program.unwrap();
    let mut oracle = Reference::new(Arc::new(program));
    let input = Value::Object(Default::default());
    let start = Command::Start { instance: "i".into(), version: "v".into(), input };
    for command in [start, Command::Step { now: 0, limit: 0 }] {
        oracle.execute(&command, &mut vec![]).unwrap();
    }
    oracle
}

#[test]
fn each_tuple_of_the_first_ready_rule_may_fire() {
    let oracle = seeded();
    let results = oracle.allowed().into_iter().map(|chosen| {
        let mut branch = oracle.clone();
        assert!(branch.follow(&chosen, 0, &mut vec![]));
        branch.export().unwrap().terminal.unwrap().payload
    });
    assert_eq!(results.collect::<Vec<_>>(), [Value::Int(10), Value::Int(20)]);
}

#[test]
fn a_later_rule_may_not_go_first() {
    let mut oracle = seeded();
    let before = oracle.export();
    assert!(!oracle.follow(&Move::Fire { rule: 2, facts: vec![1] }, 0, &mut vec![]));
    assert_eq!(oracle.export(), before);
}

#[test]
fn the_oldest_move_has_rank_zero() {
    let oracle = seeded();
    let rank = |chosen: Move| oracle.clone().follow_ranked(&chosen, 0, &mut vec![]);
    assert_eq!(Vec::from_iter(oracle.allowed().into_iter().map(rank)), [Some(0), Some(1)]);
}
