//! Checks a server's certificate by libpq's rules.
//!
//! rustls checks the chain. By itself it would refuse three things that PostgreSQL's manual has
//! people make: a name given only as the common name, a self-signed certificate that is its own
//! root, and a version 1 certificate.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{
    CertificateDer, CertificateRevocationListDer, ServerName, SignatureVerificationAlgorithm,
    SubjectPublicKeyInfoDer, UnixTime,
};
use rustls::{CertificateError, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_cert::der::asn1::AnyRef;
use x509_cert::der::oid::db::rfc4519::COMMON_NAME;
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, NameConstraints, SubjectAltName};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{Certificate, TbsCertificate, Version};

use crate::model::{Error, Result};

type Verdict<T = ()> = std::result::Result<T, rustls::Error>;

#[derive(Debug)]
pub(super) struct Verifier {
    /// Without it any certificate passes, and the connection is only encrypted.
    trust: Option<Trust>,
    /// The name that the certificate must bear.
    host: Option<String>,
    algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
struct Trust {
    chains: Arc<WebPkiServerVerifier>,
    /// Empty when there is a revocation list, which only `chains` consults.
    direct_roots: Vec<CertificateDer<'static>>,
}

impl Verifier {
    pub fn new(
        roots: Option<Vec<CertificateDer<'static>>>,
        revocations: Vec<CertificateRevocationListDer<'static>>,
        host: Option<&str>,
        provider: &Arc<CryptoProvider>,
    ) -> Result<Self> {
        let trust = |roots: Vec<CertificateDer<'static>>| {
            let mut store = RootCertStore::empty();
            store.add_parsable_certificates(roots.iter().cloned());
            let direct_roots = if revocations.is_empty() { roots } else { Vec::new() };
            WebPkiServerVerifier::builder_with_provider(store.into(), provider.clone())
                .with_crls(revocations)
                .enforce_revocation_expiration()
                .build()
                .map(|chains| Trust { chains, direct_roots })
                .map_err(|cause| Error::refused(format!("cannot use the root certificates: {cause}")))
        };
        Ok(Self {
            trust: roots.map(trust).transpose()?,
            host: host.map(str::to_owned),
            algorithms: provider.signature_verification_algorithms,
        })
    }

    /// Whether `root` is an unconstrained authority in force that signed `leaf`.
    fn issued(&self, root: &TbsCertificate, leaf: &Certificate, now: UnixTime) -> bool {
        let is_authority = root.version == Version::V1
            || matches!(root.get::<BasicConstraints>(), Ok(Some((_, constraints))) if constraints.ca);
        let (Ok(signed), Some(signature)) = (leaf.tbs_certificate.to_der(), leaf.signature.as_bytes()) else {
            return false;
        };
        let algorithms = self.algorithms.all.iter().copied();
        let named =
            algorithms.filter(|known| is_algorithm(&leaf.signature_algorithm, &known.signature_alg_id()));
        root.subject == leaf.tbs_certificate.issuer
            && is_authority
            && matches!(root.get::<NameConstraints>(), Ok(None))
            && check_dates(root, now).is_ok()
            && has_signed(root, named, &signed, signature)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let Some(trust) = &self.trust else { return Ok(ServerCertVerified::assertion()) };
        let parsed = parse(leaf)?;
        let fields = &parsed.tbs_certificate;
        let mut roots = trust.direct_roots.iter();
        if fields.subject == fields.issuer && trust.direct_roots.contains(leaf) {
            check_dates(fields, now)?;
        } else if fields.version == Version::V1 && !trust.direct_roots.is_empty() {
            if !roots
                .any(|root| parse(root).is_ok_and(|root| self.issued(&root.tbs_certificate, &parsed, now)))
            {
                return Err(CertificateError::UnknownIssuer.into());
            }
            check_dates(fields, now)?;
        } else {
            match trust.chains.verify_server_cert(leaf, intermediates, name, ocsp, now) {
                // rustls looks at the name last, once the chain has passed.
                Ok(_)
                | Err(rustls::Error::InvalidCertificate(
                    CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
                )) => {}
                Err(fault) => return Err(fault),
            }
        }
        match &self.host {
            Some(host) if !bears_name(fields, host) => Err(CertificateError::NotValidForName.into()),
            _ => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let algorithms = schemes.flat_map(|(_, algorithms)| algorithms.iter().copied());
        has_signed(&parse(leaf)?.tbs_certificate, algorithms, message, signed.signature())
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature.into())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        rustls::crypto::verify_tls13_signature_with_raw_key(
            message,
            &public_key(leaf)?,
            signed,
            &self.algorithms,
        )
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

pub(super) fn public_key(certificate: &CertificateDer<'_>) -> Verdict<SubjectPublicKeyInfoDer<'static>> {
    Ok(parse(certificate)?.tbs_certificate.subject_public_key_info.to_der().map_err(bad_encoding)?.into())
}

fn parse(certificate: &CertificateDer<'_>) -> Verdict<Certificate> {
    Certificate::from_der(certificate).map_err(bad_encoding)
}

fn bad_encoding(_: x509_cert::der::Error) -> rustls::Error {
    CertificateError::BadEncoding.into()
}

fn check_dates(certificate: &TbsCertificate, now: UnixTime) -> Verdict {
    if now.as_secs() < certificate.validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet.into())
    } else if now.as_secs() > certificate.validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired.into())
    } else {
        Ok(())
    }
}

/// rustls knows an algorithm by the contents of its DER sequence.
fn is_algorithm(identifier: &AlgorithmIdentifierOwned, contents: &[u8]) -> bool {
    identifier.to_der().is_ok_and(|der| AnyRef::from_der(&der).is_ok_and(|any| any.value() == contents))
}

fn has_signed(
    signer: &TbsCertificate,
    algorithms: impl Iterator<Item = &'static dyn SignatureVerificationAlgorithm>,
    message: &[u8],
    signature: &[u8],
) -> bool {
    let key = &signer.subject_public_key_info;
    algorithms.filter(|algorithm| is_algorithm(&key.algorithm, &algorithm.public_key_alg_id())).any(
        |algorithm| {
            algorithm.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
        },
    )
}

/// The common name counts only where there is no alternative name of the host's kind.
fn bears_name(certificate: &TbsCertificate, host: &str) -> bool {
    let address = host.parse().ok().map(|address| match address {
        IpAddr::V4(address) => address.octets().to_vec(),
        IpAddr::V6(address) => address.octets().to_vec(),
    });
    let Ok(alternatives) = certificate.get::<SubjectAltName>() else { return false };
    let mut has_own_kind = false;
    for name in alternatives.iter().flat_map(|(_, names)| &names.0) {
        match name {
            GeneralName::DnsName(name) if name_matches(name.as_bytes(), host) => return true,
            GeneralName::IpAddress(octets) if Some(octets.as_bytes()) == address.as_deref() => return true,
            GeneralName::DnsName(_) => has_own_kind |= address.is_none(),
            GeneralName::IpAddress(_) => has_own_kind |= address.is_some(),
            _ => {}
        }
    }
    let common =
        certificate.subject.0.iter().flat_map(|part| part.0.iter()).find(|part| part.oid == COMMON_NAME);
    !has_own_kind && common.is_some_and(|name| name_matches(name.value.value(), host))
}

/// A leading `*` stands for exactly one label.
fn name_matches(pattern: &[u8], host: &str) -> bool {
    match (pattern.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain), Some((label, rest))) => {
            !label.is_empty() && domain.eq_ignore_ascii_case(rest.as_bytes())
        }
        _ => pattern.eq_ignore_ascii_case(host.as_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use super::name_matches;

    #[test]
    fn a_wildcard_stands_for_one_label() {
        assert!(name_matches(b"*.example.com", "DB.Example.com"));
        for host in ["example.com", "a.db.example.com", ".example.com", "db.example.com.test"] {
            assert!(!name_matches(b"*.example.com", host), "{host}");
        }
    }
}
