//! Types as the checker sees them, which is finer than what the IR validates against.

use indexmap::{IndexMap, IndexSet};
use std::fmt;
use std::rc::Rc;
use whip_core::Text;
use whip_core::ir;
use whip_core::value::Value;

/// The most members of a union that a message shows.
const MAX_SHOWN: usize = 8;

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Type {
    /// Part of an untyped fact, or something already reported. Everything is allowed on it.
    Any,
    Null,
    Bool,
    Int,
    Float,
    String,
    Time,
    Duration,
    Closed(Rc<Closed>),
    /// The name of a [`Shape`].
    Object(Text),
    Array(Rc<Type>),
    Map(Rc<Type>),
    /// Two or more members, none of them a union.
    Union(Rc<[Type]>),
}

/// A closed set of names.
#[derive(PartialEq, Eq)]
pub(crate) struct Closed {
    pub kind: ClosedKind,
    pub names: IndexSet<Text>,
    /// The variants that have fields, and the names of their shapes.
    pub payloads: IndexMap<Text, Text>,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum ClosedKind {
    Literals,
    Agents,
    Enum(Text),
}

/// The fields of a class, a variant, or a value that the runtime makes.
#[derive(Default)]
pub(crate) struct Shape {
    pub fields: IndexMap<Text, Field>,
    /// The positions of the fields that do not take null.
    pub required: Vec<usize>,
}

#[derive(Clone)]
pub(crate) struct Field {
    pub ty: Type,
    pub key: bool,
    pub condition: Option<ir::Condition>,
}

impl Shape {
    pub(crate) fn new(fields: IndexMap<Text, Field>) -> Self {
        let required = (0..fields.len()).filter(|at| !fields[*at].ty.takes_null()).collect();
        Self { fields, required }
    }

    /// A shape with no key and no condition. Of two fields with one name, the later wins.
    pub(crate) fn of(fields: impl IntoIterator<Item = (Text, Type)>) -> Self {
        let plain = |(name, ty)| (name, Field { ty, key: false, condition: None });
        Self::new(fields.into_iter().map(plain).collect())
    }

    pub(crate) fn to_ir(&self) -> Vec<ir::Field> {
        let field = |(name, field): (&Text, &Field)| ir::Field {
            name: name.clone(),
            ty: field.ty.to_ir(),
            key: field.key,
            when: field.condition.clone(),
        };
        self.fields.iter().map(field).collect()
    }
}

/// The fields as a list of parameters.
impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let fields = self.fields.iter().map(|(name, field)| format!("{name} {}", field.ty));
        out.write_str(&fields.collect::<Vec<_>>().join(", "))
    }
}

impl Closed {
    pub(crate) fn is_enum(&self) -> bool {
        matches!(self.kind, ClosedKind::Enum(_))
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        !self.names.is_disjoint(&other.names)
    }
}

impl Type {
    pub(crate) fn closed(kind: ClosedKind, names: impl IntoIterator<Item = Text>) -> Self {
        let names = names.into_iter().collect();
        Self::Closed(Rc::new(Closed { kind, names, payloads: IndexMap::new() }))
    }

    pub(crate) fn of_literal(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Bool,
            Value::Int(_) => Self::Int,
            Value::Float(_) => Self::Float,
            Value::String(_) => Self::String,
            Value::Time(_) => Self::Time,
            Value::Duration(_) => Self::Duration,
            Value::Array(_) | Value::Object(_) => Self::Any,
        }
    }

    /// Flattens the members, and merges literals with literals and agents with agents.
    pub(crate) fn union(types: impl IntoIterator<Item = Self>) -> Self {
        let mut groups: IndexMap<String, Vec<Self>> = IndexMap::new();
        for ty in types {
            for member in ty.members() {
                let key = match member {
                    Self::Any => return Self::Any,
                    Self::Closed(closed) if closed.kind == ClosedKind::Literals => "\"".into(),
                    Self::Closed(closed) if closed.kind == ClosedKind::Agents => "<".into(),
                    _ => format!("{:?}", member.to_ir()),
                };
                groups.entry(key).or_default().push(member.clone());
            }
        }
        let merge = |mut group: Vec<Self>| match group[0].as_closed() {
            Some(first) if group.len() > 1 && !first.is_enum() => {
                let sets = group.iter().filter_map(Self::as_closed);
                Self::closed(first.kind.clone(), sets.flat_map(|set| set.names.iter().cloned()))
            }
            _ => group.swap_remove(0),
        };
        let mut members: Vec<Self> = groups.into_values().map(merge).collect();
        // The fixture provider takes a union's first member, and an optional is to be present.
        members.sort_by_key(|member| *member == Self::Null);
        match members.len() {
            0 => Self::Any,
            1 => members.remove(0),
            _ => Self::Union(members.into()),
        }
    }

    pub(crate) fn optional(self) -> Self {
        Self::union([self, Self::Null])
    }

    pub(crate) fn members(&self) -> &[Self] {
        match self {
            Self::Union(members) => members,
            _ => std::slice::from_ref(self),
        }
    }

    pub(crate) fn is_optional(&self) -> bool {
        self.members().last() == Some(&Self::Null)
    }

    pub(crate) fn takes_null(&self) -> bool {
        *self == Self::Any || self.is_optional()
    }

    /// The type without its null, unless that is all there is.
    pub(crate) fn present(&self) -> Self {
        match self.members() {
            [only, Self::Null] => only.clone(),
            [others @ .., Self::Null] if !others.is_empty() => Self::Union(others.into()),
            _ => self.clone(),
        }
    }

    /// Whether every member passes `test`. An unknown type passes all tests.
    pub(crate) fn all(&self, test: impl Fn(&Self) -> bool) -> bool {
        *self == Self::Any || self.members().iter().all(test)
    }

    pub(crate) fn is_number(&self) -> bool {
        self.all(|member| matches!(member, Self::Int | Self::Float))
    }

    /// Whether it is a string or a literal union.
    pub(crate) fn is_text(&self) -> bool {
        self.all(|member| match member {
            Self::Closed(closed) => closed.kind == ClosedKind::Literals,
            _ => *member == Self::String,
        })
    }

    /// Whether it is a string, or compares as one.
    pub(crate) fn is_name(&self) -> bool {
        self.all(|member| matches!(member, Self::String | Self::Closed(_)))
    }

    /// The set that a present value is from, if it is a single closed one.
    pub(crate) fn as_closed(&self) -> Option<&Closed> {
        match self.members() {
            [Self::Closed(closed)] | [Self::Closed(closed), Self::Null] => Some(closed),
            _ => None,
        }
    }

    pub(crate) fn to_ir(&self) -> ir::Type {
        match self {
            Self::Any => ir::Type::Json,
            Self::Null => ir::Type::Null,
            Self::Bool => ir::Type::Bool,
            Self::Int => ir::Type::Int,
            Self::Float => ir::Type::Float,
            Self::String => ir::Type::String,
            Self::Time => ir::Type::Time,
            Self::Duration => ir::Type::Duration,
            Self::Object(name) => ir::Type::Class(name.clone()),
            Self::Array(item) => ir::Type::Array(item.to_ir().into()),
            Self::Map(item) => ir::Type::Map(item.to_ir().into()),
            Self::Closed(closed) => match &closed.kind {
                ClosedKind::Enum(name) => ir::Type::Enum(name.clone()),
                ClosedKind::Literals if closed.names.len() == 1 => {
                    ir::Type::Literal(closed.names[0].clone())
                }
                _ => ir::Type::Union(closed.names.iter().cloned().map(ir::Type::Literal).collect()),
            },
            Self::Union(members) => {
                let flatten = |member: &Self| match member.to_ir() {
                    ir::Type::Union(inner) => inner,
                    single => vec![single],
                };
                ir::Type::Union(members.iter().flat_map(flatten).collect())
            }
        }
    }

    /// The parts of its IR form.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Closed(closed) if !closed.is_enum() => closed.names.len(),
            Self::Array(item) | Self::Map(item) => 1 + item.size(),
            Self::Union(members) => members.iter().map(Self::size).sum(),
            _ => 1,
        }
    }
}

/// The type as source spells it.
impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        fn alternatives(members: impl Iterator<Item = String>) -> String {
            let mut shown: Vec<String> = members.take(MAX_SHOWN + 1).collect();
            if let Some(excess) = shown.get_mut(MAX_SHOWN) {
                *excess = "…".into();
            }
            shown.join(" | ")
        }
        match self {
            Self::Any => out.write_str("any"),
            Self::Array(item) => write!(out, "{item}[]"),
            Self::Map(item) => write!(out, "map<{item}>"),
            Self::Closed(closed) => match &closed.kind {
                ClosedKind::Enum(name) => out.write_str(name),
                ClosedKind::Literals => out.write_str(&alternatives(
                    closed.names.iter().map(|name| format!("\"{name}\"")),
                )),
                ClosedKind::Agents => {
                    write!(
                        out,
                        "AgentRef<{}>",
                        alternatives(closed.names.iter().map(Text::to_string))
                    )
                }
            },
            Self::Union(members) => match &**members {
                [present, Self::Null] => write!(out, "{present}?"),
                _ => out.write_str(&alternatives(members.iter().map(Self::to_string))),
            },
            // The author never wrote this name, so it is shown as words.
            Self::Object(name) if name.contains('#') => {
                let words: Vec<_> =
                    name.split('#').filter(|word| word.parse::<u32>().is_err()).collect();
                write!(out, "{}{}", words.join(" "), if words.len() == 1 { " value" } else { "" })
            }
            _ => self.to_ir().fmt(out),
        }
    }
}
