//! The contents that come from outside. Where they differ between two runs they are opposites, so
//! that a program's test of one goes the other way.

use whip_core::dice::Dice;
use whip_core::ir::{Program, Type};
use whip_core::value::Value;

#[derive(Clone, Copy)]
pub(super) struct Draws {
    pub dice: Dice,
    pub is_inverted: bool,
}

impl From<Dice> for Draws {
    fn from(dice: Dice) -> Self {
        Self { dice, is_inverted: false }
    }
}

impl Draws {
    pub fn fork(self, name: &str) -> Self {
        Self { dice: self.dice.fork(name), ..self }
    }

    pub fn split(&mut self) -> Self {
        Self { dice: self.dice.split(), ..*self }
    }

    pub fn below(&mut self, bound: usize) -> usize {
        let drawn = self.dice.below(bound);
        if self.is_inverted { bound - 1 - drawn } else { drawn }
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }

    /// One of a list that is not empty.
    pub fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    /// Half of all texts sort below `~8`, which is what programs test.
    pub fn text(&mut self) -> String {
        format!("~{:07x}", self.below(1 << 28))
    }

    pub fn value(&mut self, program: &Program, ty: &Type) -> Value {
        match ty {
            Type::Bool => Value::Bool(self.chance(50)),
            Type::Int => Value::Int(self.below(4) as i64),
            Type::Float => Value::Float(self.pick(&[0.5, 1.0, 2.5, 3.0])),
            Type::Null => Value::Null,
            Type::Literal(text) => Value::String(text.clone()),
            Type::Union(members) => {
                let member = self.pick(members);
                self.value(program, &member)
            }
            Type::Array(item) => {
                Value::Array((0..self.below(4)).map(|_| self.value(program, item)).collect())
            }
            Type::Map(item) => Value::object([(self.pick(&["a", "b"]), self.value(program, item))]),
            Type::String => Value::string(self.text()),
            Type::Json => Value::object([("text", Value::string(self.text()))]),
            Type::Class(name) => {
                let fields = program.classes[name].fields.iter();
                Value::object(fields.map(|it| (it.name.clone(), self.value(program, &it.ty))))
            }
            other => whip_providers::sample::sample(program, other, None).unwrap_or_default(),
        }
    }
}
