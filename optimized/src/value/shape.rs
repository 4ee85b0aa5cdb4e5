//! Types compiled for words, so that the usual value is fitted without being converted.

use super::compare::exact_int;
use super::{Pool, View, Word};
use crate::hash::Map;
use std::sync::Arc;
use whip_core::Text;
use whip_core::ir::{Program, Type};

/// Some of the values that a type takes. [`fit`](super::fit::fit) decides about the rest.
#[derive(Default)]
pub(crate) struct Shape {
    takes_all: bool,
    /// Whether `json` is a member, after which no other is reached.
    is_closed: bool,
    takes_strings: bool,
    takes_times: bool,
    takes_durations: bool,
    /// Null, the bools and the strings that it takes.
    constants: Vec<Word>,
    /// Whether the first member that takes numbers makes them floats, and not ints.
    makes_floats: Option<bool>,
    /// The members that take arrays or objects. One that changes a value could come before one that
    /// does not, so only a lone member is used.
    nested: Vec<Nested>,
}

type Fields = Arc<[(Word, Shape)]>;

enum Nested {
    Array(Box<Shape>),
    Map(Box<Shape>),
    Class(Fields),
    Unknown,
}

/// The compiled classes of one program. A class is `None` while its own fields are being compiled.
#[derive(Default)]
pub(crate) struct Classes(Map<Text, Option<Fields>>);

impl Shape {
    pub(crate) fn new(ty: &Type, program: &Program, known: &mut Classes, pool: &mut Pool) -> Self {
        let mut shape = Self::default();
        shape.add(ty, program, known, pool);
        shape
    }

    fn add(&mut self, ty: &Type, program: &Program, known: &mut Classes, pool: &mut Pool) {
        let mut inner = |ty| Box::new(Self::new(ty, program, known, pool));
        match ty {
            _ if self.is_closed => {}
            Type::Null => self.constants.push(Word::NULL),
            Type::Bool => self.constants.extend([Word::FALSE, Word::TRUE]),
            Type::String => self.takes_strings = true,
            Type::Time => self.takes_times = true,
            Type::Duration => self.takes_durations = true,
            Type::Int | Type::Float => drop(self.makes_floats.get_or_insert(*ty == Type::Float)),
            Type::Json if self.makes_floats.is_none() && self.nested.is_empty() => {
                self.takes_all = true;
            }
            Type::Json => self.is_closed = true,
            Type::Literal(text) => self.constants.push(pool.text(text)),
            Type::Array(item) => self.nested.push(Nested::Array(inner(item))),
            Type::Map(item) => self.nested.push(Nested::Map(inner(item))),
            Type::Union(members) => {
                members.iter().for_each(|it| self.add(it, program, known, pool))
            }
            Type::Enum(name) => {
                for variant in &program.enums[name] {
                    match variant.fields {
                        None => self.constants.push(pool.text(&variant.name)),
                        Some(_) => self.nested.push(Nested::Unknown),
                    }
                }
            }
            Type::Class(name) => {
                if !known.0.contains_key(name) {
                    known.0.insert(name.clone(), None);
                    let fields = program.classes[name].fields.iter().map(|field| {
                        (pool.text(&field.name), Self::new(&field.ty, program, known, pool))
                    });
                    let fields = fields.collect();
                    known.0.insert(name.clone(), Some(fields));
                }
                self.nested.push(known.0[name].clone().map_or(Nested::Unknown, Nested::Class));
            }
        }
    }

    /// The value in the type's form. After `None` it may still fit.
    #[inline]
    pub(crate) fn fit(&self, word: Word, pool: &mut Pool) -> Option<Word> {
        match (word.as_int(), word.as_float(), self.makes_floats) {
            _ if self.takes_all => Some(word),
            (Some(_), _, Some(false)) => Some(word),
            (Some(int), _, Some(true)) => Some(pool.float(int as f64)),
            (_, Some(float), Some(false)) => Word::int(exact_int(float)?),
            // Adding zero turns -0.0 into 0.0.
            (_, Some(float), Some(true)) => Some(pool.float(float + 0.0)),
            _ => self.keeps(word, pool).then_some(word),
        }
    }

    /// True only if the type takes the value unchanged.
    fn keeps(&self, word: Word, pool: &Pool) -> bool {
        if self.takes_all || (self.takes_strings && word.is_text()) {
            return true;
        }
        match (pool.view(word), &self.nested[..]) {
            (View::Int(_), _) => self.makes_floats == Some(false),
            (View::Float(float), _) => {
                self.makes_floats == Some(true) && (float != 0.0 || float.is_sign_positive())
            }
            (View::Time(_), _) => self.takes_times,
            (View::Duration(_), _) => self.takes_durations,
            (View::Array(items), [Nested::Array(item)]) => {
                items.iter().all(|each| item.keeps(*each, pool))
            }
            (View::Object(fields), [Nested::Map(item)]) => {
                fields.iter().all(|[_, each]| item.keeps(*each, pool))
            }
            (View::Object(fields), [Nested::Class(declared)]) => {
                let mut present = 0;
                let fits = |(name, shape): &(Word, Self)| {
                    let value = pool.field(word, *name);
                    present += usize::from(value != Word::NULL);
                    shape.keeps(value, pool)
                };
                declared.iter().all(fits) && present == fields.len()
            }
            _ => self.constants.contains(&word),
        }
    }
}
