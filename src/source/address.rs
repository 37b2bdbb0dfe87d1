//! Arguments of the form `SCHEME://...`, which may hold secrets.

use std::fmt;
use std::path::Path;

use url::Url;

use super::Found;
use crate::model::{Error, Result};
#[cfg(feature = "remote")]
use {
    super::remote,
    crate::model::{ErrorKind, InputName},
};

/// `Display` shows only what is sure to be no secret.
#[derive(Clone)]
pub enum Address {
    /// The key is taken as written, as the clouds' own tools take it: `%`, `#` and `?` aren't
    /// URL syntax there.
    Cloud {
        cloud: Cloud,
        bucket: String,
        key: String,
    },
    Web(Box<Url>),
    /// Nothing is kept but the scheme.
    Unusable {
        scheme: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cloud {
    Amazon,
    Google,
}

impl Cloud {
    pub fn scheme(self) -> &'static str {
        match self {
            Self::Amazon => "s3",
            Self::Google => "gs",
        }
    }
}

/// Some programs take credentials as `?name=value` after a key, which no glob looks like.
pub fn without_query(key: &str) -> &str {
    let is_query = |rest: &str| {
        rest.split_once('=')
            .is_some_and(|(name, _)| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)))
    };
    key.match_indices('?').find(|(at, _)| is_query(&key[at + 1..])).map_or(key, |(at, _)| &key[..at])
}

impl Address {
    /// `None` for a path.
    pub fn parse(argument: &str) -> Option<Self> {
        let argument = argument.trim_start();
        // With the colon, for `jdbc:postgresql://`.
        let is_in_scheme = |c: char| c.is_ascii_alphanumeric() || "+-:".contains(c);
        let (scheme, rest) = argument.split_once("://").unwrap_or_default();
        if scheme.is_empty() || !scheme.chars().all(is_in_scheme) {
            // A mangled URL or a connection string must not be shown as a missing file.
            let scheme = match scheme.rsplit(|c| !is_in_scheme(c)).next() {
                _ if Path::new(argument).exists() => return None,
                Some(scheme) if !scheme.is_empty() => scheme,
                _ if argument.to_lowercase().contains("password=") => "postgresql",
                _ => return None,
            };
            return Some(Self::Unusable { scheme: scheme.to_ascii_lowercase() });
        }
        let scheme = scheme.to_ascii_lowercase();
        let in_cloud = |cloud| {
            let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
            let is_bucket = bucket.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
            (is_bucket && !bucket.is_empty()).then(|| Self::Cloud {
                cloud,
                bucket: bucket.into(),
                key: key.into(),
            })
        };
        let address = match scheme.as_str() {
            "s3" => in_cloud(Cloud::Amazon),
            "gs" => in_cloud(Cloud::Google),
            "http" | "https" => Url::parse(argument).ok().map(|url| Self::Web(url.into())),
            _ => None,
        };
        Some(address.unwrap_or(Self::Unusable { scheme }))
    }

    #[cfg(feature = "remote")]
    pub fn find(&self, anonymous: bool) -> Result<Vec<Found>> {
        let found = match self {
            Self::Cloud { cloud, bucket, key } => remote::Bucket::open(*cloud, bucket, anonymous)
                .and_then(|bucket| remote::find_keys(&bucket, key)),
            Self::Web(url) => {
                remote::find_url(url, self.to_string()).map(|object| vec![Found::Object(object)])
            }
            Self::Unusable { .. } => return Err(self.unsupported()),
        };
        found.map_err(|error| {
            error.with_kind(ErrorKind::Refused).at(InputName::new(0, self.to_string()).whole())
        })
    }

    #[cfg(not(feature = "remote"))]
    pub fn find(&self, _anonymous: bool) -> Result<Vec<Found>> {
        Err(self.unsupported())
    }

    pub fn unsupported(&self) -> Error {
        let Self::Unusable { scheme } = self else {
            return Error::refused(format!(
                "cannot read {self}: this pghaul was built without the feature `remote`"
            ));
        };
        let (problem, hint) = match scheme.as_str() {
            "s3" | "gs" => (
                "names no valid bucket",
                "write BUCKET/KEY after the scheme; credentials come from the environment",
            ),
            "http" | "https" => (
                "is not valid",
                "let nothing stand before it, and percent-encode any special character in its password",
            ),
            _ if scheme.contains("postgres") => {
                return Error::refused("a connection URL or string is not an input")
                    .with_hint("pass it to -d");
            }
            _ => ("is not supported", "inputs are paths, -, and s3://, gs://, http:// and https:// URLs"),
        };
        Error::refused(format!("the {scheme}:// URL {problem}")).with_hint(hint)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cloud { cloud, bucket, key } => {
                write!(f, "{}://{bucket}/{}", cloud.scheme(), without_query(key))
            }
            Self::Web(url) => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
            Self::Unusable { scheme } => write!(f, "{scheme}://..."),
        }
    }
}
