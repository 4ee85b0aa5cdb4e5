//! A store's URL, and keeping its password out of sight.

use crate::tls::Tls;
use percent_encoding::percent_decode_str;
use postgres::Config;
use postgres::config::ChannelBinding;
use std::collections::BTreeMap;
use std::error::Error;

pub type Variables = BTreeMap<String, String>;

pub(crate) struct Address {
    /// The URL without its password.
    pub shown: String,
    pub config: Config,
    pub schema: String,
    pub tls: Tls,
}

/// Whether this is meant as a server's address. One that is misspelt must not become a file's name,
/// with a password in it.
pub fn is_address(place: &str) -> bool {
    let scheme = place.split_once("://").map_or("", |(scheme, _)| scheme);
    !scheme.contains('/') && scheme.to_lowercase().contains("postgres")
}

/// Takes the passwords of these addresses out of an environment, wherever they stand, and gives them.
pub fn hide_passwords(addresses: &[&str], variables: &mut Variables) -> Vec<String> {
    let mut passwords = vec![];
    for address in addresses {
        let url = Url::split(address).ok();
        let shown = url.as_ref().map(Url::shown).unwrap_or_default();
        let parameter = |name| url.as_ref()?.parameter(name);
        let password = parameter("password").or_else(|| variables.get("PGPASSWORD").cloned());
        // Where it is the user's name too, as on a test server, `USER` should stay.
        let password =
            password.filter(|it| !it.is_empty() && Some(it) != parameter("user").as_ref());
        variables.retain(|_, value| Some(&*value) != password.as_ref());
        variables.values_mut().for_each(|value| *value = value.replace(address.trim(), &shown));
        passwords.extend(password);
    }
    passwords
}

/// The parts of a URL, still encoded. No error of its own or of the driver's shows any of them.
struct Url<'a> {
    scheme: &'a str,
    user: Option<&'a str>,
    password: Option<&'a str>,
    /// The hosts and the database.
    place: &'a str,
    parameters: Vec<(&'a str, &'a str)>,
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

impl<'a> Url<'a> {
    fn split(text: &'a str) -> Result<Self, &'static str> {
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
        let (user, password) = login.split_once(':').map_or((login, None), |it| (it.0, Some(it.1)));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let parameters = query.split('&').filter(|it| !it.is_empty()).map(|it| it.split_once('='));
        let parameters = parameters.collect::<Option<_>>().ok_or(ENCODE)?;
        Ok(Self {
            scheme,
            user: Some(user).filter(|it| !it.is_empty()),
            password,
            place,
            parameters,
        })
    }

    /// The last one counts, and the user and the password are parameters too.
    fn parameter(&self, name: &str) -> Option<String> {
        let login = [("user", self.user), ("password", self.password)];
        let login = login.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let mut all = login.chain(self.parameters.iter().copied());
        all.rfind(|(key, _)| decoded(key) == name).map(|(_, value)| decoded(value))
    }

    fn without(&self, names: &[&str]) -> String {
        let kept = self.parameters.iter().filter(|(key, _)| !names.contains(&&*decoded(key)));
        let query = kept.map(|(key, value)| format!("{key}={value}")).collect::<Vec<_>>().join("&");
        let user = self.user.map(|user| format!("{user}@")).unwrap_or_default();
        let mark = if query.is_empty() { "" } else { "?" };
        format!("{}://{user}{}{mark}{query}", self.scheme, self.place)
    }

    fn shown(&self) -> String {
        self.without(&["password"])
    }
}

impl Address {
    pub fn parse(text: &str, variables: &Variables) -> Result<Self, String> {
        let url = Url::split(text)?;
        let setting = |name, variable| {
            let set = url.parameter(name).or_else(|| variables.get(variable).cloned());
            set.filter(|value| !value.is_empty())
        };
        let for_driver = url.without(&["password", "schema", "sslmode", "sslrootcert"]);
        let mut config: Config = for_driver.parse().map_err(|error: postgres::Error| {
            // What follows a bare `&` in a password looks like a parameter.
            let is_safe = url.parameters.iter().all(|(key, _)| decoded(key) != "password");
            let cause = error.source().filter(|_| is_safe).map(ToString::to_string);
            cause.unwrap_or_else(|| "a port or a parameter is wrong or unknown".into())
        })?;
        if config.get_hosts().is_empty() {
            return Err("it names no host, as in `postgres://USER@HOST:PORT/DATABASE`".into());
        }
        setting("user", "PGUSER").map(|user| config.user(&user));
        setting("password", "PGPASSWORD").map(|password| config.password(password));
        match setting("channel_binding", "PGCHANNELBINDING").as_deref() {
            None | Some("prefer") => {}
            Some("disable") => _ = config.channel_binding(ChannelBinding::Disable),
            Some("require") => _ = config.channel_binding(ChannelBinding::Require),
            Some(_) => {
                return Err("PGCHANNELBINDING is not `disable`, `prefer` or `require`".into());
            }
        }
        let (mode, roots) =
            (setting("sslmode", "PGSSLMODE"), setting("sslrootcert", "PGSSLROOTCERT"));
        let tls = Tls::new(mode.as_deref(), roots.as_deref(), variables)?;
        let schema = url.parameter("schema").unwrap_or_else(|| "whip".into());
        let is_plain = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '_');
        if !(1..=63).contains(&schema.len()) || !schema.chars().all(is_plain) {
            return Err("`schema` must be 1 to 63 of the characters a-z, 0-9 and _".into());
        }
        crate::connecting::fill_in(&mut config, |name| url.parameter(name).is_none());
        Ok(Self { shown: url.shown(), config, schema, tls })
    }
}

#[test]
fn a_password_is_read_and_never_shown() {
    let parse = |text: &str| Address::parse(text, &[("PGPASSWORD".into(), "other".into())].into());
    for (text, shown, password) in [
        (" postgres://me:s%40cret@db:6/app\r\n", "postgres://me@db:6/app", "s@cret"),
        (
            "postgresql://db/app?password=s%26cret&schema=a",
            "postgresql://db/app?schema=a",
            "s&cret",
        ),
        (
            "postgres://me@[::1]/app?sslmode=require",
            "postgres://me@[::1]/app?sslmode=require",
            "other",
        ),
    ] {
        let address = parse(text).ok().unwrap();
        assert_eq!(
            (&*address.shown, address.config.get_password()),
            (shown, Some(password.as_bytes()))
        );
    }
    for (text, cause) in [
        ("postgres://me:s@cret@db/app", "%40"),
        ("postgres://me:s/cret@db/app", "%2F"),
        ("postgres://me:secret/app", "port"),
        ("postgres://db/app?password=s&cret", "%26"),
        ("postgres://db/app?password=s&cret=1", "unknown"),
        ("postgres://me:secret@db/app?sslcert=mine", "sslcert"),
        ("postgres://me:secret@/app", "no host"),
        ("postgres://me:secret@db/app?schema=a\"b", "a-z"),
        ("postgres://me:secret@db/app?sslmode=verify", "verify-full"),
        ("jdbc:postgresql://me:secret@db/app", "must begin"),
    ] {
        let refusal = parse(text).err().unwrap();
        assert!(
            is_address(text) && refusal.contains(cause) && !refusal.contains("cret"),
            "{refusal}"
        );
    }
    assert!(!is_address("postgres.sqlite") && !is_address("./postgres://a"));
}
