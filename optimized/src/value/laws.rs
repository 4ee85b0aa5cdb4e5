//! Laws of equality, order and hashing, on values chosen to collide.

use super::shape::{Classes, Shape};
use super::{Pool, Word, fit::fit};
use std::cmp::Ordering;
use whip_core::dice::Dice;
use whip_core::ir::Type;
use whip_core::time::{Duration, Time};
use whip_core::value::Value;

const TWO_53: i64 = 1 << 53;
const INTS: [i64; 9] = [0, 1, -1, 2, TWO_53, TWO_53 + 1, -TWO_53 - 1, i64::MAX, i64::MIN];
const FLOATS: [f64; 9] = [0.0, -0.0, 0.5, -0.25, 1.5, 1e19, -1e19, 1e200, 1e-200];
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

/// A seeded sample that is small enough for equal values to meet.
fn sample() -> (Pool, Vec<(Value, Word)>) {
    let (mut dice, mut pool) = (Dice::new(1), Pool::default());
    let values = (0..90).map(|_| value(&mut dice, 2));
    let sample: Vec<_> = values.map(|value| (value.clone(), pool.add(&value))).collect();
    let respelled = |a: Word| sample.iter().any(|(_, b)| pool.equal(a, *b) && a != *b);
    assert!(sample.iter().filter(|(_, a)| respelled(*a)).count() >= 10);
    (pool, sample)
}

fn for_all(law: impl Fn(&Pool, Word, Word, Word) -> bool) {
    let (pool, sample) = sample();
    for a in &sample {
        for b in &sample {
            sample.iter().for_each(|c| assert!(law(&pool, a.1, b.1, c.1), "{a:?}, {b:?}, {c:?}"));
        }
    }
}

/// `==` on values does not tell -0.0 from 0.0.
fn spelling(value: &Value) -> String {
    format!("{value:?}")
}

#[test]
fn equality_is_an_equivalence() {
    for_all(|pool, a, b, c| {
        let equal = |left, right| pool.equal(left, right);
        equal(a, a) && equal(a, b) == equal(b, a) && (!equal(a, b) || equal(b, c) == equal(a, c))
    });
}

#[test]
fn equal_values_hash_alike_and_a_plain_fingerprint_decides() {
    for_all(|pool, a, b, _| match pool.equal(a, b) {
        true => pool.hash(a) == pool.hash(b) && pool.fingerprint(a) == pool.fingerprint(b),
        false => pool.fingerprint(a) != pool.fingerprint(b) || Word(pool.fingerprint(a)).is_other(),
    });
}

#[test]
fn each_spelling_has_one_word_through_a_collection() {
    let (mut pool, sample) = sample();
    let kept: Vec<_> = sample.iter().step_by(2).map(|(_, word)| *word).collect();
    let before = pool.weight();
    pool.collect(|marks| marks.mark(&kept));
    assert!(pool.weight() < before);
    let words: Vec<_> = sample.iter().map(|(value, _)| pool.add(value)).collect();
    assert!(words.iter().step_by(2).eq(&kept));
    for ((value, _), word) in sample.iter().zip(words) {
        assert_eq!(spelling(&pool.value(word)), spelling(value));
    }
}

#[test]
fn the_total_order_is_one_and_extends_the_language_order() {
    for_all(|pool, a, b, c| {
        let ab = pool.total_order(a, b);
        ab == pool.total_order(b, a).reverse()
            && (ab.is_gt() || pool.total_order(b, c).is_gt() || pool.total_order(a, c).is_le())
            && pool.order(a, b).is_none_or(|own| own == ab && own.is_eq() == pool.equal(a, b))
    });
}

#[test]
fn numbers_are_ordered_by_exact_value() {
    // Most sampled numbers are a whole count of quarters, which an i128 holds exactly.
    let quarters = |value: Value| match value {
        Value::Int(int) => Some(i128::from(int) * 4),
        Value::Float(float) => Some((float * 4.0) as i128).filter(|it| *it as f64 == float * 4.0),
        _ => None,
    };
    for_all(|pool, a, b, _| {
        let both = quarters(pool.value(a)).zip(quarters(pool.value(b)));
        both.is_none_or(|(x, y)| pool.order(a, b) == Some(x.cmp(&y)))
    });
    let mut pool = Pool::default();
    for (int, expected) in [(TWO_53 + 1, Ordering::Greater), (i64::MAX, Ordering::Less)] {
        let (int, rounded) = (pool.int(int), pool.float(int as f64));
        assert_eq!(pool.order(int, rounded), Some(expected));
    }
}

#[test]
fn a_shape_fits_as_its_type_does() {
    let source =
        "@service\nworkflow W\nclass A { x int?  y float? }\nenum E {\n a\n B { x int }\n}";
    let program = whip_compiler::compile(source, None).program.unwrap();
    let mut types = vec![Type::Class("A".into()), Type::Enum("E".into())];
    types.extend([Type::Null, Type::Bool, Type::Int, Type::Float, Type::Json, Type::Time]);
    let wrapped = |ty: &Type| [Type::Array(ty.clone().into()), Type::Map(ty.clone().into())];
    types.extend(types.clone().iter().flat_map(wrapped));
    let (mut pool, mut sample) = sample();
    let fields = sample.iter().flat_map(|(it, _)| ["x", "y"].map(|name| [(name, it.clone())]));
    let objects: Vec<_> = fields.map(Value::object).collect();
    sample.extend(objects.into_iter().map(|value| (value.clone(), pool.add(&value))));
    let mut fitted = 0;
    for (first, second) in types.iter().flat_map(|a| types.iter().map(move |b| (a, b))) {
        let ty = Type::Union(vec![first.clone(), second.clone()]);
        let shape = Shape::new(&ty, &program, &mut Classes::default(), &mut pool);
        for (value, word) in &sample {
            let Some(word) = shape.fit(*word, &mut pool) else { continue };
            let expected = fit(&program, &ty, value).map(|value| spelling(&value));
            assert_eq!(Ok(spelling(&pool.value(word))), expected, "{ty}, {value:?}");
            fitted += 1;
        }
    }
    assert!(fitted > 10_000, "{fitted}");
}
