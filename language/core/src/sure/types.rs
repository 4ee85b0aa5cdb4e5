//! Types as sets of values. They say more than the IR's: a value may be absent, or a bare object.

use crate::Text;
use crate::ir::Condition;
use crate::value::Value;
use indexmap::{IndexMap, IndexSet};
use serde::{Serialize, Serializer};
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// The most members that a message shows.
const MAX_SHOWN: usize = 8;

/// A union. With no member it has no value, and so fits every type.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Type(Arc<IndexSet<Member>>);

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Member {
    Null,
    Bool,
    Int,
    /// Any number.
    Float,
    String,
    Time,
    Duration,
    /// Any value, null too.
    Json,
    Literal(Text),
    /// A class, or the fields of a variant with its name in `variant`.
    Class(Text),
    Array(Type),
    Map(Type),
    Object(Arc<Object>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Object {
    pub fields: BTreeMap<Text, Type>,
    /// Whether it may have other fields.
    pub open: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Field {
    pub name: Text,
    #[serde(rename = "type")]
    pub ty: Type,
    pub when: Option<Condition>,
}

pub(super) type Fields = IndexMap<Text, Field>;

/// Equal types may list their members in any order.
impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.len().hash(state);
        self.only().hash(state);
    }
}

impl Serialize for Type {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.members())
    }
}

impl From<Member> for Type {
    fn from(only: Member) -> Self {
        Self::from_iter([only])
    }
}

impl FromIterator<Member> for Type {
    fn from_iter<I: IntoIterator<Item = Member>>(members: I) -> Self {
        Self(Arc::new(members.into_iter().collect()))
    }
}

impl Member {
    pub(super) fn object<K: Into<Text>>(fields: impl IntoIterator<Item = (K, Type)>) -> Self {
        let fields = fields.into_iter().map(|(name, ty)| (name.into(), ty)).collect();
        Self::Object(Object { fields, open: false }.into())
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Float)
    }

    pub(super) fn is_text(&self) -> bool {
        matches!(self, Self::String | Self::Literal(_))
    }

    pub fn has_fields(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Class(_) | Self::Object(_))
    }

    /// The widest type whose values have an order with its own.
    pub(super) fn ordered_with(&self) -> Option<Self> {
        match self {
            Self::Int | Self::Float => Some(Self::Float),
            Self::String | Self::Literal(_) => Some(Self::String),
            Self::Time | Self::Duration => Some(self.clone()),
            _ => None,
        }
    }

    /// `type-constant`.
    pub(super) fn of_constant(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Bool,
            Value::Int(_) => Self::Int,
            Value::Float(_) => Self::Float,
            Value::String(text) => Self::Literal(text.clone()),
            Value::Time(_) => Self::Time,
            Value::Duration(_) => Self::Duration,
            Value::Array(items) => Self::Array(items.iter().map(Self::of_constant).collect()),
            Value::Object(object) => Self::object(
                (object.fields().iter())
                    .map(|(name, value)| (name.clone(), Self::of_constant(value).into())),
            ),
        }
    }
}

impl Type {
    pub(super) fn literal(text: impl Into<Text>) -> Self {
        Member::Literal(text.into()).into()
    }

    pub(super) fn union(types: impl IntoIterator<Item = Self>) -> Self {
        let mut types = types.into_iter();
        let mut all = types.next().unwrap_or_default();
        types.for_each(|other| all.add(&other));
        all
    }

    pub(super) fn add(&mut self, other: &Self) {
        if self.is_empty() {
            self.clone_from(other);
        } else if !self.is(other) {
            Arc::make_mut(&mut self.0).extend(other.members().cloned());
        }
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> + Clone {
        self.0.iter()
    }

    pub fn only(&self) -> Option<&Member> {
        self.0.first().filter(|_| self.0.len() == 1)
    }

    /// Whether it is the very same one, which is quicker to tell than whether it is equal.
    pub(super) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, member: &Member) -> bool {
        self.0.contains(member)
    }

    pub(super) fn may_be(&self, text: &Text) -> bool {
        [Member::Literal(text.clone()), Member::String, Member::Json].iter().any(|it| self.has(it))
    }

    pub(super) fn those(&self, test: impl Fn(&Member) -> bool) -> Self {
        self.members().filter(|member| test(member)).cloned().collect()
    }

    pub(super) fn present(&self) -> Self {
        if self.has(&Member::Null) { self.those(|it| *it != Member::Null) } else { self.clone() }
    }

    pub(super) fn optional(&self) -> Self {
        Self::union([self.clone(), Member::Null.into()])
    }
}

impl fmt::Display for Member {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => out.write_str("null"),
            Self::Bool => out.write_str("bool"),
            Self::Int => out.write_str("int"),
            Self::Float => out.write_str("float"),
            Self::String => out.write_str("string"),
            Self::Time => out.write_str("time"),
            Self::Duration => out.write_str("duration"),
            Self::Json => out.write_str("any"),
            Self::Literal(text) => write!(out, "\"{text:.40}\""),
            Self::Class(name) if !name.contains('#') => out.write_str(name),
            Self::Array(item) if item.present().0.len() > 1 => write!(out, "({item})[]"),
            Self::Array(item) => write!(out, "{item}[]"),
            Self::Map(item) => write!(out, "map<{item}>"),
            Self::Class(_) | Self::Object(_) => out.write_str("{ … }"),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let present = self.present();
        let mut shown: Vec<_> =
            present.members().take(MAX_SHOWN + 1).map(Member::to_string).collect();
        if let Some(excess) = shown.get_mut(MAX_SHOWN) {
            *excess = "…".into();
        }
        let mark = match self.has(&Member::Null) {
            true if present.is_empty() => "null",
            true => "?",
            false => "",
        };
        write!(out, "{}{mark}", shown.join(" | "))
    }
}
