//! What a run takes from outside. Each answer is a hash of all that it may depend on, so any
//! difference that reaches it shows.

use super::observer::Observer;
use whip_conformance::dice::Dice;
use whip_core::ir::{Program, Type};
use whip_core::value::Value;
use whip_explore::values::TEXT;
use whip_policy::Axis;

pub(super) struct Environment<'a> {
    pub observer: &'a Observer<'a>,
    pub dice: Dice,
    /// Which of the two compared runs this is.
    pub side: u64,
    /// Only contents differ: the same things arrive and the same effects fail. A crossing needs that,
    /// since nothing tracks whether its rule is triggered or its waits end.
    pub only_contents_differ: bool,
}

impl Environment<'_> {
    fn dice_of(&self, name: &str, is_known: bool) -> Dice {
        self.dice.fork(name).nth(if is_known { 0 } else { self.side })
    }

    pub fn source(&self, handle: &str) -> Dice {
        self.dice_of(handle, self.observer.knows(handle))
    }

    pub fn model(&self, provider: &str) -> Dice {
        self.dice_of(provider, self.observer.knows_model(provider))
    }

    /// How many messages, signals or issues come in.
    pub fn arrivals(&self, handle: &str) -> u64 {
        let mut dice =
            if self.only_contents_differ { self.dice.fork(handle) } else { self.source(handle) };
        dice.pick(&[0, 1, 1, 1, 1, 2, 2])
    }

    pub fn seed(&self, program: &Program) -> Value {
        let fields = program.classes["Seed"].fields.iter().map(|field| {
            let name = format!("Seed.{}", field.name);
            let is_known = self.observer.knows("fact:Seed") && self.observer.knows_field(&name);
            (field.name.clone(), invent(program, &field.ty, &mut self.dice_of(&name, is_known), ""))
        });
        Value::object([("seed", Value::object(fields))])
    }

    /// Waiting for an effect is not using a model's output. So for integrity, where one may be in
    /// the input, only `source` has a say.
    pub fn fails(&self, site: &str, source: Option<&str>, answer: Dice) -> bool {
        let dice = match (self.observer.axis, source) {
            _ if self.only_contents_differ => self.dice,
            (Axis::Confidentiality, _) => answer,
            (Axis::Integrity, source) => source.map_or(self.dice, |it| self.source(it)),
        };
        dice.fork(site).chance(12)
    }
}

/// Half of all texts sort below `~8`, so the programs' tests against that go both ways.
pub(super) fn text(dice: &mut Dice, ending: &str) -> String {
    format!("~{:08x}{ending}", dice.roll() as u32)
}

/// A value of a type. Each of its texts has that ending.
pub(super) fn invent(program: &Program, ty: &Type, dice: &mut Dice, ending: &str) -> Value {
    match ty {
        Type::Bool => Value::Bool(dice.chance(50)),
        Type::Int => Value::Int(dice.below(4) as i64),
        Type::String | Type::Json => Value::string(text(dice, ending)),
        Type::Class(name) => {
            let fields = program.classes[name].fields.iter();
            Value::object(fields.map(|it| (it.name.clone(), invent(program, &it.ty, dice, ending))))
        }
        other => whip_providers::sample::sample(program, other, None).unwrap_or_default(),
    }
}

/// Fills in the parts of a provider's result that the explorer leaves constant.
pub(super) fn vary(result: &Value, dice: &mut Dice) -> Value {
    let Value::Object(object) = result else { return result.clone() };
    let varied = object.fields().iter().map(|(name, value)| {
        let value = match value {
            Value::String(plain) if &**plain == TEXT => Value::string(text(dice, "")),
            Value::Int(_) if &**name == "bytes" => Value::Int(dice.below(4) as i64),
            other => other.clone(),
        };
        (name.clone(), value)
    });
    Value::object(varied)
}

/// The value as text. Keys of effects and runs are left out, since they depend on how many came
/// before.
pub(super) fn normalised(value: &Value) -> String {
    const KEY_DIGITS: usize = 32;
    let text = value.to_plain().to_string();
    let words = text.split_inclusive(|character: char| !character.is_ascii_hexdigit());
    words.map(|word| word.get(KEY_DIGITS..).unwrap_or(word)).collect()
}
