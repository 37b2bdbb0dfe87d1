//! Gathers consecutive good records, so that a sink can take them column by column.

use std::ops::ControlFlow;

use super::dialect::Layout;
use super::parse::Row;
use super::scan::{Span, SpanKind};
use crate::format::{BLOCK_RECORDS, Block, Padded, Record, Short, Sink};

pub struct Rows<'a> {
    data: &'a [u8],
    layout: &'a Layout,
    /// Each record's place and line.
    records: Vec<(Span, u64)>,
    /// For each record, where its fields start, and where one more would.
    bounds: Vec<u32>,
    stride: usize,
}

impl<'a> Rows<'a> {
    pub fn new(data: &'a [u8], layout: &'a Layout) -> Self {
        Self {
            data,
            layout,
            records: Vec::new(),
            bounds: Vec::new(),
            stride: layout.width + layout.spare + 1,
        }
    }

    /// The record must have as many fields as the layout.
    #[inline(always)]
    pub fn push(&mut self, span: Span, bounds: &[u32], line: u64, sink: &mut impl Sink) -> ControlFlow<()> {
        self.records.push((span, line));
        self.bounds.extend_from_slice(bounds);
        if self.records.len() == BLOCK_RECORDS { self.flush(sink) } else { ControlFlow::Continue(()) }
    }

    #[inline(never)]
    pub fn flush(&mut self, sink: &mut impl Sink) -> ControlFlow<()> {
        let flow = sink.block(self);
        self.records.clear();
        self.bounds.clear();
        flow
    }
}

impl Block for Rows<'_> {
    #[inline(always)]
    fn len(&self) -> usize {
        self.records.len()
    }

    #[inline(always)]
    fn record(&self, row: usize) -> impl Record {
        let (span, line) = self.records[row];
        Row::new(
            self.data,
            span,
            &self.bounds[row * self.stride..][..self.stride],
            &self.layout.dialect,
            line,
        )
    }

    #[inline(always)]
    fn column(&self, field: usize, mut take: impl FnMut(Short)) {
        let (data, dialect) = (self.data, &self.layout.dialect);
        let quote = dialect.quote.map_or(-1, i32::from);
        // Without an escape, only a quoted field is ever rewritten.
        let are_all_plain = !dialect.is_padded && dialect.escape.is_none();
        let is_plain = |row: usize| self.records[row].0.kind == SpanKind::Plain && !dialect.is_padded;
        let Some(bounds) = self.bounds.get(field..).filter(|_| field + 1 < self.stride) else { return };
        for (row, &[start, next]) in bounds.array_windows().step_by(self.stride).enumerate() {
            let (start, length) = (start as usize, next.wrapping_sub(start + 1) as usize);
            let text = match Padded::at(data, start, length) {
                Some(_) if length == 0 && !dialect.is_copy_text => {
                    take(Short::Null);
                    continue;
                }
                Some(text) if i32::from(text.bytes[0]) != quote && (are_all_plain || is_plain(row)) => {
                    Some(text)
                }
                Some(text)
                    if matches!(text.text(), [first, .., last] if i32::from(*first) == quote && last == first)
                        && is_plain(row) =>
                {
                    Padded::at(data, start + 1, length - 2)
                }
                _ => None,
            };
            match text {
                Some(text) => take(Short::Text(text)),
                None => take(Short::Other),
            }
        }
    }
}
