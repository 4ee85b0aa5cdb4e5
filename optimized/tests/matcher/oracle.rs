//! Holds the matcher to the oracle over many facts. Range blocks, sweeps and starting over come
//! into play only at sizes that whole generated programs seldom reach.

use crate::{Dice, program, settings, start};
use whip_core::command::Command;
use whip_core::kernel::Kernel;
use whip_core::value::Value;
use whip_optimized::{Optimized, Switches};
use whip_reference::Reference;

const SEEDS: u64 = 24;

/// Over the first two or all three of the facts `a`, `b` and `c`.
const GUARDS: [&str; 32] = [
    "true",
    "a.k == b.k",
    "a.v == b.v",
    "a.k == 1 and b.k != 0",
    "b.v > a.v",
    "b.v >= a.v and b.v < a.v + 3",
    "a.k == b.k and b.v <= a.v and b.v > a.v - 9",
    "a.v * 2 == b.v + b.k",
    "empty(C where k == a.k)",
    "empty(C where v == b.v)",
    "exists(C where k == a.k and v > b.v)",
    "empty(A where v < a.v)",
    "count(C where k == b.k) < 3",
    "count(B) > count(C)",
    "count(C where v >= a.v and v < a.v + 9) == b.k",
    "empty(C where v == a.v) or exists(A where v == b.v)",
    "b.v - a.v < 3 and a.v - b.v <= 1",
    "a.v + b.v == 9",
    "0.5 * a.v - b.v >= 0.1 * a.k and 2 > b.v / 2 - a.v",
    "b.v + a.k / 2 == a.v",
    "a.v == b.v or a.k == b.v or b.v > a.v + 20",
    "b.v in [a.v, a.k, 3]",
    "empty(C where v - a.v < 2 and a.v - v < 2)",
    "a.v == max(v for A where k == a.k)",
    "sum(v for C where k == a.k and v <= b.v) > 9",
    "b.v == min(v for B where v > a.v)",
    "c.v == a.v and c.k == b.k",
    "c.v == a.v and empty(B where v == c.v + 1)",
    "a.v == b.v and c.v == b.k and exists(A where v == c.v + 1)",
    "c.v == a.v and c.v == b.v + 1",
    "a.v == b.v and c.v > b.v and c.v < b.v + 4",
    "c.v == b.v and a.k == b.k and empty(A where v == c.v)",
];
const PAIR_GUARDS: usize = 26;

const BODIES: [&str; 7] = [
    "",
    "done a",
    "done b",
    "done a done b",
    "done a done b record C { k a.k  v b.v }",
    "done b record B { k a.k  v b.v - 1 }",
    "done a record A { k b.k  v a.v } record C { k b.k  v a.v / b.k }",
];

fn class(dice: &mut Dice) -> &'static str {
    ["A", "B", "C"][dice.below(3)]
}

fn rule(dice: &mut Dice, number: usize, guards: usize) -> String {
    let (guard, also) = (dice.below(guards), GUARDS[dice.below(PAIR_GUARDS)]);
    let also = if dice.chance(50) { also } else { "true" };
    let names = if guard < PAIR_GUARDS { &["a", "b"][..] } else { &["a", "b", "c"] };
    let mut clauses: Vec<_> =
        names.iter().map(|n| format!("when {} as {n}", class(dice))).collect();
    clauses.rotate_left(dice.below(names.len()));
    let (clauses, body) = (clauses.join(" "), BODIES[dice.below(BODIES.len())]);
    format!(
        "@external rule r{number} {clauses} where ({}) and ({also}) => {{ {body} }}\n",
        GUARDS[guard]
    )
}

/// Enough filters on constant ranges of one class for them to be indexed.
fn banded_rules(dice: &mut Dice, values: usize) -> String {
    let bounds = ["a.v >= LOW and a.v < HIGH", "LOW.5 < a.v and a.v <= HIGH", "a.v > HIGH"];
    let (class, bounds) = (class(dice), dice.pick(&bounds));
    let rule = |number| {
        let low = dice.below(values);
        let guard = bounds.replace("LOW", &low.to_string()).replace("HIGH", &(low + 3).to_string());
        format!("@external rule band{number} when {class} as a where {guard} => {{ }}\n")
    };
    (0..6).map(rule).collect()
}

fn run(seed: u64) -> usize {
    let mut dice = Dice::new(seed);
    // The oracle tries every tuple, so only programs without triples get the large batches.
    let (guards, batch) =
        if seed.is_multiple_of(2) { (PAIR_GUARDS, 40) } else { (GUARDS.len(), 10) };
    let mut items =
        ["A", "B", "C"].map(|name| format!("class {name} {{ k int  v int }}\n")).concat();
    items.extend((0..=dice.below(3)).map(|number| rule(&mut dice, number, guards)));
    if seed.is_multiple_of(3) {
        items += &banded_rules(&mut dice, batch);
    }

    let mut commands = vec![start()];
    for _ in 0..10 {
        let class = class(&mut dice);
        for _ in 0..dice.below(batch) {
            let fields = [("k", dice.below(3)), ("v", dice.below(batch))];
            let value = Value::object(fields.map(|(name, int)| (name, Value::Int(int as i64))));
            commands.push(Command::Admit {
                class: class.into(),
                value,
                key: commands.len().to_string().into(),
            });
        }
        commands.push(Command::Step { now: 0, limit: [1, 5, 40][dice.below(3)] });
    }

    agree(&items, &commands, seed, &mut dice)
}

/// Runs the commands on the oracle and on three kernels, and gives the number of firings.
pub fn agree(items: &str, commands: &[Command], seed: u64, dice: &mut Dice) -> usize {
    let program = program(items);
    let (mut oracle, mut log) = (Reference::new(program.clone()), vec![]);
    let eager = Switches::default().without("thresholds").unwrap().audited();
    let switches = [Switches::default(), settings()[dice.below(settings().len())], eager];
    let mut kernels = switches.map(|switches| Optimized::with_switches(program.clone(), switches));
    for command in commands {
        let before = log.len();
        let reply = oracle.execute(command, &mut log);
        for (kernel, switches) in kernels.iter_mut().zip(switches) {
            let mut events = vec![];
            let answer = kernel.execute(command, &mut events);
            assert_eq!(
                (&events[..], &answer),
                (&log[before..], &reply),
                "seed {seed}, {switches:?}\n{items}"
            );
        }
        if matches!(command, Command::Step { .. }) && dice.below(4) == 0 {
            let snapshot = oracle.export();
            assert_eq!(kernels[0].export(), snapshot, "seed {seed}\n{items}");
            kernels[1].import(&snapshot.unwrap()).unwrap();
        }
    }
    let mut rebuilt = Optimized::new(program);
    log.iter().try_for_each(|event| rebuilt.replay(event)).unwrap();
    assert_eq!(rebuilt.export(), oracle.export(), "seed {seed}\n{items}");
    rebuilt.export().unwrap().last_firing as usize
}

#[test]
fn joins_and_queries_over_many_facts_agree_with_the_oracle() {
    let firings: usize = (0..SEEDS).map(run).sum();
    assert!(firings > 30 * SEEDS as usize, "only {firings} firings");
}
