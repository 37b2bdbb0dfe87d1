//! The structure of 64 bytes at a time, as bit masks: bit `n` stands for byte `n` of the block.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

use super::dialect::Dialect;

pub const BLOCK: usize = 64;

/// What a block holds. Quoted and escaped characters are already taken out.
#[derive(Clone, Copy, Default)]
pub struct Masks {
    pub delimiters: u64,
    /// Of a CRLF, the CR if a lone one ends a line, and else the LF.
    pub line_ends: u64,
    /// Line breaks inside values.
    pub inner_breaks: u64,
    /// Doubled quotes and escaped characters: their values need rewriting.
    pub rewrites: u64,
    /// Text straight after a closing quote.
    pub after_quote: u64,
}

/// What one block leaves to the next, each as bit 0.
#[derive(Clone, Copy)]
pub struct Carry {
    in_quotes: u64,
    at_field_start: u64,
    after_closing_quote: u64,
    escaped: u64,
    after_return: u64,
}

impl Carry {
    pub const RECORD_START: Self =
        Self { in_quotes: 0, at_field_start: 1, after_closing_quote: 0, escaped: 0, after_return: 0 };

    pub fn is_in_quotes(&self) -> bool {
        self.in_quotes != 0
    }
}

pub struct Block<S: Simd>(u8x64<S>);

impl<S: Simd> Block<S> {
    /// The bytes from `start`, filled up with NULs, which no dialect uses.
    #[inline(always)]
    pub fn load(simd: S, data: &[u8], start: usize) -> Self {
        let rest = data.get(start..).unwrap_or_default();
        Self(match rest.first_chunk::<BLOCK>() {
            Some(whole) => u8x64::from_slice(simd, whole),
            None => u8x64::from_slice(simd, &padded(rest)),
        })
    }

    #[inline(always)]
    pub fn find(&self, byte: u8) -> u64 {
        self.0.simd_eq(byte).to_bitmask()
    }
}

#[cold]
fn padded(rest: &[u8]) -> [u8; BLOCK] {
    std::array::from_fn(|index| rest.get(index).copied().unwrap_or(0))
}

/// Bit `n` says whether an odd number of the bits up to `n` is set.
#[inline(always)]
pub fn parity(mut bits: u64) -> u64 {
    for shift in [1, 2, 4, 8, 16, 32] {
        bits ^= bits << shift;
    }
    bits
}

/// The bits below `count`.
#[inline(always)]
pub fn low_bits(count: usize) -> u64 {
    if count >= BLOCK { u64::MAX } else { (1 << count) - 1 }
}

/// A dialect in the form that is cheapest to apply to each block.
#[derive(Clone, Copy)]
pub struct Syntax {
    delimiter: u8,
    quote: u8,
    escape: Option<u8>,
    is_padded: bool,
    /// All ones if the dialect has quotes, and if a lone CR ends a line.
    if_quotes: u64,
    if_lone_cr: u64,
}

impl Syntax {
    #[inline(always)]
    pub fn of(dialect: &Dialect) -> Self {
        Self {
            delimiter: dialect.delimiter,
            quote: dialect.quote.unwrap_or(0),
            escape: dialect.escape,
            is_padded: dialect.is_padded,
            if_quotes: u64::from(dialect.quote.is_some()).wrapping_neg(),
            if_lone_cr: u64::from(dialect.lone_cr_ends_line).wrapping_neg(),
        }
    }
}

/// `Masks::after_quote` may have a bit just past the end of `data`.
#[inline(always)]
pub fn classify<S: Simd>(simd: S, data: &[u8], start: usize, syntax: Syntax, carry: &mut Carry) -> Masks {
    let block = Block::load(simd, data, start);
    let escaped = if let Some(escape) = syntax.escape { escaped_bytes(block.find(escape), carry) } else { 0 };
    let (feeds, returns) = (block.find(b'\n'), block.find(b'\r'));
    let breaks = feeds | returns & syntax.if_lone_cr;
    let delimiters = block.find(syntax.delimiter) & !escaped;
    let separators = delimiters | (breaks & !escaped);
    let mut quotes = block.find(syntax.quote) & syntax.if_quotes & !escaped;
    let mut field_starts = separators << 1 | carry.at_field_start;

    // Counting quotes is right as long as each opening one starts a field or doubles another. The
    // first that does neither is an ordinary character (5" pipe): take it out, and count again.
    let (quoted, closing, after_closing) = loop {
        let quoted = parity(quotes) ^ carry.in_quotes.wrapping_neg();
        let closing = quotes & !quoted;
        let after_closing = closing << 1 | carry.after_closing_quote;
        let strays = quotes & quoted & !(field_starts | after_closing);
        if strays == 0 {
            break (quoted, closing, after_closing);
        }
        std::hint::cold_path();
        let first = strays & strays.wrapping_neg();
        let before = data.get(..start + first.trailing_zeros() as usize).unwrap_or_default();
        if syntax.is_padded && before.ends_with(&[syntax.delimiter, b' ']) {
            field_starts |= first;
        } else {
            quotes ^= first;
        }
    };
    carry.in_quotes = quoted >> 63;
    carry.at_field_start = separators >> 63;
    carry.after_closing_quote = closing >> 63;
    let line_ends = breaks & !(quoted | escaped);
    let after_return = (line_ends & returns) << 1 | carry.after_return;
    carry.after_return = (line_ends & returns) >> 63;

    Masks {
        delimiters: delimiters & !quoted,
        line_ends: line_ends & !(feeds & after_return),
        inner_breaks: breaks & (quoted | escaped),
        rewrites: (after_closing & quotes) | escaped,
        after_quote: after_closing & !(separators | quotes | returns),
    }
}

/// The bytes that follow an escape which isn't itself escaped.
#[inline(always)]
fn escaped_bytes(escapes: u64, carry: &mut Carry) -> u64 {
    let mut escaped = std::mem::take(&mut carry.escaped);
    let mut rest = escapes & !escaped;
    while rest != 0 {
        let first = rest & rest.wrapping_neg();
        escaped |= first << 1;
        carry.escaped = first >> 63;
        rest &= !(first | first << 1);
    }
    escaped
}
