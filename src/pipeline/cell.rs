//! One value that needs more than its encoder: a NULL marker, another spelling, the server's parser.

use std::cell::RefCell;

use super::{Readers, survey};
use crate::copy::CopyFormat;
use crate::encode::{Declined, Encoder, copy_text};
use crate::format::Value;
use crate::format::json::{self, ElementKind};
use crate::map::Slot;
use crate::map::numbers::without_zero_fraction;
use crate::map::spelling::{Misspelled, Respelled, Spelling};
use crate::model::{ColumnType, Error, quote_value, shell_word};

pub const BINARY_NULL: [u8; 4] = (-1i32).to_be_bytes();

/// Why a row was not encoded.
pub enum Stop {
    /// It has to go through a text COPY, because of this value.
    NeedsText(String),
    BadRow(Error),
    /// Setting the row aside wouldn't help.
    BadInput(Error),
}

/// The least and the greatest value that a column was given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extremes {
    Known(i64, i64),
    /// Only the server has read some of the values.
    Unknown,
}

impl Extremes {
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Known(low, high), Self::Known(other_low, other_high)) => {
                Self::Known(low.min(other_low), high.max(other_high))
            }
            _ => Self::Unknown,
        }
    }
}

/// Everything that is decided once for a column of an input.
pub struct ColumnCodec {
    pub slot: Slot,
    pub encoder: Option<Encoder>,
    pub spelling: Spelling,
    /// A sequence will have to be advanced past its values.
    pub is_watched: bool,
    pub is_tolerant: bool,
}

/// Where one value goes.
pub struct Output<'a> {
    pub bytes: &'a mut Vec<u8>,
    pub format: CopyFormat,
    pub extremes: &'a mut Option<Extremes>,
}

impl ColumnCodec {
    #[inline(always)]
    pub fn is_null_marker(&self, text: &[u8]) -> bool {
        self.slot.nulls.iter().any(|marker| marker == text)
    }

    pub fn write_null(&self, out: Output) -> Result<(), Stop> {
        if self.slot.column.not_null {
            return Err(self.bad_row(Error::bad_data("the value is missing, but the column is NOT NULL")));
        }
        out.bytes.extend_from_slice(if out.format == CopyFormat::Binary { &BINARY_NULL } else { b"\\N" });
        Ok(())
    }

    /// `input` is where to search for proof of the column's reading, should this value need it.
    pub fn write_text(&self, text: &[u8], input: (&Readers, usize), out: Output) -> Result<(), Stop> {
        if self.is_tolerant && self.is_json_array(text) {
            return self.write_json_array(text, input, out);
        }
        match (text.strip_prefix(b"\\x"), &self.slot.column.kind) {
            // As a reject file holds the 16 bytes of a Parquet value.
            (Some(digits), ColumnType::Uuid) if self.is_tolerant && digits.len() == 32 => {
                self.write(digits, None, out)
            }
            _ => self.write(text, Some(input), out),
        }
    }

    /// A typed value, with its text. How the file spells numbers and dates in strings doesn't concern it.
    pub fn write_value(
        &self,
        value: Value,
        text: &[u8],
        input: (&Readers, usize),
        out: Output,
    ) -> Result<(), Stop> {
        let (start, kind) = (out.bytes.len(), &self.slot.column.kind);
        if out.format == CopyFormat::Binary && !self.is_watched && !matches!(value, Value::Json(_)) {
            if self.encoder.as_ref().is_some_and(|encoder| encoder.encode_value(value, out.bytes).is_ok()) {
                return Ok(());
            }
            out.bytes.truncate(start);
        }
        match value {
            Value::Bytes(bytes) => self.write_bytes(bytes, input, out),
            // Arrow writes a duration as a bare count of some unit, which the server would take for seconds.
            _ if lacks_unit(value, text, kind) => {
                Err(self.bad_row(Error::bad_data(format!("{} has no unit", quote_value(text))).with_hint(
                    "give it one with --expr, such as \"wait=(wait || ' microseconds')::interval\"",
                )))
            }
            Value::Json(json) if is_json(kind) => self.write(json, None, out),
            _ if self.is_json_array(text) => self.write_json_array(text, input, out),
            _ if kind.is_integer() && self.is_tolerant => self.write(
                str::from_utf8(text).map_or(text, |text| without_zero_fraction(text).as_bytes()),
                None,
                out,
            ),
            Value::Date(_) | Value::Timestamp { .. } => self.write(text, None, out),
            // A number in a date column is as ambiguous as it is in a CSV file.
            _ => self.write(text, kind.holds_dates().then_some(input), out),
        }
    }

    /// Old Parquet writers store strings as plain bytes, so that is what they are to most columns.
    fn write_bytes(&self, bytes: &[u8], input: (&Readers, usize), out: Output) -> Result<(), Stop> {
        let column = &self.slot.column;
        let is_shape = || ["geometry", "geography"].iter().any(|name| column.type_sql.contains(name));
        let prefix = match column.kind {
            ColumnType::Bytea => "\\x",
            ColumnType::Uuid if bytes.len() == 16 => "",
            // Well-known binary starts with its byte order, and PostGIS reads it in hexadecimal.
            ColumnType::Other { .. } if matches!(bytes, [0 | 1, ..]) && is_shape() => "",
            _ if str::from_utf8(bytes).is_ok() && !bytes.contains(&0) => {
                return self.write_text(bytes, input, out);
            }
            _ => {
                let error = Error::bad_data("the value is binary data, and not text");
                return Err(self.bad_row(error.with_hint("load it into a bytea column")));
            }
        };
        self.write(format!("{prefix}{}", hex::encode(bytes)).as_bytes(), None, out)
    }

    /// The server reads no JSON as an array, so taking `[1,2]` for `{1,2}` changes no value.
    fn is_json_array(&self, text: &[u8]) -> bool {
        matches!(self.slot.column.kind, ColumnType::Array { .. })
            && text.starts_with(b"[")
            && json::is_valid(text)
    }

    fn write_json_array(&self, text: &[u8], input: (&Readers, usize), out: Output) -> Result<(), Stop> {
        thread_local!(static LITERAL: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        let holds_json =
            matches!(&self.slot.column.kind, ColumnType::Array { element, .. } if is_json(element));
        let kind = if holds_json { ElementKind::Json } else { ElementKind::Plain };
        LITERAL.with_borrow_mut(|literal| {
            literal.clear();
            json::push_array_literal(text, kind, literal).map_err(|why| self.unreadable(why))?;
            self.write(literal, Some(input), out)
        })
    }

    /// Without an `input`, the text is never respelled.
    fn write(&self, text: &[u8], input: Option<(&Readers, usize)>, out: Output) -> Result<(), Stop> {
        let start = out.bytes.len();
        let mut attempt = |text: &[u8]| {
            out.bytes.truncate(start);
            self.encoder.as_ref().map_or(Err(Declined::Unsure), |encoder| encoder.encode(text, out.bytes))
        };
        let first = if self.spelling.goes_first() && input.is_some() { None } else { Some(attempt(text)) };
        let respelled = match first {
            Some(Ok(())) => Respelled::Same,
            // A quoted marker that is no value of the type can only mean NULL.
            Some(Err(Declined::Invalid(_))) | None if self.is_tolerant && self.is_null_marker(text) => {
                Respelled::Null
            }
            // A number that is too big for its column would be bigger still with `.` between thousands.
            Some(Err(Declined::Invalid(_))) if self.holds_fractions() && is_plain_number(text) => {
                Respelled::Same
            }
            _ => input.map_or(Ok(Respelled::Same), |input| self.respell(text, input))?,
        };
        let (outcome, spelled) = match &respelled {
            Respelled::Same => (first.unwrap_or_else(|| attempt(text)), text),
            Respelled::Text(spelled) => (attempt(spelled.as_bytes()), spelled.as_bytes()),
            Respelled::Null => {
                out.bytes.truncate(start);
                return self.write_null(out);
            }
        };
        match (outcome, out.format) {
            (Ok(()), CopyFormat::Binary) => {}
            (Err(Declined::Invalid(why)), _) => return Err(self.invalid(text, why)),
            (Err(Declined::Unsure), CopyFormat::Binary) => {
                return Err(Stop::NeedsText(format!(
                    "{} in column {}",
                    quote_value(text),
                    self.slot.column.name
                )));
            }
            (_, CopyFormat::Text) => {
                out.bytes.truncate(start);
                copy_text::push_escaped(spelled, out.bytes);
            }
        }
        if self.is_watched {
            let value = str::from_utf8(spelled).ok().and_then(|text| text.trim().parse().ok());
            let seen = value.map_or(Extremes::Unknown, |value| Extremes::Known(value, value));
            *out.extremes = Some(out.extremes.map_or(seen, |before| before.join(seen)));
        }
        Ok(())
    }

    fn holds_fractions(&self) -> bool {
        self.slot.column.kind.is_number() && !self.slot.column.kind.is_integer()
    }

    fn respell(&self, text: &[u8], (readers, input): (&Readers, usize)) -> Result<Respelled, Stop> {
        let search = || survey::search(readers, input, &self.slot);
        self.spelling.respell(text, self.slot.column.parser_takes_empty, &search).map_err(|fault| match fault
        {
            Misspelled::Value(error) => self.bad_row(error),
            Misspelled::Column(error) => Stop::BadInput(error.in_column(&self.slot.column.name)),
        })
    }

    /// `why` completes "the value ...".
    pub fn unreadable(&self, why: &str) -> Stop {
        self.bad_row(Error::bad_data(format!("the value {why}")))
    }

    pub fn bad_row(&self, error: Error) -> Stop {
        Stop::BadRow(error.in_column(&self.slot.column.name))
    }

    fn invalid(&self, text: &[u8], why: &str) -> Stop {
        let (column, value) = (&self.slot.column, quote_value(text));
        let error = Error::bad_data(format!("{value} {why}"));
        let could_be_marker = (1..=12).contains(&text.len()) && !column.kind.is_text() && !column.not_null;
        self.bad_row(match str::from_utf8(text) {
            Ok(word) if ["total", "sum"].iter().any(|label| word.to_lowercase().contains(label)) && !column.kind.is_text() => {
                error.with_hint("if this is a row of totals below the data, pass --skip-footer 1")
            }
            Ok(word) if could_be_marker && (!word.contains(|c: char| c.is_numeric()) || word.starts_with(['#', '0'])) => {
                let (everywhere, here) = (shell_word(word), shell_word(&format!("{}={word}", column.name)));
                error.with_hint(format!(
                    "if {value} means missing, pass --null {everywhere}, or --null-in {here} for this column alone"
                ))
            }
            _ if column.kind.is_date() => error.with_hint("if dates are written another way, pass --date-format"),
            _ => error.with_detail(format!("the column's type is {}", column.type_sql)),
        })
    }
}

fn is_plain_number(text: &[u8]) -> bool {
    fast_float2::parse::<f64, _>(text).is_ok()
}

pub fn is_json(kind: &ColumnType) -> bool {
    matches!(kind, ColumnType::Json | ColumnType::Jsonb)
}

/// A bare number, or a list of them, for an interval or an array of intervals.
fn lacks_unit(value: Value, text: &[u8], kind: &ColumnType) -> bool {
    match kind {
        ColumnType::Interval { .. } => matches!(value, Value::Integer(_)),
        ColumnType::Array { element, .. } if matches!(**element, ColumnType::Interval { .. }) => {
            text.starts_with(b"[") && !text.contains(&b'"') && text.iter().any(u8::is_ascii_digit)
        }
        _ => false,
    }
}
