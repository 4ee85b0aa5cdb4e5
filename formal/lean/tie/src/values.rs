//! Values at the edges of each kind, and random ones between them.

use whip_conformance::dice::Dice;
use whip_core::time::{Duration, Time};
use whip_core::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Null,
    Bool,
    Int,
    Float,
    String,
    Time,
    Duration,
    Array,
    Object,
}

const INTS: [i64; 12] =
    [0, 1, -1, 2, 3, -7, 1 << 53, (1 << 53) + 1, 3_037_000_500, i64::MAX - 1, i64::MAX, i64::MIN];

/// Among them are both sides of each point where the text of a float changes its form.
#[rustfmt::skip]
const FLOATS: [f64; 21] = [
    0.0, -0.0, 2.0, 0.1, 0.5, -2.5, 0.499_999_999_999_999_94, 1e-5, 1e-6, 1e15, 1e16, 1e21, 1e23,
    9_007_199_254_740_992.0, i64::MAX as f64, i64::MIN as f64, 5e-324, f64::MIN_POSITIVE,
    f64::MAX, f64::MIN, 1.0 / 3.0,
];

/// U+FFFD sorts before U+1F600 by code point, and after it in UTF-16.
#[rustfmt::skip]
pub const TEXTS: [&str; 13] = [
    "", "a", "b", "ab", "z", "é", "e\u{301}", "\u{fffd}", "\u{1f600}", "Dot", "$time",
    "\0\u{8}\t\n\u{b}\u{c}\r\u{1f}\u{7f}", "\"\\/{{a}}\u{2028}",
];

const TIMES: [&str; 5] = [
    "2030-01-01T00:00:00Z",
    "2030-01-01T01:00:00+01:00",
    "2030-01-01T00:00:00.000000001Z",
    "1969-12-31T23:59:59.5Z",
    "0001-01-01T00:00:00Z",
];

const NANOS: [i128; 7] = [0, 1, -1, 5, 1_500_000_000, Duration::MAX_NANOS, 1 - Duration::MAX_NANOS];

impl Kind {
    #[rustfmt::skip]
    pub const ALL: [Self; 9] = [
        Self::Null, Self::Bool, Self::Int, Self::Float, Self::String, Self::Time, Self::Duration,
        Self::Array, Self::Object,
    ];

    pub fn edges(self) -> Vec<Value> {
        let array = |items: &[Value]| Value::Array(items.into());
        let (int, float) = (Value::Int(2), Value::Float(2.0));
        match self {
            Self::Null => vec![Value::Null],
            Self::Bool => [false, true].map(Value::Bool).into(),
            Self::Int => INTS.map(Value::Int).into(),
            Self::Float => FLOATS.map(Value::Float).into(),
            Self::String => TEXTS.map(Value::string).into(),
            Self::Time => TIMES.map(|text| Time::parse(text).expect("a time").into()).into(),
            Self::Duration => {
                let spelled = ["PT90M", "PT1H30M"].map(Duration::parse);
                let durations = NANOS.map(Duration::from_nanos).into_iter().chain(spelled);
                durations.map(|duration| duration.expect("a duration").into()).collect()
            }
            Self::Array => vec![
                array(&[int.clone(), Value::Null]),
                array(&[float.clone(), Value::Null]),
                array(&[]),
                array(&[Value::string("a"), array(&[int]), Value::Float(-0.0)]),
            ],
            Self::Object => vec![
                Value::object([("a", int.clone()), ("$time", Value::string("é"))]),
                Value::object([("x", int.clone())]),
                Value::object([("x", float.clone())]),
                Value::object([("x", int.clone()), ("y", float.clone())]),
                Value::object([("x", int.clone()), ("y", Value::Float(0.5))]),
                Value::object([("variant", Value::string("Box")), ("w", int)]),
                Value::object([("mode", Value::string("a")), ("n", float.clone())]),
                Value::object([("mode", Value::string("b")), ("n", float)]),
                Value::Object(Default::default()),
            ],
        }
    }

    pub fn any(self, dice: &mut Dice) -> Value {
        match (self, dice.below(4)) {
            (Self::Int, 0) => Value::Int(dice.roll() as i64 >> dice.below(64)),
            (Self::Int, 1) => Value::Int(dice.below(13) as i64 - 3),
            (Self::Float, 0) => {
                let magnitude = f64::from_bits(dice.roll() % (f64::MAX.to_bits() + 1));
                Value::Float(if dice.chance(50) { magnitude } else { -magnitude })
            }
            (Self::Float, 1) => Value::Float((dice.below(8000) as f64 - 4000.0) / 40.0),
            (Self::Duration, 0) => {
                let nanos = i128::from(dice.roll() as i64 >> dice.below(64));
                Duration::from_nanos(nanos).expect("64 bits are in range").into()
            }
            _ => dice.pick(&self.edges()),
        }
    }
}
