//! libpq's settings as text, gathered from their sources. The first source to give one wins: the
//! connection string, the flags, the service file, the environment.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use ini::{Ini, ParseOption};

use super::{ConnectOptions, conninfo};
use crate::model::{Error, Result, nearest};

/// Every keyword of libpq, with its environment variable.
const KEYWORDS: &[(&str, Option<&str>)] = &[
    ("application_name", Some("PGAPPNAME")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("client_encoding", None),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("dbname", Some("PGDATABASE")),
    ("fallback_application_name", None),
    ("gssdelegation", None),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("gsslib", None),
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("keepalives", None),
    ("keepalives_count", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("krbsrvname", None),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("max_protocol_version", None),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION")),
    ("oauth_client_id", None),
    ("oauth_client_secret", None),
    ("oauth_issuer", None),
    ("oauth_scope", None),
    ("options", Some("PGOPTIONS")),
    ("passfile", Some("PGPASSFILE")),
    ("password", Some("PGPASSWORD")),
    ("port", Some("PGPORT")),
    ("replication", None),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("requirepeer", Some("PGREQUIREPEER")),
    ("service", Some("PGSERVICE")),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION")),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslcertmode", Some("PGSSLCERTMODE")),
    ("sslcompression", None),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslkeylogfile", None),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslpassword", None),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslsni", Some("PGSSLSNI")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("tcp_user_timeout", None),
    ("user", Some("PGUSER")),
    // An old spelling of sslmode=require. It comes last, so that PGSSLMODE wins.
    ("requiressl", Some("PGREQUIRESSL")),
];

/// The settings whose values messages quote, ours or the server's.
const QUOTED: [&str; 10] = [
    "host",
    "user",
    "dbname",
    "service",
    "options",
    "passfile",
    "sslcert",
    "sslkey",
    "sslrootcert",
    "sslcrl",
];

/// Where Debian's libpq keeps its system-wide service file.
const SYSTEM_FOLDER: &str = "/etc/postgresql-common";

/// Not `Debug`, since it holds the password.
#[derive(Default)]
pub(super) struct Keywords(HashMap<&'static str, String>);

impl Keywords {
    pub fn gather(options: &ConnectOptions, typed_password: Option<String>) -> Result<Self> {
        let mut keywords = Self::default();
        if let Some(text) = options.dbname.as_deref().filter(|text| !text.is_empty()) {
            // Within a string, the last mention wins.
            for (keyword, value) in conninfo::parse(text)?.into_iter().rev() {
                keywords.offer(&keyword, value, "the connection string")?;
            }
        }
        let flags = [
            ("host", options.host.clone()),
            ("port", options.port.clone()),
            ("user", options.username.clone()),
            ("password", typed_password),
        ];
        for (keyword, value) in flags {
            if let Some(value) = value.filter(|value| !value.is_empty()) {
                keywords.offer(keyword, value, "a flag")?;
            }
        }
        keywords.offer_variable("service", "PGSERVICE")?;
        if let Some(service) = keywords.get("service").map(str::to_owned) {
            keywords.offer_service(&service)?;
        }
        for &(keyword, variable) in KEYWORDS {
            if let Some(variable) = variable {
                keywords.offer_variable(keyword, variable)?;
            }
        }
        Ok(keywords)
    }

    /// An empty value hides those of later sources, and stands for the default.
    pub fn get(&self, keyword: &str) -> Option<&str> {
        self.0.get(keyword).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The file that the setting names, or else `default` in the home folder.
    pub fn file(&self, keyword: &str, default: &str) -> Option<PathBuf> {
        self.get(keyword).map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(default)))
    }

    /// The meaning of a setting that is one of a few words.
    pub fn choice<T: Copy>(&self, keyword: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.get(keyword) else { return Ok(None) };
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value)).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            Error::refused(format!("the connection setting {keyword} must be one of: {}", words.join(", ")))
        })?;
        Ok(Some(chosen.1))
    }

    /// A whole number, where anything below zero counts as zero.
    pub fn number(&self, keyword: &str) -> Result<Option<u32>> {
        let Some(value) = self.get(keyword) else { return Ok(None) };
        match value.trim().parse::<i32>() {
            Ok(number) => Ok(Some(number.max(0).unsigned_abs())),
            Err(_) => Err(Error::refused(format!("the connection setting {keyword} must be a whole number"))),
        }
    }

    fn offer(&mut self, keyword: &str, value: String, source: &str) -> Result<()> {
        let known = || KEYWORDS.iter().map(|(keyword, _)| *keyword);
        let Some(keyword) = known().find(|known| *known == keyword) else {
            // The word is not shown: it may be the second half of a password.
            let error = Error::refused(format!("{source} has a setting that libpq does not know"));
            return Err(match nearest(keyword, known()) {
                Some(meant) => error.with_hint(format!("did you mean {meant}?")),
                None => error,
            });
        };
        if self.0.contains_key(keyword) {
            return Ok(());
        }
        if QUOTED.contains(&keyword) && may_hold_password(keyword, &value) {
            return Err(Error::refused(format!(
                "{source} gives a value for {keyword} that looks like a URL or a connection string"
            ))
            .with_hint(
                "pass it to -d, as postgresql://USER@HOST:PORT/DBNAME or as \"host=HOST user=USER\"",
            ));
        }
        if keyword == "requiressl" && value.starts_with('1') {
            self.0.entry("sslmode").or_insert_with(|| "require".into());
        }
        self.0.insert(keyword, value);
        Ok(())
    }

    fn offer_variable(&mut self, keyword: &str, variable: &str) -> Result<()> {
        match env::var(variable) {
            Ok(value) => self.offer(keyword, value, variable),
            Err(env::VarError::NotPresent) => Ok(()),
            Err(env::VarError::NotUnicode(_)) => Err(Error::refused(format!("{variable} is not UTF-8 text"))),
        }
    }

    fn offer_service(&mut self, service: &str) -> Result<()> {
        let own = env::var_os("PGSERVICEFILE")
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".pg_service.conf")).filter(|path| path.exists()));
        let system = env::var_os("PGSYSCONFDIR").unwrap_or_else(|| SYSTEM_FOLDER.into());
        let system = Some(Path::new(&system).join("pg_service.conf")).filter(|path| path.exists());
        for path in [own, system].into_iter().flatten() {
            let source = format!("the service file {}", path.display());
            let verbatim = ParseOption { enabled_quote: false, enabled_escape: false, ..Default::default() };
            let file = Ini::load_from_file_opt(&path, verbatim).map_err(|error| match error {
                ini::Error::Io(cause) => Error::refused(format!("cannot read {source}: {cause}")),
                ini::Error::Parse(cause) => {
                    Error::refused(format!("{source} is malformed near line {}", cause.line))
                }
            })?;
            if let Some(section) = file.section(Some(service)) {
                return section
                    .iter()
                    .try_for_each(|(keyword, value)| self.offer(keyword, value.into(), &source));
            }
        }
        Err(Error::refused(format!("no service file defines the service \"{service}\""))
            .with_hint("services are read from PGSERVICEFILE or ~/.pg_service.conf, then from PGSYSCONFDIR"))
    }
}

/// Whether a value is a URL or a connection string in the wrong place, as after `host= password=x`.
fn may_hold_password(keyword: &str, value: &str) -> bool {
    let has_login = value.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    match keyword {
        // Server options are key=value pairs by right.
        "options" => value.starts_with("password="),
        _ => has_login || value.contains("://") || value.to_lowercase().contains("password="),
    }
}
