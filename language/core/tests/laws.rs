//! Laws of values and keys, on seeded random samples, and the vectors that pin the stored keys.

use whip_core::dice::Dice;
use whip_core::keys::{content_key, effect_key, run_key, version_key};
use whip_core::state::Timeline;
use whip_core::time::{Duration, Time};
use whip_core::value::Value;

fn samples() -> impl Iterator<Item = Dice> {
    (0..3000).map(|number| Dice::new(1).nth(number))
}

/// A value, and another spelling of the same content. Distinct contents have distinct `identity`.
struct Spelled {
    value: Value,
    respelled: Value,
    identity: String,
}

impl Spelled {
    fn of_depth(dice: &mut Dice, depth: u32) -> Self {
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
        let shape = if depth == 0 { 0 } else { dice.pick(&[0, 0, 1, 2]) };
        if shape == 0 {
            let (value, respelled) = dice.pick(&scalars);
            return Self { identity: format!("{value:?}"), value, respelled };
        }
        let mut keys = vec!["$time", "$$", "a", "é"];
        keys.retain(|_| dice.pick(&[true, false, false]));
        let parts: Vec<_> = keys.iter().map(|_| Self::of_depth(dice, depth - 1)).collect();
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

#[test]
fn content_keys_are_equal_exactly_when_the_content_is() {
    for mut dice in samples() {
        let [left, right] = [(); 2].map(|()| Spelled::of_depth(&mut dice, 2));
        let key = content_key("C", &left.value);
        let equal = key == content_key("C", &right.respelled);
        assert_eq!(equal, left.identity == right.identity, "{} {}", left.identity, right.identity);
        assert_eq!(key, content_key("C", &left.respelled), "{}", left.identity);
        assert_ne!(key, content_key("D", &left.value));
    }
}

#[test]
fn the_stored_form_loses_nothing() {
    for spelled in samples().map(|mut dice| Spelled::of_depth(&mut dice, 2)) {
        for value in [spelled.value, spelled.respelled] {
            let read: Value =
                serde_json::from_str(&serde_json::to_string(&value).unwrap()).unwrap();
            assert_eq!(format!("{read:?}"), format!("{value:?}"));
        }
    }
}

/// What an effect's key is derived from, drawn from parts that would run together if they could.
#[derive(Clone, Debug, PartialEq)]
struct Origin {
    texts: [&'static str; 3],
    numbers: [u32; 3],
    facts: Vec<u64>,
}

impl Origin {
    fn draw(dice: &mut Dice) -> Self {
        let facts: [&[u64]; 7] = [&[], &[0], &[1], &[1, 1], &[1, 2], &[2, 1], &[11]];
        Self {
            texts: std::array::from_fn(|_| dice.pick(&["", "1", "11"])),
            numbers: std::array::from_fn(|_| dice.pick(&[0, 1])),
            facts: dice.pick(&facts).into(),
        }
    }

    fn key(&self) -> whip_core::Text {
        let ([instance, version, rule], [generation, epoch, site]) = (self.texts, self.numbers);
        let timeline =
            Timeline { instance: instance.into(), generation, version: version.into(), epoch };
        effect_key(&timeline, rule, &self.facts, site)
    }
}

#[test]
fn effect_keys_are_equal_exactly_when_their_origins_are() {
    for mut dice in samples() {
        let [first, origins @ ..] = [(); 5].map(|()| Origin::draw(&mut dice));
        // Origins that differ in one part alone are the likeliest to collide.
        let near = origins.iter().flat_map(|other| {
            [
                Origin { texts: other.texts, ..first.clone() },
                Origin { numbers: other.numbers, ..first.clone() },
                Origin { facts: other.facts.clone(), ..first.clone() },
            ]
        });
        for other in near.chain(origins.clone()) {
            assert_eq!(other.key() == first.key(), other == first, "{first:?} {other:?}");
        }
    }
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
