//! Draws the shapes that authors write.

use super::shape::{
    Ask, Change, Class, Field, KeyType, Name, Pattern, Query, Record, Rule, Shape, Spread, Test,
};
use whip_core::dice::Dice;

pub(super) fn shape(mut dice: Dice) -> Shape {
    use Spread::*;
    let dice = &mut dice;
    let keys = [Rising, Falling, Uniform, Uniform, Uniform, Grouped, Grouped, Grouped, Skewed, Few];
    let numbers = [Rising, Rising, Falling, Uniform];
    Shape {
        rules: (0..dice.pick(&[1, 1, 2])).map(|_| rule(dice)).collect(),
        keys: dice.pick(&[KeyType::Int, KeyType::String, KeyType::Float]),
        spreads: Class::DATA.map(|_| [dice.pick(&keys), dice.pick(&keys), dice.pick(&numbers)]),
        streams: dice.chance(50),
    }
}

fn rule(dice: &mut Dice) -> Rule {
    let names = &[Name::P, Name::Q, Name::R, Name::S][..dice.pick(&[1, 1, 2, 2, 2, 3, 3, 4])];
    let mut rule = Rule::default();
    let has_total = dice.chance(15);
    let consumes = has_total || dice.chance(30);
    let (is_ring, is_one_class) = (names.len() > 2 && dice.chance(25), dice.chance(15));
    for (at, &name) in names.iter().enumerate() {
        let class = if dice.chance(80) { Class::DATA[at] } else { dice.pick(&Class::DATA) };
        let class = if is_one_class { Class::A } else { class };
        let is_consumed = consumes && (at == 0 || dice.chance(40));
        rule.patterns.push(Pattern { name, class, is_consumed });
        if is_ring {
            rule.tests
                .push(Test::Equal((name, Field::J), (names[(at + 1) % names.len()], Field::K)));
        } else {
            // Most patterns join an earlier one, and some join two.
            for _ in 0..dice.pick(&[0, 1, 1, 1, 1, 1, 1, 1, 2]).min(at) {
                let earlier = dice.pick(&names[..at]);
                rule.tests.extend(link(name, earlier, dice));
            }
        }
        rule.tests.extend(filter(name, dice));
    }
    record(&mut rule, dice);
    for _ in 0..dice.pick(if names.len() == 1 { &[0, 1, 1, 1, 2] } else { &[0, 0, 0, 1, 1, 2] }) {
        rule.queries.push(query(names, dice));
    }
    if has_total || dice.chance(15) {
        let class = if has_total { Class::Total } else { Class::Clock };
        rule.patterns.push(Pattern { name: Name::T, class, is_consumed: false });
        if dice.chance(if has_total { 25 } else { 90 }) {
            let mut timed = dice.pick(names);
            let mut tests = &mut rule.tests;
            if let Some(query) = rule.queries.first_mut().filter(|_| dice.chance(40)) {
                (timed, tests) = (Name::Row, &mut query.tests);
            }
            let now = Test::Equal((timed, Field::At), (Name::T, Field::At));
            tests.push(dice.pick(&[Test::Before(timed, Name::T), Test::Near(Name::T, timed), now]));
        }
    }
    for at in 1..rule.patterns.len() {
        rule.patterns.swap(at, dice.below(at + 1));
    }
    rule
}

/// Has some rules record what rules read.
fn record(rule: &mut Rule, dice: &mut Dice) {
    let (first, last) = (rule.patterns[0], rule.patterns[rule.patterns.len() - 1]);
    let is_join = first != last;
    let (class, copied, change) = match dice.percent() {
        // An event updates the fact that it joins.
        0..18 if is_join => {
            rule.patterns[0].is_consumed = true;
            rule.patterns.last_mut().expect("a rule has a pattern").is_consumed = true;
            let changes =
                [Change::Raise(Field::V), Change::Raise(Field::At), Change::Key(first.name)];
            (last.class, last.name, dice.pick(&changes))
        }
        _ if first.is_consumed => return,
        // A fact steps through its states.
        0..28 => {
            rule.patterns[0].is_consumed = true;
            rule.tests.push(Test::Low(first.name));
            (first.class, first.name, Change::Raise(Field::V))
        }
        // A closure.
        28..46 if is_join => {
            rule.tests.retain(|test| matches!(test, Test::Equal(..)) || dice.chance(50));
            rule.tests.push(Test::Equal((last.name, Field::K), (first.name, Field::J)));
            (first.class, first.name, Change::Key(last.name))
        }
        // A fact for another rule. The rule may record it only if there is none with its key.
        46..62 => {
            let class = dice.pick(&Class::DATA[1..]);
            let tests = vec![Test::Equal((Name::Row, Field::K), (first.name, Field::K))];
            let once = Query { ask: Ask::Empty, class, tests, unless: None };
            rule.queries.extend(dice.chance(50).then_some(once));
            (class, first.name, Change::Key(last.name))
        }
        _ => return,
    };
    rule.record = Some(Record { class, copied, change });
}

/// The tests that join two facts.
fn link(one: Name, other: Name, dice: &mut Dice) -> Vec<Test> {
    let mut key = |name| (name, dice.pick(&[Field::K, Field::J]));
    let (left, right) = (key(one), key(other));
    let (equal, unequal) = (Test::Equal(left, right), Test::Unequal(key(one), key(other)));
    let before = dice.pick(&[Test::Before(one, other), Test::Before(other, one)]);
    let (late, early) = dice.pick(&[(one, other), (other, one)]);
    let near = dice.pick(&[Test::Near, Test::Near, Test::Difference, Test::Follows])(late, early);
    match dice.percent() {
        0..40 => vec![equal],
        40..43 => vec![equal, before, Test::Lighter(one, other)],
        43..45 => vec![before, Test::Lighter(one, other)],
        45..50 => [Field::K, Field::J].map(|key| Test::Equal((one, key), (other, key))).into(),
        50..68 => vec![equal, dice.pick(&[before, before, near, unequal])],
        68..76 => vec![near],
        76..84 => vec![before],
        84..91 => vec![Test::Either(one, other)],
        91..94 => vec![Test::Either(one, other), before],
        _ => vec![Test::Among(left, other)],
    }
}

fn filter(name: Name, dice: &mut Dice) -> Option<Test> {
    dice.chance(20).then(|| dice.pick(&[Test::Low(name), Test::Listed(name)]))
}

fn query(names: &[Name], dice: &mut Dice) -> Query {
    use Ask::*;
    let name = dice.pick(names);
    let asks = [Empty, Empty, Empty, Exists, Many, Few, MoreThan(name), Sum, Min(name), Max(name)];
    let ask = dice.pick(&asks);
    let mut tests = if dice.chance(80) { link(Name::Row, name, dice) } else { vec![] };
    if let Some(second) = dice.among(names).filter(|it| **it != name && dice.chance(25)) {
        tests.push(Test::Equal((Name::Row, Field::J), (*second, Field::J)));
    }
    tests.extend(filter(Name::Row, dice));
    Query { ask, class: dice.pick(&Class::DATA), tests, unless: dice.chance(8).then_some(name) }
}
