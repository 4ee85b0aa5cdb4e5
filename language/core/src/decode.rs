//! Reads plain JSON from outside, such as `--input`, as a value of a declared type.
//!
//! This is stricter than a kernel's `fit`: `1.0` is not an int here.

use crate::ir::{Field, Program, Type, Variant};
use crate::time::{Duration, Time};
use crate::value::{Value, fields_within_limits};
use serde_json::{Map, Value as Json};
use std::fmt;

/// Where a document misses its type, and how.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{problem}", if path.is_empty() { String::new() } else { format!("`{path}`: ") })]
pub struct Misfit {
    pub path: String,
    pub problem: String,
}

/// Reads the start input: an object with exactly the workflow's inputs.
pub fn input(program: &Program, json: &Json) -> Result<Value, Misfit> {
    let Json::Object(given) = json else {
        return Err(expected("an object keyed by input name", json, Path::Top));
    };
    let as_field = |input: &crate::ir::Contract| Field {
        name: input.name.clone(),
        ty: input.ty.clone(),
        key: false,
        when: None,
    };
    let declared: Vec<Field> = program.inputs.iter().map(as_field).collect();
    limited(Value::object(fields(program, &declared, given, Path::Top)?))
}

/// Reads a value of a type. A class takes no undeclared key.
pub fn typed(program: &Program, ty: &Type, json: &Json) -> Result<Value, Misfit> {
    limited(value(program, ty, json, Path::Top)?)
}

/// Reads a row, where `given` has a place for each declared field, and adds its fields' values to
/// `cells`. After a misfit it may have added some.
pub fn row(
    program: &Program,
    declared: &[Field],
    given: &[Option<Json>],
    cells: &mut Vec<Value>,
) -> Result<(), Misfit> {
    let sibling = |name: &str| given[declared.iter().position(|it| *it.name == *name)?].as_ref();
    let first = cells.len();
    for (declared, json) in declared.iter().zip(given) {
        cells.push(field(program, declared, sibling, json.as_ref(), Path::Top)?);
    }
    let fields = declared.iter().map(|it| &it.name).zip(&cells[first..]);
    let present = fields.filter(|(_, value)| !value.is_null());
    if fields_within_limits(present) { Ok(()) } else { Err(too_large()) }
}

/// Reads any document, with no type to follow: a string stays a string.
pub fn untyped(json: &Json) -> Value {
    match json {
        Json::Null => Value::Null,
        Json::Bool(truth) => Value::Bool(*truth),
        Json::Number(number) => (number.as_i64().map(Value::Int))
            .unwrap_or_else(|| number.as_f64().map_or(Value::Null, Value::Float)),
        Json::String(text) => Value::string(&**text),
        Json::Array(items) => Value::Array(items.iter().map(untyped).collect()),
        Json::Object(entries) => Value::object(entries.iter().map(|(k, v)| (&**k, untyped(v)))),
    }
}

fn limited(value: Value) -> Result<Value, Misfit> {
    Some(value).filter(Value::within_limits).ok_or_else(too_large)
}

fn too_large() -> Misfit {
    let problem = "it is past the limit of 16 MiB or 128 levels of nesting".into();
    Misfit { path: String::new(), problem }
}

fn value(program: &Program, ty: &Type, json: &Json, path: Path) -> Result<Value, Misfit> {
    let wrong = |what: &str| expected(what, json, path);
    match (ty, json) {
        (Type::Json, _) => Ok(untyped(json)),
        (Type::Null, Json::Null) => Ok(Value::Null),
        (Type::Bool, Json::Bool(truth)) => Ok(Value::Bool(*truth)),
        (Type::Int, Json::Number(number)) => {
            number.as_i64().map(Value::Int).ok_or_else(|| wrong("a 64-bit int with no fraction"))
        }
        (Type::Float, Json::Number(n)) => {
            n.as_f64().map(Value::Float).ok_or_else(|| wrong("float"))
        }
        (Type::String, Json::String(text)) => Ok(Value::string(&**text)),
        (Type::Literal(literal), Json::String(text)) if **literal == **text => {
            Ok(Value::String(literal.clone()))
        }
        (Type::Time, _) => (json.as_str().and_then(Time::parse).map(Value::from))
            .ok_or_else(|| wrong("a time with its zone, such as \"2030-01-01T09:00:00Z\"")),
        (Type::Duration, _) => (json.as_str().and_then(Duration::parse).map(Value::from))
            .ok_or_else(|| wrong("a duration from whole days down, such as \"P1DT2H\"")),
        (Type::Array(item), Json::Array(items)) => (items.iter().enumerate())
            .map(|(at, json)| value(program, item, json, Path::Item(&path, at)))
            .collect::<Result<_, _>>()
            .map(Value::Array),
        (Type::Map(item), Json::Object(entries)) => (entries.iter())
            .filter(|(_, json)| !json.is_null())
            .map(|(key, json)| Ok((&**key, value(program, item, json, Path::Key(&path, key))?)))
            .collect::<Result<_, _>>()
            .map(Value::Object),
        (Type::Class(name), Json::Object(given)) => {
            fields(program, &program.classes[name].fields, given, path).map(Value::object)
        }
        (Type::Enum(name), _) => variant(program, &program.enums[name], json, path),
        (Type::Union(members), _) => match members.as_slice() {
            // An optional's own misfit says more than "none of these".
            [present, Type::Null] if !json.is_null() => value(program, present, json, path),
            _ => (members.iter().find_map(|member| value(program, member, json, path).ok()))
                .ok_or_else(|| wrong(&ty.to_string())),
        },
        _ => Err(wrong(&ty.to_string())),
    }
}

fn variant(program: &Program, all: &[Variant], json: &Json, path: Path) -> Result<Value, Misfit> {
    let name = json.get("variant").unwrap_or(json).as_str();
    let found = all.iter().find(|variant| Some(&*variant.name) == name);
    match (found, json) {
        (Some(Variant { name, fields: None }), Json::String(_)) => Ok(Value::String(name.clone())),
        (Some(Variant { name, fields: Some(declared) }), Json::Object(given)) => {
            let mut given = given.clone();
            given.remove("variant");
            let tag = ("variant", Value::String(name.clone()));
            Ok(Value::object(fields(program, declared, &given, path)?.into_iter().chain([tag])))
        }
        _ => {
            let spell = |variant: &Variant| match variant.fields {
                None => format!("\"{}\"", variant.name),
                Some(_) => format!("{{\"variant\": \"{}\", …}}", variant.name),
            };
            Err(expected(&all.iter().map(spell).collect::<Vec<_>>().join(" or "), json, path))
        }
    }
}

fn fields<'a>(
    program: &Program,
    declared: &'a [Field],
    given: &Map<String, Json>,
    path: Path,
) -> Result<Vec<(&'a str, Value)>, Misfit> {
    if let Some(extra) = given.keys().find(|key| !declared.iter().any(|f| *f.name == ***key)) {
        let names: Vec<_> = declared.iter().map(|field| &*field.name).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        let problem = format!("no such name is declared (declared: {names})");
        return Err(Misfit { path: Path::Key(&path, extra).to_string(), problem });
    }
    let named = |it: &'a Field| {
        Ok((&*it.name, field(program, it, |name| given.get(name), given.get(&*it.name), path)?))
    };
    declared.iter().map(named).collect()
}

/// `sibling` finds what was given for another field.
fn field<'j>(
    program: &Program,
    field: &Field,
    sibling: impl Fn(&str) -> Option<&'j Json>,
    json: Option<&Json>,
    holder: Path,
) -> Result<Value, Misfit> {
    let path = Path::Key(&holder, &field.name);
    let is_waived = || {
        let when = field.when.as_ref();
        when.is_some_and(|when| sibling(&when.field).and_then(Json::as_str) != Some(&when.literal))
    };
    match json {
        None | Some(Json::Null) if is_waived() => Ok(Value::Null),
        None => value(program, &field.ty, &Json::Null, path).map_err(|_| Misfit {
            path: path.to_string(),
            problem: format!("missing; expected {}", field.ty),
        }),
        Some(json) => value(program, &field.ty, json, path),
    }
}

/// Where in a document a value is. It is spelled out only for a misfit.
#[derive(Clone, Copy)]
enum Path<'a> {
    Top,
    Key(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Top => Ok(()),
            Self::Key(holder, name) => match holder.to_string() {
                holder if holder.is_empty() => out.write_str(name),
                holder => write!(out, "{holder}.{name}"),
            },
            Self::Item(holder, at) => write!(out, "{holder}[{at}]"),
        }
    }
}

fn expected(what: &str, found: &Json, path: Path) -> Misfit {
    let found = match found {
        Json::Array(_) => "an array".into(),
        Json::Object(_) => "an object".into(),
        scalar => format!("{:.60}", scalar.to_string()),
    };
    Misfit { path: path.to_string(), problem: format!("expected {what}, found {found}") }
}
