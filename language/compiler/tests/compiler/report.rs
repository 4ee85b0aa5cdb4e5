//! The report of what each rule reads, writes and waits for.

use crate::{items, program};
use whip_compiler::lowering;

#[test]
fn a_rule_is_described_part_by_part() {
    let source = items(
        r#"output total int
           rule ask when Row as x where empty(Note) => {
             tell x.who as turn "a"
             after turn times out { case x.b { _ => { coerce rate("a") } } }
             after turn succeeds { done x -> record Num { n 1 } complete total 1 }
           }
           rule sum when Num as x => { }
           rule watch when worker completed turn => { }"#,
    );
    let expected = "\
rule ask
  matches   Row
  queries   Note
  records   Num
  consumes  Row
  ends      complete total
  effect    turn: agent.tell x.who
  effect    #1: schema.coerce rate
  waits     #1 after turn times out
  feeds     sum, watch
";
    assert_eq!(lowering(&program(&source))[0].to_string(), expected);
}

#[test]
fn only_the_first_rules_that_are_fed_are_named() {
    for (readers, feeds_more) in [(16, false), (17, true)] {
        let rules: String =
            (0..readers).map(|n| format!("rule r{n} when Num as x => {{ }} ")).collect();
        let table = &lowering(&program(&items(&(rules + "table t as Num [ { n 1 } ]"))))[0];
        assert_eq!((table.feeds.len(), table.feeds_more), (16, feeds_more));
    }
}

#[test]
fn internal_effects_are_hidden_and_looked_through() {
    let source = items(
        r#"action look() -> string { tell ann as t "a" return t }
           flow f { askHuman as q "?" look() as seen tell bob as last "{{ seen }}" }"#,
    );
    let expected = "\
rule flow.f.seg0
  effect    q: human.ask
  effect    t: agent.tell ann
  effect    last: agent.tell bob
  waits     t after q succeeds
  waits     last after t completes
";
    assert_eq!(lowering(&program(&source))[0].to_string(), expected);
}
