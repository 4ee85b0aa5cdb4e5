//! A store's URL, and keeping its secrets out of sight.

use crate::settings::{Variables, is_parameter};
use percent_encoding::percent_decode_str;
use std::path::{Path, PathBuf};

const SECRETS: [&str; 5] =
    ["password", "sslpassword", "scram_client_key", "scram_server_key", "oauth_client_secret"];

/// Whether this is meant as a server's address. One that is misspelt, or in libpq's form
/// `host=… password=…`, must not become a file's name, with a password in it.
pub fn is_address(place: &str) -> bool {
    let scheme = place.split_once("://").map_or("", |(scheme, _)| scheme);
    !scheme.contains('/') && scheme.to_lowercase().contains("postgres")
        || place.split_once('=').is_some_and(|(keyword, _)| is_parameter(keyword.trim()))
}

/// Takes the passwords of these addresses out of an environment, wherever they stand.
pub fn hide_passwords(addresses: &[&str], variables: &mut Variables) -> Vec<String> {
    let (usual, mut passwords) = (variables.get("PGPASSWORD").cloned(), vec![]);
    for address in addresses {
        let url = Url::split(address).ok();
        let shown = url.as_ref().map(Url::shown).unwrap_or_default();
        let parameter = |name| url.as_ref()?.parameter(name);
        let password = parameter("password").or_else(|| usual.clone()).filter(|it| !it.is_empty());
        // Where it is the user's name too, as on a test server, `USER` should stay.
        if password != parameter("user") {
            variables.retain(|_, value| Some(&*value) != password.as_ref());
        }
        for value in variables.values_mut() {
            let has_it = |url: &Url| password.is_some() && url.parameter("password") == password;
            *value = match Url::split(value).ok().filter(has_it) {
                Some(other) => other.shown(),
                None => value.replace(address.trim(), &shown),
            };
        }
        passwords.extend(password);
    }
    passwords
}

/// The files from which a connection may take a password or a key.
pub fn credential_files(variables: &Variables) -> impl Iterator<Item = PathBuf> {
    let usual = [
        ("PGPASSFILE", ".pgpass"),
        ("PGSERVICEFILE", ".pg_service.conf"),
        ("PGSSLKEY", ".postgresql/postgresql.key"),
    ];
    usual.into_iter().filter_map(|(variable, usual)| {
        let at_home = || Some(Path::new(variables.get("HOME")?).join(usual));
        variables.get(variable).map(PathBuf::from).or_else(at_home).filter(|file| file.is_file())
    })
}

/// The parts of a URL, still encoded. No error shows any of them.
pub(crate) struct Url<'a> {
    scheme: &'a str,
    user: &'a str,
    password: &'a str,
    /// The hosts and the database.
    place: &'a str,
    query: Vec<(&'a str, &'a str)>,
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

fn host_and_port(text: &str) -> (&str, &str) {
    let bracketed = text.strip_prefix('[').and_then(|rest| rest.split_once(']'));
    match bracketed {
        Some((host, port)) => (host, port.strip_prefix(':').unwrap_or(port)),
        None => text.split_once(':').unwrap_or((text, "")),
    }
}

impl<'a> Url<'a> {
    pub fn split(text: &'a str) -> Result<Self, &'static str> {
        const ENCODE: &str = "in a name or a password, write `@`, `/`, `?` and `&` as `%40`, `%2F`, \
            `%3F` and `%26`; a parameter is `NAME=VALUE`";
        let (scheme, rest) = text.trim().split_once("://").unwrap_or_default();
        if !matches!(scheme, "postgres" | "postgresql") {
            return Err("it must begin with `postgres://` or `postgresql://`");
        }
        let (login, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        if login.contains(['@', '/', '?']) {
            return Err(ENCODE);
        }
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let query = query.split('&').filter(|it| !it.is_empty()).map(|it| it.split_once('='));
        let query = query.collect::<Option<_>>().ok_or(ENCODE)?;
        Ok(Self { scheme, user, password, place, query })
    }

    /// Every part as the parameter that it stands for. Of two with one name, the later counts.
    pub fn parameters(&self) -> Vec<(String, String)> {
        let (hosts, database) = self.place.split_once('/').unwrap_or((self.place, ""));
        let (hosts, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(host_and_port).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        let parts = [
            ("user", self.user),
            ("password", self.password),
            ("host", &hosts),
            ("port", &ports),
            ("dbname", database),
        ];
        let query = self.query.iter().map(|pair| match *pair {
            // Older spellings, which libpq still reads.
            ("ssl", "true") | ("requiressl", "1") => ("sslmode", "require"),
            ("requiressl", "0") => ("sslmode", "prefer"),
            pair => pair,
        });
        let all = parts.into_iter().filter(|(_, value)| !value.is_empty()).chain(query);
        all.map(|(name, value)| (decoded(name), decoded(value))).collect()
    }

    pub fn parameter(&self, name: &str) -> Option<String> {
        self.parameters().into_iter().rfind(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// What follows a bare `&` in such a secret looks like a parameter.
    pub fn has_secret_in_query(&self) -> bool {
        self.query.iter().any(|(key, _)| SECRETS.contains(&&*decoded(key)))
    }

    pub fn shown(&self) -> String {
        let kept = self.query.iter().filter(|(key, _)| !SECRETS.contains(&&*decoded(key)));
        let query = kept.map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join("&");
        let at = if self.user.is_empty() { "" } else { "@" };
        let mark = if query.is_empty() { "" } else { "?" };
        format!("{}://{}{at}{}{mark}{query}", self.scheme, self.user, self.place)
    }
}

#[test]
fn no_variable_keeps_a_password() {
    let store = "postgres://me:s%40cret@db/app?schema=a&sslpassword=s%40cret";
    let rows = [
        ("STORE", store, Some("postgres://me@db/app?schema=a")),
        ("SAME_LOGIN", "postgresql://db/other?password=s%40cret", Some("postgresql://db/other")),
        ("OTHER_LOGIN", "postgres://you:yours@db/app", Some("postgres://you:yours@db/app")),
        ("BARE", "s@cret", None),
        ("USER", "me", Some("me")),
    ];
    let mut variables = rows.map(|(name, value, _)| (name.into(), value.into())).into();
    hide_passwords(&[store], &mut variables);
    for (name, _, left) in rows {
        assert_eq!(variables.get(name).map(String::as_str), left, "{name}");
    }
}

#[test]
fn a_file_is_no_address() {
    for file in ["postgres.sqlite", "./postgres://a", "./host=db", "run=1.sqlite"] {
        assert!(!is_address(file), "{file}");
    }
}
