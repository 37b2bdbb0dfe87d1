//! libpq's TLS settings, as a rustls configuration.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::version::{TLS12, TLS13};
use rustls::{ClientConfig, SupportedProtocolVersion};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::certificate::{Verifier, public_key};
use super::keywords::Keywords;
use crate::model::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Clone)]
pub(super) struct TlsSettings {
    pub mode: SslMode,
    /// Whether the handshake starts at once, without asking the server first.
    pub direct: bool,
    roots: Roots,
    revocations: Option<PathBuf>,
    certificate: Option<PathBuf>,
    key: Option<PathBuf>,
    sends_name: bool,
    versions: Vec<&'static SupportedProtocolVersion>,
}

#[derive(Clone)]
enum Roots {
    System,
    File(Option<PathBuf>),
}

impl TlsSettings {
    pub fn new(keywords: &Keywords) -> Result<Self> {
        let modes = [
            ("disable", SslMode::Disable),
            ("allow", SslMode::Allow),
            ("prefer", SslMode::Prefer),
            ("require", SslMode::Require),
            ("verify-ca", SslMode::VerifyCa),
            ("verify-full", SslMode::VerifyFull),
        ];
        let system = keywords.get("sslrootcert") == Some("system");
        let default = if system { SslMode::VerifyFull } else { SslMode::Prefer };
        let mode = keywords.choice("sslmode", &modes)?.unwrap_or(default);
        if system && mode != SslMode::VerifyFull {
            return Err(Error::refused("sslrootcert=system needs sslmode=verify-full"));
        }
        let direct =
            keywords.choice("sslnegotiation", &[("postgres", false), ("direct", true)])? == Some(true);
        if direct && mode < SslMode::Require {
            return Err(Error::refused("sslnegotiation=direct needs sslmode=require or stronger"));
        }

        let minors = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
        let allowed = keywords.choice("ssl_min_protocol_version", &minors)?.unwrap_or(2)
            ..=keywords.choice("ssl_max_protocol_version", &minors)?.unwrap_or(3);
        let versions: Vec<_> = [(3, &TLS13), (2, &TLS12)]
            .into_iter()
            .filter_map(|(minor, version)| allowed.contains(&minor).then_some(version))
            .collect();
        if versions.is_empty() {
            return Err(Error::refused("the range of TLS versions must include TLSv1.2 or TLSv1.3"));
        }

        Ok(Self {
            mode,
            direct,
            roots: if system {
                Roots::System
            } else {
                Roots::File(keywords.file("sslrootcert", ".postgresql/root.crt"))
            },
            revocations: keywords.file("sslcrl", ".postgresql/root.crl"),
            certificate: keywords
                .file("sslcert", ".postgresql/postgresql.crt")
                .filter(|_| keywords.get("sslcertmode") != Some("disable")),
            key: keywords.file("sslkey", ".postgresql/postgresql.key"),
            sends_name: keywords.number("sslsni")? != Some(0),
            versions,
        })
    }

    /// Reads the files. As in libpq, that waits until a server has agreed to TLS.
    pub fn connector(&self, host: &str) -> Result<MakeRustlsConnect> {
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is the provider that this crate builds"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let revocations =
            existing(&self.revocations).map(|path| read_pem("revocation list", path)).transpose()?;
        let name = (self.mode == SslMode::VerifyFull).then_some(host);
        let verifier = Verifier::new(self.roots()?, revocations.unwrap_or_default(), name, &provider)?;
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_protocol_versions(&self.versions)
            .map_err(|cause| Error::refused(format!("cannot set up TLS: {cause}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match existing(&self.certificate) {
            None => builder.with_no_client_auth(),
            Some(path) => {
                // `with_client_auth_cert` would refuse the version 1 certificates that `openssl x509` makes.
                let key = provider.key_provider.load_private_key(self.private_key()?).map_err(|cause| {
                    Error::refused(format!("cannot use the client's private key: {cause}"))
                })?;
                let chain: Vec<CertificateDer> = read_pem("client certificate", path)?;
                let certified = chain.first().and_then(|leaf| public_key(leaf).ok());
                if certified.zip(key.public_key()).is_some_and(|(certified, own)| certified != own) {
                    let (key, path) = (shown(&self.key), path.display());
                    return Err(Error::refused(format!(
                        "the private key {key} does not belong to the certificate {path}"
                    )));
                }
                let identity = CertifiedKey::new(chain, key);
                builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity)))
            }
        };
        config.enable_sni = self.sends_name;
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        config.resumption = rustls::client::Resumption::disabled();
        Ok(MakeRustlsConnect::new(config))
    }

    /// The authorities to check the server against. A root file that exists counts in every mode.
    fn roots(&self) -> Result<Option<Vec<CertificateDer<'static>>>> {
        let Roots::File(path) = &self.roots else {
            return Ok(Some(rustls_native_certs::load_native_certs().certs));
        };
        match existing(path) {
            Some(path) => read_pem("root certificate", path).map(Some),
            None if self.mode < SslMode::VerifyCa => Ok(None),
            None => Err(Error::refused(format!("the root certificate file {} does not exist", shown(path)))
                .with_hint("name the authority's certificate in sslrootcert, or use sslrootcert=system")),
        }
    }

    fn private_key(&self) -> Result<PrivateKeyDer<'static>> {
        let fault =
            |cause: &str| Error::refused(format!("the private key file {} {cause}", shown(&self.key)));
        let path = existing(&self.key).ok_or_else(|| fault("does not exist"))?;
        let (metadata, bytes) = fs::metadata(path)
            .and_then(|metadata| Ok((metadata, fs::read(path)?)))
            .map_err(|cause| fault(&format!("cannot be read: {cause}")))?;
        // A key of root's may be shared through its group.
        if metadata.mode() & if metadata.uid() == 0 { 0o037 } else { 0o077 } != 0 {
            return Err(fault("is open to other users").with_hint("chmod 600 mends that"));
        }
        if memchr::memmem::find(&bytes, b"ENCRYPTED").is_some() {
            return Err(fault("is encrypted, which is not supported")
                .with_hint("`openssl pkey -in KEY -out PLAIN` writes a decrypted copy"));
        }
        PrivateKeyDer::from_pem_slice(&bytes)
            .or_else(|_| PrivateKeyDer::try_from(bytes))
            .map_err(|_| fault("holds no key in PEM or DER form"))
    }
}

fn existing(path: &Option<PathBuf>) -> Option<&Path> {
    path.as_deref().filter(|path| path.exists())
}

fn shown(path: &Option<PathBuf>) -> std::path::Display<'_> {
    path.as_deref().unwrap_or(Path::new("in ~/.postgresql")).display()
}

fn read_pem<T: PemObject>(what: &str, path: &Path) -> Result<Vec<T>> {
    let cause = match T::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>) {
        Ok(items) if !items.is_empty() => return Ok(items),
        Err(rustls::pki_types::pem::Error::Io(cause)) => cause.to_string(),
        _ => format!("it holds no {what} in PEM form"),
    };
    Err(Error::refused(format!("cannot read the {what} file {}: {cause}", path.display())))
}
