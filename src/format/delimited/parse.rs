//! A chunk's bytes to records.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::block::Rows;
use super::dialect::{Dialect, Layout};
use super::inventory::Inventory;
use super::scan::{Scanner, Span, SpanKind, count_line_breaks};
use super::unescape::{undouble, unescape};
use crate::format::{Extent, Filler, MAX_FIELDS, Record, Sink};
use crate::model::{Cell, Error, counted, quote_value};

/// Whole records of one input.
pub struct Chunk {
    pub(super) bytes: Vec<u8>,
    pub(super) layout: Arc<Layout>,
    pub extent: Extent,
    /// Blank lines after the input's last record, which aren't in `bytes`.
    pub(super) trailing_blanks: u64,
}

impl Chunk {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn parse(&self, sink: &mut impl Sink) {
        match self.layout.inventory_key {
            Some(key_field) => self.parse_into(&mut Inventory { inner: sink, key_field }),
            None => self.parse_into(sink),
        }
    }

    fn parse_into(&self, sink: &mut impl Sink) {
        if parse(&self.bytes, true, &self.layout, self.extent.first_line, sink).is_continue() {
            sink.filler(Filler::Empty, self.trailing_blanks);
        }
    }
}

pub fn parse(
    data: &[u8],
    is_complete: bool,
    layout: &Layout,
    mut line: u64,
    sink: &mut impl Sink,
) -> ControlFlow<()> {
    let is_clean_text = first_bad_byte(data).is_none();
    let may_repeat_header = layout.is_tolerant && layout.is_one_column();
    let mut scanner = Scanner::new(data, &layout.dialect, is_complete);
    let mut good = Rows::new(data, layout);
    while let Some((span, bounds)) = scanner.next_fields() {
        let row = Row::new(data, span, bounds, &layout.dialect, line);
        line += span.lines;
        if span.kind == SpanKind::Comment {
            continue;
        }
        if let Some(filler) = layout.filler(row.text()) {
            good.flush(sink)?;
            sink.filler(filler, 1);
            continue;
        }
        let looks_right = is_clean_text
            && span.kind != SpanKind::BrokenQuote
            && row.width() == layout.width
            && layout.spare == 0
            && !may_repeat_header;
        match if looks_right { None } else { row.fault(layout) } {
            None => good.push(span, bounds, row.line, sink)?,
            Some((line, error)) => {
                good.flush(sink)?;
                let mut original = Vec::new();
                row.write_original(&mut original);
                sink.bad(line, original, error)?;
            }
        }
    }
    good.flush(sink)
}

/// The offset of the first NUL, or of the first byte that isn't UTF-8.
fn first_bad_byte(bytes: &[u8]) -> Option<usize> {
    let invalid = simdutf8::compat::from_utf8(bytes).err().map(|error| error.valid_up_to());
    invalid.or_else(|| memchr::memchr(0, bytes))
}

/// The line of `text` that holds a byte which can't be stored, counted from 0, and the error for it.
pub fn encoding_fault(text: &[u8], encoding: &str) -> Option<(u64, Error)> {
    let at = first_bad_byte(text)?;
    let before = &text[at.saturating_sub(20)..at];
    let place =
        if at == 0 { "at the line's start".to_owned() } else { format!("after {}", quote_value(before)) };
    let error = if text[at] == 0 {
        Error::bad_data(format!("a NUL character, which PostgreSQL can't store, stands {place}")).with_hint(
            "remove the NULs; if the file is UTF-16 without a byte-order mark, pass --encoding utf-16le",
        )
    } else {
        Error::bad_data(format!("the bytes {place} are not valid {encoding}"))
            .with_hint("name the file's encoding; for one saved on Windows, try --encoding windows-1252")
    };
    Some((count_line_breaks(&text[..at]), error))
}

pub struct Row<'a> {
    data: &'a [u8],
    span: Span,
    bounds: &'a [u32],
    dialect: &'a Dialect,
    line: u64,
    /// A field's bytes are its value if its first byte is this or more. That rules out quotes, and
    /// every field of the rare row or dialect that needs more thought.
    plain_from: usize,
}

impl<'a> Row<'a> {
    #[inline(always)]
    pub fn new(data: &'a [u8], span: Span, bounds: &'a [u32], dialect: &'a Dialect, line: u64) -> Self {
        let is_plain = span.kind == SpanKind::Plain && !dialect.is_padded;
        Self {
            data,
            span,
            bounds,
            dialect,
            line,
            plain_from: if is_plain {
                dialect.quote.map_or(0, |quote| usize::from(quote) + 1)
            } else {
                usize::MAX
            },
        }
    }

    #[inline(always)]
    pub fn width(&self) -> usize {
        self.bounds.len().saturating_sub(1)
    }

    #[inline(always)]
    fn text(&self) -> &[u8] {
        &self.data[self.span.start..self.span.end]
    }

    /// The field as it stands in the input, and where it starts.
    #[inline(always)]
    pub fn raw(&self, field: usize) -> (&'a [u8], usize) {
        if field >= self.width() {
            return (&[], 0);
        }
        let (start, next) = (self.bounds[field] as usize, self.bounds[field + 1] as usize);
        (&self.data[start..next - 1], start)
    }

    /// The same, without the space after the delimiter.
    fn unpadded(&self, field: usize) -> (&'a [u8], usize) {
        match self.raw(field) {
            ([b' ', rest @ ..], start) if self.dialect.is_padded && field > 0 => (rest, start + 1),
            raw => raw,
        }
    }

    #[inline(never)]
    fn any_text<'s>(
        &'s self,
        field: usize,
        scratch: &'s mut Vec<u8>,
    ) -> Result<Option<&'s [u8]>, &'static str> {
        let (raw, start) = self.unpadded(field);
        let inner = self.between_quotes(raw);
        Ok(match (self.dialect.escape, self.dialect.quote, inner) {
            _ if raw.is_empty() && !self.dialect.is_copy_text => None,
            _ if self.span.kind == SpanKind::Plain => Some(inner.unwrap_or(raw)),
            (Some(escape), _, None) if raw == [escape, b'N'] => None,
            (Some(escape), _, _) => {
                Some(unescape(inner.unwrap_or(raw), escape, inner.is_some(), self.dialect, scratch)?)
            }
            (None, Some(quote), Some(inner)) => {
                Some(undouble(self.data, start + 1, start + 1 + inner.len(), quote, scratch))
            }
            (None, ..) => Some(raw),
        })
    }

    #[inline(always)]
    fn between_quotes(&self, raw: &'a [u8]) -> Option<&'a [u8]> {
        match raw {
            [first, inner @ .., last] if Some(*first) == self.dialect.quote && last == first => Some(inner),
            _ => None,
        }
    }

    /// Why the row can't be loaded, with the line to blame.
    #[inline(never)]
    fn fault(&self, layout: &Layout) -> Option<(u64, Error)> {
        if let Some((lines, error)) = encoding_fault(self.text(), layout.encoding) {
            return Some((self.line + lines, error));
        }
        let (found, expected) = (self.width(), layout.width + layout.spare);
        let error = if self.span.kind == SpanKind::BrokenQuote {
            Error::bad_data("a quote is not closed, or text follows its closing quote")
                .with_hint("double each quote inside a quoted field; if quotes are ordinary characters here, pass --quote none")
        } else if found > MAX_FIELDS {
            Error::bad_data(format!("the record has more than {}", counted(MAX_FIELDS as u64, "field")))
        } else if found != expected {
            let hint = if found > expected {
                "put a value that holds the delimiter in quotes"
            } else {
                "if this line is a note or a total below the data, pass --skip-footer N; for comments, --comment PREFIX"
            };
            Error::bad_data(format!(
                "the record has {}, but {expected} are expected",
                counted(found as u64, "field")
            ))
            .with_hint(hint)
        } else if (layout.width..found).any(|field| !self.unpadded(field).0.is_empty()) {
            Error::bad_data("the record has a value after the last named field")
        } else if layout.is_tolerant && layout.repeats_header(self.text()) {
            Error::bad_data("the line repeats the header")
                .with_hint("if it is a value, pass --strict; if not, remove it")
        } else {
            return None;
        };
        let has_escaped_quote = self.dialect.escape.is_none()
            && self
                .dialect
                .quote
                .is_some_and(|quote| memchr::memmem::find(self.text(), &[b'\\', quote]).is_some());
        let error = error.with_detail(format!("the line reads {}", quote_value(self.text())));
        let escape_hint = "if a backslash escapes quotes in this file, pass --escape '\\'";
        Some((self.line, if has_escaped_quote { error.with_hint(escape_hint) } else { error }))
    }
}

impl Record for Row<'_> {
    #[inline(always)]
    fn line(&self) -> u64 {
        self.line
    }

    #[inline(always)]
    fn cell<'a>(&'a self, field: usize, scratch: &'a mut Vec<u8>) -> Result<Cell<'a>, &'static str> {
        let quote = self.plain_from.wrapping_sub(1);
        match self.raw(field).0 {
            raw @ [first, ..] if usize::from(*first) >= self.plain_from => Ok(Cell::Text(raw)),
            [first, inner @ .., last] if usize::from(*first) == quote && last == first => {
                Ok(Cell::Text(inner))
            }
            [] if !self.dialect.is_copy_text => Ok(Cell::Null),
            _ => match self.any_text(field, scratch)? {
                Some(text) => Ok(Cell::Text(text)),
                None => Ok(Cell::Null),
            },
        }
    }

    fn is_quoted(&self, field: usize) -> bool {
        self.between_quotes(self.unpadded(field).0).is_some()
    }

    fn suggests_decimal_comma(&self) -> bool {
        self.dialect.delimiter == b';'
    }

    fn write_original(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&self.data[self.span.start..self.span.next]);
        if self.span.end == self.span.next {
            out.push(b'\n');
        }
    }
}
