//! The types that payloads are validated against.

use crate::Text;
use serde::{Deserialize, Serialize};
use std::fmt;

/// `T?` is a union with `Null`, and `AgentRef<a | b>` a union of literals.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    Null,
    Bool,
    Int,
    Float,
    String,
    Time,
    Duration,
    /// Any value.
    Json,
    Literal(Text),
    Class(Text),
    Enum(Text),
    Array(Box<Type>),
    Map(Box<Type>),
    Union(Vec<Type>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    /// In declaration order.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub name: Text,
    #[serde(rename = "type")]
    pub ty: Type,
    /// Marked `@key`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub key: bool,
    /// The field may be absent unless this holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<Condition>,
}

/// `when field is "literal"`, about a field of the same class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub field: Text,
    pub literal: Text,
}

/// A bare variant's value is its name. One with fields is an object whose `variant` is its name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variant {
    pub name: Text,
    pub fields: Option<Vec<Field>>,
}

/// The type as source spells it.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => out.write_str("null"),
            Self::Bool => out.write_str("bool"),
            Self::Int => out.write_str("int"),
            Self::Float => out.write_str("float"),
            Self::String => out.write_str("string"),
            Self::Time => out.write_str("time"),
            Self::Duration => out.write_str("duration"),
            Self::Json => out.write_str("json"),
            Self::Literal(text) => write!(out, "\"{text}\""),
            Self::Class(name) | Self::Enum(name) => out.write_str(name),
            Self::Array(item) => write!(out, "{item}[]"),
            Self::Map(item) => write!(out, "map<{item}>"),
            Self::Union(members) => match members.as_slice() {
                [present, Self::Null] => write!(out, "{present}?"),
                _ => {
                    let members: Vec<_> = members.iter().map(Self::to_string).collect();
                    out.write_str(&members.join(" | "))
                }
            },
        }
    }
}
