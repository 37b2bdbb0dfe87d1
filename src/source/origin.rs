use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use super::address::Address;
use super::pipe::Pipe;
use super::{Found, Object, folder};
use crate::model::Result;

/// Where rows come from: a file, a folder, a glob, standard input, a URL or a reader.
///
/// `Display` and `Debug` show a URL without its credentials and its query.
#[derive(Clone)]
pub struct Origin(Kind);

#[derive(Clone)]
enum Kind {
    Path(OsString),
    Stdin,
    Address(Address),
    Object(Arc<dyn Object>),
}

impl Origin {
    /// A path, a folder, a glob, `-` for standard input, or an `s3://`, `gs://` or `http(s)://`
    /// URL. A path that exists is never read as a glob.
    pub fn new(argument: impl Into<OsString>) -> Self {
        let argument = argument.into();
        Self(match Address::parse(&argument.to_string_lossy()) {
            Some(address) => Kind::Address(address),
            None if argument == "-" => Kind::Stdin,
            None => Kind::Path(argument),
        })
    }

    /// Any stream of bytes, compressed or not. `name` stands in messages, and its extension tells
    /// the format. The reader is read once, however often the origin is cloned.
    pub fn reader(name: impl Into<String>, reader: impl io::Read + Send + 'static) -> Self {
        Self::object(Arc::new(Pipe::new(name.into(), Box::new(reader))))
    }

    /// An object that the program made or found itself.
    pub(crate) fn object(object: Arc<dyn Object>) -> Self {
        Self(Kind::Object(object))
    }

    pub(crate) fn is_stdin(&self) -> bool {
        matches!(self.0, Kind::Stdin)
    }

    /// What the origin names, in byte order. `anonymous` sends object stores no credentials.
    pub(crate) fn find(&self, anonymous: bool) -> Result<Vec<Found>> {
        match &self.0 {
            Kind::Path(path) => folder::find(Path::new(path)),
            Kind::Stdin => Self::reader(self.to_string(), io::stdin()).find(false),
            Kind::Address(address) => address.find(anonymous),
            Kind::Object(object) => Ok(vec![Found::Object(object.clone())]),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Path(path) => path.display().fmt(f),
            Kind::Stdin => f.write_str("stdin"),
            Kind::Address(address) => address.fmt(f),
            Kind::Object(object) => f.write_str(object.name()),
        }
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Origin").field(&self.to_string()).finish()
    }
}
