//! Making one connection, and telling what the driver's errors mean.

use crate::address::Address;
use postgres::config::SslMode;
use postgres::error::{Severity, SqlState};
use postgres::{Client, Config, SimpleQueryMessage};
use std::error::Error;
use std::io::ErrorKind;
use std::time::Duration;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Whatever the server's defaults are:
/// - a claim is on the disk before its command starts;
/// - a statement that waited for a row sees it as it then is;
/// - a suspended process keeps no lock for long;
/// - each statement is planned once, as the look-up in an index that it is.
const SETTINGS: &str = "
    SELECT set_config('synchronous_commit', 'on', false)
        WHERE current_setting('synchronous_commit') = 'off';
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '30s';
    SET lock_timeout = '60s';
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET jit = off;
    SHOW server_encoding";

pub(crate) struct Trouble {
    pub cause: String,
    /// Whether a new connection may fare better.
    pub may_pass: bool,
}

impl From<postgres::Error> for Trouble {
    fn from(error: postgres::Error) -> Self {
        if let Some(said) = error.as_db_error() {
            let code = said.code().code();
            // A bad login, a missing database and the like are fatal too, and do not pass.
            let is_ended =
                matches!(said.parsed_severity(), Some(Severity::Fatal | Severity::Panic))
                    && !["22", "28", "3D", "42"].contains(&&code[..2]);
            let may_pass = is_ended || *said.code() == SqlState::T_R_DEADLOCK_DETECTED;
            return Self { cause: format!("the server says: {}", said.message()), may_pass };
        }
        let io = error.source().and_then(|source| source.downcast_ref::<std::io::Error>());
        // rustls reports a bad certificate as invalid data.
        let is_cut = io.is_some_and(|io| io.kind() != ErrorKind::InvalidData);
        let cause = error.source().map_or(error.to_string(), |source| format!("{error}: {source}"));
        Self { cause, may_pass: is_cut || error.is_closed() }
    }
}

/// Our defaults, with which a server that has vanished is noticed in half a minute.
pub(crate) fn fill_in(config: &mut Config, is_unset: impl Fn(&str) -> bool) {
    let seconds = Duration::from_secs;
    is_unset("application_name").then(|| config.application_name("whip"));
    is_unset("connect_timeout").then(|| config.connect_timeout(CONNECT_TIMEOUT));
    is_unset("tcp_user_timeout").then(|| config.tcp_user_timeout(seconds(30)));
    is_unset("keepalives_idle").then(|| config.keepalives_idle(seconds(10)));
    is_unset("keepalives_interval").then(|| config.keepalives_interval(seconds(5)));
}

pub(crate) fn connect(address: &Address) -> Result<Client, Trouble> {
    let mut client = log_in(address)?;
    let settings = format!("SET search_path = \"{}\"; {SETTINGS}", address.schema);
    let answers = client.simple_query(&settings)?;
    let encoding = answers.iter().rev().find_map(|answer| match answer {
        SimpleQueryMessage::Row(row) => row.get(0),
        _ => None,
    });
    match encoding.unwrap_or_default() {
        "UTF8" => Ok(client),
        other => {
            let advice = "make one with `CREATE DATABASE … ENCODING 'UTF8' TEMPLATE template0`";
            let cause = format!("the database's encoding is {other}, not UTF8; {advice}");
            Err(Trouble { cause, may_pass: false })
        }
    }
}

/// On a thread, since the driver's timeout ends once the socket is open, answer or no answer.
fn log_in(address: &Address) -> Result<Client, Trouble> {
    let (mut config, tls) = (address.config.clone(), address.tls.clone());
    let hosts = config.get_hosts().len() as u32;
    let longest = config.get_connect_timeout().map_or(Duration::MAX, |it| it.saturating_mul(hosts));
    let (report, result) = std::sync::mpsc::channel();
    let attempt = move || {
        let mut connect = |mode| config.ssl_mode(mode).connect(tls.connector.clone());
        let connected = connect(tls.mode).or_else(|error| match error.code() {
            // The server's rules may admit this user only without TLS.
            Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION) if tls.mode == SslMode::Prefer => {
                connect(SslMode::Disable).map_err(|_| error)
            }
            _ => Err(error),
        });
        report.send(connected).ok();
    };
    let passing = |cause| Trouble { cause, may_pass: true };
    std::thread::Builder::new()
        .spawn(attempt)
        .map_err(|error| passing(format!("cannot start a thread: {error}")))?;
    let silent = |_| passing(format!("the server gave no answer in {} s", longest.as_secs()));
    Ok(result.recv_timeout(longest).map_err(silent)??)
}
