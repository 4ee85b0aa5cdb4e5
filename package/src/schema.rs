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
