//! Laws of values and keys, on seeded random samples, and the vectors that pin the stored keys.

use quickcheck::{Arbitrary, Gen, QuickCheck, Testable};
use whip_core::keys::{content_key, effect_key, run_key, version_key};
use whip_core::state::Timeline;
use whip_core::time::{Duration, Time};
use whip_core::value::Value;

fn holds(law: impl Testable) {
    QuickCheck::new().rng(Gen::from_size_and_seed(8, 1)).tests(3000).quickcheck(law);
}

fn pick<T: Clone>(random: &mut Gen, choices: &[T]) -> T {
    random.choose(choices).unwrap().clone()
}

/// A value, and another spelling of the same content. Distinct contents have distinct `identity`.
#[derive(Clone, Debug)]
struct Spelled {
    value: Value,
    respelled: Value,
    identity: String,
}

impl Spelled {
    fn of_depth(random: &mut Gen, depth: u32) -> Self {
        let time = |text| Value::from(Time::parse(text).unwrap());
        let duration = |text| Value::from(Duration::parse(text).unwrap());
        let same = |value: Value| (value.clone(), value);
        let scalars = [
            same(Value::Bool(true)),
            (Value::Int(0), Value::Float(-0.0)),
            (Value::Float(1.0), Value::Int(1)),
            (Value::Int(1 << 53), Value::Float(9_007_199_254_740_992.0)),
            same(Value::Int((1 << 53) + 1)),
            (Value::Int(i64::MIN), Value::Float(-9_223_372_036_854_775_808.0)),
            same(Value::Int(i64::MAX)),
            same(Value::Float(9_223_372_036_854_775_808.0)),
            same(Value::Float(0.1)),
            same(Value::Float(1e300)),
            same(Value::string("")),
            same(Value::string("PT1S")),
            same(Value::string("1970-01-01T00:00:01Z")),
            (duration("PT1S"), duration("PT0M1S")),
            (time("1970-01-01T00:00:01Z"), time("1970-01-01T02:00:01+02:00")),
        ];
        let shape = if depth == 0 { 0 } else { pick(random, &[0, 0, 1, 2]) };
        if shape == 0 {
            let (value, respelled) = pick(random, &scalars);
            return Self { identity: format!("{value:?}"), value, respelled };
        }
        let mut keys = vec!["$time", "$$", "a", "é"];
        keys.retain(|_| pick(random, &[true, false, false]));
        let parts: Vec<_> = keys.iter().map(|_| Self::of_depth(random, depth - 1)).collect();
        let identities: Vec<_> = parts.iter().map(|part| &part.identity).collect();
        let values = parts.iter().map(|part| part.value.clone());
        let respelled = parts.iter().map(|part| part.respelled.clone());
        if shape == 1 {
            let (value, respelled) =
                (Value::Array(values.collect()), Value::Array(respelled.collect()));
            return Self { value, respelled, identity: format!("{identities:?}") };
        }
        let respelled = keys.iter().copied().zip(respelled).rev().chain([("absent", Value::Null)]);
        Self {
            value: Value::object(keys.iter().copied().zip(values)),
            respelled: Value::object(respelled),
            identity: format!("{keys:?}{identities:?}"),
        }
    }
}

impl Arbitrary for Spelled {
    fn arbitrary(random: &mut Gen) -> Self {
        Self::of_depth(random, 2)
    }
}

#[test]
fn content_keys_are_equal_exactly_when_the_content_is() {
    fn law(left: Spelled, right: Spelled) -> bool {
        let equal = content_key("C", &left.value) == content_key("C", &right.respelled);
        equal == (left.identity == right.identity)
            && content_key("C", &left.value) == content_key("C", &left.respelled)
            && content_key("C", &left.value) != content_key("D", &left.value)
    }
    holds(law as fn(_, _) -> bool);
}

#[test]
fn the_stored_form_loses_nothing() {
    fn law(spelled: Spelled) -> bool {
        [spelled.value, spelled.respelled].iter().all(|value| {
            let stored = serde_json::to_string(value).unwrap();
            format!("{:?}", serde_json::from_str::<Value>(&stored).unwrap()) == format!("{value:?}")
        })
    }
    holds(law as fn(_) -> bool);
}

/// What an effect's key is derived from, drawn from parts that would run together if they could.
#[derive(Clone, Debug, PartialEq)]
struct Origin {
    texts: [&'static str; 3],
    numbers: [u32; 3],
    facts: Vec<u64>,
}

impl Origin {
    fn key(&self) -> whip_core::Text {
        let ([instance, version, rule], [generation, epoch, site]) = (self.texts, self.numbers);
        let timeline =
            Timeline { instance: instance.into(), generation, version: version.into(), epoch };
        effect_key(&timeline, rule, &self.facts, site)
    }
}

impl Arbitrary for Origin {
    fn arbitrary(random: &mut Gen) -> Self {
        Self {
            texts: std::array::from_fn(|_| pick(random, &["", "1", "11"])),
            numbers: std::array::from_fn(|_| pick(random, &[0, 1])),
            facts: pick(
                random,
                &[vec![], vec![0], vec![1], vec![1, 1], vec![1, 2], vec![2, 1], vec![11]],
            ),
        }
    }
}

#[test]
fn effect_keys_are_equal_exactly_when_their_origins_are() {
    fn law(origins: Vec<Origin>, first: Origin) -> bool {
        // Origins that differ in one part alone are the likeliest to collide.
        let near = origins.iter().flat_map(|other| {
            [
                Origin { texts: other.texts, ..first.clone() },
                Origin { numbers: other.numbers, ..first.clone() },
                Origin { facts: other.facts.clone(), ..first.clone() },
            ]
        });
        near.chain(origins.clone()).all(|other| (other.key() == first.key()) == (other == first))
    }
    holds(law as fn(_, _) -> bool);
}

/// Stored instances hold these keys: a release that derives others needs a migration.
#[test]
fn derived_keys_never_change() {
    let effect =
        Origin { texts: ["ins_a", "ver_b", "go"], numbers: [0, 0, 1], facts: vec![3, 5] }.key();
    assert_eq!(&*effect, "eff_bac50e181ea25e39c4d04f1e191cb481");
    assert_eq!(*run_key(&effect, 2), format!("{effect}.2"));
    assert_eq!(&*version_key("W", "workflow W\n"), "ver_f0d30be19d244c75fd7631bbe3914878");
    assert_eq!(
        &*content_key("Num", &Value::object([("n", Value::Int(1))])),
        "Num:aa7c186b83dc656c7f89bf36822257f6"
    );
}

#[test]
fn the_size_limit_is_exact_and_sees_through_sharing() {
    let text = |bytes| Value::string("x".repeat(bytes));
    assert!(text((16 << 20) - 8).within_limits());
    assert!(!text((16 << 20) - 7).within_limits());
    let nest = |levels, width| {
        (0..levels).fold(Value::Int(1), |inner, _| Value::Array(vec![inner; width].into()))
    };
    assert!(nest(128, 1).within_limits());
    assert!(!nest(129, 1).within_limits());
    assert!(!nest(100, 2).within_limits());
}
