//! Times of day, their fractions of a second, and the offsets that follow them.

use super::scanner::{Scanner, is_any_of};
use super::{Declined, Zone, digits};

pub const MICROS_PER_SECOND: i64 = 1_000_000;

/// The server refuses values that overflow a small buffer, so very long fractions are left to it.
const MAX_FRACTION_DIGITS: usize = 30;

/// The microseconds that a column rounds to.
#[derive(Clone, Copy, Debug)]
pub struct Precision(i64);

impl From<Option<u8>> for Precision {
    fn from(digits: Option<u8>) -> Self {
        Self(10i64.pow(6u32.saturating_sub(digits.unwrap_or(6).into())))
    }
}

impl Precision {
    /// Halves go away from zero, which for a timestamp is the year 2000.
    #[inline]
    pub fn round(self, micros: i64) -> i64 {
        match self.0 {
            1 => micros,
            unit => micros.saturating_add(micros.signum() * (unit / 2)) / unit * unit,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub enum Offset {
    #[default]
    Absent,
    /// `Z`, `UTC` or `GMT`.
    NamedUtc,
    SecondsEast(i32),
}

impl Offset {
    /// Seconds east of UTC. `local` gives them for a time that names no offset.
    #[inline]
    pub fn resolve(self, zone: &Zone, local: impl FnOnce() -> Option<i32>) -> Result<i32, Declined> {
        match self {
            Self::Absent => local(),
            Self::NamedUtc => zone.offset_of_utc(),
            Self::SecondsEast(seconds) => Some(seconds),
        }
        .ok_or(Declined::Unsure)
    }

    /// Reads all of `text`.
    #[inline]
    fn parse(text: &[u8]) -> Option<Self> {
        let (sign, hours, minutes, seconds) = match *text {
            [] => return Some(Self::Absent),
            [b'Z'] => return Some(Self::NamedUtc),
            [sign, h] => (sign, pair(b'0', h)?, 0, 0),
            [sign, h, i] => (sign, pair(h, i)?, 0, 0),
            [sign, h, b':', m, n] => (sign, pair(b'0', h)?, pair(m, n)?, 0),
            [sign, h, i, b':', m, n] | [sign, h, i, m, n] => (sign, pair(h, i)?, pair(m, n)?, 0),
            [sign, h, i, b':', m, n, b':', s, t] => (sign, pair(h, i)?, pair(m, n)?, pair(s, t)?),
            _ => return None,
        };
        let total = (hours * 3600 + minutes * 60 + seconds) as i32;
        let is_valid = hours <= 15 && minutes < 60 && seconds < 60 && matches!(sign, b'+' | b'-');
        is_valid.then_some(Self::SecondsEast(if sign == b'-' { -total } else { total }))
    }
}

#[inline]
fn pair(tens: u8, units: u8) -> Option<u32> {
    let (tens, units) = (u32::from(tens ^ b'0'), u32::from(units ^ b'0'));
    (tens < 10 && units < 10).then_some(tens * 10 + units)
}

/// A time as written, which may not exist.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    hour: u32,
    minute: u32,
    second: u32,
    /// A fraction may round up to a whole second.
    pub micros: i64,
    pub offset: Offset,
}

impl Clock {
    /// Reads all of `text`: `9:30`, `09:30:15.25`, either with `PM` and with an offset.
    #[inline]
    pub fn parse(text: &[u8]) -> Option<Self> {
        let mut scanner = Scanner(text);
        let mut clock = Self::default();
        let mut has_seconds = true;
        if let Some((head, rest)) = text.split_first_chunk()
            && let Some(pairs) = digits::patterned(*head, b"00:00:00")
        {
            (clock.hour, clock.minute, clock.second) = (pairs[0].into(), pairs[3].into(), pairs[6].into());
            scanner.0 = rest;
        } else {
            clock.hour = scanner.number(2)?;
            scanner.require(b':')?;
            clock.minute = scanner.number(2)?;
            has_seconds = scanner.eat(b':');
            clock.second = if has_seconds { scanner.number(2)? } else { 0 };
        }
        if has_seconds {
            clock.micros = fraction(&mut scanner, MAX_FRACTION_DIGITS)?;
        }
        match Offset::parse(scanner.0) {
            Some(offset) => Some(Self { offset, ..clock }),
            None => clock.with_words(scanner),
        }
    }

    /// `093015` or `093015Z`, as it follows a `T`.
    pub fn parse_compact(text: &[u8]) -> Option<Self> {
        let (&[h, i, m, n, s, t], rest) = text.split_first_chunk()?;
        let offset = Offset::parse(rest).filter(|_| rest.len() <= 1)?;
        let clock = Self { hour: pair(h, i)?, minute: pair(m, n)?, second: pair(s, t)?, micros: 0, offset };
        // In this spelling, the server doesn't check the fields' ranges.
        clock.seconds().is_ok().then_some(clock)
    }

    fn with_words(mut self, mut scanner: Scanner) -> Option<Self> {
        scanner.skip_spaces();
        let mut after = scanner;
        let word = after.letters();
        if is_any_of(word, &["am", "pm"]) && (after.skip_spaces() || after.is_done()) && self.hour <= 12 {
            self.hour = self.hour % 12 + if is_any_of(word, &["pm"]) { 12 } else { 0 };
            scanner = after;
        }
        let is_utc = is_any_of(scanner.0, &["z", "utc", "gmt"]);
        Some(Self { offset: if is_utc { Offset::NamedUtc } else { Offset::parse(scanner.0)? }, ..self })
    }

    /// Whole seconds since midnight.
    #[inline]
    pub fn seconds(self) -> Result<i64, Declined> {
        match (self.hour, self.minute, self.second) {
            (hour @ ..24, minute @ ..60, second @ ..60) => Ok((hour * 3600 + minute * 60 + second).into()),
            // Versions differ on what may follow hour 24 and a leap second.
            (..=24, ..60, ..=60) => Err(Declined::Unsure),
            _ => Err(Declined::Invalid("has an hour, minute or second that does not exist")),
        }
    }
}

/// The microseconds of a point and 1 to `max_digits` digits, or 0 if no point follows.
#[inline]
pub fn fraction(scanner: &mut Scanner, max_digits: usize) -> Option<i64> {
    const MICROS_PER_UNIT: [i64; 7] = [0, 100_000, 10_000, 1000, 100, 10, 1];
    let from_point = scanner.0;
    if !scanner.eat(b'.') {
        return Some(0);
    }
    let run = scanner.digits();
    match MICROS_PER_UNIT.get(run.len()) {
        Some(unit) => Some(digits::value(run)? as i64 * unit),
        // The server rounds through a double, so halves go wherever that takes them.
        None if run.len() <= max_digits => {
            let seconds: f64 = fast_float2::parse(&from_point[..=run.len()]).ok()?;
            Some((seconds * 1e6).round_ties_even() as i64)
        }
        None => None,
    }
}
