//! Connection settings without a connection, for the fuzzers.

use std::path::Path;

use super::ConnectOptions;
use super::keywords::Keywords;
use super::password_file::PasswordFile;
use super::settings::Settings;
use crate::model::{Reporter, Result};

/// The user and the database that the argument of `-d` names.
pub fn read_connection_string(text: &str) -> Result<[String; 2]> {
    let options = ConnectOptions { dbname: Some(text.to_owned()), ..ConnectOptions::default() };
    let settings = Settings::new(&Keywords::gather(&options, None)?)?;
    Ok([settings.user, settings.dbname])
}

/// The password for a host, a port, a database and a user.
pub fn find_password(file: &Path, wanted: [&str; 4]) -> Option<Vec<u8>> {
    PasswordFile::read(file, &Reporter::silent()).find(wanted)
}
