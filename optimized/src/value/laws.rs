//! Laws of equality, order and hashing, on values chosen to collide.

use super::compare::{equal, identical, order, total_order};
use super::hash::hash;
use super::word::Pool;
use std::cmp::Ordering;
use whip_core::dice::Dice;
use whip_core::time::{Duration, Time};
use whip_core::value::Value;

const TWO_53: i64 = 1 << 53;
const INTS: [i64; 9] = [0, 1, -1, 2, TWO_53, TWO_53 + 1, -TWO_53 - 1, i64::MAX, i64::MIN];
const FLOATS: [f64; 7] = [0.0, -0.0, 0.5, -0.25, 1.5, 1e19, -1e19];
const TIMES: [&str; 3] =
    ["2030-01-01T09:00:00Z", "2030-01-01T11:00:00+02:00", "1969-01-01T00:00:00Z"];

fn number(dice: &mut Dice) -> Value {
    let int = dice.pick(&INTS);
    match dice.below(3) {
        0 => Value::Int(int),
        1 => Value::Float(int as f64),
        _ => Value::Float(dice.pick(&FLOATS)),
    }
}

fn value(dice: &mut Dice, depth: u32) -> Value {
    let length = dice.below(3);
    match dice.below(if depth == 0 { 8 } else { 10 }) {
        0 => Value::Null,
        1 => Value::Bool(dice.chance(50)),
        2 => Value::string(dice.pick(&["", "a", "\u{ff5e}", "\u{1f600}"])),
        3 => Time::parse(dice.pick(&TIMES)).unwrap().into(),
        4 => Duration::parse(dice.pick(&["PT1H", "PT3600S", "PT0S"])).unwrap().into(),
        5..8 => number(dice),
        8 => Value::Array((0..length).map(|_| value(dice, depth - 1)).collect()),
        _ => Value::object((0..length).map(|at| (at.to_string(), value(dice, depth - 1)))),
    }
}

/// Checks every pair and triple of a seeded sample, so that equal values do meet.
fn for_all(law: impl Fn(&Value, &Value, &Value) -> bool) {
    let mut dice = Dice::new(1);
    let sample: Vec<Value> = (0..90).map(|_| value(&mut dice, 2)).collect();
    let respelled = |a: &Value| sample.iter().any(|b| equal(a, b) && a != b);
    assert!(sample.iter().filter(|a| respelled(a)).count() >= 10);
    for a in &sample {
        for b in &sample {
            sample.iter().for_each(|c| assert!(law(a, b, c), "{a:?}, {b:?}, {c:?}"));
        }
    }
}

#[test]
fn equality_is_an_equivalence() {
    for_all(|a, b, c| {
        equal(a, a) && equal(a, b) == equal(b, a) && (!equal(a, b) || equal(b, c) == equal(a, c))
    });
}

#[test]
fn equal_values_hash_alike() {
    for_all(|a, b, before| !equal(a, b) || hash(hash(0, before), a) == hash(hash(0, before), b));
}

#[test]
fn words_stand_for_their_values() {
    for_all(|a, b, gone| {
        let mut pool = Pool::default();
        let (vacated, x) = (pool.add(gone.clone()), pool.add(a.clone()));
        pool.release(vacated);
        let y = pool.add(b.clone());
        identical(&pool.value(x), a)
            && identical(&pool.value(y), b)
            && pool.equal(x, y) == equal(a, b)
    });
}

#[test]
fn identical_values_are_equal_and_spelled_alike() {
    for_all(|a, b, _| identical(a, b) == (equal(a, b) && format!("{a:?}") == format!("{b:?}")));
}

#[test]
fn the_total_order_is_one_and_extends_the_language_order() {
    for_all(|a, b, c| {
        let ab = total_order(a, b);
        ab == total_order(b, a).reverse()
            && (ab.is_gt() || total_order(b, c).is_gt() || total_order(a, c).is_le())
            && order(a, b).is_none_or(|ordering| ordering == ab && ordering.is_eq() == equal(a, b))
    });
}

#[test]
fn numbers_are_ordered_by_exact_value() {
    // Every sampled number is a whole count of quarters, which an i128 holds exactly.
    let quarters = |value: &Value| match value {
        Value::Int(int) => Some(i128::from(*int) * 4),
        Value::Float(float) => Some((float * 4.0) as i128),
        _ => None,
    };
    for_all(|a, b, _| {
        quarters(a).zip(quarters(b)).is_none_or(|(x, y)| order(a, b) == Some(x.cmp(&y)))
    });
    let rounded = Value::Float(TWO_53 as f64);
    assert_eq!(order(&Value::Int(TWO_53 + 1), &rounded), Some(Ordering::Greater));
    assert_eq!(order(&Value::Int(i64::MAX), &Value::Float(i64::MAX as f64)), Some(Ordering::Less));
}
