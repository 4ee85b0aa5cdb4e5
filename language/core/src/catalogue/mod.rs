//! The effect catalogue: all that is known of each kind of effect, in one entry.
//!
//! A kernel sees a kind as text. Everything above the kernels turns that text into a [`Kind`] and
//! matches on it with no wildcard, so a new kind does not build until each of them handles it.

mod entries;
pub mod input;

pub use entries::Kind;

use crate::Text;
use crate::ir::{Expr, Family, Request, Target};
use crate::state::Requested;
use crate::value::Value;

pub struct Entry {
    /// The kind as the IR and the log spell it.
    pub name: &'static str,
    /// The target that sets this entry apart from another of the same name.
    pub only_target: Option<&'static str>,
    /// How the names of its outcome facts begin, if not with its own name.
    pub prefix: Option<&'static str>,
    /// The last word of the fact that its success leaves.
    pub success: &'static str,
    pub service: Service,
    pub access: Access,
    /// With none, the program or the language declares the result's type.
    pub result: Option<Shape>,
    /// Whether its provider can fail it. A deadline or a cancellation can end any effect.
    pub can_fail: bool,
    /// Whether a run that was lost may be made again unasked, because it changes nothing outside.
    pub is_repeatable: bool,
}

/// What an effect is a request to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Agents,
    Coercions,
    Timers,
    Children,
    Inbox,
    Trackers,
    Coordination,
    Signals,
    Channels,
    Packages,
    Exec,
    Files(FileOperation),
    /// The effect's own rule settles it, and no worker does.
    Scopes,
}

impl Service {
    /// The suite's tag for the cases that use it.
    pub const fn feature(self) -> &'static str {
        match self {
            Self::Agents => "agents",
            Self::Coercions => "coercions",
            Self::Timers => "timers",
            Self::Children => "children",
            Self::Inbox => "inbox",
            Self::Trackers => "trackers",
            Self::Coordination => "coordination",
            Self::Signals => "signals",
            Self::Channels => "channels",
            Self::Packages => "packages",
            Self::Exec => "exec",
            Self::Files(_) => "files",
            Self::Scopes => "scopes",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileOperation {
    Read,
    Write,
    Import,
    Export,
}

impl FileOperation {
    pub const ALL: [Self; 4] = [Self::Read, Self::Write, Self::Import, Self::Export];

    /// Its keyword, in a statement and in a grant.
    pub const fn word(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Import => "import",
            Self::Export => "export",
        }
    }
}

/// Whether data comes in from the effect's service, goes out to it, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Neither,
    Reads,
    Writes,
    ReadsAndWrites,
}

impl Access {
    pub fn writes(self) -> bool {
        matches!(self, Self::Writes | Self::ReadsAndWrites)
    }
}

/// The value of a success.
#[derive(Clone, Copy)]
pub struct Shape {
    /// The compiler's name for the type. It has a `#`, so that no source can spell it.
    pub name: &'static str,
    pub fields: &'static [(&'static str, Holds)],
}

/// What a field of a result holds. The compiler takes the field's type from this, a provider takes
/// what merely repeats the request, and the explorer takes the values to try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    /// Any string.
    Text,
    /// A string that no other effect's result has.
    Id,
    /// A time, as a string.
    Moment,
    /// When a hold ends, as a string. It is null if nothing is held, or if the hold has no end.
    Expiry,
    /// Always this string.
    Word(&'static str),
    /// The request's target.
    Target,
    /// This string of the input, which is empty if it was not given.
    Input(&'static str),
    /// The input's `key`, as text. A program may compare it with a value of any type.
    Key,
    /// The text of an entry's partition field, which may also be compared with any type.
    Partition,
    /// One of these words. The first is the one that holds or spends.
    Variant(&'static [&'static str]),
    Bool,
    True,
    /// An int that is at least this.
    AtLeast(i64),
    /// The length in bytes of this string of the input or of the result.
    BytesOf(&'static str),
    /// A count of the rows that were read or written.
    Rows,
}

impl Holds {
    /// The field's value, if the request alone decides it.
    pub fn from_request(self, request: &Requested) -> Option<Value> {
        match self {
            Self::Word(word) | Self::Variant(&[word]) => Some(Value::string(word)),
            Self::Target => request.target.clone().map(Value::String),
            Self::Input(name) => Some(Value::string(request.input.field(name).as_text())),
            Self::Key => Some(Value::string(request.input.field("key").as_text())),
            Self::True => Some(Value::Bool(true)),
            Self::Text | Self::Id | Self::Moment | Self::Expiry | Self::Partition => None,
            Self::Variant(_) | Self::Bool | Self::AtLeast(_) | Self::BytesOf(_) | Self::Rows => {
                None
            }
        }
    }
}

impl Kind {
    pub const fn name(self) -> &'static str {
        self.entry().name
    }

    pub const fn service(self) -> Service {
        self.entry().service
    }

    /// A program from another compiler may request a kind that is not in the catalogue.
    pub fn of(name: &str, target: Option<&str>) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| {
            let entry = kind.entry();
            entry.name == name && entry.only_target.is_none_or(|only| Some(only) == target)
        })
    }

    pub fn family(self) -> Family {
        let Entry { name, prefix, success, .. } = *self.entry();
        Family { prefix: prefix.unwrap_or(name).into(), success: success.into() }
    }

    pub fn file_operation(self) -> Option<FileOperation> {
        if let Service::Files(operation) = self.service() { Some(operation) } else { None }
    }

    /// The fields of its result. There are none if the program or the language declares its type.
    pub fn result_fields(self) -> &'static [(&'static str, Holds)] {
        self.entry().result.map_or(&[], |shape| shape.fields)
    }

    /// The field of its input that names a class, if the effect adds facts of that class.
    pub fn loads(self) -> Option<&'static str> {
        [(Self::Import, "class"), (Self::Exec, "each"), (Self::Coerce, "each")]
            .into_iter()
            .find_map(|(kind, field)| (kind == self).then_some(field))
    }
}

impl Request {
    pub fn known_kind(&self) -> Option<Kind> {
        let target = if let Target::Named(name) = &self.target { Some(&**name) } else { None };
        Kind::of(&self.kind, target)
    }

    pub fn is(&self, kind: Kind) -> bool {
        *self.kind == *kind.name() && self.known_kind() == Some(kind)
    }

    /// The class whose facts an `import` or a `-> each` adds.
    pub fn loaded_class(&self) -> Option<&Text> {
        let field = self.known_kind()?.loads()?;
        let value = match &self.input {
            Expr::Constant(input) => input.field(field),
            Expr::Object(fields) => fields.iter().find_map(|(name, value)| match value {
                Expr::Constant(value) if &**name == field => Some(value),
                _ => None,
            })?,
            _ => return None,
        };
        if let Value::String(class) = value { Some(class) } else { None }
    }
}

impl Requested {
    pub fn known_kind(&self) -> Option<Kind> {
        Kind::of(&self.kind, self.target.as_deref())
    }

    pub fn is(&self, kind: Kind) -> bool {
        *self.kind == *kind.name() && self.known_kind() == Some(kind)
    }

    /// A result of its kind: what repeats the request, and for each other field what `own` gives.
    pub fn result(&self, own: impl Fn(&str) -> Value) -> Value {
        let fields = self.known_kind().map_or(&[][..], Kind::result_fields);
        Value::object(fields.iter().map(|(name, holds)| match own(name) {
            Value::Null => (*name, holds.from_request(self).unwrap_or_default()),
            given => (*name, given),
        }))
    }
}
