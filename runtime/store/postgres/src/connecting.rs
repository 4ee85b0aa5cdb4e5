//! Trying the servers of an address in turn, as libpq does, until one will do.

use crate::address::{Address, Endpoint, Target};
use crate::error::DriverError;
use crate::password_file;
use crate::session::{Role, Session, Setup};
use crate::tls::Tls;
use postgres::config::SslMode;
use postgres::error::SqlState;
use postgres::{Client, Config};
use std::net::{IpAddr, ToSocketAddrs};
use std::time::Duration;

/// The folders that builds of libpq have as their default, which a password file calls `localhost`.
const USUAL_FOLDERS: [&str; 3] = ["/var/run/postgresql", "/run/postgresql", "/tmp"];

/// With `must_write`, only a server that takes writes will do.
pub(crate) fn connect(address: &Address, must_write: bool) -> Result<(Session, Role), DriverError> {
    let (mut causes, mut second_best) = (vec![], None);
    for endpoint in in_order(address, address.endpoints.iter().collect()) {
        let mut note =
            |cause| causes.push(format!("{} port {}: {cause}", endpoint.host, endpoint.port));
        let ips = endpoint.ips().map_err(|error| note(error.to_string())).unwrap_or_default();
        for ip in in_order(address, ips) {
            match open(address, endpoint, ip) {
                Ok((session, role)) => match why_unsuitable(&role, address.target, must_write) {
                    Some(cause) => note(cause.into()),
                    None if address.target == Target::PreferStandby && !role.is_standby => {
                        second_best.get_or_insert((session, role));
                    }
                    None => return Ok((session, role)),
                },
                Err(DriverError { cause, is_transient: true, .. }) => note(cause),
                Err(DriverError { cause, is_transient: false, .. }) => {
                    note(cause);
                    return Err(DriverError::permanent(causes.join("; ")));
                }
            }
        }
    }
    causes.dedup();
    second_best.ok_or_else(|| DriverError::transient(causes.join("; ")))
}

fn in_order<T>(address: &Address, mut items: Vec<T>) -> Vec<T> {
    if address.is_shuffled {
        items.sort_by_cached_key(|_| uuid::Uuid::new_v4());
    }
    items
}

fn why_unsuitable(role: &Role, target: Target, must_write: bool) -> Option<&'static str> {
    let must_write = must_write || target == Target::ReadWrite;
    match target {
        _ if must_write && role.is_read_only => Some("the server takes no writes"),
        Target::ReadOnly if !role.is_read_only => Some("the server is not read-only"),
        Target::Primary if role.is_standby => Some("the server is a standby"),
        Target::Standby if !role.is_standby => Some("the server is not a standby"),
        _ => None,
    }
}

impl Endpoint {
    /// The host's addresses, where `None` stands for a Unix socket.
    fn ips(&self) -> std::io::Result<Vec<Option<IpAddr>>> {
        if self.ip.is_some() || self.host.starts_with('/') {
            return Ok(vec![self.ip]);
        }
        Ok((&*self.host, self.port).to_socket_addrs()?.map(|it| Some(it.ip())).collect())
    }

    /// The file is read for each connection, so that a password can change under a follower.
    fn password_from_file(&self, address: &Address) -> Result<String, String> {
        let file = address.password_file.as_ref().ok_or("set PGPASSWORD, or write ~/.pgpass")?;
        let user = address.config.get_user().map(String::from).or_else(|| whoami::username().ok());
        let (user, port) = (user.unwrap_or_default(), self.port.to_string());
        let database = address.config.get_dbname().unwrap_or(&user);
        let find = |host| password_file::find(file, [host, &port, database, &user]);
        match USUAL_FOLDERS.contains(&&*self.host) {
            true => find(&self.host).or_else(|_| find("localhost")),
            false => find(&self.host),
        }
    }
}

fn open(
    address: &Address,
    endpoint: &Endpoint,
    ip: Option<IpAddr>,
) -> Result<(Session, Role), DriverError> {
    let mut config = address.config.clone();
    config.host(&endpoint.host).port(endpoint.port);
    let mut tls = address.tls.clone();
    match ip {
        Some(ip) => _ = config.hostaddr(ip).ssl_negotiation(tls.negotiation),
        // A socket never has TLS, whatever `sslmode` says.
        None => tls.modes = (SslMode::Disable, None),
    }
    let filed = config.get_password().is_none().then(|| endpoint.password_from_file(address));
    let advice = filed.and_then(|filed| filed.map(|password| config.password(password)).err());
    let (setup, longest) = (Setup::new(address), config.get_connect_timeout().copied());
    let opened =
        with_timeout(longest.unwrap_or(Duration::MAX), move || setup.open(log_in(config, &tls)?));
    opened.map_err(|error| match advice {
        Some(advice) if error.cause.ends_with("password missing") => {
            DriverError::permanent(format!("the server asks for a password; {advice}"))
        }
        _ => error,
    })
}

fn log_in(mut config: Config, tls: &Tls) -> Result<Client, postgres::Error> {
    let mut connect = |mode| config.ssl_mode(mode).connect(tls.connector.clone());
    connect(tls.modes.0).or_else(|error| match (error.code(), tls.modes.1) {
        // The server's rules may admit this user only with TLS, or only without.
        (Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION), Some(other)) => {
            let is_refusal = |it: &postgres::Error| it.code() == error.code();
            match connect(other) {
                Err(second) if is_refusal(&second) => Err(error),
                second => second,
            }
        }
        _ => Err(error),
    })
}

/// Runs `work` on a thread, since the driver's own timeout covers only the opening of the socket,
/// and not a server that then stays silent.
fn with_timeout<T: Send + 'static>(
    longest: Duration,
    work: impl FnOnce() -> Result<T, DriverError> + Send + 'static,
) -> Result<T, DriverError> {
    let (report, result) = std::sync::mpsc::channel();
    std::thread::Builder::new()
        .spawn(move || report.send(work()).ok())
        .map_err(|error| DriverError::transient(format!("cannot start a thread: {error}")))?;
    let silent =
        |_| DriverError::transient(format!("the server gave no answer in {} s", longest.as_secs()));
    result.recv_timeout(longest).map_err(silent)?
}
