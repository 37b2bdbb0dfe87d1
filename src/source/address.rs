//! Arguments of the form `SCHEME://...`, which may hold secrets.

use std::fmt;

use url::Url;

use crate::model::Error;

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

impl Address {
    /// `None` for a path.
    pub fn parse(argument: &str) -> Option<Self> {
        let (scheme, rest) = argument.split_once("://")?;
        // With the colon, for `jdbc:postgresql://`.
        if scheme.is_empty() || !scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-:".contains(c)) {
            return None;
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
            "http" | "https" => ("is not valid", "percent-encode any special character in its password"),
            _ if scheme.contains("postgres") => ("is not an input", "pass the connection URL to -d"),
            _ => ("is not supported", "inputs are paths, -, and s3://, gs://, http:// and https:// URLs"),
        };
        Error::refused(format!("the {scheme}:// URL {problem}")).with_hint(hint)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cloud { cloud: Cloud::Amazon, bucket, key } => write!(f, "s3://{bucket}/{key}"),
            Self::Cloud { cloud: Cloud::Google, bucket, key } => write!(f, "gs://{bucket}/{key}"),
            Self::Web(url) => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
            Self::Unusable { scheme } => write!(f, "{scheme}://..."),
        }
    }
}
