//! Finds records and fields. The cutter, the parser and detection all use this one scanner, so
//! they agree on every quote.

use super::dialect::{Dialect, around_line_break};
use super::masks::{BLOCK, Carry, Masks, classify, low_bits};
use crate::format::MAX_FIELDS;

/// Where a record lies in the scanned bytes.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: usize,
    /// Before the line end.
    pub end: usize,
    /// After the line end.
    pub next: usize,
    pub lines: u64,
    pub kind: SpanKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpanKind {
    /// No value has a doubled quote or an escape.
    Plain,
    NeedsRewrite,
    Comment,
    /// A quote that isn't closed, or not at a field's end. The span is only the record's first line,
    /// since what the quote seems to hold is more likely the next records.
    BrokenQuote,
}

pub struct Scanner<'a> {
    data: &'a [u8],
    dialect: &'a Dialect,
    /// Whether `data` ends where a record ends. If not, an unfinished record is left alone.
    is_complete: bool,
    record_start: usize,
    block_start: usize,
    /// The current block's bits that haven't been used yet.
    masks: Masks,
    carry: Carry,
}

impl<'a> Scanner<'a> {
    pub fn new(data: &'a [u8], dialect: &'a Dialect, is_complete: bool) -> Self {
        let (masks, carry) = (Masks::default(), Carry::RECORD_START);
        let mut scanner = Self { data, dialect, is_complete, record_start: 0, block_start: 0, masks, carry };
        scanner.restart_at(0);
        scanner
    }

    #[inline(never)]
    fn restart_at(&mut self, start: usize) {
        (self.record_start, self.block_start, self.carry) = (start, start, Carry::RECORD_START);
        self.masks = classify(self.data, start, self.dialect, &mut self.carry);
    }

    /// The next record's span alone.
    #[inline(always)]
    pub fn next_span(&mut self) -> Option<Span> {
        self.next(|_, _| {})
    }

    /// Also leaves in `ends` where each field ends. A little past `MAX_FIELDS`, it notes no more.
    #[inline(always)]
    pub fn next_fields(&mut self, ends: &mut Vec<usize>) -> Option<Span> {
        ends.clear();
        let span = self.next(|block_start, mut delimiters| {
            if ends.len() <= MAX_FIELDS {
                ends.extend((0..delimiters.count_ones()).map(|_| {
                    let offset = delimiters.trailing_zeros() as usize;
                    delimiters &= delimiters.wrapping_sub(1);
                    block_start + offset
                }));
            }
        })?;
        ends.push(span.end);
        Some(span)
    }

    #[inline(always)]
    fn next(&mut self, mut note_delimiters: impl FnMut(usize, u64)) -> Option<Span> {
        let (data, start) = (self.data, self.record_start);
        let rest = data.get(start..).filter(|rest| !rest.is_empty())?;
        if self.dialect.comment.as_ref().is_some_and(|prefix| rest.starts_with(prefix)) {
            return self.take_line(SpanKind::Comment);
        }
        let (mut rewrites, mut inner_breaks) = (0, 0);
        let (end, next) = loop {
            // The LF of a CRLF may lie in the next block, so earlier bits are masked each time.
            let unread = !low_bits(start.saturating_sub(self.block_start));
            let line_ends = self.masks.line_ends & unread;
            let own = unread & (line_ends ^ line_ends.wrapping_sub(1));
            if self.masks.after_quote & own != 0 {
                return self.take_line(SpanKind::BrokenQuote);
            }
            note_delimiters(self.block_start, self.masks.delimiters & own);
            rewrites |= self.masks.rewrites & own;
            inner_breaks |= self.masks.inner_breaks & own;
            if line_ends != 0 {
                break around_line_break(data, start, self.block_start + line_ends.trailing_zeros() as usize);
            }
            self.block_start += BLOCK;
            // An escape in the last byte shows only in the block after it.
            if self.block_start > data.len() {
                if self.is_complete && self.carry.is_in_quotes() {
                    return self.take_line(SpanKind::BrokenQuote);
                }
                break (data.len(), data.len());
            }
            self.masks = classify(data, self.block_start, self.dialect, &mut self.carry);
        };
        if self.may_go_on(next) {
            return None;
        }
        self.record_start = next;
        let lines = if inner_breaks == 0 { 1 } else { 1 + count_line_breaks(&data[start..end]) };
        let kind = if rewrites == 0 { SpanKind::Plain } else { SpanKind::NeedsRewrite };
        Some(Span { start, end, next, lines, kind })
    }

    /// Whether bytes yet to be read could belong to a record that seems to end at `next`.
    #[inline(always)]
    fn may_go_on(&self, next: usize) -> bool {
        next == self.data.len() && !self.is_complete
    }

    /// Takes the record's first line, whatever quotes it holds.
    #[cold]
    fn take_line(&mut self, kind: SpanKind) -> Option<Span> {
        let start = self.record_start;
        let (end, next) =
            self.dialect.line_end(self.data, start).unwrap_or((self.data.len(), self.data.len()));
        if self.may_go_on(next) {
            return None;
        }
        self.restart_at(next);
        Some(Span { start, end, next, lines: 1, kind })
    }
}

/// LFs, or CRs where there is no LF.
pub fn count_line_breaks(bytes: &[u8]) -> u64 {
    match memchr::memchr_iter(b'\n', bytes).count() {
        0 => memchr::memchr_iter(b'\r', bytes).count() as u64,
        feeds => feeds as u64,
    }
}
