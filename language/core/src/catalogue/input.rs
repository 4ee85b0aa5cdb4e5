//! The typed input of each kind of effect, which is read from the value that a kernel hands over.

pub use super::entries::inputs::*;

use crate::ir::resources::Grant;
use crate::time::{Millis, NANOS_PER_MILLI};
use crate::value::Value;

/// An optional value can be null, and the result of an untyped `call` can be anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the effect's `{field}` must be {wanted}")]
pub struct Misfit {
    pub field: &'static str,
    pub wanted: &'static str,
}

pub trait Input<'a>: Sized {
    const KIND: super::Kind;

    fn read(input: &'a Value) -> Result<Self, Misfit>;
}

/// A type that a field of an input can have.
pub(super) trait Field<'a>: Sized {
    const WANTED: &'static str;

    fn from_value(value: &'a Value) -> Option<Self>;

    fn read(input: &'a Value, field: &'static str) -> Result<Self, Misfit> {
        Self::from_value(input.field(field)).ok_or(Misfit { field, wanted: Self::WANTED })
    }
}

impl<'a> Field<'a> for &'a Value {
    const WANTED: &'static str = "any value";

    fn from_value(value: &'a Value) -> Option<Self> {
        Some(value)
    }
}

impl<'a> Field<'a> for &'a str {
    const WANTED: &'static str = "a string";

    fn from_value(value: &'a Value) -> Option<Self> {
        value.as_str()
    }
}

impl Field<'_> for bool {
    const WANTED: &'static str = "true or false";

    fn from_value(value: &Value) -> Option<Self> {
        if let Value::Bool(truth) = value { Some(*truth) } else { None }
    }
}

impl Field<'_> for Millis {
    const WANTED: &'static str = "a duration";

    fn from_value(value: &Value) -> Option<Self> {
        let Value::Duration(duration) = value else { return None };
        Some((duration.nanos() / NANOS_PER_MILLI) as Self)
    }
}

impl Field<'_> for Grant {
    const WANTED: &'static str = "a grant";

    fn from_value(value: &Value) -> Option<Self> {
        serde_json::from_value(value.to_plain()).ok()
    }
}

impl<'a, T: Field<'a>> Field<'a> for Option<T> {
    const WANTED: &'static str = T::WANTED;

    fn from_value(value: &'a Value) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::from_value(value).map(Some) }
    }
}

/// A list that is not given is empty.
impl<'a, T: Field<'a>> Field<'a> for Vec<T> {
    const WANTED: &'static str = "a list of the right type";

    fn from_value(value: &'a Value) -> Option<Self> {
        match value {
            Value::Null => Some(vec![]),
            Value::Array(items) => items.iter().map(T::from_value).collect(),
            _ => None,
        }
    }
}
