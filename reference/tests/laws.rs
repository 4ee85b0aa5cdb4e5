//! Laws of the oracle's equality and order, on seeded random samples.

use quickcheck::{Arbitrary, Gen, QuickCheck, Testable};
use std::cmp::Ordering;
use whip_core::keys::content_key;
use whip_core::value::Value;
use whip_reference::{equal, order};

/// An int or a float, near the places where the two kinds part.
#[derive(Clone, Debug)]
struct Number(Value);

impl Arbitrary for Number {
    fn arbitrary(random: &mut Gen) -> Self {
        let base = *random.choose(&[0, 1 << 53, -(1 << 53), i64::MAX, i64::MIN]).unwrap();
        let int = base.saturating_add(*random.choose(&[-1, 0, 1]).unwrap());
        let scale = *random.choose(&[1.0, 1.0, -1.0, 0.5, 1e200]).unwrap();
        Self(if bool::arbitrary(random) {
            Value::Int(int)
        } else {
            Value::Float(int as f64 * scale)
        })
    }
}

fn holds(law: impl Testable) {
    QuickCheck::new().rng(Gen::from_size_and_seed(3, 1)).tests(20_000).quickcheck(law);
}

fn ordering(Number(left): &Number, Number(right): &Number) -> Ordering {
    order(left, right).unwrap().unwrap()
}

#[test]
fn numbers_are_totally_ordered() {
    fn law(a: Number, b: Number, c: Number) -> bool {
        let transitive =
            ordering(&a, &b) != ordering(&b, &c) || ordering(&a, &c) == ordering(&a, &b);
        transitive && ordering(&a, &b) == ordering(&b, &a).reverse() && ordering(&a, &a).is_eq()
    }
    holds(law as fn(_, _, _) -> bool);
}

#[test]
fn equality_agrees_with_order_and_with_content_keys() {
    fn law(a: Number, b: Number) -> bool {
        let same = ordering(&a, &b).is_eq();
        let [a, b] = [a, b].map(|Number(n)| Value::object([("list", Value::Array([n].into()))]));
        equal(&a, &b) == same && (content_key("C", &a) == content_key("C", &b)) == same
    }
    holds(law as fn(_, _) -> bool);
}

#[test]
fn an_int_is_not_rounded_to_meet_a_float() {
    let against = |int, float| ordering(&Number(Value::Int(int)), &Number(Value::Float(float)));
    assert_eq!(against((1 << 53) + 1, 9_007_199_254_740_992.0), Ordering::Greater);
    assert_eq!(against(i64::MAX, 9_223_372_036_854_775_808.0), Ordering::Less);
    assert_eq!(against(0, -0.25), Ordering::Greater);
    assert_eq!(against(0, -0.0), Ordering::Equal);
}
