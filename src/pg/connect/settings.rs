//! The connection settings, checked and with libpq's defaults filled in.

use std::env;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use socket2::TcpKeepalive;
use tokio_postgres::config::ChannelBinding;

use super::keywords::Keywords;
use super::tls::TlsSettings;
use crate::model::{Error, Result};

const DEFAULT_PORT: u16 = 5432;
/// libpq waits for ever, which is wrong for a job that nobody watches.
const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Longer than the pause of a live migration or a short network outage.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);

/// Not `Debug`, since it holds the password.
pub(super) struct Settings {
    pub hosts: Vec<Host>,
    pub user: String,
    pub dbname: String,
    pub password: Option<String>,
    pub password_file: Option<PathBuf>,
    /// What the start-up message sets, besides the user and the database.
    pub parameters: Vec<(&'static str, String)>,
    pub channel_binding: ChannelBinding,
    pub allowed_logins: Vec<Login>,
    pub wanted: Wanted,
    pub shuffle_hosts: bool,
    pub tls: TlsSettings,
    pub keepalive: Option<TcpKeepalive>,
    pub connect_timeout: Duration,
    /// How long the server may leave us without any sign of life.
    pub patience: Duration,
}

pub(super) struct Host {
    /// A name, an address, or the folder of a socket.
    pub name: String,
    /// Saves looking the name up.
    pub address: Option<IpAddr>,
    pub port: u16,
}

/// `target_session_attrs`
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wanted {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

/// How a server asks us to prove who we are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Login {
    Unasked,
    Password,
    Md5,
    Scram,
}

impl Settings {
    pub fn new(keywords: &Keywords) -> Result<Self> {
        refuse_unsupported(keywords)?;
        let user = match keywords.get("user") {
            Some(user) => user.to_owned(),
            None => whoami::username().map_err(|cause| {
                Error::refused(format!("cannot find the name of this user: {cause}")).with_hint("pass -U")
            })?,
        };
        let bindings = [
            ("disable", ChannelBinding::Disable),
            ("prefer", ChannelBinding::Prefer),
            ("require", ChannelBinding::Require),
        ];
        let kinds = [
            ("any", Wanted::Any),
            ("read-write", Wanted::ReadWrite),
            ("read-only", Wanted::ReadOnly),
            ("primary", Wanted::Primary),
            ("standby", Wanted::Standby),
            ("prefer-standby", Wanted::PreferStandby),
        ];
        Ok(Self {
            hosts: hosts(keywords)?,
            dbname: keywords.get("dbname").unwrap_or(&user).to_owned(),
            user,
            password: keywords.get("password").map(str::to_owned),
            password_file: keywords.file("passfile", ".pgpass"),
            parameters: parameters(keywords),
            channel_binding: keywords.choice("channel_binding", &bindings)?.unwrap_or(ChannelBinding::Prefer),
            allowed_logins: allowed_logins(keywords)?,
            wanted: keywords.choice("target_session_attrs", &kinds)?.unwrap_or(Wanted::Any),
            shuffle_hosts: keywords.choice("load_balance_hosts", &[("disable", false), ("random", true)])?
                == Some(true),
            tls: TlsSettings::new(keywords)?,
            keepalive: keepalive(keywords)?,
            connect_timeout: match keywords.number("connect_timeout")? {
                None => DEFAULT_CONNECT_TIMEOUT,
                Some(0) => Duration::MAX,
                Some(seconds) => Duration::from_secs(seconds.into()),
            },
            patience: match keywords.number("tcp_user_timeout")? {
                None | Some(0) => DEFAULT_PATIENCE,
                Some(milliseconds) => Duration::from_millis(milliseconds.max(1000).into()),
            },
        })
    }
}

impl Host {
    /// The path of the socket, if the host is one. A leading `@` names Linux's abstract namespace.
    pub fn socket(&self) -> Option<PathBuf> {
        let is_socket = self.address.is_none() && self.name.starts_with(['/', '@']);
        is_socket.then(|| Path::new(&self.name).join(format!(".s.PGSQL.{}", self.port)))
    }

    pub fn name_in_password_file(&self) -> &str {
        if self.name == default_socket_folder() { "localhost" } else { &self.name }
    }
}

/// libpq has this compiled in: Linux distributions choose the first, and other builds the second.
fn default_socket_folder() -> &'static str {
    ["/var/run/postgresql"].into_iter().find(|folder| Path::new(folder).is_dir()).unwrap_or("/tmp")
}

fn hosts(keywords: &Keywords) -> Result<Vec<Host>> {
    let list = |keyword| keywords.get(keyword).map_or(Vec::new(), |list| list.split(',').collect());
    let (names, addresses, ports) = (list("host"), list("hostaddr"), list("port"));
    let count = names.len().max(addresses.len()).max(1);
    if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
        return Err(Error::refused("host and hostaddr list different numbers of servers"));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(Error::refused("there must be one port, or one for each host"));
    }
    let host = |index: usize| {
        let [name, address, port] =
            [names.get(index), addresses.get(index), ports.get(index).or(ports.first())]
                .map(|item| item.copied().filter(|item| !item.is_empty()));
        let port = port.map_or(Some(DEFAULT_PORT), |port| port.trim().parse().ok().filter(|&port| port > 0));
        Ok(Host {
            name: name.or(address).unwrap_or_else(|| default_socket_folder()).to_owned(),
            address: address
                .map(str::parse)
                .transpose()
                .map_err(|_| Error::refused("the connection setting hostaddr must be an IP address"))?,
            port: port.ok_or_else(|| Error::refused("the port must be a number from 1 to 65535"))?,
        })
    };
    (0..count).map(host).collect()
}

/// The defaults find a dead peer in a minute, where the system's take two hours.
fn keepalive(keywords: &Keywords) -> Result<Option<TcpKeepalive>> {
    let number =
        |keyword, default| Ok::<_, Error>(keywords.number(keyword)?.filter(|&n| n > 0).unwrap_or(default));
    let keepalive = TcpKeepalive::new()
        .with_time(Duration::from_secs(number("keepalives_idle", 30)?.into()))
        .with_interval(Duration::from_secs(number("keepalives_interval", 10)?.into()))
        .with_retries(number("keepalives_count", 3)?);
    Ok((keywords.number("keepalives")? != Some(0)).then_some(keepalive))
}

fn parameters(keywords: &Keywords) -> Vec<(&'static str, String)> {
    let name = keywords.get("application_name").or(keywords.get("fallback_application_name"));
    let variable = |name| {
        env::var(name).ok().filter(|value| !value.is_empty() && !value.eq_ignore_ascii_case("default"))
    };
    let parameters = [
        ("application_name", Some(name.unwrap_or("pghaul").to_owned())),
        ("client_encoding", Some("UTF8".to_owned())),
        ("options", keywords.get("options").map(str::to_owned)),
        ("datestyle", variable("PGDATESTYLE")),
        ("timezone", variable("PGTZ")),
    ];
    parameters.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// `require_auth` lists either the allowed methods or, each after a `!`, the forbidden ones.
fn allowed_logins(keywords: &Keywords) -> Result<Vec<Login>> {
    let methods = [
        ("none", Some(Login::Unasked)),
        ("password", Some(Login::Password)),
        ("md5", Some(Login::Md5)),
        ("scram-sha-256", Some(Login::Scram)),
        ("gss", None),
        ("sspi", None),
        ("oauth", None),
    ];
    let list = keywords.get("require_auth").unwrap_or_default();
    let forbids = list.is_empty() || list.starts_with('!');
    let known = |item: &str| {
        let name = if forbids { item.strip_prefix('!')? } else { item };
        methods.iter().find(|(known, _)| *known == name).map(|(_, login)| *login)
    };
    let listed: Vec<_> = list.split_terminator(',').map(known).collect::<Option<_>>().ok_or_else(|| {
        Error::refused("the connection setting require_auth must list methods, all with or all without \"!\"")
    })?;
    Ok(methods
        .iter()
        .filter(|(_, login)| listed.contains(login) != forbids)
        .filter_map(|(_, login)| *login)
        .collect())
}

/// Settings that ask for a protection which can't be given must not be passed over.
fn refuse_unsupported(keywords: &Keywords) -> Result<()> {
    let harmless: [(&str, &[&str]); 6] = [
        ("gssencmode", &["disable", "prefer"]),
        ("min_protocol_version", &["3.0"]),
        ("replication", &["0", "false", "no", "off"]),
        ("requirepeer", &[]),
        ("sslcertmode", &["disable", "allow"]),
        ("sslcrldir", &[]),
    ];
    for (keyword, values) in harmless {
        if keywords.get(keyword).is_some_and(|value| !values.contains(&value)) {
            let but = if values.is_empty() {
                String::new()
            } else {
                format!(", except as {}", values.join(" or "))
            };
            return Err(Error::refused(format!("the connection setting {keyword} is not supported{but}")));
        }
    }
    Ok(())
}
