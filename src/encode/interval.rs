//! `interval`, in the server's own style (`1 year 2 mons -3 days +04:05:06.7`) and in ISO 8601's
//! (`P1Y2M3DT4H5M6.7S`), with the units in falling order and a fraction on the seconds alone.

use super::clock::{self, MICROS_PER_SECOND, Precision};
use super::scanner::{Scanner, is_any_of, trim};
use super::{Declined, Encoded, ValueSettings, datetime, field};

/// Up to here, a count fits every version's fields and leaves a double exact to the microsecond.
const MAX_COUNT_DIGITS: usize = 8;
const MAX_FRACTION_DIGITS: usize = 6;
/// The server refuses values that overflow a small buffer, so long ones are left to it.
const MAX_LENGTH: usize = 120;

const MICROS_PER_MINUTE: i64 = 60 * MICROS_PER_SECOND;
const MICROS_PER_HOUR: i64 = 60 * MICROS_PER_MINUTE;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Unit {
    Year,
    Month,
    Week,
    Day,
    Hour,
    Minute,
    Second,
}

const UNIT_NAMES: [(Unit, &[&str]); 7] = [
    (Unit::Day, &["days", "day", "d"]),
    (Unit::Year, &["years", "year", "yrs", "yr", "y"]),
    (Unit::Month, &["mons", "mon", "months", "month"]),
    (Unit::Week, &["weeks", "week", "w"]),
    (Unit::Hour, &["hours", "hour", "hrs", "hr", "h"]),
    (Unit::Minute, &["minutes", "minute", "mins", "min", "m"]),
    (Unit::Second, &["seconds", "second", "secs", "sec", "s"]),
];

/// The bit of each field in the upper half of a type modifier, smallest field first.
const FIELD_BITS: [(Unit, i32); 6] = [
    (Unit::Second, 12),
    (Unit::Minute, 11),
    (Unit::Hour, 10),
    (Unit::Day, 3),
    (Unit::Month, 1),
    (Unit::Year, 2),
];
const MINUTE_TO_SECOND: i32 = 1 << 11 | 1 << 12;

#[derive(Clone, Debug)]
pub struct Interval {
    /// The column drops what lies below this, and takes a bare number to count it.
    smallest: Unit,
    precision: Precision,
    /// `1:30` is minutes and seconds.
    is_minute_to_second: bool,
    is_sql_standard: bool,
}

impl Interval {
    pub fn new(typmod: i32, settings: &ValueSettings) -> Self {
        let fields = typmod >> 16;
        Self {
            smallest: FIELD_BITS
                .iter()
                .find(|(_, bit)| fields >> bit & 1 == 1)
                .map_or(Unit::Second, |it| it.0),
            precision: u8::try_from(typmod & 0xffff).ok().into(),
            is_minute_to_second: fields == MINUTE_TO_SECOND,
            is_sql_standard: settings.sql_standard_intervals,
        }
    }

    pub fn encode(&self, text: &[u8], out: &mut Vec<u8>) -> Encoded {
        let span = match text {
            _ if text.len() > MAX_LENGTH => return Err(Declined::Unsure),
            [b'P', fields @ ..] => parse_iso(Scanner(fields)).ok_or(Declined::Unsure)?,
            _ => self.parse_words(Scanner(trim(text))).ok_or_else(|| unknown_spelling(text))?,
        };
        let Span { months, days, micros, .. } = span;
        let (months, days, micros) = match self.smallest {
            Unit::Year => (months / 12 * 12, 0, 0),
            Unit::Month => (months, 0, 0),
            Unit::Week | Unit::Day => (months, days, 0),
            Unit::Hour => (months, days, micros / MICROS_PER_HOUR * MICROS_PER_HOUR),
            Unit::Minute => (months, days, micros / MICROS_PER_MINUTE * MICROS_PER_MINUTE),
            Unit::Second => (months, days, self.precision.round(micros)),
        };
        field::put_with(out, |out| {
            out.extend_from_slice(&micros.to_be_bytes());
            out.extend_from_slice(&days.to_be_bytes());
            out.extend_from_slice(&months.to_be_bytes());
            Ok(())
        })
    }

    fn parse_words(&self, mut scanner: Scanner) -> Option<Span> {
        if self.is_sql_standard && scanner.peek()? == b'-' {
            return None;
        }
        let mut span = Span::default();
        loop {
            let count = Count::scan(&mut scanner)?;
            if scanner.eat(b':') {
                return self.finish_with_clock(span, count, scanner);
            }
            if scanner.is_done() && span.last.is_none() {
                return span.plus(count, self.smallest);
            }
            scanner.skip_spaces();
            let word = scanner.letters();
            span = span.plus(count, UNIT_NAMES.iter().find(|(_, names)| is_any_of(word, names))?.0)?;
            if scanner.is_done() {
                return Some(span);
            }
            // Python writes `1 day, 2:03:04`.
            scanner.eat(b',');
            scanner.skip_spaces().then_some(())?;
        }
    }

    /// Reads what follows the hours and their colon.
    fn finish_with_clock(&self, span: Span, hours: Count, mut scanner: Scanner) -> Option<Span> {
        let sixtieths = |scanner: &mut Scanner| scanner.number(2).filter(|&it| it < 60).map(|it| it as i32);
        let minutes = Count { whole: sixtieths(&mut scanner)?, micros: None, ..hours };
        let span = span.plus(hours, Unit::Hour)?.plus(minutes, Unit::Minute)?;
        if scanner.is_done() {
            return (!self.is_minute_to_second).then_some(span);
        }
        scanner.require(b':')?;
        let whole = sixtieths(&mut scanner)?;
        let micros = Some(clock::fraction(&mut scanner, MAX_FRACTION_DIGITS)?);
        span.plus(Count { whole, micros, ..hours }, Unit::Second).filter(|_| scanner.is_done())
    }
}

/// Some versions read a lone point as zero.
#[cold]
fn unknown_spelling(text: &[u8]) -> Declined {
    if text.contains(&b'.') {
        Declined::Unsure
    } else {
        datetime::unknown_spelling(text, "is not an interval")
    }
}

/// Reads what follows the `P`.
fn parse_iso(mut scanner: Scanner) -> Option<Span> {
    let mut span = Span::default();
    let mut in_time = false;
    loop {
        in_time = in_time || scanner.eat(b'T');
        (scanner.peek()? != b'+').then_some(())?;
        let count = Count::scan(&mut scanner)?;
        let unit = match (in_time, scanner.take()?) {
            (false, b'Y') => Unit::Year,
            (false, b'M') => Unit::Month,
            (false, b'W') => Unit::Week,
            (false, b'D') => Unit::Day,
            (true, b'H') => Unit::Hour,
            (true, b'M') => Unit::Minute,
            (true, b'S') => Unit::Second,
            _ => return None,
        };
        span = span.plus(count, unit)?;
        if scanner.is_done() {
            return Some(span);
        }
    }
}

#[derive(Clone, Copy)]
struct Count {
    sign: i32,
    whole: i32,
    /// The fraction, if one was written.
    micros: Option<i64>,
}

impl Count {
    fn scan(scanner: &mut Scanner) -> Option<Self> {
        let sign = if scanner.minus() { -1 } else { 1 };
        let whole = scanner.number(MAX_COUNT_DIGITS)? as i32;
        let has_fraction = scanner.peek() == Some(b'.');
        let micros = clock::fraction(scanner, MAX_FRACTION_DIGITS)?;
        Some(Self { sign, whole, micros: has_fraction.then_some(micros) })
    }
}

#[derive(Clone, Copy, Default)]
struct Span {
    months: i32,
    days: i32,
    micros: i64,
    last: Option<Unit>,
}

impl Span {
    /// Each unit comes once and has at most [`MAX_COUNT_DIGITS`], so no sum overflows.
    fn plus(mut self, count: Count, unit: Unit) -> Option<Self> {
        if self.last >= Some(unit) || count.micros.is_some() && unit != Unit::Second {
            return None;
        }
        let whole = count.sign * count.whole;
        match unit {
            Unit::Year => self.months += whole * 12,
            Unit::Month => self.months += whole,
            Unit::Week => self.days += whole * 7,
            Unit::Day => self.days += whole,
            Unit::Hour => self.micros += i64::from(whole) * MICROS_PER_HOUR,
            Unit::Minute => self.micros += i64::from(whole) * MICROS_PER_MINUTE,
            Unit::Second => self.micros += i64::from(whole) * MICROS_PER_SECOND,
        }
        self.micros += i64::from(count.sign) * count.micros.unwrap_or(0);
        Some(Self { last: Some(unit), ..self })
    }
}
