//! Dates that don't start with the year, which the server would read by its DateStyle.

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

pub enum DateText<'a> {
    /// Every DateStyle reads it alike, or none does.
    Plain,
    NeedsOrder(YearLast<'a>),
    /// A short year, or another spelling that only a format can settle.
    NeedsFormat,
    /// It has numbers that the server might try to read, but no order makes a date of them.
    Junk,
}

/// `14/03/1990 10:00`
pub struct YearLast<'a> {
    first: i8,
    second: i8,
    year: i16,
    rest: &'a str,
}

impl YearLast<'_> {
    fn date(&self, order: DateOrder) -> Option<Date> {
        match order {
            DateOrder::DayFirst => Date::new(self.year, self.second, self.first).ok(),
            DateOrder::MonthFirst => Date::new(self.year, self.first, self.second).ok(),
        }
    }

    /// The ISO spelling, if it is a date in that order.
    pub fn read(&self, order: DateOrder) -> Option<String> {
        self.date(order).map(|date| format!("{date}{}", self.rest))
    }

    /// The order, if only one makes a date of it.
    pub fn proof(&self) -> Option<DateOrder> {
        match (self.date(DateOrder::DayFirst), self.date(DateOrder::MonthFirst)) {
            (Some(_), None) => Some(DateOrder::DayFirst),
            (None, Some(_)) => Some(DateOrder::MonthFirst),
            _ => None,
        }
    }
}

pub fn classify(text: &str) -> DateText<'_> {
    if let Some(date) = year_last(text) {
        return DateText::NeedsOrder(date);
    }
    // A word with a colon is a time, perhaps with a date and a T before it.
    let date_words = text.split([' ', '\t', '\n', '\r', ',']).filter_map(|word| match word.split_once(':') {
        Some((before, _)) => before.rsplit_once(['T', 't']).map(|(date, _)| date),
        None => Some(word),
    });
    let numbers =
        date_words.flat_map(|word| word.split(|c: char| !c.is_ascii_digit())).filter(|run| !run.is_empty());
    let numbers: Vec<&str> = numbers.take(3).collect();
    let lengths: Vec<usize> = numbers.iter().map(|number| number.len()).collect();
    let is_within =
        |number: &&&str, most: u16| number.parse().is_ok_and(|number: u16| (1..=most).contains(&number));
    let has_day_and_month = || {
        let days = numbers.iter().filter(|number| is_within(number, 31)).count();
        if has_month_name(text) {
            days > 0
        } else {
            days > 1 && numbers.iter().any(|number| is_within(&number, 12))
        }
    };
    let first_word = text.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
    match lengths.as_slice() {
        // 010203 is yymmdd to the server, but as likely ddmmyy to its author.
        [6, ..] if !text.contains(['-', '/']) => DateText::NeedsFormat,
        [] | [_] | [(3..), ..] => DateText::Plain,
        [_, (3..), ..] if has_month_name(text) => DateText::Plain,
        [_, _] if !has_month_name(text) => DateText::Plain,
        _ if has_day_and_month()
            && (first_word.is_empty()
                || starts_like(first_word, &MONTHS)
                || starts_like(first_word, &WEEKDAYS)) =>
        {
            DateText::NeedsFormat
        }
        _ => DateText::Junk,
    }
}

fn starts_like(word: &str, names: &[&str]) -> bool {
    word.get(..3).is_some_and(|start| names.iter().any(|name| start.eq_ignore_ascii_case(name)))
}

fn has_month_name(text: &str) -> bool {
    text.split(|c: char| !c.is_ascii_alphabetic()).any(|word| starts_like(word, &MONTHS))
}

/// Two formats that `text` may be in, for a hint.
pub fn likely_formats(text: &str) -> String {
    let separator =
        text.chars().find(|c| matches!(c, '/' | '.' | '-' | ' ')).map(String::from).unwrap_or_default();
    let month = if has_month_name(text) { "%b" } else { "%m" };
    let year =
        if text.split(|c: char| !c.is_ascii_digit()).any(|number| number.len() == 4) { "%Y" } else { "%y" };
    format!("'{}' or '{}'", ["%d", month, year].join(&separator), [month, "%d", year].join(&separator))
}

pub fn is_year_day_month(format: &str) -> bool {
    format.starts_with("%Y")
        && matches!((format.find("%d"), format.find("%m")), (Some(day), Some(month)) if day < month)
}

const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

fn year_last(text: &str) -> Option<YearLast<'_>> {
    fn number(text: &str, digits: std::ops::RangeInclusive<usize>) -> Option<(i16, &str)> {
        let (number, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        digits.contains(&number.len()).then(|| Some((number.parse().ok()?, rest)))?
    }
    let (first, rest) = number(text, 1..=2)?;
    let separator = rest.chars().next().filter(|c| matches!(c, '/' | '.' | '-'))?;
    let (second, rest) = number(rest.strip_prefix(separator)?, 1..=2)?;
    let (year, rest) = number(rest.strip_prefix(separator)?, 4..=4)?;
    let rest = rest.strip_prefix(',').unwrap_or(rest);
    (rest.is_empty() || rest.starts_with([' ', 'T'])).then_some(YearLast {
        first: first as i8,
        second: second as i8,
        year,
        rest,
    })
}

/// The ISO spelling of `text` under a strftime format. A time may follow a format that has none.
pub fn read_with_format(text: &str, format: &str) -> Option<String> {
    let (parsed, used) = BrokenDownTime::parse_prefix(format, text).ok()?;
    let rest = text.get(used..)?;
    if let Some(instant) = parsed.timestamp() {
        return rest.is_empty().then(|| instant.to_string());
    }
    // %Y also takes 24, which nobody means as the year 24.
    let date = parsed
        .to_date()
        .ok()
        .filter(|date| date.year() >= 100 || text.contains(&format!("{:04}", date.year())))?;
    if parsed.hour().is_none() {
        return (rest.is_empty() || rest.starts_with([' ', 'T'])).then(|| format!("{date}{rest}"));
    }
    let zone = match (parsed.offset(), parsed.iana_time_zone()) {
        (Some(offset), _) => offset.to_string(),
        (None, Some(name)) => format!(" {name}"),
        (None, None) => String::new(),
    };
    let time = parsed.to_time().ok()?;
    rest.is_empty().then(|| format!("{date} {time}{zone}"))
}

/// Whether a format can read anything at all.
pub fn is_usable_format(format: &str) -> bool {
    let example = jiff::Timestamp::from_second(1_700_000_000)
        .map(|instant| instant.to_zoned_datetime(jiff::tz::TimeZone::UTC));
    let written = example.and_then(|example| jiff::fmt::strtime::format(format, &example));
    written.is_ok_and(|written| read_with_format(&written, format).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_spellings_that_no_date_style_changes_are_plain() {
        let plain = [
            "2024-03-04",
            "2024/3/4 10:00",
            "20240304",
            "4 Mar 2024",
            "March 4, 2024",
            "infinity",
            "J2451187",
        ];
        for text in plain.into_iter().chain(["Mon Mar 4 10:00:00 2024", "2024-03-04T10:00:00+01:00", "n/a"]) {
            assert!(matches!(classify(text), DateText::Plain), "{text}");
        }
        for text in [
            "03/04/24",
            "01-Feb-03",
            "03 04 2024",
            "10:00 03/04/2024",
            "Mon 03/04/2024",
            "010203",
            "3/4/24T1:00",
        ] {
            assert!(matches!(classify(text), DateText::NeedsFormat), "{text}");
        }
        for text in ["03/04/2024", "3.4.2024 10:00", "14-03-1990"] {
            assert!(matches!(classify(text), DateText::NeedsOrder(_)), "{text}");
        }
    }

    #[test]
    fn formats_give_iso_text() {
        for (text, format, iso) in [
            ("03/04/2024", "%d/%m/%Y", Some("2024-04-03")),
            ("03/04/2024 10:30", "%d/%m/%Y", Some("2024-04-03 10:30")),
            ("03/04/24", "%d/%m/%Y", None),
            ("03/04/24", "%m/%d/%y", Some("2024-03-04")),
            ("3 Apr 2024 1:05 PM +0530", "%d %b %Y %I:%M %p %z", Some("2024-04-03 13:05:00+05:30")),
            ("86400", "%s", Some("1970-01-02T00:00:00Z")),
            ("31/04/2024", "%d/%m/%Y", None),
        ] {
            assert_eq!(read_with_format(text, format).as_deref(), iso, "{text}");
        }
    }
}
