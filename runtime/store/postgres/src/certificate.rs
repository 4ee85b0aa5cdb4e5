//! Checking a server's certificate.
//!
//! The recipes in PostgreSQL's manual make certificates that libpq takes and the web's rules do
//! not: of X.509 version 1, or their own root, or with the host only as the common name.

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::{
    CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::server::ParsedCertificate;
use rustls::{
    AlertDescription, CertificateError, DigitallySignedStruct, Error, RootCertStore,
    SignatureScheme,
};
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, KeyUsage, NameConstraints, SubjectAltName};
use x509_cert::{Certificate, Version};

#[derive(Debug)]
pub(crate) struct Trusted {
    certificates: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
}

impl Trusted {
    pub fn new(certificates: Vec<CertificateDer<'static>>) -> Option<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates.iter().cloned());
        (!roots.is_empty()).then_some(Self { certificates, roots })
    }
}

#[derive(Debug)]
pub(crate) struct Verifier {
    /// If there are no trusted roots, any certificate will do.
    pub trusted: Option<Trusted>,
    pub checks_name: bool,
    pub algorithms: WebPkiSupportedAlgorithms,
}

/// A failure of TLS, with what to do about it.
pub(crate) fn explain(error: &Error) -> String {
    use CertificateError::{BadSignature, UnsupportedSignatureAlgorithmContext};
    match error {
        Error::General(cause) => cause.clone(),
        Error::AlertReceived(AlertDescription::HandshakeFailure)
        | Error::InvalidCertificate(BadSignature | UnsupportedSignatureAlgorithmContext { .. }) => {
            format!(
                "TLS failed: {error}; unless the server's certificate is signed with SHA-2 or Ed25519, \
             and its key is RSA of 2048 bits or more, P-256, P-384 or Ed25519, reissue it so"
            )
        }
        _ => format!("TLS failed: {error}"),
    }
}

fn parse(der: &CertificateDer) -> Result<Certificate, Error> {
    Ok(Certificate::from_der(der).map_err(|_| CertificateError::BadEncoding)?)
}

fn encoded(part: &impl Encode) -> Result<Vec<u8>, Error> {
    Ok(part.to_der().map_err(|_| CertificateError::BadEncoding)?)
}

fn key(certificate: &Certificate) -> Result<SubjectPublicKeyInfoDer<'static>, Error> {
    encoded(&certificate.tbs_certificate.subject_public_key_info).map(Into::into)
}

/// The web's rules read every certificate but one of version 1.
fn of_version_1(der: &CertificateDer) -> Option<Certificate> {
    parse(der).ok().filter(|it| it.tbs_certificate.version == Version::V1)
}

fn check_signature(
    signer: &Certificate,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> Result<(), Error> {
    let key = key(signer)?;
    let key =
        webpki::RawPublicKeyEntity::try_from(&key).map_err(|_| CertificateError::BadEncoding)?;
    let is_good = algorithms.iter().any(|it| key.verify_signature(*it, message, signature).is_ok());
    is_good.then_some(()).ok_or(CertificateError::BadSignature.into())
}

/// The web's rules hold only alternative names to an authority's limits, so the rest is not taken.
fn limits_names(authority: &Certificate) -> bool {
    !matches!(authority.tbs_certificate.get::<NameConstraints>(), Ok(None))
}

fn may_sign(authority: &Certificate) -> bool {
    let fields = &authority.tbs_certificate;
    let is_authority = match fields.version {
        Version::V1 => fields.subject == fields.issuer,
        _ => matches!(fields.get(), Ok(Some((_, BasicConstraints { ca: true, .. })))),
    };
    let usage = fields.get::<KeyUsage>();
    is_authority && usage.is_ok_and(|it| it.is_none_or(|(_, usage)| usage.key_cert_sign()))
}

/// The common name counts only where there is no alternative name of the host's kind.
fn has_common_name(certificate: &Certificate, name: &ServerName) -> bool {
    let fields = &certificate.tbs_certificate;
    let is_of_kind = |other: &GeneralName| match name {
        ServerName::DnsName(_) => matches!(other, GeneralName::DnsName(_)),
        _ => matches!(other, GeneralName::IpAddress(_)),
    };
    let others = fields.get::<SubjectAltName>();
    let counts = others.is_ok_and(|it| it.is_none_or(|(_, all)| !all.0.iter().any(is_of_kind)));
    let mut attributes = fields.subject.0.iter().flat_map(|it| it.0.iter());
    let Some(common) = attributes.find(|it| it.oid == COMMON_NAME) else { return false };
    let (common, host) = (common.value.value(), name.to_str());
    let is_same = match (common.strip_prefix(b"*."), host.split_once('.'), name) {
        (Some(domain), Some((_, rest)), ServerName::DnsName(_)) => {
            domain.eq_ignore_ascii_case(rest.as_bytes())
        }
        _ => common.eq_ignore_ascii_case(host.as_bytes()),
    };
    counts && is_same
}

impl Verifier {
    /// It must be in date, and be signed by a trusted certificate itself: no chain is followed.
    fn check_version_1(
        &self,
        own: &Certificate,
        trusted: &Trusted,
        now: UnixTime,
    ) -> Result<(), Error> {
        let fields = &own.tbs_certificate;
        let seconds = |time: x509_cert::time::Time| time.to_unix_duration().as_secs();
        if now.as_secs() < seconds(fields.validity.not_before) {
            return Err(CertificateError::NotValidYet.into());
        } else if now.as_secs() > seconds(fields.validity.not_after) {
            return Err(CertificateError::Expired.into());
        }
        let (signed, signature) = (encoded(fields)?, own.signature.raw_bytes());
        let has_signed = |root: Certificate| {
            root.tbs_certificate.subject == fields.issuer
                && may_sign(&root)
                && !limits_names(&root)
                && check_signature(&root, self.algorithms.all, &signed, signature).is_ok()
        };
        trusted.certificates.iter().flat_map(parse).any(has_signed).then_some(()).ok_or_else(|| {
            Error::General(format!(
                "the server's certificate is of X.509 version 1, and no certificate in \
                 `sslrootcert` signed it; add that of `{}`, or reissue the server's as version 3, \
                 with its host in a subjectAltName",
                fields.issuer
            ))
        })
    }

    fn check_chain(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        trusted: &Trusted,
        now: UnixTime,
    ) -> Result<(), Error> {
        let (parsed, algorithms) = (ParsedCertificate::try_from(own)?, self.algorithms.all);
        match verify_server_cert_signed_by_trust_anchor(
            &parsed,
            &trusted.roots,
            chain,
            now,
            algorithms,
        ) {
            // A self-signed certificate may be its own root. Its dates were checked first.
            Err(error) if error.to_string().contains("CaUsedAsEndEntity") => {
                let is_trusted = trusted.certificates.contains(own);
                let cause = "the server's certificate is an authority's, and is not in \
                    `sslrootcert`; add it, or reissue it with `basicConstraints=CA:FALSE`";
                is_trusted.then_some(()).ok_or(Error::General(cause.into()))
            }
            checked => checked,
        }
    }
}

fn check_name(
    own: &CertificateDer,
    chain: &[CertificateDer],
    trusted: &Trusted,
    name: &ServerName,
) -> Result<(), Error> {
    if ParsedCertificate::try_from(own).and_then(|it| verify_server_name(&it, name)).is_ok() {
        return Ok(());
    }
    let is_unlimited = trusted.roots.roots.iter().all(|root| root.name_constraints.is_none())
        && chain.iter().all(|it| parse(it).is_ok_and(|it| !limits_names(&it)));
    let is_named = is_unlimited && has_common_name(&parse(own)?, name);
    is_named.then_some(()).ok_or_else(|| {
        Error::General(format!(
            "the server's certificate is not for `{}`; use a name that it has, or reissue it with \
             this one in a subjectAltName",
            name.to_str()
        ))
    })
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
        if let Some(trusted) = &self.trusted {
            match of_version_1(own) {
                Some(old) => self.check_version_1(&old, trusted, now)?,
                None => self.check_chain(own, chain, trusted, now)?,
            }
            if self.checks_name {
                check_name(own, chain, trusted, name)?;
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
        let Some(old) = of_version_1(own) else {
            return crypto::verify_tls12_signature(message, own, signed, &self.algorithms);
        };
        let scheme = self.algorithms.mapping.iter().find(|(scheme, _)| *scheme == signed.scheme);
        check_signature(&old, scheme.map_or(&[], |it| it.1), message, signed.signature())
            .map(|()| HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(old) = of_version_1(own) else {
            return crypto::verify_tls13_signature(message, own, signed, &self.algorithms);
        };
        crypto::verify_tls13_signature_with_raw_key(message, &key(&old)?, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
