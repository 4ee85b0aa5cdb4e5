//! The way to an endpoint: its proxy, its TLS and its timeouts.

use super::socket::{CONNECT_WITHIN, KeptAlive};
use super::{Endpoint, proxy};
use crate::environment::Environment;
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    ConnectProxyConnector, Connector, RustlsConnector, SocksConnector,
};
use ureq::{Agent, Proxy, ProxyProtocol};

pub struct Route {
    /// With the variable that names it.
    pub proxy: Option<(&'static str, Proxy)>,
    tls: TlsConfig,
    silence: Duration,
}

impl Route {
    pub fn to(endpoint: &Endpoint, environment: &Environment) -> Result<Self, String> {
        let url = endpoint.base_url.base.to_string().parse().expect("it was checked");
        let proxy = proxy::choose(&url, &environment.variables)?;
        let is_secure = url.scheme_str() == Some("https")
            || proxy.as_ref().is_some_and(|(_, it)| it.protocol() == ProxyProtocol::Https);
        let tls = if is_secure { tls()? } else { TlsConfig::default() };
        let silence = Duration::from_secs(endpoint.request_timeout_seconds.get().into());
        Ok(Self { proxy, tls, silence })
    }

    pub fn agent(self) -> Agent {
        let config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect would take the key and the prompt to a host that no one configured.
            .max_redirects(0)
            .proxy(self.proxy.map(|(_, proxy)| proxy))
            .tls_config(self.tls)
            .user_agent(concat!("whip/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECT_WITHIN))
            // An answer that keeps coming may take as long as the run has.
            .timeout_per_read(Some(self.silence))
            .timeout_per_write(Some(self.silence));
        let connector =
            ().chain(SocksConnector::default())
                .chain(ConnectProxyConnector::default())
                .chain(KeptAlive)
                .chain(RustlsConnector::default());
        Agent::with_parts(config.build(), connector, DefaultResolver::default())
    }
}

/// With the system's roots.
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
