//! The way to an endpoint: its proxy, its TLS and its timeouts.

use super::Endpoint;
use super::socket::{CONNECT_TIMEOUT, KeepAliveConnector};
use crate::environment::Environment;
use ipnet::IpNet;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    ConnectProxyConnector, Connector, RustlsConnector, SocksConnector,
};
use ureq::{Agent, Proxy, ProxyProtocol};

pub struct Route {
    /// The proxy, with the name of the environment variable that chose it.
    pub proxy: Option<(&'static str, Proxy)>,
    tls: TlsConfig,
    idle_timeout: Duration,
}

impl Route {
    pub fn to(endpoint: &Endpoint, environment: &Environment) -> Result<Self, String> {
        let url = endpoint.base_url.base.to_string().parse().expect("it was checked");
        let proxy = choose_proxy(&url, &environment.variables)?;
        let is_secure = url.scheme_str() == Some("https")
            || proxy.as_ref().is_some_and(|(_, it)| it.protocol() == ProxyProtocol::Https);
        let tls = if is_secure { tls()? } else { TlsConfig::default() };
        let idle_timeout = Duration::from_secs(endpoint.request_timeout_seconds.get().into());
        Ok(Self { proxy, tls, idle_timeout })
    }

    pub fn agent(self) -> Agent {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would take the key and the prompt to a host that no one configured.
            .max_redirects(0)
            .proxy(self.proxy.map(|(_, proxy)| proxy))
            .tls_config(self.tls)
            .user_agent(concat!("whip/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            // An answer that keeps coming may take as long as the run has.
            .timeout_per_read(Some(self.idle_timeout))
            .timeout_per_write(Some(self.idle_timeout));
        let connector =
            ().chain(SocksConnector::default())
                .chain(ConnectProxyConnector::default())
                .chain(KeepAliveConnector)
                .chain(RustlsConnector::default());
        Agent::with_parts(config.build(), connector, DefaultResolver::default())
    }
}

/// TLS settings that trust the system's root certificates.
fn tls() -> Result<TlsConfig, String> {
    static ROOTS: LazyLock<Arc<Vec<Certificate>>> = LazyLock::new(|| {
        let found = rustls_native_certs::load_native_certs().certs;
        Arc::new(found.iter().map(|der| Certificate::from_der(der).to_owned()).collect())
    });
    if ROOTS.is_empty() {
        return Err("there are no root certificates; install some, or set SSL_CERT_FILE".into());
    }
    #[expect(
        deprecated,
        reason = "the other provider has post-quantum keys, and a far longer build"
    )]
    let provider = rustls::crypto::ring::default_provider();
    // It fails only if one is installed already.
    provider.install_default().ok();
    Ok(TlsConfig::builder().root_certs(RootCerts::Specific(ROOTS.clone())).build())
}

/// The proxy for a URL, and the variable that names it. The variables mean what they do to curl.
fn choose_proxy(
    url: &Uri,
    variables: &BTreeMap<String, String>,
) -> Result<Option<(&'static str, Proxy)>, String> {
    let first_set = |names: &[&'static str]| {
        let set = |name: &&'static str| Some((*name, variables.get(*name)?.trim()));
        names.iter().filter_map(set).find(|(_, value)| !value.is_empty())
    };
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase();
    let host = host.trim_end_matches('.');
    let is_local = host.rsplit('.').next() == Some("localhost")
        || host.parse().is_ok_and(|it: IpAddr| it.is_loopback() || it.is_unspecified());
    let names: &[_] = match url.scheme_str() {
        Some("https") => &["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"],
        // Unlike curl, we send no plain HTTP for a local address through a proxy, which would read
        // prompts that were meant to stay on this machine.
        _ if is_local => &[],
        _ => &["http_proxy", "all_proxy", "ALL_PROXY"],
    };
    if first_set(&["no_proxy", "NO_PROXY"]).is_some_and(|(_, list)| exempts(list, host)) {
        return Ok(None);
    }
    let Some((name, value)) = first_set(names) else { return Ok(None) };
    // The error does not show the variable's value, which may hold a password.
    let unusable = || format!("{name} is not the URL of an HTTP, HTTPS or SOCKS proxy");
    Ok(Some((name, proxy(value).ok_or_else(unusable)?)))
}

fn exempts(list: &str, host: &str) -> bool {
    let covers = |entry: &str| match host.parse::<IpAddr>() {
        Ok(address) => {
            entry.parse() == Ok(address)
                || entry.parse().is_ok_and(|it: IpNet| it.contains(&address))
        }
        Err(_) => {
            let domain = entry.trim_matches('.').to_lowercase();
            host.strip_suffix(&domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        }
    };
    list == "*" || list.split([',', ' ', '\t']).any(covers)
}

fn proxy(url: &str) -> Option<Proxy> {
    let proxy = Proxy::new(url).ok()?;
    let authority = proxy.uri().authority()?;
    if authority.port().is_none() && !authority.as_str().ends_with(authority.host()) {
        return None;
    }
    match (proxy.protocol(), authority.port()) {
        (ProxyProtocol::Http, None) => Proxy::new(&format!("http://{authority}:1080")).ok(),
        _ => Some(proxy),
    }
}

#[test]
fn the_variables_are_read_as_curl_reads_them() {
    let (secure, plain) = ("https://api.models.test/v1", "http://api.models.test");
    for (url, set, expected) in [
        (secure, "HTTPS_PROXY=a:1;all_proxy=socks5h://b:2", "HTTP a:1"),
        (secure, "HTTPS_PROXY=a:1;https_proxy=http://u:p@b:2/", "HTTP b:2"),
        (secure, "https_proxy=;ALL_PROXY=socks5h://b", "SOCKS5h b:1080"),
        (secure, "https_proxy=a", "HTTP a:1080"),
        (secure, "https_proxy=https://a", "HTTPS a:443"),
        (secure, "http_proxy=a:1;HTTP_PROXY=a:1", "direct"),
        (secure, "https_proxy=ftp://a;all_proxy=b:2", "refused"),
        (secure, "https_proxy=a:99999", "refused"),
        (secure, "https_proxy=a:1;no_proxy=other, Models.test", "direct"),
        (secure, "https_proxy=a:1;NO_PROXY=.models.test.", "direct"),
        (secure, "https_proxy=a:1;no_proxy=*", "direct"),
        (secure, "https_proxy=a:1;no_proxy=dels.test,api,*.test,;NO_PROXY=*", "HTTP a:1"),
        ("https://10.1.2.3", "https_proxy=a:1;no_proxy=10.0.0.0/8", "direct"),
        ("https://10.1.2.3", "https_proxy=a:1;no_proxy=2.3,10.0.0.0/16", "HTTP a:1"),
        ("https://[::1]:8", "https_proxy=a:1;no_proxy=::1", "direct"),
        ("https://localhost", "https_proxy=a:1", "HTTP a:1"),
        (plain, "http_proxy=a:1;all_proxy=b:2", "HTTP a:1"),
        (plain, "HTTP_PROXY=a:1;https_proxy=a:1", "direct"),
        ("http://localhost:8", "http_proxy=a:1", "direct"),
        ("http://0.0.0.0:8", "http_proxy=a:1", "direct"),
        ("http://[::1]:8", "all_proxy=a:1", "direct"),
    ] {
        let pairs = set.split(';').filter_map(|pair| pair.split_once('='));
        let variables = pairs.map(|(name, value)| (name.into(), value.into())).collect();
        let chosen = match choose_proxy(&url.parse().unwrap(), &variables) {
            Ok(Some((_, it))) => format!("{} {}:{}", it.protocol(), it.host(), it.port()),
            Ok(None) => "direct".into(),
            Err(_) => "refused".into(),
        };
        assert_eq!(chosen, expected, "{url} with {set}");
    }
}
