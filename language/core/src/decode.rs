//! Reads plain JSON from outside, such as `--input`, as a value of a declared type.
//!
//! This is stricter than a kernel's `fit`: `1.0` is not an int here.

use crate::ir::{Field, Program, Type, Variant};
use crate::time::{Duration, Time};
use crate::value::Value;
use serde_json::{Map, Value as Json};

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
        return Err(expected("an object keyed by input name", json, ""));
    };
    let as_field = |input: &crate::ir::Contract| Field {
        name: input.name.clone(),
        ty: input.ty.clone(),
        key: false,
        when: None,
    };
    let declared: Vec<Field> = program.inputs.iter().map(as_field).collect();
    limited(Value::object(fields(program, &declared, given, "")?))
}

/// Reads a value of a type. A class takes no undeclared key.
pub fn typed(program: &Program, ty: &Type, json: &Json) -> Result<Value, Misfit> {
    limited(value(program, ty, json, "")?)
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
    let problem = "it is past the limit of 16 MiB or 128 levels of nesting".into();
    Some(value).filter(Value::within_limits).ok_or(Misfit { path: String::new(), problem })
}

fn value(program: &Program, ty: &Type, json: &Json, path: &str) -> Result<Value, Misfit> {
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
            .map(|(at, json)| value(program, item, json, &format!("{path}[{at}]")))
            .collect::<Result<_, _>>()
            .map(Value::Array),
        (Type::Map(item), Json::Object(entries)) => (entries.iter())
            .filter(|(_, json)| !json.is_null())
            .map(|(key, json)| Ok((&**key, value(program, item, json, &below(path, key))?)))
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

fn variant(program: &Program, all: &[Variant], json: &Json, path: &str) -> Result<Value, Misfit> {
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
    path: &str,
) -> Result<Vec<(&'a str, Value)>, Misfit> {
    if let Some(extra) = given.keys().find(|key| !declared.iter().any(|f| *f.name == ***key)) {
        let names: Vec<_> = declared.iter().map(|field| &*field.name).collect();
        let names = if names.is_empty() { "none".into() } else { names.join(", ") };
        let problem = format!("no such name is declared (declared: {names})");
        return Err(Misfit { path: below(path, extra), problem });
    }
    let field = |field: &'a Field| {
        let path = below(path, &field.name);
        let json = given.get(&*field.name);
        let waived = field.when.as_ref().is_some_and(|when| {
            given.get(&*when.field).and_then(Json::as_str) != Some(&when.literal)
        });
        let value = match json {
            None | Some(Json::Null) if waived => Value::Null,
            None => value(program, &field.ty, &Json::Null, &path)
                .map_err(|_| Misfit { path, problem: format!("missing; expected {}", field.ty) })?,
            Some(json) => value(program, &field.ty, json, &path)?,
        };
        Ok((&*field.name, value))
    };
    declared.iter().map(field).collect()
}

fn below(path: &str, name: &str) -> String {
    if path.is_empty() { name.into() } else { format!("{path}.{name}") }
}

fn expected(what: &str, found: &Json, path: &str) -> Misfit {
    let found = match found {
        Json::Array(_) => "an array".into(),
        Json::Object(_) => "an object".into(),
        scalar => format!("{:.60}", scalar.to_string()),
    };
    Misfit { path: path.into(), problem: format!("expected {what}, found {found}") }
}
