use std::{fmt, io};

use super::conninfo;
use crate::model::Result;

/// Where and as whom to connect. What is left out comes from the service file, the `PG*` variables
/// and the password file, as in psql.
#[derive(clap::Args, Clone, Default)]
pub struct ConnectOptions {
    /// Server host or socket directory, or several separated by commas
    #[arg(short = 'h', long, value_name = "HOST")]
    pub host: Option<String>,

    /// Server port, or one for each host
    #[arg(short = 'p', long, value_name = "PORT")]
    pub port: Option<String>,

    /// Role to connect as
    #[arg(short = 'U', long, value_name = "NAME")]
    pub username: Option<String>,

    /// Database name, postgresql:// URL, or "key=value ..." connection string
    #[arg(short = 'd', long, value_name = "DBNAME")]
    pub dbname: Option<String>,

    /// Never ask for a password
    #[arg(short = 'w', long, overrides_with = "password")]
    pub no_password: bool,

    /// Ask for a password before connecting
    #[arg(short = 'W', long, overrides_with = "no_password")]
    pub password: bool,

    /// Shows a prompt and reads a password. Without it, nothing is ever asked.
    #[arg(skip)]
    pub password_prompt: Option<fn(&str) -> io::Result<String>>,
}

impl ConnectOptions {
    /// What these options leave open comes from `others`, whose URL or connection string yields too.
    pub(crate) fn or(mut self, others: Self) -> Result<Self> {
        if let (None, Some(text)) = (&self.dbname, others.dbname.filter(|text| !text.is_empty())) {
            let given = [
                ("host", &self.host),
                ("hostaddr", &self.host),
                ("port", &self.port),
                ("user", &self.username),
            ];
            let mut pairs = conninfo::parse(&text)?;
            pairs.retain(|(keyword, _)| !given.iter().any(|(own, value)| own == keyword && value.is_some()));
            self.dbname = Some(conninfo::write(&pairs));
        }
        Ok(Self {
            host: self.host.or(others.host),
            port: self.port.or(others.port),
            username: self.username.or(others.username),
            no_password: self.no_password || others.no_password,
            ..self
        })
    }
}

/// Shows no text: a URL holds a password, in whichever field it was put.
impl fmt::Debug for ConnectOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectOptions")
            .field("no_password", &self.no_password)
            .field("password", &self.password)
            .finish_non_exhaustive()
    }
}
