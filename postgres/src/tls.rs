//! `sslmode` and `sslrootcert`, as libpq means them. What cannot be honoured is refused.

use crate::address::Variables;
use postgres::config::SslMode;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio_postgres_rustls::MakeRustlsConnect;

/// libpq's variables that ask for a check which is not made here, with the values that ask for none.
const UNSUPPORTED: [(&str, &[&str]); 7] = [
    ("PGSSLCRL", &[]),
    ("PGSSLCRLDIR", &[]),
    ("PGREQUIREAUTH", &[]),
    ("PGREQUIREPEER", &[]),
    ("PGREQUIRESSL", &["0"]),
    ("PGGSSENCMODE", &["disable", "prefer"]),
    ("PGSSLMINPROTOCOLVERSION", &["TLSv1", "TLSv1.1", "TLSv1.2"]),
];

#[derive(Clone)]
pub(crate) struct Tls {
    pub mode: SslMode,
    pub connector: MakeRustlsConnect,
}

impl Tls {
    pub fn new(
        mode: Option<&str>,
        roots: Option<&str>,
        variables: &Variables,
    ) -> Result<Self, String> {
        for (name, harmless) in UNSUPPORTED {
            if variables.get(name).is_some_and(|it| !it.is_empty() && !harmless.contains(&&**it)) {
                return Err(format!("{name} asks for a check that whip cannot make"));
            }
        }
        let usual = |name| {
            let path = PathBuf::from_iter([variables.get("HOME")?.as_str(), ".postgresql", name]);
            path.try_exists().unwrap_or(true).then_some(path)
        };
        let is_system = roots == Some("system");
        let file = roots.map(PathBuf::from).or_else(|| usual("root.crt"));
        let mode = mode.unwrap_or(if is_system { "verify-full" } else { "prefer" });
        let (ssl_mode, trusted) = match (mode, file) {
            ("verify-full", _) if is_system => (SslMode::Require, Some(system_roots()?)),
            _ if is_system => return Err("`sslrootcert=system` needs `sslmode=verify-full`".into()),
            ("disable", _) => (SslMode::Disable, None),
            ("allow" | "prefer", _) => (SslMode::Prefer, None),
            ("require", None) => (SslMode::Require, None),
            ("require" | "verify-ca" | "verify-full", Some(file)) => {
                (SslMode::Require, Some(read_roots(&file)?))
            }
            ("verify-ca" | "verify-full", None) => {
                return Err(format!(
                    "`sslmode={mode}` needs `sslrootcert=FILE`, `sslrootcert=system` or \
                     ~/.postgresql/root.crt"
                ));
            }
            _ => {
                return Err(
                    "`sslmode` is not disable, prefer, require, verify-ca or verify-full".into()
                );
            }
        };
        if trusted.is_some() && usual("root.crl").is_some() {
            return Err("~/.postgresql/root.crl asks for a check that whip cannot make".into());
        }
        #[expect(
            deprecated,
            reason = "the other provider has post-quantum keys, and a far longer build"
        )]
        let provider = Arc::new(crypto::ring::default_provider());
        let algorithms = provider.signature_verification_algorithms;
        let verifier = Verifier { trusted, checks_name: mode == "verify-full", algorithms };
        let mut config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier))
            .with_no_client_auth();
        config.alpn_protocols = vec![b"postgresql".into()];
        Ok(Self { mode: ssl_mode, connector: MakeRustlsConnect::new(config) })
    }
}

#[derive(Debug)]
struct Trusted {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
}

impl Trusted {
    fn new(certificates: Vec<CertificateDer<'static>>) -> Option<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        (!roots.is_empty()).then_some(Self { certificates, roots })
    }
}

fn system_roots() -> Result<Trusted, &'static str> {
    Trusted::new(rustls_native_certs::load_native_certs().certs)
        .ok_or("the system has no root certificates")
}

fn read_roots(file: &Path) -> Result<Trusted, String> {
    let unreadable =
        |cause| format!("cannot read the root certificates `{}`: {cause}", file.display());
    let pem = std::fs::read(file).map_err(|error| unreadable(error.to_string()))?;
    let pem = whip_runtime::document::text(&pem).map_err(unreadable)?;
    let certificates = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>();
    Trusted::new(certificates.map_err(|error| unreadable(error.to_string()))?)
        .ok_or_else(|| unreadable("it has no certificate in PEM form".into()))
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    trusted: Option<Trusted>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if let Some(Trusted { certificates, roots }) = &self.trusted {
            let (parsed, algorithms) = (ParsedCertificate::try_from(own)?, self.algorithms.all);
            match verify_server_cert_signed_by_trust_anchor(&parsed, roots, chain, now, algorithms)
            {
                // A self-signed certificate may be its own root. Its dates were checked first.
                Err(error)
                    if certificates.contains(own)
                        && error.to_string().contains("CaUsedAsEndEntity") => {}
                checked => checked?,
            }
            if self.checks_name {
                verify_server_name(&parsed, name)?;
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, own, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, own, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
