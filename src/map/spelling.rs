//! Gives each column of an input one reading for its dates and numbers, and respells values by it.
//!
//! The first rows usually prove the reading. Where they don't, the first value that needs one has
//! the input searched from its start, so the result doesn't depend on which worker met that value.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use super::dates::{self, DateOrder, DateText};
use super::numbers;
use crate::model::{ColumnType, Error, Result, quote_value};
use crate::options::{DecimalMark, ReadingOptions};

/// What the values of one column prove, each with the first line that does.
#[derive(Clone, Debug, Default)]
pub struct Proofs {
    order: Option<(DateOrder, u64)>,
    point: Option<u64>,
    comma: Option<u64>,
    /// A value such as 1.234, which loads as the server reads it unless a decimal comma is known.
    has_plain_point: bool,
}

impl Proofs {
    pub fn matter_for(kind: &ColumnType) -> bool {
        kind.is_number() || kind.is_date()
    }

    /// A plain integer or an ISO date, which says nothing about how other values are written.
    pub fn is_beside_the_point(kind: &ColumnType, text: &[u8]) -> bool {
        if kind.is_date() {
            text.get(4) == Some(&b'-') && text.iter().take(4).all(u8::is_ascii_digit)
        } else {
            kind.is_integer() && !text.iter().any(|byte| matches!(byte, b'.' | b','))
        }
    }

    /// Breaks once no further value can change the reading.
    pub fn observe(&mut self, kind: &ColumnType, text: &[u8], line: u64) -> ControlFlow<()> {
        if kind.is_date() {
            if self.order.is_none()
                && let DateText::NeedsOrder(date) = dates::classify(trimmed(text))
            {
                self.order = date.proof().map(|order| (order, line));
            }
        } else if self.point.is_none() && text.iter().any(|byte| matches!(byte, b'.' | b',')) {
            match numbers::proof(trimmed(text)) {
                Some(DecimalMark::Point) => self.point = Some(line),
                Some(DecimalMark::Comma) => self.comma = self.comma.or(Some(line)),
                None => self.has_plain_point |= !text.contains(&b',') && !kind.is_integer(),
            }
        }
        if self.order.is_some() || self.point.is_some() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    pub fn prove_comma(&self) -> bool {
        self.comma.is_some() && self.point.is_none()
    }

    /// The reading in words, if it isn't the server's own.
    pub fn finding(&self) -> Option<&'static str> {
        match self.order {
            Some((DateOrder::DayFirst, _)) => Some("day-first dates"),
            Some((DateOrder::MonthFirst, _)) => Some("month-first dates"),
            None => self.prove_comma().then_some("decimal commas"),
        }
    }
}

pub enum Respelled {
    /// Nothing to do: the encoder or the server judges it as it is.
    Same,
    Null,
    Text(String),
}

pub enum Misspelled {
    /// This row is bad.
    Value(Error),
    /// The column has no sure reading, so setting rows aside would leave guesses in the table.
    Column(Error),
}

/// Searches the whole input for one column's proofs. `None` if it can't be read again.
pub type Search<'a> = &'a dyn Fn() -> Result<Option<Proofs>>;

pub struct Spelling {
    kind: ColumnType,
    is_tolerant: bool,
    date_formats: Vec<String>,
    decimal: Option<DecimalMark>,
    sampled: Proofs,
    searched: OnceLock<Result<Option<Proofs>>>,
    /// See `goes_first`.
    goes_first: bool,
}

impl Spelling {
    /// `has_comma_columns`: the sample proves a decimal comma in some column of this input.
    pub fn new(
        kind: &ColumnType,
        options: &ReadingOptions,
        sampled: Proofs,
        has_comma_columns: bool,
    ) -> Self {
        let goes_first = match options.decimal {
            _ if kind.holds_dates() => !options.date_format.is_empty(),
            _ if !kind.is_number() || kind.is_integer() => false,
            Some(mark) => mark == DecimalMark::Comma,
            None => has_comma_columns && sampled.point.is_none(),
        };
        Self {
            kind: kind.clone(),
            is_tolerant: !options.strict,
            date_formats: options.date_format.clone(),
            decimal: options.decimal,
            sampled,
            searched: OnceLock::new(),
            goes_first,
        }
    }

    /// Whether every value must be respelled, since the encoder would take some in another sense.
    /// Otherwise only those are that it declines.
    pub fn goes_first(&self) -> bool {
        self.goes_first
    }

    /// `takes_empty`: `""` is a value of the column's type.
    pub fn respell(&self, text: &[u8], takes_empty: bool, search: Search) -> Result<Respelled, Misspelled> {
        if self.kind.is_text() || !self.kind.holds_dates() && !self.kind.is_number() && !text.is_empty() {
            return Ok(Respelled::Same);
        }
        let value = trimmed(text);
        let respelled = if value.is_empty() {
            return Ok(if self.is_tolerant && !takes_empty { Respelled::Null } else { Respelled::Same });
        } else if self.kind.is_number() {
            self.number(value, search)?
        } else if self.kind.is_date() {
            self.date(value, Some(search))?
        } else {
            self.nested_dates(value)?
        };
        Ok(respelled.map_or(Respelled::Same, Respelled::Text))
    }

    fn search(&self, search: Search) -> Result<Option<&Proofs>, Misspelled> {
        match self.searched.get_or_init(search) {
            Ok(proofs) => Ok(proofs.as_ref()),
            Err(error) => Err(Misspelled::Column(error.clone())),
        }
    }

    fn number(&self, value: &str, search: Search) -> Result<Option<String>, Misspelled> {
        let plain = match self.decimal {
            Some(mark) => match numbers::read(value, mark) {
                None if mark == DecimalMark::Comma && value.contains('.') => {
                    let message = format!("{} is not a number with a decimal comma", quote_value(value));
                    return Err(Misspelled::Value(Error::bad_data(message)));
                }
                plain => plain,
            },
            None if self.is_tolerant => self.number_by_proof(value, search)?,
            None => None,
        };
        let drops_zeros = self.is_tolerant && self.kind.is_integer();
        Ok(plain
            .map(|plain| if drops_zeros { numbers::without_zero_fraction(&plain).to_owned() } else { plain }))
    }

    fn number_by_proof(&self, value: &str, search: Search) -> Result<Option<String>, Misspelled> {
        let (point, comma) =
            (numbers::read(value, DecimalMark::Point), numbers::read(value, DecimalMark::Comma));
        let is_sampled = self.sampled.point.is_some() || self.sampled.comma.is_some();
        // Until something says otherwise, a column has the server's decimal point.
        if point == comma || comma.is_none() && !is_sampled && !self.goes_first {
            return Ok(point);
        }
        let proofs = if is_sampled { Some(&self.sampled) } else { self.search(search)? };
        let problem = |what: String| {
            Error::bad_data(format!("{} {what}", quote_value(value)))
                .with_hint("say which is the decimal mark with --decimal point or --decimal comma")
        };
        let has_loaded_points = |proofs: &Proofs| proofs.has_plain_point && !self.goes_first;
        match proofs.map(|proofs| (proofs.point, proofs.comma, has_loaded_points(proofs))) {
            Some((Some(line), ..)) if point.is_none() => Err(Misspelled::Value(problem(format!(
                "is not a number with a decimal point, as on line {line}"
            )))),
            Some((Some(_), None, _)) => Ok(point),
            Some((Some(_), Some(_), _)) if comma.is_none() => Ok(point),
            Some((None, Some(line), false)) => comma.map(Some).ok_or_else(|| {
                Misspelled::Column(problem(format!(
                    "has a decimal point, but line {line} has a decimal comma"
                )))
            }),
            None if self.goes_first && point.is_none() => Ok(comma),
            _ => Err(Misspelled::Column(problem(
                "is ambiguous: the column doesn't prove one decimal mark".to_owned(),
            ))),
        }
    }

    /// Without `search`, only a format can settle a date.
    fn date(&self, value: &str, search: Option<Search>) -> Result<Option<String>, Misspelled> {
        if let Some(iso) = self.date_formats.iter().find_map(|format| dates::read_with_format(value, format))
        {
            return Ok(Some(iso));
        }
        let problem = |what: &str| Error::bad_data(format!("{} {what}", quote_value(value)));
        let ambiguous = |what: &str| {
            let separator = value.chars().find(|c| matches!(c, '/' | '.' | '-')).unwrap_or('/').to_string();
            let year = if matches!(dates::classify(value), DateText::NeedsOrder(_)) { "%Y" } else { "%y" };
            let (day_first, month_first) =
                (["%d", "%m", year].join(&separator), ["%m", "%d", year].join(&separator));
            let hint =
                format!("say how dates are written, such as --date-format '{day_first}' or '{month_first}'");
            Misspelled::Column(problem(what).with_hint(hint))
        };
        let date = match dates::classify(value) {
            // Beside a format that starts with the year, an ISO date would be a second reading.
            DateText::Plain if !self.date_formats.iter().any(|format| format.starts_with("%Y-%d")) => {
                return Ok(None);
            }
            _ if !self.date_formats.is_empty() => {
                return Err(Misspelled::Value(problem("doesn't match --date-format")));
            }
            DateText::NeedsOrder(date) => date,
            _ => return Err(ambiguous("is an ambiguous date")),
        };
        let (day_first, month_first) = (date.read(DateOrder::DayFirst), date.read(DateOrder::MonthFirst));
        if day_first == month_first {
            return day_first.map(Some).ok_or_else(|| Misspelled::Value(problem("is not a date")));
        }
        let proven = match (self.sampled.order, search.filter(|_| self.is_tolerant)) {
            (None, Some(search)) => self.search(search)?.and_then(|proofs| proofs.order),
            (sampled, _) => sampled,
        };
        let Some((order, line)) = proven else {
            return Err(ambiguous(
                "is an ambiguous date: nothing proves whether the day or the month comes first",
            ));
        };
        let first = if order == DateOrder::DayFirst { "day" } else { "month" };
        date.read(order).map(Some).ok_or_else(|| {
            ambiguous(&format!(
                "doesn't have the {first} first, as line {line} does: the column has no single reading"
            ))
        })
    }

    /// The dates inside an array, a range or a composite.
    fn nested_dates(&self, value: &str) -> Result<Option<String>, Misspelled> {
        const PUNCTUATION: [char; 9] = ['{', '}', '[', ']', '(', ')', ',', '"', '\\'];
        // Only a composite or an open range ends so, and a composite's text fields must stay as they are.
        let may_hold_text = !matches!(self.kind, ColumnType::Array { .. })
            && value.contains('(')
            && !value.contains(['[', ']']);
        let (mut respelled, mut is_changed) = (String::with_capacity(value.len()), false);
        for part in value.split_inclusive(PUNCTUATION) {
            let element = part.strip_suffix(PUNCTUATION).unwrap_or(part);
            let is_prose = element.split(|c: char| !c.is_alphabetic()).any(|word| word.len() > 9);
            if may_hold_text && (is_prose || matches!(dates::classify(element.trim()), DateText::Plain)) {
                respelled.push_str(part);
                continue;
            }
            match self.date(element.trim(), None)? {
                Some(_) if may_hold_text => {
                    let message =
                        format!("{} may hold a date that isn't written year first", quote_value(value));
                    return Err(Misspelled::Value(
                        Error::bad_data(message).with_hint("write it as 2024-03-14"),
                    ));
                }
                Some(iso) => {
                    respelled.extend([iso.as_str(), &part[element.len()..]]);
                    is_changed = true;
                }
                None => respelled.push_str(part),
            }
        }
        Ok(is_changed.then_some(respelled))
    }
}

fn trimmed(text: &[u8]) -> &str {
    str::from_utf8(text).unwrap_or_default().trim()
}
