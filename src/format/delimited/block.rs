//! Gathers consecutive good records, so that a sink can take them column by column.

use std::ops::ControlFlow;

use super::dialect::Layout;
use super::parse::Row;
use super::scan::{Span, SpanKind};
use crate::format::{BLOCK_RECORDS, Block, Record, Short, Sink};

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
    fn column(&self, field: usize) -> impl Iterator<Item = Short<'_>> {
        let (data, dialect) = (self.data, &self.layout.dialect);
        let quote = dialect.quote.map_or(-1, i32::from);
        // Without an escape, only a quoted field is ever rewritten.
        let are_all_plain = !dialect.is_padded && dialect.escape.is_none();
        let is_plain = move |span: &Span| span.kind == SpanKind::Plain && !dialect.is_padded;
        self.bounds.chunks_exact(self.stride).zip(&self.records).map(
            #[inline(always)]
            move |(bounds, (span, _))| {
                let (Some(&start), Some(&next)) = (bounds.get(field), bounds.get(field + 1)) else {
                    return Short::Other;
                };
                let (start, length) = (start as usize, next.wrapping_sub(start + 1) as usize);
                let Short::Text(text) = Short::text_at(data, start, length) else { return Short::Other };
                match *text.text() {
                    [first, .., last] if i32::from(first) == quote && last == first && is_plain(span) => {
                        Short::text_at(data, start + 1, length - 2)
                    }
                    [first, ..] if i32::from(first) != quote && (are_all_plain || is_plain(span)) => {
                        Short::Text(text)
                    }
                    [] if !dialect.is_copy_text => Short::Null,
                    _ => Short::Other,
                }
            },
        )
    }
}
