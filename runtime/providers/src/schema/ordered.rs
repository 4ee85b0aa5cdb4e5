//! JSON whose objects keep their order. A model writes fields in the order of their schema, and an
//! author may have put the reasons before the verdict.

use serde::{Serialize, Serializer};
use serde_json::Value as Json;

#[derive(Clone, Debug)]
pub enum Ordered {
    Plain(Json),
    Array(Vec<Ordered>),
    Object(Vec<(String, Ordered)>),
}

impl Ordered {
    pub fn plain(json: impl Into<Json>) -> Self {
        Self::Plain(json.into())
    }

    pub fn object<K: Into<String>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Object(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    /// The schema of an object that has no other properties.
    pub fn closed_object(properties: Self, required: Self) -> Self {
        Self::object([
            ("type", Self::plain("object")),
            ("properties", properties),
            ("required", required),
            ("additionalProperties", Self::plain(false)),
        ])
    }

    pub fn has(&self, key: &str) -> bool {
        matches!(self, Self::Object(entries) if entries.iter().any(|(own, _)| own == key))
    }

    /// Objects are merged key by key, and any other value is replaced.
    pub fn merge(&mut self, other: Json) {
        match (self, other) {
            (Self::Object(entries), Json::Object(others)) => {
                for (key, other) in others {
                    match entries.iter_mut().find(|(own, _)| *own == key) {
                        Some((_, value)) => value.merge(other),
                        None => entries.push((key, Self::Plain(other))),
                    }
                }
            }
            (this, other) => *this = Self::Plain(other),
        }
    }

    pub fn text(&self) -> String {
        serde_json::to_string(self).expect("its keys are strings")
    }
}

impl Serialize for Ordered {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Plain(json) => json.serialize(out),
            Self::Array(items) => out.collect_seq(items),
            Self::Object(entries) => out.collect_map(entries.iter().map(|(key, it)| (key, it))),
        }
    }
}
