//! Opens the socket to one address of one host, and encrypts it if asked to.

use std::net::SocketAddr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::{fmt, io};

use bytes::BytesMut;
use postgres_protocol::message::frontend;
use rustls::CertificateError;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UnixStream};
use tokio_postgres::tls::{ChannelBinding, MakeTlsConnect, TlsConnect, TlsStream};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::error::lost;
use super::settings::Settings;
use super::tls::SslMode;
use super::traffic::{Tapped, Traffic, Transport};
use crate::model::{Error, Result};

#[derive(Clone)]
pub(super) enum Address {
    Socket(PathBuf),
    Tcp { host: String, address: SocketAddr },
}

impl Address {
    pub fn is_local(&self) -> bool {
        match self {
            Self::Socket(_) => true,
            Self::Tcp { address, .. } => address.ip().to_canonical().is_loopback(),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Socket(path) => write!(f, "socket {}", path.display()),
            Self::Tcp { host, address } if *host == address.ip().to_string() => {
                write!(f, "{host} port {}", address.port())
            }
            Self::Tcp { host, address } => write!(f, "{host} ({}) port {}", address.ip(), address.port()),
        }
    }
}

pub(super) struct Dialer {
    pub settings: Arc<Settings>,
    pub address: Address,
    /// Whether to ask for TLS. `sslmode` says whether a refusal is an error.
    asks_for_tls: bool,
    connector: OnceLock<Result<MakeRustlsConnect>>,
}

impl Dialer {
    pub fn new(settings: Arc<Settings>, address: Address, asks_for_tls: bool) -> Self {
        Self { settings, address, asks_for_tls, connector: OnceLock::new() }
    }

    /// A connection on which the start-up message has been sent. The driver's own has no room for
    /// `PGTZ` and `PGDATESTYLE`, except inside `options`, which poolers refuse.
    pub async fn start_up(&self, traffic: Arc<Traffic>) -> Result<Tapped> {
        let Settings { user, dbname, parameters, allowed_logins, .. } = &*self.settings;
        let parameters = parameters.iter().map(|(name, value)| (*name, value.as_str()));
        let mut message = BytesMut::new();
        frontend::startup_message(
            parameters.chain([("user", &**user), ("database", &**dbname)]),
            &mut message,
        )
        .map_err(|cause| Error::refused(format!("cannot send the connection settings: {cause}")))?;
        let (mut transport, binding) = self.dial(&traffic).await?;
        transport.write_all(&message).await.map_err(unreachable)?;
        Ok(Tapped::new(transport, binding, allowed_logins.clone(), traffic))
    }

    /// A connection that is ready for its start-up message or a cancel request.
    pub async fn dial(&self, traffic: &Traffic) -> Result<(Box<dyn Transport>, Option<ChannelBinding>)> {
        let tls = &self.settings.tls;
        let mut socket = self.open().await.map_err(unreachable)?;
        let (Address::Tcp { host, address }, true) = (&self.address, self.asks_for_tls) else {
            return Ok((socket, None));
        };
        match if tls.direct { b'S' } else { ask_for_tls(&mut socket).await.map_err(unreachable)? } {
            b'S' => traffic.state().encrypted = true,
            b'N' if tls.mode < SslMode::Require => return Ok((socket, None)),
            b'N' => return Err(Error::refused("the server does not offer TLS, which sslmode requires")),
            _ => {
                return Err(Error::refused(
                    "the answer is not that of a PostgreSQL server ready for connections",
                ));
            }
        }
        let mut connector = self.connector.get_or_init(|| tls.connector(host)).clone()?;
        // This name is only announced. The verifier has the one to check.
        let announced = match rustls::pki_types::ServerName::try_from(host.as_str()) {
            Ok(_) => host.clone(),
            Err(_) => address.ip().to_string(),
        };
        let Ok(handshake) =
            MakeTlsConnect::<Box<dyn Transport>>::make_tls_connect(&mut connector, &announced);
        let stream = handshake.connect(socket).await.map_err(|cause| failed_handshake(&cause, host))?;
        let binding = stream.channel_binding();
        Ok((Box::new(stream), Some(binding)))
    }

    /// Whether anything answers at the address. It takes no login, so a pooler never queues it.
    pub async fn knock(&self) -> bool {
        let Ok(mut socket) = self.open().await else { return false };
        ask_for_tls(&mut socket).await.is_ok()
    }

    async fn open(&self) -> io::Result<Box<dyn Transport>> {
        match &self.address {
            Address::Socket(path) => {
                let name = path.as_os_str().as_bytes();
                let name = name.strip_prefix(b"@").map_or(name.to_vec(), |name| [b"\0", name].concat());
                Ok(Box::new(UnixStream::connect(std::ffi::OsStr::from_bytes(&name)).await?))
            }
            Address::Tcp { address, .. } => {
                let socket = TcpStream::connect(address).await?;
                socket.set_nodelay(true)?;
                if let Some(keepalive) = &self.settings.keepalive {
                    socket2::SockRef::from(&socket).set_tcp_keepalive(keepalive)?;
                }
                Ok(Box::new(socket))
            }
        }
    }
}

/// Reads exactly one byte, so nothing that was sent in the clear can pass for encrypted.
async fn ask_for_tls(socket: &mut Box<dyn Transport>) -> io::Result<u8> {
    let mut request = BytesMut::new();
    frontend::ssl_request(&mut request);
    socket.write_all(&request).await?;
    socket.read_u8().await
}

fn unreachable(cause: io::Error) -> Error {
    lost(cause.to_string())
        .with_hint("is the server running there? -h and -p, or PGHOST and PGPORT, say where it is")
}

fn failed_handshake(cause: &io::Error, host: &str) -> Error {
    let Some(rustls::Error::InvalidCertificate(fault)) =
        cause.get_ref().and_then(|cause| cause.downcast_ref())
    else {
        return Error::refused(format!("the TLS handshake failed: {cause}"));
    };
    Error::refused(match fault {
        CertificateError::NotValidForName => {
            format!("the server's certificate is not for the host \"{host}\"")
        }
        CertificateError::UnknownIssuer
        | CertificateError::BadSignature
        | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            "the server's certificate is not signed by an authority in sslrootcert".into()
        }
        CertificateError::Expired | CertificateError::ExpiredContext { .. } => {
            "the server's certificate has expired".into()
        }
        CertificateError::Revoked => "the server's certificate has been revoked".into(),
        other => format!("the server's certificate is not valid: {other}"),
    })
}
