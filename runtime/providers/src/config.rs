//! The configuration file. It names credentials, and never holds or repeats one.

use crate::programs::Programs;
use crate::{owned, package};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub(crate) programs: Programs,
    /// More folders that hold `NAME/SKILL.md`, from the file's own folder.
    pub(crate) skill_folders: Vec<PathBuf>,
    pub(crate) endpoints: BTreeMap<EndpointName, owned::Endpoint>,
    /// By the package's name.
    pub(crate) packages: BTreeMap<String, package::Settings>,
    pub exec: Exec,
}

/// The table `[exec]`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Exec {
    /// The allow-list, unless the variable gives one.
    pub allow: Vec<String>,
    /// The credentials that shell commands do inherit.
    pub pass_env: Vec<SecretName>,
}

impl Config {
    pub fn read(text: &str) -> Result<Self, String> {
        toml::from_str(text).map_err(|error: toml::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = before.split(|byte| *byte == b'\n').count();
            format!("line {line}: {}", without_value(error.message()))
        })
    }
}

/// The value that is in the wrong place may be a credential.
fn without_value(message: &str) -> String {
    match message.rsplit_once(", expected ") {
        Some((found, expected))
            if found.contains(['`', '"']) && !found.starts_with("unknown field") =>
        {
            format!("expected {expected}")
        }
        _ => message.into(),
    }
}

/// A handle that no other kind of provider has.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct EndpointName(pub String);

impl TryFrom<String> for EndpointName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match &*name {
            "codex" | "claude" | "pi" | "command" | "fixture" | "native-fixture" | "package" => {
                Err(format!("`{name}` is another provider's name, so no endpoint can have it"))
            }
            _ => Ok(Self(name)),
        }
    }
}

/// The name of an environment variable that holds a credential.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct SecretName(String);

impl TryFrom<String> for SecretName {
    type Error = &'static str;

    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_part = |it: char| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_';
        match name.starts_with(|it: char| !it.is_ascii_digit()) && name.chars().all(is_part) {
            true => Ok(Self(name)),
            false => {
                Err("give the name of an environment variable, in capitals, and not its value")
            }
        }
    }
}

impl SecretName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Where a server's API begins. It has no slash at its end, and no place for a credential.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct BaseUrl(String);

impl TryFrom<String> for BaseUrl {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        if url.contains(['@', '?', '#']) {
            return Err("a base URL has no user, password or query; use `api_key_env`");
        }
        let parsed = url.parse::<ureq::http::Uri>().ok().filter(|it| it.host().is_some());
        match parsed.as_ref().and_then(|it| it.scheme_str()) {
            Some("http" | "https") => Ok(Self(url.trim_end_matches('/').into())),
            _ => Err("expected a URL that begins with http:// or https://"),
        }
    }
}

impl fmt::Display for BaseUrl {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// A model endpoint's [`BaseUrl`], and the query that each request has.
#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct EndpointUrl {
    pub base: BaseUrl,
    /// Empty, or with its `?`.
    query: String,
}

impl TryFrom<String> for EndpointUrl {
    type Error = &'static str;

    fn try_from(url: String) -> Result<Self, Self::Error> {
        let (base, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        if base.contains('@')
            || query.split(['?', '&']).any(|pair| {
                names_credential(&pair.split('=').next().unwrap_or_default().to_lowercase())
            })
        {
            return Err("a base URL holds no credential; use `api_key_env`, or `headers`");
        }
        if url.contains('#') || url.parse::<ureq::http::Uri>().is_err() {
            return Err(
                "expected a URL that begins with http:// or https://, with no `#` or blank",
            );
        }
        Ok(Self { base: base.to_string().try_into()?, query: query.into() })
    }
}

impl EndpointUrl {
    pub fn with_path(&self, path: &str) -> String {
        format!("{}{path}{}", self.base, self.query)
    }

    /// For a path that is outside the server's `/v1`.
    pub fn beside_api(&self, path: &str) -> String {
        format!("{}{path}{}", self.base.0.strip_suffix("/v1").unwrap_or(&self.base.0), self.query)
    }
}

/// Whether a header or a parameter of this name, in lower case, is one that holds a credential.
pub(crate) fn names_credential(name: &str) -> bool {
    let endings = ["authorization", "apikey", "api-key", "api_key", "token", "secret", "password"];
    name == "key" || name == "cookie" || endings.iter().any(|ending| name.ends_with(ending))
}
