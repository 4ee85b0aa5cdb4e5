//! `extra_body` and `headers`: what the configuration adds to each request.

use crate::config::{SecretName, names_credential};
use crate::environment::Environment;
use crate::schema::Ordered;
use serde::Deserialize;
use serde_json::{Map, Value as Json};
use std::collections::BTreeMap;
use ureq::http::{HeaderMap, HeaderName, HeaderValue};

/// To replace one of these would drop a part of the conversation, or misread the answer.
const OWN_FIELDS: [&str; 7] =
    ["model", "messages", "input", "system", "instructions", "tools", "stream"];

/// Where servers take a grammar, which holds from the first token.
const GRAMMARS: [&str; 10] = [
    "/response_format",
    "/text/format",
    "/output_config/format",
    "/grammar",
    "/json_schema",
    "/structured_outputs",
    "/guided_json",
    "/guided_grammar",
    "/guided_regex",
    "/guided_choice",
];

#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "Map<String, Json>")]
pub struct ExtraBody(Json);

impl TryFrom<Map<String, Json>> for ExtraBody {
    type Error = String;

    fn try_from(fields: Map<String, Json>) -> Result<Self, String> {
        match OWN_FIELDS.into_iter().find(|name| fields.contains_key(*name)) {
            Some(name) => Err(format!("whip writes `{name}` itself, so `extra_body` cannot")),
            None => Ok(Self(fields.into())),
        }
    }
}

impl ExtraBody {
    pub fn get(&self, name: &str) -> Option<&Json> {
        self.0.get(name)
    }

    /// The field that would keep a model from calling its tools, if there is one.
    pub fn field_that_blocks_tools(&self) -> Option<String> {
        let choice = &self.0["tool_choice"];
        let forbids = (choice == "none" || choice["type"] == "none").then_some("/tool_choice");
        let grammar = GRAMMARS.into_iter().find(|path| self.0.pointer(path).is_some());
        forbids.or(grammar).map(|path| path[1..].replace('/', "."))
    }

    pub fn add_to(&self, body: &mut Ordered, has_tools: bool) {
        let mut fields = self.0.as_object().cloned().unwrap_or_default();
        // Servers refuse these in a request that has no tools.
        fields.retain(|name, _| {
            has_tools || !["tool_choice", "parallel_tool_calls"].contains(&&**name)
        });
        body.merge(fields.into());
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Source>")]
pub struct Headers(Vec<(HeaderName, Source)>);

#[derive(Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "a header is a string, or { env = \"NAME\" } with the name in capitals")]
pub enum Source {
    Written(String),
    Variable { env: SecretName },
}

impl TryFrom<BTreeMap<String, Source>> for Headers {
    type Error = String;

    fn try_from(headers: BTreeMap<String, Source>) -> Result<Self, String> {
        let check = |(name, source): (String, Source)| {
            let name: HeaderName = name.parse().map_err(|_| "a header's name is malformed")?;
            match &source {
                _ if ["content-length", "transfer-encoding"].contains(&name.as_str()) => {
                    Err(format!("whip writes the header `{name}` itself"))
                }
                Source::Written(_) if names_credential(name.as_str()) => Err(format!(
                    "the header `{name}` holds a credential; write {{ env = \"NAME\" }}"
                )),
                Source::Written(text) if header_value(text).is_none() => {
                    Err(format!("the header `{name}` holds a character that no header has"))
                }
                _ => Ok((name, source)),
            }
        };
        headers.into_iter().map(check).collect::<Result<_, _>>().map(Self)
    }
}

impl Headers {
    pub fn secrets(&self) -> impl Iterator<Item = &SecretName> {
        self.0.iter().filter_map(|(_, source)| match source {
            Source::Variable { env } => Some(env),
            Source::Written(_) => None,
        })
    }

    /// Each configured header replaces any that has the same name.
    pub fn add_to(&self, headers: &mut HeaderMap, environment: &Environment) -> Result<(), String> {
        for (name, source) in &self.0 {
            let text = match source {
                Source::Written(text) => text,
                Source::Variable { env } => credential(env, environment)?,
            };
            headers.insert(name, header_value(text).expect("it was checked"));
        }
        Ok(())
    }
}

/// The value of a secret, checked to be valid in a header.
pub fn credential<'a>(name: &SecretName, environment: &'a Environment) -> Result<&'a str, String> {
    Some(environment.secret(name)?)
        .filter(|key| header_value(key).is_some())
        .ok_or_else(|| format!("{} holds a character that no API key has", name.as_str()))
}

fn header_value(text: &str) -> Option<HeaderValue> {
    text.parse().ok().filter(|_| text.is_ascii())
}
