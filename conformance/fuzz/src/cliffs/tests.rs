use super::shape::{Ask, Class, Field, KeyType, Name, Pattern, Query, Rule, Spread, Test};
use super::*;
use crate::campaign::Cause;
use std::collections::BTreeSet;

fn pattern(name: Name, class: Class) -> Pattern {
    Pattern { name, class, is_consumed: false }
}

fn equal(one: Name, other: Name) -> Test {
    Test::Equal((one, Field::K), (other, Field::K))
}

/// Each fact's fields are its number.
fn plain(rule: Rule, streams: bool) -> Shape {
    Shape { rules: vec![rule], keys: KeyType::Int, spreads: [[Spread::Rising; 3]; 4], streams }
}

fn run(shape: &Shape, size: u64) -> Run {
    Cliffs { switches: Switches::default(), size }.measure(&compiled(shape).unwrap(), size).unwrap()
}

/// The ideal's work at size 10, apart from facts and firings.
fn partial_matches(shape: &Shape) -> u64 {
    let history = History::of(shape, &run(shape, 10).events);
    let no_rules = Shape { rules: vec![], ..shape.clone() };
    history.work(shape, u64::MAX).unwrap() - history.work(&no_rules, u64::MAX).unwrap()
}

#[test]
fn the_ideal_takes_the_best_order_of_clauses() {
    use {Class::*, Name::*};
    // As written, it begins with all 100 pairs of A and C.
    let patterns = vec![pattern(P, A), pattern(R, C), pattern(Q, B)];
    let rule = Rule { patterns, tests: vec![equal(P, Q), equal(Q, R)], ..Rule::default() };
    let shape = plain(rule, false);
    assert_eq!(partial_matches(&shape), 10 + 10);
    // `begin` makes one fact, `arrive` makes four and removes one, and the rule makes one.
    let all = 2 + 10 * 6 + 10 * 2 + 20;
    let history = History::of(&shape, &run(&shape, 10).events);
    assert_eq!([history.work(&shape, all), history.work(&shape, all - 1)], [Some(all), None]);
}

#[test]
fn the_ideal_pays_once_for_a_blocked_fact_however_often_a_total_changes() {
    use {Class::*, Name::*};
    let query = Query { ask: Ask::Empty, class: B, tests: vec![equal(Row, P)], unless: None };
    let patterns = vec![pattern(T, Total), Pattern { is_consumed: true, ..pattern(P, A) }];
    let mut shape = plain(Rule { patterns, queries: vec![query], ..Rule::default() }, false);
    // Its keys are 2, 0, 1 and no others. So three of A wait for ever, of which two have passed
    // until their blocker came. The other seven pass and are consumed.
    shape.spreads[B as usize][0] = Spread::Few;
    assert_eq!(partial_matches(&shape), 3 + 2 * 2 + 7 * 2);
}

/// The ideal is worth nothing unless it reads each test as the kernels do.
#[test]
fn the_ideal_finds_the_matches_that_fire() {
    let mut compared = 0;
    for number in 0..150 {
        let mut shape = generate::shape(Dice::new(1).nth(number));
        shape.streams = false;
        shape.rules.truncate(1);
        let rule = &mut shape.rules[0];
        rule.record = None;
        if rule.patterns.iter().any(|it| !it.class.is_data()) {
            continue;
        }
        rule.patterns.iter_mut().for_each(|pattern| pattern.is_consumed = false);
        let events = run(&shape, 8).events;
        let by_the_rule = |event: &&Event| matches!(event, Event::Committed(commit) if &*commit.block.rule == "hunted_1");
        let firings = events.iter().filter(by_the_rule).count();
        if (events.len() as u64) < FIRINGS_PER_ROW * 8 {
            let matches = History::of(&shape, &events).lasting_matches(&shape.rules[0]);
            assert_eq!(matches, firings, "{}", source::source(&shape));
            compared += usize::from(firings > 0);
        }
    }
    assert!(compared > 40, "{compared}");
}

#[test]
fn every_shape_and_its_smaller_forms_compile() {
    for number in 0..120 {
        let shape = generate::shape(Dice::new(2).nth(number));
        let smaller = Shape::SMALLER.iter().filter(|_| number < 8).flat_map(|pass| pass(&shape));
        smaller.chain([shape.clone()]).for_each(|it| drop(compiled(&it).unwrap()));
    }
}

#[test]
fn every_mark_is_drawn_and_can_be_muted() {
    let shapes = (0..300).map(|number| generate::shape(Dice::new(1).nth(number)));
    let drawn: BTreeSet<_> = shapes.flat_map(|shape| shape.marks()).collect();
    assert_eq!(drawn, MARKS.split(' ').collect());
    assert!(format!("cliff+{}", MARKS.replace(' ', "+")).parse::<Cause>().is_ok());
}

#[test]
fn the_hunt_finds_and_shrinks_the_cliff_of_a_missing_index() {
    let whole = Cliffs { switches: Switches::default(), size: 12 };
    let hobbled = Cliffs { switches: whole.switches.without("hash_joins").unwrap(), ..whole };
    let is_cliff = |target: &Cliffs, case: &Case| target.run(case).unwrap().fault.is_some();
    let patterns = vec![pattern(Name::P, Class::A), pattern(Name::Q, Class::B)];
    let mut join =
        plain(Rule { patterns, tests: vec![equal(Name::P, Name::Q)], ..Rule::default() }, false);
    join.spreads[0][0] = Spread::Uniform;
    let join = Case { cliff_version: CLIFF_VERSION, size: whole.size, shape: join };
    assert_eq!([is_cliff(&whole, &join), is_cliff(&hobbled, &join)], [false, true]);

    let found = (1..=40).find_map(|number| {
        let (case, verdict) = hobbled.fresh(1, number).unwrap();
        verdict.fault.filter(|_| !is_cliff(&whole, &case)).map(|fault| (case, fault))
    });
    let (case, fault) = found.expect("a generated program needs that switch");
    assert_eq!(fault.symptom, "cliff");
    let shrunk = hobbled.shrink(&case, &fault, &Budget::new(40));
    assert!(source::source(&shrunk.shape).len() < source::source(&case.shape).len());

    let folder = tempfile::tempdir().unwrap();
    let files = hobbled.files(&shrunk, &fault.report);
    assert!(files[0].1.starts_with("# From n = "), "{}", files[0].1);
    assert!(whip_compiler::compile(&files[0].1, None).program.is_some());
    let path = folder.path().join("cliff.json");
    std::fs::write(&path, format!("\u{feff}{}\r\n", files[1].1.trim())).unwrap();
    assert!(is_cliff(&hobbled, &hobbled.load(&path).unwrap()));
    for (right, wrong, problem) in [("n\":1", "n\":2", "cliff_version"), (":12", ":0", "size")] {
        std::fs::write(&path, files[1].1.replacen(right, wrong, 1)).unwrap();
        assert!(hobbled.load(&path).err().unwrap().contains(problem));
    }
}
