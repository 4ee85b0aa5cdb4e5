//! Laws of the oracle's equality and order, on seeded random samples.

use std::cmp::Ordering;
use whip_core::dice::Dice;
use whip_core::keys::content_key;
use whip_core::value::Value;
use whip_reference::{equal, order};

/// An int or a float, near the places where the two kinds part.
fn number(dice: &mut Dice) -> Value {
    let base = dice.pick(&[0, 1 << 53, -(1 << 53), i64::MAX, i64::MIN]);
    let int = base.saturating_add(dice.pick(&[-1, 0, 1]));
    let scale = dice.pick(&[1.0, 1.0, -1.0, 0.5, 1e200]);
    if dice.chance(50) { Value::Int(int) } else { Value::Float(int as f64 * scale) }
}

fn samples<const N: usize>() -> impl Iterator<Item = [Value; N]> {
    let mut dice = Dice::new(1);
    (0..20_000).map(move |_| std::array::from_fn(|_| number(&mut dice)))
}

fn ordering(left: &Value, right: &Value) -> Ordering {
    order(left, right).unwrap().unwrap()
}

#[test]
fn numbers_are_totally_ordered() {
    for [a, b, c] in samples() {
        let ab = ordering(&a, &b);
        assert!(ab != ordering(&b, &c) || ordering(&a, &c) == ab, "{a:?} {b:?} {c:?}");
        assert!(ab == ordering(&b, &a).reverse() && ordering(&a, &a).is_eq(), "{a:?} {b:?}");
    }
}

#[test]
fn equality_agrees_with_order_and_with_content_keys() {
    for [a, b] in samples() {
        let same = ordering(&a, &b).is_eq();
        let [a, b] = [a, b].map(|n| Value::object([("list", Value::Array([n].into()))]));
        assert_eq!(equal(&a, &b), same, "{a:?} {b:?}");
        assert_eq!(content_key("C", &a) == content_key("C", &b), same, "{a:?} {b:?}");
    }
}

#[test]
fn an_int_is_not_rounded_to_meet_a_float() {
    let against = |int, float| ordering(&Value::Int(int), &Value::Float(float));
    assert_eq!(against((1 << 53) + 1, 9_007_199_254_740_992.0), Ordering::Greater);
    assert_eq!(against(i64::MAX, 9_223_372_036_854_775_808.0), Ordering::Less);
    assert_eq!(against(0, -0.25), Ordering::Greater);
    assert_eq!(against(0, -0.0), Ordering::Equal);
}
