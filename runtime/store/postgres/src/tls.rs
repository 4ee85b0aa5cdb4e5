//! `sslmode` and the other parameters of TLS, as libpq means them.

use crate::certificate::{Trusted, Verifier};
use crate::settings::Settings;
use postgres::config::{SslMode, SslNegotiation};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::Arc;
use tokio_postgres_rustls::MakeRustlsConnect;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

const MODES: [(&str, Mode); 6] = [
    ("disable", Mode::Disable),
    ("allow", Mode::Allow),
    ("prefer", Mode::Prefer),
    ("require", Mode::Require),
    ("verify-ca", Mode::VerifyCa),
    ("verify-full", Mode::VerifyFull),
];

#[derive(Clone)]
pub(crate) struct Tls {
    /// The mode to try first, and another for when the server's rules refuse that one.
    pub modes: (SslMode, Option<SslMode>),
    pub negotiation: SslNegotiation,
    pub connector: MakeRustlsConnect,
}

impl Tls {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let is_system = settings.text("sslrootcert") == Some("system");
        let usual = if is_system { Mode::VerifyFull } else { Mode::Prefer };
        let mode = settings.choice("sslmode", &MODES)?.unwrap_or(usual);
        let ways = [("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)];
        let negotiation = settings.choice("sslnegotiation", &ways)?.unwrap_or_default();
        if negotiation == SslNegotiation::Direct && mode < Mode::Require {
            return Err(
                settings.fault("sslnegotiation", "is direct, which needs `sslmode=require`")
            );
        }
        #[expect(
            deprecated,
            reason = "the other provider has post-quantum keys, and a far longer build"
        )]
        let provider = Arc::new(crypto::ring::default_provider());
        let verifier = Verifier {
            trusted: trusted(settings, mode, is_system)?,
            checks_name: mode == Mode::VerifyFull,
            algorithms: provider.signature_verification_algorithms,
        };
        let mut config = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&versions(settings)?)
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        let sends = settings.choice("sslcertmode", &[("allow", true), ("disable", false)])?;
        if mode != Mode::Disable
            && sends.unwrap_or(true)
            && let Some(identity) = identity(settings, &provider)?
        {
            config.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(identity));
        }
        config.alpn_protocols = vec![b"postgresql".into()];
        config.enable_sni =
            settings.choice("sslsni", &[("0", false), ("1", true)])?.unwrap_or(true);
        let modes = match mode {
            Mode::Disable => (SslMode::Disable, None),
            Mode::Allow => (SslMode::Disable, Some(SslMode::Prefer)),
            Mode::Prefer => (SslMode::Prefer, Some(SslMode::Disable)),
            _ => (SslMode::Require, None),
        };
        Ok(Self { modes, negotiation, connector: MakeRustlsConnect::new(config) })
    }
}

fn versions(settings: &Settings) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
    let least = settings.choice("ssl_min_protocol_version", &minors)?.unwrap_or(2);
    let most = settings.choice("ssl_max_protocol_version", &minors[2..])?.unwrap_or(3);
    if most < least {
        return Err(settings.fault("ssl_max_protocol_version", "is below the least version"));
    }
    let allowed =
        [(2, &TLS12), (3, &TLS13)].into_iter().filter(|it| (least..=most).contains(&it.0));
    Ok(allowed.map(|(_, version)| version).collect())
}

/// The trusted roots, or `None` if any certificate will do.
fn trusted(settings: &Settings, mode: Mode, is_system: bool) -> Result<Option<Trusted>, String> {
    let certificates = match (mode, settings.file("sslrootcert", ".postgresql/root.crt")) {
        (Mode::VerifyFull, _) if is_system => rustls_native_certs::load_native_certs().certs,
        _ if is_system => return Err("`sslrootcert=system` needs `sslmode=verify-full`".into()),
        (Mode::Disable | Mode::Allow | Mode::Prefer, _) | (Mode::Require, None) => return Ok(None),
        (_, Some(file)) => read("the root certificates", &file, certificates)?,
        (_, None) => {
            let needs = "needs `sslrootcert=FILE`, `sslrootcert=system` or ~/.postgresql/root.crt";
            return Err(settings.fault("sslmode", needs));
        }
    };
    if settings.at_home(".postgresql/root.crl").is_some() {
        return Err("~/.postgresql/root.crl asks for a check that whip cannot make".into());
    }
    let none = || settings.fault("sslrootcert", "has no root certificate that can be used");
    Trusted::new(certificates).map(Some).ok_or_else(none)
}

/// The client's own certificate. As in libpq, a file that is not there means none.
fn identity(
    settings: &Settings,
    provider: &CryptoProvider,
) -> Result<Option<CertifiedKey>, String> {
    let file = settings.file("sslcert", ".postgresql/postgresql.crt");
    let Some(file) = file.filter(|file| file.exists()) else { return Ok(None) };
    let chain = read("the certificate", &file, certificates)?;
    let file = settings.file("sslkey", ".postgresql/postgresql.key").ok_or(
        "the client's certificate needs `sslkey=FILE` or ~/.postgresql/postgresql.key, or else \
         `sslcertmode=disable`",
    )?;
    let key = read("the key", &file, |pem| {
        // A key that root owns may be shared with a group.
        let is_open =
            |it: std::fs::Metadata| it.mode() & if it.uid() == 0 { 0o037 } else { 0o077 } != 0;
        if file.metadata().is_ok_and(is_open) {
            return Err("others may use it; give it the mode 0600".into());
        }
        let key = PrivateKeyDer::from_pem_slice(pem)
            .map_err(|_| "it has no unencrypted key in PEM form")?;
        provider.key_provider.load_private_key(key).map_err(|error| error.to_string())
    })?;
    Ok(Some(CertifiedKey::new(chain, key)))
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
    let all = Some(all.map_err(|error| error.to_string())?).filter(|all| !all.is_empty());
    all.ok_or("it has no certificate in PEM form".into())
}

fn read<T>(
    what: &str,
    file: &Path,
    parse: impl FnOnce(&[u8]) -> Result<T, String>,
) -> Result<T, String> {
    let bytes = std::fs::read(file).map_err(|error| error.to_string());
    let parsed = bytes.and_then(|bytes| parse(whip_core::document::text(&bytes)?.as_bytes()));
    parsed.map_err(|cause| format!("cannot read {what} `{}`: {cause}", file.display()))
}
