//! Settles an input's dialect and header from its first records.

use std::collections::HashMap;

use super::dialect::{Dialect, Layout};
use super::parse::encoding_fault;
use super::preview::{Line, Preview};
use super::reader::Window;
use crate::format::{Evidence, Header, MAX_FIELDS, name_key};
use crate::model::{Column, Error, Result, counted, quote_value};
use crate::options::{Format, ReadingOptions};

/// Enough to get past any title block and still see rows of data.
const PREVIEW_LINES: usize = 40;
/// Words that stand in number and date columns, and so prove no header.
const VALUE_WORDS: [&str; 12] =
    ["nan", "inf", "infinity", "na", "n/a", "null", "none", "epoch", "now", "today", "tomorrow", "yesterday"];
const USUAL_DELIMITERS: [u8; 4] = *b",\t;|";

pub struct Detected {
    pub layout: Layout,
    pub header: Header,
    /// Where the records start in the window's unread bytes.
    pub data_start: usize,
    pub data_line: u64,
}

/// `None` if the window doesn't hold a whole record yet.
pub fn detect(
    window: &Window,
    given: &Dialect,
    format: Format,
    options: &ReadingOptions,
    evidence: &Evidence,
) -> Result<Option<Detected>> {
    let mut detector = Detector::new(window, options, evidence);
    let mut dialect = given.clone();
    let mut is_fixed = options.strict || options.delimiter.is_some() || format != Format::Csv;
    if let Some((declared, next)) = declared_delimiter(window.unread(), given).filter(|_| !options.strict) {
        dialect.delimiter = options.delimiter.unwrap_or(declared);
        (detector.start, is_fixed) = ((next, window.line + 1), true);
    }
    let expects_header = options.header || !(options.no_header || format == Format::Text);
    // Two lines settle a clean file, which counts where there are thousands of them.
    let mut preview = detector.preview_of(dialect, 2);
    let is_all_known = |line: &Line| detector.known_names(line) == line.cells.len();
    if !(expects_header && preview.starts_plainly() && preview.lines.first().is_some_and(is_all_known)) {
        preview = detector.preview(preview.dialect);
    }
    if preview.lines.is_empty() && !window.is_at_end {
        return Ok(None);
    }
    if !is_fixed {
        preview = detector.with_best_delimiter(preview, expects_header)?;
    }
    if !options.strict && !given.is_copy_text && preview.may_be_padded() {
        let padded = detector.preview(Dialect { is_padded: true, ..preview.dialect.clone() });
        if padded.is_padded_throughout() {
            preview = padded;
        }
    }
    let header_index = if expects_header { detector.find_header(&preview)? } else { None };
    detector.settle(preview, header_index, given).map(Some)
}

/// Excel's `sep=;` line: the delimiter, and where the next line starts.
fn declared_delimiter(data: &[u8], dialect: &Dialect) -> Option<(u8, usize)> {
    let (end, next) = dialect.line_end(data.get(..data.len().min(16))?, 0)?;
    match data[..end].to_ascii_lowercase().as_slice() {
        [b's', b'e', b'p', b'=', byte] | [b'"', b's', b'e', b'p', b'=', byte, b'"'] => {
            (byte.is_ascii_punctuation() && *byte != b'"' || *byte == b'\t').then_some((*byte, next))
        }
        _ => None,
    }
}

struct Detector<'a> {
    window: &'a Window,
    options: &'a ReadingOptions,
    evidence: &'a Evidence,
    /// The names that a header may have, by `name_key`.
    known: HashMap<String, Option<&'a Column>>,
    /// The offset and the line at which the previews start.
    start: (usize, u64),
}

impl<'a> Detector<'a> {
    fn new(window: &'a Window, options: &'a ReadingOptions, evidence: &'a Evidence) -> Self {
        let others = evidence.other_names.iter().chain(&options.columns).map(|name| (name_key(name), None));
        let columns = evidence.columns.iter().map(|column| (name_key(&column.name), Some(column)));
        let known = others.chain(columns).filter(|(key, _)| !key.is_empty()).collect();
        Self { window, options, evidence, known, start: (0, window.line) }
    }

    fn preview(&self, dialect: Dialect) -> Preview {
        self.preview_of(dialect, PREVIEW_LINES)
    }

    fn preview_of(&self, dialect: Dialect, lines: usize) -> Preview {
        Preview::read(
            self.window.unread(),
            self.window.is_at_end,
            self.start,
            dialect,
            !self.options.strict,
            lines,
        )
    }

    fn known_names(&self, line: &Line) -> usize {
        line.cells.iter().filter(|cell| self.known.contains_key(&name_key(cell))).count()
    }

    /// The earliest line with the most known names, and their number.
    fn likeliest_header(&self, preview: &Preview) -> (usize, usize) {
        let mut best = (0, 0);
        for (index, line) in preview.lines.iter().enumerate() {
            // "id;name" has the key "idname" under every other delimiter, so one cell proves little.
            let names = self.known_names(line);
            if names > best.1 && (index == 0 || names > 1 || line.filled() == 1) {
                best = (index, names);
            }
            if names > 1 && names == line.filled() {
                break;
            }
        }
        best
    }

    /// The number of fields that a file without a header should have, if that is known.
    fn expected_width(&self) -> Option<usize> {
        [self.options.columns.len(), self.evidence.positional.len()].into_iter().find(|width| *width > 0)
    }

    fn with_best_delimiter(&self, usual: Preview, expects_header: bool) -> Result<Preview> {
        let expected = self.expected_width().filter(|_| !expects_header || !self.options.columns.is_empty());
        let rank = |preview: &Preview| {
            let names = if expects_header { self.likeliest_header(preview).1 } else { 0 };
            let (width, lines) = preview.commonest_width();
            let is_split = width > 1 && (names > 0 || lines == preview.lines.len() || lines > 1);
            // A header that is one known name settles a one-column file, whatever its values hold.
            let is_one_name = names == 1 && preview.lines.first().is_some_and(|line| line.cells.len() == 1);
            (names, expected == Some(width), if is_split && !is_one_name { lines } else { 0 })
        };
        let mut best = (rank(&usual), usual, None);
        let first_width = best.1.lines.first().map_or(0, |line| line.cells.len());
        if expected == Some(1) || (first_width > 1 && best.0.0 == first_width) {
            return Ok(best.1);
        }
        let (usual, mut others) = (best.1.dialect.clone(), USUAL_DELIMITERS.to_vec());
        others.retain(|&other| ![Some(usual.delimiter), usual.quote, usual.escape].contains(&Some(other)));
        for delimiter in others {
            let preview = self.preview(Dialect { delimiter, ..usual.clone() });
            match rank(&preview) {
                better if better > best.0 => best = (better, preview, None),
                same if same == best.0 && same.2 > 0 => best.2 = Some(preview.dialect.delimiter_name()),
                _ => {}
            }
        }
        match best {
            ((0, ..), preview, Some(rival)) => {
                let own = preview.dialect.delimiter_name();
                Err(Error::bad_data(format!("both {own} and {rival} could separate the fields"))
                    .with_hint("say which with --delimiter"))
            }
            (_, preview, _) => Ok(preview),
        }
    }

    /// The index of the header among the preview's lines. `None` if the input starts with data.
    fn find_header(&self, preview: &Preview) -> Result<Option<usize>> {
        let Some(first) = preview.lines.first() else { return Ok(None) };
        if self.options.strict || self.options.header {
            return Ok(Some(0));
        }
        let at = |line: &Line| self.window.name.line(line.number);
        let (mut index, names) = self.likeliest_header(preview);
        if !self.options.columns.is_empty() && 2 * names <= self.options.columns.len() {
            return match self.looks_like_values(first, &self.options.columns) {
                Some(is_data) => Ok((!is_data).then_some(0)),
                None => Err(unsure_of_header(first).at(at(first))),
            };
        }
        if self.evidence.columns.is_empty() && names == 0 {
            index = header_by_shape(preview).ok_or_else(|| {
                Error::bad_data("can't tell which line is the header").at(at(first)).with_hint(
                    "pass --header if it is this one, --skip-lines N if it comes later, or --no-header",
                )
            })?;
        }
        let header = &preview.lines[index];
        if self.evidence.columns.is_empty() && has_values(header) {
            return Err(unsure_of_header(header).at(at(header)));
        }
        let could_be_data = |line: &&Line| {
            line.cells.len() == header.cells.len()
                && 2 * line.filled() > line.cells.len()
                && self.looks_like_values(line, &header.cells) != Some(false)
        };
        match preview.lines[..index].iter().find(could_be_data) {
            // Its names may be a coincidence, where the first line has as good a claim.
            Some(_) if self.known_names(first) > 0 => Ok(Some(0)),
            Some(line) => {
                let (header_line, above) = (header.number, header.number - 1);
                Err(Error::bad_data(format!(
                    "this looks like data, but line {header_line} looks like the header"
                ))
                .at(at(line))
                .with_hint(format!(
                    "pass --skip-lines {above} to start there, or --no-header if it is all data"
                )))
            }
            None => Ok(Some(index)),
        }
    }

    /// Whether the field of this name goes to a number or a date column.
    fn is_typed(&self, name: &str) -> bool {
        let column = self.known.get(&name_key(name)).copied().flatten();
        column.is_some_and(|column| column.kind.is_number() || column.kind.is_date())
    }

    /// Judges by the cells that go to typed columns. `None` if there are none, or they disagree.
    fn looks_like_values(&self, line: &Line, names: &[String]) -> Option<bool> {
        let typed =
            line.cells.iter().zip(names).filter(|(cell, name)| !cell.is_empty() && self.is_typed(name));
        let is_name = |cell: &str| {
            let word = cell.trim().trim_start_matches(['-', '+']).to_lowercase();
            let is_marker = self
                .options
                .null
                .iter()
                .chain(self.options.null_in.iter().map(|marker| &marker.value))
                .any(|marker| marker == cell);
            let may_be_date = word.contains([' ', '-', '/']) && word.contains(char::is_numeric);
            word.starts_with(char::is_alphabetic)
                && !(is_marker || may_be_date || VALUE_WORDS.contains(&word.as_str()))
        };
        let mut verdicts =
            typed.map(
                |(cell, _)| if is_number_or_date(cell) { Some(true) } else { is_name(cell).then_some(false) },
            );
        let first = verdicts.next()??;
        verdicts.all(|verdict| verdict == Some(first)).then_some(first)
    }

    fn settle(&self, preview: Preview, header_index: Option<usize>, given: &Dialect) -> Result<Detected> {
        let data = self.window.unread();
        let header_line = header_index.map(|index| &preview.lines[index]);
        let rows = &preview.lines[header_index.map_or(0, |index| index + 1)..];
        let mut names = match header_line {
            Some(line) => self.header_names(line, &data[line.span.start..line.span.end])?,
            None if !self.options.columns.is_empty() => self.options.columns.clone(),
            None if !self.evidence.positional.is_empty() && !data.is_empty() => {
                self.evidence.positional.clone()
            }
            None => (1..=preview.commonest_width().0).map(|number| format!("column{number}")).collect(),
        };
        let is_blank = preview.lines.is_empty() && !(self.options.no_header || given.is_copy_text);
        if is_blank {
            names.clear();
        }
        let spare = if self.options.strict { 0 } else { spare_fields(&mut names, rows) };

        let mut findings = Vec::new();
        let dialect = preview.dialect.clone();
        if dialect.delimiter != given.delimiter {
            findings.push(format!("{} between fields", dialect.delimiter_name()));
        }
        if dialect.is_padded {
            findings.push("a space after each delimiter".to_owned());
        }
        if spare > 0 {
            findings.push("a delimiter at the end of each row".to_owned());
        }
        match header_line {
            Some(line) if line.number > self.start.1 => {
                findings.push(format!(
                    "{} above the header, skipped",
                    counted(line.number - self.start.1, "line")
                ));
            }
            None if !self.options.no_header && !given.is_copy_text && !is_blank => {
                findings.push("no header".to_owned())
            }
            _ => {}
        }

        let quotes =
            dialect.quote.map_or("no quotes".to_owned(), |quote| format!("quote {}", char::from(quote)));
        let position =
            header_line.map_or("no header".to_owned(), |line| format!("header on line {}", line.number));
        let header = Header {
            is_row: header_line.is_some() && self.options.columns.is_empty() && !self.options.header,
            line: header_line.map_or(self.start.1, |line| line.number),
            types: None,
            folder_fields: Vec::new(),
            findings,
            dialect: format!("{} between fields, {quotes}, {position}", dialect.delimiter_name()),
            preamble: header_line
                .map(|line| data[line.span.start..line.span.next].to_vec())
                .unwrap_or_default(),
            extension: if dialect.is_copy_text { "txt" } else { "csv" },
            encoding: encoding_rs::UTF_8,
            names,
        };
        let layout = Layout {
            dialect,
            width: header.names.len(),
            spare,
            header_row: header_line.map(|line| data[line.span.start..line.span.end].to_vec()),
            is_tolerant: !self.options.strict,
            skips_quoted_empty: header.names.iter().any(|name| self.is_typed(name)),
            encoding: header.encoding.name(),
            inventory_key: self.options.inventory_key,
        };
        let (data_start, data_line) =
            header_line.map_or(self.start, |line| (line.span.next, line.number + line.span.lines));
        Ok(Detected { layout, header, data_start, data_line })
    }

    fn header_names(&self, line: &Line, text: &[u8]) -> Result<Vec<String>> {
        let (given, found) = (&self.options.columns, line.cells.len());
        let error = if let Some((_, error)) = encoding_fault(text, "UTF-8") {
            error
        } else if line.is_broken() {
            Error::bad_data("a quote in the header is not closed, or text follows its closing quote")
                .with_hint("if quotes are ordinary characters here, pass --quote none")
        } else if found > MAX_FIELDS {
            Error::bad_data(format!("the header has more than {}", counted(MAX_FIELDS as u64, "field")))
        } else if given.is_empty() {
            let tidy =
                |cell: &String| if self.options.strict { cell.clone() } else { cell.trim().to_owned() };
            return Ok(line.cells.iter().map(tidy).collect());
        } else if given.len() == found || given.len() == line.width_without_empty_end() {
            return Ok(given.clone());
        } else {
            Error::refused(format!(
                "--columns names {}, but the header has {found}",
                counted(given.len() as u64, "field")
            ))
        };
        Err(error.at(self.window.name.line(line.number)))
    }
}

/// With no names to go by: the first line that is about as wide and as full as the rows. Below
/// other lines, it must also stand above a number or a date, or it could be the first row of data.
fn header_by_shape(preview: &Preview) -> Option<usize> {
    let width = preview.commonest_width().0;
    let is_full = |line: &Line| {
        // pandas and R leave the name of the row labels empty.
        let has_row_labels =
            line.cells.len() == width && line.cells.iter().skip(1).all(|cell| !cell.is_empty());
        has_row_labels || line.cells.len() + 1 >= width && 2 * line.filled() >= width && line.filled() > 1
    };
    let index = preview.lines.iter().position(is_full).filter(|_| width > 1).unwrap_or(0);
    let heads_values = preview
        .lines
        .get(index + 1)
        .is_some_and(|below| below.cells.iter().any(|cell| is_number_or_date(cell)));
    (index == 0 || heads_values).then_some(index)
}

/// How many fields at the end of each row are always empty and have no name. Drops their names.
/// Most rows must have them: one row with a field too many may well hold an unquoted delimiter.
fn spare_fields(names: &mut Vec<String>, rows: &[Line]) -> usize {
    let named = names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
    let Some(first) = rows.first().filter(|first| named > 0 && first.cells.len() >= named) else { return 0 };
    let is_like_first =
        |row: &&Line| row.cells.len() == first.cells.len() && row.width_without_empty_end() <= named;
    let alike = rows.iter().filter(is_like_first).count();
    let agrees_with_header = first.cells.len() == names.len();
    if alike == rows.len() && (agrees_with_header || rows.len() > 1)
        || alike >= 10 && 10 * alike >= 9 * rows.len()
    {
        names.truncate(named);
        first.cells.len() - named
    } else {
        0
    }
}

/// Numbers or dates, other than the years that head a time series: three or more, one after another.
fn has_values(line: &Line) -> bool {
    let values = line.cells.iter().filter(|cell| is_number_or_date(cell));
    let years: Vec<Option<u16>> =
        values.map(|cell| cell.parse().ok().filter(|year| (1000..3000).contains(year))).collect();
    let are_years = years.len() > 2
        && years.windows(2).all(|pair| matches!(pair, [Some(a), Some(b)] if a.abs_diff(*b) == 1));
    !years.is_empty() && !are_years
}

fn is_number_or_date(cell: &str) -> bool {
    let cell = cell.trim();
    cell.contains(|c: char| c.is_ascii_digit())
        && cell.chars().all(|c| c.is_ascii_digit() || "+-.,/: TZ".contains(c))
        && !cell.starts_with(['T', 'Z'])
}

fn unsure_of_header(line: &Line) -> Error {
    Error::bad_data(format!("can't tell whether {} is a header or data", quote_value(line.cells.join(","))))
        .with_hint("pass --no-header if it is data, or --header if it is the header")
}
