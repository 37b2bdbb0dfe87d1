use std::{fmt, io};

use super::{Place, printable};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as far as a caller can act on it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Bad usage, or a load that was refused before any write.
    Refused,
    /// No connection could be made.
    NoConnection,
    /// A connection broke, or the server stopped answering.
    ConnectionLost,
    /// A file or an object could not be read or written.
    Io,
    /// A record or a value is wrong.
    BadData,
    /// The server refused a statement for a reason other than a row's values.
    Server,
    Interrupted,
}

/// A failure, with its place in the input and the way out where they are known.
#[derive(Clone, Debug)]
pub struct Error(Box<Parts>);

#[derive(Clone, Debug)]
struct Parts {
    kind: ErrorKind,
    message: String,
    place: Option<Place>,
    column: Option<String>,
    detail: Option<String>,
    hint: Option<String>,
    sqlstate: Option<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Parts {
            kind,
            message,
            place: None,
            column: None,
            detail: None,
            hint: None,
            sqlstate: None,
        }))
    }

    pub(crate) fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    pub(crate) fn bad_data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::BadData, message)
    }

    pub(crate) fn interrupted() -> Self {
        Self::new(ErrorKind::Interrupted, "interrupted")
    }

    /// `action` completes "cannot ...". An `Error` that travelled through a `Read` comes out as it
    /// went in.
    pub(crate) fn io(action: impl fmt::Display, cause: io::Error) -> Self {
        cause
            .downcast::<Self>()
            .unwrap_or_else(|cause| Self::new(ErrorKind::Io, format!("cannot {action}: {cause}")))
    }

    pub(crate) fn at(mut self, place: Place) -> Self {
        self.0.place = Some(place);
        self
    }

    pub(crate) fn in_column(mut self, column: impl Into<String>) -> Self {
        self.0.column = Some(column.into());
        self
    }

    pub(crate) fn with_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(detail.into());
        self
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    pub(crate) fn with_sqlstate(mut self, sqlstate: impl Into<String>) -> Self {
        self.0.sqlstate = Some(sqlstate.into());
        self
    }

    /// For a run that has committed something: two of the kinds promise that nothing was written.
    pub(crate) fn after_writes(self) -> Self {
        match self.kind() {
            ErrorKind::Refused => self.with_kind(ErrorKind::BadData),
            ErrorKind::NoConnection => self.with_kind(ErrorKind::ConnectionLost),
            _ => self,
        }
    }

    /// The one of two errors that lies earlier in the input. One with a place wins over one
    /// without, which is usually its consequence.
    pub(crate) fn earliest(self, other: Self) -> Self {
        match (self.place(), other.place()) {
            (Some(own), Some(theirs)) if theirs < own => other,
            (None, Some(_)) => other,
            _ => self,
        }
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause alone, without place, detail or hint. It may quote the input.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn place(&self) -> Option<&Place> {
        self.0.place.as_ref()
    }

    pub fn column(&self) -> Option<&str> {
        self.0.column.as_deref()
    }

    pub fn detail(&self) -> Option<&str> {
        self.0.detail.as_deref()
    }

    pub fn hint(&self) -> Option<&str> {
        self.0.hint.as_deref()
    }

    /// The server's five-character error code, if the server raised the error.
    pub fn sqlstate(&self) -> Option<&str> {
        self.0.sqlstate.as_deref()
    }
}

/// Place, column and message on one line that is safe to print on a terminal.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lead = match (self.place(), self.column()) {
            (Some(place), Some(column)) => format!("{place}, column {column}: "),
            (Some(place), None) => format!("{place}: "),
            (None, Some(column)) => format!("column {column}: "),
            (None, None) => String::new(),
        };
        write!(f, "{}{}", printable(&lead), printable(self.message()))
    }
}

impl std::error::Error for Error {}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        io::Error::other(error)
    }
}
