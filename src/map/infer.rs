//! The type of a new column: the narrowest that holds every value without changing its meaning.

use jiff::civil::{Date, Time};

use super::dates::{self, DateOrder, DateText};
use super::numbers;
use crate::model::{Column, ColumnType, NumericLimits};
use crate::options::{DecimalMark, ReadingOptions};

/// Longer digit strings are card numbers and codes far more often than amounts.
const MAX_INTEGER_DIGITS: usize = 15;

/// What programs write for a missing value.
const USUAL_MARKERS: [&str; 8] = ["NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "\\N"];

const BOOL: u16 = 1;
const INTEGER: u16 = 1 << 1;
const POINT_NUMBER: u16 = 1 << 2;
const COMMA_NUMBER: u16 = 1 << 3;
const UUID: u16 = 1 << 4;
const DATE: u16 = 1 << 5;
const TIMESTAMP: u16 = 1 << 6;
const TIMESTAMPTZ: u16 = 1 << 7;
const TIME: u16 = 1 << 8;
const DAY_FIRST: u16 = 1 << 9;
const MONTH_FIRST: u16 = 1 << 10;
const NUMBERS: u16 = INTEGER | POINT_NUMBER | COMMA_NUMBER;
const DATES: u16 = DATE | TIMESTAMP | TIMESTAMPTZ;
const ORDERS: u16 = DAY_FIRST | MONTH_FIRST;

/// The readings that every value of a field has allowed so far.
#[derive(Clone, Copy, Debug)]
pub struct Guess {
    allowed: u16,
    has_values: bool,
    has_commas: bool,
    has_year_last: bool,
    /// A JSON object or array.
    has_documents: bool,
    /// A value that may mean a missing one, though no option says so. The readings leave it out.
    marker: Option<&'static str>,
}

impl Default for Guess {
    fn default() -> Self {
        Self {
            allowed: u16::MAX,
            has_values: false,
            has_commas: false,
            has_year_last: false,
            has_documents: false,
            marker: None,
        }
    }
}

impl Guess {
    pub fn is_text(&self) -> bool {
        self.allowed & !ORDERS == 0
    }

    pub fn observe(&mut self, text: &[u8], is_quoted: bool, options: &ReadingOptions) {
        if text.is_empty() && !options.strict {
            return;
        }
        let text = str::from_utf8(text).unwrap_or_default();
        if let Some(marker) = USUAL_MARKERS.into_iter().find(|marker| *marker == text) {
            self.marker = Some(marker);
            return;
        }
        self.has_values = true;
        let mut readings = ORDERS;
        if self.allowed & NUMBERS != 0 {
            readings |= self.as_number(text, is_quoted, options);
        }
        if self.allowed & DATES != 0 {
            readings = readings & !ORDERS | self.as_date(text, options);
        }
        if self.allowed & BOOL != 0
            && (text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false"))
        {
            readings |= BOOL;
        }
        if self.allowed & UUID != 0 && text.len() == 36 && uuid::Uuid::try_parse(text).is_ok() {
            readings |= UUID;
        }
        // 10:30 could as well be a duration or a score.
        if self.allowed & TIME != 0 && text.len() >= 8 && after_time(text) == Some("") {
            readings |= TIME;
        }
        self.allowed &= readings;
    }

    /// A JSON value says what it is. A string may still hold a date or a UUID.
    pub fn observe_json(&mut self, json: &[u8], text: &[u8], options: &ReadingOptions) {
        let readings = match json.first() {
            Some(b'"') if text.is_empty() || self.is_text() => return self.observe(b"", false, options),
            Some(b'"') => {
                self.observe(text, false, options);
                !(NUMBERS | BOOL)
            }
            Some(b'{' | b'[') => {
                self.has_documents = true;
                0
            }
            Some(b't' | b'f') => BOOL,
            _ if str::from_utf8(json).is_ok_and(|number| number.parse::<i64>().is_ok()) => {
                INTEGER | POINT_NUMBER
            }
            _ => POINT_NUMBER,
        };
        self.has_values = true;
        self.allowed &= readings | ORDERS;
    }

    pub fn merge(&mut self, other: Self) {
        self.allowed &= other.allowed;
        self.has_values |= other.has_values;
        self.has_commas |= other.has_commas;
        self.has_year_last |= other.has_year_last;
        self.has_documents |= other.has_documents;
        self.marker = self.marker.or(other.marker);
    }

    /// The marker that alone makes the column text, and the type that it would have without.
    pub fn spoiling_marker(&self, options: &ReadingOptions) -> Option<(&'static str, String)> {
        let without = Self { marker: None, ..*self }.column("", options);
        Some((self.marker.filter(|_| !self.has_documents && !without.kind.is_text())?, without.type_sql))
    }

    pub fn column(&self, name: &str, options: &ReadingOptions) -> Column {
        let allows = |reading: u16| self.has_values && self.marker.is_none() && self.allowed & reading != 0;
        let is_number = match (allows(POINT_NUMBER), allows(COMMA_NUMBER)) {
            (true, true) => !self.has_commas,
            // 192.168.100.200 has what look like thousands separators, but no decimal comma.
            (false, true) => self.has_commas || options.decimal.is_some(),
            (is_point, false) => is_point,
        };
        let has_order = !self.has_year_last || allows(DAY_FIRST) != allows(MONTH_FIRST);
        let (kind, type_sql) = match () {
            () if self.has_documents => (ColumnType::Jsonb, "jsonb"),
            () if allows(BOOL) => (ColumnType::Bool, "boolean"),
            () if allows(DATE) && has_order => (ColumnType::Date, "date"),
            () if allows(TIMESTAMP) && has_order => (ColumnType::Timestamp { precision: None }, "timestamp"),
            () if allows(TIMESTAMPTZ) && has_order => {
                (ColumnType::TimestampTz { precision: None }, "timestamptz")
            }
            () if allows(INTEGER) => (ColumnType::Int8, "bigint"),
            () if is_number => (ColumnType::Numeric(None), "numeric"),
            () if allows(UUID) => (ColumnType::Uuid, "uuid"),
            () if allows(TIME) => (ColumnType::Time { precision: None }, "time"),
            () => return Column::text(name),
        };
        Column::new(name, kind, type_sql)
    }

    fn as_number(&mut self, text: &str, is_quoted: bool, options: &ReadingOptions) -> u16 {
        let unsigned = text.strip_prefix('-').unwrap_or(text).as_bytes();
        let digits = unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count();
        if digits > 1 && unsigned.starts_with(b"0") || unsigned.is_empty() {
            return 0;
        }
        if digits == unsigned.len() {
            return if digits <= MAX_INTEGER_DIGITS { NUMBERS } else { 0 };
        }
        // An exponent needs its sign and two digits at most, since 12E3 and 1E500 are usually codes.
        let mantissa = match unsigned {
            [mantissa @ .., b'e' | b'E', b'+' | b'-', _]
            | [mantissa @ .., b'e' | b'E', b'+' | b'-', _, _] => mantissa,
            whole => whole,
        };
        if mantissa.len() > 100
            || !mantissa.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
            || text.ends_with(['.', ','])
        {
            return 0;
        }
        let has_comma = mantissa.contains(&b',');
        self.has_commas |= has_comma;
        let reads = |mark: DecimalMark| {
            let is_allowed = match options.decimal {
                Some(given) => given == mark,
                None if options.strict => mark == DecimalMark::Point && !has_comma,
                // "1,2" in quotes may be a list.
                None => mark == DecimalMark::Point || !(is_quoted && has_comma),
            };
            is_allowed && numbers::read(text, mark).is_some()
        };
        let point = self.allowed & POINT_NUMBER != 0 && reads(DecimalMark::Point);
        let comma = self.allowed & COMMA_NUMBER != 0 && reads(DecimalMark::Comma);
        // Without a fraction, "1,234" proves no mark even where a decimal comma is ruled out.
        let is_unproven =
            is_quoted && has_comma && options.decimal.is_none() && numbers::proof(text).is_none();
        (if point { POINT_NUMBER } else { 0 }) | if comma || is_unproven && point { COMMA_NUMBER } else { 0 }
    }

    fn as_date(&mut self, text: &str, options: &ReadingOptions) -> u16 {
        if let Some(iso) = options.date_format.iter().find_map(|format| dates::read_with_format(text, format))
        {
            return as_iso(&iso) | ORDERS;
        }
        let iso = as_iso(text);
        if iso != 0 || options.strict || !options.date_format.is_empty() {
            return iso | ORDERS;
        }
        let DateText::NeedsOrder(date) = dates::classify(text) else { return 0 };
        self.has_year_last = true;
        [(DateOrder::DayFirst, DAY_FIRST), (DateOrder::MonthFirst, MONTH_FIRST)]
            .into_iter()
            .filter_map(|(order, bit)| Some(as_iso(&date.read(order)?) | bit))
            .fold(0, |all, readings| all | readings)
    }
}

/// A column that holds the values of both, unchanged.
pub fn wider(one: &Column, other: &Column) -> Option<Column> {
    use ColumnType::{Float4, Float8, Int2, Int4, Int8, Numeric};
    match (&one.kind, &other.kind) {
        (own, others) if own == others => Some(one.clone()),
        (Int4, Int2) | (Int8, Int2 | Int4) | (Float8, Float4 | Int2 | Int4) => Some(one.clone()),
        (Int2, Int4) | (Int2 | Int4, Int8) | (Float4 | Int2 | Int4, Float8) => Some(other.clone()),
        (Numeric(Some(own)), Numeric(Some(others))) => {
            let scale = own.scale.max(others.scale);
            let whole = |limits: &NumericLimits| limits.precision as i16 - limits.scale;
            let precision = (whole(own).max(whole(others)) + scale) as _;
            let kind = Numeric(Some(NumericLimits { precision, scale }));
            Some(Column::new(&one.name, kind, format!("numeric({precision},{scale})")))
        }
        (Numeric(_) | Int2 | Int4 | Int8, Numeric(_) | Int2 | Int4 | Int8) => {
            Some(Column::new(&one.name, Numeric(None), "numeric"))
        }
        _ => None,
    }
}

fn number(text: &str, at: usize, digits: usize) -> Option<i16> {
    text.get(at..at + digits).filter(|part| part.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok()
}

fn as_iso(text: &str) -> u16 {
    let date = || Date::new(number(text, 0, 4)?, number(text, 5, 2)? as i8, number(text, 8, 2)? as i8).ok();
    let Some(([_, _, _, _, b'-', _, _, b'-', _, _], rest)) = text.as_bytes().split_first_chunk() else {
        return 0;
    };
    if date().is_none_or(|date| date.year() < 1) {
        return 0;
    }
    let zone = match rest {
        [] => return DATE | TIMESTAMP,
        [b' ' | b'T', ..] => text.get(11..).and_then(after_time),
        _ => None,
    };
    let is_offset = |zone: &str| {
        let minutes = zone.get(3..).map(|minutes| minutes.strip_prefix(':').unwrap_or(minutes));
        zone.starts_with(['+', '-'])
            && number(zone, 1, 2).is_some_and(|hours| hours < 16)
            && minutes.is_some_and(|part| {
                part.is_empty() || part.len() == 2 && number(part, 0, 2).is_some_and(|n| n < 60)
            })
    };
    match zone {
        Some("") => TIMESTAMP,
        Some(zone) if matches!(zone, "Z" | " UTC") || is_offset(zone) => TIMESTAMPTZ,
        _ => 0,
    }
}

/// What follows `HH:MM[:SS[.ffffff]]`. More digits would be rounded, so they are left over.
fn after_time(text: &str) -> Option<&str> {
    let has_colon = |at: usize| text.as_bytes().get(at) == Some(&b':');
    let (seconds, rest) =
        if has_colon(5) { (number(text, 6, 2)?, text.get(8..)?) } else { (0, text.get(5..)?) };
    Time::new(number(text, 0, 2)? as i8, number(text, 3, 2)? as i8, seconds as i8, 0)
        .ok()
        .filter(|_| has_colon(2))?;
    match rest.strip_prefix('.').filter(|_| has_colon(5)) {
        Some(fraction) => match fraction.bytes().take(6).take_while(u8::is_ascii_digit).count() {
            0 => None,
            digits => fraction.get(digits..),
        },
        None => Some(rest),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_holds_every_value_without_loss() {
        for (values, expected) in [
            (&["1", "-20", ""][..], "bigint"),
            (&["1", "007"], "text"),
            (&["4111111111111111"], "text"),
            (&["+4930123"], "text"),
            (&["1", "2.50", "1e-07"], "numeric"),
            (&["12E3"], "text"),
            (&["1.234,50", "7"], "numeric"),
            (&["1,234"], "text"),
            (&["1,5", "2.5"], "text"),
            (&["192.168.100.200"], "text"),
            (&["TRUE", "false"], "boolean"),
            (&["2024-02-29"], "date"),
            (&["2023-02-29"], "text"),
            (&["2024-02-29", "2024-02-29 10:00"], "timestamp"),
            (&["2024-02-29T10:00:00.5Z", "2024-02-29 10:00:00+05:30"], "timestamptz"),
            (&["2024-02-29T10:00:00Z", "2024-02-29 10:00:00"], "text"),
            (&["2024-02-29 10:00:00.123456789"], "text"),
            (&["03/04/2024", "14/03/2024"], "date"),
            (&["03/04/2024"], "text"),
            (&["14/03/2024", "03/14/2024"], "text"),
            (&["10:00:30"], "time"),
            (&["0191d6a8-7c3e-7b1a-9f00-000000000001"], "uuid"),
            (&[], "text"),
        ] {
            let (mut guess, options) = (Guess::default(), ReadingOptions::default());
            values.iter().for_each(|value| guess.observe(value.as_bytes(), false, &options));
            assert_eq!(guess.column("c", &options).type_sql, expected, "{values:?}");
        }
    }
}
