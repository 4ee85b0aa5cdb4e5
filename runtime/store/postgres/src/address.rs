//! What the settings come to: which servers to try, and how.

use crate::settings::{Settings, Variables};
use crate::tls::Tls;
use crate::url::Url;
use postgres::Config;
use postgres::config::ChannelBinding;
use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

#[derive(Clone)]
pub(crate) struct Address {
    /// The URL without its secrets.
    pub shown: String,
    pub endpoints: Vec<Endpoint>,
    pub is_shuffled: bool,
    pub target: Target,
    /// All that the endpoints have in common.
    pub config: Config,
    pub password_file: Option<PathBuf>,
    pub tls: Tls,
    pub schema: String,
    /// The server's own parameters that variables set, with their values.
    pub preferences: Vec<(&'static str, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Endpoint {
    /// A name, an IP address, or the folder of a socket.
    pub host: String,
    /// The host's address, if it was given, so that the name need not be looked up.
    pub ip: Option<IpAddr>,
    pub port: u16,
}

/// `target_session_attrs`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

const TARGETS: [(&str, Target); 6] = [
    ("any", Target::Any),
    ("read-write", Target::ReadWrite),
    ("read-only", Target::ReadOnly),
    ("primary", Target::Primary),
    ("standby", Target::Standby),
    ("prefer-standby", Target::PreferStandby),
];

const PREFERENCES: [(&str, &str); 3] =
    [("datestyle", "PGDATESTYLE"), ("timezone", "PGTZ"), ("geqo", "PGGEQO")];

impl Address {
    pub fn parse(text: &str, variables: &Variables) -> Result<Self, String> {
        let url = Url::split(text)?;
        let settings = Settings::gather(&url, variables)?;
        let schema = url.parameter("schema").unwrap_or_else(|| "whip".into());
        let is_plain = |letter| matches!(letter, 'a'..='z' | '0'..='9' | '_');
        if !(1..=63).contains(&schema.len()) || !schema.chars().all(is_plain) {
            return Err("`schema` must be 1 to 63 of the characters a-z, 0-9 and _".into());
        }
        let preference = |(name, variable)| {
            let value =
                settings.variable(variable).filter(|it| !it.eq_ignore_ascii_case("default"));
            Some((name, value?.into()))
        };
        let orders = [("disable", false), ("random", true)];
        Ok(Self {
            shown: url.shown(),
            endpoints: endpoints(&settings)?,
            is_shuffled: settings.choice("load_balance_hosts", &orders)?.unwrap_or(false),
            target: settings.choice("target_session_attrs", &TARGETS)?.unwrap_or(Target::Any),
            config: config(&settings)?,
            password_file: settings.file("passfile", ".pgpass"),
            tls: Tls::new(&settings)?,
            schema,
            preferences: PREFERENCES.into_iter().filter_map(preference).collect(),
        })
    }
}

fn endpoints(settings: &Settings) -> Result<Vec<Endpoint>, String> {
    let list = |name| Vec::from_iter(settings.text(name).into_iter().flat_map(|it| it.split(',')));
    let [hosts, ips, ports] = ["host", "hostaddr", "port"].map(list);
    let count = hosts.len().max(ips.len()).max(1);
    if ![0, count].contains(&hosts.len()) || ![0, count].contains(&ips.len()) {
        return Err(settings.fault("hostaddr", "does not have one address for each host"));
    }
    if ![0, 1, count].contains(&ports.len()) {
        return Err(settings.fault("port", "has neither one port nor one for each host"));
    }
    let endpoint = |at: usize| {
        let [host, ip, port] = [hosts.get(at), ips.get(at), ports.get(at).or(ports.first())]
            .map(|item| item.copied().filter(|it| !it.is_empty()));
        // libpq would try a socket in a folder that is chosen when it is built.
        let host = host.or(ip).ok_or(
            "it names no host: write `postgres://USER@HOST:PORT/DATABASE`, or set PGHOST to a \
             host or to the folder of a socket",
        )?;
        if host.starts_with('@') {
            return Err(settings.fault("host", "is an abstract socket, which is not supported"));
        }
        let ip = ip.map(str::parse).transpose();
        let port = port.unwrap_or("5432").trim().parse().ok().filter(|port| *port != 0);
        Ok(Endpoint {
            host: host.into(),
            ip: ip.map_err(|_| settings.fault("hostaddr", "is not an IP address"))?,
            port: port.ok_or_else(|| settings.fault("port", "is not a number from 1 to 65535"))?,
        })
    };
    (0..count).map(endpoint).collect()
}

fn config(settings: &Settings) -> Result<Config, String> {
    let mut config = Config::new();
    settings.text("user").map(|user| config.user(user));
    settings.text("password").map(|password| config.password(password));
    settings.text("dbname").map(|database| config.dbname(database));
    settings.text("options").map(|options| config.options(options));
    let name = settings.text("application_name").or(settings.text("fallback_application_name"));
    config.application_name(name.unwrap_or("whip"));
    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    settings.choice("channel_binding", &bindings)?.map(|binding| config.channel_binding(binding));

    // With these defaults, a server that has vanished is noticed in half a minute.
    let positive = |name, default| -> Result<Option<u32>, String> {
        let number: i32 = settings.number(name)?.unwrap_or(default);
        Ok(number.try_into().ok().filter(|number| *number > 0))
    };
    let seconds = |count: u32| Duration::from_secs(count.into());
    positive("connect_timeout", 10)?.map(|it| config.connect_timeout(seconds(it)));
    positive("tcp_user_timeout", 30_000)?.map(|it| config.tcp_user_timeout(seconds(it) / 1000));
    config.keepalives(settings.number::<i32>("keepalives")? != Some(0));
    positive("keepalives_idle", 10)?.map(|it| config.keepalives_idle(seconds(it)));
    positive("keepalives_interval", 5)?.map(|it| config.keepalives_interval(seconds(it)));
    positive("keepalives_count", 0)?.map(|it| config.keepalives_retries(it));
    Ok(config)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::is_address;

    fn parse(text: &str, variables: &[(&str, &str)]) -> Result<Address, String> {
        Address::parse(text, &variables.iter().map(|it| (it.0.into(), it.1.into())).collect())
    }

    #[test]
    fn a_password_is_read_and_never_shown() {
        let parse = |text| parse(text, &[("PGPASSWORD", "other")]);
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
            ("postgres://db/app?sslpassword=s&cret=1", "unknown"),
            ("postgres://db/app?sslpassword=secret", "`sslpassword` is not supported"),
            ("postgres://me:secret@db/app?sslcrl=mine", "sslcrl"),
            ("postgres://me:secret@/app", "no host"),
            ("postgres://me:secret@db,/app", "no host"),
            ("postgres://me:secret@db/app?host=%40db", "abstract socket"),
            ("postgres://me:secret@db/app?schema=a\"b", "a-z"),
            ("postgres://me:secret@db/app?sslmode=verify", "verify-full"),
            ("jdbc:postgresql://me:secret@db/app", "must begin"),
            ("host=db password=secret", "must begin"),
        ] {
            let refusal = parse(text).err().unwrap();
            assert!(
                is_address(text) && refusal.contains(cause) && !refusal.contains("cret"),
                "{refusal}"
            );
        }
    }

    #[test]
    fn the_default_port_is_for_a_host_that_nothing_gives_one() {
        let places = |text, variables| {
            let endpoints = parse(text, variables).ok().unwrap().endpoints;
            Vec::from_iter(endpoints.iter().map(|it| format!("{} {}", it.host, it.port))).join(",")
        };
        assert_eq!(places("postgres://a", &[]), "a 5432");
        assert_eq!(places("postgres://a", &[("PGPORT", "7")]), "a 7");
        assert_eq!(places("postgres://a?port=", &[("PGPORT", "7")]), "a 5432");
        assert_eq!(places("postgres://[::1]:6,b", &[("PGPORT", "7")]), "::1 6,b 5432");
        assert_eq!(places("postgres://", &[("PGHOST", "a,/b"), ("PGPORT", "7")]), "a 7,/b 7");
    }

    #[test]
    fn timeouts_have_libpq_units_and_zero_turns_one_off() {
        let text = "postgres://a?connect_timeout=0&tcp_user_timeout=1500&keepalives_count=3";
        let config = parse(text, &[("PGCONNECT_TIMEOUT", "4")]).ok().unwrap().config;
        assert_eq!(config.get_connect_timeout(), None);
        assert_eq!(config.get_tcp_user_timeout(), Some(&Duration::from_millis(1500)));
        assert_eq!(config.get_keepalives_retries(), Some(3));
    }
}
