//! An input's first records under one dialect, for detection to compare.

use super::dialect::Dialect;
use super::parse::Row;
use super::scan::{Scanner, Span, SpanKind};
use crate::format::Record;
use crate::model::Cell;

/// A cell this long is no name, and its start says all that detection asks of a value.
const PREVIEW_CELL_BYTES: usize = 1024;

pub struct Preview {
    pub dialect: Dialect,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub span: Span,
    pub number: u64,
    pub cells: Vec<String>,
    /// The fields after the first that start with a space, and those that could but don't. A quoted
    /// or empty one counts as neither.
    padded_fields: usize,
    unpadded_fields: usize,
}

impl Preview {
    pub fn read(
        data: &[u8],
        is_complete: bool,
        start: (usize, u64),
        dialect: Dialect,
        skips_empty: bool,
        most_lines: usize,
    ) -> Self {
        let (offset, mut number) = start;
        let data = data.get(offset..).unwrap_or_default();
        let mut scanner = Scanner::new(data, &dialect, is_complete);
        let (mut lines, mut scratch) = (Vec::new(), Vec::new());
        while lines.len() < most_lines
            && let Some((span, bounds)) = scanner.next_fields()
        {
            let row = Row::new(data, span, bounds, &dialect, number);
            number += span.lines;
            if span.kind == SpanKind::Comment
                || skips_empty && dialect.is_empty_row(&data[span.start..span.end])
            {
                continue;
            }
            let cells = (0..row.width()).map(|field| match row.cell(field, &mut scratch) {
                Ok(Cell::Text(text)) => {
                    String::from_utf8_lossy(&text[..text.len().min(PREVIEW_CELL_BYTES)]).into_owned()
                }
                _ => String::new(),
            });
            let starts = || (1..row.width()).filter_map(|field| row.raw(field).0.first().copied());
            let may_lack_space = [Some(b' '), dialect.quote];
            lines.push(Line {
                cells: cells.collect(),
                padded_fields: starts().filter(|&first| first == b' ').count(),
                unpadded_fields: starts().filter(|&first| !may_lack_space.contains(&Some(first))).count(),
                span: Span {
                    start: offset + span.start,
                    end: offset + span.end,
                    next: offset + span.next,
                    ..span
                },
                number: row.line(),
            });
        }
        Self { dialect, lines }
    }

    /// The number of fields that most lines have, and how many have it.
    pub fn commonest_width(&self) -> (usize, usize) {
        let whole = || self.lines.iter().filter(|line| !line.is_broken());
        let count = |width: usize| whole().filter(|line| line.cells.len() == width).count();
        whole()
            .map(|line| (count(line.cells.len()), line.cells.len()))
            .max()
            .map_or((0, 0), |(lines, width)| (width, lines))
    }

    /// A first line without spaces after its delimiters, and a second as wide.
    pub fn starts_plainly(&self) -> bool {
        matches!(self.lines.as_slice(), [first, second, ..] if first.unpadded_fields > 0 && first.cells.len() == second.cells.len())
    }

    pub fn may_be_padded(&self) -> bool {
        self.lines.iter().any(|line| line.padded_fields > 0 && line.unpadded_fields == 0)
    }

    pub fn is_padded_throughout(&self) -> bool {
        self.lines.iter().all(|line| line.unpadded_fields == 0)
    }
}

impl Line {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }

    pub fn width_without_empty_end(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    pub fn is_broken(&self) -> bool {
        self.span.kind == SpanKind::BrokenQuote
    }
}
