//! The values that flags take.

use std::fmt;
use std::num::{IntErrorKind, ParseIntError};
use std::str::FromStr;
use std::time::Duration;

/// A number of rows, or a share of them.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum Limit {
    /// At most this many.
    Rows(u64),
    /// At most this many in a hundred.
    Percent(f64),
}

impl Limit {
    pub(crate) fn allows(self, rows: u64, of_total: u64) -> bool {
        match self {
            Self::Rows(limit) => rows <= limit,
            Self::Percent(limit) => rows as f64 * 100.0 <= limit * of_total as f64,
        }
    }

    pub(crate) fn allows_any(self) -> bool {
        self.allows(1, u64::MAX)
    }
}

impl Default for Limit {
    fn default() -> Self {
        Self::Rows(0)
    }
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_suffix('%') {
            Some(share) => {
                share.parse().ok().filter(|share| (0.0..=100.0).contains(share)).map(Self::Percent)
            }
            None => text.parse().ok().map(Self::Rows),
        }
        .ok_or("expected a number of rows, or a share such as 0.5%")
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rows(rows) => write!(f, "{rows}"),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}

/// `COLUMN=VALUE`, split at the first `=`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Assignment {
    /// A column of the table.
    pub column: String,
    /// A header name, a constant or SQL, as the flag says.
    pub value: String,
}

impl Assignment {
    /// The same as parsing `column=value`.
    pub fn new(column: impl Into<String>, value: impl Into<String>) -> Self {
        Self { column: column.into(), value: value.into() }
    }
}

impl FromStr for Assignment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.split_once('=') {
            Some((column, value)) if !column.trim().is_empty() => Ok(Self::new(column.trim(), value)),
            _ => Err("expected a column's name, then = and a value"),
        }
    }
}

/// For a type that has no zero.
pub fn parse_count<T: FromStr<Err = ParseIntError>>(text: &str) -> Result<T, String> {
    text.parse().map_err(|cause: ParseIntError| match cause.kind() {
        IntErrorKind::PosOverflow => "that is too many".into(),
        _ => "expected a whole number, from 1".into(),
    })
}

pub fn parse_size(text: &str) -> Result<u64, String> {
    text.parse::<bytesize::ByteSize>().map(|size| size.0).map_err(|_| "expected a size such as 64MB".into())
}

/// A bare number counts seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text).ok(),
    }
    .ok_or_else(|| "expected a time such as 500ms, 10s or 2min".into())
}

/// One character of a dialect. A tab is hard to type in a shell, so it has names.
pub fn parse_byte(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        b"\\t" | b"tab" => Ok(b'\t'),
        [byte] if !matches!(byte, b'\n' | b'\r' | 0) => Ok(*byte),
        _ => Err("expected one ASCII character, or \\t for a tab".into()),
    }
}
