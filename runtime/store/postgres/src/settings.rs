//! libpq's parameters, from the URL, a service and the variables, in that order of precedence.

use crate::service_file;
use crate::url::Url;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

pub type Variables = BTreeMap<String, String>;

enum Support {
    Honoured,
    /// These values ask for what is done anyway, and any other is refused.
    Only(&'static [&'static str]),
}
use Support::{Honoured, Only};

const REFUSED: Support = Only(&[]);

/// Every parameter of libpq 18, each with its environment variable.
const PARAMETERS: [(&str, Option<&str>, Support); 50] = [
    ("application_name", Some("PGAPPNAME"), Honoured),
    ("channel_binding", Some("PGCHANNELBINDING"), Honoured),
    ("client_encoding", Some("PGCLIENTENCODING"), Only(&["UTF8", "UTF-8", "UNICODE", "auto"])),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT"), Honoured),
    ("dbname", Some("PGDATABASE"), Honoured),
    ("fallback_application_name", None, Honoured),
    ("gssdelegation", Some("PGGSSDELEGATION"), Only(&["0"])),
    ("gssencmode", Some("PGGSSENCMODE"), Only(&["disable", "prefer"])),
    ("gsslib", Some("PGGSSLIB"), REFUSED),
    ("host", Some("PGHOST"), Honoured),
    ("hostaddr", Some("PGHOSTADDR"), Honoured),
    ("keepalives", None, Honoured),
    ("keepalives_count", None, Honoured),
    ("keepalives_idle", None, Honoured),
    ("keepalives_interval", None, Honoured),
    ("krbsrvname", Some("PGKRBSRVNAME"), Only(&["postgres"])),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS"), Honoured),
    ("max_protocol_version", Some("PGMAXPROTOCOLVERSION"), Only(&["3.0", "3.2", "latest"])),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION"), Only(&["3.0"])),
    ("oauth_client_id", None, REFUSED),
    ("oauth_client_secret", None, REFUSED),
    ("oauth_issuer", None, REFUSED),
    ("oauth_scope", None, REFUSED),
    ("options", Some("PGOPTIONS"), Honoured),
    ("passfile", Some("PGPASSFILE"), Honoured),
    ("password", Some("PGPASSWORD"), Honoured),
    ("port", Some("PGPORT"), Honoured),
    ("replication", None, Only(&["0", "false", "off", "no"])),
    ("require_auth", Some("PGREQUIREAUTH"), REFUSED),
    ("requirepeer", Some("PGREQUIREPEER"), REFUSED),
    ("scram_client_key", None, REFUSED),
    ("scram_server_key", None, REFUSED),
    ("service", Some("PGSERVICE"), Honoured),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION"), Honoured),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION"), Honoured),
    ("sslcert", Some("PGSSLCERT"), Honoured),
    ("sslcertmode", Some("PGSSLCERTMODE"), Only(&["allow", "disable"])),
    ("sslcompression", Some("PGSSLCOMPRESSION"), Only(&["0"])),
    ("sslcrl", Some("PGSSLCRL"), REFUSED),
    ("sslcrldir", Some("PGSSLCRLDIR"), REFUSED),
    ("sslkey", Some("PGSSLKEY"), Honoured),
    ("sslkeylogfile", None, REFUSED),
    ("sslmode", Some("PGSSLMODE"), Honoured),
    ("sslnegotiation", Some("PGSSLNEGOTIATION"), Honoured),
    ("sslpassword", None, REFUSED),
    ("sslrootcert", Some("PGSSLROOTCERT"), Honoured),
    ("sslsni", Some("PGSSLSNI"), Honoured),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS"), Honoured),
    ("tcp_user_timeout", None, Honoured),
    ("user", Some("PGUSER"), Honoured),
];

pub(crate) fn is_parameter(name: &str) -> bool {
    PARAMETERS.iter().any(|(known, ..)| *known == name)
}

struct Setting {
    value: String,
    /// How an error names it. None shows the value, which may be a piece of a mistyped password.
    origin: String,
}

pub(crate) struct Settings<'a> {
    given: BTreeMap<String, Setting>,
    variables: &'a Variables,
}

impl<'a> Settings<'a> {
    pub fn gather(url: &Url, variables: &'a Variables) -> Result<Self, String> {
        let mut settings = Self { given: BTreeMap::new(), variables };
        for (name, value) in url.parameters().into_iter().rev() {
            if name != "schema" && !is_parameter(&name) {
                return Err(match url.has_secret_in_query() {
                    true => "a parameter is unknown; in a password, write `&` as `%26`".into(),
                    false => format!("the parameter `{name}` is unknown"),
                });
            }
            settings.fill_in(&name, &value, format!("`{name}`"));
        }
        let service = settings.given.get("service").map(|it| &*it.value);
        let service = service.or(settings.variable("PGSERVICE")).unwrap_or_default().to_owned();
        if !service.is_empty() {
            for (name, value) in service_file::read(&service, &settings)? {
                settings.fill_in(&name, &value, format!("`{name}` of the service `{service}`"));
            }
        }
        for (name, variable, _) in PARAMETERS {
            let Some(variable) = variable else { continue };
            if let Some(value) = settings.variable(variable) {
                settings.fill_in(name, value, variable.into());
            }
        }
        if settings.variable("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
            settings.fill_in("sslmode", "require", "PGREQUIRESSL".into());
        }
        settings.refuse_unsupported().map(|()| settings)
    }

    fn fill_in(&mut self, name: &str, value: &str, origin: String) {
        self.given.entry(name.into()).or_insert(Setting { value: value.into(), origin });
    }

    fn refuse_unsupported(&self) -> Result<(), String> {
        for (name, _, support) in PARAMETERS {
            if let (Only(values), Some(value)) = (support, self.text(name))
                && !values.iter().any(|it| it.eq_ignore_ascii_case(value))
            {
                let but = if values.is_empty() { "" } else { ", except as " };
                return Err(self.fault(name, &format!("is not supported{but}{}", either(values))));
            }
        }
        Ok(())
    }

    /// An error that names a parameter as it was given.
    pub fn fault(&self, name: &str, fault: &str) -> String {
        format!("{} {fault}", self.given.get(name).map_or(name, |setting| &setting.origin))
    }

    pub fn variable(&self, name: &str) -> Option<&'a str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// An empty one in the URL hides its variable, and so asks for the default.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.given.get(name).map(|setting| &*setting.value).filter(|value| !value.is_empty())
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>, String> {
        let parsed = self.text(name).map(|text| text.trim().parse());
        parsed.transpose().map_err(|_| self.fault(name, "is not a whole number within its range"))
    }

    /// An empty one is refused: `sslmode=$UNSET` must not be the weak default.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>, String> {
        let Some(Setting { value, .. }) = self.given.get(name) else { return Ok(None) };
        let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value));
        let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
        let (_, chosen) = found.ok_or(self.fault(name, &format!("is not {}", either(&words))))?;
        Ok(Some(*chosen))
    }

    /// A file under the home folder, unless it is known not to be there.
    pub fn at_home(&self, path: &str) -> Option<PathBuf> {
        let path = PathBuf::from_iter([self.variable("HOME")?, path]);
        path.try_exists().unwrap_or(true).then_some(path)
    }

    /// The file that a parameter names, or else the usual one under the home folder.
    pub fn file(&self, name: &str, usual: &str) -> Option<PathBuf> {
        self.text(name).map(PathBuf::from).or_else(|| self.at_home(usual))
    }
}

fn either(words: &[&str]) -> String {
    match words {
        [] | [_] => words.concat(),
        [most @ .., last] => format!("{} or {last}", most.join(", ")),
    }
}
