//! What comes into play only with many rules, many partners of one fact, or many slots.

use crate::oracle::agree;
use crate::{Dice, check_program, program, start};
use whip_core::command::Command;
use whip_core::kernel::{Kernel, WithoutPlainCommits};
use whip_core::value::Value;
use whip_optimized::Optimized;

fn admissions(class: &str, count: i64, row: impl Fn(i64) -> Value) -> Vec<Command> {
    let admit =
        |at| Command::Admit { class: class.into(), value: row(at), key: format!("{at}").into() };
    std::iter::once(start()).chain((0..count).map(admit)).collect()
}

#[test]
fn hundreds_of_rules_fire_in_their_order() {
    const RULES: i64 = 200;
    let rule = |number| {
        let (lane, stage) = (number % 2, number / 2 * 37 % (RULES / 2));
        format!(
            "@external rule r{number} when Item as x where x.lane == {lane} and x.stage == {stage}
                => {{ done x -> record Item from x {{ stage {} }} }}\n",
            stage + 1
        )
    };
    let rules: String = (0..RULES).map(rule).collect();
    let mut commands = admissions("Item", 3, |at| {
        Value::object(
            [("lane", at % 2), ("stage", 0), ("id", -at)].map(|(k, v)| (k, Value::Int(v))),
        )
    });
    commands.push(Command::Step { now: 0, limit: 1000 });
    let items = format!("class Item {{ lane int  stage int  id int }}\n{rules}");
    assert_eq!(agree(&items, &commands, 0, &mut Dice::new(0)), 300);
}

/// Effects number their rows from 1 too, and have four cells.
#[test]
fn an_effect_in_a_spare_slot_revives_no_fact() {
    let items = "class Wide { a int  b int  c int  d int }
        class Asked { a int }
        agent worker { profile \"repo-reader\"  capacity 1 }
        @external rule drop when Wide as w => { done w -> record Asked { a w.a } }
        rule ask when Asked as x where count(effect kind agent.tell) < 9 => { tell worker \"Go\" }
        @external rule late when Wide as w where w.b >= 0 => { record Asked { a 99 } }";
    let mut commands = admissions("Wide", 12, |at| {
        Value::object(["a", "b", "c", "d"].map(|name| (name, Value::Int(at))))
    });
    commands.push(Command::Step { now: 0, limit: 1000 });
    assert_eq!(agree(items, &commands, 0, &mut Dice::new(0)), 12 + 9);
}

#[test]
fn a_row_in_a_slot_that_was_given_away_is_not_its_old_relations() {
    let items = "class A { k int }  class B { k int }  class C { k int }
        @external rule first when A as a => { done a -> record B { k a.k } }
        rule second when B as b => { done b -> record C { k b.k } }
        rule back when C as c where c.k == 11 => { record A { k 11 } }";
    let mut commands = admissions("A", 12, |at| Value::object([("k", Value::Int(at))]));
    commands.push(Command::Step { now: 0, limit: 1000 });
    assert_eq!(agree(items, &commands, 0, &mut Dice::new(0)), 12 + 12 + 1 + 2);
}

#[test]
fn a_late_fact_fires_once_with_each_of_many_partners() {
    let items = "class A { k int }  class B { k int }
        @external rule pair when A as a when B as b => { }";
    check_program(&program(items), |session| {
        (0..9).for_each(|k| session.admit("A", [("k", Value::Int(k))]));
        for k in 0..3 {
            session.admit("B", [("k", Value::Int(k))]);
            let progress = session.step_at_most(100);
            assert_eq!(progress.firings.iter().map(|(_, count)| count).sum::<u64>(), 9);
        }
    });
}

/// Among so many, some rows share the 32 bits that a table keeps of a hash.
#[test]
fn rows_with_one_digest_are_both_recorded() {
    let items = "class A { k int }  class Pair { a int  b int }
        @external rule pair when A as a when A as b => { record Pair { a a.k  b b.k } }";
    let mut kernel = Optimized::new(program(items));
    let mut commands = admissions("A", 250, |at| Value::object([("k", Value::Int(-4 * at))]));
    commands.push(Command::Step { now: 0, limit: u64::MAX });
    for command in &commands {
        kernel.execute(command, &mut WithoutPlainCommits::default()).unwrap();
    }
    assert_eq!(kernel.export().unwrap().facts.len(), 250 + 250 * 250);
}

#[test]
fn filters_that_share_thousands_of_conditions_do_not_overflow_the_stack() {
    let fields: String = (0..3000).map(|at| format!("f{at} int ")).collect();
    let clauses: String = (0..3000).map(|at| format!(" and x.f{at} == 0")).collect();
    let rule = |number| {
        format!("@external rule r{number} when A as x where x.k >= {number}{clauses} => {{ }}\n")
    };
    let items = format!("class A {{ k int {fields}}}\n{}", (0..3).map(rule).collect::<String>());
    let zeros = (0..3000).map(|at| (format!("f{at}"), Value::Int(0)));
    let mut commands =
        admissions("A", 1, |_| Value::object(zeros.clone().chain([("k".into(), Value::Int(1))])));
    commands.push(Command::Step { now: 0, limit: 1000 });
    assert_eq!(agree(&items, &commands, 0, &mut Dice::new(0)), 2);
}
