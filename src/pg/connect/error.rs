//! The driver's and the server's errors, as ours.

use std::error::Error as _;
use std::io;

use tokio_postgres::error::{DbError, Severity, SqlState};

use crate::model::{Error, ErrorKind};

/// Opens the message of a loss whose cause the driver doesn't know.
const LOST: &str = "the connection to the server was lost";

impl From<tokio_postgres::Error> for Error {
    fn from(error: tokio_postgres::Error) -> Self {
        if let Some(refusal) = error.as_db_error() {
            return from_server(refusal);
        }
        let cause = error.source();
        let io = cause.and_then(|cause| cause.downcast_ref::<io::Error>());
        // One of ours, which the driver only carried.
        let own = io.and_then(|io| io.get_ref()?.downcast_ref::<Self>()).or_else(|| cause?.downcast_ref());
        // The driver reports text that it can't encode or parse as I/O errors of these kinds.
        let broken =
            io.filter(|io| !matches!(io.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::InvalidData));
        match (own, broken, cause) {
            (Some(own), ..) => own.clone(),
            (_, Some(cause), _) => lost(format!("{LOST}: {cause}")),
            _ if error.is_closed() => lost(LOST),
            (.., Some(cause)) => Self::new(ErrorKind::Server, format!("{error}: {cause}")),
            _ => Self::new(ErrorKind::Server, error.to_string()),
        }
    }
}

pub(super) fn lost(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::ConnectionLost, message)
}

fn from_server(refusal: &DbError) -> Error {
    let code = refusal.code().code();
    // The session ends after these, which include a shutdown and the idle timeouts.
    let is_fatal = matches!(refusal.parsed_severity(), Some(Severity::Fatal | Severity::Panic));
    let kind = match code.get(..2) {
        _ if is_fatal || matches!(code, "57P01" | "57P02" | "57P03") => ErrorKind::ConnectionLost,
        Some("08") => ErrorKind::ConnectionLost,
        Some("22" | "23") => ErrorKind::BadData,
        _ => ErrorKind::Server,
    };
    let error = Error::new(kind, refusal.message()).with_sqlstate(code);
    annotated(error, refusal.detail(), refusal.hint(), refusal.column())
}

/// The error in the body of an ErrorResponse, if the server closes the connection after it.
pub(super) fn from_fatal(body: &[u8]) -> Option<Error> {
    let field = |tag: &[u8]| {
        body.split(|&byte| byte == 0).find_map(|field| field.strip_prefix(tag)).map(String::from_utf8_lossy)
    };
    field(b"V").or_else(|| field(b"S")).filter(|severity| severity == "FATAL" || severity == "PANIC")?;
    Some(lost(field(b"M")?).with_sqlstate(field(b"C")?))
}

/// Puts the cause of a lost connection in place of the bare fact.
pub(super) fn explained(error: Error, cause: Option<Error>) -> Error {
    match cause {
        Some(cause) if error.message().starts_with(LOST) => {
            annotated(cause, error.detail(), error.hint(), None)
        }
        _ => error,
    }
}

/// The same error, in other words.
pub(super) fn reworded(error: &Error, kind: ErrorKind, message: String) -> Error {
    let mut reworded = Error::new(kind, message);
    if let Some(code) = error.sqlstate() {
        reworded = reworded.with_sqlstate(code);
    }
    annotated(reworded, error.detail(), error.hint(), None)
}

fn annotated(mut error: Error, detail: Option<&str>, hint: Option<&str>, column: Option<&str>) -> Error {
    if let Some(detail) = detail {
        error = error.with_detail(detail);
    }
    if let Some(hint) = hint {
        error = error.with_hint(hint);
    }
    if let Some(column) = column {
        error = error.in_column(column);
    }
    error
}

pub(super) fn has_code(error: &Error, code: &SqlState) -> bool {
    error.sqlstate() == Some(code.code())
}

/// Whether a login failed for want of a free connection. PgBouncer has no code of its own for that.
pub(super) fn is_full(error: &Error) -> bool {
    has_code(error, &SqlState::TOO_MANY_CONNECTIONS)
        || (has_code(error, &SqlState::PROTOCOL_VIOLATION)
            && ["no more connections allowed", "client connections exceeded"]
                .iter()
                .any(|words| error.message().contains(words)))
}
