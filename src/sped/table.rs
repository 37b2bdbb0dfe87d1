//! The types of the SPED tables' columns, and rows on their way to COPY.

use std::sync::Arc;

use crate::copy::{CopyFormat, Destination, RowEnd, Rows};
use crate::encode::{Declined, Encoder, ValueSettings};
use crate::model::{ColumnType, Error, InputName, Provenance, Result, quote_value};

const TEXT: ColumnType = ColumnType::Text { max_chars: None };
const TEXT_OID: u32 = 25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    /// Without a precision, so that nothing is rounded.
    Number,
    Integer,
    Date,
    Timestamp,
    Texts,
}

impl Kind {
    /// As the server's `format_type` spells it.
    pub fn sql(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Number => "numeric",
            Self::Integer => "bigint",
            Self::Date => "date",
            Self::Timestamp => "timestamp with time zone",
            Self::Texts => "text[]",
        }
    }

    /// The error for a value, as the file spells it, that isn't of this kind.
    pub fn misfit(self, value: &[u8], form: &str) -> Error {
        let noun = match self {
            Self::Text | Self::Texts => "text",
            Self::Number => "a number",
            Self::Integer => "a whole number",
            Self::Date => "a date",
            Self::Timestamp => "a time",
        };
        Error::bad_data(format!("{} is not {noun}{form}", quote_value(value)))
    }
}

/// An encoder for each `Kind`, in its order.
pub struct Encoders([Option<Encoder>; 6]);

impl Encoders {
    /// No setting of the session matters: a time comes with its offset, and no text has a limit.
    pub fn new() -> Self {
        let types = [
            TEXT,
            ColumnType::Numeric(None),
            ColumnType::Int8,
            ColumnType::Date,
            ColumnType::TimestampTz { precision: None },
            ColumnType::Array { element_oid: TEXT_OID, element: Box::new(TEXT) },
        ];
        Self(types.map(|kind| Encoder::new(&kind, &ValueSettings::default())))
    }
}

/// Rows of one table, in COPY's binary format.
#[derive(Clone, Default)]
pub struct RowBuffer {
    bytes: Vec<u8>,
    ends: Vec<RowEnd>,
}

impl RowBuffer {
    /// `columns` is within PostgreSQL's limit of 1,600.
    pub fn begin_row(&mut self, columns: usize) {
        self.bytes.extend_from_slice(&(columns as u16).to_be_bytes());
    }

    pub fn put_null(&mut self) {
        self.bytes.extend_from_slice(&(-1i32).to_be_bytes());
    }

    pub fn put_int4(&mut self, value: i32) {
        self.bytes.extend_from_slice(&(4 << 32 | u64::from(value.cast_unsigned())).to_be_bytes());
    }

    /// `text` is spelt as the server spells it. Empty is NULL.
    #[inline]
    pub fn put(&mut self, encoders: &Encoders, kind: Kind, text: &[u8]) -> Result<(), Declined> {
        if text.is_empty() {
            self.put_null();
            return Ok(());
        }
        encoders.0[kind as usize].as_ref().ok_or(Declined::Unsure)?.encode(text, &mut self.bytes)
    }

    pub fn end_row(&mut self, line: u64) {
        self.ends.push(RowEnd { line, encoded: self.bytes.len(), ..RowEnd::default() });
    }

    pub fn append(&mut self, other: &Self) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(&other.bytes);
        self.ends.extend(other.ends.iter().map(|end| RowEnd { encoded: start + end.encoded, ..*end }));
    }

    pub fn rows(&self) -> u64 {
        self.ends.len() as u64
    }

    pub fn memory(&self) -> usize {
        self.bytes.len() + size_of_val(self.ends.as_slice())
    }

    /// The server's errors are put down to `input`. Rows of several inputs are sent again apart
    /// before such an error is shown.
    pub fn into_rows(self, destination: Arc<Destination>, input: &InputName) -> Rows {
        let from = Provenance {
            name: input.clone(),
            preamble: Vec::new(),
            extension: "",
            encoding: encoding_rs::UTF_8,
        };
        Rows {
            destination,
            format: CopyFormat::Binary,
            from: Arc::new(from),
            bytes: self.bytes.into(),
            originals: Default::default(),
            ends: self.ends,
        }
    }
}

/// Whether `text` is digits, with at most a sign and one `mark`. The server reads more: `NaN`, `1e3`.
pub fn is_plain_number(text: &[u8], mark: u8) -> bool {
    let digits = text.strip_prefix(b"-").or_else(|| text.strip_prefix(b"+")).unwrap_or(text);
    digits.iter().all(|&byte| byte.is_ascii_digit() || byte == mark)
}
