//! Finds records and fields. The cutter, the parser and detection all use this one scanner, so
//! they agree on every quote.

use fearless_simd::{Level, Simd, dispatch};

use super::dialect::{Dialect, around_line_break};
use super::masks::{BLOCK, Carry, Masks, Syntax, classify, low_bits};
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
#[repr(usize)] // A byte among words would stall each copy of a span.
pub enum SpanKind {
    /// No value has a doubled quote or an escape.
    Plain,
    NeedsRewrite,
    Comment,
    /// A quote that isn't closed, or not at a field's end. The span is only the record's first line,
    /// since what the quote seems to hold is more likely the next records.
    BrokenQuote,
}

/// How much is indexed at a time: enough to make the pass worth starting, and little enough to stay
/// in the first-level cache and to be cheap to redo after a comment.
const WINDOW_BYTES: usize = 8 * 1024;

/// Goes through the bytes in two passes. The first indexes a window with hardly a branch, and the
/// second walks the records in that index.
pub struct Scanner<'a> {
    data: &'a [u8],
    dialect: &'a Dialect,
    /// Whether `data` ends where a record ends. If not, an unfinished record is left alone.
    is_complete: bool,
    record_start: usize,
    index: Index,
    /// The next line end to use, and the bound at which its record starts.
    next_line: usize,
    first_bound: usize,
    /// The first of `Index::oddities` that doesn't lie before the record.
    next_oddity: usize,
}

#[derive(Default)]
struct Index {
    /// The offset after each separator, which is where a field starts. Only `bound_count` are valid.
    bounds: Vec<u32>,
    bound_count: usize,
    /// The offset of each line end, and its place in `bounds`. Only `line_count` are valid.
    line_ends: Vec<(u32, u32)>,
    line_count: usize,
    /// The blocks that have more than delimiters and line ends, each with its offset.
    oddities: Vec<(usize, Masks)>,
    ends_in_quotes: bool,
}

impl Index {
    /// Indexes from a record's start until the window is full and holds that record's end.
    #[inline(always)]
    fn build<S: Simd, const FIELDS: bool>(&mut self, simd: S, data: &[u8], start: usize, syntax: Syntax) {
        let (mut bound_count, mut line_count) = (1, 0);
        let (mut block_start, mut carry) = (start, Carry::RECORD_START);
        self.oddities.clear();
        let has_broken_quote = |index: &Self| index.oddities.iter().any(|(_, masks)| masks.after_quote != 0);
        // An escape in the last byte shows only in the block after it.
        while block_start <= data.len() && line_count == 0 && !has_broken_quote(self) {
            let window_end = (block_start + WINDOW_BYTES).min(data.len() + 1);
            let room = window_end - block_start + 2 * BLOCK;
            bound_count = bound_count.min(MAX_FIELDS + 2);
            self.line_ends.resize(room.max(self.line_ends.len()), (0, 0));
            self.bounds.resize(if FIELDS { (bound_count + room).max(self.bounds.len()) } else { 0 }, 0);
            let (bounds, line_slots) = (self.bounds.as_mut_slice(), self.line_ends.as_mut_slice());

            while block_start < window_end {
                let mut masks = classify(simd, data, block_start, syntax, &mut carry);
                let (base, separators) = (block_start as u32, masks.delimiters | masks.line_ends);
                // The first is written whether there is one or not, which saves a hard branch.
                let (mut line_ends, mut slot) = (masks.line_ends, line_count);
                loop {
                    let before = if FIELDS {
                        (separators & !line_ends & line_ends.wrapping_sub(1)).count_ones()
                    } else {
                        0
                    };
                    line_slots[slot] = (base + line_ends.trailing_zeros(), bound_count as u32 + before);
                    (line_ends, slot) = (line_ends & line_ends.wrapping_sub(1), slot + 1);
                    if line_ends == 0 {
                        break;
                    }
                }
                line_count += masks.line_ends.count_ones() as usize;
                if FIELDS {
                    flatten(separators, base + 1, &mut bounds[bound_count..bound_count + BLOCK]);
                    bound_count += separators.count_ones() as usize;
                }
                if masks.inner_breaks | masks.rewrites | masks.after_quote != 0 {
                    masks.after_quote &= low_bits(data.len() - block_start);
                    note_oddity(&mut self.oddities, block_start, masks, line_count == 0);
                }
                block_start += BLOCK;
            }
        }
        (self.bound_count, self.line_count, self.ends_in_quotes) =
            (bound_count, line_count, carry.is_in_quotes());
    }
}

/// Blocks in the middle of one huge record are noted as one.
#[inline(always)]
fn note_oddity(
    oddities: &mut Vec<(usize, Masks)>,
    block_start: usize,
    masks: Masks,
    is_in_first_record: bool,
) {
    match oddities.last_mut() {
        Some((_, last)) if is_in_first_record => {
            last.inner_breaks |= masks.inner_breaks;
            last.rewrites |= masks.rewrites;
            last.after_quote |= masks.after_quote;
        }
        _ => oddities.push((block_start, masks)),
    }
}

/// Writes the offset of each bit. Writing a few too many costs less than a mispredicted loop.
#[inline(always)]
fn flatten(mut bits: u64, base: u32, slots: &mut [u32]) {
    let (first, rest) = slots.split_at_mut(12);
    let mut fill = |slots: &mut [u32]| {
        for slot in slots {
            *slot = base + bits.trailing_zeros();
            bits &= bits.wrapping_sub(1);
        }
        bits == 0
    };
    if !fill(first) {
        rest.as_chunks_mut::<13>().0.iter_mut().any(|slots| fill(slots));
    }
}

impl<'a> Scanner<'a> {
    /// Offsets are kept in 32 bits, which the limit on a record's size ensures.
    pub fn new(data: &'a [u8], dialect: &'a Dialect, is_complete: bool) -> Self {
        let index = Index::default();
        Self {
            data,
            dialect,
            is_complete,
            record_start: 0,
            index,
            next_line: 0,
            first_bound: 0,
            next_oddity: 0,
        }
    }

    /// The next record's span alone. Don't mix it with `next_fields`.
    #[inline(always)]
    pub fn next_span(&mut self) -> Option<Span> {
        self.next::<false>().map(|(span, _)| span)
    }

    /// Also gives where each field starts, and then where one more would. A little past `MAX_FIELDS`,
    /// it gives no more.
    #[inline(always)]
    pub fn next_fields(&mut self) -> Option<(Span, &[u32])> {
        let (span, last) = self.next::<true>()?;
        let bounds = self.index.bounds.get_mut(std::mem::replace(&mut self.first_bound, last)..=last)?;
        *bounds.first_mut()? = span.start as u32;
        *bounds.last_mut()? = span.end as u32 + 1;
        Some((span, bounds))
    }

    #[inline(never)]
    fn reindex<const FIELDS: bool>(&mut self) {
        let (index, data, start, syntax) =
            (&mut self.index, self.data, self.record_start, Syntax::of(self.dialect));
        dispatch!(Level::new(), simd => index.build::<_, FIELDS>(simd, data, start, syntax));
        (self.next_line, self.first_bound, self.next_oddity) = (0, 0, 0);
    }

    /// The span, and the place of its end in the bounds.
    #[inline(always)]
    fn next<const FIELDS: bool>(&mut self) -> Option<(Span, usize)> {
        let (data, start) = (self.data, self.record_start);
        let rest = data.get(start..).filter(|rest| !rest.is_empty())?;
        if self.next_line >= self.index.line_count {
            self.reindex::<FIELDS>();
        }
        if self.dialect.comment.as_ref().is_some_and(|prefix| rest.starts_with(prefix)) {
            return self.take_line(SpanKind::Comment);
        }
        let ((end, next), last_bound) = match self.index.line_ends.get(self.next_line) {
            Some(&(found, bound)) if self.index.line_count > 0 => {
                (around_line_break(data, start, found as usize), bound as usize)
            }
            _ if self.is_complete && self.index.ends_in_quotes => {
                return self.take_line(SpanKind::BrokenQuote);
            }
            _ => ((data.len(), data.len()), self.index.bound_count),
        };
        let (kind, lines) = match self.index.oddities.get(self.next_oddity) {
            Some((block_start, _)) if *block_start <= end => self.judge_oddities(start, end, next),
            _ => (SpanKind::Plain, 1),
        };
        if kind == SpanKind::BrokenQuote {
            return self.take_line(kind);
        }
        if self.may_go_on(next) {
            return None;
        }
        (self.record_start, self.next_line) = (next, self.next_line + 1);
        Some((Span { start, end, next, lines, kind }, last_bound))
    }

    /// A record's kind and its number of lines.
    #[inline(never)]
    fn judge_oddities(&mut self, start: usize, end: usize, next: usize) -> (SpanKind, u64) {
        let (mut rewrites, mut inner_breaks, mut after_quote) = (0, 0, 0);
        while let Some((block_start, masks)) =
            self.index.oddities.get(self.next_oddity).filter(|odd| odd.0 <= end)
        {
            let own = low_bits(end + 1 - block_start) & !low_bits(start.saturating_sub(*block_start));
            rewrites |= masks.rewrites & own;
            inner_breaks |= masks.inner_breaks & own;
            after_quote |= masks.after_quote & own;
            if block_start + BLOCK > next {
                break;
            }
            self.next_oddity += 1;
        }
        match (after_quote, rewrites, inner_breaks) {
            (1.., ..) => (SpanKind::BrokenQuote, 1),
            (_, 0, 0) => (SpanKind::Plain, 1),
            (_, _, 0) => (SpanKind::NeedsRewrite, 1),
            (_, 0, _) => (SpanKind::Plain, 1 + count_line_breaks(&self.data[start..end])),
            _ => (SpanKind::NeedsRewrite, 1 + count_line_breaks(&self.data[start..end])),
        }
    }

    /// Whether bytes yet to be read could belong to a record that seems to end at `next`.
    #[inline(always)]
    fn may_go_on(&self, next: usize) -> bool {
        next == self.data.len() && !self.is_complete
    }

    /// Takes the record's first line as one field, whatever quotes it holds.
    #[inline(always)]
    fn take_line(&mut self, kind: SpanKind) -> Option<(Span, usize)> {
        std::hint::cold_path();
        let start = self.record_start;
        let (end, next) =
            self.dialect.line_end(self.data, start).unwrap_or((self.data.len(), self.data.len()));
        if self.may_go_on(next) {
            return None;
        }
        // The index counted those quotes, so it is of no use from here on.
        (self.record_start, self.index.line_count, self.first_bound) = (next, 0, 0);
        Some((Span { start, end, next, lines: 1, kind }, 1))
    }
}

/// LFs, or CRs where there is no LF.
pub fn count_line_breaks(bytes: &[u8]) -> u64 {
    match memchr::memchr_iter(b'\n', bytes).count() {
        0 => memchr::memchr_iter(b'\r', bytes).count() as u64,
        feeds => feeds as u64,
    }
}
