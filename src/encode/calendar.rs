//! Dates that start with a four-digit year, which every `DateStyle` reads alike.

use super::digits;
use super::scanner::Scanner;

pub const SECONDS_PER_DAY: i64 = 86_400;
/// The server counts from 2000-01-01.
pub const UNIX_TO_POSTGRES_DAYS: i64 = 10_957;

/// Each month's length in a common year, and the days from 1 March to its start.
const MONTHS: [(u8, u16); 12] = [
    (31, 306),
    (28, 337),
    (31, 0),
    (30, 31),
    (31, 61),
    (30, 92),
    (31, 122),
    (31, 153),
    (30, 184),
    (31, 214),
    (30, 245),
    (31, 275),
];
/// From 1 March of the year 0 to 2000-01-01.
const DAYS_BEFORE_2000: i32 = 730_425;

/// A date as written, which may not exist.
#[derive(Clone, Copy)]
pub struct Date {
    year: u32,
    month: u32,
    day: u32,
}

impl Date {
    /// `2024-03-04`
    #[inline(always)]
    pub fn iso(text: &[u8; 10]) -> Option<Self> {
        let head = digits::patterned(*text.first_chunk()?, b"0000-00-")?;
        let tail = digits::patterned(*text.last_chunk()?, b"00-00-00")?;
        Some(Self {
            year: u32::from(head[0]) * 100 + u32::from(tail[0]),
            month: tail[3].into(),
            day: tail[6].into(),
        })
    }

    /// Also `2024/3/4`, `2024.03.04` and `20240304`.
    pub fn scan(scanner: &mut Scanner) -> Option<Self> {
        let run = scanner.digits();
        let first = digits::value(run)? as u32;
        match run.len() {
            8 => Some(Self { year: first / 10_000, month: first / 100 % 100, day: first % 100 }),
            4 => {
                let separator = scanner.take().filter(|byte| b"-/.".contains(byte))?;
                let month = scanner.number(2)?;
                scanner.require(separator)?;
                Some(Self { year: first, month, day: scanner.number(2)? })
            }
            _ => None,
        }
    }

    /// Days since 2000-01-01, if the date exists.
    #[inline(always)]
    pub fn days(self) -> Option<i32> {
        let Self { year, month, day } = self;
        let &(length, since_march) = MONTHS.get(month.wrapping_sub(1) as usize)?;
        if year == 0 || day.wrapping_sub(1) >= length.into() && !self.is_leap_day() {
            return None;
        }
        // Years that start in March have their leap day last.
        let years = year - u32::from(month <= 2);
        let centuries = years / 100;
        let days = years * 1461 / 4 - centuries + centuries / 4 + u32::from(since_march) + day - 1;
        Some(days as i32 - DAYS_BEFORE_2000)
    }

    #[inline]
    fn is_leap_day(self) -> bool {
        let cycle = if self.year.is_multiple_of(100) { 400 } else { 4 };
        (self.month, self.day) == (2, 29) && self.year.is_multiple_of(cycle)
    }
}
