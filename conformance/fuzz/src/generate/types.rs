//! The types of generated programs, as source spells them.

use std::fmt;

/// The members of the closed sets. Every program that has such a type declares it alike.
pub(super) const WAYS: &[&str] = &["\"card\"", "\"cash\"", "\"p\""];
pub(super) const COLORS: &[&str] = &["Red", "Green", "Blue"];
pub(super) const AGENTS: &[&str] = &["ann", "bob"];

pub(super) const COLOR_DECLARATION: &str = "enum Color {\n  Red\n  Green\n  Blue\n}";
pub(super) const SHAPE_DECLARATION: &str =
    "enum Shape {\n  Dot\n  Square { n int }\n  Circle { x float }\n}";

/// The variants of `Shape` that have a field, and that field.
pub(super) const SHAPES: &[(&str, &str, Type)] =
    &[("Square", "n", Type::Int), ("Circle", "x", Type::Float)];

pub(super) const CLASSES: &[&str] = &["Job", "Item", "Mark", "Note"];

/// The first classes always have a table. Every program has more classes than these.
pub(super) const FILLED: usize = 2;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Type {
    Null,
    Bool,
    Int,
    Float,
    String,
    Time,
    Duration,
    /// A union of literals.
    Way,
    /// An enum of bare variants.
    Color,
    /// An enum whose variants may have fields.
    Shape,
    Agent,
    IntOrString,
    /// A position in [`CLASSES`].
    Class(usize),
    Optional(Box<Type>),
    Array(Box<Type>),
    Map(Box<Type>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Field {
    pub name: String,
    pub ty: Type,
    /// Required only when the class's `way` is `"card"`.
    pub conditional: bool,
}

impl Field {
    pub fn new(name: &str, ty: Type) -> Self {
        Self { name: name.into(), ty, conditional: false }
    }

    /// The field named for its type. Fields of one name thus agree, and `from` can copy them.
    pub fn of(ty: Type) -> Self {
        Self::new(&ty.field_name(), ty)
    }
}

impl Type {
    fn field_name(&self) -> String {
        match self {
            Self::Null => "nothing".into(),
            Self::Bool => "flag".into(),
            Self::Int => "k".into(),
            Self::Float => "x".into(),
            // This name is a keyword elsewhere, which the parser must allow here.
            Self::String => "source".into(),
            Self::Time => "at".into(),
            Self::Duration => "span".into(),
            Self::Way => "way".into(),
            Self::Agent => "who".into(),
            Self::IntOrString => "mixed".into(),
            Self::Color | Self::Shape | Self::Class(_) => self.to_string().to_lowercase(),
            Self::Optional(inner) => format!("maybe_{}", inner.field_name()),
            Self::Array(item) => format!("{}_list", item.field_name()),
            Self::Map(item) => format!("{}_map", item.field_name()),
        }
    }

    /// The type without its `?`, `[]` and `map<>`.
    pub fn base(&self) -> &Self {
        match self {
            Self::Optional(inner) | Self::Array(inner) | Self::Map(inner) => inner.base(),
            _ => self,
        }
    }

    /// How source writes the members of a closed set; for any other type, nothing.
    pub fn members(&self) -> &'static [&'static str] {
        match self {
            Self::Bool => &["true", "false"],
            Self::Way => WAYS,
            Self::Color => COLORS,
            Self::Agent => AGENTS,
            _ => &[],
        }
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Int | Self::Float)
    }

    pub fn is_ordered(&self) -> bool {
        self.is_number() || matches!(self, Self::String | Self::Time | Self::Duration)
    }

    /// Whether `==` takes the two.
    pub fn compares_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Optional(inner), other) | (other, Self::Optional(inner)) => {
                inner.compares_with(other)
            }
            (Self::Array(left), Self::Array(right)) | (Self::Map(left), Self::Map(right)) => {
                left.compares_with(right)
            }
            (Self::String, Self::Way | Self::Color | Self::Agent)
            | (Self::Way | Self::Color | Self::Agent, Self::String) => true,
            _ => self == other || (self.is_number() && other.is_number()),
        }
    }

    /// Whether every value of this type fits `wanted`.
    pub fn fits(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (Self::Int, Self::Float | Self::IntOrString)
            | (Self::String, Self::IntOrString)
            | (Self::Way | Self::Agent, Self::String) => true,
            (Self::Array(item), Self::Array(wanted))
            | (Self::Map(item), Self::Map(wanted))
            | (Self::Optional(item), Self::Optional(wanted)) => item.fits(wanted),
            (_, Self::Optional(wanted)) => self.fits(wanted),
            _ => self == wanted,
        }
    }

    /// Whether some values of this type fit `wanted`, so that only a run can tell.
    pub fn may_fit(&self, wanted: &Self) -> bool {
        match (self, wanted) {
            (Self::Float | Self::IntOrString, Self::Int) | (Self::String, Self::Way) => true,
            (Self::Optional(inner), _) => inner.fits(wanted),
            _ => self.fits(wanted),
        }
    }
}

/// A type is written with no white space, so that the shrinker takes it for one word.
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
            Self::Way => out.write_str(&WAYS.join("|")),
            Self::Color => out.write_str("Color"),
            Self::Shape => out.write_str("Shape"),
            Self::Agent => write!(out, "AgentRef<{}>", AGENTS.join("|")),
            Self::IntOrString => out.write_str("int|string"),
            Self::Class(class) => out.write_str(CLASSES[*class]),
            Self::Optional(inner) => write!(out, "{inner}?"),
            Self::Array(item) => write!(out, "{item}[]"),
            Self::Map(item) => write!(out, "map<{item}>"),
        }
    }
}

impl fmt::Display for Field {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let condition = if self.conditional { " when way is \"card\"" } else { "" };
        write!(out, "{} {}{condition}", self.name, self.ty)
    }
}
