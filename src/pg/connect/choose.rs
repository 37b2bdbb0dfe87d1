//! Makes the first connection: tries the hosts, their addresses and the ways of encrypting in
//! libpq's order, and asks for a password when one is needed.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::timeout;
use tokio_postgres::Client;
use tokio_postgres::error::SqlState;

use super::ConnectOptions;
use super::dial::{Address, Dialer};
use super::error::{has_code, lost, reworded};
use super::keywords::Keywords;
use super::password_file::PasswordFile;
use super::pool::Pool;
use super::settings::{Host, Login, Settings, Wanted};
use super::tls::SslMode;
use super::traffic::Traffic;
use crate::model::{Error, ErrorKind, Reporter, Result, printable};

/// What the first connection found out.
pub(super) struct Facts {
    pub version: u32,
    pub is_pooled: bool,
    /// How long a connection may idle and still be sure to escape `idle_session_timeout`.
    pub max_idle: Duration,
    is_standby: bool,
    is_read_only: bool,
}

/// What follows a failed attempt.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    OtherHost,
    Password,
    /// The right server was reached, and it said no.
    Stop,
}

struct Search<'a> {
    settings: Arc<Settings>,
    passwords: PasswordFile,
    reporter: &'a Reporter,
    /// Each with the place that was tried.
    failures: Vec<(String, Error)>,
}

/// A pool that holds one open connection to the chosen server.
pub(super) async fn choose(options: &ConnectOptions, reporter: &Reporter) -> Result<(Pool, Facts)> {
    let prompt = options.password_prompt.filter(|_| !options.no_password);
    let typed = match prompt {
        Some(prompt) if options.password => Some(ask(prompt, "Password: ".into()).await?),
        _ => None,
    };
    let settings = Arc::new(Settings::new(&Keywords::gather(options, typed)?)?);
    let passwords = match (&settings.password, &settings.password_file) {
        (None, Some(path)) => PasswordFile::read(path, reporter),
        _ => PasswordFile::default(),
    };
    let mut search = Search { settings: settings.clone(), passwords, reporter, failures: Vec::new() };
    let mut outcome = search.try_hosts(settings.password.as_deref()).await;
    if let (Err(Next::Password), Some(prompt), false) = (&outcome, prompt, options.password) {
        match ask(prompt, format!("Password for user {}: ", printable(&settings.user))).await {
            Ok(password) => {
                search.failures.clear();
                outcome = search.try_hosts(Some(&password)).await;
            }
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            // With no terminal, the missing password is the thing to report.
            Err(_) => {}
        }
    }
    outcome.map_err(|_| search.failure())
}

/// The prompt gets a thread of its own, so that a signal can still end the run.
async fn ask(prompt: fn(&str) -> io::Result<String>, question: String) -> Result<String> {
    let answer = spawn_blocking(move || prompt(&question)).await.unwrap_or_else(|cause| Err(cause.into()));
    answer.map_err(|cause| match cause.kind() {
        io::ErrorKind::Interrupted => Error::interrupted(),
        _ => Error::refused(format!("cannot ask for the password: {cause}")),
    })
}

impl Search<'_> {
    async fn try_hosts(&mut self, password: Option<&str>) -> Result<(Pool, Facts), Next> {
        let settings = self.settings.clone();
        let mut hosts: Vec<_> = settings.hosts.iter().collect();
        if settings.shuffle_hosts {
            fastrand::shuffle(&mut hosts);
        }
        let passes = match &settings.wanted {
            Wanted::PreferStandby => &[Wanted::Standby, Wanted::Any],
            wanted => std::slice::from_ref(wanted),
        };
        for &wanted in passes {
            for host in &hosts {
                let entry =
                    [host.name_in_password_file(), &host.port.to_string(), &settings.dbname, &settings.user];
                let password =
                    password.map(|given| given.as_bytes().to_vec()).or_else(|| self.passwords.find(entry));
                for address in self.addresses(host).await {
                    match self.try_address(&address, password.as_deref()).await {
                        Ok((pool, facts)) => match facts.mismatch(wanted) {
                            None => return Ok((pool, facts)),
                            Some(cause) => self.failures.push((address.to_string(), lost(cause))),
                        },
                        Err(Next::OtherHost) => {}
                        Err(next) => return Err(next),
                    }
                }
            }
        }
        Err(Next::Stop)
    }

    async fn addresses(&mut self, host: &Host) -> Vec<Address> {
        if let Some(path) = host.socket() {
            return vec![Address::Socket(path)];
        }
        let mut addresses = match host.address {
            Some(address) => vec![SocketAddr::new(address, host.port)],
            None => match tokio::net::lookup_host((host.name.as_str(), host.port)).await {
                Ok(found) => found.collect(),
                Err(cause) => {
                    self.failures.push((host.name.clone(), lost(cause.to_string())));
                    Vec::new()
                }
            },
        };
        if self.settings.shuffle_hosts {
            fastrand::shuffle(&mut addresses);
        }
        addresses.into_iter().map(|address| Address::Tcp { host: host.name.clone(), address }).collect()
    }

    /// `allow` and `prefer` try the other way of encrypting when the server turns down the first.
    async fn try_address(
        &mut self,
        address: &Address,
        password: Option<&[u8]>,
    ) -> Result<(Pool, Facts), Next> {
        let ways: &[bool] = match (address, self.settings.tls.mode) {
            (Address::Socket(_), _) | (_, SslMode::Disable) => &[false],
            (_, SslMode::Allow) => &[false, true],
            (_, SslMode::Prefer) => &[true, false],
            _ => &[true],
        };
        let mut next = Next::OtherHost;
        let mut failed_tls = None;
        for &asks_for_tls in ways {
            let traffic = Traffic::new();
            let dialer = Dialer::new(self.settings.clone(), address.clone(), asks_for_tls);
            let outcome = self.log_in(dialer, password, &traffic).await;
            let (encrypted, login) = {
                let state = traffic.state();
                (state.encrypted, state.login)
            };
            let place = format!("{address}{}", if encrypted { " with TLS" } else { "" });
            let error = match outcome {
                Ok(found) => {
                    if let Some(cause) = failed_tls {
                        self.reporter.notice(format!(
                            "the connection is not encrypted, which sslmode=prefer allows: {cause}"
                        ));
                    }
                    self.reporter.detail(format!("connected to {place} as {}", self.settings.user));
                    return Ok(found);
                }
                Err(error) => error,
            };
            let allowed = &self.settings.allowed_logins;
            if password.is_none()
                && login.is_some_and(|login| login != Login::Unasked && allowed.contains(&login))
            {
                let missing =
                    Error::refused(format!("the server asks for the password of {}", self.settings.user))
                        .with_hint("put it in ~/.pgpass or PGPASSWORD, or run on a terminal without -w");
                self.failures.push((place, missing));
                return Err(Next::Password);
            }
            let unreachable = error.kind() == ErrorKind::ConnectionLost && error.sqlstate().is_none();
            if !unreachable && !has_code(&error, &SqlState::CANNOT_CONNECT_NOW) {
                next = Next::Stop;
            }
            let other_way_may_do = match error.sqlstate() {
                // Only the login depends on encryption. Poolers refuse one with class 08.
                Some(code) => code.starts_with("28") || code.starts_with("08"),
                None => encrypted || !unreachable,
            };
            failed_tls = (encrypted && error.sqlstate().is_none()).then(|| error.message().to_owned());
            self.failures.push((place, error));
            if !other_way_may_do || encrypted != asks_for_tls {
                break;
            }
        }
        Err(next)
    }

    async fn log_in(
        &self,
        dialer: Dialer,
        password: Option<&[u8]>,
        traffic: &Arc<Traffic>,
    ) -> Result<(Pool, Facts)> {
        let pool = Pool::new(dialer, password)?;
        let (client, _) = pool.check_out(traffic, Duration::MAX).await?;
        let announced_pid = traffic.state().key.0;
        let facts = timeout(self.settings.patience, Facts::ask(&client, announced_pid))
            .await
            .map_err(|_| lost("the login succeeded, but the first query got no answer"))??;
        Ok((pool, facts))
    }

    /// Leads with the attempt that came furthest, and lists the others.
    fn failure(self) -> Error {
        let progress = |error: &Error| match error.sqlstate() {
            Some("28000") => 1,
            Some(_) => 3,
            None if error.kind() == ErrorKind::Refused => 2,
            None => 0,
        };
        let Some((place, error)) = self.failures.iter().rev().max_by_key(|(_, error)| progress(error)) else {
            return Error::new(ErrorKind::NoConnection, "the host name has no address");
        };
        let others =
            self.failures.iter().filter(|other| other.0 != *place || other.1.message() != error.message());
        let others = others.map(|(place, error)| format!("also tried {place}: {}", error.message()));
        let details: Vec<_> = error.detail().map(str::to_owned).into_iter().chain(others).collect();
        let error = reworded(
            error,
            ErrorKind::NoConnection,
            format!("cannot connect to {place}: {}", error.message()),
        );
        if details.is_empty() { error } else { error.with_detail(details.join("; ")) }
    }
}

impl Facts {
    async fn ask(client: &Client, announced_pid: i32) -> Result<Self> {
        let row = client.query_typed_one(include_str!("../../../sql/connect/facts.sql"), &[]).await?;
        let idle_timeout = Duration::from_millis(row.try_get::<_, i64>("idle_timeout_ms")?.unsigned_abs());
        Ok(Self {
            version: row.try_get::<_, i32>("version")?.unsigned_abs(),
            is_pooled: row.try_get::<_, i32>("pid")? != announced_pid,
            max_idle: if idle_timeout.is_zero() { Duration::MAX } else { idle_timeout / 2 },
            is_standby: row.try_get("is_standby")?,
            is_read_only: row.try_get("is_read_only")?,
        })
    }

    fn mismatch(&self, wanted: Wanted) -> Option<String> {
        let state = match wanted {
            Wanted::ReadWrite if self.is_read_only => "read-only",
            Wanted::ReadOnly if !self.is_read_only => "not read-only",
            Wanted::Primary if self.is_standby => "a standby",
            Wanted::Standby if !self.is_standby => "not a standby",
            _ => return None,
        };
        Some(format!("the server is {state}, which target_session_attrs rules out"))
    }
}
