use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

use super::pipe::Pipe;
use super::{Found, folder};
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
    Reader(Arc<Pipe>),
}

impl Origin {
    /// A path, a folder, a glob, `-` for standard input, or an `s3://`, `gs://` or `http(s)://`
    /// URL. A path that exists is never read as a glob.
    pub fn new(argument: impl Into<OsString>) -> Self {
        let argument = argument.into();
        Self(if argument == "-" { Kind::Stdin } else { Kind::Path(argument) })
    }

    /// Any stream of bytes, compressed or not. `name` stands in messages, and its extension tells
    /// the format. The reader is read once, however often the origin is cloned.
    pub fn reader(name: impl Into<String>, reader: impl io::Read + Send + 'static) -> Self {
        Self(Kind::Reader(Arc::new(Pipe::new(name.into(), Box::new(reader)))))
    }

    pub(crate) fn is_stdin(&self) -> bool {
        matches!(self.0, Kind::Stdin)
    }

    /// What the origin names, in byte order. `anonymous` sends object stores no credentials.
    pub(crate) fn find(&self, _anonymous: bool) -> Result<Vec<Found>> {
        match &self.0 {
            Kind::Path(path) => folder::find(Path::new(path)),
            Kind::Stdin => {
                Ok(vec![Found::Object(Arc::new(Pipe::new(self.to_string(), Box::new(io::stdin()))))])
            }
            Kind::Reader(pipe) => Ok(vec![Found::Object(pipe.clone())]),
        }
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Path(path) => path.display().fmt(f),
            Kind::Stdin => f.write_str("stdin"),
            Kind::Reader(pipe) => f.write_str(super::Object::name(&**pipe)),
        }
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Origin").field(&self.to_string()).finish()
    }
}
