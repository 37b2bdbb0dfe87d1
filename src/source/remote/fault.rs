//! What a failed request means. The libraries' own messages are never shown whole: they hold URLs,
//! and an error page of S3 can repeat the session token.

use std::time::Duration;

use object_store::RetryError;
use object_store::client::{HttpError, HttpErrorKind};
use reqwest::StatusCode;

use crate::model::{Error, ErrorKind};
use crate::source::changed;

#[derive(Debug)]
pub struct Fault {
    pub cause: Cause,
    pub error: Error,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// Throttling, a server's error or a broken transfer, with the pause that the server asks for.
    Passing(Option<Duration>),
    Unreachable,
    Missing,
    Denied,
    /// Even the first byte is out of range.
    Empty,
    WrongRegion,
    Lasting,
}

impl Fault {
    fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, error: Error::new(ErrorKind::Io, message) }
    }

    pub fn cut_short() -> Self {
        Self::new(Cause::Passing(None), "the transfer ended early")
    }

    /// `page` is the body of an object store's reply.
    pub fn of_status(status: StatusCode, page: &str, pause: Option<Duration>) -> Self {
        let element = |name: &str| Some(page.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
        let code = element("Code").unwrap_or_default();
        let (cause, message) = match (status.as_u16(), code) {
            (_, "NoSuchBucket") => (Cause::Lasting, "the bucket does not exist"),
            (_, "InvalidObjectState") => (Cause::Lasting, "it is archived, and must be restored first"),
            (_, "AuthorizationHeaderMalformed" | "IllegalLocationConstraintException") => {
                (Cause::WrongRegion, WRONG_REGION)
            }
            (_, "InvalidAccessKeyId" | "SignatureDoesNotMatch" | "ExpiredToken" | "InvalidToken")
            | (401, _) => (Cause::Lasting, "the server wants other credentials"),
            (403, _) => (Cause::Denied, "access is denied"),
            (404 | 410, _) => (Cause::Missing, "it does not exist"),
            (412, _) => return changed().into(),
            (416, _) => (Cause::Empty, "it is shorter than it was"),
            (408 | 429 | 500 | 502..=599, _) | (_, "RequestTimeout") => {
                (Cause::Passing(pause), "the server is busy or failing")
            }
            _ => (Cause::Lasting, "the server refused the request"),
        };
        let mut fault = Self::new(cause, format!("{message} (HTTP {status})"));
        if let Some(explanation) = element("Message") {
            fault.error = fault.error.with_detail(format!("{code}: {explanation:.300}"));
        }
        fault
    }

    fn of_network(is_connect: bool, root_cause: &dyn std::error::Error) -> Self {
        if is_connect {
            Self::new(Cause::Unreachable, format!("cannot connect to its server: {root_cause}"))
        } else {
            Self::new(Cause::Passing(None), format!("the transfer broke: {root_cause}"))
        }
    }
}

const WRONG_REGION: &str = "the bucket is in another region than AWS_REGION says";

fn causes<'a>(
    error: &'a (dyn std::error::Error + 'static),
) -> impl Iterator<Item = &'a (dyn std::error::Error + 'static)> {
    std::iter::successors(Some(error), |error| error.source())
}

impl From<object_store::Error> for Fault {
    fn from(error: object_store::Error) -> Self {
        let root_cause = causes(&error).last().unwrap_or(&error);
        let reply = causes(&error).find_map(|cause| cause.downcast_ref::<RetryError>());
        let network = causes(&error).find_map(|cause| cause.downcast_ref::<HttpError>());
        if let Some(own) = root_cause.downcast_ref::<Error>() {
            own.clone().into()
        } else if let Some((reply, status)) = reply.and_then(|reply| Some((reply, reply.status()?))) {
            Self::of_status(status, reply.body().unwrap_or_default(), None)
        } else if let Some(network) =
            network.filter(|network| network.kind() != HttpErrorKind::InvalidRequest)
        {
            Self::of_network(network.kind() == HttpErrorKind::Connect, root_cause)
        } else if root_cause.to_string().contains("redirect without LOCATION") {
            Self::new(Cause::WrongRegion, WRONG_REGION)
        } else {
            Self::new(Cause::Lasting, root_cause.to_string())
        }
    }
}

impl From<reqwest::Error> for Fault {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let root_cause = causes(&error).last().unwrap_or(&error);
        if error.is_redirect() || error.is_builder() {
            Self::new(Cause::Lasting, root_cause.to_string())
        } else {
            Self::of_network(error.is_connect(), root_cause)
        }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { cause: Cause::Lasting, error }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        fault.error
    }
}
