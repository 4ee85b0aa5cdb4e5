//! The inline schemas of a contract's input and output.

use serde::Deserialize;
use serde_json::Value as Json;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Json")]
pub enum Schema {
    String,
    Int,
    Float,
    Bool,
    Null,
    Any,
    Array(Box<Schema>),
    /// Every field is required, and no other is allowed.
    Object(Vec<(String, Schema)>),
}

impl Schema {
    /// Reports the first value below `path` that does not match. A field that is left out is null.
    pub fn check(&self, json: &Json, path: &str) -> Result<(), String> {
        let (fits, expected) = match (self, json) {
            (Self::Array(item), Json::Array(items)) => {
                let mut numbered = items.iter().enumerate();
                return numbered.try_for_each(|(at, it)| item.check(it, &format!("{path}[{at}]")));
            }
            (Self::Object(fields), Json::Object(given)) => {
                if let Some(key) = given.keys().find(|key| fields.iter().all(|it| it.0 != **key)) {
                    return Err(format!("`{path}.{key}` is not declared"));
                }
                let check = |(key, field): &(String, Self)| {
                    field.check(&json[key], &format!("{path}.{key}"))
                };
                return fields.iter().try_for_each(check);
            }
            (Self::Any, _) => return Ok(()),
            (Self::Array(_), _) => (false, "an array"),
            (Self::Object(_), _) => (false, "an object"),
            (Self::String, _) => (json.is_string(), "a string"),
            (Self::Int, _) => (json.is_i64(), "an int"),
            (Self::Float, _) => (json.is_number(), "a float"),
            (Self::Bool, _) => (json.is_boolean(), "a bool"),
            (Self::Null, _) => (json.is_null(), "null"),
        };
        if fits { Ok(()) } else { Err(format!("`{path}` must be {expected}")) }
    }
}

impl TryFrom<Json> for Schema {
    type Error = String;

    fn try_from(json: Json) -> Result<Self, String> {
        match json {
            Json::String(name) => match &*name {
                "string" => Ok(Self::String),
                "int" | "integer" => Ok(Self::Int),
                "float" | "number" => Ok(Self::Float),
                "bool" | "boolean" => Ok(Self::Bool),
                "null" => Ok(Self::Null),
                "json" | "any" => Ok(Self::Any),
                _ => Err(format!(
                    "`{name}` is not a type of a schema: use string, int, float, bool, null or json"
                )),
            },
            Json::Array(mut items) if items.len() == 1 => {
                Ok(Self::Array(Box::new(items.remove(0).try_into()?)))
            }
            Json::Object(fields) => {
                let fields = fields.into_iter().map(|(name, field)| Ok((name, field.try_into()?)));
                fields.collect::<Result<_, _>>().map(Self::Object)
            }
            other => Err(format!(
                "`{:.60}` is not a schema: write a type name, `[T]`, or an object of these",
                other.to_string()
            )),
        }
    }
}
