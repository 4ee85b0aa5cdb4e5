//! The values in play. Most come from small sets, so that joins, duplicates and negations hit.

use super::features::{Feature, Features, Form};
use super::real;
use whip_conformance::dice::Dice;
use whip_core::ir::{Field, Program, Type};
use whip_core::time::{Duration, Millis, Time};
use whip_core::value::Value;

/// Where every schedule's clock starts: 2030-01-01T00:00:00Z.
pub(crate) const START_MILLIS: Millis = 1_893_456_000_000;

const MAP_KEYS: &[&str] = &["p", "q", "é", "$time"];

const PRECISE: i64 = 1 << 53;

/// The values of one type that a case draws from.
struct Domain<T: 'static> {
    usual: &'static [T],
    confusable: &'static [T],
    extreme: &'static [T],
}

const INTS: Domain<i64> = Domain {
    usual: &[0, 0, 1, 1, 1, 2, 2, 2, 3, -1],
    confusable: &[PRECISE, PRECISE + 1, PRECISE + 1, PRECISE + 2, -PRECISE - 1],
    extreme: &[i64::MAX, i64::MAX - 1, i64::MIN, i64::MIN + 1, 1 << 32],
};

const FLOATS: Domain<f64> = Domain {
    usual: &[0.0, -0.0, 1.0, 1.0, 2.0, 2.0, 3.0, 0.5, 1.5, -0.25, -1.0],
    confusable: &[PRECISE as f64, PRECISE as f64, (PRECISE + 2) as f64, -PRECISE as f64, 0.1],
    extreme: &[i64::MAX as f64, i64::MIN as f64, 1e19, 1e-7, f64::MAX],
};

const STRINGS: Domain<&str> = Domain {
    usual: &["p", "p", "p", "q", "q", "", "é", "card", "Red", "ann", "1"],
    // The first two sort one way by code point and the other way in UTF-16.
    confusable: &["\u{ff5e}", "\u{1f600}", "e\u{301}"],
    extreme: &["P", "pp", "a\\b", "{{ 1 }}", "{{"],
};

const TIMES: Domain<&str> = Domain {
    usual: &[
        "2030-01-01T00:00:00Z",
        "2030-01-01T02:00:00+02:00",
        "2030-01-01T00:00:02Z",
        "2029-12-31T23:00:02.000-01:00",
        "2030-01-01T00:01:00Z",
        "2030-01-01T01:00:00+03:00",
    ],
    confusable: &["2030-01-01T00:00:02.0005Z", "2030-01-01T00:00:00.000000001Z"],
    extreme: &["1969-12-31T23:59:59.9995Z", "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"],
};

/// A real clock must find each time long past or far off, in any year.
const SETTLED_TIMES: Domain<&str> = Domain {
    usual: &[
        "2020-01-01T00:00:00Z",
        "2020-01-01T02:00:00+02:00",
        "2019-12-31T23:00:02.000-01:00",
        "2020-01-01T01:00:00+03:00",
        "2200-01-01T00:00:00Z",
    ],
    confusable: &["2020-01-01T00:00:02.0005Z", "2020-01-01T00:00:00.000000001Z"],
    extreme: TIMES.extreme,
};

const DURATIONS: Domain<&str> = Domain {
    usual: &["PT1S", "PT1S", "PT2S", "PT60S", "PT1M", "PT0S", "P1D", "PT24H"],
    confusable: &["PT0.000000001S", "PT1.0005S", "PT0.000000003S"],
    extreme: &["PT600000000000S", "PT599999999999.999999999S", "-PT1S", "-PT0.0005S"],
};

/// Strings that source cannot spell, or would expand.
const FOREIGN_STRINGS: &[&str] = &["{{ a.n }}", "\"\n\u{0}"];

impl<T: Clone> Domain<T> {
    fn draw(&self, features: Features, dice: &mut Dice) -> T {
        let values = match dice.percent() {
            0..45 if features.has(Feature::Confusables) => self.confusable,
            45..75 if features.has(Feature::Extremes) => self.extreme,
            _ => self.usual,
        };
        dice.pick(values)
    }
}

pub(super) fn int(features: Features, dice: &mut Dice) -> i64 {
    if features.has(Feature::ManyFacts) && dice.chance(60) {
        return dice.below(24) as i64;
    }
    real_or(INTS.draw(features, dice), features, *dice, real::int)
}

pub(super) fn float(features: Features, dice: &mut Dice) -> f64 {
    real_or(FLOATS.draw(features, dice), features, *dice, real::float)
}

pub(super) fn string(features: Features, dice: &mut Dice) -> String {
    real_or(STRINGS.draw(features, dice).into(), features, *dice, real::string)
}

pub(super) fn time(features: Features, dice: &mut Dice) -> String {
    let is_settled = features.is_for_command_line();
    let usual = if is_settled { SETTLED_TIMES } else { TIMES }.draw(features, dice);
    real_or(usual.into(), features, *dice, |anchor, dice| real::time(anchor, dice, is_settled))
}

pub(super) fn duration(features: Features, dice: &mut Dice) -> String {
    let (usual, is_settled) = (DURATIONS.draw(features, dice), features.is_for_command_line());
    real_or(usual.into(), features, *dice, |anchor, dice| real::duration(anchor, dice, is_settled))
}

/// The keys that the case's maps may have.
pub(super) fn map_keys(features: Features) -> Vec<String> {
    let mut keys: Vec<String> = MAP_KEYS.iter().map(|key| key.to_string()).collect();
    if let Some(anchors) = features.anchors {
        for key in (0..6).map(|at| real::string(anchors.nth(0), anchors.fork("key").nth(at))) {
            if !keys.contains(&key) {
                keys.push(key);
            }
        }
    }
    keys
}

/// Some of the time, a real value in place of the `usual` one. Two anchors keep them apt to meet.
fn real_or<T>(usual: T, features: Features, dice: Dice, real: impl Fn(Dice, Dice) -> T) -> T {
    let mut dice = dice.fork("real");
    let percent = if features.form == Form::Calculation { 85 } else { 30 };
    match features.anchors.filter(|_| dice.chance(percent)) {
        Some(anchors) => real(anchors.nth(dice.pick(&[0, 0, 1])), dice),
        None => usual,
    }
}

/// A value of this type, among the usual ones.
pub(crate) fn fitting(program: &Program, ty: &Type, dice: Dice) -> Value {
    ValueSource { program, features: Features::NONE }.fitting(ty, dice)
}

/// Makes the values that arrive in commands, from a compiled program's types.
#[derive(Clone, Copy)]
pub(super) struct ValueSource<'a> {
    pub program: &'a Program,
    pub features: Features,
}

impl ValueSource<'_> {
    /// A value that fits `ty`, though not always in that type's own form.
    pub fn fitting(self, ty: &Type, mut dice: Dice) -> Value {
        let features = self.features;
        match ty {
            Type::Null => Value::Null,
            Type::Json => {
                let numbers = Type::Map(Type::Float.into());
                self.fitting(&dice.pick(&[Type::Null, Type::Int, Type::String, numbers]), dice)
            }
            Type::Bool => Value::Bool(dice.chance(50)),
            Type::Int if dice.chance(8) => Value::Float(dice.pick(&[-0.0, 1.0, 2.0])),
            Type::Int => Value::Int(int(features, &mut dice)),
            Type::Float if dice.chance(25) => Value::Int(int(features, &mut dice)),
            Type::Float => Value::Float(float(features, &mut dice)),
            Type::String if dice.chance(10) => Value::string(dice.pick(FOREIGN_STRINGS)),
            Type::String if features.anchors.is_some() && dice.chance(15) => {
                Value::string(&*format!("{}{}", string(features, &mut dice), real::awkward(dice)))
            }
            Type::String => Value::string(&*string(features, &mut dice)),
            Type::Time => Time::parse(&time(features, &mut dice)).expect("a valid time").into(),
            Type::Duration => {
                Duration::parse(&duration(features, &mut dice)).expect("a valid duration").into()
            }
            Type::Literal(text) => Value::String(text.clone()),
            Type::Class(name) => {
                let row = Self { features: features.of_row(dice), ..self };
                Value::object(row.fields(&self.program.classes[name].fields, dice))
            }
            Type::Enum(name) => match dice.among(&self.program.enums[name]) {
                None => Value::Null,
                Some(variant) => {
                    let tag = Value::String(variant.name.clone());
                    let Some(fields) = &variant.fields else { return tag };
                    Value::object(self.fields(fields, dice).into_iter().chain([("variant", tag)]))
                }
            },
            Type::Array(item) => {
                let items = &MAP_KEYS[..dice.below(3)];
                Value::Array(items.iter().map(|key| self.fitting(item, dice.fork(key))).collect())
            }
            Type::Map(item) => {
                let keys = map_keys(features);
                let keys = keys.iter().filter(|key| dice.fork(key).fork("present").chance(40));
                Value::object(keys.map(|key| (&**key, self.fitting(item, dice.fork(key)))))
            }
            Type::Union(members) => self.fitting(&members[dice.below(members.len())], dice),
        }
    }

    fn fields(self, fields: &[Field], dice: Dice) -> Vec<(&str, Value)> {
        let value = |field: &Field| self.fitting(&field.ty, dice.fork(&field.name));
        let waived = |field: &Field| {
            let Some(when) = &field.when else { return false };
            let mut deciding = fields.iter().filter(|other| other.name == when.field);
            deciding.all(|other| value(other).as_str() != Some(&when.literal))
        };
        let given = |field: &&Field| !waived(field) || dice.fork("waived").chance(40);
        fields.iter().filter(given).map(|field| (&*field.name, value(field))).collect()
    }
}

/// `value` with one part of it changed, so that it probably fits its type no longer.
pub(super) fn damaged(value: &Value, mut dice: Dice) -> Value {
    match value {
        Value::Object(object) if dice.chance(85) => {
            let field = dice.among(object.fields()).filter(|_| dice.chance(80));
            let name = field.map_or("stray".into(), |(name, _)| name.clone());
            let changed = damaged(object.get(&name), dice);
            Value::object(object.fields().iter().cloned().chain([(name, changed)]))
        }
        Value::Array(items) if !items.is_empty() && dice.chance(70) => {
            Value::Array(items.iter().cloned().chain([damaged(&items[0], dice)]).collect())
        }
        _ if dice.chance(5) => {
            let wrap = |inner, _| Value::Array([inner].into());
            (0..=whip_core::limits::NESTING).fold(Value::Null, wrap)
        }
        _ => dice.pick(&[
            Value::Null,
            Value::Bool(true),
            Value::Int(1),
            Value::Float(0.5),
            Value::Float(i64::MAX as f64),
            Value::string("Square"),
            Value::string(TIMES.usual[0]),
            Value::Array([].into()),
            Value::object([("variant", Value::string("Dot"))]),
        ]),
    }
}
