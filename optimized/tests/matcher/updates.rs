//! Holds the shortcuts to the oracle. An update needs columns in which all rows differ, which the
//! small sets of values in generated programs seldom give.

use crate::oracle::agree;
use crate::{Dice, start};
use whip_core::command::Command;
use whip_core::value::Value;

const SEEDS: u64 = 240;

const CLASSES: &str = "class Job { id int  state string  other string  n int }
    class Mark { id int  state string }\n";

const FILTERS: [&str; 8] = [
    r#"state == "a""#,
    r#"state == "b""#,
    r#"state == "c""#,
    r#"state != "a""#,
    r#"state != "c""#,
    "n == 1",
    "n == 2.0",
    "n < 2",
];

/// With `FILTER` for one of the filters.
const QUERIES: [&str; 10] = [
    "true",
    "true",
    "empty(Job where FILTER)",
    "exists(Job where FILTER)",
    "count(Job where FILTER) < 3",
    "count(Job) > 2",
    "count(Job where n == j.n) < 3",
    "count(Job where id == j.id + 1) == 1",
    "count(Job where n > j.n) == 1",
    r#"empty(Mark where id == j.id and state == "a")"#,
];

const BODIES: [&str; 13] = [
    r#"record Job from j { state "b" }"#,
    "record Job from j { n 2 }",
    r#"done j -> record Job from j { state "a" }"#,
    r#"done j -> record Job from j { state "b" }"#,
    r#"done j -> record Job from j { state "c"  n j.n + 1 }"#,
    "done j -> record Job from j { n 2 }",
    "done j -> record Job from j { n j.n + 1 }",
    "done j -> record Job from j { n 2 / j.n }",
    "done j -> record Job from j { id j.n }",
    "done j -> record Job from j { state j.other  other j.state }",
    r#"record Mark { id j.id  state "a" }"#,
    "done j -> record Mark { id j.n  state j.state }",
    "done j",
];

fn rule(dice: &mut Dice, number: usize) -> String {
    let query = dice.pick(&QUERIES).replace("FILTER", dice.pick(&FILTERS));
    let (filter, body) = (dice.pick(&FILTERS), dice.pick(&BODIES));
    let join = dice.pick(&["", "", "", "when Mark as m where m.id == j.id"]);
    format!(
        "@external rule r{number} when Job as j where j.{filter} and {query} {join} => {{ {body} }}\n"
    )
}

fn run(seed: u64) -> usize {
    let mut dice = Dice::new(seed);
    let rules: String = (0..2 + dice.below(5)).map(|number| rule(&mut dice, number)).collect();
    let mut commands = vec![start()];
    // Ids that rise need no table. The others do, and those that come round again widen its key.
    let id_of = [|at| at, |at: i64| -at, |at| at % 11, |at| at % 4][seed as usize % 4];
    for _ in 0..5 {
        for _ in 0..dice.below(5) {
            let [state, other] = [(); 2].map(|()| Value::string(dice.pick(&["a", "b", "c"])));
            let (id, n) =
                (Value::Int(id_of(commands.len() as i64)), Value::Int(dice.below(3) as i64));
            let value = Value::object([("id", id), ("state", state), ("other", other), ("n", n)]);
            let key = commands.len().to_string().into();
            commands.push(Command::Admit { class: "Job".into(), value, key });
        }
        commands.push(Command::Step { now: 0, limit: dice.pick(&[1, 4, 12]) });
    }
    agree(&format!("{CLASSES}{rules}"), &commands, seed, &mut dice)
}

#[test]
fn updates_and_plain_bodies_agree_with_the_oracle() {
    let firings: usize = (0..SEEDS).map(run).sum();
    assert!(firings > 8 * SEEDS as usize, "only {firings} firings");
}

#[test]
fn the_content_of_an_updated_twin_is_no_longer_live() {
    let items = "class Job { id int  n int }
        @external rule advance when Job as j where j.n == 0 => { done j -> record Job from j { n 1 } }
        rule again when Job as j where j.n == 1 => { record Job from j { n 0 } }";
    let admit = |key: &str| Command::Admit {
        class: "Job".into(),
        value: Value::object([("id", Value::Int(7)), ("n", Value::Int(0))]),
        key: key.into(),
    };
    let (withdraw, step) =
        (Command::Withdraw { key: "first".into() }, Command::Step { now: 0, limit: 9 });
    let commands = [start(), admit("first"), admit("twin"), withdraw, step];
    assert_eq!(agree(items, &commands, 0, &mut Dice::new(0)), 3);
}
