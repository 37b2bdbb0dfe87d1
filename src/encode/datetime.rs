//! `date`, `time`, `timetz`, `timestamp` and `timestamptz`.

use super::calendar::{Date, SECONDS_PER_DAY};
use super::clock::{Clock, MICROS_PER_SECOND, Precision};
use super::scanner::{Scanner, is_any_of, trim};
use super::{Declined, Encoded, Out, Zone, field};

/// The server refuses values that overflow a small buffer, so long ones are left to it.
const MAX_LENGTH: usize = 80;

/// A value without a digit needs one of these.
const SPECIAL_WORDS: [&str; 7] = ["allballs", "epoch", "infinity", "now", "today", "tomorrow", "yesterday"];

enum Moment {
    /// Days and local seconds since 2000.
    At {
        days: i32,
        seconds: i64,
        clock: Clock,
    },
    Infinity,
    NegativeInfinity,
}

#[inline(always)]
pub fn encode_date(text: &[u8], out: &mut impl Out) -> Encoded {
    let days = match text.try_into().ok().and_then(Date::iso).and_then(Date::days) {
        Some(days) => days,
        None => parse_any_date(text)?,
    };
    field::put(days.to_be_bytes(), out)
}

/// The server checks a time that follows the date, and drops it.
#[inline(never)]
fn parse_any_date(text: &[u8]) -> Result<i32, Declined> {
    Ok(match Moment::parse(text, "is not a date")? {
        Moment::At { days, .. } => days,
        Moment::Infinity => i32::MAX,
        Moment::NegativeInfinity => i32::MIN,
    })
}

/// Without a `zone`, an offset in the text is ignored, as the server ignores it for `timestamp`.
#[inline(always)]
pub fn encode_timestamp(
    text: &[u8],
    precision: Precision,
    zone: Option<&Zone>,
    out: &mut impl Out,
) -> Encoded {
    field::put(parse_timestamp(text, precision, zone)?.to_be_bytes(), out)
}

fn parse_timestamp(text: &[u8], precision: Precision, zone: Option<&Zone>) -> Result<i64, Declined> {
    Ok(match Moment::parse(text, "is not a timestamp")? {
        Moment::At { seconds, clock, .. } => {
            let offset = zone.map_or(Ok(0), |zone| clock.offset.resolve(zone, || zone.offset_at(seconds)))?;
            precision.round((seconds - i64::from(offset)) * MICROS_PER_SECOND + clock.micros)
        }
        Moment::Infinity => i64::MAX,
        Moment::NegativeInfinity => i64::MIN,
    })
}

#[inline(always)]
pub fn encode_time(text: &[u8], precision: Precision, out: &mut impl Out) -> Encoded {
    field::put(time_of_day(text, precision)?.0.to_be_bytes(), out)
}

pub fn encode_timetz(text: &[u8], precision: Precision, zone: &Zone, out: &mut impl Out) -> Encoded {
    let (micros, clock) = time_of_day(text, precision)?;
    // Without an offset, the server takes the one that its zone has today.
    put_timetz(micros, clock.offset.resolve(zone, || zone.fixed_offset())?, out)
}

pub fn put_timetz(micros: i64, seconds_east: i32, out: &mut impl Out) -> Encoded {
    let mut value = [0; 12];
    value[..8].copy_from_slice(&micros.to_be_bytes());
    value[8..].copy_from_slice(&(-seconds_east).to_be_bytes());
    field::put(value, out)
}

fn time_of_day(text: &[u8], precision: Precision) -> Result<(i64, Clock), Declined> {
    let clock = Clock::parse(trim(text)).ok_or_else(|| unknown_spelling(text, "is not a time"))?;
    Ok((precision.round(clock.seconds()? * MICROS_PER_SECOND + clock.micros), clock))
}

impl Moment {
    #[inline(always)]
    fn parse(text: &[u8], refusal: &'static str) -> Result<Self, Declined> {
        let iso = || match text.split_first_chunk()? {
            (date, [b' ' | b'T', time @ ..]) => Some((Date::iso(date)?, Clock::parse(time)?)),
            _ => None,
        };
        let Some((date, clock)) = iso().or_else(|| scan(trim(text))) else {
            return Self::parse_word(text, refusal);
        };
        let days = date.days().ok_or(Declined::Invalid("is not a day of the calendar"))?;
        Ok(Self::At { days, seconds: i64::from(days) * SECONDS_PER_DAY + clock.seconds()?, clock })
    }

    #[cold]
    fn parse_word(text: &[u8], refusal: &'static str) -> Result<Self, Declined> {
        match trim(text) {
            word if is_any_of(word, &["infinity"]) => Ok(Self::Infinity),
            word if is_any_of(word, &["-infinity"]) => Ok(Self::NegativeInfinity),
            _ => Err(unknown_spelling(text, refusal)),
        }
    }
}

#[inline(never)]
fn scan(text: &[u8]) -> Option<(Date, Clock)> {
    let mut scanner = Scanner(text);
    let date = Date::scan(&mut scanner).filter(|_| text.len() <= MAX_LENGTH)?;
    let clock = if scanner.is_done() {
        Clock::default()
    } else if scanner.eat(b'T') || scanner.eat(b't') {
        Clock::parse(scanner.0).or_else(|| Clock::parse_compact(scanner.0))?
    } else {
        scanner.skip_spaces().then(|| Clock::parse(scanner.0))??
    };
    Some((date, clock))
}

/// Judges a date, time or interval in a spelling that isn't read here.
#[cold]
pub fn unknown_spelling(text: &[u8], refusal: &'static str) -> Declined {
    let mut words = text.split(|byte| !byte.is_ascii_alphabetic());
    if text.iter().any(u8::is_ascii_digit) || words.any(|word| is_any_of(word, &SPECIAL_WORDS)) {
        Declined::Unsure
    } else {
        Declined::Invalid(refusal)
    }
}
