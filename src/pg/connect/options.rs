use std::{fmt, io};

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

/// Shows no text: a URL holds a password, in whichever field it was put.
impl fmt::Debug for ConnectOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectOptions")
            .field("no_password", &self.no_password)
            .field("password", &self.password)
            .finish_non_exhaustive()
    }
}
