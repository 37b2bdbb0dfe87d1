use std::str::FromStr;

use clap::{Args, ValueEnum};
use encoding_rs::Encoding;
use serde::Serialize;

use super::values::{Assignment, parse_byte, parse_size};
use crate::model::Error;

const DEFAULT_MAX_RECORD: u64 = 64_000_000;
/// The server takes no larger value or message.
const LARGEST_MAX_RECORD: u64 = 1_000_000_000;

/// How the bytes of an input become values.
#[derive(Args, Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ReadingOptions {
    /// The inputs' format [default: by file extension, or else csv]
    #[arg(long, value_enum)]
    pub format: Option<Format>,

    /// From archives and folders, take only the files that match (repeats)
    #[arg(long, value_name = "GLOB")]
    pub member: Vec<String>,

    /// Read public buckets without credentials
    #[arg(long)]
    #[serde(skip)]
    pub anonymous: bool,

    /// The character between fields [default: comma, tab, semicolon or pipe, as detected]
    #[arg(long, value_name = "CHAR", value_parser = parse_byte)]
    pub delimiter: Option<u8>,

    /// The character around fields [default: "]
    #[arg(long, value_name = "CHAR|none")]
    pub quote: Option<Quote>,

    /// A character that escapes the next one, inside and outside quotes, as MySQL's \ does
    #[arg(long, value_name = "CHAR", value_parser = parse_byte)]
    pub escape: Option<u8>,

    /// Unquoted text that means NULL, besides an empty field (repeats)
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    pub null: Vec<String>,

    /// Text that means NULL in one column (repeats)
    #[arg(long, value_name = "COLUMN=TEXT")]
    pub null_in: Vec<Assignment>,

    /// The first row is data: fields go to the table's columns in order, or to --columns
    #[arg(long)]
    pub no_header: bool,

    /// The first row is a header, whatever it looks like
    #[arg(long, conflicts_with = "no_header")]
    pub header: bool,

    /// Names for the fields, in the file's order, in place of a header's
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub columns: Vec<String>,

    /// Skip this many lines at the start of each input
    #[arg(long, value_name = "N")]
    pub skip_lines: Option<u64>,

    /// Skip this many lines at the end of each input
    #[arg(long, value_name = "N")]
    pub skip_footer: Option<u16>,

    /// Skip the lines that start with this text
    #[arg(long, value_name = "PREFIX", allow_hyphen_values = true)]
    pub comment: Option<String>,

    /// The encoding of inputs without a byte-order mark, such as windows-1252 [default: utf-8]
    #[arg(long, value_name = "NAME")]
    pub encoding: Option<String>,

    /// How dates are written, such as %d/%m/%Y (repeats)
    #[arg(long, value_name = "STRFTIME")]
    pub date_format: Vec<String>,

    /// The zone of times that have no offset, such as Europe/Berlin or +01:00 [default: the session's TimeZone]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    pub timezone: Option<String>,

    /// The decimal mark; the other one separates thousands
    #[arg(long, value_enum)]
    pub decimal: Option<DecimalMark>,

    /// Turn off all detection and tolerance, and read as the server's COPY does
    #[arg(long)]
    pub strict: bool,

    /// Refuse a record larger than this, up to 1GB [default: 64MB]
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    #[serde(skip)]
    pub max_record_size: Option<u64>,

    /// The CSV is S3 Inventory's, and has its URL-encoded keys in this field.
    #[arg(skip)]
    #[serde(skip)]
    pub(crate) inventory_key: Option<usize>,
}

impl ReadingOptions {
    /// `--timezone` for the server, which would read `+02:00` or `UTC+2` as west of Greenwich.
    pub(crate) fn server_zone(&self) -> Option<String> {
        let zone = self.timezone.as_deref()?.trim();
        let upper = zone.to_ascii_uppercase();
        let offset = ["UTC", "GMT"].iter().find_map(|name| upper.strip_prefix(name)).unwrap_or(&upper).trim();
        let (flipped, amount) = match offset.split_at_checked(1) {
            Some(("+", amount)) => ('-', amount),
            Some(("-", amount)) => ('+', amount),
            _ => ('-', offset),
        };
        if amount.is_empty() || !amount.bytes().all(|byte| byte.is_ascii_digit() || byte == b':') {
            return Some(zone.to_owned());
        }
        Some(match amount.split_at_checked(2).filter(|_| amount.len() == 4 && !amount.contains(':')) {
            Some((hours, minutes)) => format!("UTC{flipped}{hours}:{minutes}"),
            None => format!("UTC{flipped}{amount}"),
        })
    }

    pub(crate) fn text_encoding(&self) -> Result<Option<&'static Encoding>, Error> {
        let Some(name) = &self.encoding else { return Ok(None) };
        // The second attempt covers PostgreSQL's names, such as WIN1252 and LATIN-1.
        let respelled = name.to_lowercase().replace(['-', '_'], "").replace("win1", "cp1");
        [name, &respelled]
            .into_iter()
            .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()))
            .map(Some)
            .ok_or_else(|| {
                Error::refused(format!("--encoding {name} is not a known encoding"))
                    .with_hint("use a name such as windows-1252, iso-8859-2, shift_jis, gbk or utf-16le")
            })
    }

    pub(crate) fn record_limit(&self) -> usize {
        self.max_record_size.unwrap_or(DEFAULT_MAX_RECORD).min(LARGEST_MAX_RECORD) as usize
    }
}

/// A file format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
#[non_exhaustive]
pub enum Format {
    /// Delimited text with optional quotes
    Csv,
    /// The same, with tabs
    Tsv,
    /// The text format of COPY and pg_dump
    Text,
    /// One JSON object on each line
    #[value(alias = "ndjson", alias = "json")]
    Jsonl,
    /// Apache Parquet
    Parquet,
}

/// The character around fields, if the format has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Quote {
    /// Quotes are ordinary characters.
    None,
    /// An ASCII character.
    Char(u8),
}

impl FromStr for Quote {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if matches!(text, "none" | "") { Ok(Self::None) } else { parse_byte(text).map(Self::Char) }
    }
}

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
pub enum DecimalMark {
    /// 1,234.5
    Point,
    /// 1.234,5
    Comma,
}
