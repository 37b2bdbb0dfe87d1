//! Gives each column of an input one reading for its dates and numbers, and respells values by it.
//!
//! The first rows usually prove the reading. Where they don't, the first value that needs one has
//! the input searched from its start, so the result doesn't depend on which worker met that value.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use super::dates::{self, DateOrder, DateText};
use super::numbers;
use crate::model::{Column, ColumnType, Error, Result, quote_value};
use crate::options::{DecimalMark, ReadingOptions};

/// What the values of one column prove, each with the first line that does.
#[derive(Clone, Debug, Default)]
pub struct Proofs {
    order: Option<(DateOrder, u64)>,
    point: Option<u64>,
    comma: Option<u64>,
    /// A value such as 1.234, which loads as the server reads it unless a decimal comma is known.
    has_plain_point: bool,
    /// The comma is sure enough to make such a value a thousand times what the server would read.
    proves_thousands_points: bool,
    is_point_in_doubt: bool,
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

    /// Breaks once no further value can change the reading. `may_be_list`: nothing about the file
    /// suggests decimal commas, so `1,2` may well be a stray list.
    pub fn observe(
        &mut self,
        kind: &ColumnType,
        text: &[u8],
        line: u64,
        may_be_list: bool,
    ) -> ControlFlow<()> {
        if kind.is_date() {
            if self.order.is_none()
                && let DateText::NeedsOrder(date) = dates::classify(trimmed(text))
            {
                self.order = date.proof().map(|order| (order, line));
            }
        } else if self.point.is_none() && text.iter().any(|byte| matches!(byte, b'.' | b',')) {
            // A value that the column can't hold is a bad one, and proves nothing.
            let is_whole = |plain: String| !numbers::without_zero_fraction(&plain).contains('.');
            let fits = |mark| !kind.is_integer() || numbers::read(trimmed(text), mark).is_some_and(is_whole);
            match numbers::proof(trimmed(text)) {
                Some(mark) if !fits(mark) => {}
                Some(DecimalMark::Point) => self.point = Some(line),
                Some(DecimalMark::Comma) => {
                    self.comma = self.comma.or(Some(line));
                    self.proves_thousands_points |= !may_be_list || text.contains(&b'.');
                }
                None => self.has_plain_point |= !text.contains(&b',') && !kind.is_integer(),
            }
        }
        if self.order.is_some() || self.point.is_some() {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    pub fn prove_point(&self) -> bool {
        self.point.is_some()
    }

    /// From now on, 1.234 needs proof like 1,234.
    pub fn doubt_point(&mut self) {
        self.is_point_in_doubt = true;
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
    /// The server's parser skips a decimal comma in this type, and stores another amount.
    misreads_comma: bool,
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
    pub fn new(column: &Column, options: &ReadingOptions, sampled: Proofs, has_comma_columns: bool) -> Self {
        let kind = &column.kind;
        let goes_first = match options.decimal {
            _ if kind.holds_dates() => !options.date_format.is_empty(),
            _ if !kind.is_number() || kind.is_integer() => false,
            Some(mark) => mark == DecimalMark::Comma,
            None => (has_comma_columns || sampled.is_point_in_doubt) && sampled.point.is_none(),
        };
        Self {
            kind: kind.clone(),
            misreads_comma: column.type_sql == "money" || matches!(kind, ColumnType::Interval { .. }),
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
        if self.misreads_comma && self.is_tolerant && self.has_decimal_comma(text) {
            let message = format!("{} has a decimal comma, which the server may skip", quote_value(text));
            let hint = "rewrite it with --expr, or pass --strict to leave it to the server";
            return Err(Misspelled::Column(Error::bad_data(message).with_hint(hint)));
        }
        let is_plain_number = self.kind.is_number() && text.iter().all(u8::is_ascii_digit);
        let has_one_spelling = is_plain_number || !self.kind.holds_dates() && !self.kind.is_number();
        if self.kind.is_text() || has_one_spelling && !text.trim_ascii().is_empty() {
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

    /// A comma between digits that can't be a thousands separator, or that the user says isn't one.
    fn has_decimal_comma(&self, text: &[u8]) -> bool {
        let digits_after = |at: usize| text[at + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let mut commas =
            memchr::memchr_iter(b',', text).filter(|&at| text[..at].last().is_some_and(u8::is_ascii_digit));
        commas.any(|at| match digits_after(at) {
            0 => false,
            3 => self.decimal == Some(DecimalMark::Comma),
            _ => true,
        })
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
        let would_rescale = point.is_some() && !value.contains(',');
        let is_unsure =
            |proofs: &Proofs| has_loaded_points(proofs) || would_rescale && !proofs.proves_thousands_points;
        match proofs.map(|proofs| (proofs.point, proofs.comma, is_unsure(proofs))) {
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
            let hint =
                format!("say how dates are written, such as --date-format {}", dates::likely_formats(value));
            Misspelled::Column(problem(what).with_hint(hint))
        };
        if self.is_tolerant
            && search.is_some()
            && value.len() == 5
            && value.bytes().all(|byte| byte.is_ascii_digit())
        {
            let hint =
                "it looks like a spreadsheet's day number; format the column as a date, and save it again";
            return Err(Misspelled::Value(problem("is not a date").with_hint(hint)));
        }
        let date = match dates::classify(value) {
            // Beside such a format, an ISO date would be a second reading.
            DateText::Plain if !self.date_formats.iter().any(|format| dates::is_year_day_month(format)) => {
                return Ok(None);
            }
            _ if !self.date_formats.is_empty() => {
                return Err(Misspelled::Value(problem("doesn't match --date-format")));
            }
            DateText::NeedsOrder(date) => date,
            DateText::Junk => return Err(Misspelled::Value(problem("is not a date"))),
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
            if may_hold_text && matches!(dates::classify(element.trim()), DateText::Plain | DateText::Junk) {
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
